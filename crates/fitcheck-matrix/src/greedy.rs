//! Greedy set cover: choosing a few sets that together hold every element.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

/// Chooses sets one at a time, each time the set that costs least for the elements that it adds.
///
/// Sets and elements are known by their indexes. The caller decides when to stop, and what a set costs.
///
/// ```
/// let mut cover = fitcheck_matrix::GreedyCover::new([vec![1], vec![1, 2], vec![2, 3]]);
/// let chosen: Vec<_> = std::iter::from_fn(|| cover.take_largest()).map(|chosen| chosen.index).collect();
/// assert_eq!(chosen, [1, 2]);
/// ```
pub struct GreedyCover {
    sets: Vec<Candidate>,
    covered: BTreeSet<usize>,
}

struct Candidate {
    elements: FixedBitSet,
    /// How many of the elements are not covered yet.
    gain: usize,
    is_taken: bool,
}

/// A set that a [`GreedyCover`] has taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChosenSet {
    /// The set's position among the sets that the cover was given.
    pub index: usize,
    /// The elements of the set that no earlier set covered. There is at least one.
    pub added: BTreeSet<usize>,
}

impl GreedyCover {
    /// Starts with no set taken.
    pub fn new(sets: impl IntoIterator<Item: IntoIterator<Item = usize>>) -> Self {
        let candidate = |elements: FixedBitSet| Candidate { gain: elements.count_ones(..), elements, is_taken: false };
        let sets = sets.into_iter().map(|elements| candidate(elements.into_iter().collect()));
        Self { sets: sets.collect(), covered: BTreeSet::new() }
    }

    /// Takes the set with the lowest `cost(index, gain)`, where `gain` is the number of elements that the set would
    /// add.
    ///
    /// Of two sets with the same cost, the earlier one is taken. Returns `None` once no set would add an element.
    pub fn take_cheapest<Cost: PartialOrd>(&mut self, cost: impl Fn(usize, usize) -> Cost) -> Option<ChosenSet> {
        let useful = self.sets.iter().enumerate().filter(|(_, set)| set.gain > 0 && !set.is_taken);
        let with_costs = useful.map(|(index, set)| (index, cost(index, set.gain)));
        let (index, _) = with_costs.reduce(|best, other| if other.1 < best.1 { other } else { best })?;

        self.sets[index].is_taken = true;
        let added: BTreeSet<usize> =
            self.sets[index].elements.ones().filter(|&element| self.covered.insert(element)).collect();
        for set in self.sets.iter_mut().filter(|set| set.gain > 0) {
            set.gain -= added.iter().filter(|&&element| set.elements.contains(element)).count();
        }
        Some(ChosenSet { index, added })
    }

    /// Takes the set that adds the most elements.
    pub fn take_largest(&mut self) -> Option<ChosenSet> {
        self.take_cheapest(|_, gain| Reverse(gain))
    }

    /// Marks an element as uncovered again, so that another set can be taken for it.
    ///
    /// This is for a caller that checks each chosen set, and finds that the set does not hold the element after all.
    pub fn uncover(&mut self, element: usize) {
        if self.covered.remove(&element) {
            for set in self.sets.iter_mut().filter(|set| set.elements.contains(element)) {
                set.gain += 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(index: usize, added: &[usize]) -> Option<ChosenSet> {
        Some(ChosenSet { index, added: added.iter().copied().collect() })
    }

    #[test]
    fn the_cost_decides_and_the_earlier_set_wins_a_tie() {
        let mut cover = GreedyCover::new([vec![1, 2, 3], vec![1], vec![1], vec![]]);
        assert_eq!(cover.take_cheapest(|_, gain| gain), chosen(1, &[1]));
        assert_eq!(cover.take_cheapest(|_, gain| gain), chosen(0, &[2, 3]));
        assert_eq!(cover.take_largest(), None);
    }

    #[test]
    fn an_element_that_is_uncovered_again_goes_to_another_set() {
        let mut cover = GreedyCover::new([vec![1, 2], vec![1], vec![2]]);
        assert_eq!(cover.take_largest(), chosen(0, &[1, 2]));
        for element in [2, 2, 9] {
            cover.uncover(element);
        }
        assert_eq!(cover.take_largest(), chosen(2, &[2]));
        assert_eq!(cover.take_largest(), None);
    }
}
