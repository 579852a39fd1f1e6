//! The loop behind `watch` and `lsp`: one run after each save, and a newer save cancels the run in hand.
//!
//! Each run reads the configuration and the source anew, and hands nothing on but the cache. So nothing piles up.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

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
/// A run starts once no file has changed for this long, since one save may write several files.
const QUIET_TIME: Duration = Duration::from_millis(30);
/// A run gets as much stack as a program's main thread usually has.
const STACK_BYTES: usize = 8 << 20;
const SHOWN_LINES_OF_ERROR: usize = 14;

/// Whoever follows the runs. [`Self::saved`] may be called while the cancelled run still calls the other methods.
pub trait Audience: Observer {
    /// These files have changed, so all results so far are stale.
    fn saved(&self, files: &[PathBuf]);
    /// A run is about to read the project.
    fn starting(&self);
    fn finished(&self, request: &UserRequest, state: &RunState) -> Result<()>;
    /// The run has ended without a result, for example because the code does not compile.
    fn failed(&self, message: &str);
    fn wants_to_stop(&self) -> bool;
}

pub struct Residence<'a> {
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

impl Residence<'_> {
    /// Returns when the audience wants to stop, or after Ctrl-C.
    pub fn follow_saves(&self, audience: &dyn Audience) -> Result<()> {
        let mut saves = Saves::in_folder(self.root, self.outputs.iter().map(PathBuf::from).collect())?;
        let must_stop = || audience.wants_to_stop() || was_interrupted();
        let notice_saves = |saves: &mut Saves, time| -> Result<bool> {
            let files = saves.wait(time)?;
            if !files.is_empty() {
                audience.saved(&files);
            }
            Ok(!files.is_empty())
        };
        let mut handover = Handover::default();
        while !must_stop() {
            cancel::reset();
            let mut is_stale = false;
            thread::scope(|scope| -> Result<()> {
                let run = || self.run_and_tell(&mut handover, audience);
                let run = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run)?;
                while !run.is_finished() {
                    is_stale |= notice_saves(&mut saves, TICK)?;
                    // The engine forgets a cancellation that comes before it has started, so this is repeated.
                    if is_stale || must_stop() {
                        Engine::cancel();
                    }
                }
                Ok(())
            })?;
            saves.add_known_files(std::mem::take(&mut handover.known_files))?;
            while !is_stale && !must_stop() {
                is_stale = notice_saves(&mut saves, TICK)?;
            }
            while notice_saves(&mut saves, QUIET_TIME)? && !must_stop() {}
        }
        Ok(())
    }

    fn run_and_tell(&self, handover: &mut Handover, audience: &dyn Audience) {
        if let Err(error) = self.run(handover, audience)
            && !cancel::is_cancelled()
        {
            audience.failed(&shortened(&format!("{error:#}")));
        }
    }

    fn run(&self, handover: &mut Handover, audience: &dyn Audience) -> Result<()> {
        let started = Instant::now();
        audience.starting();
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
        let (state, completion) = request.open_engine(&discovery)?.run(&discovery, &goal, audience)?;
        handover.known_files = state.known_files();
        if completion == Completion::Finished {
            handover.scopes = scopes.into_iter().collect();
            audience.finished(&request, &state)?;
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
