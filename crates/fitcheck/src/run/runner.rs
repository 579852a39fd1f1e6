//! The ways to start a run.

use std::any::type_name;
use std::fmt::Debug;

use super::case::{Cases, Pair, describe_input};
use super::diagnose::diagnose;
use super::labels::Shelved;
use super::panics::Quiet;
use super::search::{Trouble, search};
use super::settings::Wishes;
use super::test::run_test;
use super::test_id::TestId;
use super::{Failure, Outcome, Property, Summary};
use crate::choice::Bound;
use crate::{Arbitrary, Generator, Source, any};

/// Tests a closure on the usual values of its arguments' types, as [`property`](macro@crate::property) does.
///
/// ```
/// fitcheck::check(|a: u8, b: u8| a.wrapping_add(b) == b.wrapping_add(a));
/// ```
///
/// # Panics
///
/// If the property fails.
#[track_caller]
pub fn check<A: Arbitrary>(property: impl Property<A>) {
    Runner::new().check(property);
}

/// Tests a closure on a generator's values, as [`property`](macro@crate::property) does.
///
/// ```
/// use fitcheck::{any, for_all, generate};
///
/// for_all(generate::vec(any::<i32>(), 1..=20), |xs| xs.iter().min() <= xs.first());
/// ```
///
/// # Panics
///
/// If the property fails.
#[track_caller]
pub fn for_all<G: Generator<Value: Debug>, R: Outcome>(generator: G, property: impl FnMut(G::Value) -> R) {
    Runner::new().for_all(generator, property);
}

/// Settings for a run. Each is also an argument of [`property`](macro@crate::property).
///
/// ```
/// use fitcheck::{Runner, any};
///
/// let failure = Runner::new().seed(7).cases(500).run(any::<Vec<u8>>(), |xs| xs.len() < 3).unwrap_err();
/// assert_eq!(failure.counterexample(), Some(&vec![0, 0, 0]));
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Runner(pub(super) Wishes);

impl Runner {
    /// With the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many cases must pass: 1,000 by default. Setting it lifts the default time budget.
    ///
    /// # Panics
    ///
    /// If it is 0.
    #[track_caller]
    pub fn cases(self, cases: u64) -> Self {
        assert!(cases > 0, "the setting `cases` must be above 0");
        Self(Wishes { cases: Some(cases), ..self.0 })
    }

    /// Makes the run repeat exactly, while the package's source stays the same. By default it is random.
    pub fn seed(self, seed: u64) -> Self {
        Self(Wishes { seed: Some(seed), ..self.0 })
    }

    /// The time budget, after which the run stops early and says so: 5 by default.
    ///
    /// # Panics
    ///
    /// If it is not above 0.
    #[track_caller]
    pub fn seconds(self, seconds: impl Into<f64>) -> Self {
        let seconds = seconds.into();
        assert!(seconds > 0.0, "the setting `seconds` must be above 0, but is {seconds}");
        Self(Wishes { seconds: Some(seconds), ..self.0 })
    }

    /// The most elements of a random collection that has no bound of its own, and about the most
    /// nodes of a tree. By default it is 100, with a few collections up to 1,000.
    pub fn size(self, size: usize) -> Self {
        Self(Wishes { size: Some(size), ..self.0 })
    }

    /// How many cases may be discarded for each that passes: 20 by default.
    pub fn discard_ratio(self, ratio: u64) -> Self {
        Self(Wishes { discard_ratio: Some(ratio), ..self.0 })
    }

    /// How often the property may run while shrinking. By default shrinking stops after 30 seconds, or
    /// a few seconds' work on a huge input.
    pub fn shrinks(self, runs: u64) -> Self {
        Self(Wishes { shrinks: Some(runs), ..self.0 })
    }

    /// Tries every input up to this size, smallest first, and no random ones. An input's size adds up
    /// each number's distance from zero, 1 for each element, and 1 for each alternative but the first.
    pub fn exhaustive(self, size: u64) -> Self {
        Self(Wishes { exhaustive: Some(Bound::Size(size)), ..self.0 })
    }

    /// Tries every input in which no number's distance from zero, no length and no nesting passes `depth`.
    pub fn exhaustive_depth(self, depth: u64) -> Self {
        Self(Wishes { exhaustive: Some(Bound::Depth(depth)), ..self.0 })
    }

    /// Runs the cases in a child process, so that a crash or a hang is shrunk like any failure. The
    /// test's code before the property runs there again. It does not apply to [`Self::run`].
    pub fn isolate(self) -> Self {
        Self(Wishes { isolate: true, ..self.0 })
    }

    /// After this many seconds a case is named as slow, or fails if it is isolated: 10 by default, or 5 if isolated.
    ///
    /// # Panics
    ///
    /// If it is not above 0.
    #[track_caller]
    pub fn timeout(self, seconds: impl Into<f64>) -> Self {
        let seconds = seconds.into();
        assert!(seconds > 0.0, "the setting `timeout` must be above 0, but is {seconds}");
        Self(Wishes { timeout: Some(seconds), ..self.0 })
    }

    /// [`check`], with these settings.
    #[track_caller]
    pub fn check<A: Arbitrary, P: Property<A>>(self, mut property: P) {
        let mut subject =
            Pair { generator: any::<A>(), property: |all| property.call(all), describe: P::describe, value: None };
        run_test(self.0, &TestId::next(type_name::<P>(), type_name::<A>()), &mut subject, Vec::new());
    }

    /// [`for_all`], with these settings.
    #[track_caller]
    pub fn for_all<G: Generator<Value: Debug>, R: Outcome, P: FnMut(G::Value) -> R>(self, generator: G, property: P) {
        let mut subject = Pair { generator, property, describe: describe_input, value: None };
        run_test(self.0, &TestId::next(type_name::<P>(), type_name::<G::Value>()), &mut subject, Vec::new());
    }

    /// Returns the outcome. It prints no report and touches no saved failure, and the environment only
    /// gives the settings that were left out.
    pub fn run<G: Generator<Value: Debug>, R: Outcome>(
        self,
        generator: G,
        property: impl FnMut(G::Value) -> R,
    ) -> Result<Summary, Failure<G::Value>> {
        let wishes = Wishes::of_environment()
            .map_err(|error| Failure::of_run(format!("cannot run: {error}"), Summary::default()))?;
        let settings = self.0.or(wishes).settle();
        let mut subject = Pair { generator, property, describe: describe_input, value: None };
        let mut cases = Cases::new(&mut subject, Source::new(settings.seed));
        let mut summary = Summary { seed: settings.seed, ..Summary::default() };
        let _guards = (Quiet::set(true), Shelved::outer_marks());
        match search(&mut cases, &settings, &mut summary) {
            Ok(()) => Ok(summary),
            Err(Trouble::Other(report)) => Err(Failure::of_run(report, summary)),
            Err(Trouble::GeneratorFault { fault, .. }) => {
                Err(Failure::of_run(format!("has a generator that {fault}"), summary))
            }
            Err(Trouble::Fault { choices, fault }) => {
                let mut diagnosis = diagnose(&mut cases, choices, fault, settings.shrinks);
                diagnosis.repeats(&mut cases);
                let is_generated = cases.generate_from(&diagnosis.choices).is_ok();
                Err(Failure::of_case(subject.value.filter(|_| is_generated), diagnosis, summary))
            }
        }
    }
}
