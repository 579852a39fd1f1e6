//! The trial of a mutant that is in the woven programs, behind a switch.

use std::collections::BTreeSet;

use super::own_build::SwitchedRuns;
use super::runner::Runner;
use super::screen::any_change;
use super::{Detection, OwnBuild, Trial, TrialResult, unexpected};
use crate::limits::UsualWork;
use crate::order::History;
use crate::{
    Assignment, Basis, BuildForecast, Code, InputId, Judgement, Killer, Method, Pass, Request, Response, RunKind,
    Switch, TestIndex, TestKind, Verdict,
};

const STACK_DOUBT: &str = "a test may overflow its stack, and woven or optimised code needs another amount of stack";
const LINE_DOUBT: &str = "a test depends on line numbers, which the mutant's switch moves";

pub(crate) enum SwitchedResult {
    Judged(Judgement),
    /// The woven programs may not behave as the plain edit would.
    NeedsOwnBuild(OwnBuild),
}

impl Trial {
    /// Finds out what the mutant would do to the build. Returns `None` if the woven programs can judge the mutant.
    async fn forecast_build(&self, mutant: &Assignment, switch: &Switch) -> Option<SwitchedResult> {
        let limits = self.shared.allowance.get().limits(&UsualWork::default(), RunKind::Final);
        let verdict = match self.mailbox.ask(Request::ForecastBuild(mutant.key.clone(), limits)).await {
            Response::Forecast(BuildForecast::Unchanged) => return None,
            Response::Forecast(BuildForecast::InDoubt { reason, changed_program }) => {
                let own_build = OwnBuild::against_all_tests(&reason).starting_with(changed_program);
                return Some(SwitchedResult::NeedsOwnBuild(own_build));
            }
            Response::Forecast(BuildForecast::Invalid(error)) => Verdict::Invalid(error),
            Response::Forecast(BuildForecast::TestsDoNotBuild(error)) => {
                Verdict::Killed(Killer::TestsDoNotBuild(error))
            }
            other => unexpected(&other),
        };
        Some(SwitchedResult::Judged(self.conclude(Method::Switched(switch.description.clone()), Vec::new(), verdict)))
    }

    /// `earlier` is a judgement from an earlier run, in which the mutant passed some of its tests. Those need not run again.
    pub async fn judge_switched(
        &self,
        mutant: &Assignment,
        switch: &Switch,
        history: &History,
        likely_detector: Option<TestIndex>,
        earlier: Option<&Judgement>,
    ) -> TrialResult<SwitchedResult> {
        if switch.may_change_build
            && let Some(result) = self.forecast_build(mutant, switch).await
        {
            return Ok(result);
        }
        let runner = self.runner(Code::Switched);
        let untried = |tests: &[TestIndex]| earlier.map_or_else(|| tests.to_vec(), |earlier| earlier.untried(tests));
        self.evidence.borrow_mut().runs = earlier.map(|earlier| earlier.evidence.runs.clone()).unwrap_or_default();
        let screening = runner.screen_thoroughly(&untried(&switch.tests_at_switch), history, likely_detector).await?;
        let mut detections = screening.detections;
        if runner.policy.wants_more(detections.len()) {
            let with_edit = Runner { shows_edit: true, ..runner };
            detections
                .extend(with_edit.screen(history.queue(runner.suite, &untried(&mutant.readers))).await?.detections);
        }

        if detections.is_empty() && !screening.stack_sensitive_tests.is_empty() {
            let mut basis = earlier.map(Judgement::whole_basis).unwrap_or_default();
            basis.add(&self.whole_basis());
            return Ok(self.doubt(STACK_DOUBT, screening.stack_sensitive_tests, switch, basis));
        }
        for detection in &detections {
            if !self.passes_with_unedited_copy(switch, detection).await {
                let all_tests: BTreeSet<TestIndex> =
                    switch.tests_at_switch.iter().chain(&*mutant.readers).copied().collect();
                let basis = Basis { inputs: [InputId::WHOLE_SOURCE].into(), ..Basis::default() };
                return Ok(self.doubt(LINE_DOUBT, all_tests.into_iter().collect(), switch, basis));
            }
        }

        // A test that varies may have run the edit now, although it did not when it was traced.
        let was_reached_only_now =
            switch.tests_seen_at_edit.is_empty() && screening.reached_switch && switch.is_at_edit;
        let reached_by = if was_reached_only_now { &switch.tests_at_edit } else { &switch.tests_seen_at_edit };
        let may_be_compiled_by_a_test = mutant.readers.iter().any(|&test| runner.suite[test].may_build_source);
        let is_covered = !reached_by.is_empty() || may_be_compiled_by_a_test || switch.is_run_by_build;
        let otherwise = if is_covered { Verdict::Survived } else { Verdict::Uncovered };
        let mut judgement = Judgement {
            reached_by: reached_by.to_vec(),
            changes_value: screening.changes_value,
            ..self.conclude(Method::Switched(switch.description.clone()), detections, otherwise)
        };
        if judgement.verdict.is_undetected() {
            self.set_passes(&mut judgement, mutant, earlier);
        } else if let Some(earlier) = earlier.filter(|_| runner.policy.runs_every_test()) {
            judgement.basis.add(&earlier.whole_basis());
        }
        Ok(SwitchedResult::Judged(judgement))
    }

    /// Divides the basis of an undetected mutant's judgement into passes. Runs that depend on each other make one pass.
    fn set_passes(&self, judgement: &mut Judgement, mutant: &Assignment, earlier: Option<&Judgement>) {
        let are_independent = mutant.readers.is_empty() && !self.has_left_anything.get();
        match self.mailbox.separate_passes().filter(|_| are_independent) {
            Some((passes, other_basis)) => (judgement.passes, judgement.basis) = (passes, other_basis),
            None if judgement.basis.tests.is_empty() => {}
            None => {
                let basis = std::mem::take(&mut judgement.basis);
                judgement.passes = vec![Pass { basis, changes_value: judgement.changes_value }];
            }
        }
        if let Some(earlier) = earlier {
            judgement.basis.add(&earlier.basis);
            judgement.passes.extend_from_slice(&earlier.passes);
        }
        let value_changes: Vec<Option<bool>> = judgement.passes.iter().map(|pass| pass.changes_value).collect();
        judgement.changes_value = any_change(&value_changes);
    }

    /// A mutated copy stands on one line, so `line!()` and `Location::caller()` give other values in it. A detection
    /// counts only if its test passes with a copy that has no edit.
    async fn passes_with_unedited_copy(&self, switch: &Switch, detection: &Detection) -> bool {
        let (Some(copy), Some(test)) = (switch.unedited_copy, detection.verdict.detector()) else { return true };
        if self.shared.reliability.borrow().faithful_copies.contains(&(copy, test)) {
            return true;
        }
        let passes = self.runner(Code::UneditedCopy).run(&[test], RunKind::Final).await.passed();
        if passes {
            self.shared.reliability.borrow_mut().faithful_copies.insert((copy, test));
        }
        passes
    }

    /// Sends the mutant to a build of its own, where only the `doubtful_tests` must run again.
    fn doubt(&self, reason: &str, doubtful_tests: Vec<TestIndex>, switch: &Switch, basis: Basis) -> SwitchedResult {
        let earlier = SwitchedRuns { records: self.evidence.take().runs, basis };
        let first_test = doubtful_tests.first().map(|&test| &self.shared.suite[test]);
        let first_program = first_test.filter(|test| test.kind != TestKind::Doctest).map(|test| test.program);
        let own_build = OwnBuild::to_settle_doubt(reason, doubtful_tests, switch, earlier);
        SwitchedResult::NeedsOwnBuild(own_build.starting_with(first_program))
    }
}
