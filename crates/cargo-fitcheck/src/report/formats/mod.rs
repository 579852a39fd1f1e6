//! The report as other tools read it. A new format is one file here, and one line in each table below.

mod annotations;
mod gitlab;
mod junit;
mod markdown;
mod pit;
mod sarif;
mod sonar;
mod yaml;

pub use annotations::{annotations, without_commands};
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::{File, Mutant, Report, VerdictKind};
use crate::text::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// mutations.xml, for Jenkins
    Pit,
    /// sonarqube.json
    #[value(alias = "sonar")]
    Sonarqube,
    /// report.sarif, for GitHub code scanning
    Sarif,
    /// gitlab.json, for GitLab code quality
    Gitlab,
    /// junit.xml
    Junit,
    /// report.yaml
    Yaml,
    /// summary.md
    Markdown,
}

impl Format {
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Pit => "mutations.xml",
            Self::Sonarqube => "sonarqube.json",
            Self::Sarif => "report.sarif",
            Self::Gitlab => "gitlab.json",
            Self::Junit => "junit.xml",
            Self::Yaml => "report.yaml",
            Self::Markdown => "summary.md",
        }
    }

    /// `None` where the format's reader would reject the file, so that there should be none.
    pub fn render(self, report: &Report) -> Result<Option<String>> {
        let text = match self {
            Self::Pit if !report.mutants().any(|mutant| mutant.verdict().is_scored()) => return Ok(None),
            Self::Pit => pit::render(report)?,
            Self::Sonarqube => sonar::render(report)?,
            Self::Sarif => sarif::render(report)?,
            Self::Gitlab => gitlab::render(report)?,
            Self::Junit => junit::render(report)?,
            Self::Yaml => yaml::render(report)?,
            Self::Markdown => markdown::render(report),
        };
        Ok(Some(text))
    }
}

/// A file's name without its extension, as the last part of a Java class's name.
fn class_name(path: &Utf8Path) -> String {
    path.file_stem().unwrap_or_default().replace('.', "_")
}

/// The rules of the formats that list issues: an id, a title and what to do.
const RULES: [(&str, &str, &str); 2] = [
    (
        "survived",
        "A mutant survived",
        "Tests run this code, but still pass when it is changed. Add an input or an assertion that notices the change.",
    ),
    (
        "uncovered",
        "No test reaches a mutant",
        "No test runs this code, so none would notice a bug in it. Add a test that runs it.",
    ),
];

/// An undetected mutant that no baseline excuses.
struct Finding<'a> {
    /// From the repository's root.
    path: Utf8PathBuf,
    file: &'a File,
    mutant: &'a Mutant,
}

impl Report {
    fn in_repository(&self, path: &Utf8Path) -> Utf8PathBuf {
        self.fitcheck.workspace_path.join(path)
    }

    /// The most telling first, since some readers show only a few.
    fn findings(&self) -> Vec<Finding<'_>> {
        let all =
            self.files.iter().flat_map(|(path, file)| file.mutants.iter().map(move |mutant| (path, file, mutant)));
        let all = all.filter(|(.., mutant)| mutant.needs_attention());
        let mut findings: Vec<_> =
            all.map(|(path, file, mutant)| Finding { path: self.in_repository(path), file, mutant }).collect();
        findings.sort_by_key(|it| (it.mutant.witness.is_none(), it.mutant.verdict() == VerdictKind::Uncovered));
        findings
    }
}

impl Mutant {
    /// On one line.
    fn headline(&self) -> String {
        let notes = self.diagnosis.iter().map(|it| &it.text).chain(self.witness.iter().map(|it| &it.effect));
        printable(
            &notes.fold(format!("{}: {}", self.verdict().word(), self.description), |text, note| {
                format!("{text}. {note}")
            }),
        )
    }
}

/// XML has no way to write most control characters, or these two.
fn for_xml(text: &str) -> String {
    let lines: Vec<String> = text.lines().map(printable).collect();
    lines.join("\n").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn xml(write: impl FnOnce(&mut quick_xml::Writer<Vec<u8>>) -> std::io::Result<()>) -> Result<String> {
    let mut writer = quick_xml::Writer::new_with_indent(Vec::new(), ' ', 2);
    writer.write_event(quick_xml::events::Event::Decl(quick_xml::events::BytesDecl::new(
        "1.0",
        Some("UTF-8"),
        None,
    )))?;
    write(&mut writer)?;
    Ok(String::from_utf8(writer.into_inner())? + "\n")
}
