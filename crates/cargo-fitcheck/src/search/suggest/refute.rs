//! Decides what it means when a law fails on the original code.
//!
//! The law may be simply false, or may hold on the plain range only. If it was promised, the failure may be a bug.

use fitcheck_sandbox::NoAnswer;

use super::functions::{Argument, TypeClass};
use super::law::Rank;
use super::recipe::{InputRange, contain_each};
use super::runner::{LawContext, LawExplorer, generated_case, meets_premises};
use super::trial::{Counterexample, LawStatus, LawTrial};
use crate::measure::harness::Arming;
use crate::search::calling::{Answer, CallInput, Caller, Head, LawCase, PanicOrigin, Term, nodes_of, shrink_arguments};

const SHRINK_ATTEMPTS: usize = 400;

/// After a failure, a promised law gets this many further cases. If more than the share below fail, the promise was misread.
const FURTHER_CASES: usize = 200;
const MOST_FAILING_SHARE: f64 = 0.3;

/// Updates the trial of a law that has just given `first_answer`, a failure, on this case.
pub fn handle_failure(
    context: &LawContext,
    trial: &mut LawTrial,
    explorer: &mut LawExplorer,
    case: &LawCase,
    first_answer: &Answer,
) {
    if !contain_each(trial.recipes(), &case.arguments) {
        return;
    }
    // A mutant may have left the process in a bad state, so the case runs again in a new process.
    let has_run_mutants = !trial.tries.is_empty();
    if has_run_mutants {
        explorer.caller.restart();
    }
    let answer = explorer.caller.ask(&case.request(), Arming::Off);
    if matches!(answer, Answer::Returned(_)) {
        // A panic that does not repeat would make a flaky test. One such panic is excused if a mutant may be to blame.
        if matches!(first_answer, Answer::Panicked { .. }) {
            if !has_run_mutants || trial.has_wavered {
                trial.status = LawStatus::False;
            }
            trial.has_wavered = true;
        }
        return;
    }
    if trial.counterexample.is_none() && may_be_a_bug(context, trial, explorer, case, &answer) {
        trial.counterexample = Some(shrink_failure(context, trial, explorer.caller, case, &answer));
    }
    if may_hold_on_plain_range(context, trial, case, &answer) {
        trial.narrow_or(LawStatus::False);
    } else {
        trial.status = LawStatus::False;
    }
}

/// Whether the law's own assertion failed, as opposed to the crate's code panicking.
fn is_failed_assertion(context: &LawContext, answer: &Answer) -> bool {
    context.subject.panic_origin(answer) == Some(PanicOrigin::AppendedItem)
}

/// Whether a law that has failed on this case is worth testing again on the plain range.
fn may_hold_on_plain_range(context: &LawContext, trial: &LawTrial, case: &LawCase, answer: &Answer) -> bool {
    let is_plain = |case: &LawCase| contain_each(trial.compiled.recipes(InputRange::Plain), &case.arguments);
    if is_plain(case) || trial.counterexample.as_ref().is_some_and(|smallest| is_plain(&smallest.case)) {
        return false;
    }
    // Many good laws are true only of ASCII text or of ordinary floats. But an assertion that is true only of small
    // integers is usually true by chance, unless the law is of a high rank or nearly holds.
    let is_text_or_float = |node: &&Term| match &node.head {
        Head::Text(text) => !text.is_ascii(),
        head => matches!(head, Head::Char(_) | Head::Float(_)),
    };
    trial.law.rank <= Rank::Defining
        || trial.counterexample.is_some()
        || !is_failed_assertion(context, answer)
        || nodes_of(&case.arguments).iter().any(is_text_or_float)
}

/// Whether the failure is worth showing to the user: the law was promised, and is not plainly false.
fn may_be_a_bug(
    context: &LawContext,
    trial: &LawTrial,
    explorer: &mut LawExplorer,
    case: &LawCase,
    answer: &Answer,
) -> bool {
    // One of the crate's own values that is built from extreme numbers is seldom one that the promise covers.
    let is_plain = contain_each(trial.compiled.recipes(InputRange::Plain), &case.arguments);
    let takes_only_data = trial.law.arguments.iter().all(|argument| argument.ty.is_sequence());
    if is_plain && is_slip(context, trial, case, answer) {
        return true;
    } else if !trial.law.is_promised || !(is_plain || takes_only_data || trial.law.covers_all_numbers) {
        return false;
    } else if trial.law.rank == Rank::NeverPanics {
        return matches!(answer, Answer::Panicked { .. } | Answer::Silent(NoAnswer::Fault));
    }
    let is_nan_or_infinite = |node: &&Term| matches!(node.head, Head::Float(number) if !number.is_finite());
    // A model does not panic, and neither may an encoder or a decoder of data.
    let may_not_panic = trial.law.machine.is_some() || trial.law.rank == Rank::Named && takes_only_data;
    let is_broken = is_failed_assertion(context, answer) || may_not_panic && matches!(answer, Answer::Panicked { .. });
    let is_excused = !trial.law.covers_all_numbers && nodes_of(&case.arguments).iter().any(is_nan_or_infinite);
    if !is_broken || is_excused {
        return false;
    } else if trial.law.rank == Rank::Named {
        return true;
    }
    let mut failures = 0;
    let mut passes = 0;
    for _ in 0..FURTHER_CASES {
        let Some(case) = generated_case(trial, explorer) else { continue };
        let answer = explorer.caller.ask(&case.request(), Arming::Off);
        passes += usize::from(meets_premises(&answer));
        failures += usize::from(is_failed_assertion(context, &answer));
    }
    // Cases that miss the premises do not count.
    passes > FURTHER_CASES / 10 && failures as f64 <= MOST_FAILING_SHARE * (passes + failures) as f64
}

/// Whether the crate's code has panicked in a way that no precondition explains, whatever the law is.
fn is_slip(context: &LawContext, trial: &LawTrial, case: &LawCase, answer: &Answer) -> bool {
    let Answer::Panicked { message, .. } = answer else { return false };
    // A number may be an index or a size that the caller must keep in range, and so may the length of an empty list.
    let is_unconstrained = |(argument, value): (&Argument, &Term)| match &value.head {
        Head::Text(text) => !text.is_empty(),
        _ if argument.ty.is_sequence() => !value.parts.is_empty(),
        _ => argument.ty.class == TypeClass::Own && value.parts.is_empty(),
    };
    let is_underflow = message == "attempt to subtract with overflow"
        && trial.law.arguments.iter().zip(&case.arguments).all(is_unconstrained)
        && !nodes_of(&case.arguments).iter().any(|node| matches!(node.head, Head::Call(..)) && !node.parts.is_empty());
    context.subject.panic_origin(answer) == Some(PanicOrigin::Crate)
        && (message.starts_with("internal error: entered unreachable code") || is_underflow)
}

/// The simplest case on the current range that fails in the same way. For a panic, that means at the same line.
fn shrink_failure(
    context: &LawContext,
    trial: &LawTrial,
    caller: &mut Caller,
    case: &LawCase,
    answer: &Answer,
) -> Counterexample {
    let is_same_failure = |other: &Answer| match (other, answer) {
        (Answer::Panicked { file, line, .. }, Answer::Panicked { file: first_file, line: first_line, .. }) => {
            file == first_file && line == first_line
        }
        _ => other == answer,
    };
    let arguments = shrink_arguments(context.table, case.arguments.clone(), SHRINK_ATTEMPTS, |arguments| {
        contain_each(trial.recipes(), arguments)
            && is_same_failure(&caller.ask(&trial.compiled.case(arguments.to_vec()).request(), Arming::Off))
    });
    let case = trial.compiled.case(arguments);
    Counterexample { answer: caller.ask(&case.request(), Arming::Off), case }
}
