//! The law that a function never panics, for each function whose documentation mentions no panic.

use super::Material;
use crate::search::suggest::functions::LawFunction;
use crate::search::suggest::law::{Law, Rank};

pub fn laws(material: &Material) -> Vec<Law> {
    let has_code = material.functions.iter().filter(|f| f.operation.function.is_some() && !f.inputs.is_empty());
    let law = |f: &LawFunction| {
        let body = f.as_statement(&f.call(&[], f.inputs.len()));
        Law {
            changes_first: f.changes_first,
            ..Law::about(Rank::NeverPanics, f, "never_panics", "never panics").with_body(body)
        }
    };
    has_code.filter(|f| !f.operation.documents_panic).map(law).collect()
}
