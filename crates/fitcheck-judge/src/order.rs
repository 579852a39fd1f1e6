//! The order in which a mutant's tests run, and which of them share a process.
//!
//! The order rests on counts of steps, so it is the same in every run. A mutant that fails one test and hangs another
//! therefore always gets the same verdict. Only a slow test that takes few steps is ranked by its time.

use std::collections::{BTreeSet, HashMap};

use crate::{SuiteFacts, TestFacts, TestIndex, TestKind};

/// Costs are in steps. Starting a test costs about this much.
const TEST_COST: u64 = 1_000;
/// Starting a process costs about this much.
const PROCESS_COST: u64 = 10_000;
const STEPS_PER_MILLISECOND: u64 = 10_000;
/// Below this, a test's time is mostly noise.
const SLOW_MILLISECONDS: u64 = 64;
/// A test's time counts only if it gives this many times the cost that its steps give.
const TIME_MARGIN: u64 = 16;
/// A test's cost is divided by one plus this number for each neighbouring mutant that the test has detected.
const KILL_WEIGHT: u64 = 8;
/// The most that the tests of one process may cost together. A test that costs more is called slow.
pub const LARGEST_BUDGET: u64 = 1 << 20;
/// Each batch may cost this many times as much as the one before, since a mutant that lives long will likely survive.
const BUDGET_GROWTH: u64 = 4;
/// The tests that run before their whole program may together cost one part in this many of the whole program.
const SHARE_BEFORE_WHOLE: u64 = 4;
/// With this many reruns, a test that fails three times in four lets about one mutant in sixty through.
const MOST_RERUNS: u64 = 4;
/// A fork server has room for only so many arguments.
const LARGEST_BATCH: usize = 257;

pub fn cost(test: &TestFacts) -> u64 {
    let by_steps = TEST_COST + test.steps;
    let milliseconds = test.usage.wall.as_millis() as u64;
    if milliseconds < SLOW_MILLISECONDS {
        return by_steps;
    }
    // Steps do not show that a test sleeps, or works in other crates. Rounding the time down to a power of four hides
    // most of its noise.
    let by_time = STEPS_PER_MILLISECOND * 4_u64.pow(milliseconds.ilog(4));
    if by_time > TIME_MARGIN * by_steps { by_time } else { by_steps }
}

/// How often these tests may be rerun against one mutant. All the reruns together cost no more than one full batch.
pub fn affordable_reruns(suite: &SuiteFacts, tests: &[TestIndex]) -> u64 {
    let one_round: u64 = tests.iter().map(|&test| cost(&suite[test])).sum();
    LARGEST_BUDGET.checked_div(one_round).unwrap_or(0).min(MOST_RERUNS)
}

/// How many of a mutant's neighbours each test has detected so far.
#[derive(Clone, Default)]
pub struct History(HashMap<TestIndex, u64>);

impl History {
    pub fn add_detection(&mut self, test: TestIndex) {
        *self.0.entry(test).or_default() += 1;
    }

    /// Puts the tests first that are cheap, or that have detected the mutant's neighbours.
    pub fn queue(&self, suite: &SuiteFacts, tests: &[TestIndex]) -> Queue {
        let mut tests = tests.to_vec();
        tests.sort_by_cached_key(|&test| {
            let weight = 1 + KILL_WEIGHT * self.0.get(&test).unwrap_or(&0);
            ((PROCESS_COST + cost(&suite[test])) / weight, test)
        });
        Queue { first: None, tests, budget: PROCESS_COST / 2 }
    }
}

/// The tests that a mutant has yet to meet.
pub struct Queue {
    /// A test that runs before all others, in a process of its own.
    first: Option<TestIndex>,
    tests: Vec<TestIndex>,
    /// The most that the next batch may cost.
    budget: u64,
}

impl Queue {
    /// The next tests for one process, in the order in which the process will run them.
    pub fn next_batch(&mut self, suite: &SuiteFacts, isolated_programs: &BTreeSet<usize>) -> Option<Vec<TestIndex>> {
        if let Some(first) = self.first.take() {
            return Some(vec![first]);
        }
        if self.tests.is_empty() {
            return None;
        }
        let leader = self.tests.remove(0);
        let program = suite[leader].program;
        let mut batch = vec![leader];
        if !can_share_a_process(&suite[leader]) || isolated_programs.contains(&program) {
            return Some(batch);
        }

        let argument_bytes = |test: &TestFacts| test.name.len() + 1;
        let mut total_cost = cost(&suite[leader]);
        let mut total_bytes = argument_bytes(&suite[leader]);
        let mut left_over = Vec::new();
        for &candidate in &self.tests {
            let test = &suite[candidate];
            let fits = batch.len() < LARGEST_BATCH
                && test.program == program
                && can_share_a_process(test)
                && total_cost + cost(test) <= self.budget
                && total_bytes + argument_bytes(test) <= suite.longest_command_bytes;
            if fits {
                total_cost += cost(test);
                total_bytes += argument_bytes(test);
                batch.push(candidate);
            } else {
                left_over.push(candidate);
            }
        }
        self.tests = left_over;
        self.budget = (BUDGET_GROWTH * self.budget).min(LARGEST_BUDGET);
        // The test harness runs tests in the order of their names.
        batch.sort_by_key(|&test| &suite[test].name);
        Some(batch)
    }

    /// Has this test run first and alone, if it is in the queue.
    pub fn start_with(&mut self, test: TestIndex) {
        if let Some(position) = self.tests.iter().position(|&other| other == test) {
            self.first = Some(self.tests.remove(position));
        }
    }

    /// Drops most tests of a slow program that is in the queue as a whole, since the whole program runs them anyway. The
    /// tests that are likeliest to detect the mutant stay.
    pub fn leave_tests_to_their_programs(&mut self, suite: &SuiteFacts) {
        let is_whole = |test: &&TestFacts| test.kind == TestKind::WholeProgram;
        let wholes: Vec<&TestFacts> = self.tests.iter().map(|&test| &suite[test]).filter(is_whole).collect();
        for whole in wholes {
            let mut room_for_slow = cost(whole) / SHARE_BEFORE_WHOLE;
            let mut room_for_quick = u64::MAX;
            // In an optimised build, a test's own count of steps is needed to notice a deep recursion.
            if whole.usage.wall.as_millis() as u64 >= SLOW_MILLISECONDS && !suite.is_optimised {
                let test_count = suite.tests_of(whole.program).len() as u64;
                room_for_quick = (whole.steps + TEST_COST * test_count) / SHARE_BEFORE_WHOLE;
            }
            self.tests.retain(|&test| {
                let test = &suite[test];
                if test.kind != TestKind::Named || test.program != whole.program {
                    return true;
                }
                let room = if cost(test) > LARGEST_BUDGET { &mut room_for_slow } else { &mut room_for_quick };
                let fits = cost(test) <= *room;
                if fits {
                    *room -= cost(test);
                }
                fits
            });
        }
    }

    /// Returns tests to the front of the queue, after a failure before them kept them from running.
    pub fn put_back(&mut self, tests: &[TestIndex]) {
        self.tests.splice(..0, tests.iter().copied());
    }
}

/// A process has one stack size and one seed, and a failure in it must not depend on what other tests share.
fn can_share_a_process(test: &TestFacts) -> bool {
    test.kind == TestKind::Named && !test.can_be_disturbed() && !test.needs_deep_stack && !test.has_own_seed
}
