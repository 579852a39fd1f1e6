use std::collections::BTreeSet;
use std::fmt::Debug;

use fitcheck::generate::{range, vec};
use fitcheck::{Generator, Runner, any};

use crate::seeded;

fn all<T: Debug>(runner: Runner, generator: impl Generator<Value = T>) -> (Vec<T>, String) {
    let mut all = Vec::new();
    let summary = runner.run(generator, |value| all.push(value)).unwrap();
    (all, summary.to_string())
}

#[test]
fn inputs_come_once_each_and_smallest_first() {
    assert_eq!(all(Runner::new().exhaustive(2), any::<i8>()).0, [0, 1, -1, 2, -2]);
    let (lists, note) = all(Runner::new().exhaustive(8), any::<Vec<u8>>());
    assert!(lists.is_sorted_by_key(|xs| xs.len() + xs.iter().sum::<u8>() as usize));
    assert_eq!(
        (BTreeSet::from_iter(&lists).len(), note.as_str()),
        (256, "passed on every input up to size 8 (256 cases)")
    );
}

#[test]
fn depth_bounds_each_part_by_itself() {
    let (lists, _) = all(Runner::new().exhaustive_depth(2), any::<(Vec<u8>, bool)>());
    assert_eq!(lists.len(), (1 + 3 + 9) * 2);
    assert!(lists.contains(&(vec![2, 2], true)));
    assert_eq!(all(Runner::new().exhaustive_depth(1), any::<Vec<bool>>()).0, [vec![], vec![false], vec![true]]);
    let roses = fitcheck::generate::recursive(fitcheck::generate::constant(0), |inner| {
        vec(inner, ..).map(|children| children.len())
    });
    assert!(all(Runner::new().exhaustive_depth(2), roses).0.len() < 100);
}

#[test]
fn a_search_too_large_for_the_queue_still_misses_nothing() {
    let mut count = 0;
    Runner::new().exhaustive(19).run(any::<Vec<u8>>(), |_| count += 1).unwrap();
    assert_eq!(count, 1 << 19);
}

#[test]
fn a_space_that_is_a_little_too_large_still_gets_its_random_cases() {
    assert!(seeded(1).run(any::<(u8, bool, bool)>(), |(byte, ..)| byte != u8::MAX).is_err());
    assert!(
        seeded(1)
            .run(any::<Option<(u8, bool, bool, bool)>>(), |value| value.is_none_or(|(byte, ..)| byte != u8::MAX))
            .is_err()
    );
    assert!(seeded(1).run(fitcheck::generate::choice(0..5000), |x| x < 2500).is_err());
    assert!(Runner::new().exhaustive(5000).run(any::<u32>(), |x| fitcheck::assume(x == 0)).is_err());
}

#[test]
fn a_default_run_proves_what_it_can() {
    assert_eq!(all(seeded(1), any::<(u8, bool)>()).1, "passed on every possible input (512 cases)");
    assert_eq!(all(seeded(1), vec(any::<bool>(), ..=8)).0.len(), 511);
    assert_eq!(
        all(seeded(1), range(0..100).filter(|x| x % 10 == 0)).1,
        "passed on every possible input (10 cases, and 90 discarded)"
    );
    assert_eq!(all(Runner::new().exhaustive(9), any::<Option<bool>>()).1, "passed on every possible input (3 cases)");
    assert_eq!(all(seeded(1), any::<(u8, u8)>()).1, "passed 1000 cases");
    assert_eq!(all(seeded(1), range(0.0..=1.0)).1, "passed 1000 cases");
}
