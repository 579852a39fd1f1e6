//! Runs one test without any mutant, often enough to know how the test behaves.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, bail};
use fitcheck_judge::TestResult;
use fitcheck_sandbox::{Effects, Outcome, ProcessEnd, Resource};
use fitcheck_source::error::bail_usage;
use fitcheck_source::weave::Site;
use fixedbitset::FixedBitSet;

use super::{Part, Test, TestName, Trace};
use crate::build::{Program, ProgramKind};
use crate::measure::harness::{
    Arming, Digest, Run, RunOutput, TestFilter, Worker, complete_list, listed_tests, unpassed,
};
use crate::project::Replacements;

/// A test that fails is tried again, to tell a flaky test from a broken one. It gets `LEAST_RETRIES`, and then more for
/// as long as `RETRY_TIME` lasts, up to `MOST_RETRIES`.
const LEAST_RETRIES: u64 = 2;
const MOST_RETRIES: u64 = 8;
const RETRY_TIME: Duration = Duration::from_secs(2);
/// A test that runs alone may wait for another test that never comes. It is stopped after sleeping this long.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Ends all the workers' tracing at once, when one test has used up the tracer's patience.
#[derive(Debug)]
pub struct SlowTest(pub TestName);

impl fmt::Display for SlowTest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the test {} is slow", self.0)
    }
}

/// How a test behaves without any mutant.
pub enum Behaviour {
    Passed(Box<Trace>),
    /// With the sites that the test reached before it failed.
    Failed(Box<Outcome>, FixedBitSet),
    Ignored,
}

pub enum WholeBehaviour {
    /// The part says whether the program needed several threads to pass.
    Passed(Part, Box<Trace>),
    /// The culprits are the tests that did not pass when the program ran on one thread.
    Failed { culprits: Vec<String> },
}

/// The names of a program's tests. Returns `None` if the program cannot list them, and so can only be run whole.
pub fn list_tests(worker: &mut Worker, program: &Program) -> Result<Option<Vec<String>>> {
    if program.kind != ProgramKind::Libtest {
        return Ok(None);
    }
    let RunOutput { result, outcome, .. } = worker.run(&Run::new(program, TestFilter::List))?;
    if result != TestResult::Passed {
        if let Some(complaint) = outcome.stderr.strip_prefix("error: ") {
            bail_usage!("the tests refuse their arguments: {}", complaint.trim_end());
        }
        return Ok(None);
    }
    let uses_nextest = worker.harness().nextest.is_some();
    Ok(if uses_nextest { Some(listed_tests(&outcome.stdout)) } else { complete_list(&outcome.stdout) })
}

/// Traces one test. A test that binds a fixed port is also tried with a loopback of its own.
///
/// Watching its system calls can disturb a test. So the test is also tried unwatched if it fails, or if
/// it was refused a call that cannot be watched.
pub fn of_part(worker: &mut Worker, program: &Program, part: &Part, patience: Duration) -> Result<Behaviour> {
    let setup = Setup { program, part, is_unwatched: false, has_own_network: false, has_deep_stack: false, seed: 0 };
    let watched = setup.run_until_known(worker, patience)?;
    if let Behaviour::Passed(trace) = &watched
        && trace.effects.bound_fixed_address
        && trace.can_do_without_network()
        && let Behaviour::Passed(apart) =
            (Setup { has_own_network: true, ..setup }).run_until_known(worker, patience)?
        && !apart.effects.used_shared
        && !apart.is_flaky
    {
        log::debug!("The test {} gets a loopback of its own, since it uses a fixed port", part.test_name(program));
        return Ok(Behaviour::Passed(apart));
    }
    let seen = match &watched {
        Behaviour::Failed(outcome, _) if matches!(outcome.end, ProcessEnd::Exited(_) | ProcessEnd::Signalled(_)) => {
            &outcome.effects
        }
        Behaviour::Passed(trace) if trace.effects.was_unwatchable => &trace.effects,
        _ => return Ok(watched),
    };
    if seen.refused_servers.is_empty()
        && worker.can_run_unwatched()
        && let Behaviour::Passed(mut trace) =
            (Setup { is_unwatched: true, ..setup }).run_until_known(worker, patience)?
    {
        log::debug!("The test {} runs alone and unwatched, since watching disturbs it", part.test_name(program));
        trace.effects = Effects { used_shared: true, must_run_alone: true, wrote_shared: true, ..seen.clone() };
        return Ok(Behaviour::Passed(trace));
    }
    Ok(watched)
}

/// Traces a whole program. One thread is tried first, since the tests then always run in the same order.
pub fn of_whole_program(worker: &mut Worker, program: &Program) -> Result<WholeBehaviour> {
    let mut culprits = Vec::new();
    for threads in [false, true] {
        let part = Part::Whole { threads };
        match of_part(worker, program, &part, Duration::MAX)? {
            Behaviour::Passed(trace) => return Ok(WholeBehaviour::Passed(part, trace)),
            Behaviour::Failed(outcome, _) if !threads => culprits.extend(unpassed(&outcome.stdout).map(str::to_owned)),
            _ => {}
        }
    }
    Ok(WholeBehaviour::Failed { culprits })
}

/// Whether a traced test passes once more, in the way that its trace calls for.
pub fn passes(worker: &mut Worker, program: &Program, test: &Test) -> Result<bool> {
    let Trace { is_unwatched, has_own_network, needs_deep_stack, seed, .. } = test.trace;
    let setup =
        Setup { program, part: &test.part, is_unwatched, has_own_network, has_deep_stack: needs_deep_stack, seed };
    Ok(setup.run(worker, test.trace.effects.used_shared, Duration::MAX)?.result == TestResult::Passed)
}

/// Whether a test passes while some files in the test tree are replaced.
pub fn passes_with(worker: &mut Worker, program: &Program, part: &Part, edit: &Replacements) -> Result<bool> {
    part.select(|selection| {
        let mut run = Run { edit: Some(edit), has_deep_stack: true, ..Run::new(program, selection) };
        run.limits.idle = LONGEST_WAIT;
        Ok(worker.run(&run)?.result == TestResult::Passed)
    })
}

/// One way to run a test.
#[derive(Clone, Copy)]
struct Setup<'a> {
    program: &'a Program,
    part: &'a Part,
    is_unwatched: bool,
    has_own_network: bool,
    has_deep_stack: bool,
    seed: u64,
}

impl Setup<'_> {
    /// Runs the test until it passes or is given up. A test that reaches any mutant then runs once more, to show whether
    /// it varies.
    fn run_until_known(mut self, worker: &mut Worker, patience: Duration) -> Result<Behaviour> {
        let mut failures = 0;
        let mut spent = Duration::ZERO;
        let mut trace = loop {
            let is_retry = failures > 0;
            let output = self.run(worker, is_retry, patience)?;
            spent += output.outcome.usage.wall;
            let is_hopeless = !output.outcome.effects.refused_servers.is_empty();
            let may_retry = !is_hopeless && (failures < LEAST_RETRIES || failures < MOST_RETRIES && spent < RETRY_TIME);
            match output.result {
                TestResult::Passed if output.was_ignored() && !self.part.is_whole() => return Ok(Behaviour::Ignored),
                TestResult::Passed => break trace_of(output, worker),
                TestResult::Exceeded(Resource::Cpu) => bail!(SlowTest(self.part.test_name(self.program))),
                TestResult::Failed if !self.has_deep_stack && has_overflowed(&output.outcome) => {
                    self.has_deep_stack = true;
                }
                TestResult::Failed if may_retry && !self.was_interrupted(&output, worker) => {
                    // The first retry differs only in that the test runs alone. Later retries get other random bytes.
                    self.seed = failures;
                    failures += 1;
                }
                _ => return Ok(Behaviour::Failed(Box::new(output.outcome), worker.reached())),
            }
        };
        if failures == 1 && !worker.protection().sees_effects {
            // The retry had the machine to itself, and that may be all that the test needs.
            trace.effects.used_shared = true;
            trace.effects.must_run_alone = true;
        } else {
            trace.is_flaky = failures > 0;
        }
        if trace.reached.count_ones(..) > trace.probe.entries.len() {
            let again = self.run(worker, trace.effects.used_shared, Duration::MAX)?;
            if self.was_interrupted(&again, worker) {
                return Ok(Behaviour::Failed(Box::new(again.outcome), worker.reached()));
            }
            trace.is_flaky |= again.result != TestResult::Passed;
            trace.merge(trace_of(again, worker));
        }
        let Self { is_unwatched, has_own_network, has_deep_stack, seed, .. } = self;
        Ok(Behaviour::Passed(Box::new(Trace {
            is_unwatched,
            has_own_network,
            needs_deep_stack: has_deep_stack,
            seed,
            ..trace
        })))
    }

    /// A signal can interrupt a system call while the supervisor has paused that call. A test that fails for this reason
    /// is not flaky by itself.
    fn was_interrupted(self, output: &RunOutput, worker: &Worker) -> bool {
        output.result == TestResult::Failed
            && !self.is_unwatched
            && worker.can_run_unwatched()
            && has_printed(&output.outcome, "Interrupted system call")
    }

    fn run(self, worker: &mut Worker, is_decisive: bool, cpu_limit: Duration) -> Result<RunOutput> {
        let Self { program, part, is_unwatched, has_own_network, has_deep_stack, seed } = self;
        part.select(|selection| {
            let mut run = Run {
                arming: Arming::Trace,
                is_decisive,
                is_unwatched,
                has_own_network,
                has_deep_stack,
                seed,
                ..Run::new(program, selection)
            };
            // The limit is there to bring about an optimised build, and doctests are never optimised.
            if !program.is_doctest() {
                run.limits.cpu = cpu_limit;
            }
            // Under nextest, no test can be waiting for another.
            if *part != (Part::Whole { threads: true }) && worker.harness().nextest.is_none() {
                run.limits.idle = LONGEST_WAIT;
            }
            worker.run(&run)
        })
    }
}

fn has_overflowed(outcome: &Outcome) -> bool {
    has_printed(outcome, "has overflowed its stack")
}

fn has_printed(outcome: &Outcome, words: &str) -> bool {
    outcome.stdout.contains(words) || outcome.stderr.contains(words)
}

/// `output` must be from the worker's last run.
fn trace_of(output: RunOutput, worker: &Worker) -> Trace {
    let Outcome { usage, effects, .. } = output.outcome;
    let reached = worker.reached();
    let digests = reached.ones().map(Site).filter_map(|site| Some((site, worker.digest(site)?)));
    let values = digests.filter(|(_, digest)| *digest != Digest::default()).collect();
    Trace { reached, values, steps: output.steps, probe: output.probe, usage, effects, ..Trace::default() }
}

impl Trace {
    /// Whether the test has contacted nothing but its own servers.
    pub fn can_do_without_network(&self) -> bool {
        let effects = &self.effects;
        !effects.used_server && !effects.used_network && !effects.started_cargo && effects.refused_servers.is_empty()
    }

    /// Adds a second run of the same test.
    fn merge(&mut self, other: Self) {
        self.varies = self.steps != other.steps || !self.reached.ones().eq(other.reached.ones());
        self.reached.union_with(&other.reached);
        self.values.retain(|site, digest| other.values.get(site) == Some(digest));
        self.probe.add(&other.probe);
        self.steps = self.steps.max(other.steps);
        // The first run may have filled a cache that mutants will find empty, so the larger use counts.
        self.usage = self.usage.most(other.usage);
        self.effects.merge(other.effects);
    }
}
