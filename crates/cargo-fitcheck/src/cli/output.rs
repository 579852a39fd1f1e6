//! Writes a report to files and to the terminal, and works out the exit code.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use clap::ValueEnum;
use fitcheck_judge::MutantKey;
use fitcheck_sandbox::files::{real_utf8, remove_all, write_whole};
use fitcheck_source::error::{UsageError, bail_usage};

use super::options::OutputOptions;
use super::terminal::{is_on_github, print, print_error, print_exactly};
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
    /// It is no error if nothing was measured, as may happen in a shard or for a diff.
    pub may_be_empty: bool,
    pub allows_survivors: bool,
}

/// Where a path is a folder, the user means the `report.json` in it.
fn report_in(path: &Utf8Path) -> Utf8PathBuf {
    if path.is_dir() { path.join(JSON) } else { path.to_owned() }
}

pub fn load(path: &Utf8Path) -> Result<Report, UsageError> {
    Report::load(&report_in(path))
}

impl<'a> Output<'a> {
    pub fn open(options: &'a OutputOptions, folder: Utf8PathBuf) -> Result<Self> {
        let mut baseline = None;
        if let Some(path) = &options.baseline
            && baseline.insert(load(path)?).fitcheck.is_partial
        {
            bail_usage!("the baseline {path} is from a run that did not finish");
        }
        fs::create_dir_all(&folder)
            .map_err(|error| UsageError(format!("could not create the folder {folder}: {error}")))?;
        let here = std::env::current_dir()?;
        let folder = folder.strip_prefix(&here).unwrap_or(&folder).to_owned();
        let output = Self { options, folder, baseline };
        if let Some(path) = &options.baseline
            && let Ok(path) = real_utf8(&report_in(path))
            && output.files().contains(&path)
        {
            bail_usage!("this run would write over its baseline, {path}; copy that elsewhere first");
        }
        Ok(output)
    }

    /// Every file that a run may write.
    pub fn files(&self) -> Vec<Utf8PathBuf> {
        let names = [JSON, HTML, SURVIVORS, SMALL_SET]
            .into_iter()
            .chain(Format::value_variants().iter().map(|format| format.file_name()));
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

    /// The ids of the mutants in `report` that were undetected in the baseline.
    pub fn missed_in_baseline(&self, report: &Report) -> HashSet<String> {
        self.baseline.as_ref().map(|baseline| report.missed_in(baseline)).unwrap_or_default()
    }

    /// The mutants that the baseline has as detected, each with the name of its detector.
    pub fn detected_in_baseline(&self) -> Option<BTreeMap<MutantKey, String>> {
        self.baseline.as_ref().map(Report::detections)
    }

    /// Writes the files of the report. Returns the report as compared with the baseline.
    pub fn write(&self, mut report: Report) -> Result<Report> {
        if let Some(baseline) = &self.baseline {
            report.compare_with(baseline);
        }
        self.save(&report)?;
        self.write_formats(&report)?;
        let survivors = report::survivors(&report);
        write_whole(&self.folder.join(SURVIVORS), anstream::adapter::strip_str(&survivors).to_string())?;
        Ok(report)
    }

    /// As [`Self::write`], but also prints the report's summary.
    pub fn write_and_print(&self, report: Report) -> Result<Report> {
        let report = self.write(report)?;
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
        if self.options.timings {
            text += &report::timings(&report);
        }
        print(&format!("\n{text}"))?;
        if is_on_github() {
            print_exactly(&report::annotations(&report))?;
        }
        Ok(report)
    }

    fn write_formats(&self, report: &Report) -> Result<()> {
        // An earlier run's files would be taken for this run's. But a folder that the user chose may hold files of other
        // tools with the same names, so only the default folder is cleared.
        if self.options.out.is_none() {
            for format in Format::value_variants() {
                remove_all(self.folder.join(format.file_name()).as_ref())?;
            }
        }
        for format in &self.options.format {
            let path = self.folder.join(format.file_name());
            match format.render(report)? {
                Some(text) => write_whole(&path, text)?,
                None => remove_all(path.as_ref())?,
            }
        }
        Ok(())
    }

    /// Checks the report against the gates, and prints each gate that it fails.
    pub fn exit_code(&self, report: &Report, gate: Gate) -> Result<ExitCode> {
        let score = Tally::of(report.mutants()).score();
        ensure!(
            score.is_some() || gate.may_be_empty,
            "every mutant is skipped, invalid or equivalent, so nothing was measured"
        );
        let mut complaints = Vec::new();
        if let (Some(score), Some(least)) = (score, self.options.min_score)
            && !report.fitcheck.is_partial
            && score.percent() < least
        {
            complaints.push(format!("the mutation score, {score}, is below --min-score {least}"));
        }
        let estimate = report.fitcheck.estimate;
        if let (Some(estimate), Some(least)) = (estimate, self.options.min_score)
            && estimate.score + estimate.margin < least
        {
            complaints.push(format!("the estimated score is below --min-score {least}, even with its margin of error"));
        }
        let new_survivors = report.mutants().filter(|mutant| mutant.needs_attention()).count();
        let survivors = count(new_survivors, "undetected mutant");
        if new_survivors > 0 && self.baseline.is_some() {
            complaints.push(format!("{survivors} that the baseline does not have"));
        } else if new_survivors > 0 && !gate.allows_survivors {
            complaints.push(format!("--stop-at-survivor found {survivors}"));
        }
        for complaint in &complaints {
            print_error(complaint);
        }
        let has_result = !report.fitcheck.is_partial || estimate.is_some();
        Ok(if complaints.is_empty() && has_result { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
