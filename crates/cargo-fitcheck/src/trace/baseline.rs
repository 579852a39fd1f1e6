//! Runs one test without any mutant, often enough to know how it behaves.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::{Part, Test, Trace};
use crate::build::{Program, ProgramKind};
use crate::error::bail_usage;
use crate::harness::{Arming, Digest, Ending, Ran, Run, Selection, Worker, listed_tests};
use crate::sandbox::{Outcome, Resource};
use crate::weave::Site;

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
    Passed(Trace),
    Failed(Outcome),
    Ignored,
}

pub fn parts(worker: &mut Worker, program: &Program) -> Result<Vec<Part>> {
    if program.kind != ProgramKind::Libtest {
        return Ok(vec![Part::Whole { threads: true }]);
    }
    let Ran { ending, outcome, .. } = worker.run(&Run::new(program, Selection::List))?;
    if let Some(complaint) = outcome.stderr.strip_prefix("error: ").filter(|_| ending != Ending::Passed) {
        bail_usage!("the tests refuse their arguments: {}", complaint.trim_end());
    }
    ensure!(ending == Ending::Passed, "could not list the tests of {}\n\n{}", program.file, outcome.stderr.trim_end());
    Ok(listed_tests(&outcome.stdout).into_iter().map(Part::Named).collect())
}

pub fn attempt(worker: &mut Worker, program: &Program, part: &Part, patience: Duration) -> Result<Baseline> {
    let (mut failures, mut spent) = (0, Duration::ZERO);
    let mut trace = loop {
        let ran = run(worker, program, part, failures > 0, patience)?;
        spent += ran.outcome.usage.wall;
        match ran.ending {
            Ending::Passed if ran.was_ignored() && matches!(part, Part::Named(_)) => return Ok(Baseline::Ignored),
            Ending::Passed => break trace_of(ran, worker),
            Ending::Exceeded(Resource::Cpu) => bail!(SlowTest),
            Ending::Failed if failures == 0 || failures < RETRIES && spent < RETRY_TIME => failures += 1,
            _ => return Ok(Baseline::Failed(ran.outcome)),
        }
    };
    if failures == 1 && !worker.protection().sees_effects {
        // The retry had the machine to itself, and that may be all it needs.
        trace.effects.used_shared = true;
    } else {
        trace.flaky = failures > 0;
    }
    if !trace.reached.is_clear() {
        let again = run(worker, program, part, trace.effects.used_shared, Duration::MAX)?;
        trace.flaky |= again.ending != Ending::Passed;
        trace.merge(trace_of(again, worker));
    }
    Ok(Baseline::Passed(trace))
}

/// `None` if the program fails as a whole. One thread is tried first, since it gives one order.
pub fn whole(worker: &mut Worker, program: &Program) -> Result<Option<(Part, Trace)>> {
    for part in [false, true].map(|threads| Part::Whole { threads }) {
        if let Baseline::Passed(trace) = attempt(worker, program, &part, Duration::MAX)? {
            return Ok(Some((part, trace)));
        }
    }
    Ok(None)
}

pub fn passes(worker: &mut Worker, program: &Program, test: &Test) -> Result<bool> {
    Ok(run(worker, program, &test.part, test.trace.effects.used_shared, Duration::MAX)?.ending == Ending::Passed)
}

fn run(worker: &mut Worker, program: &Program, part: &Part, decisive: bool, cpu: Duration) -> Result<Ran> {
    part.select(|selection| {
        let mut run = Run { arming: Arming::Trace, decisive, ..Run::new(program, selection) };
        // Doctests are never built again.
        if !program.is_doctest() {
            run.limits.cpu = cpu;
        }
        if *part != (Part::Whole { threads: true }) {
            run.limits.idle = LONGEST_WAIT;
        }
        worker.run(&run)
    })
}

fn trace_of(ran: Ran, worker: &Worker) -> Trace {
    let Outcome { usage, effects, .. } = ran.outcome;
    let reached = worker.reached();
    let digests = reached.ones().map(Site).filter_map(|site| Some((site, worker.digest(site)?)));
    let values = digests.filter(|(_, digest)| *digest != Digest::default()).collect();
    Trace { reached, values, steps: ran.steps, usage, effects, varies: false, flaky: false }
}

impl Trace {
    fn merge(&mut self, other: Self) {
        self.varies = self.steps != other.steps || !self.reached.ones().eq(other.reached.ones());
        self.reached.union_with(&other.reached);
        self.values.retain(|site, digest| other.values.get(site) == Some(digest));
        self.steps = self.steps.max(other.steps);
        // The first run may have filled a cache that mutants will empty.
        self.usage = self.usage.most(other.usage);
        self.effects.merge(other.effects);
    }
}
