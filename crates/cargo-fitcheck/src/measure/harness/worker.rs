//! A worker runs one test program at a time, with a sandbox and a shared memory of its own.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::Result;
use fitcheck::__private::protocol;
use fitcheck_judge::TestResult;
use fitcheck_sandbox::{Confinement, Effects, Job, ProcessEnd, Protection, Resource, Supervisor, Watching};
use fitcheck_source::weave::{Site, Woven};
use fixedbitset::FixedBitSet;

use super::cores::Company;
use super::shared_memory::{MEMORY_FD, SharedMemory};
use super::{Arming, Digest, Footprint, Harness, Run, RunOutput};
use crate::build::ProgramKind;
use crate::pool::in_parallel_up_to;

/// A test that has spent less time than this without a core is not taken to have failed because of that.
const NOTICEABLE_DELAY: Duration = Duration::from_millis(20);

pub struct Worker<'a> {
    harness: &'a Harness<'a>,
    /// The worker's number, from 0.
    slot: usize,
    confinement: Confinement,
    /// Each supervisor is started for the first run that needs it.
    supervisors: HashMap<SupervisorKind, Supervisor>,
    memory: SharedMemory,
    memory_path: String,
    /// What the judge's runs have used since the last call of [`Self::take_footprint`].
    footprint: Footprint,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum SupervisorKind {
    Usual,
    /// See [`Run::is_unwatched`].
    Unwatching,
    /// See [`Run::has_own_network`].
    WithOwnNetwork,
}

impl<'a> Worker<'a> {
    pub(super) fn start(harness: &'a Harness, slot: usize, woven: &Woven) -> Result<Self> {
        let mut confinement = harness.confinement(Watching::Everything)?;
        let path = confinement.private.join("memory");
        let memory = SharedMemory::create(&path, woven)?;
        confinement.inherited = Some((path.clone(), MEMORY_FD));
        Ok(Self {
            harness,
            slot,
            confinement,
            supervisors: HashMap::new(),
            memory,
            memory_path: path.display().to_string(),
            footprint: Footprint::default(),
        })
    }

    pub fn harness(&self) -> &'a Harness<'a> {
        self.harness
    }

    /// A folder that only this worker's runs write to. Unlike their temporary folder, it is not emptied after each run.
    pub fn output_folder(&self) -> PathBuf {
        self.confinement.private.join("output")
    }

    pub fn protection(&self) -> Protection {
        self.harness.sandbox.protection
    }

    /// Whether runs are watched, and would still be confined if they were not.
    pub fn can_run_unwatched(&self) -> bool {
        self.protection().sees_effects && self.harness.unwatched_protection().refuses_writes
    }

    /// The sites that the last run reached, if that run was traced.
    pub fn reached(&self) -> FixedBitSet {
        self.memory.reached()
    }

    /// Whether the last run came to the site of its mutant.
    pub fn has_reached(&self, site: Site) -> bool {
        self.memory.has_reached(site)
    }

    /// Whether the last run ended in a constant that rustc evaluates in every build.
    pub fn ended_in_required_constant(&self) -> bool {
        self.memory.ended_in_required_constant()
    }

    /// The values that the last run saw at a watched site.
    pub fn digest(&self, site: Site) -> Option<Digest> {
        self.memory.digest(site)
    }

    pub fn take_footprint(&mut self) -> Footprint {
        std::mem::take(&mut self.footprint)
    }

    pub fn run(&mut self, run: &Run) -> Result<RunOutput> {
        self.with_enough_copied(run.is_unwatched, |worker, effects| {
            let output = worker.run_in_turn(run)?;
            effects.merge(output.outcome.effects.clone());
            Ok(output)
        })
    }

    /// Calls `run`, which must add its programs' effects to its second argument. If those programs have needed a real copy
    /// of something that the test tree only links to, this makes the copy and calls `run` again.
    fn with_enough_copied<T>(
        &mut self,
        is_unwatched: bool,
        run: impl Fn(&mut Self, &mut Effects) -> Result<T>,
    ) -> Result<T> {
        loop {
            let mut to_copy = self.harness.tree().linked();
            if to_copy.is_empty() || !is_unwatched {
                let mut effects = Effects::default();
                let result = run(self, &mut effects)?;
                to_copy = self.harness.bulky_paths_to_copy(to_copy, &effects);
                if to_copy.is_empty() {
                    return Ok(result);
                }
            }
            self.harness.copy_bulky(&to_copy)?;
        }
    }

    fn job(&self, run: &Run) -> Job {
        let mut job = self.harness.job(run, self.slot, &self.memory_path);
        if run.is_driven {
            job.invocation.env.insert(protocol::VARIABLE.to_owned(), self.output_folder().display().to_string());
            // The harness would keep all that millions of cases print.
            job.invocation.env.insert("RUST_TEST_NOCAPTURE".to_owned(), "1".to_owned());
        }
        job
    }

    /// Runs a program beside other runs if it can, and alone if it needs the test tree or a server to itself, or if
    /// other runs keep disturbing it.
    fn run_in_turn(&mut self, run: &Run) -> Result<RunOutput> {
        let mut job = self.job(run);
        for company in [Company::Any, Company::Sleepers] {
            match self.run_in_company(run, &job, company)? {
                Some(output) if may_have_failed_from_company(run, &output) => {
                    job.rights.has_fixed_names |= output.overlapped_fixed_names;
                }
                Some(output) => return Ok(output),
                None => break,
            }
        }
        job.rights.alone = true;
        self.run_alone(run, &job)
    }

    /// Runs a job beside others. Returns `None` if the job must run alone.
    fn run_in_company(&mut self, run: &Run, job: &Job, company: Company) -> Result<Option<RunOutput>> {
        if job.rights.alone || self.must_run_alone(run) {
            return Ok(None);
        }
        let harness = self.harness;
        let (output, overlapped_fixed_names) = harness.fixed_names.during(job.rights.has_fixed_names, || {
            let _turn = harness.shared_turn(&run.program.output)?;
            self.run_job(run, job, company)
        });
        let output = RunOutput { overlapped_fixed_names, ..output? };
        Ok(Some(output).filter(|output| output.outcome.end != ProcessEnd::NeedsTurn))
    }

    fn must_run_alone(&self, run: &Run) -> bool {
        let takes_turns_on_servers =
            self.may_use_servers_unseen(run) && !self.harness.sandbox.permissions.has_server_per_job;
        takes_turns_on_servers
            || run.edit.is_some()
            || run.is_unwatched
            || run.is_decisive && self.is_blind_to(run)
            || self.harness.has_unseen_writer()
    }

    /// Runs a job while no other does, and then restores what it may have written.
    fn run_alone(&mut self, run: &Run, job: &Job) -> Result<RunOutput> {
        let harness = self.harness;
        let mut turn = harness.exclusive_turn();
        harness.link_binaries(&mut turn, &run.program.output)?;
        let is_blind = self.is_blind_to(run);
        let was_written_before = is_blind && harness.restore_shared()?;
        if let Some(edit) = run.edit {
            harness.tree().sync(edit)?;
        }
        let mut output = self.run_job(run, job, Company::Any)?;
        if is_blind || run.edit.is_some() || output.outcome.effects.wrote_shared {
            let has_changed = harness.restore_shared()?;
            // Undoing an edit always changes the tree, which then says nothing about the test.
            output.left_files = run.edit.is_none() && (has_changed || output.outcome.effects.left_files);
        }
        if !self.protection().sees_effects && (was_written_before || output.left_files) {
            harness.has_unseen_writer.store(true, Ordering::Relaxed);
        }
        Ok(output)
    }

    /// Runs programs one after another. Each finds the test tree and the temporary files as the one before left them.
    /// Returns the position and the output of the first run that does not pass.
    pub fn run_in_sequence(&mut self, runs: &[Run]) -> Result<Option<(usize, RunOutput)>> {
        self.with_enough_copied(runs.iter().any(|run| run.is_unwatched), |worker, effects| {
            let end = worker.run_each(runs, effects, |worker, run, job| {
                // Files with fixed names would have to outlast the job's turn.
                if job.rights.has_fixed_names {
                    return Ok(None);
                }
                let output = worker.run_in_company(run, &job, Company::Any)?;
                Ok(output.filter(|output| !may_have_failed_from_company(run, output)))
            })?;
            match end {
                SequenceEnd::Passed => Ok(None),
                SequenceEnd::Unpassed(position, output) => Ok(Some((position, *output))),
                SequenceEnd::MustRunAlone => worker.run_each_alone(runs, effects),
            }
        })
    }

    fn run_each_alone(&mut self, runs: &[Run], effects: &mut Effects) -> Result<Option<(usize, RunOutput)>> {
        let harness = self.harness;
        let mut turn = harness.exclusive_turn();
        harness.restore_shared()?;
        let end = self.run_each(runs, effects, |worker, run, mut job| {
            harness.link_binaries(&mut turn, &run.program.output)?;
            job.rights.alone = true;
            worker.run_job(run, &job, Company::Any).map(Some)
        })?;
        harness.restore_shared()?;
        Ok(if let SequenceEnd::Unpassed(position, output) = end { Some((position, *output)) } else { None })
    }

    /// Calls `run_one` for each run until one does not pass, and only then removes their temporary files. `run_one`
    /// returns `None` if the job must run alone.
    fn run_each(
        &mut self,
        runs: &[Run],
        effects: &mut Effects,
        mut run_one: impl FnMut(&mut Self, &Run, Job) -> Result<Option<RunOutput>>,
    ) -> Result<SequenceEnd> {
        let mut end = SequenceEnd::Passed;
        for (position, run) in runs.iter().enumerate() {
            let job = Job { keeps_files: true, ..self.job(run) };
            let Some(output) = run_one(self, run, job)? else {
                end = SequenceEnd::MustRunAlone;
                break;
            };
            effects.merge(output.outcome.effects.clone());
            if output.result != TestResult::Passed {
                end = SequenceEnd::Unpassed(position, Box::new(output));
                break;
            }
        }
        for supervisor in self.supervisors.values_mut() {
            supervisor.clean_up()?;
        }
        Ok(end)
    }

    /// Whether the sandbox will not show what this run writes or contacts.
    fn is_blind_to(&self, run: &Run) -> bool {
        run.is_unwatched || !self.protection().sees_effects
    }

    fn may_use_servers_unseen(&self, run: &Run) -> bool {
        self.is_blind_to(run) && !self.harness.sandbox.permissions.servers.is_empty()
    }

    fn supervisor_for(&mut self, run: &Run) -> Result<&mut Supervisor> {
        let kind = if run.is_unwatched {
            SupervisorKind::Unwatching
        } else if run.has_own_network {
            SupervisorKind::WithOwnNetwork
        } else {
            SupervisorKind::Usual
        };
        Ok(match self.supervisors.entry(kind) {
            Entry::Occupied(running) => running.into_mut(),
            Entry::Vacant(place) => {
                let mut confinement = self.confinement.clone();
                confinement.has_own_network = kind == SupervisorKind::WithOwnNetwork;
                if kind == SupervisorKind::Unwatching {
                    confinement.watching = Watching::Nothing;
                }
                place.insert(Supervisor::start(Some(&confinement))?)
            }
        })
    }

    fn run_job(&mut self, run: &Run, job: &Job, company: Company) -> Result<RunOutput> {
        run.program.output.ensure_current()?;
        self.memory.arm(run.arming, run.step_limit);
        self.memory.name_private_folder(&self.confinement.temporary_folder());
        if run.samples_overrun {
            self.memory.sample_overrun();
        }
        let mut seat = self.harness.cores.seat(company);
        let mut outcome = self.supervisor_for(run)?.run_and_observe(job, |activity| {
            // Nothing else can start while a job runs alone, so its sleep makes no room.
            if !job.rights.alone {
                seat.change(activity);
            }
        })?;
        outcome.effects.used_server |= self.may_use_servers_unseen(run);
        let probe = self.memory.probe_record(run.program.kind == ProgramKind::Libtest);
        // A traced run has no precedent, and what it uses is kept in its trace.
        if run.rights.precedent.is_some() {
            self.footprint.probe.add(&probe);
            self.footprint.effects.merge(outcome.effects.clone());
            self.footprint.is_unwatched |= self.is_blind_to(run);
        }
        let should_panic = matches!(run.program.kind, ProgramKind::Doctest { should_panic: true, .. });
        let result = match outcome.end {
            _ if self.memory.passed_step_limit() => TestResult::Exceeded(Resource::Steps),
            ProcessEnd::Exceeded(resource) => TestResult::Exceeded(resource),
            end if (end == ProcessEnd::Exited(0)) != should_panic => TestResult::Passed,
            _ => TestResult::Failed,
        };
        let was_spinning = result == TestResult::Exceeded(Resource::Steps) && self.memory.was_spinning();
        Ok(RunOutput {
            result,
            steps: self.memory.steps(),
            outcome,
            left_files: false,
            used_state: self.memory.used_state(),
            probe,
            was_crowded: seat.was_crowded(),
            overlapped_fixed_names: false,
            was_spinning,
            predicted_end: if was_spinning { self.memory.predicted_end() } else { None },
        })
    }
}

enum SequenceEnd {
    Passed,
    /// With the position of the run.
    Unpassed(usize, Box<RunOutput>),
    MustRunAlone,
}

/// A test may have failed only because it had to wait for a core, or because it saw another job's temporary file.
fn may_have_failed_from_company(run: &Run, output: &RunOutput) -> bool {
    let counts = run.is_decisive || matches!(run.arming, Arming::Trace);
    let usage = output.outcome.usage;
    let was_delayed = output.was_crowded && usage.wall > usage.cpu + NOTICEABLE_DELAY;
    let was_disturbed = match output.result {
        TestResult::Passed => false,
        TestResult::Failed => was_delayed || output.overlapped_fixed_names,
        TestResult::Exceeded(_) => output.overlapped_fixed_names,
    };
    counts && was_disturbed
}

/// Hands each item to a worker as soon as a core is free, and returns the outputs in the order of the items.
pub fn on_free_cores<'a, Item: Send, Output: Send>(
    workers: &mut [Worker<'a>],
    items: impl IntoIterator<Item = Item>,
    work: impl Fn(&mut Worker<'a>, Item) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let cores = &workers[0].harness.cores;
    in_parallel_up_to(|| cores.room(), workers, items, work)
}
