//! PIT's XML, as the Jenkins Coverage plugin reads it.

use std::collections::HashMap;

use anyhow::Result;
use camino::Utf8Path;
use quick_xml::events::BytesText;

use super::{class_name, for_xml, xml};
use crate::report::{Report, TestId, VerdictKind};

pub fn render(report: &Report) -> Result<String> {
    let names: HashMap<TestId, &str> = report.tests().map(|test| (test.id, test.name.as_str())).collect();
    let mutants = report
        .files
        .iter()
        .flat_map(|(path, file)| file.mutants.iter().map(move |mutant| (report.in_repository(path), mutant)));
    xml(|writer| {
        writer.create_element("mutations").write_inner_content(|writer| {
            for (path, mutant) in mutants {
                let status = match mutant.verdict() {
                    VerdictKind::Killed => "KILLED",
                    VerdictKind::Timeout => "TIMED_OUT",
                    VerdictKind::Survived => "SURVIVED",
                    VerdictKind::Uncovered => "NO_COVERAGE",
                    _ => continue,
                };
                let is_detected = !mutant.verdict().is_undetected();
                let tests_run = if is_detected { mutant.killed_by.len() } else { mutant.covered_by.len() };
                let (class, source_file) = class_and_file(&path);
                let fields = [
                    ("sourceFile", source_file.as_str()),
                    ("mutatedClass", &class),
                    ("mutatedMethod", &mutant.function),
                    ("methodDescription", "()"),
                    ("lineNumber", &mutant.location.start.line.to_string()),
                    ("mutator", &mutant.mutator_name),
                    (
                        "killingTest",
                        mutant.killed_by.first().and_then(|test| names.get(test).copied()).unwrap_or_default(),
                    ),
                    ("description", &mutant.description),
                ];
                let attributes = [
                    ("detected", &*is_detected.to_string()),
                    ("status", status),
                    ("numberOfTestsRun", &tests_run.to_string()),
                ];
                writer.create_element("mutation").with_attributes(attributes).write_inner_content(|writer| {
                    fields.iter().try_for_each(|(name, text)| {
                        writer.create_element(*name).write_text_content(BytesText::new(&for_xml(text))).map(drop)
                    })
                })?;
            }
            Ok(())
        })?;
        Ok(())
    })
}

/// The reader makes a path of the class's package, with slashes for its dots, and then of the file. So a
/// folder with a dot in its name goes with the file. A package must not be empty, or the path would be absolute.
fn class_and_file(path: &Utf8Path) -> (String, String) {
    let names: Vec<&str> = path.iter().collect();
    let folders = names[..names.len() - 1].iter().take_while(|name| !name.contains('.')).count();
    let (package, file) = (names[..folders].join("."), names[folders..].join("/"));
    if package.is_empty() {
        (format!("root.{}", class_name(path)), format!("../{file}"))
    } else {
        (format!("{package}.{}", class_name(path)), file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_readers_path_leads_to_the_file() {
        for path in ["src/net/tcp.rs", "lib.rs", "v1.2/old.rs", "src/v1.2/a/old.v2.rs"] {
            let (class, file) = class_and_file(path.into());
            let read = format!("{}/{file}", class.rsplit_once('.').unwrap().0.replace('.', "/"));
            assert_eq!(fitcheck_source::sources::normalise(read.as_str().into()), Utf8Path::new(path));
        }
    }
}
