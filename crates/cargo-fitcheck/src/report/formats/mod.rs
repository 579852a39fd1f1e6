//! The report in the formats that other tools read. The user chooses among them with `--format`.
//!
//! `CONTRIBUTING.md` has the steps for adding a format.
//!
//! A format that lists problems starts from [`problems`](problems::problems). A format that needs every mutant reads
//! [`Report::files`]. Descriptions, paths and test names are the user's text, so a format must escape them.

mod annotations;
mod gitlab;
mod junit;
mod markdown;
mod pit;
mod problems;
mod sarif;
mod sonar;
mod xml;
mod yaml;

use std::fmt;

pub use annotations::{annotations, without_commands};
use anyhow::Result;
use clap::builder::PossibleValue;
pub use problems::headline;

use super::Report;

/// Every format, in the order in which `--help` lists them.
const FORMATS: &[Format] =
    &[pit::FORMAT, sonar::FORMAT, sarif::FORMAT, gitlab::FORMAT, junit::FORMAT, yaml::FORMAT, markdown::FORMAT];

#[derive(Clone, Copy)]
pub struct Format {
    /// The format's name after `--format`.
    name: &'static str,
    /// Other names that `--format` accepts, but that `--help` does not show.
    aliases: &'static [&'static str],
    /// The name of the file in the output folder.
    file_name: &'static str,
    /// Who reads the file. `--help` shows this after "for".
    reader: &'static str,
    /// Makes the text of the file, or returns `None` if there should be no file for this report.
    render: fn(&Report) -> Result<Option<String>>,
}

impl Format {
    pub fn file_name(self) -> &'static str {
        self.file_name
    }

    /// The text of the file. `None` means that there should be no file, because the format's reader would reject it.
    pub fn render(self, report: &Report) -> Result<Option<String>> {
        (self.render)(report)
    }
}

impl clap::ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        FORMATS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let help = format!("{}, for {}", self.file_name, self.reader);
        Some(PossibleValue::new(self.name).aliases(self.aliases).help(help))
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_formats_share_a_name_or_a_file() {
        let mut seen = HashSet::new();
        for format in FORMATS {
            for name in [&format.name, &format.file_name].into_iter().chain(format.aliases) {
                assert!(seen.insert(name), "{name} is used twice");
            }
        }
    }
}
