//! A small set of laws that kills all that they do together.

use std::collections::BTreeSet;

use super::law::Rank;

/// Gives places in `laws`, each with what it kills that none before it does.
pub fn choose(laws: &[(Rank, BTreeSet<usize>)]) -> Vec<(usize, BTreeSet<usize>)> {
    let tier = |rank: Rank| match rank {
        Rank::Named => Rank::Defining,
        Rank::Guess => Rank::Telling,
        rank => rank,
    };
    let (mut chosen, mut killed) = (Vec::new(), BTreeSet::new());
    loop {
        let useful = (0..laws.len()).filter(|&at| !laws[at].1.is_subset(&killed));
        let cost =
            |&at: &usize| (tier(laws[at].0), std::cmp::Reverse(laws[at].1.difference(&killed).count()), laws[at].0);
        let Some(best) = useful.min_by_key(cost) else { break };
        killed.extend(&laws[best].1);
        chosen.push(best);
    }
    // Later laws may together do all that an earlier one does. One that defines the code stays even so.
    for at in chosen.clone().into_iter().rev().filter(|&at| laws[at].0 > Rank::Defining) {
        let others = || chosen.iter().filter(|&&other| other != at && laws[other].0 != Rank::NeverPanics);
        if laws[at].1.iter().all(|mutant| others().any(|&other| laws[other].1.contains(mutant))) {
            chosen.retain(|&other| other != at);
        }
    }
    killed.clear();
    chosen.into_iter().map(|at| (at, laws[at].1.iter().copied().filter(|&it| killed.insert(it)).collect())).collect()
}

#[cfg(test)]
mod tests {
    use fitcheck::{Runner, generate};

    use super::*;

    #[test]
    fn each_chosen_law_adds_something_and_nothing_is_lost() {
        let ranks = generate::choice([Rank::Defining, Rank::Telling, Rank::Guess, Rank::NeverPanics]);
        let laws = generate::vec((ranks, generate::btree_set(generate::range(0..12usize), ..6)), ..9);
        let outcome = Runner::new().seed(1).run(laws, |laws| {
            let chosen = choose(&laws);
            let mut credited: Vec<usize> = chosen.iter().flat_map(|(_, new)| new.iter().copied()).collect();
            credited.sort_unstable();
            let all: BTreeSet<usize> = laws.iter().flat_map(|(_, kills)| kills.iter().copied()).collect();
            credited.into_iter().eq(all)
                && chosen.iter().all(|(at, new)| !new.is_empty() && new.is_subset(&laws[*at].1))
        });
        outcome.unwrap();
    }

    #[test]
    fn a_defining_law_comes_first_and_never_panicking_last() {
        let laws = [(Rank::NeverPanics, [1, 2, 3].into()), (Rank::Guess, [1, 2].into()), (Rank::Defining, [1].into())];
        assert_eq!(choose(&laws), [(2, [1].into()), (1, [2].into()), (0, [3].into())]);
    }
}
