//! Two functions that take the same, and give the same or keep an order.

use super::Offer;
use crate::search::suggest::functions::{Failure, Sort};
use crate::search::suggest::law::{Law, Rank};

pub fn laws(offer: &Offer) -> Vec<Law> {
    let mut laws = Vec::new();
    for (f, g) in offer.pairs().filter(|(f, g)| f.output == g.output) {
        if !f.inputs.iter().map(|it| &it.value).eq(g.inputs.iter().map(|it| &it.value)) {
            continue;
        }
        let names: Vec<&str> = f.inputs.iter().map(|it| it.name.as_str()).collect();
        let (first, second) = if f.entry < g.entry { (f, g) } else { (g, f) };
        let agreement = format!("agrees_with_{}", second.name);
        let law = |rank, name: &str, claim: &str| Law::of(rank, f, name, &format!("{claim} {}", g.title())).with(g);
        let compared = |sign: &str| {
            format!(
                "{}\n{}\nassert!(one {sign} other, \"{{:?}} and {{:?}}\", one, other);",
                f.bind("one", &names),
                g.bind("other", &names)
            )
        };
        if f.entry < g.entry && f.failure == g.failure {
            let body = match names[..] {
                [only] if f.is_total() => {
                    format!("laws::agrees({only}, {}, {});", f.closure(&names), g.closure(&names))
                }
                _ if f.failure == Failure::Result => {
                    format!("assert_eq!({}.ok(), {}.ok());", f.on(&names), g.on(&names))
                }
                _ => format!("assert_eq!({}, {});", f.on(&names), g.on(&names)),
            };
            laws.push(law(Rank::Guess, &agreement, "agrees with").checks(body));
        }
        if f.output.is_number() || f.output.sort == Sort::Bool {
            let (name, claim) =
                if f.output.is_number() { ("is_at_most", "is never more than") } else { ("implies", "implies") };
            laws.push(
                law(Rank::Guess, &format!("{name}_{}", g.name), claim).checks(compared("<=")).unless(first, &agreement),
            );
        } else if !f.is_total() && f.failure == g.failure {
            let ok = if f.failure == Failure::Result { ".ok()" } else { "" };
            let body = format!("{}\nassert_eq!({}{ok}, Some(one));", f.bind("one", &names), g.on(&names));
            laws.push(
                law(Rank::Guess, &format!("is_extended_by_{}", g.name), "gives, where it succeeds, the same as")
                    .checks(body)
                    .unless(first, &agreement),
            );
        }
    }
    laws
}
