//! Lists minimal hitting sets, by Murakami and Uno's MMCS algorithm.
//!
//! A set of tests *hits* a row if one of the tests kills the row's mutants. The search only ever extends a set in
//! which each test is the only one to hit some row, so it does not have to try every subset of the tests.

use fixedbitset::FixedBitSet;

use crate::Matrix;

/// The search looks at this many rows that are not hit yet, and branches on the row with the fewest candidate tests.
const ROWS_COMPARED: usize = 16;

#[derive(Clone, Copy)]
pub struct SearchLimits {
    /// The most tests that one set may have.
    pub largest_set: usize,
    /// The search stops once it has found this many sets.
    pub most_sets: usize,
}

pub struct HittingSetSearch<'a> {
    matrix: &'a Matrix,
    /// The rows that must be hit.
    wanted: &'a FixedBitSet,
    limits: SearchLimits,
    /// The work that is left, counted in rows touched. Several searches can share one budget.
    budget: &'a mut u64,
    chosen: Vec<usize>,
    unhit: FixedBitSet,
    /// For each row, the number of chosen tests that hit it, and the sum of their indexes.
    /// When the number is 1, the sum is the index of that one test.
    hits: Vec<(u32, usize)>,
    /// For each chosen test, the number of rows that no other chosen test hits.
    sole_hits: Vec<u32>,
    found: Vec<Vec<usize>>,
}

impl HittingSetSearch<'_> {
    /// Finds minimal subsets of the tests in `candidates` that hit all the `wanted` rows.
    ///
    /// The list may be incomplete if it has `limits.most_sets` sets, or if the budget is left at 0.
    pub fn run(
        matrix: &Matrix,
        wanted: &FixedBitSet,
        mut candidates: FixedBitSet,
        limits: SearchLimits,
        budget: &mut u64,
    ) -> Vec<Vec<usize>> {
        let mut search = HittingSetSearch {
            matrix,
            wanted,
            limits,
            budget,
            chosen: Vec::new(),
            unhit: wanted.clone(),
            hits: vec![(0, 0); matrix.rows.len()],
            sole_hits: vec![0; matrix.columns.len()],
            found: Vec::new(),
        };
        search.explore(&mut candidates);
        search.found
    }

    /// Searches depth first. The stack is explicit, because a set may hold thousands of tests.
    fn explore(&mut self, candidates: &mut FixedBitSet) {
        let mut levels = vec![self.branches(candidates)];
        while *self.budget > 0 && self.found.len() < self.limits.most_sets {
            let Some(branches) = levels.last_mut() else { break };
            match branches.pop() {
                Some(test) if self.add(test) => levels.push(self.branches(candidates)),
                Some(_) => self.remove_last(candidates),
                None => {
                    levels.pop();
                    self.remove_last(candidates);
                }
            }
        }
    }

    /// The tests to try next, to be taken from the end of the list. If every row is hit, records the set instead.
    ///
    /// The tests are removed from the `candidates`. Each returns there once it has been tried.
    fn branches(&mut self, candidates: &mut FixedBitSet) -> Vec<usize> {
        let rows = self.unhit.ones().map(|row| &self.matrix.rows[row].killers).take(ROWS_COMPARED);
        let Some(killers) = rows.min_by_key(|killers| killers.intersection_count(candidates)) else {
            let mut set = self.chosen.clone();
            set.sort_unstable();
            self.found.push(set);
            return Vec::new();
        };
        if self.chosen.len() == self.limits.largest_set {
            return Vec::new();
        }
        let mut tests: Vec<usize> = killers.intersection(candidates).collect();
        *self.budget = self.budget.saturating_sub((ROWS_COMPARED + tests.len()) as u64);
        // If there is room for only one more test, that test must hit all the remaining rows.
        if self.chosen.len() + 1 == self.limits.largest_set {
            tests.retain(|&test| self.unhit.is_subset(&self.matrix.columns[test]));
        }
        for &test in &tests {
            candidates.remove(test);
        }
        tests
    }

    /// Adds a test to the chosen set, and returns whether every chosen test is still needed.
    fn add(&mut self, test: usize) -> bool {
        let mut is_minimal = true;
        let mut work = 1 + self.hits.len() as u64 / 64;
        for row in self.matrix.columns[test].intersection(self.wanted) {
            let (count, sum) = self.hits[row];
            if count == 0 {
                self.unhit.remove(row);
                self.sole_hits[test] += 1;
            } else if count == 1 {
                self.sole_hits[sum] -= 1;
                is_minimal &= self.sole_hits[sum] > 0;
            }
            self.hits[row] = (count + 1, sum + test);
            work += 1;
        }
        *self.budget = self.budget.saturating_sub(work);
        self.chosen.push(test);
        is_minimal
    }

    fn remove_last(&mut self, candidates: &mut FixedBitSet) {
        let Some(test) = self.chosen.pop() else { return };
        for row in self.matrix.columns[test].intersection(self.wanted) {
            let (count, sum) = (self.hits[row].0 - 1, self.hits[row].1 - test);
            self.hits[row] = (count, sum);
            if count == 0 {
                self.unhit.insert(row);
                self.sole_hits[test] -= 1;
            } else if count == 1 {
                self.sole_hits[sum] += 1;
            }
        }
        candidates.insert(test);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::set_of;

    /// How many sets are found among 70 rows of 12 tests, and the work that it takes.
    fn search((largest_set, most_sets): (usize, usize), budget: u64) -> (usize, u64) {
        let row = |seed: usize| (0..12).filter(move |test| (seed as u64 * 2_654_435_761) >> (8 + test) & 1 == 1);
        let matrix = Matrix::new(12, (1..=70).map(row));
        let rows = set_of(matrix.rows.len(), 0..matrix.rows.len());
        let limits = SearchLimits { largest_set, most_sets };
        let mut left = budget;
        (HittingSetSearch::run(&matrix, &rows, set_of(12, 0..12), limits, &mut left).len(), budget - left)
    }

    #[test]
    fn a_search_stops_at_each_of_its_limits() {
        const ANY: usize = usize::MAX;
        let searches = [
            search((ANY, ANY), 1 << 30),
            search((4, ANY), 1 << 30),
            search((ANY, 3), 1 << 30),
            search((ANY, ANY), 900),
        ];
        assert_eq!(searches, [(71, 9173), (5, 1113), (3, 576), (6, 900)]);
    }
}
