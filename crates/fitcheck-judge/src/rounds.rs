//! Splits a run into rounds, so that the mutants which have verdicts are a fair sample whenever the run is stopped.
//!
//! A mutant's key is a hash, so the order of the keys is as good as random, and is the same in the next run. Each round
//! takes the next few mutants in that order all the way to their verdicts, however slow some of them are.

use crate::MutantKey;

const SMALLEST_ROUND: usize = 16;
/// A round has one mutant for this many in all the rounds before it. Small rounds leave workers idle at their ends. But
/// the work of a large round that is stopped halfway adds nothing to the sample.
const EARLIER_PER_NEW: usize = 4;

pub(crate) struct Rounds {
    /// For each mutant, its place in the order of the keys.
    ranks: Vec<usize>,
    /// The mutants of the rounds so far are those whose ranks are below this.
    end: usize,
}

impl Rounds {
    /// Mutants are known by their positions in `keys`.
    pub fn of<'a>(keys: impl Iterator<Item = &'a MutantKey>) -> Self {
        let mut by_key: Vec<(&MutantKey, usize)> = keys.zip(0..).collect();
        by_key.sort();
        let mut ranks = vec![0; by_key.len()];
        for (rank, (_, mutant)) in by_key.into_iter().enumerate() {
            ranks[mutant] = rank;
        }
        Self { ranks, end: 0 }
    }

    /// Of the mutants that lack a verdict, keeps those of the current round. If that round is done, starts the next.
    pub fn keep_current(&mut self, pending: &mut Vec<usize>) {
        let Some(first) = pending.iter().map(|&mutant| self.ranks[mutant]).min() else { return };
        if first >= self.end {
            self.end = first + SMALLEST_ROUND.max(first / EARLIER_PER_NEW);
        }
        pending.retain(|&mutant| self.ranks[mutant] < self.end);
    }
}
