//! Laws that say that a function's result never falls, or never rises, as one of its inputs grows.

use super::Material;
use crate::search::suggest::functions::{OwnedType, TypeClass};
use crate::search::suggest::law::{Law, Rank};

pub fn laws(material: &Material) -> Vec<Law> {
    let is_ordered = |ty: &OwnedType| matches!(ty.class, TypeClass::Integer | TypeClass::Scalar);
    let mut laws = Vec::new();
    for f in material
        .pure()
        .filter(|f| is_ordered(&f.output) || matches!(f.output.class, TypeClass::Float | TypeClass::Bool))
    {
        for (position, input) in
            f.inputs.iter().enumerate().filter(|(_, input)| is_ordered(&input.ty) && !f.changes_first)
        {
            let name = &input.name;
            let bind_with = |result, value: &str| {
                let mut names: Vec<&str> = f.inputs.iter().map(|input| input.name.as_str()).collect();
                names[position] = value;
                f.bind(result, &names)
            };
            let results = format!(
                "{}\n{}",
                bind_with("low", &format!("{name}.min(other)")),
                bind_with("high", &format!("{name}.max(other)"))
            );
            for (verb, sign) in [("falls", "<="), ("rises", ">=")] {
                let law = Law::about(
                    Rank::Guess,
                    f,
                    &format!("never_{verb}_with_{name}"),
                    &format!("never {verb} as `{name}` grows"),
                );
                let arguments = f.inputs.iter().cloned().chain([input.ty.named("other")]).collect();
                laws.push(law.with_arguments(arguments).with_body(format!("{results}\nassert!(low {sign} high);")));
            }
        }
    }
    laws
}
