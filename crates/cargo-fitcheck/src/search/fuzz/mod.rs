//! Fuzzes the user's properties, in turns. The search itself is the library's, and runs inside each test's process.

mod corpus;
mod turns;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use camino::Utf8Path;
use corpus::Corpus;
use fitcheck::__private::protocol::{Case, Request, Shrunk, Task, case_to_text};
use fitcheck_sandbox::cancel;
use turns::Share;

use super::driving::{DrivenTest, Reply};
use crate::measure::harness::{Arming, Worker};
use crate::measure::trace::failure_output;
use crate::pool::Pool;

/// A turn may take this much longer than planned, to wait out a hang and to shrink a failure.
const GRACE: Duration = Duration::from_secs(120);
/// One turn in this many has larger random inputs, by the factor below.
const LARGE_EVERY: u64 = 3;
const LARGE_FACTOR: usize = 4;

pub struct Plan<'a> {
    pub time: Duration,
    pub seed: u64,
    pub corpus_folder: &'a Utf8Path,
    pub is_fresh: bool,
}

/// One test, and what fuzzing has made of it so far.
pub struct Target<'a> {
    pub test: DrivenTest<'a>,
    corpus: Corpus,
    share: Share,
    turns: u64,
    pub cases: u64,
    /// How many of the cases were not discarded.
    pub passed: u64,
    /// The files that the test has read.
    pub read: BTreeSet<PathBuf>,
    /// For each of the test's properties, by its key, how many features it has reached.
    features: BTreeMap<String, usize>,
    pub status: Status,
}

pub enum Status {
    /// No turn has ended yet.
    Untried,
    /// The test has no property. It holds whether the test passed.
    NoProperty(bool),
    Passing,
    /// Every possible input has passed.
    Proved,
    Failed(Failure),
    /// The test failed after the sandbox had refused it something. It holds the report, with advice.
    Refused(String),
}

pub struct Failure {
    /// When the report was complete, from the start of fuzzing.
    pub after: Duration,
    pub report: String,
    pub shrunk: Option<Shrunk>,
}

struct Turn<'a> {
    position: usize,
    test: DrivenTest<'a>,
    request: Request,
    time: Duration,
}

/// Fuzzes the tests until the time is up, or until each has failed or been proved. `show` is called after each turn.
pub fn fuzz<'a>(
    workers: &mut [Worker],
    tests: Vec<DrivenTest<'a>>,
    plan: &Plan,
    mut show: impl FnMut(&[Target], Duration),
) -> Result<Vec<Target<'a>>> {
    let mut targets: Vec<Target> = tests.into_iter().map(|test| Target::new(test, plan)).collect();
    let started = Instant::now();
    let work = |worker: &mut Worker, turn: Turn<'a>| (take_turn(worker, &turn), turn);
    Pool::scope(workers, work, |pool| {
        loop {
            for worker in pool.idle_workers() {
                let time_left = plan.time.saturating_sub(started.elapsed());
                let position = turns::next(targets.iter().map(|target| &target.share));
                let Some(position) = position.filter(|_| !time_left.is_zero() && !cancel::is_cancelled()) else {
                    break;
                };
                pool.start(worker, targets[position].start_turn(position, plan.seed, time_left));
            }
            let Some((_, (reply, turn))) = pool.wait() else { return anyhow::Ok(()) };
            if !cancel::is_cancelled() {
                targets[turn.position].end_turn(&turn.request.cases, reply?, started.elapsed());
                show(&targets, started.elapsed());
            }
        }
    })?;
    Ok(targets)
}

/// Runs one turn. If a case crashes or hangs, the test runs again to shrink that case in a child process.
fn take_turn(worker: &mut Worker, Turn { test, request, time, .. }: &Turn) -> Result<Reply> {
    let reply = test.drive(worker, request, Arming::Off, *time + GRACE)?;
    let has_report = |reply: &Reply| reply.answers.iter().any(|answer| !answer.report.is_empty());
    let Some(case) = interrupted_case(&reply).filter(|_| !has_report(&reply)).cloned() else { return Ok(reply) };
    let isolated = test.drive(worker, &Request { task: Task::Isolate, cases: vec![case] }, Arming::Off, GRACE)?;
    Ok(if has_report(&isolated) { isolated } else { reply })
}

fn interrupted_case(reply: &Reply) -> Option<&Case> {
    reply.unfinished.as_ref()?.case.as_ref()
}

impl<'a> Target<'a> {
    fn new(test: DrivenTest<'a>, plan: &Plan) -> Self {
        let corpus = Corpus::open(plan.corpus_folder, &test, plan.is_fresh);
        Self {
            test,
            corpus,
            share: Share::default(),
            turns: 0,
            cases: 0,
            passed: 0,
            read: BTreeSet::new(),
            features: BTreeMap::new(),
            status: Status::Untried,
        }
    }

    pub fn features(&self) -> usize {
        self.features.values().sum()
    }

    pub fn time(&self) -> Duration {
        self.share.total
    }

    pub fn corpus(&self) -> Vec<Case> {
        self.corpus.cases()
    }

    /// Stores the corpus for the next run.
    pub fn save_corpus(&self) -> Result<()> {
        self.corpus.save()
    }

    fn start_turn(&mut self, position: usize, seed: u64, time_left: Duration) -> Turn<'a> {
        self.turns += 1;
        let time = self.share.start_turn(time_left);
        let task = Task::Search {
            seed: seed.rotate_left(32) ^ self.turns,
            // The test's properties share the turn.
            time: time / self.features.len().max(1) as u32,
            size_factor: if self.turns.is_multiple_of(LARGE_EVERY) { LARGE_FACTOR } else { 1 },
        };
        Turn { position, test: self.test.clone(), request: Request { task, cases: self.corpus.cases() }, time }
    }

    fn end_turn(&mut self, given: &[Case], reply: Reply, now: Duration) {
        for answer in &reply.answers {
            self.cases += answer.cases;
            self.passed += answer.passed;
            let known = self.features.entry(answer.key.clone()).or_default();
            *known = answer.features.max(*known);
            if answer.new_features > 0 {
                self.share.reward();
            }
            if !answer.corpus.is_empty() {
                self.corpus.update(given, answer);
            }
        }
        self.read.extend(reply.output.outcome.effects.read.iter().cloned());
        // Two workers may have had the test at once. The first end counts, unless only the second has a case to save.
        let has_case = |status: &Status| matches!(status, Status::Failed(Failure { shrunk: Some(_), .. }));
        let status = self.status_after(reply, now);
        if !self.share.is_over || has_case(&status) && !has_case(&self.status) {
            self.share.is_over = !matches!(status, Status::Passing);
            self.status = status;
        }
    }

    fn status_after(&self, mut reply: Reply, now: Duration) -> Status {
        if self.features.is_empty() && reply.unfinished.is_none() {
            return Status::NoProperty(reply.has_passed());
        }
        let failed = reply.answers.iter().position(|answer| !answer.report.is_empty());
        let (report, shrunk) = match failed.map(|position| reply.answers.swap_remove(position)) {
            // The test expects its property to fail.
            Some(_) if reply.has_passed() => return Status::NoProperty(true),
            Some(answer) => (answer.report, answer.failure),
            None if !reply.has_passed() => {
                let input = match interrupted_case(&reply) {
                    Some(case) => {
                        format!("that could not be shrunk; its last case was FITCHECK_REPLAY={}", case_to_text(case))
                    }
                    None => "that is not known".to_owned(),
                };
                let output = failure_output(&reply.output.outcome);
                (format!("the test `{}` ended on an input {input}\n\n{output}", self.test.name), None)
            }
            None if !reply.answers.is_empty() && reply.answers.iter().all(|answer| answer.is_proved) => {
                return Status::Proved;
            }
            None => return Status::Passing,
        };
        // Such a case is not saved, because `cargo test` would replay it without the sandbox.
        match reply.refusals() {
            refusals if refusals.is_empty() => Status::Failed(Failure { after: now, report, shrunk }),
            refusals => Status::Refused(format!("{report}\n{refusals}")),
        }
    }
}
