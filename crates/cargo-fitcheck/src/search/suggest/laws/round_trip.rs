//! Laws that say that one function, `g`, undoes another, `f`.

use super::Material;
use crate::search::calling::{CallTable, StdType};
use crate::search::suggest::functions::{Argument, Fallibility, LawFunction, TypeClass};
use crate::search::suggest::law::{Law, Rank};

pub fn laws(material: &Material) -> Vec<Law> {
    // Any further inputs of `g`, such as a key, must also be inputs of `f`.
    let shares_inputs = |f: &LawFunction, g: &LawFunction| {
        let is_known =
            |input: &Argument| f.inputs[1..].iter().any(|other| other.name == input.name && other.ty == input.ty);
        g.inputs[1..].iter().all(is_known)
    };
    let fits = |f: &LawFunction, g: &LawFunction| {
        g.inputs[0].ty == f.output && g.output == f.inputs[0].ty && shares_inputs(f, g)
    };
    let law_of_pair = |(f, g): (&LawFunction, &LawFunction)| {
        if fits(f, g) {
            return Some(law(material.table, f, g));
        }
        let encoder = is_named_as_inverse(f, g).then(|| f.with_output_as_bytes())??;
        fits(&encoder, g).then(|| law(material.table, &encoder, g))
    };
    material.pairs().filter_map(law_of_pair).collect()
}

/// A name for the parameter of a closure that calls the function. A long name would make the line hard to read.
fn short_name<'a>(f: &'a LawFunction) -> &'a str {
    if f.first_input_name().len() > 8 { "value" } else { f.first_input_name() }
}

fn law(table: &CallTable, f: &LawFunction, g: &LawFunction) -> Law {
    let name = format!("{}_and_{}_round_trip", f.name, g.verb());
    let mut law = Law::new(rank(f, g), name, format!("{} undoes {}", g.title(), f.title()));
    law.covers_all_numbers = law.rank == Rank::Named && f.inputs.iter().all(|it| it.ty.class == TypeClass::Integer);
    law.calling(f)
        .calling(g)
        .with_arguments(f.inputs.clone())
        .with_body(body(table, f, g))
        .promised_if(is_meant_as_inverse(f, g))
        .implied_by(f, "changes_nothing")
}

fn body(table: &CallTable, f: &LawFunction, g: &LawFunction) -> String {
    let value = f.first_input_name();
    let there = f.closure(&[short_name(f)]);
    let back = g.closure(&[short_name(g)]);
    match (f.fallibility, g.fallibility) {
        _ if f.operation.name == "fmt" && g.operation.name == "from_str" => format!("laws::display_from_str({value});"),
        (Fallibility::Infallible, Fallibility::Infallible)
            if f.inputs[0].ty.class == TypeClass::Float && !f.changes_first && !g.changes_first =>
        {
            let error = if table.types[g.output.id].is(StdType::F32) { "1e-3" } else { "1e-9" };
            format!(
                "let back = {};\nassert!((back - {value}).abs() <= {error} * {value}.abs().max(1.0), \"{{}}\", back);",
                g.output_of(&[&f.output_of(&[])])
            )
        }
        (Fallibility::Infallible, Fallibility::Infallible) => format!("laws::round_trip({value}, {there}, {back});"),
        (Fallibility::Infallible, Fallibility::Result) => format!("laws::try_round_trip({value}, {there}, {back});"),
        (Fallibility::Infallible, Fallibility::Option) => {
            format!("laws::try_round_trip({value}, {there}, {back}.ok_or(\"none\"));")
        }
        (Fallibility::Result, Fallibility::Infallible) => format!("laws::round_trip_back({value}, {there}, {back});"),
        (Fallibility::Option, Fallibility::Infallible) => {
            format!("laws::round_trip_back({value}, {there}.ok_or(()), {back});")
        }
        _ => {
            let ok = g.ok_suffix();
            format!("{}\nassert_eq!({}{ok}, Some({value}));", f.bind("converted", &[]), g.call(&["converted"], 1))
        }
    }
}

fn rank(f: &LawFunction, g: &LawFunction) -> Rank {
    if is_named_as_inverse(f, g) {
        Rank::Named
    } else if !f.is_infallible() || is_named_as_inverse(g, f) {
        // `f` is a parser or a decoder. It may well accept several spellings of a value, and only one can come back.
        Rank::Guess
    } else if f.output != f.inputs[0].ty {
        Rank::Defining
    } else {
        // Two functions from a type to the same type are rarely meant as a pair.
        Rank::Likely
    }
}

/// Whether `g` is probably meant to undo `f`: it parses what `f` prints, they are `to_x` and `from_x`, or its docs say so.
fn is_meant_as_inverse(f: &LawFunction, g: &LawFunction) -> bool {
    let form = ["to_", "as_", "into_"].iter().find_map(|prefix| f.verb().strip_prefix(prefix));
    // A conversion to a number often rounds.
    let converts_back = form.is_some() && form == g.verb().strip_prefix("from_") && !f.output.is_number();
    f.verb() == "to_string" && g.is_parser()
        || converts_back
        || g.docs_relate(&["inverse of", "reverse of", "undoes"], f)
}

/// Whether the names say that `g` undoes `f`: `encode` and `decode`, `pack` and `unpack`, `serialize` and
/// `deserialize`.
fn is_named_as_inverse(f: &LawFunction, g: &LawFunction) -> bool {
    let stem = g.verb().strip_prefix("de").or(g.verb().strip_prefix("un"));
    stem.is_some_and(|stem| [stem, &format!("en{stem}")].contains(&f.verb()))
}
