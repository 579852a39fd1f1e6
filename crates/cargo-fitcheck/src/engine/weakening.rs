//! Finds what a diff has *weakened*: the mutants anywhere that an earlier result has as detected, and that no longer are.
//!
//! Those mutants are judged beside the ones that the diff selects. Most of them keep their verdicts, or soon meet their
//! killers again. The ones that are still detected are then left out of the report.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fitcheck_judge::MutantKey;
use fitcheck_source::mutate::MutantIndex;
use serde::{Deserialize, Serialize};

use super::weakening_cause::CauseFinder;
use super::{Goal, RunState, Treatment};

/// A mutant that was detected before the diff, and is not now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Weakened {
    /// The name of the test that detected the mutant. It is empty if no test of the suite did.
    pub detected_by: String,
    /// A clause that names the change which is the likeliest cause.
    pub cause: String,
}

#[derive(Clone, Default)]
pub struct Weakening {
    /// The mutants that were detected before, each with the name of its detector.
    detected_before: BTreeMap<MutantIndex, String>,
    /// Those of them that are selected for no other reason.
    outside_diff: BTreeSet<MutantIndex>,
}

impl RunState {
    /// Under a diff, also selects the mutants that were detected before.
    pub(super) fn select_earlier_detections(&mut self, goal: &Goal) {
        let (Some(changes), Some(cache)) = (&self.discovery.changes, &self.cache) else { return };
        let mut weakening = Weakening::default();
        for (key, detector) in goal.detected_before.as_ref().unwrap_or(&cache.detected) {
            let Some(&mutant) = self.discovery.mutants_by_key.get(key) else { continue };
            if changes.unconcerned.contains(&mutant) {
                Arc::make_mut(&mut self.selection).0.insert(mutant, Treatment::Test);
                weakening.outside_diff.insert(mutant);
            }
            weakening.detected_before.insert(mutant, detector.clone());
        }
        if weakening.detected_before.is_empty() {
            log::debug!(
                "Weakened mutants are not looked for, because there is no earlier result with the same options"
            );
        }
        self.weakening = Arc::new(weakening);
    }

    /// Drops the selected mutants that the diff does not concern after all, unless they were detected before.
    pub(super) fn narrow(&mut self, is_concerned: impl Fn(MutantIndex) -> bool) {
        let Weakening { detected_before, outside_diff } = Arc::make_mut(&mut self.weakening);
        Arc::make_mut(&mut self.selection).0.retain(|&mutant, treatment| {
            if is_concerned(mutant) {
                return true;
            }
            let was_detected = *treatment == Treatment::Test && detected_before.contains_key(&mutant);
            outside_diff.extend(was_detected.then_some(mutant));
            was_detected
        });
    }

    /// Drops the mutants that lie outside the diff, unless they have turned out to be undetected.
    pub(super) fn drop_still_detected(&mut self) {
        let is_undetected = |mutant: &MutantIndex| self.verdict(*mutant).is_some_and(|verdict| verdict.is_undetected());
        let others: BTreeSet<MutantIndex> =
            self.weakening.outside_diff.iter().copied().filter(|it| !is_undetected(it)).collect();
        Arc::make_mut(&mut self.selection).0.retain(|mutant, _| !others.contains(mutant));
    }

    /// Brings up to date the cache's list of the mutants that are detected.
    pub(super) fn note_detections(&self, detected: &mut BTreeMap<MutantKey, String>) {
        for key in self.selection.wanted().map(|mutant| self.discovery.key(mutant)) {
            match self.store.verdict(key) {
                Some(verdict) if verdict.is_detected() => {
                    let name = verdict.detector().map(|test| self.store.tests()[test.0].name.clone());
                    detected.insert(key.clone(), name.unwrap_or_default());
                }
                Some(_) => drop(detected.remove(key)),
                None => {}
            }
        }
    }

    pub fn weakened(&self, mutant: MutantIndex) -> Option<Weakened> {
        let detected_by = self.weakening.detected_before.get(&mutant)?.clone();
        self.verdict(mutant).filter(|verdict| verdict.is_undetected())?;
        let finder = CauseFinder {
            discovery: &self.discovery,
            diff: &self.discovery.changes.as_ref()?.diff,
            store: &self.store,
            cache: self.cache.as_ref()?,
        };
        let cause = finder.cause(self.store.judgement(self.discovery.key(mutant))?, &detected_by);
        Some(Weakened { detected_by, cause })
    }
}
