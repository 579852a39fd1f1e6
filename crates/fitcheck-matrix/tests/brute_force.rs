//! Compares the matrix's answers with answers that are worked out by trying every subset of the tests.

use std::collections::BTreeSet;

use fitcheck::generate::{range, vec};
use fitcheck::{Generator, property};
use fitcheck_matrix::{Implication, Matrix};

const TESTS: usize = 6;

fn matrices() -> impl Generator<Value = Vec<Vec<usize>>> {
    vec(vec(range(0..TESTS), ..=TESTS), ..12)
}

fn subsets() -> impl Iterator<Item = Vec<usize>> {
    (0..1 << TESTS).map(|bits| (0..TESTS).filter(|test| bits >> test & 1 == 1).collect())
}

fn killed(killers: &[Vec<usize>], tests: &[usize]) -> BTreeSet<usize> {
    (0..killers.len()).filter(|&mutant| killers[mutant].iter().any(|test| tests.contains(test))).collect()
}

fn without(tests: &[usize], test: usize) -> Vec<usize> {
    tests.iter().copied().filter(|&other| other != test).collect()
}

#[property(seed = 1, cases = 300)]
fn counts_and_equivalences(#[from(matrices())] killers: Vec<Vec<usize>>) {
    let (matrix, all) = (Matrix::new(TESTS, killers.clone()), Vec::from_iter(0..TESTS));
    assert_eq!(matrix.mutants(), killers.len());
    assert!(matrix.survivors().iter().copied().eq((0..killers.len()).filter(|&mutant| killers[mutant].is_empty())));
    assert!(matrix.equivalences().iter().all(|group| group.len() > 1));
    for a in 0..TESTS {
        assert_eq!(matrix.kills_alone(a), killed(&killers, &all).len() - killed(&killers, &without(&all, a)).len());
        assert_eq!(matrix.idle().contains(&a), killed(&killers, &[a]).is_empty());
        for b in (0..a).filter(|b| !matrix.idle().contains(b)) {
            let is_listed = matrix.equivalences().iter().any(|group| group.contains(&a) && group.contains(&b));
            assert_eq!(is_listed, killed(&killers, &[a]) == killed(&killers, &[b]));
        }
    }
}

#[property(seed = 1, cases = 300)]
fn minimal_and_cheapest_sets(#[from(matrices())] killers: Vec<Vec<usize>>, costs: [u8; TESTS]) {
    let (matrix, all) = (Matrix::new(TESTS, killers.clone()), killed(&killers, &Vec::from_iter(0..TESTS)));
    let is_minimal = |set: &Vec<usize>| {
        killed(&killers, set) == all && set.iter().all(|&test| killed(&killers, &without(set, test)) != all)
    };
    let mut expected: Vec<Vec<usize>> = subsets().filter(is_minimal).collect();
    expected.sort_by_key(|set| (set.len(), set.clone()));
    let listing = matrix.minimal_sets(2);
    assert_eq!((listing.is_complete, &listing.items[..]), (expected.len() <= 2, &expected[..expected.len().min(2)]));
    assert_eq!(matrix.minimal_sets(usize::MAX).items, expected);
    let total = |set: &Vec<usize>| set.iter().map(|&test| u32::from(costs[test])).sum::<u32>();
    assert_eq!(Some(total(&matrix.cheap_set(&costs.map(f64::from)))), expected.iter().map(total).min());
}

#[property(seed = 1, cases = 300)]
fn the_listed_implications_give_all_true_ones_and_none_twice(#[from(matrices())] killers: Vec<Vec<usize>>) {
    let matrix = Matrix::new(TESTS, killers.clone());
    let closure = |start: &[usize], implications: &[Implication]| {
        let mut known: BTreeSet<usize> = start.iter().copied().chain(matrix.idle()).collect();
        for _ in 0..2 * TESTS {
            let equal = matrix.equivalences().into_iter().filter(|group| group.iter().any(|test| known.contains(test)));
            let follows = implications.iter().filter(|rule| rule.premises.iter().all(|test| known.contains(test)));
            let gained: Vec<usize> = equal.chain(follows.map(|rule| rule.conclusions.clone())).flatten().collect();
            known.extend(gained);
        }
        known
    };
    let listing = matrix.implications(usize::MAX);
    assert!(listing.is_complete);
    for premises in subsets() {
        let follows = |&test: &usize| killed(&killers, &[test]).is_subset(&killed(&killers, &premises));
        assert_eq!(closure(&premises, &listing.items), (0..TESTS).filter(follows).collect());
        assert!((0..TESTS).all(|test| matrix.implies(&premises, test) == follows(&test)));
    }
    for (at, Implication { premises, conclusions, mutants }) in listing.items.iter().enumerate() {
        assert!(closure(premises, &listing.items[..at]).iter().all(|test| !conclusions.contains(test)));
        assert_eq!(*mutants, killed(&killers, conclusions).len());
    }
}

#[test]
fn too_many_sets_are_cut_short_and_said_to_be() {
    let listing = Matrix::new(60, (0..30).map(|pair| [2 * pair, 2 * pair + 1])).minimal_sets(5);
    assert!(!listing.is_complete && listing.items.len() == 5 && listing.items.iter().all(|set| set.len() == 30));
    assert!(!Matrix::new(28, (0..14).map(|pair| [2 * pair, 2 * pair + 1])).minimal_sets(usize::MAX).is_complete);
}

#[test]
fn the_cheap_set_is_cheap_even_among_too_many() {
    let matrix = Matrix::new(60, (0..30).map(|pair| [2 * pair, 2 * pair + 1]));
    for cheap in [0, 1] {
        let costs: Vec<f64> = (0..60).map(|test| if test % 2 == cheap { 1.0 } else { 2.0 }).collect();
        assert!(matrix.cheap_set(&costs).into_iter().eq((cheap..60).step_by(2)));
    }
}

#[property(seed = 1, cases = 300)]
fn fewer_premises_give_the_start_of_the_list(
    #[from(matrices())] killers: Vec<Vec<usize>>,
    #[from(range(0..4))] most: usize,
) {
    let matrix = Matrix::new(TESTS, killers);
    let all = matrix.implications(usize::MAX).items;
    assert!(all.is_sorted_by_key(|rule| (rule.premises.len(), matrix.kills(&rule.premises))));
    assert!(all.iter().all(|rule| !rule.conclusions.is_empty()));
    assert_eq!(
        matrix.implications(most).items,
        Vec::from_iter(all.into_iter().filter(|rule| rule.premises.len() <= most))
    );
}

#[test]
fn too_many_implications_are_cut_short_and_said_to_be() {
    // Any of `width` tests from each of two groups together imply test 0.
    let listing = |width: usize| {
        let groups = (0..2).map(|group| Vec::from_iter((1..=width).map(|at| group * width + at).chain([0])));
        Matrix::new(2 * width + 1, groups.chain((1..=2 * width).map(|test| vec![test]))).implications(2)
    };
    assert_eq!(
        [listing(9), listing(71)].map(|found| (found.is_complete, found.items.len())),
        [(true, 81), (false, 5000)]
    );
}
