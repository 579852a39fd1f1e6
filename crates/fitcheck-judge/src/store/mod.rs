//! The facts that runs have found about mutants and tests, under keys that stay the same from run to run.
//!
//! The store keeps these invariants:
//!
//! - [`Store::verdict`] is the final word on a mutant. No reader works out a verdict for itself.
//! - No detection rests on a flaky test, unless the trial knew that the test was flaky.
//! - Each [`TestIndex`] in the store is a position in [`Store::tests`].
//!
//! The store does not know whether the project has changed. If it has, the owner calls [`Store::forget_all`].

mod explanation;
mod needs;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Judgement, Killer, Method, MutantKey, Policy, TestIndex, TestKey, Verdict};
pub use explanation::{Explanation, Witness};
pub use needs::{Explaining, Needs, SearchOptions};

/// Cloning a store is cheap, because the clones share their records.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Store {
    needs: Needs,
    tests: Vec<TestRecord>,
    records: BTreeMap<MutantKey, Arc<Record>>,
    /// For mutants whose verdicts were forgotten, the test that detected each. Such a test is worth trying first.
    earlier_detectors: BTreeMap<MutantKey, TestKey>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestRecord {
    pub key: TestKey,
    /// The test's time alone in a process, without any mutant.
    pub duration: Duration,
    /// The record stands for all the tests of a program, run together.
    pub is_whole_program: bool,
    /// The test both passed and failed without any mutant.
    pub is_flaky: bool,
    /// Two runs of the test took different paths.
    pub varies: bool,
    /// The test asks for the date or the time of day.
    pub reads_date: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Record {
    judgement: Judgement,
    /// The needs of the run that made the judgement.
    judged_for: Needs,
    /// The detectors have since passed without any mutant, often enough to be believed.
    is_vetted: bool,
    /// With the needs of the run that found it.
    explanation: Option<(Explanation, Needs)>,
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
        self.records.get(mutant).map(|record| &record.judgement)
    }

    /// A mutant's explanation, if it has one that suits this run's needs.
    pub fn explanation(&self, mutant: &MutantKey) -> Option<&Explanation> {
        let (explanation, found_for) = self.records.get(mutant)?.explanation.as_ref()?;
        if self.needs.accepts_explanation_for(found_for) { Some(explanation) } else { None }
    }

    /// Whether the stored judgement of a mutant is all that this run needs for its verdict.
    pub fn has_enough_for_verdict(&self, mutant: &MutantKey) -> bool {
        let Some(record) = self.records.get(mutant) else { return false };
        let lacks_detectors = record.judgement.verdict.is_detected() && record.judged_for.policy < self.needs.policy;
        !lacks_detectors
    }

    /// Whether a mutant's tests must run. A survivor's tests also run again if only this run compares values, so that
    /// the survivor is diagnosed as in a fresh run. Its verdict stays meanwhile.
    pub fn needs_judging(&self, mutant: &MutantKey) -> bool {
        let lacks_values = self.records.get(mutant).is_some_and(|record| {
            record.judgement.verdict == Verdict::Survived
                && matches!(record.judgement.evidence.method, Method::Switched(_))
                && self.needs.explaining == Explaining::Everything
                && record.judged_for.explaining != Explaining::Everything
        });
        lacks_values || !self.has_enough_for_verdict(mutant)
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
        let record = Record { judgement, judged_for: self.needs, is_vetted: false, explanation: None };
        self.records.insert(mutant.clone(), Arc::new(record));
        self.earlier_detectors.remove(mutant);
        true
    }

    /// Adds an explanation to a mutant's judgement.
    pub fn explain(&mut self, mutant: &MutantKey, explanation: Explanation) {
        if let Some(record) = self.records.get_mut(mutant) {
            Arc::make_mut(record).explanation = Some((explanation, self.needs));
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

    /// Replaces the tests by those of a new trace, and keeps the facts that still hold. Tests are matched by their keys.
    /// Returns the mutants whose verdicts no longer hold.
    pub fn set_tests(&mut self, mut tests: Vec<TestRecord>) -> Vec<MutantKey> {
        let positions = positions_by_key(&tests);
        let new_positions: Vec<Option<TestIndex>> =
            self.tests.iter().map(|test| positions.get(&test.key).copied()).collect();
        for (old, new_position) in self.tests.iter().zip(&new_positions) {
            if let Some(TestIndex(position)) = new_position {
                tests[*position].is_flaky |= old.is_flaky;
            }
        }
        let has_new_test = new_positions.iter().flatten().count() < tests.len();
        let dropped = self.records.extract_if(.., |_, record| {
            let record = Arc::make_mut(record);
            for test in record.judgement.tests_mut() {
                let Some(new_position) = new_positions[test.0] else { return true };
                *test = new_position;
            }
            record.judgement.detectors.sort();
            if has_new_test {
                // The new test may detect any mutant. So no list of detectors is complete any more.
                record.judged_for.policy = Policy::FirstDetector;
            }
            let may_now_be_detected = has_new_test && record.judgement.verdict.is_undetected();
            may_now_be_detected || !stands(&record.judgement, &tests)
        });
        let dropped = dropped.map(|(mutant, _)| mutant).collect();
        self.tests = tests;
        dropped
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
        match self.records.get(mutant) {
            Some(record) if !record.is_vetted => &record.judgement.detectors,
            _ => &[],
        }
    }

    pub(crate) fn mark_vetted(&mut self, mutant: &MutantKey) {
        if let Some(record) = self.records.get_mut(mutant) {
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
        let detector = self.records.remove(mutant).and_then(|record| record.judgement.verdict.detector());
        if let Some(test) = detector {
            self.earlier_detectors.insert(mutant.clone(), self.tests[test.0].key.clone());
        }
    }

    /// Forgets every verdict and every test, after the project has changed. `exists` says which mutants it still has.
    ///
    /// The tests that killed mutants are tried first next time. A test that hung is not, since a hang is slow to show.
    pub fn forget_all(&mut self, exists: impl Fn(&MutantKey) -> bool) {
        let tests = std::mem::take(&mut self.tests);
        for (mutant, record) in std::mem::take(&mut self.records) {
            if let Verdict::Killed(Killer::Test(test)) = record.judgement.verdict {
                self.earlier_detectors.insert(mutant, tests[test.0].key.clone());
            }
        }
        self.earlier_detectors.retain(|mutant, _| exists(mutant));
    }

    /// A test that asks for the date may check more, or less, on another day. If the suite has such a test, a scored
    /// verdict stays only if it rests on tests that do not ask for the date. Returns how many verdicts were forgotten.
    pub fn forget_what_the_date_can_change(&mut self) -> usize {
        if !self.tests.iter().any(|test| test.reads_date) {
            return 0;
        }
        let may_change = |record: &Record| {
            let Judgement { verdict, detectors, .. } = &record.judgement;
            let is_scored = verdict.is_detected() || verdict.is_undetected();
            is_scored && (detectors.is_empty() || detectors.iter().any(|test| self.tests[test.0].reads_date))
        };
        self.records.extract_if(.., |_, record| may_change(record)).count()
    }
}

/// Whether a judgement treated each of its detectors with the care that the detector is now known to need.
fn stands(judgement: &Judgement, tests: &[TestRecord]) -> bool {
    judgement.detectors.iter().all(|test| !tests[test.0].is_flaky || judgement.flaky_detectors.contains(test))
}

fn positions_by_key(tests: &[TestRecord]) -> HashMap<TestKey, TestIndex> {
    tests.iter().enumerate().map(|(position, test)| (test.key.clone(), TestIndex(position))).collect()
}
