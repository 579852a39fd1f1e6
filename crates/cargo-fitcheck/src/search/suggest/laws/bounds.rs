//! Laws that say that a function's result stays within bounds.

use super::Material;
use crate::search::calling::Shape;
use crate::search::suggest::functions::TypeClass;
use crate::search::suggest::law::{Law, Rank};

pub fn laws(material: &Material) -> Vec<Law> {
    let mut laws = Vec::new();
    for f in material.pure().filter(|f| f.output.is_number()) {
        let law = |name: &str, claim: &str, test: &str| {
            Law::about(Rank::Guess, f, name, claim)
                .with_body(format!("{}\nassert!({test}, \"{{}}\", result);", f.bind("result", &[])))
        };
        if f.output.class == TypeClass::Float {
            laws.push(law("is_a_share", "lies between 0 and 1", "(0.0..=1.0).contains(&result)"));
        }
        let is_unsigned = matches!(material.table.types[f.output.id].shape, Shape::Integer { min: 0, .. });
        if !is_unsigned {
            laws.push(
                law("is_never_negative", "is never negative", &format!("result >= {}", f.output.literal(0)))
                    .implied_by(f, "is_a_share"),
            );
        }
        for name in f.inputs.iter().filter(|input| input.ty == f.output).map(|input| &input.name) {
            for (word, sign) in [("most", "<="), ("least", ">=")] {
                let law = law(
                    &format!("is_at_{word}_{name}"),
                    &format!("is at {word} `{name}`"),
                    &format!("result {sign} {name}"),
                );
                laws.push(law.implied_by(f, "changes_nothing"));
            }
        }
    }
    laws
}
