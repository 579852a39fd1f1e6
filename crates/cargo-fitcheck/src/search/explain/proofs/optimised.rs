//! If the optimiser turns a function and its mutant into the same code, they do the same.
//!
//! Both are compiled side by side as exported copies, so both are sure to be there, and nothing is
//! assumed about their arguments. LLVM itself then makes one an alias of the other if they are equal.
//! The copies come from one macro call, so that their panics all name the same place.
//!
//! Where a function recurses, by any road, each copy calls the real function and not itself. A mutant that only
//! recurses once more can then look the same, though with the edit it would never end. So a proof is repeated with a
//! side effect at the real function's start. Equal copies then also enter it equally often, and induction on that
//! number shows that the edit changes nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;

use anyhow::Result;
use fitcheck_source::api::Function;
use fitcheck_source::mutate::{Catalog, Mutant, MutantIndex, Operator, Switch};
use fitcheck_source::syntax::{Attributes, Code, Span, Splice, apply};
use fitcheck_source::weave::InjectedItem;

use crate::build::Product;
use crate::search::calling::Subject;
use crate::search::explain::{Explanation, Explanations};

/// The cost of a copy grows with this, and its chance shrinks.
const MOST_TOKENS: usize = 700;
/// The optimiser may assume away undefined behaviour, and sees only this build's side of a `cfg`.
const UNTRUSTED: [&str; 4] = ["unsafe", "cfg", "cfg_attr", "macro_rules"];

#[derive(Clone, Copy)]
struct Pass {
    /// Overflow checks and debug assertions are on, whatever the profile says.
    all_checks: bool,
    marks_entries: bool,
}

/// A proof must hold in each of the `builds`, since `cfg(test)` can change what a function does.
pub fn by_optimised_code(
    builds: [&Subject; 2],
    catalog: &Catalog,
    mutants: &BTreeSet<MutantIndex>,
) -> Result<Explanations> {
    // The side effects hinder the optimiser in a function's callers, so they go in only where a proof is in sight.
    let promising = proved(builds[0], catalog, mutants, Pass { all_checks: true, marks_entries: false })?;
    let strict = proved(builds[0], catalog, &promising, Pass { all_checks: true, marks_entries: true })?;
    let proved = proved(builds[1], catalog, &strict, Pass { all_checks: false, marks_entries: true })?.into_iter();
    Ok(proved.map(|mutant| (mutant, Explanation::Equivalent("the same optimised code".to_owned()))).collect())
}

fn proved(
    subject: &Subject,
    catalog: &Catalog,
    mutants: &BTreeSet<MutantIndex>,
    pass: Pass,
) -> Result<BTreeSet<MutantIndex>> {
    let api = subject.api;
    let is_fit = |function: &Function| {
        let code = &subject.sources[function.place.file].code;
        let body = Span::new(code.span(code.index_at(function.span.start) + 1).start, function.span.end);
        function.is_plain
            && code.indexes(body).len() <= MOST_TOKENS
            && !code.idents(body).any(|(_, word)| UNTRUSTED.contains(&word))
    };
    let mut groups: BTreeMap<usize, Vec<MutantIndex>> = BTreeMap::new();
    for &mutant in
        mutants.iter().filter(|&&mutant| !matches!(catalog[mutant].operator, Operator::String | Operator::BodyPanic))
    {
        let function = api.function_at(catalog[mutant].file, catalog[mutant].span());
        function.into_iter().for_each(|function| groups.entry(function).or_default().push(mutant));
    }
    groups.retain(|&function, _| is_fit(&api.functions[function]));
    if groups.is_empty() {
        return Ok(BTreeSet::new());
    }
    let marked = groups.keys().filter(|_| pass.marks_entries);
    let mut guests: Vec<InjectedItem> = marked.map(|&function| entry_mark(subject, &api.functions[function])).collect();
    let marks = guests.len();
    guests.extend(groups.iter().map(|(&function, mutants)| copies(subject, catalog, function, mutants)));
    guests.extend(subject.at_root("extern crate std as __fitcheck_std;"));
    let mut plan = subject.plain_plan(guests);
    let Ok((path, _)) = subject.host.build(subject.sources, &mut plan, Product::OptimisedCode, pass.all_checks)? else {
        return Ok(BTreeSet::new());
    };
    let code = fs::read_to_string(path)?;
    let definitions = definitions(&code);
    let mut proofs = BTreeSet::new();
    for (place, (function, mutants)) in groups.into_iter().enumerate() {
        let lacks_mark = place < marks && plan.rejected_items.contains_key(&place);
        let Some(original) = definitions.get(original_name(function).as_str()).filter(|_| !lacks_mark) else {
            continue;
        };
        let same = mutants
            .into_iter()
            .filter(|&mutant| mutant_names(mutant).iter().any(|name| definitions.get(name.as_str()) == Some(original)));
        proofs.extend(same);
    }
    Ok(proofs)
}

fn entry_mark(subject: &Subject, function: &Function) -> InjectedItem {
    let code = &subject.sources[function.place.file].code;
    let tokens = code.indexes(function.span);
    let body = tokens.clone().find(|&at| code.skip(at) == tokens.end).unwrap_or(tokens.start);
    let start = code.span(Attributes::inner(code, body + 1).end).start;
    let text = "crate::__fitcheck_std::hint::black_box(0u8);".to_owned();
    InjectedItem { file: function.place.file, span: Span::empty(start), text }
}

fn original_name(function: usize) -> String {
    format!("__fitcheck_original_{function}")
}

/// For the plain copy, and for the one that [`compares`].
fn mutant_names(mutant: MutantIndex) -> [String; 2] {
    ["mutant", "compared"].map(|kind| format!("__fitcheck_{kind}_{}", mutant.0))
}

/// The optimiser leaves `a >= b` as it is where it knows that `a != b`. But it does remove a check that
/// the two comparisons agree. The operands must be safe to evaluate twice.
fn compares(code: &Code, mutant: &Mutant) -> Option<Splice> {
    let (Operator::Boundary, Ok(Switch::Expression(span))) = (mutant.operator, mutant.switch) else { return None };
    let is_effect = |at: usize| {
        let is_call = code.word(at) == "(" && code.word_before(at, 1) != "len" && at > code.index_at(span.start);
        is_call || matches!(code.word(at), "{" | "!" | "?" | "|")
    };
    let (original, mutated) = (&code.text()[span], apply(code.text(), span, &mutant.splices));
    let text = format!("({{ let it: bool = {original}; if it != ({mutated}) {{ panic!(\"a mutant differs\") }} it }})");
    (!code.indexes(span).any(is_effect)).then(|| Splice::replace(span, text))
}

fn copies(subject: &Subject, catalog: &Catalog, index: usize, mutants: &[MutantIndex]) -> InjectedItem {
    let function = &subject.api.functions[index];
    let code: &Code = &subject.sources[function.place.file].code;
    let unnamed = Span::new(code.span(code.index_at(function.span.start)).end, function.span.end);
    let copy = |name: String, splices: &[Splice]| {
        let text = apply(code.text(), unnamed, splices);
        // Outside its trait's `impl`, a method cannot name the trait's types.
        let types = function.surroundings.iter().flat_map(|(_, types)| types);
        let text = types.fold(text, |text, (name, ty)| {
            let whole_word = |(at, path): &(usize, &str)| {
                !text[at + path.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
            };
            let path = format!("Self::{name}");
            let uses = text
                .match_indices(&path)
                .filter(whole_word)
                .map(|(at, _)| Splice::replace(Span::new(at, at + path.len()), ty));
            apply(&text, Span::new(0, text.len()), &uses.collect::<Vec<_>>())
        });
        format!("#[unsafe(export_name = \"{name}\")] fn {name}{text}\n")
    };
    let mutated = mutants.iter().map(|&mutant| {
        let [plain, compared] = mutant_names(mutant);
        let compared = compares(code, &catalog[mutant]).map(|splice| copy(compared, &[splice]));
        copy(plain, &catalog[mutant].splices) + &compared.unwrap_or_default()
    });
    let all: String = mutated.chain([copy(original_name(index), &[])]).collect();
    let items = function.surroundings.as_ref().map_or(all.clone(), |(head, _)| format!("{head} {{ {all} }}"));
    let (name, cfgs) = (format!("__fitcheck_copies_{index}"), &function.place.cfgs);
    function.place.inject(&format!("macro_rules! {name} {{ () => {{ {items} }} }} {cfgs} {name}!();"))
}

/// For each function and alias in LLVM's text, the function that has its code.
fn definitions(code: &str) -> HashMap<&str, &str> {
    let name = |text: &'_ str| -> Option<std::ops::Range<usize>> {
        let start = text.find('@')? + 1;
        Some(start..text[start..].find(['(', ' ', ',']).map_or(text.len(), |length| start + length))
    };
    let defined = code.lines().filter(|line| line.starts_with("define ")).filter_map(|line| Some(&line[name(line)?]));
    let mut definitions: HashMap<&str, &str> = defined.map(|name| (name, name)).collect();
    for line in code.lines().filter(|line| line.starts_with("@__fitcheck_") && line.contains(" alias ")) {
        let target = line.rsplit_once(", ptr @").and_then(|(_, target)| definitions.get(target).copied());
        definitions.extend(name(line).map(|name| &line[name]).zip(target));
    }
    definitions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_alias_of_code_that_is_there_counts() {
        let code = "@__fitcheck_a = unnamed_addr alias i32 (i32, i32), ptr @__fitcheck_b\n\
                    @__fitcheck_c = unnamed_addr alias i32 (i32), ptr @__fitcheck_d\n\
                    define noundef i32 @__fitcheck_b(i32 %a, i32 %b) {\n\
                    declare i32 @__fitcheck_d(i32)\n";
        assert_eq!(definitions(code), [("__fitcheck_a", "__fitcheck_b"), ("__fitcheck_b", "__fitcheck_b")].into());
    }
}
