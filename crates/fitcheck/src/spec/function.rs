//! A function that can be watched, or made to give other results.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::Debug;
use std::panic::{Location, resume_unwind};

use super::table::{Table, agree};
use super::values::{around, smallest};
use super::walk::Rank;
use crate::choice::Discard;
use crate::{Arbitrary, Generator, any};

/// What a function in a [`Spec`](super::Spec) may take and return.
pub trait Value: Clone + Debug + PartialEq + 'static {}

impl<T: Clone + Debug + PartialEq + 'static> Value for T {}

type Implementation<'a, A, R> = Box<dyn Fn(A) -> R + 'a>;
type Precondition<'a, A> = (Box<dyn Fn(&A) -> bool + 'a>, &'static Location<'static>);

/// One of the functions of [`Spec::together`](super::Spec::together).
#[must_use]
pub struct Function<'a, A, R> {
    pub(super) name: String,
    real: Implementation<'a, A, R>,
    faulty: Vec<(String, Implementation<'a, A, R>)>,
    precondition: Option<Precondition<'a, A>>,
    inputs: Box<dyn Generator<Value = A> + 'a>,
    is_narrowed: bool,
    results: Box<dyn Generator<Value = R> + 'a>,
    mode: Cell<Mode>,
    calls_left: Cell<usize>,
    state: RefCell<State<A, R>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// The real function, with its inputs noted.
    Watched,
    Real,
    /// With the changes that were last set.
    Changed,
    /// One of the user's own mutants.
    Faulty(usize),
}

/// Inputs, here called points, and results are known by their indexes in two tables.
struct State<A, R> {
    points: Table<A>,
    /// The real result at each point that was called.
    answers: Vec<Option<R>>,
    results: Table<R>,
    called: Vec<usize>,
    changes: Vec<(usize, usize)>,
    unsteadiness: Option<String>,
}

/// The smallest inputs and results, in order.
pub struct Survey {
    pub points: Vec<(usize, Rank)>,
    pub results: Vec<(usize, Rank)>,
    /// There are no others.
    pub is_whole: bool,
    /// Only those points are to be changed.
    pub is_narrowed: bool,
}

impl<'a, A: Value + Arbitrary, R: Value + Arbitrary> Function<'a, A, R> {
    /// If it has several arguments, give them as one tuple.
    pub fn new(name: &str, function: impl Fn(A) -> R + 'a) -> Self {
        let (points, answers, results, called, changes) = Default::default();
        Self {
            name: name.to_owned(),
            real: Box::new(function),
            faulty: Vec::new(),
            precondition: None,
            inputs: Box::new(any()),
            is_narrowed: false,
            results: Box::new(any()),
            mode: Cell::new(Mode::Watched),
            calls_left: Cell::new(0),
            state: RefCell::new(State { points, answers, results, called, changes, unsteadiness: None }),
        }
    }

    /// The function is defined only where this holds. A case that calls it elsewhere is discarded.
    #[track_caller]
    pub fn precondition(self, holds: impl Fn(&A) -> bool + 'a) -> Self {
        Self { precondition: Some((Box::new(holds), Location::caller())), ..self }
    }

    /// Mutants change its results only for these inputs.
    pub fn inputs(self, generator: impl Generator<Value = A> + 'a) -> Self {
        Self { inputs: Box::new(generator), is_narrowed: true, ..self }
    }

    /// Mutants return only these results, or real ones.
    pub fn results(self, generator: impl Generator<Value = R> + 'a) -> Self {
        Self { results: Box::new(generator), ..self }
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

    fn show_call(&self, input: &A) -> String {
        if std::any::type_name::<A>().starts_with('(') {
            format!("{}{input:?}", self.name)
        } else {
            format!("{}({input:?})", self.name)
        }
    }
}

/// A function, with its types hidden.
pub trait Mutable {
    /// Starts a case.
    fn set_mode(&self, mode: Mode, most_calls: usize);
    fn set_changes(&self, changes: &mut dyn Iterator<Item = (usize, usize)>);
    /// The points called since the last time.
    fn take_called(&self) -> Vec<usize>;
    fn unsteadiness(&self) -> Option<String>;
    fn survey(&self, count: usize) -> Survey;
    fn is_real(&self, point: usize, result: usize) -> bool;
    /// Results that are nearly the real one, or are real for nearly the same input.
    fn near_results(&self, point: usize, choices: Option<&[i128]>, results: &HashMap<usize, &Rank>) -> Vec<usize>;
    fn faulty_names(&self) -> Vec<String>;
    fn show_point(&self, point: usize) -> String;
    fn show_change(&self, point: usize, result: usize) -> String;
}

impl<A: Value, R: Value> Mutable for Function<'_, A, R> {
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

    fn survey(&self, count: usize) -> Survey {
        let state = &mut *self.state.borrow_mut();
        let is_allowed = |input: &A| self.precondition.as_ref().is_none_or(|(holds, _)| holds(input));
        let (points, has_all_points) = smallest(&*self.inputs, count, is_allowed, &mut state.points);
        let (results, has_all_results) = smallest(&*self.results, count, |_| true, &mut state.results);
        state.answers.resize_with(state.points.values.len(), || None);
        Survey { points, results, is_whole: has_all_points && has_all_results, is_narrowed: self.is_narrowed }
    }

    fn is_real(&self, point: usize, result: usize) -> bool {
        let state = self.state.borrow();
        state.answers[point].as_ref().is_none_or(|answer| agree(answer, &state.results.values[result]))
    }

    fn near_results(&self, point: usize, choices: Option<&[i128]>, results: &HashMap<usize, &Rank>) -> Vec<usize> {
        let State { points, answers, results: table, .. } = &mut *self.state.borrow_mut();
        let own = answers[point].as_ref().and_then(|answer| results.get(&table.find(answer)?));
        let mut near = own.map(|rank| around(&*self.results, &rank.choices)).unwrap_or_default();
        let inputs = choices.map(|choices| around(&*self.inputs, choices)).unwrap_or_default();
        near.extend(inputs.iter().filter_map(|input| answers[points.find(input)?].clone()));
        near.iter().map(|result| table.intern(result)).collect()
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
