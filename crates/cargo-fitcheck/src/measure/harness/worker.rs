//! One sandbox and its shared memory, running one program at a time.

use std::sync::atomic::Ordering;

use anyhow::Result;
use fitcheck_sandbox::{
    Confinement, Entropy, Job, Limits, Outcome, ProcessEnd, Protection, Resource, Rights, Supervisor, Watching,
};
use fitcheck_source::weave::{Site, Woven};
use fixedbitset::FixedBitSet;

use super::shared_memory::{MEMORY_FD, MEMORY_VARIABLE, SharedMemory};
use super::{Arming, Digest, Harness, libtest};
use crate::build::{Program, ProgramKind};
use crate::project::Replacements;

/// Woven functions have larger frames than plain ones, but hardly ever this many times as large.
const DEEP_STACK_FACTOR: u64 = 16;
/// Tells a test which of the jobs runs it, from 0.
pub const WORKER_VARIABLE: &str = "FITCHECK_WORKER";

#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// Prints the names of the tests, and runs none.
    List,
    /// Starts the program, and runs no test.
    None,
    /// In order of name.
    Named(&'a [&'a str]),
    /// As `cargo test` would run it, or on one thread.
    Whole { threads: bool },
}

#[derive(Clone)]
pub struct Run<'a> {
    pub program: &'a Program,
    pub selection: Selection<'a>,
    pub arming: Arming,
    pub step_limit: u64,
    /// If it passes that limit, the run finds out whether it was spinning.
    pub samples_overrun: bool,
    pub limits: Limits,
    /// Its threads get [`DEEP_STACK_FACTOR`] times their usual stack.
    pub has_deep_stack: bool,
    /// Of the random bytes that it gets from the system.
    pub seed: u64,
    pub rights: Rights,
    /// It decides a verdict or checks a failure, so nothing that we cannot see may disturb it.
    pub decisive: bool,
    /// It runs alone, in a stricter sandbox that pauses none of its system calls.
    pub is_unwatched: bool,
    /// Named tests go on after one has failed.
    pub keeps_going: bool,
    /// For tests that read or build the source, which must then hold the mutant.
    pub edit: Option<&'a Replacements<'a>>,
}

impl<'a> Run<'a> {
    /// Unmutated, and with no limits.
    pub fn new(program: &'a Program, selection: Selection<'a>) -> Self {
        let (limits, rights) = Default::default();
        Self {
            program,
            selection,
            arming: Arming::Off,
            step_limit: u64::MAX,
            samples_overrun: false,
            has_deep_stack: false,
            seed: 0,
            limits,
            rights,
            decisive: false,
            is_unwatched: false,
            keeps_going: false,
            edit: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestResult {
    Passed,
    Failed,
    Exceeded(Resource),
}

pub struct Ran {
    pub ending: TestResult,
    pub steps: u64,
    pub outcome: Outcome,
    /// It left the tree other than it found it. That has been undone.
    pub left_files: bool,
    /// It used a static that can change, or something else that lasts as long as its process.
    pub used_state: bool,
    pub read_date: bool,
    /// It passed the limit on steps in one simple loop. See [`Run::samples_overrun`].
    pub was_spinning: bool,
    /// The steps in all after which that loop seems set to end.
    pub forecast: Option<u64>,
}

impl Ran {
    /// Whether each of the named tests passed, as far as they were seen to end.
    pub fn results(&self, names: &[&str]) -> Vec<bool> {
        libtest::results(&self.outcome.stdout, names)
    }

    pub fn first_unpassed(&self) -> Option<&str> {
        libtest::unpassed(&self.outcome.stdout).next()
    }

    pub fn was_ignored(&self) -> bool {
        libtest::was_ignored(&self.outcome.stdout)
    }
}

pub struct Worker<'a> {
    harness: &'a Harness<'a>,
    /// Its place among the workers that run at the same time.
    slot: usize,
    confinement: Confinement,
    supervisor: Supervisor,
    /// Started for the first run that is not to be watched.
    unwatching_supervisor: Option<Supervisor>,
    memory: SharedMemory,
    memory_path: String,
}

impl<'a> Worker<'a> {
    pub(super) fn start(harness: &'a Harness, slot: usize, woven: &Woven) -> Result<Self> {
        let base = harness.confinement(Watching::Everything)?;
        let path = base.private.join("memory");
        let memory = SharedMemory::create(&path, woven)?;
        let confinement = Confinement { inherited: Some((path.clone(), MEMORY_FD)), ..base };
        let (supervisor, memory_path) = (Supervisor::start(Some(&confinement))?, path.display().to_string());
        Ok(Self { harness, slot, confinement, supervisor, unwatching_supervisor: None, memory, memory_path })
    }

    pub fn harness(&self) -> &'a Harness<'a> {
        self.harness
    }

    pub fn protection(&self) -> Protection {
        self.harness.sandbox.protection
    }

    /// Whether runs are watched, and would still be confined if they were not.
    pub fn can_run_unwatched(&self) -> bool {
        self.protection().sees_effects && self.harness.unwatched_protection().refuses_writes
    }

    fn supervisor_for(&mut self, run: &Run) -> Result<&mut Supervisor> {
        if run.is_unwatched && self.unwatching_supervisor.is_none() {
            let confinement = Confinement { watching: Watching::Nothing, ..self.confinement.clone() };
            self.unwatching_supervisor = Some(Supervisor::start(Some(&confinement))?);
        }
        Ok(self.unwatching_supervisor.as_mut().filter(|_| run.is_unwatched).unwrap_or(&mut self.supervisor))
    }

    /// The sites that the last run reached, if it was traced.
    pub fn reached(&self) -> FixedBitSet {
        self.memory.reached()
    }

    /// Whether the last run came to the site of its mutant.
    pub fn has_reached(&self, site: Site) -> bool {
        self.memory.has_reached(site)
    }

    /// The values that the last run saw at a watched site.
    pub fn digest(&self, site: Site) -> Option<Digest> {
        self.memory.digest(site)
    }

    pub fn run(&mut self, run: &Run) -> Result<Ran> {
        let is_blind = run.is_unwatched || !self.protection().sees_effects;
        let mut job = self.job(run);
        let takes_turns_on_servers =
            self.may_use_servers_unseen(run) && !self.harness.sandbox.permissions.has_server_per_job;
        job.rights.alone |=
            takes_turns_on_servers || run.edit.is_some() || run.is_unwatched || run.decisive && is_blind;
        job.rights.alone |= self.harness.has_unseen_writer.load(Ordering::Relaxed);
        if !job.rights.alone {
            let _turn = self.harness.turn.read();
            let ran = self.attempt(run, &job)?;
            if ran.outcome.end != ProcessEnd::NeedsTurn {
                return Ok(ran);
            }
            job.rights.alone = true;
        }
        let _turn = self.harness.turn.write();
        let was_written = is_blind && self.harness.restore_shared()?;
        if let Some(edit) = run.edit {
            self.harness.tree().sync(edit)?;
        }
        let mut ran = self.attempt(run, &job)?;
        if is_blind || run.edit.is_some() || ran.outcome.effects.wrote_shared {
            ran.left_files = (self.harness.restore_shared()? || ran.outcome.effects.left_files) && run.edit.is_none();
        }
        let has_unseen_writer = !self.protection().sees_effects && (was_written || ran.left_files);
        self.harness.has_unseen_writer.fetch_or(has_unseen_writer, Ordering::Relaxed);
        Ok(ran)
    }

    /// Each run finds the tree and the temporary files as the one before left it. Returns the first that does not pass, with its place.
    pub fn run_in_sequence(&mut self, runs: &[Run]) -> Result<Option<(usize, Ran)>> {
        let _turn = self.harness.turn.write();
        self.harness.restore_shared()?;
        let mut unpassed = None;
        for (at, run) in runs.iter().enumerate() {
            let mut job = self.job(run);
            job.rights.alone = true;
            job.keeps_files = true;
            unpassed = Some((at, self.attempt(run, &job)?)).filter(|(_, ran)| ran.ending != TestResult::Passed);
            if unpassed.is_some() {
                break;
            }
        }
        [&mut self.supervisor].into_iter().chain(&mut self.unwatching_supervisor).try_for_each(Supervisor::clean_up)?;
        self.harness.restore_shared()?;
        Ok(unpassed)
    }

    fn may_use_servers_unseen(&self, run: &Run) -> bool {
        (run.is_unwatched || !self.protection().sees_effects) && !self.harness.sandbox.permissions.servers.is_empty()
    }

    fn attempt(&mut self, run: &Run, job: &Job) -> Result<Ran> {
        self.memory.arm(run.arming, run.step_limit);
        if run.samples_overrun {
            self.memory.sample_overrun();
        }
        let mut outcome = self.supervisor_for(run)?.run(job)?;
        outcome.effects.used_server |= self.may_use_servers_unseen(run);
        if run.rights.precedent.is_some() {
            self.harness.note_mutants_reads(&outcome.effects);
        }
        let should_panic = matches!(run.program.kind, ProgramKind::Doctest { should_panic: true, .. });
        let ending = match outcome.end {
            _ if self.memory.passed_step_limit() => TestResult::Exceeded(Resource::Steps),
            ProcessEnd::Exceeded(resource) => TestResult::Exceeded(resource),
            end if (end == ProcessEnd::Exited(0)) != should_panic => TestResult::Passed,
            _ => TestResult::Failed,
        };
        let was_spinning = ending == TestResult::Exceeded(Resource::Steps) && self.memory.was_spinning();
        Ok(Ran {
            ending,
            steps: self.memory.steps(),
            outcome,
            left_files: false,
            used_state: self.memory.used_state(),
            read_date: self.memory.read_date(),
            was_spinning,
            forecast: if was_spinning { self.memory.forecast() } else { None },
        })
    }

    fn job(&self, run: &Run) -> Job {
        let (tests, user) = (self.harness.tests, &self.harness.tests.test_args);
        let arguments = match (&run.program.kind, run.selection) {
            (ProgramKind::Doctest { .. }, _) => Vec::new(),
            (ProgramKind::Custom, _) => user.clone(),
            (_, Selection::List) if self.harness.nextest.is_some() => {
                [["--list", "--format", "terse"].map(str::to_owned).into(), tests.listing_arguments()].concat()
            }
            (_, Selection::List) => [vec!["--list".to_owned()], tests.listing_arguments()].concat(),
            (_, Selection::None) => libtest::naming_arguments(user, &[libtest::NO_NAME]),
            (_, Selection::Named(names)) => libtest::naming_arguments(user, names),
            (_, Selection::Whole { threads }) if run.program.kept_tests.is_some() => {
                // With no name at all, every test would run.
                let kept = run.program.kept_tests.iter().flatten().map(String::as_str).chain([libtest::NO_NAME]);
                let arguments = if threads { libtest::exact_arguments } else { libtest::naming_arguments };
                arguments(user, &kept.collect::<Vec<_>>())
            }
            (_, Selection::Whole { threads: true }) => user.clone(),
            (_, Selection::Whole { .. }) => [tests.selecting_arguments(), vec!["--test-threads=1".to_owned()]].concat(),
        };
        let stack_factor = if run.has_deep_stack { DEEP_STACK_FACTOR } else { 1 };
        let mut invocation =
            self.harness.environment.invocation(&run.program.invocation, stack_factor, run.program.is_faithful);
        invocation.env.insert(WORKER_VARIABLE.to_owned(), self.slot.to_string());
        invocation.args.extend(arguments);
        invocation.env.insert(MEMORY_VARIABLE.to_string_lossy().into_owned(), self.memory_path.clone());
        let mut rights = run.rights.clone();
        if let Some(nextest) = &self.harness.nextest {
            let test = if let Selection::Named([name]) = run.selection { Some(*name) } else { None };
            invocation.env.extend(nextest.variables(run.program, test, self.slot));
            rights.alone |= test.is_some_and(|test| nextest.must_run_alone(run.program, test));
        }
        let is_batch = match run.selection {
            Selection::Named(names) => names.len() > 1,
            // Only a run to its end shows that a whole program fails, since a test may print anything.
            Selection::Whole { .. } => {
                run.program.kind == ProgramKind::Libtest && matches!(run.arming, Arming::Mutant(_)) && !run.decisive
            }
            Selection::List | Selection::None => false,
        };
        Job {
            invocation,
            limits: run.limits,
            rights,
            stop_at: (is_batch && !run.keeps_going).then(|| libtest::FAILED.to_owned()),
            whole_output: matches!(run.selection, Selection::List),
            keeps_files: false,
            entropy: match run.selection {
                _ if !self.harness.sandbox.may_fix_entropy() => Entropy::Real,
                Selection::Named(_) => Entropy::FixedForEachTest(run.seed),
                _ => Entropy::Fixed(run.seed),
            },
            stack_factor,
        }
    }
}
