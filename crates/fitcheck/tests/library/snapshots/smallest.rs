//! The first values of each kind of generator in an exhaustive run. They show the order of size, and use no randomness.
//!
//! A value appears twice if two scripts make it, as `[0, 1]` and `[1, 0]` make the same set.

#![allow(dead_code, reason = "the fields are only generated and printed")]

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::net::Ipv4Addr;
use std::num::NonZero;
use std::ops::Bound;
use std::path::PathBuf;
use std::time::Duration;

use fitcheck::generate::*;
use fitcheck::{Arbitrary, Runner};

use super::{compare, shown};

const SHOWN: usize = 8;

fn first_values(name: &str, generator: impl Generator<Value: Debug>) -> String {
    let mut values = Vec::new();
    // The property fails in order to stop the run, so the outcome is of no interest.
    let _ = Runner::new().exhaustive(8).shrinks(0).run(generator, |value| {
        values.push(shown(&value));
        values.len() < SHOWN
    });
    // The run repeats its failing case.
    values.truncate(SHOWN);
    format!("{name}\n    {}\n", values.join(" | "))
}

#[derive(Debug, Arbitrary)]
enum Tree {
    Fork(Box<Tree>, Box<Tree>),
    Leaf(bool),
}

#[test]
fn smallest_values() {
    let brackets =
        recursive(constant("a".to_owned()), |inner| (inner.clone(), inner).map(|(a, b)| format!("({a}{b})")));
    let lines = [
        first_values("i32", any::<i32>()),
        first_values("u128", any::<u128>()),
        first_values("NonZero<i16>", any::<NonZero<i16>>()),
        first_values("a range below zero", range(-70_000..-5)),
        first_values("a range around zero", range(-2..900)),
        first_values("a pair", any::<(u8, i8)>()),
        first_values("f64", any::<f64>()),
        first_values("floats from 0 to 1", range(0.0..=1.0)),
        first_values("char", any::<char>()),
        first_values("chars around the surrogates", range('\u{d7fe}'..='\u{e001}')),
        first_values("String", any::<String>()),
        first_values("Vec<i32>", any::<Vec<i32>>()),
        first_values("at least two bytes", bytes(2..)),
        first_values("Vec<Vec<bool>>", any::<Vec<Vec<bool>>>()),
        first_values("BTreeSet<u16>", any::<BTreeSet<u16>>()),
        first_values("BTreeMap<u8, bool>", any::<BTreeMap<u8, bool>>()),
        first_values("a permutation", permutation(0..3)),
        first_values("Option<Ordering>", any::<Option<Ordering>>()),
        first_values("Result<u8, i8>", any::<Result<u8, i8>>()),
        first_values("Bound<u8>", any::<Bound<u8>>()),
        first_values("one of three", one_of((range(0..9), constant(99), range(500..5000)))),
        first_values("with edge cases", any::<u32>().edges([11, 22])),
        first_values("odd numbers", any::<u32>().filter(|x| x % 2 == 1)),
        first_values("a length and then its bytes", range(1..9usize).flat_map(bytes)),
        first_values("a derived tree whose first variant recurses", any::<Tree>()),
        first_values("a tree from `recursive`", brackets),
        first_values("Duration", any::<Duration>()),
        first_values("Ipv4Addr", any::<Ipv4Addr>()),
        first_values("PathBuf", any::<PathBuf>()),
    ];
    compare("smallest-values", &lines.concat());
}
