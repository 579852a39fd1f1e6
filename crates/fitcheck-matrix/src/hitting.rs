//! Minimal hitting sets, by Murakami and Uno's MMCS: the search only ever holds a set in which each
//! test is the sole killer of something, so it never walks the subsets.

use fixedbitset::FixedBitSet;

use crate::Matrix;

/// How many of the unhit rows are compared, to branch on the one with the fewest tests.
const ROWS_COMPARED: usize = 16;

pub struct Search<'a> {
    matrix: &'a Matrix,
    wanted: &'a FixedBitSet,
    largest: usize,
    /// In rows touched. It is shared between searches.
    budget: &'a mut u64,
    chosen: Vec<usize>,
    unhit: FixedBitSet,
    /// For each row, how many chosen tests are in it, and their sum: the test itself, if there is one.
    hits: Vec<(u32, usize)>,
    /// For each test, the rows in which it is the only chosen one.
    sole_hits: Vec<u32>,
    found: Vec<Vec<usize>>,
    most_found: usize,
}

impl Search<'_> {
    /// Up to `most` minimal sets of up to `largest` of the `candidates` that hit all `wanted` rows.
    /// There may be more if that many are returned, or if the budget is left at 0.
    pub fn run(
        matrix: &Matrix,
        wanted: &FixedBitSet,
        mut candidates: FixedBitSet,
        (largest, most_found): (usize, usize),
        budget: &mut u64,
    ) -> Vec<Vec<usize>> {
        let (hits, sole_hits) = (vec![(0, 0); matrix.rows.len()], vec![0; matrix.columns.len()]);
        let (chosen, found) = Default::default();
        let mut search = Search {
            matrix,
            wanted,
            largest,
            budget,
            chosen,
            unhit: wanted.clone(),
            hits,
            sole_hits,
            found,
            most_found,
        };
        search.explore(&mut candidates);
        search.found
    }

    /// It keeps its own stack, since a set may hold thousands of tests.
    fn explore(&mut self, candidates: &mut FixedBitSet) {
        let mut levels = vec![self.branches(candidates)];
        while let Some(branches) = levels.last_mut().filter(|_| *self.budget > 0 && self.found.len() < self.most_found)
        {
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

    /// The tests to try next, last first. Each returns to the candidates once it has been tried.
    fn branches(&mut self, candidates: &mut FixedBitSet) -> Vec<usize> {
        let mut rows = self.unhit.ones().map(|row| &self.matrix.rows[row].killers).peekable();
        if rows.peek().is_none() {
            self.found.push(self.chosen.clone());
            self.found.last_mut().into_iter().for_each(|set| set.sort_unstable());
        }
        let mut tests = match self.largest - self.chosen.len() {
            0 => return Vec::new(),
            _ => match rows.by_ref().take(ROWS_COMPARED).min_by_key(|killers| killers.intersection_count(candidates)) {
                Some(killers) => killers.intersection(candidates).collect::<Vec<_>>(),
                None => return Vec::new(),
            },
        };
        *self.budget = self.budget.saturating_sub((ROWS_COMPARED + tests.len()) as u64);
        // The last test has to hit all that is left.
        if self.chosen.len() + 1 == self.largest {
            tests.retain(|&test| self.unhit.is_subset(&self.matrix.columns[test]));
        }
        tests.iter().for_each(|&test| candidates.remove(test));
        tests
    }

    /// Whether every chosen test is still needed.
    fn add(&mut self, test: usize) -> bool {
        let (mut is_minimal, mut work) = (true, 1 + self.hits.len() as u64 / 64);
        for row in self.matrix.columns[test].intersection(self.wanted) {
            let (count, sum) = self.hits[row];
            if count == 0 {
                self.unhit.remove(row);
                self.sole_hits[test] += 1;
            } else if count == 1 {
                self.sole_hits[sum] -= 1;
                is_minimal &= self.sole_hits[sum] > 0;
            }
            (self.hits[row], work) = ((count + 1, sum + test), work + 1);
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
    fn search(limits: (usize, usize), budget: u64) -> (usize, u64) {
        let row = |seed: usize| (0..12).filter(move |test| (seed as u64 * 2_654_435_761) >> (8 + test) & 1 == 1);
        let matrix = Matrix::new(12, (1..=70).map(row));
        let (rows, mut left) = (set_of(matrix.rows.len(), 0..matrix.rows.len()), budget);
        (Search::run(&matrix, &rows, set_of(12, 0..12), limits, &mut left).len(), budget - left)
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
