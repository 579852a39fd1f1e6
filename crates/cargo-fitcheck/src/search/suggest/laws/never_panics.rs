//! The law that a function never panics, for each function whose documentation mentions no panic.

use super::Material;
use crate::search::suggest::functions::{Argument, LawFunction, TypeClass};
use crate::search::suggest::law::{Law, Rank};
use crate::search::suggest::promises::{allows_a_panic, rules_out_panics};

/// Methods that do not panic on a collection of the standard library, if their arguments are small.
const SAFE_IN_STD: [&str; 14] = [
    "len",
    "is_empty",
    "clear",
    "iter",
    "contains",
    "contains_key",
    "get",
    "push",
    "pop",
    "extend",
    "from_iter",
    "reserve",
    "try_reserve",
    "shrink_to_fit",
];

pub fn laws(material: &Material) -> Vec<Law> {
    let has_code = material.functions.iter().filter(|f| f.operation.function.is_some() && !f.inputs.is_empty());
    let law = |f: &LawFunction| {
        let body = f.as_statement(&f.call(&[], f.inputs.len()));
        Law {
            changes_first: f.changes_first,
            ..Law::about(Rank::NeverPanics, f, "never_panics", "never panics")
                .with_body(body)
                .promised_if(is_promised(f))
        }
    };
    has_code.filter(|f| !allows_a_panic(&f.operation.docs)).map(law).collect()
}

/// Whether a caller may count on the function not to panic. Most functions have some precondition that their docs leave out.
fn is_promised(f: &LawFunction) -> bool {
    let is_data = |input: &Argument| input.ty.class == TypeClass::Text || input.ty.name == "Vec<u8>";
    let is_parser = f.inputs.iter().any(is_data) && !f.is_infallible() && !f.changes_first;
    let is_like_std = SAFE_IN_STD.contains(&f.verb()) && f.inputs[0].ty.class == TypeClass::Own;
    is_parser || is_like_std || f.verb() == "to_string" || rules_out_panics(&f.operation.docs)
}
