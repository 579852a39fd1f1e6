//! More of one input never gives less, or never gives more.

use super::Offer;
use crate::search::suggest::functions::{Sort, Value};
use crate::search::suggest::law::{Law, Rank};

pub fn laws(offer: &Offer) -> Vec<Law> {
    let is_ordered = |value: &Value| matches!(value.sort, Sort::Integer | Sort::Scalar);
    let mut laws = Vec::new();
    for f in offer.pure().filter(|f| is_ordered(&f.output) || matches!(f.output.sort, Sort::Float | Sort::Bool)) {
        for (at, input) in f.inputs.iter().enumerate().filter(|(_, input)| is_ordered(&input.value) && !f.changes_first)
        {
            let name = &input.name;
            let with = |result, value: &str| {
                let mut names: Vec<&str> = f.inputs.iter().map(|it| it.name.as_str()).collect();
                names[at] = value;
                f.bind(result, &names)
            };
            let results = format!(
                "{}\n{}",
                with("low", &format!("{name}.min(other)")),
                with("high", &format!("{name}.max(other)"))
            );
            for (verb, sign) in [("falls", "<="), ("rises", ">=")] {
                let law = Law::of(
                    Rank::Guess,
                    f,
                    &format!("never_{verb}_with_{name}"),
                    &format!("never {verb} as `{name}` grows"),
                );
                let arguments = f.inputs.iter().cloned().chain([input.value.named("other")]).collect();
                laws.push(law.over(arguments).checks(format!("{results}\nassert!(low {sign} high);")));
            }
        }
    }
    laws
}
