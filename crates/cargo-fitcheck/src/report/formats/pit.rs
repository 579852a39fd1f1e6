//! The XML of PIT, a mutation tester for Java, as Jenkins's Coverage plugin reads it.

use std::collections::HashMap;
use std::io;

use anyhow::Result;
use camino::Utf8Path;
use quick_xml::events::BytesText;

use super::Format;
use super::problems::path_in_repository;
use super::xml::{XmlWriter, class_name, document, legal_text};
use crate::report::{Mutant, Report, TestId, VerdictKind};

pub const FORMAT: Format = Format { name: "pit", aliases: &[], file_name: "mutations.xml", reader: "Jenkins", render };

fn render(report: &Report) -> Result<Option<String>> {
    // The plugin rejects a file that has no mutations.
    if !report.mutants().any(|mutant| mutant.verdict().is_scored()) {
        return Ok(None);
    }
    let test_names: HashMap<TestId, &str> = report.tests().map(|test| (test.id, test.name.as_str())).collect();
    let text = document(|writer| {
        writer.create_element("mutations").write_inner_content(|writer| {
            for (path, file) in &report.files {
                let path = path_in_repository(report, path);
                for mutant in &file.mutants {
                    write_mutation(writer, &path, mutant, &test_names)?;
                }
            }
            Ok(())
        })?;
        Ok(())
    })?;
    Ok(Some(text))
}

/// Writes the element of one mutant. A mutant that is not scored has none.
fn write_mutation(
    writer: &mut XmlWriter,
    path: &Utf8Path,
    mutant: &Mutant,
    test_names: &HashMap<TestId, &str>,
) -> io::Result<()> {
    let status = match mutant.verdict() {
        VerdictKind::Killed => "KILLED",
        VerdictKind::Timeout => "TIMED_OUT",
        VerdictKind::Survived => "SURVIVED",
        VerdictKind::Uncovered => "NO_COVERAGE",
        _ => return Ok(()),
    };
    let is_detected = !mutant.verdict().is_undetected();
    let tests_run = if is_detected { mutant.killed_by.len() } else { mutant.covered_by.len() };
    let killing_test = mutant.killed_by.first().and_then(|test| test_names.get(test).copied());
    let (class, source_file) = class_and_file(path);
    let attributes =
        [("detected", &*is_detected.to_string()), ("status", status), ("numberOfTestsRun", &tests_run.to_string())];
    let children = [
        ("sourceFile", source_file.as_str()),
        ("mutatedClass", &class),
        ("mutatedMethod", &mutant.function),
        ("methodDescription", "()"),
        ("lineNumber", &mutant.location.start.line.to_string()),
        ("mutator", &mutant.mutator_name),
        ("killingTest", killing_test.unwrap_or_default()),
        ("description", &mutant.description),
    ];
    writer.create_element("mutation").with_attributes(attributes).write_inner_content(|writer| {
        for (name, text) in children {
            writer.create_element(name).write_text_content(BytesText::new(&legal_text(text)))?;
        }
        Ok(())
    })?;
    Ok(())
}

/// A Java class and a file name from which the plugin can rebuild `path`.
///
/// The plugin turns the dots of the class's package into slashes, and appends the file name. So `src/net/tcp.rs` is
/// the class `src.net.tcp` and the file `tcp.rs`. Two cases need more:
///
/// - A folder with a dot in its name cannot be in the package. It goes into the file name, with all that follows it.
/// - An empty package would give an absolute path. So `lib.rs` is the class `root.lib` and the file `../lib.rs`.
fn class_and_file(path: &Utf8Path) -> (String, String) {
    let names: Vec<&str> = path.iter().collect();
    let folders = names[..names.len() - 1].iter().take_while(|name| !name.contains('.')).count();
    let package = names[..folders].join(".");
    let file = names[folders..].join("/");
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
