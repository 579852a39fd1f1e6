//! Which tests follow from which.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use crate::hitting::Search;
use crate::{Listing, Matrix, set_of};

/// About half a second's work, for implications with several premises.
const BUDGET: u64 = 50_000_000;
const MOST_PREMISE_SETS: usize = 5_000;

/// Every mutant that passes all the premises passes all the conclusions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Implication {
    /// None of them can go. Of equivalent tests, only the first is named.
    pub premises: Vec<usize>,
    /// Those that do not follow from the implications before this one.
    pub conclusions: Vec<usize>,
    /// How many mutants bear it out: those that fail a conclusion, and so a premise.
    pub mutants: usize,
}

impl Matrix {
    /// The implications with up to `most_premises` that do not follow from simpler ones. One is simpler
    /// if it has fewer premises, or as many that kill less.
    pub fn implications(&self, most_premises: usize) -> Listing<Implication> {
        let tests: Vec<usize> = self.classes().into_iter().map(|class| class[0]).collect();
        let (mut implied, mut is_complete) = (self.single_premises(&tests), true);
        implied.retain(|_, _| most_premises > 0);
        let mut budget = BUDGET;
        for size in 2..=most_premises.min(tests.len().saturating_sub(1)) {
            // What one test alone kills, no others can.
            for &conclusion in tests.iter().filter(|&&test| self.kills_alone(test) == 0) {
                if is_complete {
                    let room = MOST_PREMISE_SETS.saturating_sub(implied.len());
                    let others = set_of(self.columns.len(), tests.iter().copied().filter(|&test| test != conclusion));
                    let sets = Search::run(self, &self.columns[conclusion], others, (size, room), &mut budget);
                    is_complete = sets.len() < room && budget > 0;
                    sets.into_iter()
                        .filter(|set| set.len() == size)
                        .for_each(|set| implied.entry(set).or_default().push(conclusion));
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

    /// These need no budget: a test's subsumers are those that are in all of its rows.
    fn single_premises(&self, tests: &[usize]) -> BTreeMap<Vec<usize>, Vec<usize>> {
        let mut implied: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
        let all = set_of(self.columns.len(), tests.iter().copied());
        for &conclusion in tests {
            let mut premises = all.clone();
            self.columns[conclusion].ones().for_each(|row| premises.intersect_with(&self.rows[row].killers));
            premises
                .ones()
                .filter(|&test| test != conclusion)
                .for_each(|test| implied.entry(vec![test]).or_default().push(conclusion));
        }
        implied
    }

    fn closure(&self, premises: &[usize], implications: &[Implication]) -> FixedBitSet {
        let mut known = set_of(self.columns.len(), premises.iter().copied());
        let mut unused: Vec<&Implication> = implications.iter().collect();
        loop {
            let before = unused.len();
            unused.retain(|implication| {
                let applies = implication.premises.iter().all(|&test| known.contains(test));
                implication.conclusions.iter().filter(|_| applies).for_each(|&test| known.insert(test));
                !applies
            });
            if unused.len() == before {
                return known;
            }
        }
    }
}
