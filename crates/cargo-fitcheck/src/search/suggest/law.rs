//! A property that might hold, as the text of its test.

use std::collections::{BTreeSet, HashSet};

use super::functions::{Argument, Function};
use crate::build::CALLER_CRATE;

/// A law of an earlier rank is preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// The functions' names promise it.
    Named,
    /// It says what the code is for.
    Defining,
    /// Where it nearly holds, it was likely meant to.
    Telling,
    /// It may well hold, or nearly hold, by chance.
    Guess,
    NeverPanics,
}

#[derive(Clone)]
pub struct Law {
    pub rank: Rank,
    pub name: String,
    /// A sentence without its full stop.
    pub claim: String,
    pub arguments: Vec<Argument>,
    /// Statements. They return early where a premise is not met.
    pub body: String,
    pub changes_first: bool,
    pub imports: BTreeSet<String>,
    /// The names of the operations that it is about.
    pub subjects: Vec<String>,
    /// The names of simpler or stronger laws. If one of them holds, this says nothing new.
    pub implied_by: Vec<String>,
    /// The name of a law without which this one says too little.
    pub partner: Option<String>,
}

impl Law {
    pub fn new(rank: Rank, name: String, claim: String) -> Self {
        let (arguments, body, imports, subjects, implied_by, partner) = Default::default();
        Self { rank, name, claim, arguments, body, changes_first: false, imports, subjects, implied_by, partner }
    }

    /// Over the function's own inputs.
    pub fn of(rank: Rank, function: &Function, name: &str, claim: &str) -> Self {
        let law = Self::new(rank, format!("{}_{name}", function.name), format!("{} {claim}", function.title()));
        law.with(function).over(function.inputs.clone())
    }

    /// It calls this too.
    pub fn with(mut self, function: &Function) -> Self {
        self.imports.extend(function.imports.iter().cloned());
        self.subjects.push(function.operation.name.clone());
        self
    }

    pub fn over(self, arguments: Vec<Argument>) -> Self {
        Self { arguments, ..self }
    }

    pub fn checks(self, body: String) -> Self {
        Self { body, ..self }
    }

    pub fn unless(mut self, function: &Function, law: &str) -> Self {
        self.implied_by.push(format!("{}_{law}", function.name));
        self
    }

    pub fn parameters(&self) -> impl Iterator<Item = String> {
        self.arguments.iter().enumerate().map(|(at, Argument { name, value })| {
            let is_changed = at == 0 && self.changes_first;
            format!("{}{name}: {}", if is_changed { "mut " } else { "" }, value.name)
        })
    }

    /// Registers it with the caller.
    pub fn inject(&self, id: usize, crate_name: &str) -> String {
        let made = vec![format!("crate::{CALLER_CRATE}::Make::make(input)?"); self.arguments.len()].join(", ");
        let items = format!(
            "fn law({}) {{ {} laws::end() }} crate::{CALLER_CRATE}::before_main!(laws::register({id}, |input| Some(law({made}))));",
            self.parameters().collect::<Vec<_>>().join(", "),
            self.body
        );
        as_if_outside(&format!("law_{id}"), crate_name, &self.imports, &items)
    }
}

/// A module in which the crate's items have the paths that they have in `tests/`.
pub fn as_if_outside(name: &str, crate_name: &str, imports: &BTreeSet<String>, items: &str) -> String {
    let imports: String = imports.iter().map(|import| import.replacen("use ", "use self::", 1)).collect();
    format!(
        "\nmod __fitcheck_{name} {{ extern crate self as {crate_name}; \
         use crate::{CALLER_CRATE}::{{laws, std::{{self, format, prelude::v1::*, vec}}}}; {imports} {items} }}"
    )
}

pub fn unique(wish: &str, taken: &mut HashSet<String>) -> String {
    fitcheck_source::syntax::free_name(wish, "_", |name| taken.insert(name.clone()))
}
