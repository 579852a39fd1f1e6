//! Laws about two functions with the same signature: they agree, or one bounds or extends the other.

use super::Material;
use crate::search::suggest::functions::{Fallibility, TypeClass};
use crate::search::suggest::law::{Law, Rank};

pub fn laws(material: &Material) -> Vec<Law> {
    let mut laws = Vec::new();
    for (f, g) in material.pairs().filter(|(f, g)| f.output == g.output) {
        if !f.inputs.iter().map(|input| &input.ty).eq(g.inputs.iter().map(|input| &input.ty)) {
            continue;
        }
        let names: Vec<&str> = f.inputs.iter().map(|input| input.name.as_str()).collect();
        // Each pair comes in both orders, but agreement is proposed only once, as a law about the earlier function.
        let (first, second) = if f.callable < g.callable { (f, g) } else { (g, f) };
        let agreement = format!("agrees_with_{}", second.name);
        let law =
            |rank, name: &str, claim: &str| Law::about(rank, f, name, &format!("{claim} {}", g.title())).calling(g);
        let compared = |sign: &str| {
            format!(
                "{}\n{}\nassert!(one {sign} other, \"{{:?}} and {{:?}}\", one, other);",
                f.bind("one", &names),
                g.bind("other", &names)
            )
        };
        if f.callable < g.callable && f.fallibility == g.fallibility {
            let body = match names[..] {
                [only] if f.is_infallible() => {
                    format!("laws::agrees({only}, {}, {});", f.closure(&names), g.closure(&names))
                }
                _ if f.fallibility == Fallibility::Result => {
                    format!("assert_eq!({}.ok(), {}.ok());", f.output_of(&names), g.output_of(&names))
                }
                _ => format!("assert_eq!({}, {});", f.output_of(&names), g.output_of(&names)),
            };
            laws.push(law(Rank::Guess, &agreement, "agrees with").with_body(body));
        }
        if f.output.is_number() || f.output.class == TypeClass::Bool {
            let (name, claim) =
                if f.output.is_number() { ("is_at_most", "is never more than") } else { ("implies", "implies") };
            laws.push(
                law(Rank::Guess, &format!("{name}_{}", g.name), claim)
                    .with_body(compared("<="))
                    .implied_by(first, &agreement),
            );
        } else if !f.is_infallible() && f.fallibility == g.fallibility {
            let ok = f.ok_suffix();
            let body = format!("{}\nassert_eq!({}{ok}, Some(one));", f.bind("one", &names), g.output_of(&names));
            laws.push(
                law(Rank::Guess, &format!("is_extended_by_{}", g.name), "gives, where it succeeds, the same as")
                    .with_body(body)
                    .implied_by(first, &agreement),
            );
        }
    }
    laws
}
