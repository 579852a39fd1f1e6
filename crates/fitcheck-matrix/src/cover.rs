//! Sets of tests that kill as much as all do.

use fixedbitset::FixedBitSet;

use crate::hitting::Search;
use crate::{Listing, Matrix, set_of};

/// About half a second's work.
const BUDGET: u64 = 50_000_000;
/// The best are chosen from no more than this many.
const MOST_FOUND: usize = 10_000;

impl Matrix {
    /// The sets that kill as much as all tests do, and of which no test can go. The smallest come first.
    /// Where there are too many, these are the smallest that were found.
    pub fn minimal_sets(&self, most: usize) -> Listing<Vec<usize>> {
        let (mut sets, is_complete) = self.some_minimal_sets(&vec![1.0; self.columns.len()]);
        sets.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        sets.dedup();
        let is_complete = is_complete && sets.len() <= most;
        sets.truncate(most);
        Listing { items: sets, is_complete }
    }

    /// A minimal set of low total cost: the lowest, if there are few enough sets to compare them all.
    ///
    /// # Panics
    ///
    /// If there is not a cost for each test.
    pub fn cheap_set(&self, costs: &[f64]) -> Vec<usize> {
        let total = |set: &[usize]| set.iter().map(|&test| costs[test]).sum::<f64>();
        self.some_minimal_sets(costs).0.into_iter().min_by(|a, b| total(a).total_cmp(&total(b))).unwrap_or_default()
    }

    fn some_minimal_sets(&self, costs: &[f64]) -> (Vec<Vec<usize>>, bool) {
        let [rows, tests] = [self.rows.len(), self.columns.len()].map(|count| set_of(count, 0..count));
        let mut budget = BUDGET;
        let mut sets = Search::run(self, &rows, tests, (usize::MAX, MOST_FOUND), &mut budget);
        let is_complete = budget > 0 && sets.len() < MOST_FOUND;
        sets.extend((!is_complete).then(|| self.greedy_set(costs, rows)));
        (sets, is_complete)
    }

    /// Takes the tests that nothing can replace, then the best value each time, and drops what became needless.
    fn greedy_set(&self, costs: &[f64], mut unhit: FixedBitSet) -> Vec<usize> {
        let mut gains: Vec<usize> = self.columns.iter().map(|column| column.count_ones(..)).collect();
        let mut needed = (0..gains.len()).filter(|&test| self.kills_alone(test) > 0);
        let (mut chosen, mut hits) = (Vec::new(), vec![0u32; self.rows.len()]);
        while !unhit.is_clear() {
            let value = |test: usize| gains[test] as f64 / costs[test].max(f64::MIN_POSITIVE);
            let best = || (0..gains.len()).rev().max_by(|&a, &b| value(a).total_cmp(&value(b)));
            let Some(test) = needed.next().or_else(best) else { break };
            for row in self.columns[test].intersection(&unhit) {
                self.rows[row].killers.ones().for_each(|killer| gains[killer] -= 1);
            }
            self.columns[test].ones().for_each(|row| hits[row] += 1);
            unhit.difference_with(&self.columns[test]);
            chosen.push(test);
        }
        chosen.sort_by(|&a, &b| costs[b].total_cmp(&costs[a]));
        chosen.retain(|&test| {
            let is_needed = self.columns[test].ones().any(|row| hits[row] == 1);
            self.columns[test].ones().filter(|_| !is_needed).for_each(|row| hits[row] -= 1);
            is_needed
        });
        chosen.sort_unstable();
        chosen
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
            let greedy = matrix
                .greedy_set(&[3.0, 1.0, 4.0, 1.0, 5.0, 0.0, 2.0, 6.0], set_of(matrix.rows.len(), 0..matrix.rows.len()));
            matrix.minimal_sets(usize::MAX).items.contains(&greedy)
        };
        Runner::new().seed(1).cases(500).run(vec(vec(range(0..8), ..5), ..15), property).unwrap();
    }

    #[test]
    fn the_greedy_set_takes_what_is_needed_and_then_what_is_cheap_for_its_kills() {
        let greedy = |costs: &[f64], killers: &[&[usize]]| {
            let matrix = Matrix::new(costs.len(), killers.iter().map(|row| row.iter().copied()));
            matrix.greedy_set(costs, set_of(matrix.rows.len(), 0..matrix.rows.len()))
        };
        assert_eq!(greedy(&[1.0, 1.0], &[&[0, 1]]), [0]);
        assert_eq!(greedy(&[2.0, 1.0], &[&[0, 1]]), [1]);
        assert_eq!(greedy(&[1.0, 1.0, 1.5], &[&[0, 2], &[1, 2]]), [2]);
        assert_eq!(greedy(&[1.0, 1.0, 2.5], &[&[0, 2], &[1, 2]]), [0, 1]);
        // Test 2 looks best until test 3, which nothing replaces, has taken half of its kills.
        assert_eq!(greedy(&[1.0, 1.0, 1.5, 9.0], &[&[3], &[2, 3], &[1, 2]]), [1, 3]);
        // Of two that make each other needless, the dearer goes.
        let rows: [&[usize]; 5] = [&[0, 1], &[0, 2], &[1, 3], &[2, 4], &[3, 5]];
        assert_eq!(greedy(&[1.0, 1.5, 9.0, 9.0, 99.0, 99.0], &rows), [0, 2, 3]);
    }
}
