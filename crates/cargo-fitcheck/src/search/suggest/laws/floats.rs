//! The laws that a type of number behaves as a float does, in the methods that it shares with `f64`.

use super::Material;
use crate::search::suggest::functions::{LawFunction, TypeClass};
use crate::search::suggest::law::{Law, Rank};

/// Each method with its number of operands, and whether it still agrees if the conversion to a float rounds.
const METHODS: [(&str, usize, bool); 6] = [
    ("min", 2, true),
    ("max", 2, true),
    ("abs", 1, true),
    ("floor", 1, false),
    ("ceil", 1, false),
    ("trunc", 1, false),
];

pub fn laws(material: &Material) -> Vec<Law> {
    let is_conversion = |f: &&LawFunction| {
        let is_named_so = ["to_f64", "as_f64", "to_f32", "as_f32"].contains(&f.verb());
        is_named_so && f.inputs.len() == 1 && f.inputs[0].ty.class == TypeClass::Own
    };
    let mut conversions: Vec<&LawFunction> = material.pure().filter(is_conversion).collect();
    conversions.sort_by_key(|f| (&f.inputs[0].ty.name, f.output.name != "f64"));
    conversions.dedup_by_key(|f| f.inputs[0].ty.id);
    conversions.into_iter().flat_map(|to_float| material.pure().filter_map(move |f| law(f, to_float))).collect()
}

fn law(f: &LawFunction, to_float: &LawFunction) -> Option<Law> {
    let (verb, operands, survives_rounding) = METHODS.into_iter().find(|method| method.0 == f.verb())?;
    let is_operator = f.inputs.len() == operands && f.returns_its_input_type();
    if !is_operator || *f.common_input_type(operands)? != to_float.inputs[0].ty {
        return None;
    }
    let names = &["a", "b"][..operands];
    let mut statements = vec![f.bind("result", names), to_float.bind("result", &["result"])];
    statements.extend(names.iter().map(|name| to_float.bind(name, &[name])));
    statements.push(format!("let expected = a.{verb}({});", names[1..].concat()));
    statements.push(
        "assert!(result == expected || result.is_nan() && expected.is_nan(), \"{} is not {}\", result, expected);"
            .into(),
    );
    let law =
        Law::about(Rank::Named, f, "is_as_for_floats", &format!("agrees with `{}::{verb}`", to_float.output.name));
    let law =
        law.calling(to_float).with_arguments(f.inputs_replacing(operands, names)).with_body(statements.join("\n"));
    Some(Law { covers_all_numbers: survives_rounding, ..law })
}
