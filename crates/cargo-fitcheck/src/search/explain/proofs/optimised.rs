//! Proves a mutant equivalent by showing that the optimiser turns it and the original into the same code.
//!
//! The original function and its mutants are compiled side by side, as exported copies. Exporting them keeps the
//! optimiser from removing a copy, and from assuming anything about its arguments. If two copies come out the same,
//! LLVM makes one an alias of the other. All copies come from one macro call, so that their panics name the same place.
//!
//! Recursion needs more care, whether it is direct or not. A copy calls the real function, and not itself. So a mutant
//! that only recurses once more can look the same as the original, although the real edit would never end. To rule that
//! out, each proof is repeated with a side effect at the start of the real function, called the *entry mark*. Equal
//! copies then enter the real function equally often, and induction on that number shows that the edit changes nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;

use anyhow::Result;
use fitcheck_source::api::Function;
use fitcheck_source::mutate::{Catalog, Mutant, MutantIndex, Operator, Switch};
use fitcheck_source::syntax::{Attributes, Code, Span, Splice, apply};
use fitcheck_source::weave::InjectedItem;

use crate::build::RuntimeChecks;
use crate::search::calling::{BuildOutcome, Injection, ItemRole, Subject};
use crate::search::explain::{Explanation, Explanations};

/// A longer function is not tried. Its copies would take long to compile, and would rarely come out the same.
const MOST_TOKENS: usize = 700;
/// A function with one of these words is not tried. The optimiser may assume that there is no undefined behaviour, and
/// it sees only this build's side of a `cfg`.
const UNTRUSTED: [&str; 4] = ["unsafe", "cfg", "cfg_attr", "macro_rules"];

/// One of the builds in which a proof must hold.
struct ProofBuild<'a> {
    subject: &'a Subject<'a>,
    checks: RuntimeChecks,
    has_entry_marks: bool,
}

/// A proof for each mutant that compiles to the original's code, both as the crate is shipped and as it is tested.
///
/// Both builds are needed, because `cfg(test)` can change what a function does.
pub fn by_optimised_code(
    as_shipped: &Subject,
    as_tested: &Subject,
    catalog: &Catalog,
    mutants: &BTreeSet<MutantIndex>,
) -> Result<Explanations> {
    let builds = [
        // An entry mark hinders the optimiser in the function's callers. So this first build has none, and the later
        // builds mark only the functions that still have a candidate.
        ProofBuild { subject: as_shipped, checks: RuntimeChecks::All, has_entry_marks: false },
        ProofBuild { subject: as_shipped, checks: RuntimeChecks::All, has_entry_marks: true },
        ProofBuild { subject: as_tested, checks: RuntimeChecks::AsInProfile, has_entry_marks: true },
    ];
    let mut candidates = mutants.clone();
    for build in builds {
        candidates = build.same_as_original(catalog, &candidates)?;
    }
    let proof = Explanation::Equivalent("the same optimised code".to_owned());
    Ok(candidates.into_iter().map(|mutant| (mutant, proof.clone())).collect())
}

impl ProofBuild<'_> {
    /// The mutants whose optimised code in this build is the original's.
    fn same_as_original(&self, catalog: &Catalog, mutants: &BTreeSet<MutantIndex>) -> Result<BTreeSet<MutantIndex>> {
        let subject = self.subject;
        let by_function = mutants_by_function(subject, catalog, mutants);
        if by_function.is_empty() {
            return Ok(BTreeSet::new());
        }
        let mut items = Vec::new();
        if self.has_entry_marks {
            for &function in by_function.keys() {
                let item = entry_mark(subject, &subject.api.functions[function]);
                items.push(Injection { role: ItemRole::EntryMark(function), item });
            }
        }
        for (&function, mutants) in &by_function {
            items.push(Injection {
                role: ItemRole::FunctionCopies(function),
                item: copies(subject, catalog, function, mutants),
            });
        }
        items.extend(subject.append_to_root(ItemRole::Support, "extern crate std as __fitcheck_std;"));
        let built = match subject.build_optimised_code(items, self.checks)? {
            BuildOutcome::Built(built) => built,
            BuildOutcome::Failed(error) => {
                let name = &subject.target.name;
                log::debug!(
                    "No mutant of `{name}` is proved equivalent by its optimised code, because the build fails: {error}"
                );
                return Ok(BTreeSet::new());
            }
        };

        let code = fs::read_to_string(&built.path)?;
        let definitions = definitions(&code);
        let mut same = BTreeSet::new();
        for (function, mutants) in by_function {
            if built.rejected.contains_key(&ItemRole::EntryMark(function)) {
                continue;
            }
            let Some(original) = definitions.get(original_name(function).as_str()) else { continue };
            let is_original = |name: &String| definitions.get(name.as_str()) == Some(original);
            same.extend(mutants.into_iter().filter(|&mutant| mutant_names(mutant).iter().any(is_original)));
        }
        Ok(same)
    }
}

/// The mutants that this proof applies to, grouped by the index of their function in the API.
fn mutants_by_function(
    subject: &Subject,
    catalog: &Catalog,
    mutants: &BTreeSet<MutantIndex>,
) -> BTreeMap<usize, Vec<MutantIndex>> {
    let mut by_function: BTreeMap<usize, Vec<MutantIndex>> = BTreeMap::new();
    for &index in mutants {
        let mutant = &catalog[index];
        if !matches!(mutant.operator, Operator::String | Operator::BodyPanic)
            && let Some(function) = subject.api.function_at(mutant.file, mutant.span())
        {
            by_function.entry(function).or_default().push(index);
        }
    }
    by_function.retain(|&function, _| may_be_copied(subject, &subject.api.functions[function]));
    by_function
}

fn may_be_copied(subject: &Subject, function: &Function) -> bool {
    let code = &subject.sources[function.place.file].code;
    let after_name = Span::new(code.span(code.index_at(function.span.start) + 1).start, function.span.end);
    function.is_plain
        && code.indexes(after_name).len() <= MOST_TOKENS
        && !code.idents(after_name).any(|(_, word)| UNTRUSTED.contains(&word))
}

/// A statement that the optimiser cannot remove, at the start of the function's body.
fn entry_mark(subject: &Subject, function: &Function) -> InjectedItem {
    let code = &subject.sources[function.place.file].code;
    let tokens = code.indexes(function.span);
    let body = tokens.clone().find(|&token| code.skip(token) == tokens.end).unwrap_or(tokens.start);
    let start = code.span(Attributes::inner(code, body + 1).end).start;
    let text = "crate::__fitcheck_std::hint::black_box(0u8);".to_owned();
    InjectedItem { file: function.place.file, span: Span::empty(start), text }
}

fn original_name(function: usize) -> String {
    format!("__fitcheck_original_{function}")
}

/// The names of a mutant's two copies: the copy with the edit, and the copy with an [`agreement_check`].
fn mutant_names(mutant: MutantIndex) -> [String; 2] {
    ["mutant", "compared"].map(|kind| format!("__fitcheck_{kind}_{}", mutant.0))
}

/// For a moved boundary, an edit that evaluates both comparisons and panics if they disagree.
///
/// Even where the optimiser knows that `a != b`, it does not turn `a >= b` into `a > b`. But it does remove this check,
/// which leaves the original's code. Returns `None` if the operands may not be safe to evaluate twice.
fn agreement_check(code: &Code, mutant: &Mutant) -> Option<Splice> {
    let (Operator::Boundary, Ok(Switch::Expression(span))) = (mutant.operator, mutant.switch) else { return None };
    let is_effect = |token: usize| {
        let is_call =
            code.word(token) == "(" && code.word_before(token, 1) != "len" && token > code.index_at(span.start);
        is_call || matches!(code.word(token), "{" | "!" | "?" | "|")
    };
    let original = &code.text()[span];
    let mutated = apply(code.text(), span, &mutant.splices);
    let text = format!("({{ let it: bool = {original}; if it != ({mutated}) {{ panic!(\"a mutant differs\") }} it }})");
    (!code.indexes(span).any(is_effect)).then(|| Splice::replace(span, text))
}

/// The item that holds the exported copies of a function: the original, and each of the mutants.
fn copies(subject: &Subject, catalog: &Catalog, index: usize, mutants: &[MutantIndex]) -> InjectedItem {
    let function = &subject.api.functions[index];
    let code: &Code = &subject.sources[function.place.file].code;
    let after_name = Span::new(code.span(code.index_at(function.span.start)).end, function.span.end);
    let copy = |name: String, splices: &[Splice]| {
        let mut text = apply(code.text(), after_name, splices);
        // A copy of a trait's method stands in an inherent `impl`, where `Self::Item` means nothing.
        for (associated_type, ty) in function.surroundings.iter().flat_map(|(_, types)| types) {
            text = replace_path(&text, &format!("Self::{associated_type}"), ty);
        }
        format!("#[unsafe(export_name = \"{name}\")] fn {name}{text}\n")
    };
    let mut items = String::new();
    for &mutant in mutants {
        let [edited, checked] = mutant_names(mutant);
        items += &copy(edited, &catalog[mutant].splices);
        if let Some(splice) = agreement_check(code, &catalog[mutant]) {
            items += &copy(checked, &[splice]);
        }
    }
    items += &copy(original_name(index), &[]);
    if let Some((impl_head, _)) = &function.surroundings {
        items = format!("{impl_head} {{ {items} }}");
    }
    let name = format!("__fitcheck_copies_{index}");
    let cfgs = &function.place.cfgs;
    function.place.inject(&format!("macro_rules! {name} {{ () => {{ {items} }} }} {cfgs} {name}!();"))
}

/// Replaces each use of the path, but not of a longer name that starts with it.
fn replace_path(text: &str, path: &str, replacement: &str) -> String {
    let uses = text.match_indices(path).map(|(start, _)| Span::new(start, start + path.len()));
    let whole_uses = uses.filter(|span| !text[span.end..].starts_with(|c: char| c.is_alphanumeric() || c == '_'));
    let splices: Vec<Splice> = whole_uses.map(|span| Splice::replace(span, replacement)).collect();
    apply(text, Span::new(0, text.len()), &splices)
}

/// Maps the name of each function and alias in LLVM's text to the name of the function that has its code.
fn definitions(code: &str) -> HashMap<&str, &str> {
    let defined = code.lines().filter(|line| line.starts_with("define ")).filter_map(first_symbol);
    let mut definitions: HashMap<&str, &str> = defined.map(|name| (name, name)).collect();
    for line in code.lines().filter(|line| line.starts_with("@__fitcheck_") && line.contains(" alias ")) {
        if let Some(alias) = first_symbol(line)
            && let Some((_, target)) = line.rsplit_once(", ptr @")
            && let Some(&definition) = definitions.get(target)
        {
            definitions.insert(alias, definition);
        }
    }
    definitions
}

/// The name after the first `@` in a line of LLVM's text.
fn first_symbol(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once('@')?;
    rest.split(['(', ' ', ',']).next()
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
