//! Laws that say how a function's result for two joined lists or texts follows from its result for each.
//!
//! For example, the length of `a + b` is the sum of the two lengths.

use super::Material;
use crate::search::suggest::functions::{OwnedType, TypeClass};
use crate::search::suggest::law::{Law, Rank};

/// An expression that joins two lists or texts of this type.
fn joined(ty: &OwnedType, first: &str, second: &str) -> String {
    if ty.class == TypeClass::Text { format!("{first} + &{second}") } else { format!("[{first}, {second}].concat()") }
}

pub fn laws(material: &Material) -> Vec<Law> {
    let mut laws = Vec::new();
    for f in material
        .pure()
        .filter(|f| f.is_infallible() && f.inputs[0].ty.is_sequence() && f.common_input_type(2).is_none())
    {
        let ways = match f.output.class {
            TypeClass::Text | TypeClass::List => {
                vec![("in_order", joined(&f.output, "a", "b")), ("in_reverse", joined(&f.output, "b", "a"))]
            }
            TypeClass::Integer => vec![("as_a_sum", "a + b".to_owned()), ("as_a_maximum", "a.max(b)".to_owned())],
            TypeClass::Bool => vec![("as_both", "a && b".to_owned()), ("as_either", "a || b".to_owned())],
            _ => Vec::new(),
        };
        for (name, combined) in ways {
            let join = joined(&f.inputs[0].ty, "a", "b");
            let body = format!(
                "laws::induction(a, b, |a, b| {join}, {}, |a, b| {combined});",
                f.closure(&[f.first_input_name()])
            );
            let claim = format!("distributes over concatenation, {}", name.replace('_', " "));
            let law = Law::about(Rank::Guess, f, &format!("distributes_{name}"), &claim)
                .with_arguments(f.inputs_replacing(1, &["a", "b"]));
            laws.push(law.with_body(body).implied_by(f, "changes_nothing"));
        }
    }
    laws
}
