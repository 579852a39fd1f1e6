//! Laws about a function that measures how alike two values are, such as an edit distance.

use super::Material;
use crate::search::calling::{CallTable, StdType};
use crate::search::suggest::functions::{LawFunction, TypeClass};
use crate::search::suggest::law::{Law, Rank};

pub fn laws(material: &Material) -> Vec<Law> {
    let measures = material.pure().filter(|f| f.common_input_type(2).is_some() && !f.changes_first);
    measures.flat_map(|f| [for_equal_values(material.table, f), for_distances(material.table, f)].concat()).collect()
}

/// Laws about the result for two equal values.
fn for_equal_values(table: &CallTable, f: &LawFunction) -> Vec<Law> {
    let values = match f.output.class {
        TypeClass::Integer | TypeClass::Float => vec![("zero", f.output.literal(0)), ("one", f.output.literal(1))],
        TypeClass::Bool => vec![("true", "true".to_owned()), ("false", "false".to_owned())],
        _ if table.types[f.output.id].is(StdType::Ordering) => vec![("equal", format!("{}::Equal", f.output.name))],
        _ => Vec::new(),
    };
    let laws = |(name, value): (&str, String)| {
        let only = format!("is_{name}_only_for_equals");
        let exact = Law::about(Rank::Guess, f, &only, &format!("is `{value}` for equal values, and only for those"));
        let exact =
            exact.with_body(format!("{}\nassert_eq!(result == {value}, a == b);", f.bind("result", &["a", "b"])));
        let twins =
            Law::about(Rank::Guess, f, &format!("is_{name}_for_equals"), &format!("is `{value}` for equal values"));
        // A similarity is 1 for equal values, and a distance is 0.
        let measure = if f.docs_say(&["similar", "between 0"]) { "one" } else { "zero" };
        let twins = twins.promised_if(name == measure && f.docs_say(&["similarity", "distance"]));
        let expected = if f.is_infallible() { value } else { format!("Some({value})") };
        let ok = f.ok_suffix();
        let twins = twins.with_body(format!("assert_eq!({}{ok}, {expected});", f.output_of(&["a", "a"])));
        [exact.with_arguments(f.inputs_replacing(2, &["a", "b"])), twins.with_arguments(f.inputs_replacing(2, &["a"]))]
    };
    values.into_iter().flat_map(laws).collect()
}

/// Laws that a distance between lists or texts often obeys.
fn for_distances(table: &CallTable, f: &LawFunction) -> Vec<Law> {
    let ty = &f.inputs[0].ty;
    let result = f.bind("result", &["a", "b"]);
    let law = |name, claim, names: &[&str], body| {
        Law::about(Rank::Guess, f, name, claim).with_arguments(f.inputs_replacing(2, names)).with_body(body)
    };
    let mut laws = Vec::new();
    if f.output.class == TypeClass::Integer && !f.returns_its_input_type() {
        let legs = format!("{}\n{}", f.bind("first", &["a", "c"]), f.bind("second", &["c", "b"]));
        let body = format!("{result}\n{legs}\nassert!(result <= first + second);");
        laws.push(law("takes_the_shortest_way", "obeys the triangle inequality", &["a", "b", "c"], body));
    }
    if table.types[f.output.id].is(StdType::Usize) && ty.is_sequence() {
        let [a, b] = ["a", "b"].map(|name| ty.length_of(name));
        let body =
            format!("{result}\nlet (a, b) = ({a}, {b});\nassert!((a.abs_diff(b)..=a.max(b)).contains(&result));");
        laws.push(law(
            "is_bounded_by_the_lengths",
            "lies between the difference of the lengths and the greater one",
            &["a", "b"],
            body,
        ));
    }
    if f.output.is_number() && ty.is_sequence() {
        let (joined, reversed) = match ty.class {
            TypeClass::Text => ("format!(\"{}{}\", c, #)", "#.chars().rev().collect::<String>()"),
            _ => ("[c.clone(), #].concat()", "#.into_iter().rev().collect::<Vec<_>>()"),
        };
        let again = |change: &str| {
            let [a, b] = ["a", "b"].map(|name| change.replace('#', name));
            format!("{result}\nlet (a, b) = ({a}, {b});\n{}\nassert_eq!(again, result);", f.bind("again", &["a", "b"]))
        };
        laws.push(law("ignores_a_common_start", "ignores a common start", &["a", "b", "c"], again(joined)));
        laws.push(law("is_the_same_backwards", "is the same for both inputs reversed", &["a", "b"], again(reversed)));
    }
    laws
}
