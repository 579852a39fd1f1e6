//! The engine takes a project's mutants to their verdicts, and owns all that is found on the way.
//!
//! One run goes through `stages`. Its facts are kept in a [`RunState`], which only the thread that called the engine
//! changes. Workers report to that thread, in `work_loop`. Progress, the cache and the reports only read the state.

mod assign;
mod cache;
mod discovery;
mod estimate;
mod explain;
mod fuzz;
mod names;
mod neighbourhoods;
mod observer;
mod optimise;
mod options;
mod passing_build;
mod reuse;
pub mod select;
mod spec;
mod stages;
mod state;
mod suggest;
mod time_left;
mod verify;
mod weakening;
mod weakening_cause;
mod work_loop;

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
pub use cache::{Origin, stored_runs};
pub use discovery::{Discovery, LeftOut, Selection, Treatment};
pub use estimate::Estimate;
use fitcheck_sandbox::{Sandbox, Scratch, cancel};
use fitcheck_source::mutate::MutantIndex;
pub use fuzz::{FuzzGoal, Fuzzed, FuzzedTest, Unreached};
pub use names::Names;
pub use observer::Observer;
pub use options::{Goal, Options};
use stages::{Preparation, Stages};
pub use state::{RunState, Timings, Unwoven, VerdictKind};
pub use suggest::Suggested;
pub use verify::Check;
pub use weakening::Weakened;

use crate::measure::secrets::Secrets;
use crate::project::{Layout, Workspace};

/// An engine holds the lock on a workspace's work folder, and the sandbox. It can do any number of runs.
pub struct Engine {
    options: Options,
    layout: Layout,
    scratch: Scratch,
    sandbox: Sandbox,
    /// How many runs have started. Each gets a folder of its own in the scratch folder.
    run_count: usize,
    /// The secrets that the last run has found.
    secrets: Option<Arc<Secrets>>,
    /// The files in and beside the workspace that the tests of the last run have read, even if that run failed.
    pub files_read_by_tests: Vec<PathBuf>,
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// Every selected mutant has a verdict.
    Finished,
    /// The run stopped at a mutant in [`Goal::stop_at`].
    StoppedAtSurvivor,
    /// The run came to [`Goal::deadline`] while some mutant lacked a verdict.
    OutOfTime,
    Cancelled,
}

impl Engine {
    pub fn open(workspace: &Workspace, options: Options) -> Result<Self> {
        let layout = Layout::claim(workspace)?;
        let scratch = Scratch::create(layout.cleaner())?;
        let sandbox = Sandbox::open(scratch.path(), workspace.project_folders(), options.permissions.clone())?;
        // Only a sandbox that watches can tell when a test needs more than a link.
        // And a write through a link must be refused, or it would change the user's own file.
        let mut needs_copy = workspace.bulky().to_vec();
        needs_copy.retain(|bulky| {
            let is_writable =
                options.permissions.paths.iter().any(|path| path.starts_with(bulky) || bulky.starts_with(path));
            is_writable || !sandbox.protection.sees_effects
        });
        layout.tree.stop_linking(&needs_copy);
        Ok(Self { options, layout, scratch, sandbox, run_count: 0, secrets: None, files_read_by_tests: Vec::new() })
    }

    /// Ends the run in progress, from any thread. That run returns [`Completion::Cancelled`] with its verdicts so far,
    /// and the next run goes on from there. A process has one engine at a time, so this needs no handle.
    pub fn cancel() {
        cancel::cancel_all();
    }

    /// Finds a verdict for each selected mutant, and explains the undetected ones as far as the goal asks. The verdicts
    /// of earlier runs are kept where they still hold.
    pub fn run(
        &mut self,
        discovery: &Arc<Discovery>,
        goal: &Goal,
        observer: &dyn Observer,
    ) -> Result<(RunState, Completion)> {
        self.with_stages(discovery, goal, observer, |stages| {
            let mut state = stages.load_state(goal)?;
            if state.needs_build() {
                let (measured, is_out_of_time) = cancelled_at(goal.deadline, || stages.measure(&mut state, goal));
                if cancel::is_cancelled() {
                    state.save(Some(&stages.survey))?;
                    let completion = match (is_out_of_time, state.lacks_verdicts() || !state.is_traced) {
                        (false, _) => Completion::Cancelled,
                        (true, true) => Completion::OutOfTime,
                        // Only explanations are missing.
                        (true, false) => Completion::Finished,
                    };
                    state.drop_still_detected();
                    return Ok((state, completion));
                }
                measured?;
            }
            let completion = if state.lacks_verdicts() { Completion::StoppedAtSurvivor } else { Completion::Finished };
            state.drop_still_detected();
            Ok((state, completion))
        })
    }

    /// Finds the verdicts as [`Self::run`] does, and then searches for properties that would kill the undetected mutants.
    /// `library` is a position among the crates of the sources.
    pub fn suggest(
        &mut self,
        discovery: &Arc<Discovery>,
        goal: &Goal,
        library: usize,
        time: Duration,
        observer: &dyn Observer,
    ) -> Result<Suggested> {
        self.with_stages(discovery, goal, observer, |stages| {
            let mut state = stages.load_state(goal)?;
            let passing = stages.measure(&mut state, goal)?;
            stages.suggest(&state, &passing, library, time)
        })
    }

    /// Fuzzes the project's properties, and saves any failure in the project.
    pub fn fuzz(
        &mut self,
        discovery: &Arc<Discovery>,
        goal: &Goal,
        fuzzing: &FuzzGoal,
        observer: &dyn Observer,
    ) -> Result<Fuzzed> {
        self.with_stages(discovery, goal, observer, |stages| stages.fuzz(fuzzing))
    }

    /// Judges the project's tests against wrong results of the functions with these names.
    pub fn spec(
        &mut self,
        discovery: &Arc<Discovery>,
        functions: &[String],
        observer: &dyn Observer,
    ) -> Result<fitcheck::spec::Report> {
        self.with_stages(discovery, &Goal::default(), observer, |stages| stages.spec(functions))
    }

    /// Judges a sample of a run's mutants again, by plain edit and `cargo test`.
    pub fn verify(&mut self, state: &RunState, sample_size: usize, observer: &dyn Observer) -> Result<Vec<Check>> {
        let secrets_of_run = self.secrets.clone();
        self.with_stages(&state.discovery, &Goal::default(), observer, |stages| {
            if let Some(secrets) = secrets_of_run {
                stages.set_secrets(Arc::unwrap_or_clone(secrets));
            }
            stages.verify(state, sample_size)
        })
    }

    /// Builds the tests but runs none. Returns the selected mutants that a run would skip, each with the reason.
    pub fn find_skipped(
        &mut self,
        discovery: &Arc<Discovery>,
        observer: &dyn Observer,
    ) -> Result<Vec<(MutantIndex, String)>> {
        self.with_stages(discovery, &Goal::default(), observer, |stages| stages.find_skipped())
    }

    /// Does one piece of work. An error may quote a test or the compiler, so it loses its secrets here.
    fn with_stages<T>(
        &mut self,
        discovery: &Arc<Discovery>,
        goal: &Goal,
        observer: &dyn Observer,
        work: impl FnOnce(&Stages) -> Result<T>,
    ) -> Result<T> {
        cancel::reset();
        self.run_count += 1;
        let preparation = Preparation::new(self)?;
        let stages = Stages::new(self, &preparation, discovery, goal, observer);
        let result = work(&stages).map_err(|error| stages.without_secrets(error));
        (self.secrets, self.files_read_by_tests) = (Some(stages.secrets()), stages.files_read_by_tests());
        result
    }

    /// Fails unless the system protects the user's files, or the user has agreed to do without that.
    fn ensure_safe_to_run(&self, observer: &dyn Observer) -> Result<()> {
        let protection = self.sandbox.protection;
        ensure!(
            protection.refuses_writes || self.options.may_run_unconfined,
            "this system cannot keep mutants from changing your files: a write outside the sandbox was tried, and got through\n\n\
             help: on a machine that you can throw away, or to accept that risk, pass `--unconfined`\n\
             help: to accept it for good, put `unconfined = true` under [package.metadata.fitcheck] in Cargo.toml"
        );
        if !protection.refuses_writes {
            observer.warn("tests run in a copy, but this system cannot keep them from writing outside it");
        }
        if !protection.refuses_connections {
            observer.warn("this system cannot keep mutants from the servers that it can reach");
        }
        Ok(())
    }
}

/// Does the work, and cancels it if the deadline comes first. Also returns whether that happened.
fn cancelled_at<T>(deadline: Option<Instant>, work: impl FnOnce() -> T) -> (T, bool) {
    let Some(deadline) = deadline else { return (work(), false) };
    let (still_working, end_of_work) = mpsc::channel::<()>();
    let timer = std::thread::spawn(move || {
        let time_left = deadline.saturating_duration_since(Instant::now());
        let is_out_of_time = end_of_work.recv_timeout(time_left) == Err(mpsc::RecvTimeoutError::Timeout);
        if is_out_of_time {
            cancel::cancel_all();
        }
        is_out_of_time
    });
    let result = work();
    drop(still_working);
    (result, timer.join().expect("the timer does not panic"))
}
