//! Runs that vary their best cases: by a score, through a sparse `assume`, and by rare labels.

use std::cell::Cell;

use fitcheck::generate::{permutation, range, vec};
use fitcheck::{Arbitrary, Generator, any, assume, cover, label, target};

use crate::seeded;

#[test]
fn a_score_leads_to_one_point_among_very_many() {
    for seed in 0..5 {
        let failure = seeded(seed).cases(20_000).run(any::<(u32, u32)>(), |(x, y)| {
            let distance = f64::from(x.abs_diff(7919 * 7907)) + f64::from(y.abs_diff(6997 * 6991));
            target(-distance);
            distance > 0.0
        });
        assert_eq!(failure.unwrap_err().counterexample(), Some(&(7919 * 7907, 6997 * 6991)));
    }
}

#[test]
fn a_score_leads_to_one_order_among_very_many() {
    let failure = seeded(1).cases(20_000).run(permutation(0..20usize), |order| {
        let in_place = (0..20).filter(|&at| order[at] == (7 * at + 3) % 20).count();
        target(in_place as f64);
        in_place < 20
    });
    assert!(failure.unwrap_err().counterexample().is_some());
}

#[test]
fn the_summary_has_the_best_score_and_ignores_nan() {
    let summary = seeded(1).run(any::<u16>(), |x| [f64::NAN, f64::from(x), -1.0].into_iter().for_each(target)).unwrap();
    assert_eq!((summary.best_score(), summary.cases()), (Some(65535.0), 1000));
}

#[test]
fn a_variation_is_always_a_value_of_its_generator() {
    let rows = vec((range(3..9u8), vec(range('a'..='f'), 2..=4)), 1..=6).filter(|rows| rows.len() != 3);
    let is_valid = |rows: Vec<(u8, Vec<char>)>| {
        target(rows.iter().map(|row| f64::from(row.0) + row.1.len() as f64).sum());
        let is_row = |(number, letters): &(u8, Vec<char>)| (3..9).contains(number) && (2..=4).contains(&letters.len());
        [1, 2, 4, 5, 6].contains(&rows.len()) && rows.iter().all(is_row)
    };
    seeded(1).cases(5000).run(rows, is_valid).unwrap();
    let is_within_size = |xs: Vec<u8>| {
        target(xs.len() as f64);
        xs.len() <= 30
    };
    assert_eq!(seeded(1).size(30).run(any(), is_within_size).unwrap().best_score(), Some(30.0));
}

#[derive(Debug, Arbitrary)]
enum Tree {
    Leaf,
    Node(Box<Tree>, u8, Box<Tree>),
}

fn keys(tree: &Tree) -> Vec<u8> {
    if let Tree::Node(left, key, right) = tree {
        [keys(left), Vec::from([*key]), keys(right)].concat()
    } else {
        Vec::new()
    }
}

fn is_search_tree(tree: &Tree) -> bool {
    keys(tree).is_sorted_by(|a, b| a < b)
}

#[test]
fn the_few_inputs_that_pass_an_assumption_are_grown() {
    for seed in 0..5 {
        let failure = seeded(seed).cases(10_000).shrinks(0).run(any(), |tree: Tree| {
            assume(is_search_tree(&tree));
            keys(&tree).len() < 12
        });
        assert!(failure.unwrap_err().counterexample().is_some());
    }
}

#[test]
fn a_score_cannot_grow_a_tree_without_end() {
    let summary = seeded(1).cases(3000).size(30).run(any(), |tree: Tree| target(keys(&tree).len() as f64)).unwrap();
    assert!(summary.best_score().is_some_and(|nodes| nodes < 150.0), "{summary}");
}

#[test]
fn a_run_of_the_same_few_inputs_says_so() {
    let note = |summary: Result<fitcheck::Summary, _>| {
        summary.unwrap().to_string().contains("of the random cases that passed were")
    };
    assert!(note(seeded(1).run(any(), |tree: Tree| assume(is_search_tree(&tree)))));
    assert!(note(seeded(1).run(any::<Tree>().filter(|tree| keys(tree).is_empty() || keys(tree).len() > 30), drop)));
    assert!(!note(seeded(1).run(any(), |tree: Tree| assume(keys(&tree).len() > 2))));
}

#[test]
fn rare_labels_lead_through_stages() {
    const CODE: [u8; 6] = [3, 1, 4, 1, 5, 2];
    let stage = |digits: &[u8]| digits.iter().zip(CODE).take_while(|(a, b)| **a == *b).count();
    let failure = seeded(1).cases(30_000).run(vec(range(0..16u8), 6), |digits| {
        label(stage(&digits));
        stage(&digits) < CODE.len()
    });
    assert_eq!(failure.unwrap_err().counterexample().unwrap(), &CODE);
}

#[test]
fn variations_do_not_count_towards_a_share() {
    let rare = Cell::new(0);
    let failure = seeded(1).run(any::<(u64, u64)>(), |(x, _)| {
        rare.set(rare.get() + u64::from(x % 64 == 37));
        cover(8, x % 64 == 37, "rare");
    });
    let failure = failure.unwrap_err();
    assert!(failure.to_string().contains("covers too little"), "{failure}");
    assert_eq!(failure.summary().labelled("rare"), rare.get());
}
