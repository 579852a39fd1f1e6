//! `cargo fitcheck why`: finds the evidence for one mutant's verdict, or judges the mutant again.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use cargo_metadata::Metadata;
use fitcheck_judge::Store;

use super::discover::{UserRequest, find_mutant};
use super::output::Output;
use super::progress::Progress;
use super::terminal::{print, warn};
use crate::build::TestOptions;
use crate::engine::{Completion, Discovery, Goal, Origin, Selection, Treatment, stored_runs};
use crate::project::{CargoOptions, Layout, Resident, Workspace};
use crate::report;

/// Answers from the latest run that judged the mutant, whatever flags that run had. It builds nothing.
pub fn show_stored(metadata: Metadata, id: &str) -> Result<()> {
    let workspace = Workspace::new(metadata, &CargoOptions { workspace: true, ..CargoOptions::default() })?;
    let mut discovery = Discovery::new(Instant::now(), workspace, &TestOptions::default())?;
    let mut work_folders = vec![Layout::work_folder(&discovery.workspace)];
    for resident in [Resident::Watch, Resident::LanguageServer] {
        discovery.workspace.set_resident(resident);
        work_folders.push(Layout::work_folder(&discovery.workspace));
    }
    let mutant = find_mutant(&discovery, id)?;
    let key = discovery.key(mutant);
    let mut runs = stored_runs(&work_folders).peekable();
    // If no run has judged the mutant, the latest run's flags are still the best guess for doing so.
    let latest_origin = runs.peek().map(|run| run.local.origin.clone());
    let Some(run) = runs.find(|run| run.facts.store.verdict(key).is_some()) else {
        let command = command_to_repeat(&key.to_string(), latest_origin.as_ref());
        return print(&report::why(&discovery, mutant, &Store::default(), &command));
    };
    if run.local.origin.sources_digest != discovery.sources_digest() {
        warn("the source has changed since this verdict was found");
    }
    print(&report::why(
        &discovery,
        mutant,
        &run.facts.store,
        &command_to_repeat(&key.to_string(), Some(&run.local.origin)),
    ))
}

/// Judges the mutant again, whatever the filters say, and leaves the last run's report as it is.
pub fn rerun(request: &UserRequest, workspace: Workspace, id: &str) -> Result<()> {
    let mut discovery = Discovery::new(request.started, workspace, &request.cli.tests)?;
    let mutant = find_mutant(&discovery, id)?;
    discovery.selection = Selection([(mutant, Treatment::Test)].into());
    let discovery = Arc::new(discovery);
    let cli = &request.cli;
    let outputs = Output::open(&cli.output, cli.output.folder(&discovery.workspace))?.files();
    let goal = Goal { rerun: Some(mutant), outputs, ..request.goal() };
    let (state, completion) = request.open_engine(&discovery)?.run(&discovery, &goal, &Progress::new(cli.quiet))?;
    ensure!(completion == Completion::Finished, "the run was interrupted");
    let origin = state.origin();
    print(&report::why(&discovery, mutant, &state.store, &command_to_repeat(&discovery.catalog[mutant].id, origin)))
}

fn command_to_repeat(id: &str, origin: Option<&Origin>) -> String {
    let mut words = vec!["cargo", "fitcheck", "why", id, "--rerun"];
    let Some(origin) = origin else { return words.join(" ") };
    words.extend(origin.flags.iter().map(String::as_str));
    let command = shell_words::join(words);
    // The folder decides which packages cargo selects, and what relative paths mean.
    if std::env::current_dir().is_ok_and(|here| here == origin.folder) {
        command
    } else {
        format!("cd {} && {command}", shell_words::quote(&origin.folder.to_string_lossy()))
    }
}
