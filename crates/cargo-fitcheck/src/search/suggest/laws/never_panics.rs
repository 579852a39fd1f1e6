//! A function whose docs name no panic has none.

use super::Offer;
use crate::search::suggest::functions::Function;
use crate::search::suggest::law::{Law, Rank};

pub fn laws(offer: &Offer) -> Vec<Law> {
    let has_code = offer.functions.iter().filter(|f| f.operation.function.is_some() && !f.inputs.is_empty());
    let law = |f: &Function| {
        let body = format!("{}{};", if f.returns_nothing { "" } else { "let _ = " }, f.call(&[], f.inputs.len()));
        Law {
            changes_first: f.changes_first,
            ..Law::of(Rank::NeverPanics, f, "never_panics", "never panics").checks(body)
        }
    };
    has_code.filter(|f| !f.operation.documents_panic).map(law).collect()
}
