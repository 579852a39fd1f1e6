//! Generators made from those of proptest and quickcheck.
//!
//! Those libraries make a value from a seed, and shrink it by their own code. So the choices of such a value are its seed, and
//! then the steps that its shrinker has taken.

use super::from_fn;
use crate::choice::{Discard, Kind};
use crate::{Generator, Source};

fn seed(source: &mut Source) -> u64 {
    if !source.is_random {
        return source.scripted(Kind::Seed, 0, u64::MAX.into()) as u64;
    }
    let seed = source.random.rng.next();
    source.note(seed.into()) as u64
}

/// Takes the steps that the script asks for. `step` moves to the candidate with this index, or returns false if there is none.
fn follow_steps(source: &mut Source, mut step: impl FnMut(usize) -> bool) {
    while let candidate @ 1.. = source.only_by_script(Kind::Step, u32::MAX.into()) as usize {
        if !step(candidate - 1) {
            Discard::Overrun.raise();
        }
    }
}

/// Generates the values of a proptest strategy, and shrinks them as proptest does. This needs the `proptest` feature.
///
/// ```
/// use fitcheck::{for_all, generate};
/// use proptest::prelude::*;
///
/// for_all(generate::from_strategy((0..50u32).prop_map(|half| 2 * half)), |even| even % 2 == 0);
/// ```
#[cfg(feature = "proptest")]
#[track_caller]
pub fn from_strategy<S: proptest::strategy::Strategy>(strategy: S) -> impl Generator<Value = S::Value> + Clone {
    use proptest::strategy::ValueTree;
    use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

    let (strategy, place) = (std::rc::Rc::new(strategy), std::panic::Location::caller());
    let config = Config { failure_persistence: None, ..Config::default() };
    from_fn(move |source: &mut Source| {
        // Neighbouring seeds would give alike values, so the seed is mixed first.
        let mut mixer = crate::choice::Rng(seed(source));
        let state = [mixer.next(), mixer.next()].map(u64::to_le_bytes).concat();
        let mut runner = TestRunner::new_with_rng(config.clone(), TestRng::from_seed(RngAlgorithm::XorShift, &state));
        let mut tree = strategy.new_tree(&mut runner).unwrap_or_else(|_| Discard::Filter(place).raise());
        follow_steps(source, |candidate| tree.simplify() && (0..candidate).all(|_| tree.complicate()));
        tree.current()
    })
}

/// Generates values of a type that implements quickcheck's `Arbitrary`, and shrinks them with its `shrink`. This needs the
/// `quickcheck` feature.
///
/// ```
/// fitcheck::for_all(fitcheck::generate::from_quickcheck::<Vec<u8>>(), |xs| xs.len() < 100);
/// ```
#[cfg(feature = "quickcheck")]
pub fn from_quickcheck<T: quickcheck::Arbitrary>() -> impl Generator<Value = T> + Clone {
    const USUAL_SIZE: usize = 100;
    from_fn(|source: &mut Source| {
        let mut value = T::arbitrary(&mut quickcheck::Gen::from_size_and_seed(USUAL_SIZE, seed(source)));
        follow_steps(source, |candidate| value.shrink().nth(candidate).map(|smaller| value = smaller).is_some());
        value
    })
}
