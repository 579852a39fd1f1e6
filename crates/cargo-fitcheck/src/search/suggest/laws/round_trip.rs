//! One function undoes another.

use super::Offer;
use crate::search::suggest::functions::{Argument, Failure, Function, Sort};
use crate::search::suggest::law::{Law, Rank};

pub fn laws(offer: &Offer) -> Vec<Law> {
    let is_shared = |f: &Function, g: &Function| {
        let is_known =
            |input: &Argument| f.inputs[1..].iter().any(|it| it.name == input.name && it.value == input.value);
        g.inputs[1..].iter().all(is_known)
    };
    let pairs = offer
        .pairs()
        .filter(|(f, g)| g.inputs[0].value == f.output && g.output == f.inputs[0].value && is_shared(f, g));
    pairs.map(|(f, g)| law(f, g)).collect()
}

fn short<'a>(f: &'a Function) -> &'a str {
    if f.first().len() > 8 { "value" } else { f.first() }
}

fn law(f: &Function, g: &Function) -> Law {
    let (value, there) = (f.first(), f.closure(&[short(f)]));
    let back = g.closure(&[short(g)]);
    let body = match (f.failure, g.failure) {
        _ if f.operation.name == "fmt" && g.operation.name == "from_str" => format!("laws::display_from_str({value});"),
        (Failure::Never, Failure::Never)
            if f.inputs[0].value.sort == Sort::Float && !f.changes_first && !g.changes_first =>
        {
            let error = if g.output.name == "f32" { "1e-3" } else { "1e-9" };
            format!(
                "let back = {};\nassert!((back - {value}).abs() <= {error} * {value}.abs().max(1.0), \"{{}}\", back);",
                g.on(&[&f.on(&[])])
            )
        }
        (Failure::Never, Failure::Never) => format!("laws::round_trip({value}, {there}, {back});"),
        (Failure::Never, Failure::Result) => format!("laws::try_round_trip({value}, {there}, {back});"),
        (Failure::Never, Failure::Option) => format!("laws::try_round_trip({value}, {there}, {back}.ok_or(\"none\"));"),
        (Failure::Result, Failure::Never) => format!("laws::round_trip_back({value}, {there}, {back});"),
        (Failure::Option, Failure::Never) => format!("laws::round_trip_back({value}, {there}.ok_or(()), {back});"),
        (_, failure) => {
            let ok = if failure == Failure::Result { ".ok()" } else { "" };
            format!("{}\nassert_eq!({}{ok}, Some({value}));", f.bind("converted", &[]), g.call(&["converted"], 1))
        }
    };
    // A parser may well accept more than one spelling, and between functions of one type it is rare.
    let rank = match () {
        () if is_named_as_inverse(f, g) => Rank::Named,
        () if !f.is_total() || is_named_as_inverse(g, f) => Rank::Guess,
        () if f.output != f.inputs[0].value => Rank::Defining,
        () => Rank::Telling,
    };
    let law = Law::new(
        rank,
        format!("{}_and_{}_round_trip", f.name, g.verb()),
        format!("{} undoes {}", g.title(), f.title()),
    );
    law.with(f).with(g).over(f.inputs.clone()).checks(body).unless(f, "changes_nothing")
}

/// `encode` and `decode`, `pack` and `unpack`, `serialize` and `deserialize`.
fn is_named_as_inverse(f: &Function, g: &Function) -> bool {
    let stem = g.verb().strip_prefix("de").or(g.verb().strip_prefix("un"));
    stem.is_some_and(|stem| [stem, &format!("en{stem}")].contains(&f.verb()))
}
