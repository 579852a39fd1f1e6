//! Tells whether properties specify a function completely, and which of them are redundant.
//!
//! A mutant here is the real function with its results changed for a few inputs. An input of a function is called a
//! *point*, to tell it from the input of a property.
//!
//! A case can kill a mutant only by calling one of the mutant's changed points. So each case first runs once on the
//! real function, and is then rerun only for mutants that change a point which it called.

mod analysis;
mod cases;
mod function;
mod functions;
mod handmade;
mod mutants;
mod neighbours;
pub(crate) mod report;
mod supply;
mod table;
mod values;
mod walk;

use std::fmt::Debug;
use std::marker::PhantomData;

use crate::{Arbitrary, Generator, Outcome, any};
use cases::{AnyProperty, TypedProperty};

pub use function::{Function, Value};
pub use functions::Functions;
pub use report::{Report, Survivor};
pub use supply::{ByType, Given, Supplied};

const USUAL_BUDGET: usize = 4000;

/// A function and its properties, to be tested against mutants of the function.
///
/// ```
/// use fitcheck::Spec;
///
/// let report = Spec::of(|x: i8| x.saturating_abs())
///     .named("abs")
///     .property("not negative", |abs, x: i8| abs(x) >= 0)
///     .property("idempotent", |abs, x: i8| abs(abs(x)) == abs(x))
///     .analyse();
/// assert_eq!(report.survivors()[0].to_string(), "`abs(0)` could return `1`, not `0`");
/// ```
#[must_use]
pub struct Spec<'a, F, I = ByType, O = ByType> {
    functions: F,
    properties: Vec<(String, Box<dyn AnyProperty<F> + 'a>)>,
    mutants: usize,
    cases: usize,
    sources: PhantomData<(I, O)>,
}

impl<'a, A: Value, R: Value> Spec<'a, Function<'a, A, R>> {
    /// Starts a spec of one function. A function of several arguments must take them as one tuple.
    ///
    /// The input type must be `Arbitrary` unless you call [`Self::inputs`], and the result type unless you call [`Self::results`].
    pub fn of<F: Fn(A) -> R + 'a>(function: F) -> Self {
        // The name comes from the function's type. A closure has no name, and is called `f`.
        let name = std::any::type_name::<F>().split('<').next().and_then(|path| path.rsplit("::").next());
        Self::together(Function::without_generators(
            name.filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_') && !name.is_empty())
                .unwrap_or("f"),
            function,
        ))
    }
}

impl<'a, A: Value, R: Value, I, O> Spec<'a, Function<'a, A, R>, I, O> {
    /// Sets the function's name in reports.
    pub fn named(mut self, name: &str) -> Self {
        self.functions.name = name.to_owned();
        self
    }

    /// See [`Function::precondition`].
    #[track_caller]
    pub fn precondition(self, holds: impl Fn(&A) -> bool + 'a) -> Self {
        Self { functions: self.functions.precondition(holds), ..self }
    }

    /// See [`Function::inputs`].
    pub fn inputs(self, generator: impl Generator<Value = A> + 'a) -> Spec<'a, Function<'a, A, R>, Given, O> {
        Self { functions: self.functions.inputs(generator), ..self }.with_sources()
    }

    /// See [`Function::results`].
    pub fn results(self, generator: impl Generator<Value = R> + 'a) -> Spec<'a, Function<'a, A, R>, I, Given> {
        Self { functions: self.functions.results(generator), ..self }.with_sources()
    }

    fn with_sources<J, P>(self) -> Spec<'a, Function<'a, A, R>, J, P> {
        let Self { functions, properties, mutants, cases, .. } = self;
        Spec { functions, properties, mutants, cases, sources: PhantomData }
    }

    /// See [`Function::no_other_results`].
    pub fn no_other_results(self) -> Self {
        Self { functions: self.functions.no_other_results(), ..self }
    }

    /// See [`Function::mutant`].
    pub fn mutant(self, name: &str, faulty: impl Fn(A) -> R + 'a) -> Self {
        Self { functions: self.functions.mutant(name, faulty), ..self }
    }
}

impl<'a, F: Functions> Spec<'a, F> {
    /// Starts a spec of a tuple of functions, which are mutated together. Each property gets the functions as a
    /// tuple.
    ///
    /// ```
    /// use fitcheck::Spec;
    /// use fitcheck::spec::Function;
    ///
    /// Spec::together((Function::new("not", |p: bool| !p), Function::new("or", |(p, q): (bool, bool)| p || q)))
    ///     .property("excluded middle", |(not, or), p: bool| or((p, not(p))))
    ///     .property("false is neutral", |(_, or), p: bool| or((p, false)) == p)
    ///     .property("true absorbs", |(_, or), p: bool| or((p, true)))
    ///     .property("not is an involution", |(not, _), p: bool| not(not(p)) == p)
    ///     .assert_complete();
    /// ```
    pub fn together(functions: F) -> Self {
        Self { functions, properties: Vec::new(), mutants: USUAL_BUDGET, cases: USUAL_BUDGET, sources: PhantomData }
    }
}

impl<'a, F: Functions, I, R> Spec<'a, F, I, R> {
    /// Adds a property. The property must call the function that it gets as its first argument, and not the real
    /// function.
    ///
    /// # Panics
    ///
    /// If the spec already has a property of this name.
    #[track_caller]
    pub fn property<X: Arbitrary + Debug + 'a, O: Outcome>(
        self,
        name: &str,
        property: impl Fn(F::Calls<'_>, X) -> O + 'a,
    ) -> Self {
        self.property_for(name, any(), property)
    }

    /// Like [`Self::property`], but the property's inputs come from this generator.
    ///
    /// # Panics
    ///
    /// If the spec already has a property of this name.
    #[track_caller]
    pub fn property_for<G: Generator<Value: Debug> + 'a, O: Outcome>(
        mut self,
        name: &str,
        generator: G,
        property: impl Fn(F::Calls<'_>, G::Value) -> O + 'a,
    ) -> Self {
        assert!(self.properties.iter().all(|(other, _)| other != name), "Spec: two properties are named `{name}`");
        self.properties.push((name.to_owned(), Box::new(TypedProperty { generator, property })));
        self
    }

    /// Sets how many mutants to try. The default is 4,000.
    ///
    /// # Panics
    ///
    /// If `mutants` is 0.
    #[track_caller]
    pub fn mutants(self, mutants: usize) -> Self {
        assert!(mutants > 0, "Spec: `mutants` must be above 0");
        Self { mutants, ..self }
    }

    /// Sets how many cases each property starts with. The default is 4,000. If a mutant survives those cases, the
    /// properties get more.
    ///
    /// # Panics
    ///
    /// If `cases` is 0.
    #[track_caller]
    pub fn cases(self, cases: usize) -> Self {
        assert!(cases > 0, "Spec: `cases` must be above 0");
        Self { cases, ..self }
    }
}

impl<F: Functions + Supplied<I, O>, I, O> Spec<'_, F, I, O> {
    /// Tests the properties against the mutants.
    ///
    /// # Panics
    ///
    /// - If there is no property.
    /// - If a property fails on the real function, or never calls the function.
    /// - If the function gives two different results for one input.
    /// - If a property has no case that meets its assumptions and the precondition.
    /// - If no mutant can be examined.
    #[track_caller]
    pub fn analyse(mut self) -> Report {
        self.functions.supply();
        let subjects =
            self.properties.iter().map(|(name, claim)| (name.as_str(), claim.subject(&self.functions))).collect();
        match analysis::analyse(&self.functions.each(), subjects, self.mutants, self.cases) {
            Ok(report) => {
                let untried: Vec<String> =
                    self.functions.each().iter().flat_map(|function| function.untried()).collect();
                Report { is_proved: report.is_proved && untried.is_empty(), untried, ..report }
            }
            Err(cause) => panic!("Spec: {cause}"),
        }
    }

    /// Calls [`Self::analyse`], and then [`Report::assert_complete`].
    #[track_caller]
    pub fn assert_complete(self) -> Report {
        let report = self.analyse();
        report.assert_complete();
        report
    }

    /// Calls [`Self::analyse`], and then [`Report::assert_minimal`].
    #[track_caller]
    pub fn assert_minimal(self) -> Report {
        let report = self.analyse();
        report.assert_minimal();
        report
    }
}
