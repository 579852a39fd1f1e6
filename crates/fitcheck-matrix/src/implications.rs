//! Finds the tests that add nothing to other tests, because the others kill all the same mutants.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use crate::hitting::{HittingSetSearch, SearchLimits};
use crate::{Listing, Matrix, set_of};

/// The work that the search for implications with several premises may do. It takes about half a second.
const BUDGET: u64 = 50_000_000;
const MOST_PREMISE_SETS: usize = 5_000;

/// A rule about tests: every mutant that passes all the premises passes all the conclusions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Implication {
    /// The tests that imply the conclusions. Each is needed. If several tests are equivalent, only the first is named.
    pub premises: Vec<usize>,
    /// The implied tests, without any that already follow from the implications that are listed earlier.
    pub conclusions: Vec<usize>,
    /// The number of mutants that support the rule. Each fails a conclusion, and therefore also a premise.
    pub mutants: usize,
}

impl Matrix {
    /// The implications that have up to `most_premises` premises and do not follow from simpler implications.
    ///
    /// An implication is simpler than another if it has fewer premises, or as many premises that kill fewer mutants.
    pub fn implications(&self, most_premises: usize) -> Listing<Implication> {
        let tests: Vec<usize> = self.classes().into_iter().map(|class| class[0]).collect();
        let mut implied = if most_premises > 0 { self.single_premises(&tests) } else { BTreeMap::new() };
        let mut is_complete = true;
        let mut budget = BUDGET;
        'search: for size in 2..=most_premises.min(tests.len().saturating_sub(1)) {
            // A test that is the only killer of some mutant cannot follow from other tests.
            for &conclusion in tests.iter().filter(|&&test| self.kills_alone(test) == 0) {
                let limits =
                    SearchLimits { largest_set: size, most_sets: MOST_PREMISE_SETS.saturating_sub(implied.len()) };
                let others = set_of(self.columns.len(), tests.iter().copied().filter(|&test| test != conclusion));
                let sets = HittingSetSearch::run(self, &self.columns[conclusion], others, limits, &mut budget);
                is_complete = sets.len() < limits.most_sets && budget > 0;
                for set in sets.into_iter().filter(|set| set.len() == size) {
                    implied.entry(set).or_default().push(conclusion);
                }
                if !is_complete {
                    break 'search;
                }
            }
        }
        let mut candidates: Vec<_> = implied.into_iter().collect();
        candidates.sort_by_cached_key(|(premises, _)| (premises.len(), self.kills(premises)));
        let mut items: Vec<Implication> = Vec::new();
        for (premises, mut conclusions) in candidates {
            let known = self.closure(&premises, &items);
            conclusions.retain(|&test| !known.contains(test));
            if !conclusions.is_empty() {
                items.push(Implication { mutants: self.kills(&conclusions), premises, conclusions });
            }
        }
        Listing { items, is_complete }
    }

    /// The conclusions that follow from each single test.
    ///
    /// This needs no search: one test implies another if it is a killer in every row of the other.
    fn single_premises(&self, tests: &[usize]) -> BTreeMap<Vec<usize>, Vec<usize>> {
        let mut implied: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
        let all = set_of(self.columns.len(), tests.iter().copied());
        for &conclusion in tests {
            let mut premises = all.clone();
            for row in self.columns[conclusion].ones() {
                premises.intersect_with(&self.rows[row].killers);
            }
            for test in premises.ones().filter(|&test| test != conclusion) {
                implied.entry(vec![test]).or_default().push(conclusion);
            }
        }
        implied
    }

    /// The premises, and every test that follows from them by a chain of the implications.
    fn closure(&self, premises: &[usize], implications: &[Implication]) -> FixedBitSet {
        let mut known = set_of(self.columns.len(), premises.iter().copied());
        let mut unused: Vec<&Implication> = implications.iter().collect();
        loop {
            let before = unused.len();
            unused.retain(|implication| {
                let applies = implication.premises.iter().all(|&test| known.contains(test));
                if applies {
                    known.extend(implication.conclusions.iter().copied());
                }
                !applies
            });
            if unused.len() == before {
                return known;
            }
        }
    }
}
