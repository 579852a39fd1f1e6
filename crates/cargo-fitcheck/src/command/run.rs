//! The main command: tests the mutants, and reports.

use std::fs;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use camino::Utf8PathBuf;

use super::progress::Progress;
use super::stages::{Pipeline, Resources};
use super::{Cli, Survey, print, print_error};
use crate::error::Usage;
use crate::report::{self, Tally, printable};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct RunOptions {
    /// How many tests to run at once [default: the number of cores]
    #[arg(short, long, value_name = "N", value_parser = positive, global = true)]
    jobs: Option<NonZero<u32>>,
    /// Folder for report.json and survivors.txt [default: target/fitcheck]
    #[arg(long, value_name = "DIR", global = true)]
    out: Option<Utf8PathBuf>,
    /// Exit with 1 if the mutation score is below this percentage
    #[arg(long, value_name = "N", value_parser = percentage, global = true)]
    min_score: Option<f64>,
    /// Look for no witnesses, and for no proofs of equivalence
    #[arg(long, global = true)]
    pub no_explain: bool,
    /// Time for explaining [default: half of the run's, and at least 5]
    #[arg(long, value_name = "N", value_parser = duration, conflicts_with = "no_explain", global = true)]
    pub explain_seconds: Option<Duration>,
    /// Call functions with made-up arguments even where the system cannot confine them
    #[arg(long, global = true)]
    pub explain_unconfined: bool,
    /// Multiply the limits on steps, time, memory and output that make a timeout
    #[arg(long, value_name = "N", default_value = "1", value_parser = positive, global = true)]
    pub limit_factor: NonZero<u32>,
    /// Let tests, and so mutants, write to this file or folder
    #[arg(long, value_name = "PATH", value_parser = real_path, global = true)]
    pub allow_write: Vec<PathBuf>,
}

impl RunOptions {
    pub fn out(&self, workspace: &Workspace) -> Utf8PathBuf {
        self.out.clone().unwrap_or_else(|| workspace.target_dir().join("fitcheck"))
    }

    pub fn jobs(&self) -> usize {
        self.jobs
            .map_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get), |jobs| jobs.get() as usize)
    }
}

fn positive(text: &str) -> Result<NonZero<u32>, &'static str> {
    text.parse().or(Err("expected a whole number above 0"))
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds")
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a number from 0 to 100")
}

fn real_path(text: &str) -> std::io::Result<PathBuf> {
    fs::canonicalize(text)
}

pub fn run(survey: &Survey, cli: &Cli) -> Result<ExitCode> {
    ensure!(!survey.selected.is_empty(), "there is no code to mutate, so nothing can be measured");
    let resources = Resources::claim(survey)?;
    let out = cli.run.out(&survey.workspace);
    fs::create_dir_all(&out).map_err(|error| Usage(format!("could not create the folder {out}: {error}")))?;

    let mut report = Pipeline::new(survey, &resources, cli, &Progress::new()).measure()?;
    report.fitcheck.audit = cli.is_audit().then(|| report::audit(&report));

    let here = std::env::current_dir()?;
    let [json, list, names] = ["report.json", "survivors.txt", "small-set.txt"]
        .map(|name| out.strip_prefix(&here).unwrap_or(&out).join(name));
    let write =
        |path: &Utf8PathBuf, text: String| fs::write(path, text).with_context(|| format!("could not write {path}"));
    report.save(&json)?;
    let survivors: String = report::survivors(&report).map(|(text, _)| text).collect();
    write(&list, anstream::adapter::strip_str(&survivors).to_string())?;
    let text = match &report.fitcheck.audit {
        Some(audit) => {
            write(&names, report::small_set_names(&report, audit))?;
            report::audit_text(&report, audit, &names) + &report::scores(&report)
        }
        None => report::summary(&report, &list),
    };
    print(&format!("\n{text}Report: {}\n", printable(json.as_str())))?;

    let score =
        Tally::of(report.mutants()).score().context("every mutant is skipped or invalid, so nothing was measured")?;
    match cli.run.min_score.filter(|&least| score.percent() < least) {
        Some(least) => {
            print_error(&format!("the mutation score, {score}, is below --min-score {least}"));
            Ok(ExitCode::from(1))
        }
        None => Ok(ExitCode::SUCCESS),
    }
}
