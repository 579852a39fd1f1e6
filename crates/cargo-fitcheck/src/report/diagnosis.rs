//! Why the tests miss a mutant, as far as their traces show.

use fitcheck_source::mutate::{Mutant, Operator};
use serde::{Deserialize, Serialize};

use crate::measure::judge::{Judgement, Verdict};

const NAMED_TESTS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    Unreached,
    /// The tests need another input.
    Unchanged,
    /// The tests run the edit, and need to look closer.
    Unnoticed,
}

/// `tests` are the names of those that reach it.
pub fn diagnose(mutant: &Mutant, judgement: &Judgement, tests: &[&str]) -> (Cause, String) {
    let (reach, notice) =
        if tests.len() == 1 { ("test reaches", "does not notice") } else { ("tests reach", "do not notice") };
    let reached = format!("{} {reach} it", tests.len());
    let more = tests.len().checked_sub(NAMED_TESTS).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
    let named = tests[..tests.len().min(NAMED_TESTS)].join(", ") + &more.unwrap_or_default();
    match judgement.changes_value.or(mutant.operator.always_changes_value().then_some(true)) {
        _ if judgement.verdict == Verdict::Uncovered => (Cause::Unreached, "no test reaches it".to_owned()),
        _ if tests.is_empty() => (Cause::Unnoticed, "every test passes with it".to_owned()),
        Some(false) => (Cause::Unchanged, format!("{reached}, but {}", sameness(mutant))),
        Some(true) => (Cause::Unnoticed, format!("it changes a value; {reached} and {notice}: {named}")),
        None => (Cause::Unnoticed, format!("{reached} and {notice}: {named}")),
    }
}

fn sameness(mutant: &Mutant) -> &'static str {
    match (mutant.operator, mutant.splices[0].text.trim()) {
        (Operator::Boundary, _) => "never with equal operands",
        (Operator::Condition | Operator::Guard, "true") => "the condition is never false",
        (Operator::Condition | Operator::Guard, _) => "the condition is never true",
        _ => "it never changes a value",
    }
}
