//! One mutant meets its tests, until one of them is shown to detect it.
//!
//! Tests are first screened, several to a process. A failure there is only a suspicion: it counts
//! once that test has failed again by itself.

use std::time::Duration;

use anyhow::Result;

use super::limits::Stage;
use super::order::Queue;
use super::{Judge, Verdict};
use crate::build::Program;
use crate::harness::{Arming, Ending, Ran, Run, Selection, Worker};
use crate::sandbox::Rights;
use crate::trace::{Part, TestIndex};
use crate::workspace::Replacements;

const FAILURES_TO_KILL: usize = 2;
/// A test that fails by chance half of the time does this once in a million.
const FAILURES_OF_A_FLAKY_TEST: usize = 20;
/// When a failure does not repeat, the test runs this often without the mutant.
const CONTROLS: usize = 30;
const CONTROL_TIME: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub judge: &'a Judge<'a>,
    /// In the order of the suite's programs.
    pub programs: &'a [Program],
    pub arming: Arming,
    /// To be made in the tree, for tests that read or build the source.
    pub edit: Option<&'a Replacements<'a>>,
}

impl<'a> Trial<'a> {
    pub fn unmutated(judge: &'a Judge<'a>) -> Self {
        Self { judge, programs: &judge.suite.programs, arming: Arming::Off, edit: None }
    }

    /// `None` if every test passes.
    pub fn meet(self, worker: &mut Worker, mut queue: Queue) -> Result<Option<Verdict>> {
        let is_isolated = |program| self.judge.doubts.lock().isolated.contains(&program);
        while let Some(batch) = queue.next_batch(self.judge.suite, is_isolated) {
            let ran = self.run(worker, &batch, Stage::Screening)?;
            if ran.ending == Ending::Passed {
                continue;
            }
            let at = ran.passed(&self.names(&batch)).min(batch.len() - 1);
            queue.put_back(&batch[at + 1..]);
            let failed = ran.ending == Ending::Failed;
            if let Some(verdict) = self.confirm(worker, &batch[at..=at], usize::from(failed))? {
                return Ok(Some(verdict));
            }
            if failed && let Some(verdict) = self.explain_failure(worker, &batch[..=at])? {
                return Ok(Some(verdict));
            }
        }
        Ok(None)
    }

    /// The last of `tests` has failed `failures` times. It must go on failing.
    fn confirm(self, worker: &mut Worker, tests: &[TestIndex], mut failures: usize) -> Result<Option<Verdict>> {
        let suspect = tests[tests.len() - 1];
        let is_flaky = tests.iter().any(|test| self.judge.doubts.lock().flaky.contains(test));
        let verdict = loop {
            match self.run(worker, tests, Stage::Final)?.ending {
                Ending::Passed => return Ok(None),
                Ending::Exceeded(resource) => break Verdict::Timeout(suspect, resource),
                Ending::Failed => failures += 1,
            }
            if failures >= if is_flaky { FAILURES_OF_A_FLAKY_TEST } else { FAILURES_TO_KILL } {
                break Verdict::Killed(Some(suspect));
            }
        };
        // What it shares may have been spoilt, by an earlier mutant or from outside.
        let shares = self.judge.suite[suspect].trace.effects.used_shared;
        if shares && !is_flaky && !self.is_steady(worker, suspect, 1)? {
            return Ok(None);
        }
        Ok(Some(verdict))
    }

    /// The last of `tests` failed after the others, and then passed alone.
    fn explain_failure(self, worker: &mut Worker, tests: &[TestIndex]) -> Result<Option<Verdict>> {
        let suspect = tests[tests.len() - 1];
        let test = &self.judge.suite[suspect];
        let affordable = (CONTROL_TIME.as_micros() / test.trace.usage.wall.as_micros().max(1)) as usize;
        if !self.is_steady(worker, suspect, affordable.clamp(2, CONTROLS))? || tests.len() == 1 {
            return Ok(None);
        }
        if !self.passes_unmutated(worker, tests)? {
            self.judge.doubts.lock().isolated.insert(test.program);
            return Ok(None);
        }
        self.confirm(worker, tests, 0)
    }

    /// Runs a test without the mutant, and notes it as flaky if it ever fails.
    pub fn is_steady(self, worker: &mut Worker, test: TestIndex, runs: usize) -> Result<bool> {
        for _ in 0..runs {
            if self.judge.doubts.lock().flaky.contains(&test) || !self.passes_unmutated(worker, &[test])? {
                self.judge.doubts.lock().flaky.insert(test);
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn passes_unmutated(self, worker: &mut Worker, tests: &[TestIndex]) -> Result<bool> {
        Ok(Self::unmutated(self.judge).run(worker, tests, Stage::Final)?.ending == Ending::Passed)
    }

    fn names(&self, tests: &[TestIndex]) -> Vec<&str> {
        let name = |&test: &TestIndex| match &self.judge.suite[test].part {
            Part::Named(name) => Some(name.as_str()),
            Part::Whole { .. } => None,
        };
        tests.iter().filter_map(name).collect()
    }

    fn run(self, worker: &mut Worker, tests: &[TestIndex], stage: Stage) -> Result<Ran> {
        let suite = self.judge.suite;
        let traces = || tests.iter().map(|&test| &suite[test].trace);
        let (step_limit, limits) = self.judge.allowance.for_tests(traces(), stage);
        let names = self.names(tests);
        let first = &suite[tests[0]];
        let selection = match first.part {
            Part::Named(_) => Selection::Named(&names),
            Part::Whole { threads } => Selection::Whole { threads },
        };
        let rights = Rights {
            alone: traces().any(|trace| trace.effects.used_shared),
            known_temporaries: Some(traces().flat_map(|trace| trace.effects.temporaries.iter().cloned()).collect()),
            starts_cargo: traces().any(|trace| trace.effects.started_cargo),
        };
        let (program, arming, edit) = (&self.programs[first.program], self.arming, self.edit);
        let ran = worker.run(&Run {
            program,
            selection,
            arming,
            step_limit,
            limits,
            rights,
            decisive: stage == Stage::Final,
            edit,
        })?;
        if ran.ending == Ending::Passed {
            let mut doubts = self.judge.doubts.lock();
            tests.iter().for_each(|&test| *doubts.passes.entry(test).or_default() += 1);
        }
        Ok(ran)
    }
}
