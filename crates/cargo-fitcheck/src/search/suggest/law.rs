//! A law: a property that might hold, as the source code of its test.

use std::collections::{BTreeSet, HashSet};

use fitcheck_source::syntax::free_name;

use super::functions::{Argument, LawFunction};
use crate::build::CALLER_CRATE;
use crate::search::calling::LawId;

/// How much a law says about the code. A law of an earlier rank is preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// The functions' names promise the law, as `encode` and `decode` promise a round trip.
    Named,
    /// The law says what the code is for, as "the result is ordered" does.
    Defining,
    /// If the law nearly holds, it was probably meant to hold. Commutativity is an example.
    Likely,
    /// The law may well hold, or nearly hold, by chance.
    Guess,
    /// The law says only that a function does not panic.
    NeverPanics,
}

#[derive(Clone)]
pub struct Law {
    pub rank: Rank,
    /// The name of the test. Other laws refer to this law by it.
    pub name: String,
    /// What the law says, as a sentence without its full stop.
    pub claim: String,
    pub arguments: Vec<Argument>,
    /// The statements of the test. They return early if a premise is not met.
    pub body: String,
    /// The body changes its first argument, which must therefore be `mut`.
    pub changes_first: bool,
    pub imports: BTreeSet<String>,
    /// The names of the operations, or of the type, that the law is about.
    pub subjects: Vec<String>,
    /// The names of simpler or stronger laws. If one of them holds, this law says nothing new.
    pub implied_by: Vec<String>,
    /// The name of a law without which this law says too little: "is ordered" needs "keeps the same elements".
    pub partner: Option<String>,
    /// A maintainer would stand behind the law, because names, docs, a trait or the standard library promise it. Only the
    /// failure of such a law is shown as a possible bug.
    pub is_promised: bool,
    /// The promise covers extreme numbers and NaN too. Most promises do not.
    pub covers_all_numbers: bool,
    /// For a law about a model, the test that says the same as a `Machine`. That test is printed in the law's place.
    pub machine: Option<String>,
}

impl Law {
    /// A law with no arguments and an empty body. The methods below fill it in.
    pub fn new(rank: Rank, name: String, claim: String) -> Self {
        Self {
            rank,
            name,
            claim,
            arguments: Vec::new(),
            body: String::new(),
            changes_first: false,
            imports: BTreeSet::new(),
            subjects: Vec::new(),
            implied_by: Vec::new(),
            partner: None,
            is_promised: rank == Rank::Named,
            covers_all_numbers: false,
            machine: None,
        }
    }

    /// A law about one function, with that function's inputs as its arguments.
    ///
    /// The function's name is put before `name` and `claim`: "is_idempotent" becomes "trim_is_idempotent".
    pub fn about(rank: Rank, function: &LawFunction, name: &str, claim: &str) -> Self {
        let law = Self::new(rank, format!("{}_{name}", function.name), format!("{} {claim}", function.title()));
        law.calling(function).with_arguments(function.inputs.clone())
    }

    /// Records that the body calls this function.
    pub fn calling(mut self, function: &LawFunction) -> Self {
        self.imports.extend(function.imports.iter().cloned());
        self.subjects.push(function.operation.name.clone());
        self
    }

    pub fn promised_if(self, condition: bool) -> Self {
        Self { is_promised: self.is_promised || condition, ..self }
    }

    pub fn with_arguments(self, arguments: Vec<Argument>) -> Self {
        Self { arguments, ..self }
    }

    pub fn with_body(self, body: String) -> Self {
        Self { body, ..self }
    }

    /// Records that this law says nothing new if the law with this `name` about the `function` holds.
    pub fn implied_by(mut self, function: &LawFunction, name: &str) -> Self {
        self.implied_by.push(format!("{}_{name}", function.name));
        self
    }

    /// The parameters of the test function, such as `mut stack: Stack`.
    pub fn parameters(&self) -> impl Iterator<Item = String> {
        self.arguments.iter().enumerate().map(|(position, Argument { name, ty })| {
            let is_changed = position == 0 && self.changes_first;
            format!("{}{name}: {}", if is_changed { "mut " } else { "" }, ty.name)
        })
    }

    /// A module that holds the law, and registers it with the call program.
    pub fn as_module(&self, LawId(id): LawId, crate_name: &str) -> String {
        let parameters = self.parameters().collect::<Vec<_>>().join(", ");
        let arguments = vec![format!("crate::{CALLER_CRATE}::Make::make(input)?"); self.arguments.len()].join(", ");
        let items = format!(
            "fn law({parameters}) {{ {} laws::end() }} \
             crate::{CALLER_CRATE}::before_main!(laws::register({id}, |input| Some(law({arguments}))));",
            self.body
        );
        as_if_outside(&format!("law_{id}"), crate_name, &self.imports, &items)
    }
}

/// A module for the crate's root in which the crate's items have the same paths as in a file in `tests/`.
pub fn as_if_outside(name: &str, crate_name: &str, imports: &BTreeSet<String>, items: &str) -> String {
    let imports: String = imports.iter().map(|import| import.replacen("use ", "use self::", 1)).collect();
    format!(
        "mod __fitcheck_{name} {{ extern crate self as {crate_name}; \
         use crate::{CALLER_CRATE}::{{laws, std::{{self, format, prelude::v1::*, vec}}}}; {imports} {items} }}"
    )
}

/// The `preferred` name, with a number if it is taken. The result is added to the `taken` names.
pub fn unique_name(preferred: &str, taken: &mut HashSet<String>) -> String {
    free_name(preferred, "_", |name| taken.insert(name.clone()))
}
