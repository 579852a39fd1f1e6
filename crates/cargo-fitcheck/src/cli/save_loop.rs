//! The loop behind `watch` and `lsp`: one run after each save, and a newer save cancels the run in hand.
//!
//! Each run reads the configuration and the source anew, and hands nothing on but the cache. So nothing piles up.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use camino::Utf8Path;
use clap::ArgMatches;
use fitcheck_sandbox::cancel;
use fitcheck_sandbox::interrupt::was_interrupted;
use fitcheck_source::digest::Digest;
use fitcheck_source::mutate::{MutantIndex, ScopeIndex};

use super::configure;
use super::discover::UserRequest;
use crate::engine::{Completion, Discovery, Engine, Goal, Observer, RunState};
use crate::project::{CargoOptions, Resident, Saves, Workspace};

/// How often the loop looks whether it should stop.
const TICK: Duration = Duration::from_millis(25);
/// A run gets as much stack as a program's main thread usually has.
const STACK_BYTES: usize = 8 << 20;
const SHOWN_LINES_OF_ERROR: usize = 14;

/// Whoever follows the runs. [`Self::saved`] may be called while the cancelled run still calls the other methods.
pub trait SaveObserver: Observer {
    /// These files have changed, so all results so far are stale.
    fn saved(&self, files: &[PathBuf]);
    /// A run is about to read the project.
    fn starting(&self);
    fn finished(&self, request: &UserRequest, state: &RunState) -> Result<()>;
    /// The run has ended without a result, for example because the code does not compile.
    fn failed(&self, message: &str);
    fn wants_to_stop(&self) -> bool;
}

pub struct SaveLoop<'a> {
    pub resident: Resident,
    pub args: &'a [OsString],
    pub given: &'a ArgMatches,
    pub cargo: &'a CargoOptions,
    pub root: &'a Utf8Path,
    /// The files and folders that the runs write. A change there is no save.
    pub outputs: Vec<camino::Utf8PathBuf>,
}

/// What one run hands on to the next.
#[derive(Default)]
struct Handover {
    /// The digest of the text of each scope, as of the last result. There are none before the first result.
    scopes: HashSet<Digest>,
    known_files: Vec<PathBuf>,
}

impl SaveLoop<'_> {
    /// Returns when the observer wants to stop, or after Ctrl-C.
    pub fn follow_saves(&self, observer: &dyn SaveObserver) -> Result<()> {
        let mut saves = Saves::in_folder(self.root, self.outputs.iter().map(PathBuf::from).collect())?;
        let must_stop = || observer.wants_to_stop() || was_interrupted();
        let notice_saves = |saves: &mut Saves, time| -> Result<bool> {
            let files = saves.wait(time)?;
            if !files.is_empty() {
                observer.saved(&files);
            }
            Ok(!files.is_empty())
        };
        let mut handover = Handover::default();
        while !must_stop() {
            cancel::reset();
            let start = SystemTime::now();
            let mut is_stale = false;
            thread::scope(|scope| -> Result<()> {
                let run = || self.run_and_tell(&mut handover, observer);
                let run = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run)?;
                while !run.is_finished() {
                    is_stale |= notice_saves(&mut saves, TICK)?;
                    // The engine forgets a cancellation that comes before it has started, so this is repeated.
                    if is_stale || must_stop() {
                        Engine::cancel();
                    }
                }
                if run.join().is_err() {
                    observer.failed("fitcheck has crashed in this run. That is a bug in fitcheck");
                }
                Ok(())
            })?;
            let missed = saves.add_known_files(std::mem::take(&mut handover.known_files), start)?;
            if !missed.is_empty() {
                observer.saved(&missed);
                is_stale = true;
            }
            while !is_stale && !must_stop() {
                is_stale = notice_saves(&mut saves, TICK)?;
            }
        }
        Ok(())
    }

    fn run_and_tell(&self, handover: &mut Handover, observer: &dyn SaveObserver) {
        if let Err(error) = self.run(handover, observer)
            && !cancel::is_cancelled()
        {
            observer.failed(&shortened(&format!("{error:#}")));
        }
    }

    fn run(&self, handover: &mut Handover, observer: &dyn SaveObserver) -> Result<()> {
        let started = Instant::now();
        observer.starting();
        let (request, mut workspace) = configure(self.args, self.given, Workspace::metadata(self.cargo)?, started)?;
        workspace.set_resident(self.resident);
        let (discovery, _) = request.discover(workspace)?;
        let scopes = digests_of_scopes(&discovery);
        let is_first = handover.scopes.is_empty();
        let is_edited =
            |&mutant: &MutantIndex| !is_first && !handover.scopes.contains(&scopes[discovery.catalog[mutant].scope.0]);
        let urgent = discovery.selection.wanted().filter(is_edited).collect();

        let goal = request.goal();
        let goal = Goal { urgent, outputs: self.outputs.clone(), is_fresh: goal.is_fresh && is_first, ..goal };
        let mut engine = request.open_engine(&discovery)?;
        let result = engine.run(&discovery, &goal, observer);
        handover.known_files = std::mem::take(&mut engine.files_read_by_tests);
        let (state, completion) = result?;
        handover.known_files.extend(state.known_files());
        if completion == Completion::Finished {
            handover.scopes = scopes.into_iter().collect();
            observer.finished(&request, &state)?;
        }
        Ok(())
    }
}

fn digests_of_scopes(discovery: &Arc<Discovery>) -> Vec<Digest> {
    let digest = |scope: ScopeIndex| {
        let scope = &discovery.catalog[scope];
        let file = &discovery.sources[scope.file];
        Digest::of((&file.path, &scope.name, &file.code.text()[scope.span]))
    };
    discovery.catalog.each_scope().map(|(scope, _)| digest(scope)).collect()
}

/// The first line of an error, and the start of its details. Any warnings before the compiler's first error are left out.
fn shortened(message: &str) -> String {
    let mut lines: Vec<&str> = message.lines().collect();
    if let Some(first_error) = lines.iter().skip(1).position(|line| line.starts_with("error")) {
        lines.drain(1..=first_error);
    }
    if lines.len() > SHOWN_LINES_OF_ERROR {
        lines.truncate(SHOWN_LINES_OF_ERROR);
        lines.push("… `cargo test` shows the rest");
    }
    lines.join("\n")
}
