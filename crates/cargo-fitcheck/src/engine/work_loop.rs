//! The one loop that hands the judge's requests to workers, and gives their replies back to the judge.
//!
//! Builds, test runs and checkpoints are all tasks in one pool. Only this loop changes the run's state.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};
use fitcheck_judge::{Allowance, BrokenTest, Event, Judge, Method, MutantKey, Phase, Request, Verdict};
use fitcheck_sandbox::{cancel, usable_memory};
use fitcheck_source::sources::FileId;

use super::assign::suite_facts;
use super::passing_build::PassingBuild;
use super::stages::Stages;
use super::{Goal, Names, RunState, VerdictKind};
use crate::measure::execute::{Bench, Executor, Reply};
use crate::measure::harness::Harness;
use crate::measure::plain::read_by_scripts;
use crate::measure::trace::Suite;
use crate::pool::Pool;
use crate::text::count;

const LEAST_CHECKPOINT_PAUSE: Duration = Duration::from_secs(1);
/// The pause after a checkpoint is at least this many times as long as writing it took.
const PAUSE_PER_CHECKPOINT: u32 = 30;
/// Each line of a test's output is cut to this many characters before it is stored.
const LONGEST_STORED_LINE: usize = 400;

enum Task {
    Request(Request),
    Checkpoint(Box<RunState>),
}

enum TaskOutput {
    Reply(Box<Result<Reply>>),
    Checkpointed,
}

/// The output of a task comes with the time that the task took.
type WorkerPool = Pool<Task, (TaskOutput, Duration)>;

struct WorkLoop<'a> {
    stages: &'a Stages<'a>,
    suite: &'a Suite,
    names: Names<'a>,
    state: &'a mut RunState,
    judge: Judge,
    /// The phase that the time goes to, with its number of mutants. Vetting counts towards the phase before it.
    phase: (Phase, usize),
    /// Absent while a checkpoint is being written.
    next_checkpoint: Option<Instant>,
}

impl Stages<'_> {
    /// Judges the wanted mutants that lack a verdict.
    pub(super) fn judge(
        &self,
        state: &mut RunState,
        goal: &Goal,
        passing: &PassingBuild,
        harness: &Harness,
        suite: &Suite,
    ) -> Result<()> {
        let options = &self.engine.options;
        let bench = Bench {
            sources: &self.discovery.sources,
            catalog: &self.discovery.catalog,
            mutants: &self.discovery.mutants_by_key,
            builder: self.builder,
            harness,
            build: &passing.build,
            suite,
            traced_as: passing.traced_as,
            skipped_tests: &passing.skipped,
            files_read_by_scripts: self.files_read_by_scripts(state, passing, harness)?,
            large_numbers: OnceLock::new(),
        };
        let assignments = self.assign(state, goal, passing, suite, &bench.files_read_by_scripts);
        let allowance = Allowance::new(options.limit_factor, options.jobs, usable_memory());
        let judge =
            Judge::new(suite_facts(suite, passing, harness), allowance, assignments, options.jobs, &state.store);
        let workers = harness.workers(options.jobs, &passing.build.woven)?;
        let mut executors: Vec<Executor> = workers.into_iter().map(|worker| Executor::new(&bench, worker)).collect();

        let observer = self.observer;
        let work = |executor: &mut Executor, task: Task| {
            let started = Instant::now();
            let output = match task {
                Task::Request(request) => TaskOutput::Reply(Box::new(executor.execute(request))),
                Task::Checkpoint(snapshot) => {
                    // If the disk is at fault, the write at the end of the run will say so.
                    let _ = snapshot.save().and_then(|()| observer.checkpoint(&snapshot));
                    TaskOutput::Checkpointed
                }
            };
            (output, started.elapsed())
        };
        let mut work_loop = WorkLoop {
            stages: self,
            suite,
            names: self.discovery.names(),
            state,
            judge,
            phase: (Phase::Switched, 0),
            next_checkpoint: Some(Instant::now() + LEAST_CHECKPOINT_PAUSE),
        };
        let result = Pool::scope(&mut executors, work, |pool| work_loop.run(pool));
        work_loop.lap();
        if result.is_err() && !cancel::is_cancelled() {
            // The partial report must lose the verdicts that were just withdrawn. The first error matters more than
            // any error here.
            let _ = self.checkpoint(state);
        }
        result
    }

    /// The files of the wanted mutants that a build script reads as text.
    fn files_read_by_scripts(
        &self,
        state: &RunState,
        passing: &PassingBuild,
        harness: &Harness,
    ) -> Result<BTreeSet<FileId>> {
        let sources = &self.discovery.sources;
        let files: BTreeSet<FileId> =
            state.selection.wanted().map(|mutant| self.discovery.catalog[mutant].file).collect();
        let by_path: HashMap<PathBuf, FileId> =
            files.into_iter().map(|file| (sources.root.join(&sources[file].path).into(), file)).collect();
        let read = read_by_scripts(self.builder, harness, &passing.build, &by_path.keys().cloned().collect())?;
        Ok(read.iter().filter_map(|path| by_path.get(path).copied()).collect())
    }
}

impl WorkLoop<'_> {
    fn run(&mut self, pool: &mut WorkerPool) -> Result<()> {
        self.judge.advance(&mut self.state.store).map_err(|broken| self.describe_broken(broken))?;
        loop {
            // Workers get their next tasks first, so that they do not wait while progress is shown.
            for worker in pool.idle_workers() {
                if let Some(task) = self.next_task(worker) {
                    pool.start(worker, task);
                }
            }
            for event in self.judge.take_events() {
                self.announce(event);
            }
            let Some((worker, (output, elapsed))) = pool.wait() else { return Ok(()) };
            // Ctrl-C also kills processes that are not ours to watch, so no result after it can be trusted.
            cancel::check()?;
            match output {
                TaskOutput::Reply(reply) => self.apply(worker, (*reply)?, elapsed)?,
                TaskOutput::Checkpointed => {
                    let pause = LEAST_CHECKPOINT_PAUSE.max(elapsed * PAUSE_PER_CHECKPOINT);
                    self.next_checkpoint = Some(Instant::now() + pause);
                }
            }
        }
    }

    fn next_task(&mut self, worker: usize) -> Option<Task> {
        if self.next_checkpoint.is_some_and(|due| Instant::now() >= due) {
            self.next_checkpoint = None;
            return Some(Task::Checkpoint(Box::new(self.state.clone())));
        }
        self.judge.take_request(worker).map(Task::Request)
    }

    fn apply(&mut self, worker: usize, reply: Reply, elapsed: Duration) -> Result<()> {
        let Reply { mut response, reads, warning } = reply;
        self.stages.add_secrets_in(&reads.files);
        let secrets = self.stages.secrets();
        if let Some(cause) = &secrets.use_by_project {
            self.state.withhold_outputs(cause);
        }
        if let Some(text) = response.foreign_text().filter(|text| !text.is_empty()) {
            *text = with_short_lines(&secrets.redact_fragments(text));
        }
        if let Some(warning) = warning {
            self.stages.observer.warn(&secrets.redact(&warning));
        }
        if let Some(cache) = &mut self.state.cache {
            self.stages.add_inputs(cache, reads);
        }
        let result = self.judge.respond(worker, response, elapsed, &mut self.state.store);
        result.map_err(|broken| self.describe_broken(broken))
    }

    /// Passes an event on to the observer and to the log.
    fn announce(&mut self, event: Event) {
        let observer = self.stages.observer;
        match event {
            Event::PhaseStarted { phase, size } => self.start_phase(phase, size),
            Event::Judged(mutant) => {
                self.announce_verdict(&mutant);
                observer.advance(self.phase.1);
            }
            Event::SentToOwnBuild { mutant, reason } => {
                log::debug!("The mutant {mutant} goes on to a build of its own, because {reason}");
                if self.phase.0 == Phase::Switched {
                    observer.advance(self.phase.1);
                }
            }
            Event::SentToCargoTest(mutant) => {
                log::debug!("The mutant {mutant} goes on to plain `cargo test`, because a build script reads its file");
                observer.advance(self.phase.1);
            }
            Event::FoundFlaky(test) => {
                log::debug!("The test {} is flaky: it has failed without any mutant", self.suite.name_of(test));
            }
            Event::Withdrawn(mutant) => {
                log::debug!("The mutant {mutant} will be judged again, because its verdict rested on a flaky test");
                if let Some(&mutant) = self.stages.discovery.mutants_by_key.get(&mutant) {
                    self.state.count_as_not_reused(mutant);
                }
            }
            Event::Isolated { program } => {
                let file = &self.suite.programs[program].file;
                log::debug!("Some tests of {file} fail when they share a process, so each now gets its own");
            }
        }
    }

    fn announce_verdict(&self, key: &MutantKey) {
        let Some(judgement) = self.state.store.judgement(key) else { return };
        let kind = VerdictKind::of(Some(&judgement.verdict)).word();
        match &judgement.evidence.method {
            Method::OwnBuild(reason) => {
                log::debug!("The mutant {key} is judged {kind}. It had its own build, because {reason}")
            }
            _ => log::debug!("The mutant {key} is judged {kind}"),
        }
        if judgement.verdict == Verdict::Survived {
            let discovery = self.stages.discovery;
            self.stages.observer.survived(&self.names.described(&discovery.catalog[discovery.mutants_by_key[key]]));
        }
    }

    fn start_phase(&mut self, phase: Phase, size: usize) {
        let observer = self.stages.observer;
        let mutants = count(size, "mutant");
        match phase {
            Phase::Vetting => {
                log::debug!("Running {} without any mutant, to see whether a killer is flaky", count(size, "test"));
                return;
            }
            Phase::Switched => {
                observer.stage("Testing", &format!("{mutants} against {}", count(self.suite.tests.len(), "test")));
            }
            Phase::OwnBuilds => {
                observer.stage("Rebuilding", &format!("for {mutants} that a switch at run time cannot judge"));
            }
            Phase::CargoTest => observer.stage("Editing", &format!("for {mutants} whose file a build script reads")),
        }
        self.lap();
        self.phase = (phase, size);
    }

    fn lap(&mut self) {
        if self.phase.0 >= Phase::OwnBuilds {
            self.state.lap(|seconds| &mut seconds.own_builds);
        } else {
            self.state.lap(|seconds| &mut seconds.switched);
        }
    }

    fn describe_broken(&self, BrokenTest { test, output, suspects }: BrokenTest) -> Error {
        let discovery = self.stages.discovery;
        let name = self.suite.name_of(test);
        let mut text =
            format!("the test {name} has begun to fail without any mutant, and stays broken\n\n{output}\n\n");
        let introductions = ["the last mutant to run before it broke was", "the mutant before that was"];
        for (introduction, key) in introductions.iter().zip(&suspects) {
            let mutant = &discovery.catalog[discovery.mutants_by_key[key]];
            let path = &discovery.sources[mutant.file].path;
            let line = self.names.lines(mutant.file).line(mutant.span().start);
            text += &format!("note: {introduction} {key} ({path}:{line}: {})\n", mutant.description);
        }
        text += "help: if a mutant has spoilt a server or an allowed file, restore that, and have the test start from a \
                 known state or skip the mutant";
        anyhow!(text)
    }
}

fn with_short_lines(text: &str) -> String {
    let shorten = |line: &str| match line.char_indices().nth(LONGEST_STORED_LINE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    };
    text.lines().map(shorten).collect::<Vec<_>>().join("\n")
}
