//! The kinds of law. Each kind is one file that proposes laws from types alone, and one line in [`KINDS`].
//!
//! A proposed law may be false, or may not even compile. It is then dropped, so a kind may propose generously.
//!
//! In these files, `f` and `g` are the functions that a law is about. In a code template, `#` stands for a value.

mod agreement;
mod algebra;
mod bounds;
mod concatenation;
mod contents;
mod contracts;
mod distance;
mod floats;
mod getters;
mod model;
mod monotonic;
mod never_panics;
mod repetition;
mod round_trip;

use std::collections::BTreeSet;

use super::domain::Domain;
use super::functions::{LawFunction, OwnedType, traits};
use super::law::Law;
use crate::search::calling::{CallTable, RustWriter};

/// The functions and types that laws can be about.
pub struct Material<'a> {
    pub table: &'a CallTable<'a>,
    /// The functions whose inputs can all be generated.
    pub functions: Vec<LawFunction<'a>>,
    /// The crate's own types that can be generated, each with the names of its traits.
    pub types: Vec<(OwnedType, BTreeSet<&'a str>)>,
}

pub const KINDS: [fn(&Material) -> Vec<Law>; 14] = [
    round_trip::laws,
    model::laws,
    floats::laws,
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

impl<'a> Material<'a> {
    pub fn new(domain: &Domain<'a>, functions: &[LawFunction<'a>], crate_name: &str) -> Self {
        let table = domain.table;
        let mut writer = RustWriter::outside(table, crate_name);
        let has_inputs = |function: &&LawFunction| function.inputs.iter().all(|input| domain.can_generate(&input.ty));
        let with_traits = |ty| Some((OwnedType::of(table, &mut writer, ty)?, traits(table, ty)));
        Self {
            table,
            functions: functions.iter().filter(has_inputs).cloned().collect(),
            types: domain.own_types().filter_map(with_traits).collect(),
        }
    }

    /// The functions that have an input, and whose output shows their whole effect.
    fn pure(&self) -> impl Iterator<Item = &LawFunction<'a>> + Clone {
        self.functions.iter().filter(|function| function.is_pure() && !function.inputs.is_empty())
    }

    /// Each pair of two different [pure](Self::pure) functions, in both orders.
    fn pairs(&self) -> impl Iterator<Item = (&LawFunction<'a>, &LawFunction<'a>)> {
        self.pure().flat_map(|f| self.pure().filter(|g| g.callable != f.callable).map(move |g| (f, g)))
    }
}

impl LawFunction<'_> {
    /// Whether the function cannot fail, and its output can be passed to it again as its first input.
    fn returns_its_input_type(&self) -> bool {
        self.is_infallible() && self.output == self.inputs[0].ty
    }

    fn first_input_name(&self) -> &str {
        &self.inputs[0].name
    }
}
