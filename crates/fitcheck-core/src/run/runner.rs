//! The ways to start a run.

use std::any::type_name;
use std::fmt::Debug;

use super::case::{CaseRunner, LocalSubject, describe_input};
use super::diagnose::diagnose;
use super::labels::OuterLabels;
use super::panics::PanicOutput;
use super::search::{Extras, Found, SearchFailure, search};
use super::settings::PartialSettings;
use super::test::run_test;
use super::test_id::TestId;
use super::{Failure, Outcome, Property, Summary};
use crate::choice::EnumerationLimit;
use crate::{Arbitrary, Generator, Source, any};

/// Tests a closure on values from the default generators of its argument types, as
/// `#[property]` does.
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

/// Tests a closure on a generator's values, as `#[property]` does.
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

/// The settings for a run, and the methods that start one. Each setting is also an argument of
/// `#[property]`.
///
/// ```
/// use fitcheck::{Runner, any};
///
/// let failure = Runner::new().seed(7).cases(500).run(any::<Vec<u8>>(), |xs| xs.len() < 3).unwrap_err();
/// assert_eq!(failure.counterexample(), Some(&vec![0, 0, 0]));
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Runner(pub(super) PartialSettings);

impl Runner {
    /// Returns a runner with the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how many cases must pass. The default is 1,000. Setting this also removes the default time budget.
    ///
    /// # Panics
    ///
    /// If `cases` is 0.
    #[track_caller]
    pub fn cases(self, cases: u64) -> Self {
        assert!(cases > 0, "the setting `cases` must be above 0");
        Self(PartialSettings { cases: Some(cases), ..self.0 })
    }

    /// Sets the seed, which is random by default. A seeded run repeats exactly, as long as the literals in the
    /// package's source stay the same.
    pub fn seed(self, seed: u64) -> Self {
        Self(PartialSettings { seed: Some(seed), ..self.0 })
    }

    /// Sets the time budget in seconds. When it is used up, the run stops early, passes, and says so.
    ///
    /// The default is 5 seconds, unless `cases` is set or the run is exhaustive.
    ///
    /// # Panics
    ///
    /// If `seconds` is not above 0.
    #[track_caller]
    pub fn seconds(self, seconds: impl Into<f64>) -> Self {
        let seconds = seconds.into();
        assert!(seconds > 0.0, "the setting `seconds` must be above 0, but is {seconds}");
        Self(PartialSettings { seconds: Some(seconds), ..self.0 })
    }

    /// Sets the most elements of a random collection that has no upper bound. This is also roughly the most nodes
    /// of a tree. A collection with an upper bound gets lengths up to that bound, whatever the size is.
    ///
    /// By default the size is 100, and a few collections get up to 1,000 elements.
    pub fn size(self, size: usize) -> Self {
        Self(PartialSettings { size: Some(size), ..self.0 })
    }

    /// Sets how many cases may be discarded for each case that passes. Beyond that, the run fails. The default is
    /// 20.
    pub fn discard_ratio(self, ratio: u64) -> Self {
        Self(PartialSettings { discard_ratio: Some(ratio), ..self.0 })
    }

    /// Sets how often the property may run while shrinking.
    ///
    /// By default the number is not limited, but shrinking stops after 30 seconds, or after a few seconds' work on
    /// a huge input.
    pub fn shrinks(self, runs: u64) -> Self {
        Self(PartialSettings { shrinks: Some(runs), ..self.0 })
    }

    /// Makes the run try every input up to this size, smallest first, and no random inputs.
    ///
    /// An input's size is the sum of each number's distance from zero, 1 for each element of a collection, and 1
    /// for each alternative other than the first. For example, `[2, 0]` has size 4.
    pub fn exhaustive(self, size: u64) -> Self {
        Self(PartialSettings { exhaustive: Some(EnumerationLimit::Size(size)), ..self.0 })
    }

    /// Makes the run try every input within this depth, and no random inputs.
    ///
    /// `depth` limits each number's distance from zero, each collection's length, and the nesting, all separately.
    pub fn exhaustive_depth(self, depth: u64) -> Self {
        Self(PartialSettings { exhaustive: Some(EnumerationLimit::Depth(depth)), ..self.0 })
    }

    /// Makes the cases run in a child process, so that a crash or a hang is shrunk like any other failure.
    ///
    /// The child runs the same test, so any code before the property runs there again. [`Self::run`] ignores this
    /// setting.
    pub fn isolate(self) -> Self {
        Self(PartialSettings { isolate: true, ..self.0 })
    }

    /// Sets the time limit for one case, in seconds.
    ///
    /// An isolated case fails at the limit, which is 5 by default. Any other case is reported as slow but keeps
    /// running, and its default is 10.
    ///
    /// # Panics
    ///
    /// If `seconds` is not above 0.
    #[track_caller]
    pub fn timeout(self, seconds: impl Into<f64>) -> Self {
        let seconds = seconds.into();
        assert!(seconds > 0.0, "the setting `timeout` must be above 0, but is {seconds}");
        Self(PartialSettings { timeout: Some(seconds), ..self.0 })
    }

    /// Sets how many distinct failures a run seeks. The default is 1. With more, the run goes on after a failure, and then
    /// shrinks and reports each one.
    ///
    /// # Panics
    ///
    /// If `failures` is 0.
    #[track_caller]
    pub fn failures(self, failures: usize) -> Self {
        assert!(failures > 0, "the setting `failures` must be above 0");
        Self(PartialSettings { failures: Some(failures), ..self.0 })
    }

    /// Sets whether a failure is saved, which it is by default. Failures that were saved earlier are tried in any case.
    pub fn save(self, save: bool) -> Self {
        Self(PartialSettings { save: Some(save), ..self.0 })
    }

    /// Sets the folder of saved failures, relative to the package's folder. The default is `fitcheck-failures`.
    pub fn folder(self, folder: &'static str) -> Self {
        Self(PartialSettings { folder: Some(folder), ..self.0 })
    }

    /// Like [`check`], but with these settings.
    #[track_caller]
    pub fn check<A: Arbitrary, P: Property<A>>(self, mut property: P) {
        let mut subject = LocalSubject {
            generator: any::<A>(),
            property: |all| property.call(all),
            describe: P::describe,
            value: None,
        };
        run_test(self.0, &TestId::next(type_name::<P>(), type_name::<A>()), &mut subject, Vec::new());
    }

    /// Like [`for_all`], but with these settings.
    #[track_caller]
    pub fn for_all<G: Generator<Value: Debug>, R: Outcome, P: FnMut(G::Value) -> R>(self, generator: G, property: P) {
        let mut subject = LocalSubject { generator, property, describe: describe_input, value: None };
        run_test(self.0, &TestId::next(type_name::<P>(), type_name::<G::Value>()), &mut subject, Vec::new());
    }

    /// Runs the property, and returns the outcome instead of panicking.
    ///
    /// This method prints no report, and neither reads nor saves failures. Environment variables fill in only the
    /// settings that this runner leaves unset.
    pub fn run<G: Generator<Value: Debug>, R: Outcome>(
        self,
        generator: G,
        property: impl FnMut(G::Value) -> R,
    ) -> Result<Summary, Failure<G::Value>> {
        let environment = PartialSettings::of_environment()
            .map_err(|error| Failure::of_run(format!("cannot run: {error}"), Summary::default()))?;
        let settings = self.0.or(environment).with_defaults();
        let mut subject = LocalSubject { generator, property, describe: describe_input, value: None };
        let mut cases = CaseRunner::new(&mut subject, Source::new(settings.seed));
        let mut summary = Summary { seed: settings.seed, ..Summary::default() };
        let _guards = (PanicOutput::muted(), OuterLabels::set_aside());
        let found = match search(&mut cases, &settings, &mut summary, Extras::default()) {
            Ok(()) => return Ok(summary),
            Err(SearchFailure::Shortfall(report) | SearchFailure::Other(report)) => {
                return Err(Failure::of_run(report, summary));
            }
            Err(SearchFailure::GeneratorFault { fault, .. }) => {
                return Err(Failure::of_run(format!("has a generator that {fault}"), summary));
            }
            Err(SearchFailure::Faults(found)) => found,
        };
        let mut source = cases.source;
        let mut failures = Vec::new();
        for Found { choices, fault, case, .. } in found {
            let mut cases = CaseRunner::new(&mut subject, source);
            let mut diagnosis = diagnose(&mut cases, choices, fault, settings.shrinks);
            diagnosis.repeats(&mut cases);
            let is_generated = cases.generate_from(&diagnosis.choices).is_ok();
            source = cases.source;
            failures.push(Failure::of_case(
                subject.value.take().filter(|_| is_generated),
                diagnosis,
                case,
                summary.clone(),
            ));
        }
        Err(failures.remove(0).with_others(failures))
    }
}
