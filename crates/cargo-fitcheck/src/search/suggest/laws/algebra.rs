//! Laws about a function of two values of one type: symmetry, associativity and identity elements.

use super::Material;
use crate::search::suggest::functions::TypeClass;
use crate::search::suggest::law::{Law, Rank};

pub fn laws(material: &Material) -> Vec<Law> {
    let mut laws = Vec::new();
    for f in material.pure() {
        let Some(ty) = f.common_input_type(2) else { continue };
        let operator = f.closure(&["a", "b"]);
        let operands = |names| f.inputs_replacing(2, names);
        let (name, claim) = if f.returns_its_input_type() {
            ("is_commutative", "is commutative")
        } else {
            ("is_symmetric", "is symmetric")
        };
        laws.push(
            Law::about(Rank::Likely, f, name, claim)
                .with_arguments(operands(&["a", "b"]))
                .with_body(format!("laws::commutative(a, b, {operator});"))
                .promised_if(f.docs_promise(&["is commutative", "is symmetric"])),
        );
        if !f.returns_its_input_type() {
            continue;
        }
        let law =
            Law::about(Rank::Likely, f, "is_associative", "is associative").with_arguments(operands(&["a", "b", "c"]));
        laws.push(
            law.with_body(format!("laws::associative(a, b, c, {operator});"))
                .promised_if(f.docs_promise(&["is associative"])),
        );
        let mut neutrals = vec![("default", "Default::default()".to_owned())];
        if ty.is_number() {
            neutrals = vec![("zero", ty.literal(0)), ("one", ty.literal(1))];
        }
        if ty.class == TypeClass::Integer {
            neutrals.extend([("min", format!("{}::MIN", ty.name)), ("max", format!("{}::MAX", ty.name))]);
        }
        for (name, neutral) in neutrals {
            let law =
                Law::about(Rank::Likely, f, &format!("has_identity_{name}"), &format!("has the identity `{neutral}`"));
            let law =
                law.with_arguments(operands(&["a"])).with_body(format!("laws::identity(a, {neutral}, {operator});"));
            // The minimum of an unsigned type is zero.
            laws.push(if name == "min" { law.implied_by(f, "has_identity_zero") } else { law });
        }
        let law = Law::about(Rank::Guess, f, "of_twins_is_the_same", "gives back a value that it gets twice");
        laws.push(
            law.with_arguments(operands(&["a"])).with_body(format!("assert_eq!({}, a);", f.output_of(&["a", "a"]))),
        );
    }
    laws
}
