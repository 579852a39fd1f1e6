//! `cargo fitcheck watch`: prints what each save has changed about the result.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use fitcheck_source::mutate::MutantIndex;

use super::discover::UserRequest;
use super::output::Output;
use super::progress::Progress;
use super::save_loop::SaveObserver;
use super::terminal::{print, print_error, warn};
use crate::engine::{Observer, RunState};
use crate::measure::secrets::Secrets;
use crate::report::{Report, assemble, news};
use crate::text::{count, printable};

const WAITING: &str = "Watching for saves. Ctrl-C ends this.\n";

pub struct Watch<'a> {
    root: &'a Path,
    is_quiet: bool,
    /// The progress of the run in hand.
    progress: Mutex<Progress<'static>>,
    last_result: Mutex<Option<Report>>,
}

impl<'a> Watch<'a> {
    pub fn new(root: &'a Path, is_quiet: bool) -> Self {
        Self { root, is_quiet, progress: Mutex::new(Progress::new(is_quiet)), last_result: Mutex::default() }
    }

    fn progress(&self) -> MutexGuard<'_, Progress<'static>> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn last_result(&self) -> MutexGuard<'_, Option<Report>> {
        self.last_result.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// If standard output is gone, the next result will say so.
    fn print_above_progress(&self, text: &str) {
        let _ = self.progress().suspend(|| print(text));
    }
}

impl SaveObserver for Watch<'_> {
    fn saved(&self, files: &[PathBuf]) {
        let first = files[0].strip_prefix(self.root).unwrap_or(&files[0]).display().to_string();
        let others =
            if files.len() > 1 { format!(" and {}", count(files.len() - 1, "other file")) } else { String::new() };
        self.print_above_progress(&format!("\nSaved: {}{others}\n", printable(&first)));
    }

    fn starting(&self) {
        let mut progress = self.progress();
        progress.clear();
        *progress = Progress::new(self.is_quiet);
        progress.names_stages = self.last_result().is_none();
    }

    fn finished(&self, request: &UserRequest, state: &RunState) -> Result<()> {
        self.progress().clear();
        let options = &request.cli.output;
        let output = Output::open(options, options.folder(&state.discovery.workspace))?;
        let report = assemble(state, None, false);
        let mut last_result = self.last_result();
        *last_result = Some(match &*last_result {
            Some(earlier) => {
                let report = output.write(report)?;
                print(&news::since(earlier, &report))?;
                report
            }
            None => {
                let report = output.write_and_print(report)?;
                print(WAITING)?;
                report
            }
        });
        Ok(())
    }

    fn failed(&self, message: &str) {
        self.progress().clear();
        print_error(message);
        self.print_above_progress(WAITING);
    }

    fn wants_to_stop(&self) -> bool {
        false
    }
}

impl Observer for Watch<'_> {
    fn stage(&self, verb: &str, what: &str) {
        self.progress().stage(verb, what);
    }

    fn advance(&self, total: usize) {
        self.progress().advance(total);
    }

    fn judged(&self, done: usize, total: usize, time_left: Duration) {
        self.progress().judged(done, total, time_left);
    }

    fn urgent_ones_judged(&self, state: &RunState, urgent: &BTreeSet<MutantIndex>) {
        let ids = urgent.iter().map(|&mutant| state.discovery.catalog[mutant].id.as_str()).collect();
        self.print_above_progress(&news::of_functions(&assemble(state, None, true), &ids));
    }

    fn warn(&self, message: &str) {
        warn(message);
    }

    fn secrets_found(&self, secrets: &Arc<Secrets>) {
        self.progress().secrets_found(secrets);
    }
}
