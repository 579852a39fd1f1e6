//! Laws about two functions with the same signature: they agree, or one bounds or extends the other.

use super::Material;
use crate::search::suggest::functions::{Fallibility, LawFunction, TypeClass};
use crate::search::suggest::law::{Law, Rank};

/// The phrases by which docs say that a function agrees with another.
const SAME: [&str; 4] = ["equivalent to", "alias for", "alias of", "identical to"];

pub fn laws(material: &Material) -> Vec<Law> {
    let mut laws: Vec<Law> = material.pairs().filter_map(|(f, g)| counting(f, g)).collect();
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
            laws.push(
                law(Rank::Guess, &agreement, "agrees with")
                    .with_body(body)
                    .promised_if(f.docs_relate(&SAME, g) || g.docs_relate(&SAME, f)),
            );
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

/// The law that `f` counts what `g` lists, if their names say so: `len` and `iter`, or `union_count` and `union`.
fn counting(f: &LawFunction, g: &LawFunction) -> Option<Law> {
    let counted =
        f.verb().strip_suffix("_count").or(f.verb().strip_prefix("count_")).or((f.verb() == "len").then_some("iter"))?;
    let has_same_inputs = f.inputs.iter().map(|input| &input.ty).eq(g.inputs.iter().map(|input| &input.ty));
    let names: Vec<&str> = f.inputs.iter().map(|input| input.name.as_str()).collect();
    (counted == g.verb() && has_same_inputs && g.output.class == TypeClass::List).then(|| {
        let law =
            Law::about(Rank::Named, f, &format!("counts_{}", g.verb()), &format!("counts what {} gives", g.title()));
        law.calling(g).with_body(format!(
            "{}\n{}\nassert_eq!(count, items.len());",
            f.bind("count", &names),
            g.bind("items", &names)
        ))
    })
}
