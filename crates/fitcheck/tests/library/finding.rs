//! Bugs that uniform random inputs miss.

use std::collections::BTreeSet;
use std::fmt::Debug;

use fitcheck::{Arbitrary, any};

use crate::fixed_package::in_package;
use crate::seeded;

#[track_caller]
fn is_found<T: Arbitrary + Debug>(is_bug: fn(T) -> bool) {
    let found = (0..10).filter(|&seed| seeded(seed).shrinks(0).run(any(), |value| !is_bug(value)).is_err());
    assert_eq!(found.count(), 10);
}

#[test]
fn literals_and_their_neighbours() {
    // The chance of a find depends on how many other literals there are, so the test gets a package of its own.
    let mut source =
        String::from(r#"x == 424_242; x > 31_337_000; x == -273.15; x == "root"; x == b"HELO "; x == '☃';"#);
    for other in 100..130 {
        source += &format!(r#"x == {other}; x == {other}.5; x == "{other}";"#);
    }
    in_package(&[("src/lib.rs", &source)], || {
        is_found(|x: i32| x == 424_242);
        is_found(|x: u64| x > 31_337_000 && x <= 31_337_000 + 1);
        is_found(|x: f64| x == -273.15);
        is_found(|name: String| name == "root");
        is_found(|line: Vec<u8>| line.starts_with(b"HELO ") && line.len() > 5);
        assert!(
            seeded(1)
                .run(fitcheck::generate::string_of(fitcheck::generate::range('a'..='z'), ..), |name| name != "root")
                .is_err()
        );
        is_found(|letter: char| letter == '☃');
    });
}

#[test]
fn boundaries() {
    is_found(|x: i32| x == i32::MIN);
    is_found(|(a, b): (i64, i64)| b != 0 && a.checked_div(b).is_none());
    is_found(|x: f32| x.is_nan());
    is_found(|x: f64| x == 0.0 && x.is_sign_negative());
    is_found(|text: String| text.to_uppercase().chars().count() != text.chars().count());
    is_found(|xs: Vec<u8>| xs.len() > 200);
}

#[test]
fn repeats() {
    is_found(|xs: Vec<i64>| {
        xs.iter()
            .enumerate()
            .any(|(at, x)| x.unsigned_abs().count_ones() > 20 && x.count_zeros() > 20 && xs[..at].contains(x))
    });
    is_found(|(xs, x): (Vec<u64>, u64)| (20..44).contains(&x.count_ones()) && xs.len() > 3 && xs.last() == Some(&x));
    is_found(|names: Vec<String>| {
        let long: Vec<&String> = names.iter().filter(|name| name.len() > 5 && !name.is_ascii()).collect();
        BTreeSet::from_iter(&long).len() < long.len()
    });
}
