//! Tests of the library through its public API. Every run is seeded.

mod challenges;
mod derive;
#[cfg(all(unix, target_pointer_width = "64"))]
mod distribution;
mod exhaustive;
mod finding;
#[cfg_attr(not(all(unix, target_pointer_width = "64")), allow(dead_code, reason = "its main users are left out"))]
mod fixed_package;
mod generated;
mod generators;
mod harness;
mod isolation;
mod laws;
mod races;
mod released;
mod reporting;
mod running;
mod shrinking;
#[cfg(all(unix, target_pointer_width = "64"))]
mod snapshots;
mod specs;
mod stateful;
mod steering;
mod structure;
mod systems;

use std::fmt::Debug;

use fitcheck::{Generator, Outcome, Runner};

fn seeded(seed: u64) -> Runner {
    Runner::new().seed(seed).cases(1000)
}

/// Returns the shrunk counterexample, which must be the same for each of several seeds.
#[track_caller]
fn smallest<T: Debug + Clone + PartialEq, R: Outcome>(
    generator: impl Generator<Value = T>,
    property: impl Fn(T) -> R,
) -> T {
    let results = (0..8)
        .map(|seed| seeded(seed).run(&generator, &property).expect_err("it passed").counterexample().unwrap().clone());
    let all: Vec<T> = results.collect();
    assert!(all.iter().all(|value| *value == all[0]), "{all:?}");
    all[0].clone()
}

/// Returns all the values of one seeded run.
fn sample<T: Debug>(generator: impl Generator<Value = T>) -> Vec<T> {
    let mut all = Vec::new();
    seeded(1).run(generator, |value| all.push(value)).unwrap();
    all
}

#[test]
fn misuse_of_a_macro_is_a_compile_error_at_its_place() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
