//! Guides a search by varying the choices of the cases that were worth keeping.
//!
//! This module does not know why a case is worth keeping. Its caller names a *feature* that the case had, such as a label or a
//! covered block, and gives a score. [`Pool`] keeps the best case for each feature, and makes variations of those cases.

mod numbers;
mod operands;
mod shuffle;
mod vary;

use std::collections::HashMap;

pub use operands::{with_difference_added, with_list_extended, with_operand_replaced};

use crate::choice::{LiteralCursors, Literals, Record, Rng, Variation};

/// A pool takes no new features once it has this many.
const MOST_FEATURES: usize = 1 << 16;
/// A record takes about ten times the memory of its choices. All are dropped once they have this many choices together.
const MOST_RECORDED: usize = 1 << 17;
/// The next case to vary wins among this many that are drawn at random: either as the least varied, or as the best scored.
const RIVALS: usize = 8;

/// The best case that has had some feature.
struct Holder {
    feature: u64,
    score: f64,
    choices: Vec<i128>,
    /// The case's record, once it has been needed.
    record: Option<Record>,
    /// How often a case with this feature has been varied.
    turns: u64,
}

/// The cases that are worth varying.
pub struct Pool {
    rng: Rng,
    literals: LiteralCursors,
    holders: Vec<Holder>,
    by_feature: HashMap<u64, usize>,
    /// How many choices have been recorded since the records were last dropped.
    recorded: usize,
}

impl Pool {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng(Rng(!seed).next()),
            literals: LiteralCursors::new(Literals::of_package, seed),
            holders: Vec::new(),
            by_feature: HashMap::new(),
            recorded: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.holders.is_empty()
    }

    pub fn cases(&self) -> impl Iterator<Item = &[i128]> {
        self.holders.iter().map(|holder| &holder.choices[..])
    }

    pub fn has(&self, feature: u64) -> bool {
        self.by_feature.contains_key(&feature)
    }

    pub fn remove(&mut self, feature: u64) {
        let Some(index) = self.by_feature.remove(&feature) else { return };
        self.holders.swap_remove(index);
        if let Some(moved) = self.holders.get(index) {
            self.by_feature.insert(moved.feature, index);
        }
    }

    /// Keeps the case unless one with the same feature has a higher score. Returns whether the feature's best score rose.
    ///
    /// A case with an equal score takes the place of the earlier one, so that the search can cross level ground.
    pub fn offer(&mut self, feature: u64, score: f64, choices: &[i128]) -> bool {
        let Some(&index) = self.by_feature.get(&feature) else {
            if self.holders.len() < MOST_FEATURES {
                self.by_feature.insert(feature, self.holders.len());
                self.holders.push(Holder { feature, score, choices: choices.into(), record: None, turns: 0 });
            }
            return true;
        };
        let holder = &mut self.holders[index];
        let is_better = score > holder.score;
        if score >= holder.score {
            *holder = Holder { feature, score, choices: choices.into(), record: None, turns: holder.turns };
        }
        is_better
    }

    /// Returns a variation of one of the kept cases. `record_of` runs the generator on a script. The pool must not be empty.
    pub fn next(&mut self, record_of: impl FnOnce(&[i128]) -> Record) -> Variation {
        let rivals = self.rivals();
        let winner = match self.rng.one_in(2) {
            true => rivals.into_iter().min_by_key(|&index| self.holders[index].turns),
            false => rivals.into_iter().max_by(|&a, &b| self.holders[a].score.total_cmp(&self.holders[b].score)),
        };
        self.vary(winner.unwrap_or_default(), record_of)
    }

    /// Like [`Self::next`], but prefers a case with a rare feature. `seen` tells how many cases have had a feature.
    pub fn next_rare(&mut self, seen: impl Fn(u64) -> u32, record_of: impl FnOnce(&[i128]) -> Record) -> Variation {
        let rivals = [self.rivals(), self.rivals()];
        let cost = |&index: &usize| u64::from(seen(self.holders[index].feature)) + self.holders[index].turns / 8;
        self.vary(rivals.into_iter().flatten().min_by_key(cost).unwrap_or_default(), record_of)
    }

    fn rivals(&mut self) -> [usize; RIVALS] {
        [(); RIVALS].map(|()| self.rng.below(self.holders.len()))
    }

    fn vary(&mut self, index: usize, record_of: impl FnOnce(&[i128]) -> Record) -> Variation {
        let count = self.holders.len();
        if self.recorded > MOST_RECORDED && self.holders[index].record.is_none() {
            self.holders.iter_mut().for_each(|holder| holder.record = None);
            self.recorded = 0;
        }
        let holder = &mut self.holders[index];
        holder.turns += 1;
        if holder.record.is_none() {
            let record = record_of(&holder.choices);
            self.recorded += record.choices.len();
            (holder.choices, holder.record) = (record.values(), Some(record));
        }
        let case = |index: usize| {
            let Holder { choices, record, .. } = &self.holders[index];
            Some(vary::Case { values: choices, record: record.as_ref()? })
        };
        let parent = case(index).expect("the record was just made");
        let mate = case(self.rng.below(count)).unwrap_or(parent);
        vary::vary(&mut self.rng, &mut self.literals, parent, mate)
    }
}
