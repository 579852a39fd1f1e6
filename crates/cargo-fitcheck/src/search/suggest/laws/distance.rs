//! Functions that measure how alike two values are.

use super::Offer;
use crate::search::suggest::functions::{Failure, Function, Sort};
use crate::search::suggest::law::{Law, Rank};

pub fn laws(offer: &Offer) -> Vec<Law> {
    let measures = offer.pure().filter(|f| f.subject(2).is_some() && !f.changes_first);
    measures.flat_map(|f| [of_equals(f), of_distances(f)].concat()).collect()
}

fn of_equals(f: &Function) -> Vec<Law> {
    let values = match f.output.sort {
        Sort::Integer | Sort::Float => vec![("zero", f.output.number(0)), ("one", f.output.number(1))],
        Sort::Bool => vec![("true", "true".to_owned()), ("false", "false".to_owned())],
        _ if f.output.name.ends_with("Ordering") => vec![("equal", format!("{}::Equal", f.output.name))],
        _ => Vec::new(),
    };
    let laws = |(name, value): (&str, String)| {
        let only = format!("is_{name}_only_for_equals");
        let exact = Law::of(Rank::Guess, f, &only, &format!("is `{value}` for equal values, and only for those"));
        let exact = exact.checks(format!("{}\nassert_eq!(result == {value}, a == b);", f.bind("result", &["a", "b"])));
        let twins =
            Law::of(Rank::Guess, f, &format!("is_{name}_for_equals"), &format!("is `{value}` for equal values"));
        let expected = if f.is_total() { value } else { format!("Some({value})") };
        let ok = if f.failure == Failure::Result { ".ok()" } else { "" };
        let twins = twins.checks(format!("assert_eq!({}{ok}, {expected});", f.on(&["a", "a"])));
        [exact.over(f.arguments(2, &["a", "b"])), twins.over(f.arguments(2, &["a"]))]
    };
    values.into_iter().flat_map(laws).collect()
}

fn of_distances(f: &Function) -> Vec<Law> {
    let (value, result) = (&f.inputs[0].value, f.bind("result", &["a", "b"]));
    let law = |name, claim, names: &[&str], body| {
        Law::of(Rank::Guess, f, name, claim).over(f.arguments(2, names)).checks(body)
    };
    let mut laws = Vec::new();
    if f.output.sort == Sort::Integer && !f.is_repeatable() {
        let legs = format!("{}\n{}", f.bind("first", &["a", "c"]), f.bind("second", &["c", "b"]));
        let body = format!("{result}\n{legs}\nassert!(result <= first + second);");
        laws.push(law("takes_the_shortest_way", "obeys the triangle inequality", &["a", "b", "c"], body));
    }
    if f.output.name == "usize" && value.is_sequence() {
        let [a, b] = ["a", "b"].map(|name| value.length_of(name));
        let body =
            format!("{result}\nlet (a, b) = ({a}, {b});\nassert!((a.abs_diff(b)..=a.max(b)).contains(&result));");
        laws.push(law(
            "is_bounded_by_the_lengths",
            "lies between the difference of the lengths and the greater one",
            &["a", "b"],
            body,
        ));
    }
    if f.output.is_number() && value.is_sequence() {
        let (joined, reversed) = match value.sort {
            Sort::Text => ("format!(\"{}{}\", c, #)", "#.chars().rev().collect::<String>()"),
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
