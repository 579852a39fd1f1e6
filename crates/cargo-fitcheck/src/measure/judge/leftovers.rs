//! What one test leaves may fail a later one: state in its process, or files, since `cargo test` runs
//! its programs in turn. A mutant may leave such things where the original leaves none.

use std::collections::BTreeSet;

use anyhow::Result;
use fitcheck_sandbox::Resource;

use super::Verdict;
use super::confirm::failures_to_kill;
use super::limits::Stage;
use super::trial::Trial;
use crate::measure::harness::{Run, Selection, TestResult, Worker};
use crate::measure::trace::{Part, TestIndex};

impl Trial<'_> {
    /// `first_writer` is the first program that left files. In the `stateful` ones, a test left something.
    pub(super) fn meet_leftovers(
        self,
        worker: &mut Worker,
        first_writer: Option<usize>,
        stateful: &BTreeSet<usize>,
    ) -> Result<Option<Verdict>> {
        let tests_of = |program: usize| -> Vec<TestIndex> {
            self.judge.suite.each_test().filter(|(_, test)| test.program == program).map(|(index, _)| index).collect()
        };
        let later = (first_writer.unwrap_or(usize::MAX)..self.programs.len()).map(tests_of);
        let mut programs: Vec<Vec<TestIndex>> = later.filter(|tests| !tests.is_empty()).collect();
        if programs.len() == 1 {
            programs.clear();
        }
        let isolated = self.judge.doubts.lock().isolated.clone();
        programs.extend(stateful.difference(&isolated).copied().map(tests_of).filter(|tests| tests.len() > 1));
        programs.sort_by_key(|tests| self.judge.suite[tests[0]].program);
        programs.dedup();
        if programs.is_empty() { Ok(None) } else { self.meet_in_sequence(worker, &programs) }
    }

    /// Runs each of the `programs`, given by its tests, whole and with nothing cleaned up between them.
    fn meet_in_sequence(self, worker: &mut Worker, programs: &[Vec<TestIndex>]) -> Result<Option<Verdict>> {
        let suite = self.judge.suite;
        let runs = |trial: Self| -> Vec<Run> {
            let whole =
                |tests: &Vec<TestIndex>| trial.plan_run(tests, Selection::Whole { threads: false }, Stage::Final);
            programs.iter().map(whole).collect()
        };
        let has_flaky_test = programs.iter().flatten().any(|test| self.judge.doubts.lock().flaky.contains(test));
        let mut failure = None;
        for _ in 0..failures_to_kill(has_flaky_test) {
            // Each test has just ended by itself, though it may have needed a second chance for its steps.
            failure = worker
                .run_in_sequence(&runs(self))?
                .filter(|(_, ran)| ran.ending != TestResult::Exceeded(Resource::Steps));
            if failure.is_none() {
                break;
            }
        }
        let Some((at, ran)) = failure else { return Ok(None) };
        if self.without_mutant(|control| worker.run_in_sequence(&runs(control)[..=at]))?.is_some() {
            return Ok(None);
        }
        let is_suspect =
            |&test: &TestIndex| matches!(&suite[test].part, Part::Named(name) if Some(&**name) == ran.first_unpassed());
        let test = programs[at].iter().copied().find(is_suspect).unwrap_or(programs[at][0]);
        Ok(Some(match ran.ending {
            TestResult::Exceeded(resource) => Verdict::Timeout(test, resource),
            _ => Verdict::Killed(Some(test)),
        }))
    }
}
