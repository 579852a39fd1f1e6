//! Says why a public function that has undetected mutants got no property.

use std::collections::{BTreeMap, BTreeSet};

use fitcheck_source::api::{Access, Operation};

use super::Suggester;
use super::domain::Domain;
use super::functions::LawFunction;
use super::law::{Law, Rank};
use super::trial::LawTrial;

const NOT_CALLABLE: &str = "a test cannot call it with made-up values, or it belongs to a trait's contract";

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
    let mut reasons: BTreeMap<String, Option<String>> = BTreeMap::new();
    for operation in subject.api.operations.iter().filter(|operation| operation.access == Access::Public) {
        let name = operation.owner.iter().chain([&operation.name]).cloned().collect::<Vec<_>>().join("::");
        if with_mutants.contains(&name) && !printed.iter().any(|law| law.subjects.contains(&operation.name)) {
            // Several operations may have one name. The reason is that of the first which can be called.
            let known = reasons.entry(name).or_default();
            *known = known.take().or_else(|| reason(operation, functions, trials));
        }
    }
    let mut by_reason: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (name, reason) in reasons {
        by_reason.entry(reason.unwrap_or_else(|| NOT_CALLABLE.to_owned())).or_default().insert(name);
    }
    by_reason
}

/// Returns `None` if no law can call the operation.
fn reason(operation: &Operation, Functions { all, domain }: &Functions, trials: &[LawTrial]) -> Option<String> {
    let function = all.iter().find(|function| function.operation.function == operation.function)?;
    if let Some(input) = function.inputs.iter().find(|input| !domain.can_generate(&input.ty)) {
        return Some(format!("no `{}` can be generated", input.ty.name));
    }
    let about = trials.iter().filter(|trial| trial.law.subjects.contains(&operation.name));
    let mut telling = about.clone().filter(|trial| trial.law.rank != Rank::NeverPanics).peekable();
    let reason = if about.clone().any(|trial| trial.counterexample.is_some()) {
        "it may have a bug, as shown above"
    } else if telling.peek().is_none() {
        "no law that says more than \"never panics\" fits its types"
    } else if telling.any(LawTrial::holds) {
        "the laws that hold add too few kills"
    } else {
        "no law about it holds"
    };
    Some(reason.to_owned())
}
