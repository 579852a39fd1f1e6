//! A wrapper around the user's function, which can record its calls or change its results.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::Debug;
use std::panic::{Location, resume_unwind};

use super::handmade::handmade_types;
use super::table::{Table, agree};
use super::values::{around, smallest};
use super::walk::SizedScript;
use crate::choice::Discard;
use crate::{Arbitrary, Generator, any};

/// A type that a function in a [`Spec`](super::Spec) may take or return.
pub trait Value: Clone + Debug + PartialEq + 'static {}

impl<T: Clone + Debug + PartialEq + 'static> Value for T {}

type Implementation<'a, A, R> = Box<dyn Fn(A) -> R + 'a>;
type Precondition<'a, A> = (Box<dyn Fn(&A) -> bool + 'a>, &'static Location<'static>);

/// A named function to mutate. [`Spec::together`](super::Spec::together) takes a tuple of these.
#[must_use]
pub struct Function<'a, A, R> {
    pub(super) name: String,
    real: Implementation<'a, A, R>,
    /// The user's own mutants, with their names.
    faulty: Vec<(String, Implementation<'a, A, R>)>,
    precondition: Option<Precondition<'a, A>>,
    /// This and `results` are set before the analysis starts.
    pub(super) inputs: Option<Box<dyn Generator<Value = A> + 'a>>,
    /// Whether the user gave the `inputs` generator.
    is_narrowed: bool,
    pub(super) results: Option<Box<dyn Generator<Value = R> + 'a>>,
    /// The user has said that `results` makes every possible result.
    has_no_other_results: bool,
    mode: Cell<Mode>,
    calls_left: Cell<usize>,
    state: RefCell<State<A, R>>,
}

/// How a function answers calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// The real function answers, and each input is recorded.
    Watched,
    /// The real function answers.
    Real,
    /// The real function answers, except at the points that `set_changes` last changed.
    Changed,
    /// The user's own mutant of this index answers.
    Faulty(usize),
}

/// What is known of a function's inputs and results. Each is identified by its index in a table.
struct State<A, R> {
    points: Table<A>,
    /// The real result at each point that was called.
    answers: Vec<Option<R>>,
    results: Table<R>,
    called: Vec<usize>,
    /// The current mutant's changes, as pairs of a point and a result.
    changes: Vec<(usize, usize)>,
    /// The error message, if the real function has given two different results for one input.
    unsteadiness: Option<String>,
}

/// A function's smallest inputs and results, in order of size. Each comes with its index in its table.
pub struct SmallValues {
    pub points: Vec<(usize, SizedScript)>,
    pub results: Vec<(usize, SizedScript)>,
    /// Whether these are all the inputs and results that the generators can make.
    pub is_whole: bool,
    /// Whether the user restricted the inputs. Mutants may then change only these points.
    pub is_narrowed: bool,
}

impl<'a, A: Value + Arbitrary, R: Value + Arbitrary> Function<'a, A, R> {
    /// Wraps a function under the name that reports will use. A function of several arguments must take them as one
    /// tuple.
    pub fn new(name: &str, function: impl Fn(A) -> R + 'a) -> Self {
        Self {
            inputs: Some(Box::new(any())),
            results: Some(Box::new(any())),
            ..Self::without_generators(name, function)
        }
    }
}

impl<'a, A: Value, R: Value> Function<'a, A, R> {
    /// Like [`Self::new`], for types that are not `Arbitrary`. The generators are as for [`Self::inputs`] and [`Self::results`].
    pub fn with_generators(
        name: &str,
        function: impl Fn(A) -> R + 'a,
        inputs: impl Generator<Value = A> + 'a,
        results: impl Generator<Value = R> + 'a,
    ) -> Self {
        Self::without_generators(name, function).inputs(inputs).results(results)
    }

    pub(super) fn without_generators(name: &str, function: impl Fn(A) -> R + 'a) -> Self {
        Self {
            name: name.to_owned(),
            real: Box::new(function),
            faulty: Vec::new(),
            precondition: None,
            inputs: None,
            is_narrowed: false,
            results: None,
            has_no_other_results: false,
            mode: Cell::new(Mode::Watched),
            calls_left: Cell::new(0),
            state: RefCell::new(State {
                points: Table::default(),
                answers: Vec::new(),
                results: Table::default(),
                called: Vec::new(),
                changes: Vec::new(),
                unsteadiness: None,
            }),
        }
    }

    /// Declares that the function is defined only for inputs where `holds` is true. A case that calls it with any
    /// other input is discarded.
    #[track_caller]
    pub fn precondition(self, holds: impl Fn(&A) -> bool + 'a) -> Self {
        Self { precondition: Some((Box::new(holds), Location::caller())), ..self }
    }

    /// Restricts mutants to changing the results for inputs from this generator.
    pub fn inputs(self, generator: impl Generator<Value = A> + 'a) -> Self {
        Self { inputs: Some(Box::new(generator)), is_narrowed: true, ..self }
    }

    /// Restricts the wrong results that mutants return. Each is then a value from this generator, or the real
    /// result for another input.
    pub fn results(self, generator: impl Generator<Value = R> + 'a) -> Self {
        Self { results: Some(Box::new(generator)), ..self }
    }

    /// Declares that no implementation could return a value that the generator of results does not make. Without this, a type
    /// of your own whose generator is not derived keeps the properties from counting as complete.
    pub fn no_other_results(self) -> Self {
        Self { has_no_other_results: true, ..self }
    }

    /// Adds a faulty implementation of your own, which the properties should reject.
    pub fn mutant(mut self, name: &str, faulty: impl Fn(A) -> R + 'a) -> Self {
        self.faulty.push((name.to_owned(), Box::new(faulty)));
        self
    }
}

impl<A: Value, R: Value> Function<'_, A, R> {
    pub(super) fn call(&self, input: A) -> R {
        let mode = self.mode.get();
        if let Some(&(_, place)) = self.precondition.as_ref().filter(|(holds, _)| !holds(&input)) {
            Discard::Filter(place).raise();
        }
        match self.calls_left.get().checked_sub(1) {
            Some(left) => self.calls_left.set(left),
            None => resume_unwind(Box::new("it does not end")),
        }
        match mode {
            Mode::Watched => self.watch(input),
            Mode::Real => (self.real)(input),
            Mode::Faulty(index) => (self.faulty[index].1)(input),
            Mode::Changed => {
                let state = self.state.borrow();
                let change = state.changes.iter().find(|&&(point, _)| state.points.is(point, &input));
                change.map_or_else(|| (self.real)(input), |&(_, result)| state.results.values[result].clone())
            }
        }
    }

    /// Calls the real function, and records the point. The first call at a point is made twice, to check that the
    /// result is the same.
    fn watch(&self, input: A) -> R {
        let result = (self.real)(input.clone());
        let state = &mut *self.state.borrow_mut();
        let point = state.points.intern(&input);
        state.called.push(point);
        state.answers.resize_with(state.points.values.len(), || None);
        let answer = state.answers[point].get_or_insert_with(|| (self.real)(input));
        if !agree(answer, &result) && state.unsteadiness.is_none() {
            let call = self.show_call(&state.points.values[point]);
            state.unsteadiness = Some(format!(
                "`{call}` returned both `{result:?}` and `{answer:?}`; it must give one answer for one input"
            ));
        }
        result
    }

    fn input_generator(&self) -> &dyn Generator<Value = A> {
        self.inputs.as_deref().expect("the generators are set before the analysis")
    }

    fn result_generator(&self) -> &dyn Generator<Value = R> {
        self.results.as_deref().expect("the generators are set before the analysis")
    }

    fn show_call(&self, input: &A) -> String {
        if std::any::type_name::<A>().starts_with('(') {
            format!("{}{input:?}", self.name)
        } else {
            format!("{}({input:?})", self.name)
        }
    }
}

/// A [`Function`] with its types hidden. Points and results are given by their indexes.
pub trait AnyFunction {
    /// Sets how the function answers in the next case, and how often that case may call it.
    fn set_mode(&self, mode: Mode, most_calls: usize);
    /// Sets the pairs of a point and a result that [`Mode::Changed`] uses.
    fn set_changes(&self, changes: &mut dyn Iterator<Item = (usize, usize)>);
    /// Returns the point of each call that was recorded since this method last ran.
    fn take_called(&self) -> Vec<usize>;
    /// Returns an error message if the real function has given two different results for one input.
    fn unsteadiness(&self) -> Option<String>;
    /// Finds the `count` smallest inputs and the `count` smallest results.
    fn smallest(&self, count: usize) -> SmallValues;
    /// Returns whether `result` is the real result at `point`. It also returns true if the real result is not
    /// known.
    fn is_real(&self, point: usize, result: usize) -> bool;
    /// Returns the results that are close to the real result at `point`, and the real results of nearby inputs.
    /// `choices` are the point's own, if they are known.
    fn near_results(
        &self,
        point: usize,
        choices: Option<&[i128]>,
        results: &HashMap<usize, &SizedScript>,
    ) -> Vec<usize>;
    /// See [`Report::untried`](super::Report::untried).
    fn untried(&self) -> Vec<String>;
    fn faulty_names(&self) -> Vec<String>;
    fn show_point(&self, point: usize) -> String;
    fn show_change(&self, point: usize, result: usize) -> String;
}

impl<A: Value, R: Value> AnyFunction for Function<'_, A, R> {
    fn set_mode(&self, mode: Mode, most_calls: usize) {
        self.mode.set(mode);
        self.calls_left.set(most_calls);
    }

    fn set_changes(&self, changes: &mut dyn Iterator<Item = (usize, usize)>) {
        self.state.borrow_mut().changes = changes.collect();
    }

    fn take_called(&self) -> Vec<usize> {
        std::mem::take(&mut self.state.borrow_mut().called)
    }

    fn unsteadiness(&self) -> Option<String> {
        self.state.borrow().unsteadiness.clone()
    }

    fn smallest(&self, count: usize) -> SmallValues {
        let state = &mut *self.state.borrow_mut();
        let is_allowed = |input: &A| self.precondition.as_ref().is_none_or(|(holds, _)| holds(input));
        let points = smallest(self.input_generator(), count, is_allowed, &mut state.points);
        let results = smallest(self.result_generator(), count, |_| true, &mut state.results);
        state.answers.resize_with(state.points.values.len(), || None);
        SmallValues {
            is_whole: points.is_all && results.is_all,
            points: points.values,
            results: results.values,
            is_narrowed: self.is_narrowed,
        }
    }

    fn is_real(&self, point: usize, result: usize) -> bool {
        let state = self.state.borrow();
        state.answers[point].as_ref().is_none_or(|answer| agree(answer, &state.results.values[result]))
    }

    fn near_results(
        &self,
        point: usize,
        choices: Option<&[i128]>,
        results: &HashMap<usize, &SizedScript>,
    ) -> Vec<usize> {
        let State { points, answers, results: table, .. } = &mut *self.state.borrow_mut();
        let own = answers[point].as_ref().and_then(|answer| results.get(&table.find(answer)?));
        let mut near = own.map(|script| around(self.result_generator(), &script.choices)).unwrap_or_default();
        let inputs = choices.map(|choices| around(self.input_generator(), choices)).unwrap_or_default();
        near.extend(inputs.iter().filter_map(|input| answers[points.find(input)?].clone()));
        near.iter().map(|result| table.intern(result)).collect()
    }

    fn untried(&self) -> Vec<String> {
        let types = handmade_types(self.result_generator()).into_iter().filter(|_| !self.has_no_other_results);
        let help = "`cargo fitcheck spec` tries others; if there are none, say so with `no_other_results`";
        types
            .map(|name| format!("`{}` got only those values of `{name}` that its generator makes ({help})", self.name))
            .collect()
    }

    fn faulty_names(&self) -> Vec<String> {
        self.faulty.iter().map(|(name, _)| format!("`{}` could be `{name}`", self.name)).collect()
    }

    fn show_point(&self, point: usize) -> String {
        self.show_call(&self.state.borrow().points.values[point])
    }

    fn show_change(&self, point: usize, result: usize) -> String {
        let state = self.state.borrow();
        let real = state.answers[point].as_ref().map(|answer| format!(", not `{answer:?}`")).unwrap_or_default();
        format!("`{}` could return `{:?}`{real}", self.show_point(point), state.results.values[result])
    }
}
