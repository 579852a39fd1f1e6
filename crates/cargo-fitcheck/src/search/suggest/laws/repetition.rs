//! What comes of applying a function again, or after another.

use super::Offer;
use crate::search::suggest::law::{Law, Rank};

pub fn laws(offer: &Offer) -> Vec<Law> {
    let mut laws = Vec::new();
    for f in offer.pure().filter(|f| f.is_repeatable()) {
        let (value, function) = (f.first(), f.closure(&[f.first()]));
        let body = format!("{}\nassert_eq!(result, {value});", f.bind("result", &[]));
        laws.push(Law::of(Rank::Guess, f, "changes_nothing", "changes nothing").checks(body));
        for (name, claim, law) in
            [("is_idempotent", "is idempotent", "idempotent"), ("undoes_itself", "undoes itself", "involution")]
        {
            let body = format!("laws::{law}({value}, {function});");
            laws.push(Law::of(Rank::Telling, f, name, claim).checks(body).unless(f, "changes_nothing"));
        }
    }
    for (f, g) in
        offer.pairs().filter(|(f, g)| f.is_repeatable() && g.inputs.len() == 1 && g.subject(1) == Some(&f.output))
    {
        let law = Law::of(
            Rank::Guess,
            f,
            &format!("does_not_affect_{}", g.name),
            &format!("does not affect what {} gives", g.title()),
        );
        let body = format!("{}\nassert_eq!({}, {});", f.bind("result", &[]), g.on(&["result"]), g.on(&[f.first()]));
        laws.push(law.with(g).checks(body).unless(f, "changes_nothing"));
    }
    laws
}
