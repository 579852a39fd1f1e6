//! Answers questions about a kill matrix, which records the tests that kill each mutant.
//!
//! Tests and mutants are known by their indexes.
//!
//! ```
//! // Test 0 kills the first two mutants, test 1 the second, and nothing kills the third.
//! let matrix = fitcheck_matrix::Matrix::new(2, [vec![0], vec![0, 1], vec![]]);
//! assert_eq!(matrix.survivors(), [2]);
//! assert_eq!(matrix.minimal_sets(10).items, [[0]]);
//! assert!(matrix.implies(&[0], 1));
//! ```

#![warn(missing_docs)]

mod cover;
mod greedy;
mod hitting;
mod implications;

use std::collections::HashMap;

use fixedbitset::FixedBitSet;
pub use greedy::{ChosenSet, GreedyCover};
pub use implications::Implication;

/// A record of which tests kill which mutants.
pub struct Matrix {
    /// Mutants with the same killers share a row. The rows with the fewest killers come first.
    rows: Vec<Row>,
    /// For each test, the rows whose mutants the test kills.
    columns: Vec<FixedBitSet>,
    survivors: Vec<usize>,
}

struct Row {
    killers: FixedBitSet,
    /// How many mutants have exactly these killers.
    mutants: usize,
}

/// The results of a search that stops after a fixed amount of work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing<T> {
    /// The results that were found, with the best first.
    pub items: Vec<T>,
    /// Whether `items` holds every result that exists.
    pub is_complete: bool,
}

impl Matrix {
    /// Builds the matrix from the number of tests and, for each mutant, the tests that kill it.
    ///
    /// # Panics
    ///
    /// Panics if a killer's index is `tests` or more.
    pub fn new(tests: usize, killers: impl IntoIterator<Item: IntoIterator<Item = usize>>) -> Self {
        let mut counts = HashMap::<FixedBitSet, usize>::new();
        let mut survivors = Vec::new();
        for (mutant, killers) in killers.into_iter().enumerate() {
            let row = set_of(tests, killers);
            if row.is_clear() {
                survivors.push(mutant);
            } else {
                *counts.entry(row).or_default() += 1;
            }
        }
        let mut rows: Vec<Row> = counts.into_iter().map(|(killers, mutants)| Row { killers, mutants }).collect();
        rows.sort_by_cached_key(|row| (row.killers.count_ones(..), row.killers.clone()));
        let mut columns = vec![FixedBitSet::with_capacity(rows.len()); tests];
        for (index, row) in rows.iter().enumerate() {
            for test in row.killers.ones() {
                columns[test].insert(index);
            }
        }
        Self { rows, columns, survivors }
    }

    /// How many mutants there are.
    pub fn mutants(&self) -> usize {
        self.survivors.len() + self.rows.iter().map(|row| row.mutants).sum::<usize>()
    }

    /// The mutants that no test kills.
    pub fn survivors(&self) -> &[usize] {
        &self.survivors
    }

    /// How many mutants at least one of these tests kills.
    pub fn kills(&self, tests: &[usize]) -> usize {
        self.rows_of(tests).ones().map(|row| self.rows[row].mutants).sum()
    }

    /// The number of mutants that this test kills and no other test does.
    pub fn kills_alone(&self, test: usize) -> usize {
        // A row with a single killer sorts before the test's other rows.
        let first = self.columns[test].minimum().map(|row| &self.rows[row]);
        first.filter(|row| row.killers.count_ones(..) == 1).map_or(0, |row| row.mutants)
    }

    /// The tests that kill nothing.
    pub fn idle(&self) -> Vec<usize> {
        (0..self.columns.len()).filter(|&test| self.columns[test].is_clear()).collect()
    }

    /// Groups of tests that kill exactly the same mutants. A test that kills nothing is in no group.
    pub fn equivalences(&self) -> Vec<Vec<usize>> {
        self.classes().into_iter().filter(|class| class.len() > 1).collect()
    }

    /// Whether the tests in `premises` together kill every mutant that the test `conclusion` kills.
    ///
    /// If they do, a mutant that passes all the premises also passes the conclusion.
    pub fn implies(&self, premises: &[usize], conclusion: usize) -> bool {
        self.columns[conclusion].is_subset(&self.rows_of(premises))
    }

    fn rows_of(&self, tests: &[usize]) -> FixedBitSet {
        let mut rows = FixedBitSet::with_capacity(self.rows.len());
        for &test in tests {
            rows.union_with(&self.columns[test]);
        }
        rows
    }

    /// The tests that kill something, grouped by what they kill. The groups are sorted by their first test.
    fn classes(&self) -> Vec<Vec<usize>> {
        let mut classes: HashMap<&FixedBitSet, Vec<usize>> = HashMap::new();
        for (test, column) in self.columns.iter().enumerate().filter(|(_, column)| !column.is_clear()) {
            classes.entry(column).or_default().push(test);
        }
        let mut classes: Vec<Vec<usize>> = classes.into_values().collect();
        classes.sort();
        classes
    }
}

fn set_of(length: usize, members: impl IntoIterator<Item = usize>) -> FixedBitSet {
    let mut set = FixedBitSet::with_capacity(length);
    for member in members {
        set.insert(member);
    }
    set
}
