//! Finds a mutant that is detected only through what one test leaves for a later one.
//!
//! `cargo test` runs the tests of a program in one process, and its programs one after another in one folder. So a test
//! can fail because of state or files that an earlier test left. A mutant may leave such things where the original
//! leaves none.

use std::collections::BTreeSet;

use fitcheck_sandbox::Resource;

use super::confirm::failures_to_kill;
use super::runner::{FinishedRun, Runner};
use super::{Detection, unexpected};
use crate::{Observation, Request, Response, RunKind, TestIndex, TestRun};

/// What a mutant's passing tests have left behind.
#[derive(Default)]
pub(super) struct Leftovers {
    /// The programs that left files.
    pub writing_programs: BTreeSet<usize>,
    /// The programs in which a test left something that the program's next test could find.
    pub stateful_programs: BTreeSet<usize>,
}

impl Runner<'_> {
    /// Runs the programs that could be affected by the leftovers, whole and with nothing cleaned up between them.
    pub(super) async fn run_with_leftovers(self, leftovers: &Leftovers) -> Option<Detection> {
        let programs = self.affected_programs(leftovers);
        if programs.is_empty() {
            return None;
        }
        let has_flaky_test = programs.iter().flatten().any(|&test| self.trial.is_flaky(test));
        let mut last_failure = None;
        for _ in 0..failures_to_kill(has_flaky_test) {
            let (position, run) = self.run_in_sequence(&programs).await?;
            // Each test has just ended by itself, though it may have needed a second chance for its steps.
            if run.ran_out_of(Resource::Steps) {
                return None;
            }
            last_failure = Some((position, run));
        }
        let (position, run) = last_failure?;
        if self.without_mutant().run_in_sequence(&programs[..=position]).await.is_some() {
            return None;
        }
        let first_test = programs[position][0];
        let failed_name = run.seen.first_unpassed.as_deref();
        let failed_test = failed_name.and_then(|name| self.suite.named_test(self.suite[first_test].program, name));
        Some(Detection::by(failed_test.unwrap_or(first_test), run))
    }

    /// The tests of each program that must run, in the order of the programs.
    fn affected_programs(self, leftovers: &Leftovers) -> Vec<Vec<TestIndex>> {
        let mut programs = BTreeSet::new();
        if let Some(&first_writer) = leftovers.writing_programs.first() {
            programs
                .extend(self.suite.tests.iter().map(|test| test.program).filter(|&program| program >= first_writer));
            // The last program has no later one to leave files for.
            if programs.len() == 1 {
                programs.clear();
            }
        }
        let reliability = self.trial.shared.reliability.borrow();
        for &program in leftovers.stateful_programs.difference(reliability.isolated_programs()) {
            if self.suite.tests_of(program).len() > 1 {
                programs.insert(program);
            }
        }
        programs.into_iter().map(|program| self.suite.tests_of(program)).collect()
    }

    /// Returns the position and the run of the first program that does not pass.
    async fn run_in_sequence(self, programs: &[Vec<TestIndex>]) -> Option<(usize, FinishedRun)> {
        let runs: Vec<TestRun> = programs.iter().map(|tests| self.plan(tests, RunKind::Final)).collect();
        let unpassed = match self.trial.mailbox.ask(Request::RunInSequence(runs.clone())).await {
            Response::RanInSequence(unpassed) => unpassed,
            other => unexpected(&other),
        };
        let passed_count = unpassed.as_ref().map_or(runs.len(), |(position, _)| *position);
        for run in &runs[..passed_count] {
            self.record(run, Observation::default());
        }
        let (position, seen) = unpassed?;
        Some((position, self.record(&runs[position], seen)))
    }
}
