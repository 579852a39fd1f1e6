//! Makes sure that a test's failure is the mutant's doing, and not chance or damage from elsewhere.

use std::time::Duration;

use super::runner::{FinishedRun, Runner};
use super::{BrokenTest, Detection, Trial, TrialResult};
use crate::{Code, Request, RunKind, TestIndex};

const FAILURES_TO_KILL: usize = 2;
/// A test that fails by chance half of the time fails this often in a row once in a million.
const FAILURES_OF_A_FLAKY_TEST: usize = 20;
/// When a failure does not repeat, the test runs without the mutant, to see whether it is flaky. It runs for about
/// `CONTROL_TIME`, but at least twice and at most this often.
const MOST_CONTROLS: usize = 30;
const CONTROL_TIME: Duration = Duration::from_millis(500);
/// A test's detections are believed once the test has passed this often. A test that fails half of the time passes this
/// often, after its two traced runs, once in a thousand.
const PASSES_TO_BELIEVE: usize = 8;
/// A slow test is vetted with fewer runs: one, and as many more as fit into this time.
const VETTING_TIME: Duration = Duration::from_millis(250);
/// A test is broken once it has failed without any mutant for this long, and this often.
const RECOVERY_TIME: Duration = Duration::from_secs(3);
const RECOVERY_TRIES: u32 = 8;
/// The wait between two tries. A test that uses a server waits longer, since the server may be restarting.
const RECOVERY_PAUSE: Duration = Duration::from_millis(20);

/// How often in a row tests must fail under a mutant to kill it.
pub(super) fn failures_to_kill(has_flaky_test: bool) -> usize {
    if has_flaky_test { FAILURES_OF_A_FLAKY_TEST } else { FAILURES_TO_KILL }
}

/// What is known of a suspect before it is examined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Suspicion {
    /// The test has failed once. That counts towards the failures that it needs.
    FailedOnce,
    /// The test has only passed a tight limit, or its earlier failures do not count.
    Unproved,
}

/// What a closer look at a suspect shows.
pub(super) enum Examination {
    Detected(Detection),
    /// The test fails on the usual stack, but passes on a deep one. Plain code has smaller frames, so only the plain
    /// edit can show what `cargo test` would do.
    OverflowsUsualStack,
    Nothing,
}

impl Runner<'_> {
    /// Examines the last of `tests`, which did not pass in a process where the others ran before it.
    pub(super) async fn examine(self, tests: &[TestIndex], suspicion: Suspicion) -> TrialResult<Examination> {
        let suspect = &tests[tests.len() - 1..];
        match self.confirm(suspect, suspicion).await? {
            Some(detection) => Ok(Examination::Detected(detection)),
            None if suspicion == Suspicion::FailedOnce => self.explain_single_failure(tests).await,
            None => Ok(Examination::Nothing),
        }
    }

    /// Shows that the last of `tests` detects the mutant. The tests must go on failing with the mutant, and must still
    /// pass without it.
    pub(super) async fn confirm(self, tests: &[TestIndex], mut suspicion: Suspicion) -> TrialResult<Option<Detection>> {
        let suspect = tests[tests.len() - 1];
        loop {
            // The server may have been away when the test failed.
            if self.suite[suspect].uses_server {
                self.trial.passes_at_once(suspect).await?;
            }
            let is_flaky = tests.iter().any(|&test| self.trial.is_flaky(test));
            let Some(failure) = self.fail_repeatedly(tests, suspicion, is_flaky).await else { return Ok(None) };
            // The test may have broken for good, or something that it uses may have been spoilt.
            if is_flaky || self.suite[suspect].can_be_disturbed() {
                let has_passed_at_once = self.trial.passes_at_once(suspect).await?;
                if !has_passed_at_once && !is_flaky {
                    // The test has only now shown itself to be flaky, so it must fail more often.
                    suspicion = Suspicion::Unproved;
                    continue;
                }
            }
            return Ok(Some(Detection::by(suspect, failure)));
        }
    }

    /// Returns a run that shows how the tests detect the mutant, unless they pass in any run. A failure is preferred to
    /// a passed limit.
    async fn fail_repeatedly(self, tests: &[TestIndex], suspicion: Suspicion, is_flaky: bool) -> Option<FinishedRun> {
        let earlier_failures = usize::from(suspicion == Suspicion::FailedOnce);
        let mut best = None;
        let mut kind = RunKind::Final;
        for _ in earlier_failures..failures_to_kill(is_flaky) {
            let run = self.run(tests, kind).await;
            if run.passed() {
                return None;
            }
            if run.failed() {
                best = Some(run);
                continue;
            }
            best.get_or_insert(run);
            if !is_flaky {
                break;
            }
            // A flaky test must hang every time. To see that, tight limits are enough.
            kind = RunKind::Screening;
        }
        best
    }

    /// The last of `tests` failed after the others, but then passed alone on a deep stack. The cause is flakiness, the
    /// size of the stack, or state that the earlier tests left.
    async fn explain_single_failure(self, tests: &[TestIndex]) -> TrialResult<Examination> {
        let (&suspect, earlier_tests) = tests.split_last().expect("a batch has a test");
        let controls = runs_within(CONTROL_TIME, self.suite[suspect].usage.wall).clamp(2, MOST_CONTROLS);
        if !self.trial.is_steady(suspect, controls).await? {
            return Ok(Examination::Nothing);
        }
        if self.is_woven() && self.run(&[suspect], RunKind::Single).await.failed() {
            return Ok(Examination::OverflowsUsualStack);
        }
        if earlier_tests.is_empty() {
            return Ok(Examination::Nothing);
        }
        if !self.without_mutant().run(tests, RunKind::Final).await.passed() {
            self.trial.shared.reliability.borrow_mut().isolate(self.suite[suspect].program);
            return Ok(Examination::Nothing);
        }
        if self.policy.runs_every_test() {
            // An earlier test may have failed too. The process then fails, whatever the suspect does.
            for &earlier in earlier_tests {
                if !self.run(&[earlier], RunKind::Final).await.passed() {
                    return Ok(Examination::Nothing);
                }
            }
        }
        Ok(self.confirm(tests, Suspicion::Unproved).await?.map_or(Examination::Nothing, Examination::Detected))
    }
}

impl Trial {
    /// Runs a test that has detected some mutant, without any mutant, to expose it if it is flaky.
    pub async fn vet(&self, test: TestIndex) -> TrialResult<()> {
        let missing_passes = PASSES_TO_BELIEVE.saturating_sub(self.shared.reliability.borrow().passes(test));
        let affordable = 1 + runs_within(VETTING_TIME, self.shared.suite[test].usage.wall);
        // However often the test has passed, it may have broken since. So it runs at least once.
        self.is_steady(test, missing_passes.clamp(1, affordable)).await?;
        Ok(())
    }

    /// Whether a test is not known to be flaky, and passes this often without the mutant.
    async fn is_steady(&self, test: TestIndex, runs: usize) -> TrialResult<bool> {
        for _ in 0..runs {
            if self.is_flaky(test) || !self.passes_at_once(test).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Runs a test without the mutant until it passes, and says whether the first try did. A test that needs more tries
    /// is marked as flaky. A test that does not recover is an error.
    pub(super) async fn passes_at_once(&self, test: TestIndex) -> TrialResult<bool> {
        let started = self.mailbox.elapsed();
        let mut failures = 0;
        loop {
            let run = self.runner(Code::Original).run(&[test], RunKind::Final).await;
            if run.passed() {
                return Ok(failures == 0);
            }
            self.shared.reliability.borrow_mut().mark_flaky(test);
            failures += 1;
            if failures >= RECOVERY_TRIES && self.mailbox.elapsed() - started >= RECOVERY_TIME {
                let suspects = self.shared.reliability.borrow().mutants_before_failure(test);
                return Err(BrokenTest { test, output: run.seen.output, suspects });
            }
            let uses_server = self.shared.suite[test].uses_server;
            let pause = if uses_server { RECOVERY_TIME / RECOVERY_TRIES } else { RECOVERY_PAUSE };
            self.mailbox.ask(Request::Wait(pause)).await;
        }
    }
}

/// How many runs of a test fit into some time.
fn runs_within(time: Duration, one_run: Duration) -> usize {
    (time.as_micros() / one_run.as_micros().max(1)) as usize
}
