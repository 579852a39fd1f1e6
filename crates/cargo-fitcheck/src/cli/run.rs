//! The commands that end in a report.

use std::collections::HashSet;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::ledger::Ledger;
use super::output::{Gate, Output, load};
use super::progress::Progress;
use super::resources::Resources;
use super::stages::{Pipeline, redacted};
use super::{Cli, Survey, suggest};
use crate::engine::cache::{Cache, Fingerprint};
use crate::report;

/// With what earlier runs found.
fn open_ledger<'a>(survey: &'a Survey, cli: &'a Cli, resources: &Resources, output: &'a Output) -> Result<Ledger<'a>> {
    let workspace = &survey.workspace;
    ensure!(!survey.catalog.mutants.is_empty(), "there is no code to mutate, so nothing can be measured");
    let files = output.files();
    let outputs: Vec<&Utf8Path> =
        files.iter().map(Utf8PathBuf::as_path).chain([workspace.target_dir(), workspace.build_dir()]).collect();
    // The build would write a missing lock file, and so change the fingerprint. It also reports any failure.
    if !workspace.root().join("Cargo.lock").exists() {
        let _ = resources.toolchain.resolve(&cli.cargo);
    }
    let fingerprint = Fingerprint::take(workspace.root(), &outputs, &resources.toolchain);
    let options = format!("{}{:?}{:?}", cli.verdict_options(), cli.run.permissions(), workspace.selected());
    let (cache, results) = Cache::open(resources.layout.work(), &options, fingerprint, cli.run.fresh);
    Ok(Ledger::new(survey, cli, output, cache, results))
}

pub fn suggest(survey: &Survey, cli: &Cli, time: Duration) -> Result<()> {
    let Some(library) = suggest::library(survey, cli)? else {
        suggest::nothing("a file in tests/ can call only a library, and no library has mutants here");
        return Ok(());
    };
    let (resources, progress) = (Resources::claim(survey, cli)?, Progress::new(cli.quiet));
    let output = Output::open(&cli.output, cli.output.folder(&survey.workspace))?;
    let ledger = open_ledger(survey, cli, &resources, &output)?;
    let pipeline = Pipeline::new(survey, &resources, cli, &progress);
    let passing = pipeline.measure(&ledger, &HashSet::new()).map_err(|error| pipeline.without_secrets(error))?;
    let entries = ledger.entries();
    entries.cache.save(&entries.results, &survey.catalog)?;
    let mut judgements = entries.results.judgements.clone();
    judgements.retain(|mutant, _| entries.selected.get(mutant) == Some(&None));
    suggest::suggest(survey, cli, library, &pipeline.explainer(&passing), &judgements, time, &progress)
        .map_err(|error| pipeline.without_secrets(error))
}

pub fn run(survey: &Survey, cli: &Cli) -> Result<ExitCode> {
    let resources = Resources::claim(survey, cli)?;
    let output = Output::open(&cli.output, cli.output.folder(&survey.workspace))?;
    let ledger = open_ledger(survey, cli, &resources, &output)?;
    let needs_trace = survey.changes.as_ref().is_some_and(|changes| changes.tests.is_some());
    let is_done = {
        let entries = ledger.entries();
        entries.unfinished(cli.explains()).is_empty()
            && (entries.results.is_vetted || entries.reused == 0)
            && !needs_trace
    };
    let mut secrets_of_build = None;
    if !is_done {
        // An earlier report stays until the code is seen to build.
        if !output.has_report() {
            output.save(&ledger.report(&ledger.entries(), true))?;
        }
        let excused = output.missed_in_baseline(|| ledger.report(&ledger.entries(), true));
        let progress = Progress::new(cli.quiet);
        let pipeline = Pipeline::new(survey, &resources, cli, &progress);
        let passing = pipeline.measure(&ledger, &excused).map_err(|error| pipeline.without_secrets(error))?;
        secrets_of_build = Some(passing.secrets);
        let entries = ledger.entries();
        entries.cache.save(&entries.results, &survey.catalog)?;
    }
    let entries = ledger.entries();
    let has_stopped = !entries.unfinished(false).is_empty();
    let gate = Gate { may_be_empty: cli.part.is_part(), allows_survivors: !cli.stops_at_survivor() };
    let code = output.finish(ledger.report(&entries, has_stopped), gate)?;
    if let Some(wanted) = cli.run.verify {
        let progress = Progress::new(cli.quiet);
        let pipeline = Pipeline::new(survey, &resources, cli, &progress);
        let verified = pipeline.verify(&ledger.report(&entries, has_stopped), wanted.get() as usize);
        verified.map_err(|error| redacted(error, secrets_of_build.as_deref().unwrap_or(&resources.secrets)))?;
    }
    Ok(code)
}

pub fn merge(paths: &[Utf8PathBuf], folder: Utf8PathBuf, cli: &Cli) -> Result<ExitCode> {
    let reports = paths.iter().map(|path| Ok((path.as_path(), load(path)?))).collect::<Result<_>>()?;
    let report = report::merge(reports)?;
    Output::open(&cli.output, folder)?.finish(report, Gate { may_be_empty: true, allows_survivors: true })
}
