//! Functions of two values of one type: symmetry, associativity and identities.

use super::Offer;
use crate::search::suggest::functions::Sort;
use crate::search::suggest::law::{Law, Rank};

pub fn laws(offer: &Offer) -> Vec<Law> {
    let mut laws = Vec::new();
    for f in offer.pure() {
        let Some(value) = f.subject(2) else { continue };
        let (operator, over) = (f.closure(&["a", "b"]), |names| f.arguments(2, names));
        let (name, claim) =
            if f.is_repeatable() { ("is_commutative", "is commutative") } else { ("is_symmetric", "is symmetric") };
        laws.push(
            Law::of(Rank::Telling, f, name, claim)
                .over(over(&["a", "b"]))
                .checks(format!("laws::commutative(a, b, {operator});")),
        );
        if !f.is_repeatable() {
            continue;
        }
        let law = Law::of(Rank::Telling, f, "is_associative", "is associative").over(over(&["a", "b", "c"]));
        laws.push(law.checks(format!("laws::associative(a, b, c, {operator});")));
        let mut neutrals = vec![("default", "Default::default()".to_owned())];
        if value.is_number() {
            neutrals = vec![("zero", value.number(0)), ("one", value.number(1))];
        }
        if value.sort == Sort::Integer {
            neutrals.extend([("min", format!("{}::MIN", value.name)), ("max", format!("{}::MAX", value.name))]);
        }
        for (name, neutral) in neutrals {
            let law =
                Law::of(Rank::Telling, f, &format!("has_identity_{name}"), &format!("has the identity `{neutral}`"));
            let law = law.over(over(&["a"])).checks(format!("laws::identity(a, {neutral}, {operator});"));
            laws.push(if name == "min" { law.unless(f, "has_identity_zero") } else { law });
        }
        let law = Law::of(Rank::Guess, f, "of_twins_is_the_same", "gives back a value that it gets twice");
        laws.push(law.over(over(&["a"])).checks(format!("assert_eq!({}, a);", f.on(&["a", "a"]))));
    }
    laws
}
