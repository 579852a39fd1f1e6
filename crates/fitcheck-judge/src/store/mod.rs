//! The facts that runs have found about mutants and tests, under keys that stay the same from run to run.
//!
//! The store keeps these invariants:
//!
//! - [`Store::verdict`] is the final word on a mutant. No reader works out a verdict for itself.
//! - No detection rests on a flaky test, unless the trial knew that the test was flaky.
//! - Each [`TestIndex`] in the store is a position in [`Store::tests`].
//!
//! The store does not know whether the project has changed. `changes` has the steps that its owner must take if it has.

mod changes;
mod explanation;
mod needs;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Inputs, Judgement, Method, MutantKey, TestIndex, TestKey, Verdict};
pub use explanation::{Explanation, Home, HomeModule, NoWitnessCause, Placement, TestEdit, Witness};
pub use needs::{Explaining, Needs, SearchOptions};

/// Cloning a store is cheap, because the clones share their records.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Store {
    needs: Needs,
    tests: Vec<TestRecord>,
    records: BTreeMap<MutantKey, Arc<Record>>,
    /// An explanation outlasts its mutant's judgement, since it does not rest on the tests.
    explanations: BTreeMap<MutantKey, Arc<Explained>>,
    /// For mutants whose verdicts were forgotten, the test that detected each. Such a test is worth trying first.
    earlier_detectors: BTreeMap<MutantKey, TestKey>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestRecord {
    pub key: TestKey,
    /// The name as the test's program prints it.
    pub name: String,
    /// The test's time alone in a process, without any mutant.
    pub duration: Duration,
    /// The record stands for all the tests of a program, run together.
    pub is_whole_program: bool,
    /// The test both passed and failed without any mutant.
    pub is_flaky: bool,
    /// Two runs of the test took different paths.
    pub varies: bool,
    pub steps: u64,
    /// All that the test uses without any mutant.
    pub inputs: Inputs,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Record {
    judgement: Judgement,
    /// The needs of the run that made the judgement.
    judged_for: Needs,
    /// The detectors have since passed without any mutant, often enough to be believed.
    is_vetted: bool,
    /// The project has changed, and no trace has yet shown whether the judgement is complete. Until then it counts as missing.
    is_set_aside: bool,
    /// The verdict no longer holds. The passes that are left serve only as a start for the next trial.
    has_lost_passes: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Explained {
    explanation: Explanation,
    /// The needs of the run that found the explanation.
    found_for: Needs,
    /// The verdict that was explained. It decides which proofs are tried.
    verdict: Verdict,
    inputs: Inputs,
}

impl Store {
    pub fn needs(&self) -> Needs {
        self.needs
    }

    /// Starts a run. The needs decide which of the stored facts count, and which are missing.
    pub fn set_needs(&mut self, needs: Needs) {
        self.needs = needs;
    }

    /// The final verdict on a mutant. A proof of equivalence overrides what the tests showed.
    pub fn verdict(&self, mutant: &MutantKey) -> Option<Verdict> {
        match self.explanation(mutant) {
            Some(Explanation::Equivalent(proof)) => Some(Verdict::Equivalent(proof.clone())),
            _ => self.judgement(mutant).map(|judgement| judgement.verdict.clone()),
        }
    }

    /// What the tests showed about a mutant.
    pub fn judgement(&self, mutant: &MutantKey) -> Option<&Judgement> {
        self.current(mutant).map(|record| &record.judgement)
    }

    fn current(&self, mutant: &MutantKey) -> Option<&Record> {
        self.records.get(mutant).map(Arc::as_ref).filter(|record| !record.is_set_aside)
    }

    /// A mutant's explanation, if it has one that suits this run's needs.
    pub fn explanation(&self, mutant: &MutantKey) -> Option<&Explanation> {
        let Explained { explanation, found_for, verdict, .. } = &**self.explanations.get(mutant)?;
        let is_for_this_verdict = self.judgement(mutant)?.verdict == *verdict;
        (is_for_this_verdict && self.needs.accepts_explanation_for(found_for)).then_some(explanation)
    }

    /// Whether the stored judgement of a mutant is all that this run needs for its verdict.
    pub fn has_enough_for_verdict(&self, mutant: &MutantKey) -> bool {
        let Some(record) = self.current(mutant) else { return false };
        let lacks_detectors = record.judgement.verdict.is_detected() && record.judged_for.policy < self.needs.policy;
        !lacks_detectors
    }

    /// Whether a mutant's tests must run. A survivor's tests also run again if only this run compares values, so that
    /// the survivor is diagnosed as in a fresh run. Its verdict stays meanwhile.
    pub fn needs_judging(&self, mutant: &MutantKey) -> bool {
        self.current(mutant).is_some_and(|record| self.lacks_values(record)) || !self.has_enough_for_verdict(mutant)
    }

    fn lacks_values(&self, record: &Record) -> bool {
        record.judgement.verdict == Verdict::Survived
            && matches!(record.judgement.evidence.method, Method::Switched(_))
            && self.needs.explaining == Explaining::Everything
            && record.judged_for.explaining != Explaining::Everything
    }

    pub fn needs_explaining(&self, mutant: &MutantKey) -> bool {
        self.needs.explaining != Explaining::Nothing
            && self.judgement(mutant).is_some_and(|judgement| judgement.verdict.is_undetected())
            && self.explanation(mutant).is_none()
    }

    /// Whether this run needs nothing more for a mutant.
    pub fn is_complete(&self, mutant: &MutantKey) -> bool {
        !self.needs_judging(mutant) && !self.needs_explaining(mutant) && self.unvetted_detectors(mutant).is_empty()
    }

    /// Stores a judgement in place of any earlier one. Returns false, and stores nothing, if one of its detectors has
    /// turned out to be flaky during the trial.
    pub fn record(&mut self, mutant: &MutantKey, judgement: Judgement) -> bool {
        if !stands(&judgement, &self.tests) {
            return false;
        }
        let record =
            Record { judgement, judged_for: self.needs, is_vetted: false, is_set_aside: false, has_lost_passes: false };
        self.records.insert(mutant.clone(), Arc::new(record));
        self.earlier_detectors.remove(mutant);
        true
    }

    /// Adds an explanation to a mutant's judgement. It holds for as long as its `inputs` stay the same.
    pub fn explain(&mut self, mutant: &MutantKey, explanation: Explanation, inputs: Inputs) {
        if let Some(verdict) = self.judgement(mutant).map(|judgement| judgement.verdict.clone()) {
            let explained = Explained { explanation, found_for: self.needs, verdict, inputs };
            self.explanations.insert(mutant.clone(), Arc::new(explained));
        }
    }

    /// Puts a notice in place of all that the detecting tests printed.
    pub fn withhold_outputs(&mut self, notice: &str) {
        for record in self.records.values_mut().filter(|record| !record.judgement.evidence.output.is_empty()) {
            Arc::make_mut(record).judgement.evidence.output = notice.to_owned();
        }
    }

    pub fn tests(&self) -> &[TestRecord] {
        &self.tests
    }

    pub(crate) fn flaky_tests(&self) -> BTreeSet<TestIndex> {
        (0..self.tests.len()).filter(|&test| self.tests[test].is_flaky).map(TestIndex).collect()
    }

    /// Withdraws the verdicts that trusted this test, and returns their mutants.
    pub fn mark_flaky(&mut self, test: TestIndex) -> Vec<MutantKey> {
        self.tests[test.0].is_flaky = true;
        let withdrawn = self.records.extract_if(.., |_, record| !stands(&record.judgement, &self.tests));
        withdrawn.map(|(mutant, _)| mutant).collect()
    }

    /// For a test that has broken for good. It may have been broken already when it seemed to detect a mutant.
    pub(crate) fn withdraw_detections_by(&mut self, test: TestIndex) {
        self.records.retain(|_, record| !record.judgement.detectors.contains(&test));
    }

    pub(crate) fn unvetted_detectors(&self, mutant: &MutantKey) -> &[TestIndex] {
        match self.current(mutant) {
            Some(record) if !record.is_vetted => &record.judgement.detectors,
            _ => &[],
        }
    }

    pub(crate) fn mark_vetted(&mut self, mutant: &MutantKey) {
        if let Some(record) = self.records.get_mut(mutant).filter(|record| !record.is_set_aside) {
            Arc::make_mut(record).is_vetted = true;
        }
    }

    /// For each mutant whose verdict was forgotten, the test that detected it then, if the suite still has that test.
    pub fn likely_detectors(&self) -> HashMap<MutantKey, TestIndex> {
        let positions = positions_by_key(&self.tests);
        let with_position = |(mutant, test): (&MutantKey, &TestKey)| Some((mutant.clone(), *positions.get(test)?));
        self.earlier_detectors.iter().filter_map(with_position).collect()
    }

    /// Forgets a mutant's verdict, so that the mutant is judged again, starting with the test that detected it.
    pub fn forget(&mut self, mutant: &MutantKey) {
        self.explanations.remove(mutant);
        let detector = self.records.remove(mutant).and_then(|record| record.judgement.verdict.detector());
        if let Some(test) = detector {
            self.earlier_detectors.insert(mutant.clone(), self.tests[test.0].key.clone());
        }
    }
}

/// Whether a judgement treated each of its detectors with the care that the detector is now known to need.
fn stands(judgement: &Judgement, tests: &[TestRecord]) -> bool {
    judgement.detectors.iter().all(|test| !tests[test.0].is_flaky || judgement.flaky_detectors.contains(test))
}

fn positions_by_key(tests: &[TestRecord]) -> HashMap<TestKey, TestIndex> {
    tests.iter().enumerate().map(|(position, test)| (test.key.clone(), TestIndex(position))).collect()
}
