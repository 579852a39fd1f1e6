//! Laws that the standard traits promise, such as the transitivity of `Ord` or the truth of `size_hint`.

use std::collections::BTreeSet;

use super::Material;
use crate::search::calling::snake_case;
use crate::search::suggest::functions::{COLLECT, Fallibility, LawFunction, OwnedType};
use crate::search::suggest::law::{Law, Rank};

/// Each row has a trait, the law's name, its claim, the number of values that it takes, and its body.
const CONTRACTS: [(&str, &str, &str, usize, &str); 7] = [
    ("Ord", "has_a_total_order", "keeps the contract of `Ord`", 3, "laws::ord(laws::Related([a, b, c]));"),
    ("PartialEq", "has_an_equivalence", "keeps the contract of `Eq`", 3, "laws::eq(laws::Related([a, b, c]));"),
    ("Hash", "hashes_as_it_compares", "keeps the contract of `Hash`", 3, "laws::hash(laws::Related([a, b, c]));"),
    ("Clone", "equals_its_clone", "keeps the contract of `Clone`", 2, "laws::clone(a, b);"),
    (
        "Display",
        "prints_what_it_is",
        "prints alike only if it is equal",
        2,
        "assert_eq!(a.to_string() == b.to_string(), a == b);",
    ),
    (
        "Debug",
        "debugs_what_it_is",
        "has the same `Debug` text only if it is equal",
        2,
        "assert_eq!(format!(\"{:?}\", a) == format!(\"{:?}\", b), a == b);",
    ),
    ("Display", "is_padded_like_text", "is padded as its text would be", 1, PADDING),
];
const PADDING: &str = "let (text, width) = (a.to_string(), a.to_string().len() + 3);
assert_eq!(format!(\"{:1$}\", a, width), format!(\"{:1$}\", text, width));
assert_eq!(format!(\"{:>1$}\", a, width), format!(\"{:>1$}\", text, width));
assert_eq!(format!(\"{:*^1$}\", a, width), format!(\"{:*^1$}\", text, width));";

pub fn laws(material: &Material) -> Vec<Law> {
    let mut laws = Vec::new();
    for (ty, traits) in &material.types {
        let title = title_of(ty);
        // A derived `Clone` cannot break its contract. Another derived trait can disagree with one that is written by hand.
        let may_break = |of_trait| traits.contains(of_trait) && (of_trait != "Clone" || writes_clone(material, title));
        for (of_trait, name, claim, count, body) in CONTRACTS.into_iter().filter(|row| may_break(row.0)) {
            // The library has laws for what a trait's documentation requires. The other rows are only common habits.
            let rank = if body.starts_with("laws::") { Rank::Defining } else { Rank::Guess };
            let mut law = Law::new(rank, format!("{}_{name}", snake_case(title)), format!("`{title}` {claim}"));
            // `PartialEq` alone does not promise that a value equals itself.
            law.is_promised = rank == Rank::Defining && of_trait != "PartialEq";
            if of_trait == "PartialEq" {
                law.implied_by.push(format!("{}_has_a_total_order", snake_case(title)));
            }
            law.subjects.push(title.to_owned());
            laws.push(
                law.with_arguments(["a", "b", "c"][..count].iter().map(|name| ty.named(name)).collect())
                    .with_body(body.to_owned()),
            );
        }
    }
    laws.extend(material.types.iter().flat_map(|(ty, traits)| folds(ty, traits)));
    for f in material.pure() {
        if f.verb() == "iter" && f.inputs.len() == 1 {
            laws.push(same_items(f));
        }
        if let Some(iterator) = f.output_of(&[]).strip_suffix(COLLECT) {
            let law = Law::about(Rank::Defining, f, "hints_its_size", "gives an iterator with a true `size_hint`");
            laws.push(law.with_body(format!("laws::size_hint({iterator});")).promised_if(true));
        } else if f.fallibility == Fallibility::Result {
            let body = format!(
                "let Err(error) = {} else {{ return }};\nassert!(!error.to_string().is_empty());",
                f.output_of(&[])
            );
            laws.push(
                Law::about(Rank::Guess, f, "explains_its_errors", "gives no error without a message").with_body(body),
            );
        }
    }
    laws
}

fn writes_clone(material: &Material, owner: &str) -> bool {
    let mut operations = material.table.callables.iter().map(|callable| callable.operation);
    operations.any(|it| {
        it.from_trait.as_deref() == Some("Clone") && it.owner.as_deref() == Some(owner) && it.function.is_some()
    })
}

/// The law that equal collections hold the same items, in any order.
fn same_items(iter: &LawFunction) -> Law {
    let ty = &iter.inputs[0].ty;
    let body = format!(
        "let items = |all: &{}| all.iter().map(|item| format!(\"{{:?}}\", item)).collect::<std::collections::BTreeSet<_>>();
if a == b {{\n    assert_eq!(items(&a), items(&b));\n}}",
        ty.name
    );
    let law = Law::about(Rank::Named, iter, "is_alike_for_equals", "gives the same items for equal values");
    law.with_arguments(vec![ty.named("a"), ty.named("b")]).with_body(body)
}

/// The laws that `sum` agrees with `+`, and `product` with `*`. They do not compile for a type that lacks those.
fn folds(ty: &OwnedType, traits: &BTreeSet<&str>) -> Vec<Law> {
    let (title, name) = (title_of(ty), &ty.name);
    let mut laws = Vec::new();
    for (_, fold, sign) in [("Add", "sum", '+'), ("Mul", "product", '*')].iter().filter(|row| traits.contains(row.0)) {
        for (of, items) in [("values", "iter().cloned()"), ("references", "iter()")] {
            let claim = format!("the `{fold}` of two {of} of `{title}` agrees with `{sign}`");
            // A value such as NaN is not equal to itself.
            let body = format!(
                "let expected = a.clone() {sign} b.clone();\nif expected == expected.clone() {{\n    \
                 assert_eq!([a, b].{items}.{fold}::<{name}>(), expected);\n}}"
            );
            let mut law = Law::new(Rank::Named, format!("{}_has_a_{fold}_of_{of}", snake_case(title)), claim);
            law.subjects.push(title.to_owned());
            laws.push(law.with_arguments(vec![ty.named("a"), ty.named("b")]).with_body(body));
        }
    }
    laws
}

fn title_of(ty: &OwnedType) -> &str {
    ty.name.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default()
}
