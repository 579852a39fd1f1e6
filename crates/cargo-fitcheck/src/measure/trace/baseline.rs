//! Runs one test without any mutant, often enough to know how it behaves.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, bail};
use fitcheck_sandbox::{Effects, Outcome, ProcessEnd, Resource};
use fitcheck_source::error::bail_usage;
use fitcheck_source::weave::Site;
use fixedbitset::FixedBitSet;

use super::{Part, Test, Trace};
use crate::build::{Program, ProgramKind};
use crate::measure::harness::{
    Arming, Digest, Ran, Run, Selection, TestResult, Worker, complete_list, listed_tests, unpassed,
};
use crate::project::Replacements;

/// A test that fails is tried again this often, to tell a flaky one from a broken one.
const RETRIES: usize = 8;
const RETRY_TIME: Duration = Duration::from_secs(2);
/// Alone, a test may wait for another that never comes.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub struct SlowTest;

impl fmt::Display for SlowTest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a test is slow")
    }
}

pub enum Baseline {
    Passed(Box<Trace>),
    /// With the sites that it reached.
    Failed(Box<Outcome>, FixedBitSet),
    Ignored,
}

/// `None` if the program cannot list its tests, and so can only be run whole.
pub fn listed(worker: &mut Worker, program: &Program) -> Result<Option<Vec<String>>> {
    if program.kind != ProgramKind::Libtest {
        return Ok(None);
    }
    let Ran { ending, outcome, .. } = worker.run(&Run::new(program, Selection::List))?;
    if let Some(complaint) = outcome.stderr.strip_prefix("error: ").filter(|_| ending != TestResult::Passed) {
        bail_usage!("the tests refuse their arguments: {}", complaint.trim_end());
    }
    Ok(match ending {
        TestResult::Passed if worker.harness().nextest.is_some() => Some(listed_tests(&outcome.stdout)),
        TestResult::Passed => complete_list(&outcome.stdout),
        _ => None,
    })
}

/// A test may mind being watched, so it is also tried in the other kind of sandbox if it fails, or if it was
/// refused a call that cannot be watched.
pub fn attempt(worker: &mut Worker, program: &Program, part: &Part, patience: Duration) -> Result<Baseline> {
    let trial = Attempt { program, part, is_unwatched: false, has_deep_stack: false, seed: 0 };
    let watched = trial.repeat(worker, patience)?;
    let seen = match &watched {
        Baseline::Failed(outcome, _) if matches!(outcome.end, ProcessEnd::Exited(_) | ProcessEnd::Signalled(_)) => {
            &outcome.effects
        }
        Baseline::Passed(trace) if trace.effects.was_unwatchable => &trace.effects,
        _ => return Ok(watched),
    };
    if seen.refused_servers.is_empty()
        && worker.can_run_unwatched()
        && let Baseline::Passed(mut trace) = (Attempt { is_unwatched: true, ..trial }).repeat(worker, patience)?
    {
        trace.effects = Effects { used_shared: true, wrote_shared: true, ..seen.clone() };
        return Ok(Baseline::Passed(trace));
    }
    Ok(watched)
}

/// One thread is tried first, since it gives one order. If the program fails as a whole, the inner error
/// names the tests that did not pass in that order.
pub fn whole(worker: &mut Worker, program: &Program) -> Result<Result<(Part, Trace), Vec<String>>> {
    let mut culprits = Vec::new();
    for threads in [false, true] {
        let part = Part::Whole { threads };
        match attempt(worker, program, &part, Duration::MAX)? {
            Baseline::Passed(trace) => return Ok(Ok((part, *trace))),
            Baseline::Failed(outcome, _) if !threads => culprits.extend(unpassed(&outcome.stdout).map(str::to_owned)),
            _ => {}
        }
    }
    Ok(Err(culprits))
}

pub fn passes(worker: &mut Worker, program: &Program, test: &Test) -> Result<bool> {
    let Trace { is_unwatched, needs_deep_stack, seed, .. } = test.trace;
    let attempt = Attempt { program, part: &test.part, is_unwatched, has_deep_stack: needs_deep_stack, seed };
    Ok(attempt.run(worker, test.trace.effects.used_shared, Duration::MAX)?.ending == TestResult::Passed)
}

/// With some files in the tree replaced.
pub fn passes_with(worker: &mut Worker, program: &Program, part: &Part, edit: &Replacements) -> Result<bool> {
    part.select(|selection| {
        let mut run = Run { edit: Some(edit), has_deep_stack: true, ..Run::new(program, selection) };
        run.limits.idle = LONGEST_WAIT;
        Ok(worker.run(&run)?.ending == TestResult::Passed)
    })
}

#[derive(Clone, Copy)]
struct Attempt<'a> {
    program: &'a Program,
    part: &'a Part,
    is_unwatched: bool,
    has_deep_stack: bool,
    seed: u64,
}

impl Attempt<'_> {
    fn repeat(mut self, worker: &mut Worker, patience: Duration) -> Result<Baseline> {
        let (mut failures, mut spent) = (0, Duration::ZERO);
        let mut trace = loop {
            let ran = self.run(worker, failures > 0, patience)?;
            spent += ran.outcome.usage.wall;
            let is_hopeless = !ran.outcome.effects.refused_servers.is_empty();
            let may_retry = !is_hopeless && (failures < 2 || failures < RETRIES && spent < RETRY_TIME);
            match ran.ending {
                TestResult::Passed if ran.was_ignored() && !self.part.is_whole() => return Ok(Baseline::Ignored),
                TestResult::Passed => break trace_of(ran, worker),
                TestResult::Exceeded(Resource::Cpu) => bail!(SlowTest),
                TestResult::Failed if !self.has_deep_stack && has_overflowed(&ran.outcome) => {
                    self.has_deep_stack = true
                }
                TestResult::Failed if may_retry && !self.was_interrupted(&ran, worker) => {
                    failures += 1;
                    // The first retry changes only that the test runs alone. A random test may need other bytes.
                    self.seed = failures as u64 - 1;
                }
                _ => return Ok(Baseline::Failed(Box::new(ran.outcome), worker.reached())),
            }
        };
        if failures == 1 && !worker.protection().sees_effects {
            // The retry had the machine to itself, and that may be all it needs.
            trace.effects.used_shared = true;
        } else {
            trace.flaky = failures > 0;
        }
        if !trace.reached.is_clear() {
            let again = self.run(worker, trace.effects.used_shared, Duration::MAX)?;
            if self.was_interrupted(&again, worker) {
                return Ok(Baseline::Failed(Box::new(again.outcome), worker.reached()));
            }
            trace.flaky |= again.ending != TestResult::Passed;
            trace.merge(trace_of(again, worker));
        }
        let Self { is_unwatched, has_deep_stack, seed, .. } = self;
        Ok(Baseline::Passed(Box::new(Trace { is_unwatched, needs_deep_stack: has_deep_stack, seed, ..trace })))
    }

    /// A signal can interrupt a call while it is paused for the supervisor. Such a test is not flaky by itself.
    fn was_interrupted(self, ran: &Ran, worker: &Worker) -> bool {
        let Outcome { stdout, stderr, .. } = &ran.outcome;
        let says_so = || [stdout, stderr].iter().any(|text| text.contains("Interrupted system call"));
        ran.ending == TestResult::Failed && !self.is_unwatched && worker.can_run_unwatched() && says_so()
    }

    fn run(self, worker: &mut Worker, decisive: bool, cpu: Duration) -> Result<Ran> {
        let Self { program, part, is_unwatched, has_deep_stack, seed } = self;
        part.select(|selection| {
            let mut run = Run {
                arming: Arming::Trace,
                decisive,
                is_unwatched,
                has_deep_stack,
                seed,
                ..Run::new(program, selection)
            };
            // Doctests are never built again.
            if !program.is_doctest() {
                run.limits.cpu = cpu;
            }
            // Under nextest, no test waits for another.
            if *part != (Part::Whole { threads: true }) && worker.harness().nextest.is_none() {
                run.limits.idle = LONGEST_WAIT;
            }
            worker.run(&run)
        })
    }
}

fn has_overflowed(outcome: &Outcome) -> bool {
    [&outcome.stdout, &outcome.stderr].iter().any(|text| text.contains("has overflowed its stack"))
}

fn trace_of(ran: Ran, worker: &Worker) -> Trace {
    let Outcome { usage, effects, .. } = ran.outcome;
    let reached = worker.reached();
    let digests = reached.ones().map(Site).filter_map(|site| Some((site, worker.digest(site)?)));
    let values = digests.filter(|(_, digest)| *digest != Digest::default()).collect();
    Trace { reached, values, steps: ran.steps, reads_date: ran.read_date, usage, effects, ..Trace::default() }
}

impl Trace {
    fn merge(&mut self, other: Self) {
        self.varies = self.steps != other.steps || !self.reached.ones().eq(other.reached.ones());
        self.reached.union_with(&other.reached);
        self.values.retain(|site, digest| other.values.get(site) == Some(digest));
        self.reads_date |= other.reads_date;
        self.steps = self.steps.max(other.steps);
        // The first run may have filled a cache that mutants will empty.
        self.usage = self.usage.most(other.usage);
        self.effects.merge(other.effects);
    }
}
