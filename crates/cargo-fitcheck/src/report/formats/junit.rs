//! JUnit's XML: a suite for each file, and a case for each mutant, which fails if it is undetected.

use std::io;

use anyhow::Result;
use camino::Utf8Path;
use quick_xml::Writer;
use quick_xml::events::BytesText;

use super::{class_name, for_xml, xml};
use crate::report::{Mutant, Report};

pub fn render(report: &Report) -> Result<String> {
    xml(|writer| {
        let all = writer.create_element("testsuites").with_attribute(("name", "fitcheck"));
        all.with_attributes(counts(report.mutants()).iter().map(|(name, count)| (*name, count.as_str())))
            .write_inner_content(|writer| {
                for (path, file) in &report.files {
                    let class = for_xml(&class_of(&report.in_repository(path)));
                    let path = for_xml(report.in_repository(path).as_str());
                    let suite = writer.create_element("testsuite").with_attribute(("name", path.as_str()));
                    let suite = suite
                        .with_attributes(counts(&file.mutants).iter().map(|(name, count)| (*name, count.as_str())));
                    suite.write_inner_content(|writer| {
                        file.mutants.iter().try_for_each(|mutant| case(writer, &class, &path, mutant))
                    })?;
                }
                Ok(())
            })?;
        Ok(())
    })
}

/// Jenkins shows what follows the last dot as the class, and the rest as its package.
fn class_of(path: &Utf8Path) -> String {
    let folders = path.parent().into_iter().flatten().map(str::to_owned);
    folders.chain([class_name(path)]).collect::<Vec<_>>().join(".")
}

fn is_skipped(mutant: &Mutant) -> bool {
    !mutant.verdict().is_scored() || mutant.in_baseline
}

fn counts<'a>(mutants: impl IntoIterator<Item = &'a Mutant>) -> [(&'static str, String); 4] {
    let mutants: Vec<&Mutant> = mutants.into_iter().collect();
    let count =
        |is_counted: fn(&Mutant) -> bool| mutants.iter().filter(|mutant| is_counted(mutant)).count().to_string();
    [
        ("tests", count(|_| true)),
        ("failures", count(Mutant::needs_attention)),
        ("errors", count(|_| false)),
        ("skipped", count(is_skipped)),
    ]
}

fn case(writer: &mut Writer<Vec<u8>>, class: &str, path: &str, mutant: &Mutant) -> io::Result<()> {
    let name = for_xml(&format!("{}: {} [{}]", mutant.function, mutant.description, mutant.id));
    let (line, seconds) = (mutant.location.start.line.to_string(), format!("{:.3}", mutant.duration / 1e3));
    let attributes =
        [("name", name.as_str()), ("classname", class), ("file", path), ("line", &line), ("time", &seconds)];
    let (case, word) = (writer.create_element("testcase").with_attributes(attributes), mutant.verdict().word());
    if mutant.needs_attention() {
        let test = for_xml(mutant.witness.as_ref().map_or("", |witness| &witness.test));
        case.write_inner_content(|writer| {
            let failure = writer
                .create_element("failure")
                .with_attributes([("type", word), ("message", &for_xml(&mutant.headline()))]);
            failure.write_text_content(BytesText::new(&test)).map(drop)
        })?;
    } else if is_skipped(mutant) {
        let reason = for_xml(mutant.status_reason.as_deref().unwrap_or(if mutant.in_baseline {
            "in the baseline"
        } else {
            word
        }));
        case.write_inner_content(|writer| {
            writer.create_element("skipped").with_attribute(("message", reason.as_str())).write_empty().map(drop)
        })?;
    } else {
        case.write_empty()?;
    }
    Ok(())
}
