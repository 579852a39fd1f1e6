//! Groups of neighbouring mutants. One worker judges a group in order, and first tries the tests that have killed the
//! group's earlier mutants.
//!
//! The groups depend on the code alone. So a mutant meets its tests in the same order for any number of workers or shards.

use fitcheck_source::mutate::{Catalog, MutantIndex};

const LARGEST_GROUP: usize = 16;
/// A small crate gets small groups, so that it has about this many to share among the workers.
const WANTED_GROUPS: usize = 64;

/// A pair of numbers that is the same for the mutants of one group. A group never spans two functions.
pub fn neighbourhood(catalog: &Catalog, mutant: MutantIndex) -> (usize, usize) {
    let group_size = (catalog.mutants.len() / WANTED_GROUPS).clamp(1, LARGEST_GROUP);
    (catalog[mutant].scope.0, mutant.0 / group_size)
}

/// Splits mutants, which must be in the order of the source, into their groups.
pub fn neighbourhoods<'a>(catalog: &Catalog, mutants: &'a [MutantIndex]) -> Vec<&'a [MutantIndex]> {
    mutants.chunk_by(|&a, &b| neighbourhood(catalog, a) == neighbourhood(catalog, b)).collect()
}
