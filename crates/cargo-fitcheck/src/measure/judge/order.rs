//! The order in which a mutant meets its tests, and which of them share a process.
//!
//! It rests on step counts, so that it is the same in every run: a mutant that fails one test and
//! hangs another then always gets the same verdict. Times count only for slow tests with few steps.

use std::collections::HashMap;
use std::time::Duration;

use fitcheck_source::mutate::{Catalog, MutantIndex};
use fitcheck_source::weave::{Trigger, Woven};

use crate::build::{LONGEST_COMMAND_BYTES, Optimised};
use crate::measure::trace::{Part, Suite, Test, TestIndex};

/// Costs are in steps. These are about what it takes to start a test, and a process.
const TEST_COST: u64 = 1_000;
const PROCESS_COST: u64 = 10_000;
const STEPS_PER_MILLISECOND: u64 = 10_000;
/// Below this, a test's time is mostly noise.
const SLOW_MILLISECONDS: u64 = 64;
/// A kill nearby makes a test worth this many of its price.
const KILL_WEIGHT: u64 = 8;
/// Optimising costs about 16 µs a byte of woven source. It saves about 2 ns for each step in which
/// a mutant could meet a test, since most mutants die before they do.
const STEPS_PER_OPTIMISED_BYTE: u64 = 8_000;
/// Steps do not count other crates' generic code, which is optimised too. Below this many times the
/// first build's time, optimising lost about as often as it won.
const CPU_PER_BUILD: u32 = 25;
/// Level 2 takes up to half as long again to build, and saves about a fifth.
const CPU_PER_LONGER_BUILD: u32 = 100;
/// Dependencies take a minute or so, but only once. A property library gains most.
const CPU_FOR_DEPENDENCIES: Duration = Duration::from_secs(1000);
const PROCESS_TIME: Duration = Duration::from_millis(5);
/// What the tests of one process may cost together.
pub const LARGEST_BUDGET: u64 = 1 << 20;
/// A step takes less than this, so any further time is spent in other crates.
const STEP_TIME: Duration = Duration::from_nanos(100);
/// The slow tests that run alone before their whole program may together cost this part of it.
const SHARE_BEFORE_WHOLE: u64 = 4;
/// A test that fails three times in four then lets about one mutant in sixty through.
const MOST_FURTHER_CHANCES: u64 = 4;
const NEIGHBOURS: usize = 16;
/// A fork server has room for only so many arguments.
const LARGEST_BATCH: usize = 256;

/// Mutants that go to one worker, in order, so that each learns from the kills before it. The groups
/// depend on the code alone, whichever mutants are chosen. A small crate's are small, to be shared evenly.
pub fn neighbourhoods<'a, T>(catalog: &Catalog, chosen: &'a [T], mutant: impl Fn(&T) -> MutantIndex) -> Vec<&'a [T]> {
    let size = (catalog.mutants.len() / 64).clamp(1, NEIGHBOURS);
    let group = |item: &T| (catalog[mutant(item)].scope, mutant(item).0 / size);
    chosen.chunk_by(|a, b| group(a) == group(b)).collect()
}

pub fn cost(test: &Test) -> u64 {
    let counted = TEST_COST + test.trace.steps;
    let milliseconds = test.trace.usage.wall.as_millis() as u64;
    // Steps do not see a test sleep, or work in other code. Rounding hides most of the noise.
    let timed = if milliseconds < SLOW_MILLISECONDS { 0 } else { STEPS_PER_MILLISECOND << (milliseconds.ilog2() & !1) };
    if timed > 16 * counted { timed } else { counted }
}

/// How often these tests may meet a mutant again. Together that costs no more than one process's budget.
pub fn further_chances(suite: &Suite, tests: &[TestIndex]) -> u64 {
    let round: u64 = tests.iter().map(|&test| cost(&suite[test])).sum();
    LARGEST_BUDGET.checked_div(round).unwrap_or(0).min(MOST_FURTHER_CHANCES)
}

/// Weighs the steps that survivors will take against a second build.
pub fn worth_optimising(
    suite: &Suite,
    mutants: &[(MutantIndex, Trigger)],
    woven: &Woven,
    build: Duration,
) -> Optimised {
    let tests = mutants.iter().flat_map(|(_, trigger)| suite.reaching(trigger.reach));
    let traces = tests.map(|test| &suite[test].trace);
    let (steps, cpu) = traces.fold((0, Duration::ZERO), |(steps, cpu), it| {
        (steps + it.steps, cpu + it.usage.cpu.saturating_sub(PROCESS_TIME))
    });
    let bytes: usize = woven.files.values().map(|file| file.text.len()).sum();
    match steps > STEPS_PER_OPTIMISED_BYTE * bytes as u64 || cpu > build * CPU_PER_BUILD {
        true if cpu.saturating_sub(STEP_TIME.mul_f64(steps as f64)) > CPU_FOR_DEPENDENCIES => Optimised::Everything,
        true if cpu > build * CPU_PER_LONGER_BUILD => Optimised::Workspace,
        true => Optimised::Lightly,
        false => Optimised::Nothing,
    }
}

/// Which tests have killed the mutants just before this one.
#[derive(Default)]
pub struct History(HashMap<TestIndex, u64>);

impl History {
    pub fn note_kill(&mut self, test: TestIndex) {
        *self.0.entry(test).or_default() += 1;
    }

    pub fn queue(&self, suite: &Suite, mut tests: Vec<TestIndex>) -> Queue {
        let weight = |test: &TestIndex| 1 + KILL_WEIGHT * self.0.get(test).unwrap_or(&0);
        tests.sort_by_cached_key(|test| ((PROCESS_COST + cost(&suite[*test])) / weight(test), *test));
        Queue { first: None, tests, budget: PROCESS_COST / 2 }
    }
}

pub struct Queue {
    first: Option<TestIndex>,
    tests: Vec<TestIndex>,
    /// What the next batch may cost. It grows, since a mutant that lives long will likely survive.
    budget: u64,
}

impl Queue {
    /// The next tests for one process, in the order in which it will run them.
    pub fn next_batch(&mut self, suite: &Suite, is_isolated: impl Fn(usize) -> bool) -> Option<Vec<TestIndex>> {
        if let Some(first) = self.first.take() {
            return Some(vec![first]);
        }
        let shares = |test: &Test| {
            let is_usual = !test.trace.shares() && !test.trace.needs_deep_stack && test.trace.seed == 0;
            matches!(test.part, Part::Named(_)) && is_usual
        };
        let first = (!self.tests.is_empty()).then(|| self.tests.remove(0))?;
        let mut batch = vec![first];
        if shares(&suite[first]) && !is_isolated(suite[first].program) {
            let name_bytes = |test: &Test| test.part.name(&suite.programs[test.program]).len() + 1;
            let (mut spent, mut bytes) = (cost(&suite[first]), name_bytes(&suite[first]));
            let joins = |&mut test: &mut TestIndex| {
                let test = &suite[test];
                let is_alike = test.program == suite[first].program && shares(test);
                let fits =
                    is_alike && spent + cost(test) <= self.budget && bytes + name_bytes(test) <= LONGEST_COMMAND_BYTES;
                if fits {
                    (spent, bytes) = (spent + cost(test), bytes + name_bytes(test));
                }
                fits
            };
            batch.extend(self.tests.extract_if(.., joins).take(LARGEST_BATCH));
            self.budget = (4 * self.budget).min(LARGEST_BUDGET);
        }
        batch.sort_by_key(|&test| if let Part::Named(name) = &suite[test].part { name.as_str() } else { "" });
        Some(batch)
    }

    /// Has this test, if it is there, run first and alone.
    pub fn starting_with(mut self, test: Option<TestIndex>) -> Self {
        self.first = self.tests.extract_if(.., |other| Some(*other) == test).next();
        self
    }

    /// Leaves most slow tests to their whole program, if that runs too.
    pub fn without_repeats(mut self, suite: &Suite) -> Self {
        let wholes = self.tests.iter().map(|&it| &suite[it]).filter(|it| it.part.is_whole());
        let mut room: HashMap<usize, u64> = wholes.map(|it| (it.program, cost(it) / SHARE_BEFORE_WHOLE)).collect();
        self.tests.retain(|&test| {
            let (test, cost) = (&suite[test], cost(&suite[test]));
            match room.get_mut(&test.program).filter(|_| !test.part.is_whole() && cost > LARGEST_BUDGET) {
                Some(room) => room.checked_sub(cost).map(|left| *room = left).is_some(),
                None => true,
            }
        });
        self
    }

    /// For tests that a failure before them kept from running.
    pub fn put_back(&mut self, tests: &[TestIndex]) {
        self.tests.splice(..0, tests.iter().copied());
    }
}
