//! Says why the tests miss a mutant, as far as their runs show.

use fitcheck_judge::{Explaining, Judgement, Store, TestRecord, Verdict};
use fitcheck_source::mutate::{Mutant, Operator};
use serde::{Deserialize, Serialize};

use super::Diagnosis;

const NAMED_TESTS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    /// No test runs the edited code.
    Unreached,
    /// The edit changes no value in the tests, so they need another input.
    Unchanged,
    /// The tests run the edit, but do not check what it changes.
    Unnoticed,
}

/// For a mutant that survived or is uncovered.
pub fn diagnose(mutant: &Mutant, judgement: &Judgement, store: &Store) -> Diagnosis {
    let tests = reaching_tests(judgement, store);
    let (reach, notice) =
        if tests.len() == 1 { ("test reaches", "does not notice") } else { ("tests reach", "do not notice") };
    let reached = format!("{} {reach} it", tests.len());
    let mut named = tests[..tests.len().min(NAMED_TESTS)].join(", ");
    if tests.len() > NAMED_TESTS {
        named += &format!(" and {} more", tests.len() - NAMED_TESTS);
    }
    // A run that compares no values reports none, even if an earlier run compared them.
    let mut changes_value = judgement.changes_value.filter(|_| store.needs().explaining == Explaining::Everything);
    if changes_value.is_none() && mutant.operator.always_changes_value() {
        changes_value = Some(true);
    }
    let (cause, text) = match changes_value {
        _ if judgement.verdict == Verdict::Uncovered => (Cause::Unreached, "no test reaches it".to_owned()),
        _ if tests.is_empty() => (Cause::Unnoticed, "every test passes with it".to_owned()),
        Some(false) => (Cause::Unchanged, format!("{reached}, but {}", why_unchanged(mutant))),
        Some(true) => (Cause::Unnoticed, format!("it changes a value; {reached} and {notice}: {named}")),
        None => (Cause::Unnoticed, format!("{reached} and {notice}: {named}")),
    };
    Diagnosis { cause, text }
}

/// The names of the tests that reach a mutant. A whole program is named only if none of its own tests is.
fn reaching_tests<'a>(judgement: &Judgement, store: &'a Store) -> Vec<&'a str> {
    let tests: Vec<&TestRecord> = judgement.reached_by.iter().map(|test| &store.tests()[test.0]).collect();
    let has_part =
        |whole: &TestRecord| tests.iter().any(|test| !test.is_whole_program && test.key.file == whole.key.file);
    tests.iter().filter(|test| !test.is_whole_program || !has_part(test)).map(|test| test.name.as_str()).collect()
}

fn why_unchanged(mutant: &Mutant) -> &'static str {
    match (mutant.operator, mutant.splices[0].text.trim()) {
        (Operator::Boundary, _) => "never with equal operands",
        (Operator::Condition | Operator::Guard, "true") => "the condition is never false",
        (Operator::Condition | Operator::Guard, _) => "the condition is never true",
        _ => "it never changes a value",
    }
}
