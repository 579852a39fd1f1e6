//! Chooses a few laws that kill as many mutants as all the laws do together.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use fitcheck_matrix::GreedyCover;

use super::law::Rank;

/// A law that holds.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The law's position among the trials.
    pub position: usize,
    pub rank: Rank,
    pub kills: BTreeSet<usize>,
}

#[derive(Debug, PartialEq)]
pub struct ChosenLaw {
    /// The law's position among the trials.
    pub position: usize,
    /// The targets that this law kills, and that no law before it kills.
    pub new_kills: BTreeSet<usize>,
}

/// Chooses the laws of the best [`tier`] first. Within a tier, the law that adds the most kills is next.
pub fn choose(candidates: &[Candidate]) -> Vec<ChosenLaw> {
    let mut cover = GreedyCover::new(candidates.iter().map(|law| law.kills.iter().copied()));
    let cost = |index: usize, gain: usize| (tier(candidates[index].rank), Reverse(gain), candidates[index].rank);
    let mut chosen: Vec<&Candidate> = Vec::new();
    while let Some(law) = cover.take_cheapest(cost) {
        chosen.push(&candidates[law.index]);
    }
    drop_needless(&mut chosen);

    let mut killed = BTreeSet::new();
    let mut credited = Vec::new();
    for law in chosen {
        credited.push(ChosenLaw { position: law.position, new_kills: &law.kills - &killed });
        killed.extend(&law.kills);
    }
    credited
}

/// Groups the ranks. Between two ranks of one tier, the number of kills matters more than the rank.
fn tier(rank: Rank) -> u8 {
    match rank {
        Rank::Named | Rank::Defining => 0,
        Rank::Likely | Rank::Guess => 1,
        Rank::NeverPanics => 2,
    }
}

/// Drops each law whose kills are all made by other chosen laws, not counting the "never panics" laws.
///
/// A law of the best tier stays even then, because it says what the code is for.
fn drop_needless(chosen: &mut Vec<&Candidate>) {
    for index in (0..chosen.len()).rev() {
        let law = chosen[index];
        let can_replace = |other: &&&Candidate| other.position != law.position && other.rank != Rank::NeverPanics;
        let is_killed_by_other =
            |target: &usize| chosen.iter().filter(can_replace).any(|other| other.kills.contains(target));
        if law.rank > Rank::Defining && law.kills.iter().all(is_killed_by_other) {
            chosen.remove(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use fitcheck::{Runner, generate};

    use super::*;

    fn candidates(laws: impl IntoIterator<Item = (Rank, BTreeSet<usize>)>) -> Vec<Candidate> {
        laws.into_iter().enumerate().map(|(position, (rank, kills))| Candidate { position, rank, kills }).collect()
    }

    #[test]
    fn each_chosen_law_adds_something_and_nothing_is_lost() {
        let ranks = generate::choice([Rank::Defining, Rank::Likely, Rank::Guess, Rank::NeverPanics]);
        let laws = generate::vec((ranks, generate::btree_set(generate::range(0..12usize), ..6)), ..9);
        let outcome = Runner::new().seed(1).run(laws, |laws| {
            let laws = candidates(laws);
            let chosen = choose(&laws);
            let mut credited: Vec<usize> = chosen.iter().flat_map(|law| law.new_kills.iter().copied()).collect();
            credited.sort_unstable();
            let all: BTreeSet<usize> = laws.iter().flat_map(|law| law.kills.iter().copied()).collect();
            credited.into_iter().eq(all)
                && chosen
                    .iter()
                    .all(|law| !law.new_kills.is_empty() && law.new_kills.is_subset(&laws[law.position].kills))
        });
        outcome.unwrap();
    }

    #[test]
    fn a_defining_law_comes_first_and_never_panicking_last() {
        let laws = [(Rank::NeverPanics, [1, 2, 3].into()), (Rank::Guess, [1, 2].into()), (Rank::Defining, [1].into())];
        let expected =
            [(2, 1), (1, 2), (0, 3)].map(|(position, target)| ChosenLaw { position, new_kills: [target].into() });
        assert_eq!(choose(&candidates(laws)), expected);
    }
}
