//! The kinds of law. Each is one file that proposes laws by types alone, and one line in the list below.
//!
//! A proposal may be false, or may not compile: it is then dropped.

mod agreement;
mod algebra;
mod bounds;
mod concatenation;
mod contents;
mod contracts;
mod distance;
mod getters;
mod monotonic;
mod never_panics;
mod repetition;
mod round_trip;

use super::functions::{Function, Value};
use super::law::Law;

/// What laws can be about. Every function's inputs can be generated.
pub struct Offer<'a> {
    pub functions: Vec<Function<'a>>,
    /// The crate's own types that can be generated, each with its traits.
    pub types: Vec<(Value, Vec<&'a str>)>,
}

pub const KINDS: [fn(&Offer) -> Vec<Law>; 12] = [
    round_trip::laws,
    contents::laws,
    contracts::laws,
    getters::laws,
    algebra::laws,
    repetition::laws,
    agreement::laws,
    concatenation::laws,
    distance::laws,
    monotonic::laws,
    bounds::laws,
    never_panics::laws,
];

impl<'a> Offer<'a> {
    /// Those that take something, and whose output says all that they did.
    fn pure(&self) -> impl Iterator<Item = &Function<'a>> + Clone {
        self.functions.iter().filter(|function| function.is_pure() && !function.inputs.is_empty())
    }

    /// Of two different functions, in both orders.
    fn pairs(&self) -> impl Iterator<Item = (&Function<'a>, &Function<'a>)> {
        self.pure().flat_map(|f| self.pure().filter(|g| g.entry != f.entry).map(move |g| (f, g)))
    }
}

impl Function<'_> {
    /// Its output can be its first input again.
    fn is_repeatable(&self) -> bool {
        self.is_total() && self.output == self.inputs[0].value
    }

    fn first(&self) -> &str {
        &self.inputs[0].name
    }
}
