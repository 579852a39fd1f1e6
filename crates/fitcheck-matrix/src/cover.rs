//! Finds small sets of tests that kill as many mutants as the whole suite does.

use crate::hitting::{HittingSetSearch, SearchLimits};
use crate::{GreedyCover, Listing, Matrix, set_of};

/// The work that the exhaustive search may do. It takes about half a second.
const BUDGET: u64 = 50_000_000;
/// The exhaustive search stops once it has found this many sets.
const MOST_FOUND: usize = 10_000;

impl Matrix {
    /// Up to `most` minimal sets of tests, with the smallest first.
    ///
    /// A set is minimal if it kills every mutant that the whole suite kills, and would not do so without any one of
    /// its tests. If there are too many sets to find them all, the result holds the smallest that were found.
    pub fn minimal_sets(&self, most: usize) -> Listing<Vec<usize>> {
        let Listing { items: mut sets, is_complete } = self.some_minimal_sets(&vec![1.0; self.columns.len()]);
        sets.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        sets.dedup();
        let is_complete = is_complete && sets.len() <= most;
        sets.truncate(most);
        Listing { items: sets, is_complete }
    }

    /// A minimal set of tests with a low total cost. It is the cheapest if there are few enough sets to compare them
    /// all.
    ///
    /// # Panics
    ///
    /// Panics if `costs` does not have a cost for each test.
    pub fn cheap_set(&self, costs: &[f64]) -> Vec<usize> {
        let total = |set: &[usize]| set.iter().map(|&test| costs[test]).sum::<f64>();
        let sets = self.some_minimal_sets(costs).items;
        sets.into_iter().min_by(|a, b| total(a).total_cmp(&total(b))).unwrap_or_default()
    }

    /// All the minimal sets, or else the sets that were found within the budget and one that was chosen greedily.
    fn some_minimal_sets(&self, costs: &[f64]) -> Listing<Vec<usize>> {
        let [rows, tests] = [self.rows.len(), self.columns.len()].map(|count| set_of(count, 0..count));
        let mut budget = BUDGET;
        let limits = SearchLimits { largest_set: usize::MAX, most_sets: MOST_FOUND };
        let mut sets = HittingSetSearch::run(self, &rows, tests, limits, &mut budget);
        let is_complete = budget > 0 && sets.len() < MOST_FOUND;
        if !is_complete {
            sets.push(self.greedy_set(costs));
        }
        Listing { items: sets, is_complete }
    }

    /// One minimal set, found quickly.
    ///
    /// The tests that are the only killer of some mutant are taken first. After them, each step takes the test that
    /// adds the most rows for its cost.
    fn greedy_set(&self, costs: &[f64]) -> Vec<usize> {
        let is_replaceable: Vec<bool> = (0..self.columns.len()).map(|test| self.kills_alone(test) == 0).collect();
        let cost = |test: usize, gain: usize| {
            let value = gain as f64 / costs[test].max(f64::MIN_POSITIVE);
            (is_replaceable[test], -value)
        };
        let mut cover = GreedyCover::new(self.columns.iter().map(|column| column.ones()));
        let mut chosen = Vec::new();
        while let Some(test) = cover.take_cheapest(cost) {
            chosen.push(test.index);
        }
        self.without_needless_tests(chosen, costs)
    }

    /// Drops each test whose kills are all made by other chosen tests. The costliest tests are considered first.
    fn without_needless_tests(&self, mut chosen: Vec<usize>, costs: &[f64]) -> Vec<usize> {
        let mut killers_of_row = vec![0u32; self.rows.len()];
        for row in chosen.iter().flat_map(|&test| self.columns[test].ones()) {
            killers_of_row[row] += 1;
        }
        chosen.sort_by(|&a, &b| costs[b].total_cmp(&costs[a]));
        let mut needed = Vec::new();
        for test in chosen {
            if self.columns[test].ones().any(|row| killers_of_row[row] == 1) {
                needed.push(test);
            } else {
                for row in self.columns[test].ones() {
                    killers_of_row[row] -= 1;
                }
            }
        }
        needed.sort_unstable();
        needed
    }
}

#[cfg(test)]
mod tests {
    use fitcheck::Runner;
    use fitcheck::generate::{range, vec};

    use super::*;

    #[test]
    fn the_greedy_set_is_a_minimal_one() {
        let property = |killers: Vec<Vec<usize>>| {
            let matrix = Matrix::new(8, killers);
            let greedy = matrix.greedy_set(&[3.0, 1.0, 4.0, 1.0, 5.0, 0.0, 2.0, 6.0]);
            matrix.minimal_sets(usize::MAX).items.contains(&greedy)
        };
        Runner::new().seed(1).cases(500).run(vec(vec(range(0..8), ..5), ..15), property).unwrap();
    }

    #[test]
    fn the_greedy_set_takes_what_is_needed_and_then_what_is_cheap_for_its_kills() {
        let greedy = |costs: &[f64], killers: &[&[usize]]| {
            let matrix = Matrix::new(costs.len(), killers.iter().map(|row| row.iter().copied()));
            matrix.greedy_set(costs)
        };
        assert_eq!(greedy(&[1.0, 1.0], &[&[0, 1]]), [0]);
        assert_eq!(greedy(&[2.0, 1.0], &[&[0, 1]]), [1]);
        assert_eq!(greedy(&[1.0, 1.0, 1.5], &[&[0, 2], &[1, 2]]), [2]);
        assert_eq!(greedy(&[1.0, 1.0, 2.5], &[&[0, 2], &[1, 2]]), [0, 1]);
        // Test 2 looks best until test 3, which nothing replaces, has taken half of its kills.
        assert_eq!(greedy(&[1.0, 1.0, 1.5, 9.0], &[&[3], &[2, 3], &[1, 2]]), [1, 3]);
        // If either of two tests makes the other needless, the costlier test is dropped.
        let rows: [&[usize]; 5] = [&[0, 1], &[0, 2], &[1, 3], &[2, 4], &[3, 5]];
        assert_eq!(greedy(&[1.0, 1.5, 9.0, 9.0, 99.0, 99.0], &rows), [0, 2, 3]);
    }
}
