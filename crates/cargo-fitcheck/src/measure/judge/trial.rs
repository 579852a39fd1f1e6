//! One mutant meets its tests, until one of them is shown to detect it.
//!
//! Tests are first screened, several to a process. A failure there is only a suspicion: it counts
//! once that test has failed again by itself. Steps are counted exactly, so one run shows that a lone test hangs.

use std::collections::BTreeSet;

use anyhow::Result;
use fitcheck_sandbox::Resource;
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::weave::Trigger;

use super::confirm::Finding;
use super::limits::Stage;
use super::order::{History, LARGEST_BUDGET, Queue, further_chances};
use super::{Allowance, Judge, Verdict};
use crate::build::{Binaries, Program};
use crate::measure::harness::{Arming, Digest, Ran, TestResult, Worker};
use crate::measure::trace::{Part, TestIndex};
use crate::project::Replacements;

/// Unoptimised code takes more calls than this to fill a stack.
const CALLS_THAT_FIT_A_STACK: u64 = 1_000;

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub judge: &'a Judge<'a>,
    pub mutant: Option<MutantIndex>,
    /// In the order of the suite's programs.
    pub programs: &'a [Program],
    /// Those of the mutant's own build, if the programs are from one.
    pub own_binaries: Option<&'a Binaries>,
    pub arming: Arming,
    pub allowance: Allowance,
    /// To be made in the tree, for tests that read or build the source.
    pub edit: Option<&'a Replacements<'a>>,
}

/// What came of a mutant's meeting with its tests.
#[derive(Default)]
pub struct Meeting {
    /// One for each test that detects the mutant: only the first, unless this is an audit.
    pub detections: Vec<Verdict>,
    /// The tests that may go another way with the plain edit than they went in the woven programs.
    pub doubted: Vec<TestIndex>,
    pub changes_value: Option<bool>,
    /// Some test came to the mutant's switch.
    pub was_run: bool,
    has_failed: bool,
    /// The first program that left files.
    first_writer: Option<usize>,
    /// The programs in which a test left something that the next test could find.
    stateful: BTreeSet<usize>,
}

impl<'a> Trial<'a> {
    pub fn unmutated(judge: &'a Judge<'a>) -> Self {
        let (programs, allowance) = (&judge.suite.programs, judge.allowance);
        Self { judge, mutant: None, programs, own_binaries: None, arming: Arming::Off, allowance, edit: None }
    }

    pub(super) fn is_woven(self) -> bool {
        self.own_binaries.is_none()
    }

    /// Gives `work` a trial without the mutant. Meanwhile a test that starts a binary by its path gets an unmutated one.
    pub(super) fn without_mutant<T>(self, work: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        let Some(own) = self.own_binaries else { return work(Self::unmutated(self.judge)) };
        self.judge.build.binaries.show()?;
        let result = work(Self::unmutated(self.judge));
        own.show()?;
        result
    }

    pub fn meet_all(
        self,
        worker: &mut Worker,
        tests: Vec<TestIndex>,
        history: &History,
        first: Option<TestIndex>,
    ) -> Result<Meeting> {
        let suite = self.judge.suite;
        let varying: Vec<TestIndex> = tests.iter().copied().filter(|&test| suite[test].trace.varies).collect();
        let run_whole: BTreeSet<usize> = tests
            .iter()
            .map(|&test| &suite[test])
            .filter(|test| test.part.is_whole())
            .map(|test| test.program)
            .collect();
        let mut meeting = worker.harness().minding_unseen_writes(|| {
            let queue = history.queue(suite, tests.clone()).starting_with(first);
            self.meet(worker, if self.judge.is_audit { queue } else { queue.without_repeats(suite) })
        })?;
        // A test that varies may have missed it only by chance.
        let mut is_inconclusive = meeting.has_failed || !meeting.was_run;
        for _ in 0..further_chances(suite, &varying) {
            if !is_inconclusive || !meeting.detections.is_empty() {
                break;
            }
            let again = self.meet(worker, history.queue(suite, varying.clone()))?;
            is_inconclusive = again.has_failed || !again.was_run;
            meeting.was_run |= again.was_run;
            (meeting.detections, meeting.changes_value) = (again.detections, None);
        }
        // Nextest runs no program whole, and keeps no order among them.
        if meeting.detections.is_empty() && worker.harness().nextest.is_none() {
            let stateful = &meeting.stateful - &run_whole;
            meeting.detections.extend(self.meet_leftovers(worker, meeting.first_writer, &stateful)?);
        }
        Ok(meeting)
    }

    pub fn meet(self, worker: &mut Worker, mut queue: Queue) -> Result<Meeting> {
        let is_isolated = |program| self.judge.doubts.lock().isolated.contains(&program);
        let (mut meeting, mut changes) = (Meeting::default(), Vec::new());
        while self.judge.wants_more(&meeting.detections)
            && let Some(batch) = queue.next_batch(self.judge.suite, is_isolated)
        {
            let stage =
                if batch.len() == 1 && self.judge.is_repeatable(batch[0]) { Stage::Alone } else { Stage::Screening };
            let ran = self.run(worker, &batch, stage)?;
            meeting.was_run |= self.ran_mutant(worker);
            meeting.has_failed |= ran.ending == TestResult::Failed;
            changes.push(self.changed_value(worker, &batch).filter(|_| ran.ending == TestResult::Passed));
            if ran.ending == TestResult::Passed {
                self.note_pass(&mut meeting, &batch, &ran);
            } else if let Some(verdict) = self.blame_part(worker, batch[0], &ran)? {
                meeting.detections.push(verdict);
            } else if (stage, ran.ending) == (Stage::Alone, TestResult::Exceeded(Resource::Steps)) {
                meeting.detections.push(Verdict::Timeout(batch[0], Resource::Steps));
            } else {
                let unrun = self.examine_suspects(worker, &mut meeting, &batch, &ran)?;
                queue.put_back(&batch[unrun..]);
            }
        }
        meeting.changes_value =
            if changes.contains(&Some(true)) { Some(true) } else { changes.into_iter().min().flatten() };
        Ok(meeting)
    }

    fn note_pass(self, meeting: &mut Meeting, batch: &[TestIndex], ran: &Ran) {
        let (suite, effects) = (self.judge.suite, &ran.outcome.effects);
        let program = suite[batch[0]].program;
        // Many tests always leave temporary files. Only those that the mutant adds are news to the later tests.
        let usual: usize = batch.iter().map(|&test| suite[test].trace.effects.left_temporaries).sum();
        let has_left_more = effects.left_temporaries > usual;
        if ran.left_files || has_left_more {
            meeting.first_writer = Some(meeting.first_writer.map_or(program, |first| first.min(program)));
        }
        // A mutant's own build has no marks that would show its use of state.
        let may_have_used_state = if self.is_woven() { ran.used_state } else { self.judge.build.woven.has_state };
        if may_have_used_state || has_left_more || effects.wrote_shared || !effects.temporaries.is_empty() {
            meeting.stateful.insert(program);
        }
        if self.may_have_had_more_stack(batch, ran.steps) {
            meeting.doubted.extend(batch);
        }
    }

    /// Whether tests that passed in these `steps` might overflow their stack with the plain edit.
    fn may_have_had_more_stack(self, tests: &[TestIndex], steps: u64) -> bool {
        let traces = || tests.iter().map(|&test| &self.judge.suite[test].trace);
        let traced: u64 = traces().map(|trace| trace.steps).sum();
        // The optimiser shrinks frames, and turns recursion into loops. A long test's steps vary for other reasons.
        let has_grown = steps > traced + if traced > LARGEST_BUDGET { traced } else { CALLS_THAT_FIT_A_STACK };
        self.is_woven() && (self.judge.is_optimised && has_grown || traces().any(|trace| trace.needs_deep_stack))
    }

    /// For a batch that did not pass. Returns the place of the first test in it that is still to be run.
    fn examine_suspects(
        self,
        worker: &mut Worker,
        meeting: &mut Meeting,
        batch: &[TestIndex],
        ran: &Ran,
    ) -> Result<usize> {
        let (results, is_audit) = (ran.results(&self.names(batch)), self.judge.is_audit);
        let mut suspects: Vec<usize> = (0..results.len()).filter(|&at| !results[at]).collect();
        // The one that was running when the process ended, or else the last.
        let last = results.len().min(batch.len() - 1);
        if suspects.is_empty() || is_audit && results.len() < batch.len() {
            suspects.push(last);
        }
        suspects.truncate(if is_audit { usize::MAX } else { 1 });
        for &at in &suspects {
            let was_seen_to_fail = results.get(at) == Some(&false);
            // A mutant's further kills need not be checked alone, unless tests can spoil each other.
            if was_seen_to_fail && !meeting.detections.is_empty() && self.judge.is_independent(batch[at]) {
                meeting.detections.push(Verdict::Killed(Some(batch[at])));
                continue;
            }
            match self.examine(worker, &batch[..=at], was_seen_to_fail || ran.ending == TestResult::Failed)? {
                Finding::Detected(verdict) => meeting.detections.push(verdict),
                Finding::NeedsPlainEdit => meeting.doubted.push(batch[at]),
                // It passed on a deep stack, after more steps than screening allows.
                Finding::Nothing if self.is_woven() && ran.ending == TestResult::Exceeded(Resource::Steps) => {
                    let again = self.run(worker, &batch[at..=at], Stage::Alone)?;
                    match again.ending {
                        TestResult::Passed => self.note_pass(meeting, &batch[at..=at], &again),
                        TestResult::Failed => meeting.doubted.push(batch[at]),
                        TestResult::Exceeded(_) => {}
                    }
                }
                Finding::Nothing => {}
            }
        }
        Ok(1 + if is_audit { last } else { suspects[0] })
    }

    /// Where a whole program did not pass, one of its tests usually shows why, and at less cost.
    fn blame_part(self, worker: &mut Worker, whole: TestIndex, ran: &Ran) -> Result<Option<Verdict>> {
        let (suite, whole) = (self.judge.suite, &self.judge.suite[whole]);
        let Some(name) = ran.first_unpassed().filter(|_| whole.part.is_whole() && !self.judge.is_audit) else {
            return Ok(None);
        };
        let part = Part::Named(name.to_owned());
        match suite.each_test().find(|(_, test)| test.program == whole.program && test.part == part) {
            Some((test, _)) => self.confirm(worker, &[test], usize::from(ran.ending == TestResult::Failed)),
            None => Ok(None),
        }
    }

    /// In the run that just ended. A mutant with its own build is taken to have run.
    fn ran_mutant(self, worker: &Worker) -> bool {
        if let Arming::Mutant(trigger) = self.arming { worker.has_reached(trigger.site) } else { true }
    }

    /// Compares the run that just ended with the traces of its tests.
    fn changed_value(self, worker: &Worker, tests: &[TestIndex]) -> Option<bool> {
        let Arming::Mutant(Trigger { watch: Some(site), .. }) = self.arming else { return None };
        let mut traced = tests.iter().map(|&test| self.judge.suite[test].trace.digest(site));
        Some(traced.try_fold(Digest::default(), |all, next| Some(all.then(next?)))? != worker.digest(site)?)
    }
}
