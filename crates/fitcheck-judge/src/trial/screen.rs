//! Runs a mutant's tests, several to a process, until one of them is shown to detect the mutant.
//!
//! A failure in such a batch is only a suspicion, which `confirm` then examines. Steps are counted exactly, so one run
//! is enough to show that a single test hangs.

use fitcheck_sandbox::Resource;

use super::confirm::{Examination, Suspicion};
use super::runner::{FinishedRun, Runner};
use super::{Detection, TrialResult};
use crate::order::{History, LARGEST_BUDGET, Queue, affordable_reruns};
use crate::{Killer, Observation, Request, RunKind, TestIndex, TestKind};

/// Unoptimised code needs more calls than this to fill a stack.
const CALLS_THAT_FIT_A_STACK: u64 = 1_000;

/// What came of running a mutant's tests.
#[derive(Default)]
pub(super) struct Screening {
    /// One for each test that detects the mutant. Only an audit looks for more than one.
    pub detections: Vec<Detection>,
    /// The tests whose result depends on the size of stack frames, and so may differ with the plain edit.
    pub stack_sensitive_tests: Vec<TestIndex>,
    /// Whether the switched expression had another value in some test that passed, if that is known.
    pub changes_value: Option<bool>,
    /// Some test came to the mutant's switch.
    pub reached_switch: bool,
    /// Some batch failed, whether or not the failure was then confirmed.
    has_failed: bool,
}

impl Runner<'_> {
    /// Tries every way in which `tests` could detect the mutant. `likely_detector` runs first.
    pub(super) async fn screen_thoroughly(
        self,
        tests: &[TestIndex],
        history: &History,
        likely_detector: Option<TestIndex>,
    ) -> TrialResult<Screening> {
        let new_queue = || {
            let mut queue = history.queue(self.suite, tests);
            if let Some(test) = likely_detector {
                queue.start_with(test);
            }
            if !self.policy.runs_every_test() {
                queue.leave_tests_to_their_programs(self.suite);
            }
            queue
        };
        let reliability = &self.trial.shared.reliability;
        let may_have_unseen_writer = self.suite.hides_writes && !reliability.borrow().has_unseen_writer;
        let mut screening = self.screen(new_queue()).await?;
        if may_have_unseen_writer && self.trial.ask_whether(Request::FindUnseenWrites).await {
            // Those runs may have been disturbed by others. From now on, each run has the test tree to itself.
            reliability.borrow_mut().has_unseen_writer = true;
            screening = self.screen(new_queue()).await?;
        }

        self.rerun_varying_tests(tests, history, &mut screening).await?;

        if screening.detections.is_empty() && !self.suite.uses_nextest {
            screening.detections.extend(self.run_with_leftovers(tests).await?);
        }
        Ok(screening)
    }

    /// A test that varies can miss a mutant by chance. If no test came to the switch, or a failure did not repeat, such
    /// tests get a few more runs.
    async fn rerun_varying_tests(
        self,
        tests: &[TestIndex],
        history: &History,
        screening: &mut Screening,
    ) -> TrialResult<()> {
        let varying: Vec<TestIndex> = tests.iter().copied().filter(|&test| self.suite[test].varies).collect();
        let is_inconclusive =
            |round: &Screening| round.detections.is_empty() && (round.has_failed || !round.reached_switch);
        let mut wants_rerun = is_inconclusive(screening);
        for _ in 0..affordable_reruns(self.suite, &varying) {
            if !wants_rerun {
                break;
            }
            let rerun = self.screen(history.queue(self.suite, &varying)).await?;
            wants_rerun = is_inconclusive(&rerun);
            screening.reached_switch |= rerun.reached_switch;
            screening.detections = rerun.detections;
            screening.changes_value = None;
        }
        Ok(())
    }

    /// Runs the tests of a queue in batches, and follows up each batch that does not pass.
    pub(super) async fn screen(self, mut queue: Queue) -> TrialResult<Screening> {
        let mut screening = Screening::default();
        let mut value_changes = Vec::new();
        while self.policy.wants_more(screening.detections.len())
            && let Some(batch) = self.next_batch(&mut queue)
        {
            let is_single = batch.len() == 1 && self.is_repeatable(batch[0]);
            let run = self.run(&batch, if is_single { RunKind::Single } else { RunKind::Screening }).await;
            screening.reached_switch |= run.seen.reached_switch || !self.is_woven();
            screening.has_failed |= run.failed();
            value_changes.push(if run.passed() { run.seen.changed_value } else { None });
            if run.passed() {
                self.check_pass(&mut screening, &batch, &run.seen);
            } else if let Some(detection) = self.blame_part_of_program(batch[0], &run).await? {
                screening.detections.push(detection);
            } else if is_single && run.ran_out_of(Resource::Steps) {
                screening.detections.push(Detection::by(batch[0], run));
            } else {
                let follow_up = self.policy.follow_up(&run.seen.passes, batch.len());
                for position in follow_up.suspects {
                    self.examine_suspect(&mut screening, &batch[..=position], &run).await?;
                }
                queue.put_back(&batch[follow_up.first_unfinished..]);
            }
        }
        screening.changes_value = any_change(&value_changes);
        Ok(screening)
    }

    fn next_batch(self, queue: &mut Queue) -> Option<Vec<TestIndex>> {
        queue.next_batch(self.suite, self.trial.shared.reliability.borrow().isolated_programs())
    }

    /// Whether a test does the same in each run, as far as is known.
    fn is_repeatable(self, test: TestIndex) -> bool {
        let facts = &self.suite[test];
        facts.kind != TestKind::WholeProgram && !facts.varies && !facts.can_be_disturbed() && !self.trial.is_flaky(test)
    }

    /// Whether a test's failure can be believed even though other tests ran before it in the process.
    fn is_independent(self, test: TestIndex) -> bool {
        let facts = &self.suite[test];
        !self.suite.stateful_programs.contains(&facts.program)
            && !facts.can_be_disturbed()
            && !self.trial.is_flaky(test)
    }

    /// Notes a batch whose pass is in doubt.
    fn check_pass(self, screening: &mut Screening, batch: &[TestIndex], seen: &Observation) {
        if self.is_woven() && self.plain_edit_may_overflow(batch, seen.steps) {
            screening.stack_sensitive_tests.extend(batch);
        }
    }

    /// Whether tests that passed in the woven programs, in this many steps, might overflow the stack with the plain edit.
    fn plain_edit_may_overflow(self, tests: &[TestIndex], steps: u64) -> bool {
        if tests.iter().any(|&test| self.suite[test].needs_deep_stack) {
            return true;
        }
        // The optimiser shrinks frames, and turns recursion into loops. A slow test's steps vary for other reasons too.
        let usual_steps = self.usual_work(tests).steps;
        let harmless_growth = if usual_steps > LARGEST_BUDGET { usual_steps } else { CALLS_THAT_FIT_A_STACK };
        self.suite.is_optimised && steps > usual_steps + harmless_growth
    }

    /// Examines the last of `tests`. They are the start of the batch whose `run` did not pass.
    async fn examine_suspect(
        self,
        screening: &mut Screening,
        tests: &[TestIndex],
        run: &FinishedRun,
    ) -> TrialResult<()> {
        let position = tests.len() - 1;
        let suspect = tests[position];
        let was_seen_to_fail = run.seen.passes.get(position) == Some(&false);
        // Once the mutant is detected, further failures need no run of their own, unless tests can disturb each other.
        if was_seen_to_fail && !screening.detections.is_empty() && self.is_independent(suspect) {
            screening.detections.push(Detection::kill(Killer::Test(suspect), String::new()));
            return Ok(());
        }
        let suspicion = if was_seen_to_fail || run.failed() { Suspicion::FailedOnce } else { Suspicion::Unproved };
        match self.examine(tests, suspicion).await? {
            Examination::Detected(detection) => screening.detections.push(detection),
            Examination::OverflowsUsualStack => screening.stack_sensitive_tests.push(suspect),
            // The test took more steps than screening allows, and has so far passed only on a deep stack.
            Examination::Nothing if self.is_woven() && run.ran_out_of(Resource::Steps) => {
                let on_usual_stack = self.run(&[suspect], RunKind::Single).await;
                if on_usual_stack.passed() {
                    self.check_pass(screening, &[suspect], &on_usual_stack.seen);
                } else if on_usual_stack.failed() {
                    screening.stack_sensitive_tests.push(suspect);
                }
            }
            Examination::Nothing => {}
        }
        Ok(())
    }

    /// When a whole program does not pass, one of its tests usually detects the mutant by itself, and at less cost.
    async fn blame_part_of_program(self, test: TestIndex, run: &FinishedRun) -> TrialResult<Option<Detection>> {
        if self.suite[test].kind != TestKind::WholeProgram || self.policy.runs_every_test() {
            return Ok(None);
        }
        let name = run.seen.first_unpassed.as_deref();
        let Some(part) = name.and_then(|name| self.suite.named_test(self.suite[test].program, name)) else {
            return Ok(None);
        };
        self.confirm(&[part], if run.failed() { Suspicion::FailedOnce } else { Suspicion::Unproved }).await
    }
}

/// One batch that changed a value is enough for a yes. A no needs every batch to be known not to have changed one.
pub(super) fn any_change(batches: &[Option<bool>]) -> Option<bool> {
    if batches.contains(&Some(true)) {
        Some(true)
    } else if batches.is_empty() || batches.contains(&None) {
        None
    } else {
        Some(false)
    }
}
