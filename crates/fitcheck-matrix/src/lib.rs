//! A kill matrix, and what follows from it. Tests and mutants are known by their indexes.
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
mod hitting;
mod implications;

use std::collections::HashMap;

use fixedbitset::FixedBitSet;
pub use implications::Implication;

/// Which tests kill which mutants.
pub struct Matrix {
    /// One for each distinct set of killers, those with the fewest first.
    rows: Vec<Row>,
    /// For each test, the rows that it is in.
    columns: Vec<FixedBitSet>,
    survivors: Vec<usize>,
}

struct Row {
    killers: FixedBitSet,
    mutants: usize,
}

/// The results of a search that has a budget.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing<T> {
    /// The best first.
    pub items: Vec<T>,
    /// There are no others.
    pub is_complete: bool,
}

impl Matrix {
    /// From each mutant's killers.
    ///
    /// # Panics
    ///
    /// If a killer is not below `tests`.
    pub fn new(tests: usize, killers: impl IntoIterator<Item: IntoIterator<Item = usize>>) -> Self {
        let (mut counts, mut survivors) = (HashMap::<FixedBitSet, usize>::new(), Vec::new());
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
            row.killers.ones().for_each(|test| columns[test].insert(index));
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

    /// How many mutants this test kills, and no other does.
    pub fn kills_alone(&self, test: usize) -> usize {
        let first = self.columns[test].minimum().map(|row| &self.rows[row]);
        first.filter(|row| row.killers.count_ones(..) == 1).map_or(0, |row| row.mutants)
    }

    /// The tests that kill nothing.
    pub fn idle(&self) -> Vec<usize> {
        (0..self.columns.len()).filter(|&test| self.columns[test].is_clear()).collect()
    }

    /// Groups of tests that kill the very same mutants. Idle tests are in none.
    pub fn equivalences(&self) -> Vec<Vec<usize>> {
        self.classes().into_iter().filter(|class| class.len() > 1).collect()
    }

    /// Whether `premises` together kill all that `conclusion` does: a mutant that passes them passes it.
    pub fn implies(&self, premises: &[usize], conclusion: usize) -> bool {
        self.columns[conclusion].is_subset(&self.rows_of(premises))
    }

    fn rows_of(&self, tests: &[usize]) -> FixedBitSet {
        let mut rows = FixedBitSet::with_capacity(self.rows.len());
        tests.iter().for_each(|&test| rows.union_with(&self.columns[test]));
        rows
    }

    /// The tests that kill something, grouped by what they kill, in order.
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
    members.into_iter().for_each(|member| set.insert(member));
    set
}
