//! `cargo test` runs its programs in turn, so the files that one leaves in the project may fail a later one.

use anyhow::Result;

use super::Verdict;
use super::limits::Stage;
use super::trial::Trial;
use crate::harness::{Ending, Run, Selection, Worker};
use crate::trace::{Part, TestIndex};

impl Trial<'_> {
    /// Runs the programs from that of `writer` on, whole, and with nothing cleaned up between them.
    pub(super) fn meet_after(self, worker: &mut Worker, writer: TestIndex) -> Result<Option<Verdict>> {
        let suite = self.judge.suite;
        let later: Vec<TestIndex> = suite
            .each_test()
            .filter(|(_, test)| test.program >= suite[writer].program)
            .map(|(index, _)| index)
            .collect();
        let tests_of = |program| later.iter().copied().filter(|&test| suite[test].program == program).collect();
        let programs: Vec<Vec<TestIndex>> =
            (0..self.programs.len()).map(tests_of).filter(|tests: &Vec<_>| !tests.is_empty()).collect();
        let runs = |trial: Self| -> Vec<Run> {
            let whole =
                |tests: &Vec<TestIndex>| trial.plan_run(tests, Selection::Whole { threads: false }, Stage::Final);
            programs.iter().map(whole).collect()
        };
        let has_failed = programs.len() > 1 && worker.run_in_sequence(&runs(self))?.is_some();
        let Some((at, ran)) = has_failed.then(|| worker.run_in_sequence(&runs(self))).transpose()?.flatten() else {
            return Ok(None);
        };
        if worker.run_in_sequence(&runs(Self::unmutated(self.judge))[..=at])?.is_some() {
            return Ok(None);
        }
        let is_suspect =
            |&test: &TestIndex| matches!(&suite[test].part, Part::Named(name) if Some(&**name) == ran.first_unpassed());
        let test = programs[at].iter().copied().find(is_suspect).unwrap_or(programs[at][0]);
        Ok(Some(match ran.ending {
            Ending::Exceeded(resource) => Verdict::Timeout(test, resource),
            _ => Verdict::Killed(Some(test)),
        }))
    }
}
