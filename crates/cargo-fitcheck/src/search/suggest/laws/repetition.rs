//! Laws about applying a function twice, or before another function.

use super::Material;
use crate::search::suggest::law::{Law, Rank};

pub fn laws(material: &Material) -> Vec<Law> {
    let mut laws = Vec::new();
    for f in material.pure().filter(|f| f.returns_its_input_type()) {
        let value = f.first_input_name();
        let function = f.closure(&[value]);
        let body = format!("{}\nassert_eq!(result, {value});", f.bind("result", &[]));
        laws.push(Law::about(Rank::Guess, f, "changes_nothing", "changes nothing").with_body(body));
        for (name, claim, law) in
            [("is_idempotent", "is idempotent", "idempotent"), ("undoes_itself", "undoes itself", "involution")]
        {
            let body = format!("laws::{law}({value}, {function});");
            laws.push(
                Law::about(Rank::Likely, f, name, claim)
                    .with_body(body)
                    .implied_by(f, "changes_nothing")
                    .promised_if(f.docs_promise(&[claim])),
            );
        }
    }
    for (f, g) in material
        .pairs()
        .filter(|(f, g)| f.returns_its_input_type() && g.inputs.len() == 1 && g.common_input_type(1) == Some(&f.output))
    {
        let law = Law::about(
            Rank::Guess,
            f,
            &format!("does_not_affect_{}", g.name),
            &format!("does not affect what {} gives", g.title()),
        );
        let body = format!(
            "{}\nassert_eq!({}, {});",
            f.bind("result", &[]),
            g.output_of(&["result"]),
            g.output_of(&[f.first_input_name()])
        );
        laws.push(law.calling(g).with_body(body).implied_by(f, "changes_nothing"));
    }
    laws
}
