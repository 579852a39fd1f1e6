//! The one loop that hands the judge's requests to workers, and gives their replies back to the judge.
//!
//! Builds, test runs and checkpoints are all tasks in one pool. Only this loop changes the run's state.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};
use fitcheck_judge::{Allowance, BrokenTest, Event, Judge, Method, MutantKey, Phase, Request, Route, Verdict};
use fitcheck_sandbox::{cancel, usable_memory};

use super::assign::{Work, suite_facts};
use super::passing_build::PassingBuild;
use super::reuse::ReplyBases;
use super::stages::Stages;
use super::time_left::TimeLeft;
use super::{Goal, Names, RunState, VerdictKind};
use crate::measure::execute::{Bench, Executor, Reply};
use crate::measure::harness::{Cores, Harness};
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
    goal: &'a Goal,
    suite: &'a Suite,
    names: Names<'a>,
    state: &'a mut RunState,
    judge: Judge,
    bases: ReplyBases<'a>,
    cores: &'a Cores,
    /// For each worker, whether its current request is for an own build.
    is_on_own_build: Vec<bool>,
    /// The worker that was the last to get a task. Workers take turns if there is not room for all.
    last_started: usize,
    time_left: TimeLeft,
    started: Instant,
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
        Work { assignments, files_read_by_scripts }: &Work,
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
            files_read_by_scripts,
            large_numbers: OnceLock::new(),
        };
        let allowance = Allowance::new(options.limit_factor, options.jobs, usable_memory());
        let mut time_left = TimeLeft { usual_build: passing.build.compile_time(), ..TimeLeft::default() };
        for assignment in assignments.iter().filter(|assignment| state.store.needs_judging(&assignment.key)) {
            match assignment.route {
                Route::Switch(_) => time_left.switched.pending += 1,
                Route::OwnBuild(_) => time_left.own_builds.pending += 1,
            }
        }
        let mut judge = Judge::new(
            suite_facts(suite, passing, harness),
            allowance,
            assignments.clone(),
            options.jobs,
            &state.store,
        );
        if goal.deadline.is_some() {
            judge = judge.in_rounds();
        }
        let workers = harness.workers(options.workers, &passing.build.woven)?;
        let mut executors: Vec<Executor> = workers.into_iter().map(|worker| Executor::new(&bench, worker)).collect();

        let observer = self.observer;
        let work = |executor: &mut Executor, task: Task| {
            let started = Instant::now();
            let output = match task {
                Task::Request(request) => TaskOutput::Reply(Box::new(executor.execute(request))),
                Task::Checkpoint(snapshot) => {
                    // If the disk is at fault, the write at the end of the run will say so.
                    let _ = snapshot.save(None).and_then(|()| observer.checkpoint(&snapshot));
                    TaskOutput::Checkpointed
                }
            };
            (output, started.elapsed())
        };
        let mut work_loop = WorkLoop {
            stages: self,
            goal,
            suite,
            names: self.discovery.names(),
            state,
            judge,
            bases: ReplyBases::new(self, &passing.build.woven),
            cores: &harness.cores,
            is_on_own_build: vec![false; options.workers],
            last_started: 0,
            time_left,
            started: Instant::now(),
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
}

impl WorkLoop<'_> {
    fn run(&mut self, pool: &mut WorkerPool) -> Result<()> {
        self.announce_start();
        self.judge.advance(&mut self.state.store).map_err(|broken| self.describe_broken(broken))?;
        loop {
            // Workers get their next tasks first, so that they do not wait while progress is shown.
            self.start_tasks(pool)?;
            for event in self.judge.take_events() {
                self.announce(event);
            }
            if pool.busy_count() == 0 {
                return Ok(());
            }
            // A test may fall asleep at any time, and so make room for another.
            let Some((worker, (output, elapsed))) = pool.wait_briefly() else { continue };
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

    /// Starts as many tasks as there is room for. If sleeping tests leave room that the judge's workers cannot fill, the
    /// judge gets another worker.
    fn start_tasks(&mut self, pool: &mut WorkerPool) -> Result<()> {
        while pool.busy_count() < self.cores.room() {
            let mut idle = pool.idle_workers();
            idle.retain(|&worker| worker < self.judge.worker_count());
            idle.sort_by_key(|&worker| worker <= self.last_started);
            let is_every_worker_busy = idle.is_empty();
            if let Some((worker, task)) = idle.into_iter().find_map(|worker| Some((worker, self.next_task(worker)?))) {
                pool.start(worker, task);
                self.last_started = worker;
            } else if is_every_worker_busy
                && self.judge.has_untaken_work()
                && self.judge.worker_count() < self.stages.engine.options.workers
            {
                self.judge.add_worker(&mut self.state.store).map_err(|broken| self.describe_broken(broken))?;
            } else {
                break;
            }
        }
        Ok(())
    }

    fn next_task(&mut self, worker: usize) -> Option<Task> {
        if self.next_checkpoint.is_some_and(|due| Instant::now() >= due) {
            self.next_checkpoint = None;
            return Some(Task::Checkpoint(Box::new(self.state.clone())));
        }
        let request = self.judge.take_request(worker)?;
        self.is_on_own_build[worker] = request.is_for_own_build();
        Some(Task::Request(request))
    }

    fn apply(&mut self, worker: usize, reply: Reply, elapsed: Duration) -> Result<()> {
        self.stages.add_secrets_in(&reply.footprint.effects.read);
        let basis = self.bases.of(&reply, self.state);
        let Reply { mut response, warning, .. } = reply;
        let TimeLeft { switched, own_builds, .. } = &mut self.time_left;
        let workload = if self.is_on_own_build[worker] { own_builds } else { switched };
        workload.spent += elapsed;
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
        let result = self.judge.respond(worker, response, basis, elapsed, &mut self.state.store);
        result.map_err(|broken| self.describe_broken(broken))
    }

    /// Passes an event on to the observer and to the log.
    fn announce(&mut self, event: Event) {
        match event {
            Event::PhaseStarted { phase: Phase::Vetting, size } => {
                log::debug!("Running {} without any mutant, to see whether a killer is flaky", count(size, "test"));
            }
            Event::PhaseStarted { .. } => {}
            Event::Judged(mutant) => self.announce_verdict(&mutant),
            Event::UrgentOnesJudged => self.stages.observer.urgent_ones_judged(self.state, &self.goal.urgent),
            Event::SentToOwnBuild { mutant, reason } => {
                log::debug!("The mutant {mutant} goes on to a build of its own, because {reason}");
                self.time_left.switched.pending = self.time_left.switched.pending.saturating_sub(1);
                self.time_left.own_builds.pending += 1;
            }
            Event::SentToCargoTest(mutant) => {
                log::debug!("The mutant {mutant} goes on to plain `cargo test`, because a build script reads its file");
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

    fn announce_start(&self) {
        let TimeLeft { switched, own_builds, .. } = &self.time_left;
        let mutants = switched.pending + own_builds.pending;
        if mutants == 0 {
            return;
        }
        let mut what = format!("{} against {}", count(mutants, "mutant"), count(self.suite.tests.len(), "test"));
        if own_builds.pending > 0 {
            what += &format!(", with {}", count(own_builds.pending, "own build"));
        }
        self.stages.observer.stage("Testing", &what);
    }

    fn announce_verdict(&mut self, key: &MutantKey) {
        let Some(judgement) = self.state.store.judgement(key) else { return };
        let kind = VerdictKind::of(Some(&judgement.verdict)).word();
        let workload = match &judgement.evidence.method {
            Method::OwnBuild(reason) => {
                log::debug!("The mutant {key} is judged {kind}. It had its own build, because {reason}");
                &mut self.time_left.own_builds
            }
            _ => {
                log::debug!("The mutant {key} is judged {kind}");
                &mut self.time_left.switched
            }
        };
        // A mutant whose verdict was withdrawn comes here twice.
        workload.pending = workload.pending.saturating_sub(1);
        workload.done += 1;

        let Stages { observer, discovery, .. } = self.stages;
        if judgement.verdict == Verdict::Survived {
            observer.survived(&self.names.described(&discovery.catalog[discovery.mutants_by_key[key]]));
        }
        let TimeLeft { switched, own_builds, .. } = &self.time_left;
        let done = switched.done + own_builds.done;
        observer.judged(
            done,
            done + switched.pending + own_builds.pending,
            self.time_left.after(self.started.elapsed()),
        );
    }

    /// Own builds and switched trials go on side by side. The time by the clock is split between them in the ratio of the
    /// workers' time.
    fn lap(&mut self) {
        let before = self.state.seconds.switched;
        self.state.lap(|seconds| &mut seconds.switched);
        let TimeLeft { switched, own_builds, .. } = &self.time_left;
        if !own_builds.spent.is_zero() {
            let seconds = &mut self.state.seconds;
            let share =
                (seconds.switched - before) * own_builds.spent.div_duration_f64(own_builds.spent + switched.spent);
            seconds.switched -= share;
            seconds.own_builds += share;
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
