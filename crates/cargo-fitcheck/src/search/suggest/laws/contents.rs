//! Laws about a function that returns a list or a text: how the result is ordered, and what it keeps of the input.

use super::Material;
use crate::search::suggest::functions::{LawFunction, TypeClass};
use crate::search::suggest::law::{Law, Rank};

pub fn laws(material: &Material) -> Vec<Law> {
    let sequences = material.pure().filter(|f| f.output.is_sequence());
    sequences.flat_map(|f| [about_order(f), about_length(f), about_elements(f)].concat()).collect()
}

fn about_order(f: &LawFunction) -> Vec<Law> {
    if f.output.class != TypeClass::List {
        return Vec::new();
    }
    let law = |rank, name, claim, test: &str| {
        let body = format!("{}\nassert!(result.{test}, \"{{:?}}\", result);", f.bind("result", &[]));
        Law {
            partner: Some(format!("{}_keeps_the_same_elements", f.name)),
            ..Law::about(rank, f, name, claim).with_body(body)
        }
    };
    vec![
        law(Rank::Defining, "is_ordered", "gives an ordered list", "is_sorted()")
            .promised_if(f.docs_promise(&["in ascending order", "in increasing order"])),
        law(Rank::Likely, "is_descending", "gives a descending list", "is_sorted_by(|a, b| a >= b)")
            .promised_if(f.docs_promise(&["in descending order", "in decreasing order"])),
        law(
            Rank::Guess,
            "has_no_repeats",
            "never repeats an element at once",
            "windows(2).all(|pair| pair[0] != pair[1])",
        ),
    ]
}

/// Statements that check that `measure` is the same for the input and the output. In `measure`, `#` stands for either.
fn preserves(f: &LawFunction, measure: &str) -> String {
    let input = f.first_input_name();
    let of_input = measure.replace('#', input);
    if f.returns_its_input_type() {
        format!("laws::preserves({input}, {}, |{input}| {of_input});", f.closure(&[input]))
    } else {
        format!("{}\nassert_eq!({}, {of_input});", f.bind("result", &[]), measure.replace('#', "result"))
    }
}

fn about_length(f: &LawFunction) -> Vec<Law> {
    let input_type = &f.inputs[0].ty;
    if !input_type.is_sequence() {
        return Vec::new();
    }
    let result = f.bind("result", &[]);
    let before = input_type.length_of(f.first_input_name());
    let after = f.output.length_of("result");
    let same_length = if f.output == *input_type {
        preserves(f, &input_type.length_of("#"))
    } else {
        format!("{result}\nassert_eq!({after}, {before});")
    };
    let bound = |name, claim, sign| {
        let law =
            Law::about(Rank::Guess, f, name, claim).with_body(format!("{result}\nassert!({after} {sign} {before});"));
        law.implied_by(f, "keeps_the_length")
    };
    vec![
        Law::about(Rank::Guess, f, "keeps_the_length", "keeps the length")
            .with_body(same_length)
            .implied_by(f, "keeps_the_same_elements"),
        bound("never_grows", "gives nothing longer than its input", "<="),
        bound("never_shrinks", "gives nothing shorter than its input", ">="),
    ]
}

fn about_elements(f: &LawFunction) -> Vec<Law> {
    if f.output != f.inputs[0].ty {
        return Vec::new();
    }
    if f.output.class == TypeClass::Text {
        let letters = "#.to_lowercase().matches(char::is_alphanumeric).collect::<String>()";
        let law = Law::about(Rank::Guess, f, "keeps_the_letters", "keeps the letters and digits, but for their case");
        return vec![law.with_body(preserves(f, letters))];
    }
    let input = f.first_input_name();
    let same_elements = Law::about(Rank::Defining, f, "keeps_the_same_elements", "keeps the same elements")
        .with_body(preserves(f, "{ let mut all = #.to_vec(); all.sort(); all }"));
    let subset = |name, claim, part: &str, whole: &str| {
        let body = format!("{}\nassert!({part}.iter().all(|item| {whole}.contains(item)));", f.bind("result", &[]));
        Law::about(Rank::Guess, f, name, claim).with_body(body).implied_by(f, "keeps_the_same_elements")
    };
    vec![
        Law { partner: Some(format!("{}_is_ordered", f.name)), ..same_elements },
        subset("adds_nothing", "adds no element", "result", input),
        subset("loses_nothing", "loses no element", input, "result"),
    ]
}
