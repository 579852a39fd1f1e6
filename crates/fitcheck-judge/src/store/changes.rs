//! Carries the store over a change to the project. The owner takes these steps, in this order:
//!
//! 1. [`Store::set_aside_all`], as soon as anything may have changed. No verdict counts any more.
//! 2. [`Store::forget_dependents`] or [`Store::forget_all`], once it knows which inputs have changed.
//! 3. [`Store::set_tests`], with the new trace.
//! 4. [`Store::take_back`], for each mutant that the run wants. The verdicts that are complete count again.
//!
//! The judge then does what is missing. An undetected mutant that has kept its judgement meets only the tests that are
//! new to it, and those whose passes it has lost.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Explained, Explanation, Record, Store, TestRecord, positions_by_key, stands};
use crate::{
    Assignment, Basis, Code, InputId, Inputs, Judgement, Killer, Method, MutantKey, Policy, Route, TestIndex,
    TestResult, Verdict,
};

impl Store {
    pub fn set_aside_all(&mut self) {
        for record in self.records.values_mut() {
            Arc::make_mut(record).is_set_aside = true;
        }
    }

    /// Every input that some stored fact rests on.
    pub fn inputs_in_use(&self) -> Inputs {
        let of_tests = self.tests.iter().map(|test| &test.inputs);
        let judgements = self.records.values().map(|record| &record.judgement);
        let of_passes = judgements.clone().flat_map(|judgement| &judgement.passes).map(|pass| &pass.basis.inputs);
        let of_judgements = judgements.map(|judgement| &judgement.basis.inputs).chain(of_passes);
        let of_explanations = self.explanations.values().map(|explained| &explained.inputs);
        let mut in_use = Inputs::new();
        for inputs in of_tests.chain(of_judgements).chain(of_explanations) {
            in_use.extend(inputs);
        }
        in_use
    }

    /// Forgets the facts that rest on a `changed` input. Returns each mutant that lost its verdict, with one such input.
    pub fn forget_dependents(&mut self, changed: &Inputs) -> Vec<(MutantKey, InputId)> {
        let first_changed = |inputs: &Inputs| inputs.intersection(changed).next().copied();
        let by_test: Vec<Option<InputId>> = self.tests.iter().map(|test| first_changed(&test.inputs)).collect();
        let cause = |basis: &Basis| {
            first_changed(&basis.inputs).or_else(|| basis.tests.iter().find_map(|test| by_test[test.0]))
        };
        let records = self.records.iter();
        let stale: Vec<_> =
            records.filter_map(|(mutant, it)| Some((mutant.clone(), cause(&it.judgement.whole_basis())?))).collect();
        for (mutant, _) in &stale {
            match self.records.get_mut(mutant).filter(|record| cause(&record.judgement.basis).is_none()) {
                Some(record) => Arc::make_mut(record).forget_passes(|basis| cause(basis).is_some()),
                None => self.forget_judgement(mutant),
            }
        }
        // Nothing rests on a changed test any more, and the change may have cured its flakiness.
        for (test, _) in self.tests.iter_mut().zip(by_test).filter(|(_, cause)| cause.is_some()) {
            test.inputs.clear();
            test.is_flaky = false;
        }
        self.forget_explanations(|_, _, inputs| first_changed(inputs).is_some());
        stale
    }

    /// Forgets every fact, after a change that any test may notice.
    pub fn forget_all(&mut self) {
        for mutant in self.records.keys().cloned().collect::<Vec<_>>() {
            self.forget_judgement(&mutant);
        }
        self.tests.clear();
        self.explanations.clear();
    }

    /// Forgets all about the mutants that the project no longer has.
    pub fn keep_only(&mut self, exists: impl Fn(&MutantKey) -> bool) {
        self.records.retain(|mutant, _| exists(mutant));
        self.earlier_detectors.retain(|mutant, _| exists(mutant));
        self.forget_explanations(|mutant, _, _| !exists(mutant));
    }

    /// The witnesses that stay no longer claim to kill the mutants whose explanations go.
    pub fn forget_explanations(&mut self, is_stale: impl Fn(&MutantKey, &Explanation, &Inputs) -> bool) {
        let stale = self.explanations.extract_if(.., |mutant, it| is_stale(mutant, &it.explanation, &it.inputs));
        let stale: BTreeSet<MutantKey> = stale.map(|(mutant, _)| mutant).collect();
        for explained in self.explanations.values_mut() {
            let has_stale_claim = |kills: &[MutantKey]| kills.iter().any(|mutant| stale.contains(mutant));
            if matches!(&explained.explanation, Explanation::Witness(witness) if has_stale_claim(&witness.kills))
                && let Explained { explanation: Explanation::Witness(witness), .. } = Arc::make_mut(explained)
            {
                witness.kills.retain(|mutant| !stale.contains(mutant));
            }
        }
    }

    /// The test that killed the mutant is tried first next time. A test that hung is not, since a hang is slow to show.
    fn forget_judgement(&mut self, mutant: &MutantKey) {
        if let Some(record) = self.records.remove(mutant)
            && let Verdict::Killed(Killer::Test(test)) = record.judgement.verdict
        {
            self.earlier_detectors.insert(mutant.clone(), self.tests[test.0].key.clone());
        }
    }

    /// Replaces the tests by those of a new trace. Tests are matched by their keys. Returns the mutants that lose their
    /// verdicts, because a test behind them is gone, is now flaky, or now takes another number of steps.
    pub fn set_tests(&mut self, mut tests: Vec<TestRecord>) -> Vec<MutantKey> {
        let positions = positions_by_key(&tests);
        let mut new_positions: Vec<Option<TestIndex>> = Vec::new();
        for old in &self.tests {
            // This catches a change that no input shows, such as a moved line that a dependency's macro can see.
            let acts_alike =
                |new: &TestRecord| new.steps == old.steps || new.varies || old.varies || new.is_whole_program;
            let position = positions.get(&old.key).copied().filter(|position| acts_alike(&tests[position.0]));
            if let Some(TestIndex(position)) = position {
                tests[position].is_flaky |= old.is_flaky;
                // A test that varies may have used other inputs when the stored verdicts were found.
                tests[position].inputs.extend(&old.inputs);
            }
            new_positions.push(position);
        }
        if new_positions.iter().flatten().count() < tests.len() {
            self.set_aside_all();
        }
        let mut stale = Vec::new();
        for (mutant, record) in &mut self.records {
            let judgement = &mut Arc::make_mut(record).judgement;
            if !judgement.renumber_tests(|test| new_positions[test.0]) || !stands(judgement, &tests) {
                stale.push(mutant.clone());
            }
        }
        self.records.retain(|mutant, _| stale.binary_search(mutant).is_err());
        self.tests = tests;
        stale
    }

    /// Lets a judgement that was set aside count again, unless the mutant must now meet further tests.
    pub fn take_back(&mut self, assignment: &Assignment) {
        let test_count = self.tests.len();
        let Some(record) = self.records.get_mut(&assignment.key).filter(|record| record.is_set_aside) else { return };
        let Record { judgement, judged_for, is_set_aside, has_lost_passes, .. } = Arc::make_mut(record);
        // The mutant is now judged in another way, or was settled by a build that now says otherwise.
        if !assignment.inputs.is_subset(&judgement.basis.inputs) || judgement.evidence.method == Method::NotRun {
            self.forget_judgement(&assignment.key);
            return;
        }
        let has_untried_test = !judgement.untried(&assignment.tests_to_meet(test_count)).is_empty();
        *is_set_aside = *has_lost_passes || has_untried_test && judgement.verdict.is_undetected();
        if has_untried_test && judgement.verdict.is_detected() {
            judged_for.policy = Policy::FirstDetector;
        }
        if let Route::Switch(switch) = &assignment.route
            && judgement.verdict.is_detected()
            && !judgement.reached_by.is_empty()
        {
            judgement.reached_by = switch.tests_seen_at_edit.to_vec();
        }
    }

    /// Stores a verdict that the build has given. Returns whether an earlier run had found the same.
    pub fn settle(&mut self, mutant: &MutantKey, verdict: Verdict, inputs: Inputs) -> bool {
        let was_known = self.records.get(mutant).is_some_and(|record| record.judgement.verdict == verdict);
        let mut judgement = Judgement::without_runs(verdict);
        judgement.basis.inputs = inputs;
        self.record(mutant, judgement);
        was_known
    }

    /// The earlier judgement of an undetected mutant that must now meet further tests. The passes behind it still hold.
    pub(crate) fn judgement_to_build_on(&self, mutant: &MutantKey) -> Option<&Judgement> {
        let record = self.records.get(mutant).filter(|record| record.is_set_aside && !self.lacks_values(record))?;
        let is_switched = matches!(record.judgement.evidence.method, Method::Switched(_));
        Some(&record.judgement).filter(|judgement| is_switched && judgement.verdict.is_undetected())
    }
}

impl Record {
    fn forget_passes(&mut self, is_stale: impl Fn(&Basis) -> bool) {
        (self.is_set_aside, self.has_lost_passes) = (true, true);
        let Judgement { passes, evidence, .. } = &mut self.judgement;
        passes.retain(|pass| !is_stale(&pass.basis));
        evidence.runs.clear();
        for pass in passes {
            let tests: Vec<TestIndex> = pass.basis.tests.iter().copied().collect();
            evidence.add_run(Code::Switched, &tests, TestResult::Passed);
        }
    }
}
