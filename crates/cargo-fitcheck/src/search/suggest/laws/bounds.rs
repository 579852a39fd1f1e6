//! A number that stays within bounds.

use super::Offer;
use crate::search::suggest::functions::Sort;
use crate::search::suggest::law::{Law, Rank};

pub fn laws(offer: &Offer) -> Vec<Law> {
    let mut laws = Vec::new();
    for f in offer.pure().filter(|f| f.output.is_number()) {
        let law = |name: &str, claim: &str, test: &str| {
            Law::of(Rank::Guess, f, name, claim)
                .checks(format!("{}\nassert!({test}, \"{{}}\", result);", f.bind("result", &[])))
        };
        if f.output.sort == Sort::Float {
            laws.push(law("is_a_share", "lies between 0 and 1", "(0.0..=1.0).contains(&result)"));
        }
        if !f.output.name.starts_with('u') {
            laws.push(
                law("is_never_negative", "is never negative", &format!("result >= {}", f.output.number(0)))
                    .unless(f, "is_a_share"),
            );
        }
        for name in f.inputs.iter().filter(|input| input.value == f.output).map(|input| &input.name) {
            for (word, sign) in [("most", "<="), ("least", ">=")] {
                let law = law(
                    &format!("is_at_{word}_{name}"),
                    &format!("is at {word} `{name}`"),
                    &format!("result {sign} {name}"),
                );
                laws.push(law.unless(f, "changes_nothing"));
            }
        }
    }
    laws
}
