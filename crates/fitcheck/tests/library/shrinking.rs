use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use fitcheck::generate::{self, from_fn, range, vec};
use fitcheck::{Generator, any, assume};

use crate::challenges::{Challenge, Visitor, visit_all};
use crate::{seeded, smallest};

#[test]
fn every_challenge_ends_minimal() {
    struct Seeds;
    impl Visitor for Seeds {
        fn visit<T: Debug + Clone>(&mut self, challenge: &Challenge<T>, generator: impl Generator<Value = T>) {
            for seed in 0..10 {
                let failure =
                    seeded(seed).run(&generator, |value| !(challenge.fails)(&value)).expect_err(challenge.name);
                assert!((challenge.is_minimal)(failure.counterexample().unwrap()), "{}: {failure}", challenge.name);
            }
        }
    }
    visit_all(&mut Seeds);
}

#[test]
fn numbers_end_on_the_threshold() {
    assert_eq!(smallest(any::<i64>(), |x| x > -5_000_000_011), -5_000_000_011);
    assert_eq!(smallest(any::<i64>(), |x| x != i64::MIN), i64::MIN);
    assert_eq!(smallest(any::<i32>(), |x| x.unsigned_abs() < 7777), 7777);
    assert_eq!(smallest(any::<u128>(), |x| x < u128::MAX - 5), u128::MAX - 5);
    assert_eq!(smallest(any::<u32>(), |x| x < 5000 || x % 7 != 3), 5001);
    assert_eq!(smallest(range(100_000u64..), |x| x % 97 != 41), 100_048);
    assert_eq!(smallest(any(), |time: std::time::Duration| time.as_millis() < 1500).as_millis(), 1500);
    assert_eq!(smallest(any::<u32>(), |x| x & 0x0f00_0000 != 0x0500_0000), 0x0500_0000);
}

#[test]
fn floats_end_plain() {
    assert_eq!(smallest(any::<f64>(), |x| x.is_nan() || x < 1234.5), 1235.0);
    assert_eq!(smallest(range(-10.0..10.0f32), |x| x > -3.2), -4.0);
    assert_eq!(smallest(range(0.0..1000.0f64), |x| x < 100.0 || x.fract() == 0.0), 100.5);
}

#[test]
fn text_and_structures_end_small() {
    assert_eq!(smallest(any::<String>(), |text| text.chars().count() < 9), "aaaaaaaaa");
    assert_eq!(smallest(any::<String>(), |text| text.is_ascii()), "\u{80}");
    assert_eq!(smallest(any::<Vec<u8>>(), |xs| xs.iter().map(|&x| u32::from(x)).sum::<u32>() < 600), [90, 255, 255]);
    assert_eq!(smallest(any::<(Vec<u8>, Vec<u8>)>(), |(a, b)| a.len() + b.len() < 9), (vec![], vec![0; 9]));
    assert_eq!(smallest(any::<BTreeSet<u16>>(), |set| set.len() < 6), (0..6).collect());
    assert_eq!(
        smallest(any::<Option<Result<u32, u32>>>(), |value| value.is_none_or(|(Ok(x) | Err(x))| x < 999)),
        Some(Ok(999))
    );
    assert_eq!(smallest(generate::permutation(0..9), |xs| xs[0] != 8)[1..8], [1, 2, 3, 4, 5, 6, 7]);
}

#[test]
fn hand_written_loops_and_recursion_shrink_too() {
    let counted =
        from_fn(|source| (0..source.draw(range(1..=100))).map(|_| source.draw(range(0..=1000))).collect::<Vec<_>>());
    assert_eq!(smallest(counted, |xs| xs.iter().all(|&x| x < 900)), [900]);
    fn tree(source: &mut fitcheck::Source, levels: u32) -> String {
        if levels > 0 && source.draw(any()) {
            format!("({} {})", tree(source, levels - 1), tree(source, levels - 1))
        } else {
            source.draw(any::<u16>()).to_string()
        }
    }
    assert_eq!(smallest(from_fn(|source| tree(source, 5)), |text| !text.contains("65535)")), "(0 65535)");
}

#[test]
fn collections_that_must_match_shrink_together() {
    assert_eq!(
        smallest(any(), |(a, b): (String, String)| a.chars().count() < 4 || a != b),
        ("aaaa".into(), "aaaa".into())
    );
    let columns = range(0..30usize).flat_map(|length| (vec(any::<u8>(), length), vec(any::<u8>(), length)));
    assert_eq!(smallest(columns, |(a, b)| a.iter().zip(b).all(|(&x, y)| x <= 200 || y <= 100)), (vec![201], vec![101]));
}

#[test]
fn an_edge_case_gives_way_to_a_smaller_failure() {
    assert_eq!(smallest(range(0..=100_000).edges([99_999]), |x| x < 4321), 4321);
}

#[test]
fn every_value_tried_obeys_its_generator() {
    let maps = generate::btree_map(range(5..=10), any::<u32>().filter(|x| x % 3 == 1), 3..);
    let result = smallest(maps, |map| {
        assert!(map.len() >= 3 && map.iter().all(|(key, value)| (5..=10).contains(key) && value % 3 == 1));
        map.values().all(|&value| value < 1000)
    });
    assert_eq!(BTreeSet::from_iter(result.values().copied()), [1, 1000].into());
    assert_eq!(BTreeMap::len(&result), 3);
}

#[test]
fn assumptions_do_not_stop_it() {
    let property = |x: u32| {
        assume(x % 2 == 1);
        x < 10_000
    };
    assert_eq!(smallest(any(), property), 10_001);
}

#[test]
fn it_stays_with_the_first_failure() {
    fn first_then<R: fitcheck::Outcome>(fail: impl Fn(bool) -> R, pass: impl Fn() -> R) -> u32 {
        let has_failed = Cell::new(false);
        let property = |x: u32| {
            has_failed.set(has_failed.get() || x >= 5000);
            if has_failed.get() { fail(x >= 5000) } else { pass() }
        };
        *seeded(1).run(any(), property).unwrap_err().counterexample().unwrap()
    }
    let two_assertions = |is_large: bool| {
        assert!(!is_large);
        assert!(is_large);
    };
    assert_eq!(first_then(two_assertions, || ()), 5000);
    assert_eq!(first_then(|is_large| Err(if is_large { "too large" } else { "too small" }), || Ok(())), 5000);
    let wrapped = |is_large| Err(std::io::Error::other(if is_large { "overflow" } else { "bad header" }));
    assert_eq!(first_then(wrapped, || Ok(())), 5000);
}

#[test]
fn an_error_that_quotes_its_input_still_shrinks() {
    let property = |text: String| if text.len() < 7 { Ok(()) } else { Err(format!("{text} is too long")) };
    assert_eq!(smallest(generate::string_of(range('a'..='z'), ..), property), "aaaaaaa");
}

#[test]
fn a_generator_that_panics_on_the_way_loses_nothing() {
    let has_failed = Cell::new(false);
    let fragile = any::<u32>().map(|x| if has_failed.get() && x < 300 { panic!() } else { x });
    let property = |x| {
        has_failed.set(has_failed.get() || x >= 200);
        x < 200
    };
    let failure = seeded(1).run(fragile, property).unwrap_err();
    assert!(failure.counterexample().is_some_and(|&x| x >= 200), "{failure}");
}

#[test]
fn a_generator_that_never_ends_on_zeros_still_works() {
    let stubborn = from_fn(|source| std::iter::repeat_with(|| source.draw(any::<u16>())).find(|&x| x != 0).unwrap());
    assert_eq!(smallest(stubborn, |x| x < 700), 700);
}

#[test]
fn a_huge_list_takes_few_runs() {
    let failure = seeded(1).run(vec(any::<u32>(), 0..=100_000), |xs| xs.len() < 30_000).unwrap_err();
    assert!(*failure.counterexample().unwrap() == [0; 30_000] && failure.shrink_runs() < 100);
}

#[test]
fn the_budget_is_kept_and_named() {
    let failure = seeded(1).shrinks(3).run(range(1_000..u64::MAX), |x| x < 1 << 40).unwrap_err();
    assert!(failure.shrink_runs() == 3 && failure.to_string().contains("stopped at its budget"), "{failure}");
}
