//! JUnit's XML: a test suite for each file, and a test case for each mutant. A case fails if its mutant is a problem.

use std::io;

use anyhow::Result;
use camino::Utf8Path;
use quick_xml::ElementWriter;
use quick_xml::events::BytesText;

use super::Format;
use super::problems::{headline, path_in_repository};
use super::xml::{XmlWriter, class_name, document, legal_text};
use crate::report::{Mutant, Report};

pub const FORMAT: Format =
    Format { name: "junit", aliases: &[], file_name: "junit.xml", reader: "any viewer of test results", render };

fn render(report: &Report) -> Result<Option<String>> {
    let text = document(|writer| {
        let suites = writer.create_element("testsuites").with_attribute(("name", "fitcheck"));
        with_counts(suites, report.mutants()).write_inner_content(|writer| {
            for (path, file) in &report.files {
                write_suite(writer, &path_in_repository(report, path), &file.mutants)?;
            }
            Ok(())
        })?;
        Ok(())
    })?;
    Ok(Some(text))
}

fn write_suite(writer: &mut XmlWriter, path: &Utf8Path, mutants: &[Mutant]) -> io::Result<()> {
    let class = legal_text(&qualified_class_name(path));
    let path = legal_text(path.as_str());
    let suite = writer.create_element("testsuite").with_attribute(("name", path.as_str()));
    with_counts(suite, mutants).write_inner_content(|writer| {
        for mutant in mutants {
            write_case(writer, &class, &path, mutant)?;
        }
        Ok(())
    })?;
    Ok(())
}

/// The class that stands for a file: `src/net/tcp.rs` gives `src.net.tcp`.
///
/// Jenkins shows the part after the last dot as the class, and the rest as its package.
fn qualified_class_name(path: &Utf8Path) -> String {
    let folders = path.parent().into_iter().flatten().map(str::to_owned);
    folders.chain([class_name(path)]).collect::<Vec<_>>().join(".")
}

fn is_skipped(mutant: &Mutant) -> bool {
    !mutant.verdict().is_scored() || mutant.in_baseline
}

/// Adds the attributes that count the cases of these mutants.
fn with_counts<'w, 'm>(
    element: ElementWriter<'w, Vec<u8>>,
    mutants: impl IntoIterator<Item = &'m Mutant>,
) -> ElementWriter<'w, Vec<u8>> {
    let mutants: Vec<&Mutant> = mutants.into_iter().collect();
    let failures = mutants.iter().filter(|mutant| mutant.needs_attention()).count();
    let skipped = mutants.iter().filter(|mutant| is_skipped(mutant)).count();
    element.with_attributes([
        ("tests", mutants.len().to_string().as_str()),
        ("failures", &failures.to_string()),
        ("errors", "0"),
        ("skipped", &skipped.to_string()),
    ])
}

fn write_case(writer: &mut XmlWriter, class: &str, path: &str, mutant: &Mutant) -> io::Result<()> {
    let name = legal_text(&format!("{}: {} [{}]", mutant.function, mutant.description, mutant.id));
    let case = writer.create_element("testcase").with_attributes([
        ("name", name.as_str()),
        ("classname", class),
        ("file", path),
        ("line", &mutant.location.start.line.to_string()),
        ("time", &format!("{:.3}", mutant.duration / 1e3)),
    ]);
    if mutant.needs_attention() {
        case.write_inner_content(|writer| write_failure(writer, mutant))?;
    } else if is_skipped(mutant) {
        case.write_inner_content(|writer| write_skipped(writer, mutant))?;
    } else {
        case.write_empty()?;
    }
    Ok(())
}

/// Writes a failure whose text is the mutant's witness, if there is a witness.
fn write_failure(writer: &mut XmlWriter, mutant: &Mutant) -> io::Result<()> {
    let test = legal_text(&mutant.witness.as_ref().map(|witness| witness.code()).unwrap_or_default());
    writer
        .create_element("failure")
        .with_attributes([("type", mutant.verdict().word()), ("message", &legal_text(&headline(mutant)))])
        .write_text_content(BytesText::new(&test))?;
    Ok(())
}

fn write_skipped(writer: &mut XmlWriter, mutant: &Mutant) -> io::Result<()> {
    let reason = match &mutant.status_reason {
        Some(reason) => reason,
        None if mutant.in_baseline => "in the baseline",
        None => mutant.verdict().word(),
    };
    writer.create_element("skipped").with_attribute(("message", legal_text(reason).as_str())).write_empty()?;
    Ok(())
}
