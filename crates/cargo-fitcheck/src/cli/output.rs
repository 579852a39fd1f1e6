//! A report to files, to the terminal, and to an exit code.

use std::collections::HashSet;
use std::fs;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anstyle::AnsiColor;
use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use clap::ValueEnum;
use fitcheck_sandbox::files::{real_utf8, write_whole};
use fitcheck_source::error::{UsageError, bail_usage};

use super::options::OutputOptions;
use crate::report::{self, Format, Report, Tally};
use crate::text::{count, printable};

pub const JSON: &str = "report.json";
const HTML: &str = "report.html";
const SURVIVORS: &str = "survivors.txt";
const SMALL_SET: &str = "small-set.txt";

pub struct Output<'a> {
    options: &'a OutputOptions,
    folder: Utf8PathBuf,
    baseline: Option<Report>,
}

/// What a run must show to pass, besides the options for its score and its baseline.
#[derive(Clone, Copy)]
pub struct Gate {
    /// A part of a run may have nothing to measure.
    pub may_be_empty: bool,
    pub allows_survivors: bool,
}

/// A folder stands for the report in it.
fn report_in(path: &Utf8Path) -> Utf8PathBuf {
    if path.is_dir() { path.join(JSON) } else { path.to_owned() }
}

pub fn load(path: &Utf8Path) -> Result<Report, UsageError> {
    Report::load(&report_in(path))
}

impl<'a> Output<'a> {
    pub fn open(options: &'a OutputOptions, folder: Utf8PathBuf) -> Result<Self> {
        let baseline = options.baseline.as_deref().map(load).transpose()?;
        if let Some(path) = options.baseline.as_ref().filter(|_| baseline.iter().any(|it| it.fitcheck.is_partial)) {
            bail_usage!("the baseline {path} is from a run that did not finish");
        }
        fs::create_dir_all(&folder)
            .map_err(|error| UsageError(format!("could not create the folder {folder}: {error}")))?;
        let here = std::env::current_dir()?;
        let folder = folder.strip_prefix(&here).unwrap_or(&folder).to_owned();
        let output = Self { options, folder, baseline };
        let path = options.baseline.iter().map(|path| report_in(path)).find_map(|path| real_utf8(&path).ok());
        if let Some(path) = path.filter(|path| output.files().contains(path)) {
            bail_usage!("this run would write over its baseline, {path}; copy that elsewhere first");
        }
        Ok(output)
    }

    /// Every file that a run may write.
    pub fn files(&self) -> Vec<Utf8PathBuf> {
        let names = [JSON, HTML, SURVIVORS, SMALL_SET]
            .into_iter()
            .chain(Format::value_variants().iter().map(|it| it.file_name()));
        let folder = real_utf8(&self.folder.join(".")).unwrap_or(self.folder.clone());
        names.flat_map(|name| [folder.join(name), folder.join(format!("{name}.partial"))]).collect()
    }

    pub fn has_report(&self) -> bool {
        self.folder.join(JSON).exists()
    }

    pub fn save(&self, report: &Report) -> Result<()> {
        write_whole(&self.folder.join(JSON), serde_json::to_vec(report)?)?;
        write_whole(&self.folder.join(HTML), report::html(report)?)
    }

    /// The ids of those mutants in `report` that the baseline would excuse.
    pub fn missed_in_baseline(&self, report: impl FnOnce() -> Report) -> HashSet<String> {
        self.baseline.as_ref().map(|baseline| report().missed_in(baseline)).unwrap_or_default()
    }

    pub fn finish(&self, mut report: Report, gate: Gate) -> Result<ExitCode> {
        self.baseline.iter().for_each(|baseline| report.compare_with(baseline));
        self.save(&report)?;
        // Those of an earlier run would pass for this one's. A folder that the user chose may hold other tools' files.
        for format in Format::value_variants().iter().filter(|_| self.options.out.is_none()) {
            fitcheck_sandbox::files::remove_all(self.folder.join(format.file_name()).as_ref())?;
        }
        for format in &self.options.format {
            let path = self.folder.join(format.file_name());
            match format.render(&report)? {
                Some(text) => write_whole(&path, text)?,
                None => fitcheck_sandbox::files::remove_all(path.as_ref())?,
            }
        }
        let survivors: String = report::survivors(&report).map(|(text, _)| text).collect();
        write_whole(&self.folder.join(SURVIVORS), anstream::adapter::strip_str(&survivors).to_string())?;
        let mut text = match &report.fitcheck.audit {
            _ if report.mutants().next().is_none() => {
                "No mutant is selected, so there is nothing to test.\n".to_owned()
            }
            Some(audit) => {
                write_whole(&self.folder.join(SMALL_SET), report::small_set_names(&report, audit))?;
                report::audit_text(&report, audit, &self.folder.join(SMALL_SET)) + &report::scores(&report)
            }
            None => report::summary(&report, &self.folder.join(SURVIVORS)),
        };
        text += &format!("Report: {}\n", printable(self.folder.join(HTML).as_str()));
        text.extend(self.options.timings.then(|| report::timings(&report)));
        print(&format!("\n{}", for_log(&text)))?;
        if is_on_github() {
            print(&report::annotations(&report))?;
        }
        self.exit_code(&report, gate)
    }

    fn exit_code(&self, report: &Report, gate: Gate) -> Result<ExitCode> {
        let score = Tally::of(report.mutants()).score();
        ensure!(
            score.is_some() || gate.may_be_empty,
            "every mutant is skipped, invalid or equivalent, so nothing was measured"
        );
        let too_low = score
            .filter(|_| !report.fitcheck.is_partial)
            .zip(self.options.min_score)
            .filter(|&(score, least)| score.percent() < least);
        let new = report.mutants().filter(|mutant| mutant.needs_attention()).count();
        let survivors = match self.baseline {
            Some(_) => Some(format!("{} that the baseline does not have", count(new, "undetected mutant"))),
            None if !gate.allows_survivors => {
                Some(format!("--stop-at-survivor found {}", count(new, "undetected mutant")))
            }
            None => None,
        };
        let complaints = [
            too_low.map(|(score, least)| format!("the mutation score, {score}, is below --min-score {least}")),
            survivors.filter(|_| new > 0),
        ];
        complaints.iter().flatten().for_each(|complaint| print_error(complaint));
        Ok(ExitCode::from(u8::from(complaints.iter().any(Option::is_some) || report.fitcheck.is_partial)))
    }
}

fn is_on_github() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// The user's text must not command the machine that reads the log.
pub fn for_log(text: &str) -> String {
    if is_on_github() { report::without_commands(text) } else { text.to_owned() }
}

/// With colour only where it is wanted. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn print_error(message: &str) {
    let style = AnsiColor::Red.on_default().bold();
    let lines: Vec<String> = message.lines().map(|line| printable(&line.replace('\t', "    "))).collect();
    let _ = writeln!(anstream::stderr(), "{style}error{style:#}: {}", for_log(&lines.join("\n")));
}
