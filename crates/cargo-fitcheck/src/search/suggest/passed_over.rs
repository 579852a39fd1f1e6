//! Says why a public function that has undetected mutants got no property.

use std::collections::{BTreeMap, BTreeSet};

use fitcheck_source::api::{Access, Operation};

use super::Suggester;
use super::domain::Domain;
use super::functions::LawFunction;
use super::law::{Law, Rank};
use super::trial::LawTrial;

/// The functions that laws can call, and what can be generated for them.
pub struct Functions<'a> {
    pub all: &'a [LawFunction<'a>],
    pub domain: &'a Domain<'a>,
}

/// Returns the functions' names by their reasons.
pub fn all(
    suggester: &Suggester,
    functions: &Functions,
    trials: &[LawTrial],
    printed: &[&Law],
) -> BTreeMap<String, BTreeSet<String>> {
    let Suggester { subject, catalog, undetected, .. } = suggester;
    let with_mutants: BTreeSet<&String> =
        undetected.iter().map(|&mutant| &catalog[catalog[mutant].scope].name).collect();
    let mut by_reason: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for operation in subject.api.operations.iter().filter(|operation| operation.access == Access::Public) {
        let name = operation.owner.iter().chain([&operation.name]).cloned().collect::<Vec<_>>().join("::");
        if with_mutants.contains(&name) && !printed.iter().any(|law| law.subjects.contains(&operation.name)) {
            by_reason.entry(reason(operation, functions, trials)).or_default().insert(name);
        }
    }
    by_reason
}

fn reason(operation: &Operation, Functions { all, domain }: &Functions, trials: &[LawTrial]) -> String {
    let Some(function) = all.iter().find(|function| function.operation.function == operation.function) else {
        return "a test cannot call it with made-up values, or it belongs to a trait's contract".to_owned();
    };
    if let Some(input) = function.inputs.iter().find(|input| !domain.can_generate(&input.ty)) {
        return format!("no `{}` can be generated", input.ty.name);
    }
    let about = trials.iter().filter(|trial| trial.law.subjects.contains(&operation.name));
    if about.clone().any(|trial| trial.counterexample.is_some()) {
        return "it may have a bug, as shown above".to_owned();
    }
    let mut about = about.filter(|trial| trial.law.rank != Rank::NeverPanics).peekable();
    match (about.peek().is_some(), about.any(LawTrial::holds)) {
        (false, _) => "no law fits its types",
        (true, false) => "no law about it holds",
        (true, true) => "the laws that hold add too few kills",
    }
    .to_owned()
}
