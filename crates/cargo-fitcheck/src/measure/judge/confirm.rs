//! Makes sure that a test's failure is the mutant's doing.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::syntax::Lines;

use super::Verdict;
use super::limits::Stage;
use super::trial::Trial;
use crate::measure::harness::{Ran, TestResult, Worker};
use crate::measure::trace::{TestIndex, own_words};

const FAILURES_TO_KILL: usize = 2;
/// A test that fails by chance half of the time does this once in a million.
const FAILURES_OF_A_FLAKY_TEST: usize = 20;
/// When a failure does not repeat, the test runs this often without the mutant.
const CONTROLS: usize = 30;
const CONTROL_TIME: Duration = Duration::from_millis(500);
/// A test is broken once it has failed without any mutant for this long, and this often.
const RECOVERY_TIME: Duration = Duration::from_secs(3);
const RECOVERY_TRIES: usize = 8;
/// Between two tries. A server gets more rest.
const RECOVERY_PAUSE: Duration = Duration::from_millis(20);

/// How often in a row a mutant must fail a test, or a run of several.
pub fn failures_to_kill(has_flaky_test: bool) -> usize {
    if has_flaky_test { FAILURES_OF_A_FLAKY_TEST } else { FAILURES_TO_KILL }
}

/// What a closer look at a failure shows.
pub enum Finding {
    Detected(Verdict),
    /// The test fails for want of stack, which the plain edit may not.
    NeedsPlainEdit,
    Nothing,
}

impl Trial<'_> {
    /// The last of `tests` has `failed` after the others, or else has passed a limit.
    pub(super) fn examine(self, worker: &mut Worker, tests: &[TestIndex], failed: bool) -> Result<Finding> {
        match self.confirm(worker, &tests[tests.len() - 1..], usize::from(failed))? {
            Some(verdict) => Ok(Finding::Detected(verdict)),
            None if failed => self.explain_failure(worker, tests),
            None => Ok(Finding::Nothing),
        }
    }

    /// The last of `tests` has failed once already, or not yet: `failures` is 1 or 0. It must go on failing, and must still pass without the mutant.
    pub(super) fn confirm(self, worker: &mut Worker, tests: &[TestIndex], failures: usize) -> Result<Option<Verdict>> {
        let suspect = tests[tests.len() - 1];
        let trace = &self.judge.suite[suspect].trace;
        // A server may have been away, and be back by the end.
        if trace.effects.used_server {
            self.passes_at_once(worker, suspect)?;
        }
        let is_flaky = tests.iter().any(|test| self.judge.doubts.lock().flaky.contains(test));
        let (mut verdict, mut stage) = (None, Stage::Final);
        for _ in failures..failures_to_kill(is_flaky) {
            match self.run(worker, tests, stage)?.ending {
                TestResult::Passed => return Ok(None),
                TestResult::Failed => verdict = Some(Verdict::Killed(Some(suspect))),
                TestResult::Exceeded(resource) => {
                    verdict.get_or_insert(Verdict::Timeout(suspect, resource));
                    if !is_flaky {
                        break;
                    }
                    // To see that it hangs each time, tight limits will do.
                    stage = Stage::Screening;
                }
            }
        }
        // It may have broken for good, or what it shares may have been spoilt.
        if is_flaky || trace.shares() {
            let has_passed_at_once = self.passes_at_once(worker, suspect)?;
            if !has_passed_at_once && !is_flaky {
                // It has only now shown itself to be flaky, so it must fail more often.
                return self.confirm(worker, tests, 0);
            }
        }
        Ok(verdict)
    }

    /// The last of `tests` failed after the others, and then passed alone and on a deep stack.
    fn explain_failure(self, worker: &mut Worker, tests: &[TestIndex]) -> Result<Finding> {
        let suspect = tests[tests.len() - 1];
        let test = &self.judge.suite[suspect];
        let affordable = (CONTROL_TIME.as_micros() / test.trace.usage.wall.as_micros().max(1)) as usize;
        if !self.is_steady(worker, suspect, affordable.clamp(2, CONTROLS))? {
            return Ok(Finding::Nothing);
        }
        if self.is_woven() && self.run(worker, &[suspect], Stage::Alone)?.ending == TestResult::Failed {
            return Ok(Finding::NeedsPlainEdit);
        } else if tests.len() == 1 {
            return Ok(Finding::Nothing);
        }
        if self.run_unmutated(worker, tests)?.ending != TestResult::Passed {
            self.judge.doubts.lock().isolated.insert(test.program);
            return Ok(Finding::Nothing);
        }
        // In an audit the others may have failed too, and then the process fails whatever this one does.
        for &earlier in tests[..tests.len() - 1].iter().filter(|_| self.judge.is_audit) {
            if self.run(worker, &[earlier], Stage::Final)?.ending != TestResult::Passed {
                return Ok(Finding::Nothing);
            }
        }
        Ok(self.confirm(worker, tests, 0)?.map_or(Finding::Nothing, Finding::Detected))
    }

    /// Whether a test is not known to be flaky, and passes this often without the mutant.
    pub(super) fn is_steady(self, worker: &mut Worker, test: TestIndex, runs: usize) -> Result<bool> {
        for _ in 0..runs {
            if self.judge.doubts.lock().flaky.contains(&test) || !self.passes_at_once(worker, test)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Runs a test without the mutant until it passes. If that takes more than one try, it is noted as flaky.
    /// If it stays broken, no verdict can be trusted any more, and that is an error.
    fn passes_at_once(self, worker: &mut Worker, test: TestIndex) -> Result<bool> {
        let (started, mut tries) = (Instant::now(), 0);
        loop {
            let ran = self.run_unmutated(worker, &[test])?;
            if ran.ending == TestResult::Passed {
                return Ok(tries == 0);
            }
            self.judge.doubts.lock().flaky.insert(test);
            tries += 1;
            if tries >= RECOVERY_TRIES && started.elapsed() >= RECOVERY_TIME {
                bail!(self.describe_broken(test, &ran));
            }
            let uses_server = self.judge.suite[test].trace.effects.used_server;
            std::thread::sleep(if uses_server { RECOVERY_TIME / RECOVERY_TRIES as u32 } else { RECOVERY_PAUSE });
        }
    }

    fn run_unmutated(self, worker: &mut Worker, tests: &[TestIndex]) -> Result<Ran> {
        self.without_mutant(|control| control.run(worker, tests, Stage::Final))
    }

    fn describe_broken(self, test: TestIndex, ran: &Ran) -> String {
        let (catalog, sources) = (self.judge.catalog, self.judge.sources);
        let describe = |mutant: MutantIndex| {
            let (mutant, file) = (&catalog[mutant], &sources[catalog[mutant].file]);
            let line = Lines::new(file.code.text()).line(mutant.span().start);
            format!("{} ({}:{line}: {})", mutant.id, file.path, mutant.description)
        };
        let mut text = format!(
            "the test {} has begun to fail without any mutant, and stays broken\n\n{}\n\n",
            self.judge.suite.name_of(test),
            own_words(&ran.outcome)
        );
        let [last, earlier] = self.judge.doubts.lock().mutants_before_failure(test);
        if let Some(last) = last {
            text += &format!("note: the last mutant to run before it broke was {}\n", describe(last));
        }
        if let Some(earlier) = earlier {
            text += &format!("note: the mutant before that was {}\n", describe(earlier));
        }
        text + "help: if a mutant has spoilt a server or an allowed file, restore that, and have the test start from a \
                known state or skip the mutant"
    }
}
