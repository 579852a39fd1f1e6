//! Splits mutants among machines. Each machine works out the same split, so they need not talk to each other.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::str::FromStr;

use fitcheck_source::mutate::{Catalog, MutantIndex};

use crate::engine::neighbourhoods::neighbourhoods;

/// One machine's share of the mutants, as `--shard K/N` gives it.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// The number of this share, counted from 1.
    pub index: usize,
    pub count: usize,
}

const MOST_SHARDS: usize = 10_000;

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        let is_valid = |shard: &Self| (1..=shard.count).contains(&shard.index) && shard.count <= MOST_SHARDS;
        parse()
            .filter(is_valid)
            .ok_or(format!("expected K/N, such as 1/4, with K from 1 to N and N at most {MOST_SHARDS}"))
    }
}

impl Shard {
    /// The mutants that fall to this shard.
    ///
    /// Neighbouring mutants stay together, so that they meet their tests in the same order as in a run without shards.
    /// The largest groups are handed out first, each to the shard that has the fewest mutants so far.
    pub fn share(self, catalog: &Catalog, mutants: &[MutantIndex]) -> BTreeSet<MutantIndex> {
        let mut groups = neighbourhoods(catalog, mutants);
        groups.sort_by_key(|group| Reverse(group.len()));
        let mut loads = vec![0; self.count];
        let mut share = BTreeSet::new();
        for group in groups {
            let lightest = (0..self.count).min_by_key(|&shard| loads[shard]).unwrap_or_default();
            loads[lightest] += group.len();
            if lightest + 1 == self.index {
                share.extend(group.iter());
            }
        }
        share
    }
}

#[cfg(test)]
mod tests {
    use fitcheck_source::sources::Sources;

    use super::*;

    #[test]
    fn shards_are_disjoint_complete_and_nearly_equal() {
        let mut rng = fastrand::Rng::with_seed(1);
        for functions in [1, 3, 40, 300] {
            let text: String = (0..functions)
                .map(|at| format!("fn f{at}(a: u8) -> u8 {{ a{} }}", " + 1".repeat(rng.usize(..20))))
                .collect();
            let catalog = fitcheck_source::mutate::find(&Sources::of_text(&text)).unwrap();
            let all: Vec<MutantIndex> = catalog.each_mutant().map(|(index, _)| index).collect();
            for count in [1, 2, 7] {
                let shares: Vec<_> = (1..=count).map(|index| Shard { index, count }.share(&catalog, &all)).collect();
                let mut joined: Vec<_> = shares.iter().flatten().copied().collect();
                joined.sort();
                assert_eq!(joined, all);
                let sizes = || shares.iter().map(BTreeSet::len);
                assert!(sizes().max().unwrap() - sizes().min().unwrap() <= 1 + all.len() / 50);
            }
        }
    }
}
