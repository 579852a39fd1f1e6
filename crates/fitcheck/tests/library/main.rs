//! The library, through its public API. Every run is seeded.

mod challenges;
mod derive;
mod exhaustive;
mod finding;
mod generated;
mod generators;
mod harness;
mod isolation;
mod laws;
#[cfg(all(unix, target_pointer_width = "64"))]
mod pinned;
mod running;
mod shrinking;
mod specs;
mod stateful;
mod systems;

use std::fmt::Debug;

use fitcheck::{Generator, Outcome, Runner};

fn seeded(seed: u64) -> Runner {
    Runner::new().seed(seed).cases(1000)
}

/// The counterexample, which must be the same for several seeds.
#[track_caller]
fn smallest<T: Debug + Clone + PartialEq, R: Outcome>(
    generator: impl Generator<Value = T>,
    property: impl Fn(T) -> R,
) -> T {
    let results = (0..8)
        .map(|seed| seeded(seed).run(&generator, &property).expect_err("it passed").counterexample().unwrap().clone());
    let all: Vec<T> = results.collect();
    assert!(all.iter().all(|it| *it == all[0]), "{all:?}");
    all[0].clone()
}

fn sample<T: Debug>(generator: impl Generator<Value = T>) -> Vec<T> {
    let mut all = Vec::new();
    seeded(1).run(generator, |value| all.push(value)).unwrap();
    all
}

#[test]
fn misuse_of_a_macro_is_a_compile_error_at_its_place() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
