//! What a function gives for two lists or texts in a row follows from what it gives for each.

use super::Offer;
use crate::search::suggest::functions::{Sort, Value};
use crate::search::suggest::law::{Law, Rank};

fn joined(value: &Value, first: &str, second: &str) -> String {
    if value.sort == Sort::Text { format!("{first} + &{second}") } else { format!("[{first}, {second}].concat()") }
}

pub fn laws(offer: &Offer) -> Vec<Law> {
    let mut laws = Vec::new();
    for f in offer.pure().filter(|f| f.is_total() && f.inputs[0].value.is_sequence() && f.subject(2).is_none()) {
        let ways = match f.output.sort {
            Sort::Text | Sort::List => {
                vec![("in_order", joined(&f.output, "a", "b")), ("in_reverse", joined(&f.output, "b", "a"))]
            }
            Sort::Integer => vec![("as_a_sum", "a + b".to_owned()), ("as_a_maximum", "a.max(b)".to_owned())],
            Sort::Bool => vec![("as_both", "a && b".to_owned()), ("as_either", "a || b".to_owned())],
            _ => Vec::new(),
        };
        for (name, combined) in ways {
            let join = joined(&f.inputs[0].value, "a", "b");
            let body = format!("laws::induction(a, b, |a, b| {join}, {}, |a, b| {combined});", f.closure(&[f.first()]));
            let claim = format!("distributes over concatenation, {}", name.replace('_', " "));
            let law = Law::of(Rank::Guess, f, &format!("distributes_{name}"), &claim).over(f.arguments(1, &["a", "b"]));
            laws.push(law.checks(body).unless(f, "changes_nothing"));
        }
    }
    laws
}
