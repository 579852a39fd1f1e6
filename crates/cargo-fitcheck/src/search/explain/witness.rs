//! Turns a term on which a mutant and the original differ into the draft of a small test.

use std::collections::BTreeSet;

use fitcheck_sandbox::NoAnswer;
use fitcheck_source::api::{Access, Form};
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::weave::Trigger;

use super::hints::SearchHints;
use super::{expected, naming, unspecified};
use crate::measure::harness::Arming;
use crate::search::calling::{
    Answer, CallInput, CallTable, Caller, Pick, RustWriter, StdType, Subject, Term, TypeContext, shrink_call,
};

const SHRINK_ATTEMPTS: usize = 150;
/// Shrinking may hang or crash the mutant this often. Such calls are costly, because each ends the process.
const COSTLY_SHRINK_ATTEMPTS: usize = 12;
/// The original must give the same answer this many more times. Two items of a hash set pass that by chance once in
/// 32 times, and [`super::check`] repeats the test far more often.
const REPEATS: usize = 5;
/// A result with a longer `Debug` text would make a test that nobody reads.
const LONGEST_RESULT: usize = 600;
/// The most methods that are tried as another way to look at one value.
const MOST_GETTERS: usize = 16;
/// A call or a value is cut off after this many characters in the sentence about a witness.
const SHOWN_CHARS: usize = 72;

/// A test that is not yet known to compile.
pub struct Draft {
    pub mutant: MutantIndex,
    /// The preferred name for the test. It gets a number if it is taken.
    pub name: String,
    /// The message for `#[should_panic]`, if the original panics on purpose.
    pub expected_panic: Option<String>,
    pub uses_deprecated: bool,
    pub body: String,
    /// The names that the body takes from the mutant's module.
    pub names: BTreeSet<String>,
    /// The body for a test in another crate, if it uses only the public API.
    pub outside_body: Option<String>,
    pub is_async: bool,
    /// A sentence that says what the original does, and what the mutant does.
    pub effect: String,
    /// The test compares the value's `Debug` text, which reads worse than comparing the value.
    pub compares_debug_text: bool,
    /// The test's assertion, if the test has no other statement.
    pub sole_assertion: Option<SoleAssertion>,
}

/// How badly a test reads.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Clumsiness {
    None,
    /// It converts a literal only to compare it, as in `Ok("a".into())`. Unwrapping the value would spare that.
    ConvertsExpectedValue,
    ComparesDebugText,
}

impl Draft {
    fn clumsiness(&self) -> Clumsiness {
        let converts = ["Ok(String::from(", "\".into()))"].iter().any(|code| self.body.contains(code));
        if self.compares_debug_text {
            Clumsiness::ComparesDebugText
        } else if converts {
            Clumsiness::ConvertsExpectedValue
        } else {
            Clumsiness::None
        }
    }
}

/// An assertion that needs no statement before it, and so can join a test that the user has.
#[derive(Clone)]
pub struct SoleAssertion {
    /// The code for the mutant's module.
    pub inside: String,
    /// The code for another crate, if it uses only the public API.
    pub outside: Option<String>,
    /// The name by which the code calls the function that is nearest to the mutant.
    pub function: String,
}

/// A term with the different answers that the original and the mutant give to it.
struct Difference {
    term: Term,
    original: Answer,
    mutated: Answer,
}

impl Difference {
    /// Whether the mutant hangs or crashes, so that each call of it needs a new process.
    fn is_costly(&self) -> bool {
        matches!(self.mutated, Answer::Endless | Answer::Silent(_))
    }
}

/// Runs terms on the original and on one mutant.
pub struct Comparison<'a> {
    pub subject: &'a Subject<'a>,
    pub table: &'a CallTable<'a>,
    pub caller: &'a mut Caller,
    pub trigger: Trigger,
    /// The texts in the package's source and tests.
    pub known_texts: &'a [String],
}

impl Comparison<'_> {
    /// The mutant's answer to a request, if a test could tell it from the original's answer.
    pub fn differing_answer(&mut self, request: &[u8], original: &Answer, original_steps: u64) -> Option<Answer> {
        let mutated = self.caller.ask_mutant(request, self.trigger, original_steps);
        can_tell_apart(original, &mutated).then_some(mutated)
    }

    fn difference(&mut self, term: &Term) -> Option<Difference> {
        let request = term.request();
        let original = self.caller.ask(&request, Arming::Off);
        if !self.subject.may_assert(&original) {
            return None;
        }
        let mutated = self.differing_answer(&request, &original, self.caller.steps())?;
        Some(Difference { term: term.clone(), original, mutated })
    }

    /// Shrinks the term and writes it as a test. Returns the draft, and the term that the draft tests.
    pub fn draft(&mut self, term: &Term, mutant: MutantIndex, hints: &SearchHints) -> Option<(Draft, Term)> {
        let shrunk = self.shrink(term)?;
        let mut best: Option<(Draft, Difference)> = None;
        for view in views(self.table, &shrunk) {
            let Some(difference) = self.difference(&view) else { continue };
            let Some(draft) = self.write(&difference, mutant, hints) else { continue };
            let is_plain = draft.clumsiness() == Clumsiness::None;
            if best.as_ref().is_none_or(|(best, _)| draft.clumsiness() < best.clumsiness()) {
                best = Some((draft, difference));
            }
            if is_plain {
                break;
            }
        }
        let (draft, difference) = best?;
        let repeats = if difference.is_costly() { 0 } else { REPEATS };
        let is_steady = (0..repeats)
            .all(|_| self.difference(&difference.term).is_some_and(|again| again.original == difference.original));
        is_steady.then_some((draft, difference.term))
    }

    /// A simpler term that still shows a difference. A wrong result is never traded for a hang or a crash.
    fn shrink(&mut self, term: &Term) -> Option<Term> {
        let starts_costly = self.difference(term)?.is_costly();
        let attempts = if starts_costly { COSTLY_SHRINK_ATTEMPTS } else { SHRINK_ATTEMPTS };
        let mut costly_attempts = 0;
        Some(shrink_call(self.table, term.clone(), self.known_texts, attempts, |candidate| {
            if costly_attempts >= COSTLY_SHRINK_ATTEMPTS {
                return false;
            }
            let Some(difference) = self.difference(candidate) else { return false };
            if difference.is_costly() && !starts_costly {
                costly_attempts += 1;
                return false;
            }
            true
        }))
    }

    /// See [`RustWriter::effects_succeed`].
    fn effects_succeed(&mut self, term: &Term) -> bool {
        let table = self.table;
        term.nodes().into_iter().all(|node| match node.call() {
            Some((callable, Pick::Argument(_) | Pick::BorrowedBuffer))
                if table.types[table[callable].result().ty].is(StdType::Result) =>
            {
                let request = table.call(callable, Pick::Whole, node.parts.clone()).request();
                matches!(self.caller.ask(&request, Arming::Off), Answer::Returned(text) if text.starts_with("Ok"))
            }
            _ => true,
        })
    }

    /// The test for a difference. `None` if the term uses an item that the mutant's module cannot name.
    fn write(&mut self, difference: &Difference, mutant: MutantIndex, hints: &SearchHints) -> Option<Draft> {
        let Difference { term, original, .. } = difference;
        let table = self.table;
        if matches!(original, Answer::Returned(text) if unspecified::is_pinned_by(table, term, text)) {
            return None;
        }
        let target = self.subject.target;
        let mut writer = RustWriter::in_module(table, &hints.module, target.edition);
        let mut outside_writer = RustWriter::outside(table, &target.name);
        writer.effects_succeed = self.effects_succeed(term);
        outside_writer.effects_succeed = writer.effects_succeed;
        let Body { call, text, last_statement, compares_debug_text } = write_body(table, &mut writer, difference)?;
        let outside = write_body(table, &mut outside_writer, difference).filter(|_| !target.is_binary);
        let main_call = naming::main_call(table, term, hints)?;
        let stands_alone = writer.statements.is_empty() && !writer.is_async && last_statement.starts_with("assert");
        let sole_assertion = (stands_alone && !compares_debug_text).then(|| SoleAssertion {
            inside: last_statement,
            outside: outside.as_ref().map(|body| body.last_statement.clone()),
            function: naming::name_in_call(main_call.1).to_owned(),
        });
        Some(Draft {
            mutant,
            name: naming::test_name(table, term, main_call, original),
            sole_assertion,
            expected_panic: match original {
                Answer::Panicked { message, .. } => Some(first_line(message).to_owned()),
                _ => None,
            },
            uses_deprecated: table.operations(term).any(|operation| operation.is_deprecated),
            body: text,
            outside_body: outside.map(|body| body.text),
            is_async: writer.is_async,
            effect: describe_effect(table, difference, &call, &writer.statements),
            names: writer.names_of_module,
            compares_debug_text,
        })
    }
}

/// The statements of a test.
struct Body {
    /// The expression whose value is checked.
    call: String,
    text: String,
    last_statement: String,
    compares_debug_text: bool,
}

fn write_body(table: &CallTable, writer: &mut RustWriter, difference: &Difference) -> Option<Body> {
    let Difference { term, original, mutated } = difference;
    let call = writer.term(term, term.ty, TypeContext::Known)?;
    let facts = table.facts_of(term)?;
    let is_unit = table.types[term.ty].is_unit();
    let mut compares_debug_text = false;
    let last_statement = match original {
        Answer::Returned(text) if facts.has_debug && !is_unit => {
            let mutated = if let Answer::Returned(text) = mutated { Some(text.as_str()) } else { None };
            let by_value = expected::assert_value(table, writer, facts, &call, text, mutated);
            compares_debug_text = by_value.is_none();
            by_value.unwrap_or_else(|| expected::assert_debug_text(writer, &call, text))
        }
        // A test that only makes a call would assert nothing.
        Answer::Returned(_) => return None,
        _ if is_unit => format!("{call};"),
        _ => format!("let _ = {call};"),
    };
    let statements = [writer.imports(), writer.statements.clone(), vec![last_statement.clone()]].concat();
    let lines = statements.iter().flat_map(|statement| statement.lines());
    Some(Body { call, text: lines.map(|line| format!("    {line}\n")).collect(), last_statement, compares_debug_text })
}

/// Whether a test that asserts the original's answer would fail on the mutant's answer.
fn can_tell_apart(original: &Answer, mutated: &Answer) -> bool {
    match (original, mutated) {
        (Answer::Returned(text), _) if text.len() > LONGEST_RESULT => false,
        // `0.0` and `-0.0` are printed differently, but `==` finds them equal. An address differs by chance.
        (Answer::Returned(a), Answer::Returned(b)) => {
            let comparable = |text| without_signed_zeros(&unspecified::without_addresses(text));
            a != b && comparable(a) != comparable(b)
        }
        (_, Answer::Private) => false,
        (Answer::Returned(_), Answer::Silent(no_answer)) => *no_answer == NoAnswer::Fault,
        (Answer::Returned(_), _) | (Answer::Panicked { .. }, Answer::Returned(_)) => true,
        // `#[should_panic]` accepts any message that contains the expected text.
        (Answer::Panicked { message, .. }, Answer::Panicked { message: other, .. }) => {
            !other.contains(first_line(message))
        }
        _ => false,
    }
}

/// The text with each `-0.0` replaced by `0.0`. A number that only starts that way, such as `-0.05`, keeps its sign.
fn without_signed_zeros(text: &str) -> String {
    let mut pieces = text.split("-0.0");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for after in pieces {
        result += if after.starts_with(|c: char| c.is_ascii_digit()) { "-0.0" } else { "0.0" };
        result += after;
    }
    result
}

/// The term, and then other ways to look at its value: the value inside it, or the result of a getter.
///
/// One of these may give a test that does not have to compare `Debug` text.
fn views(table: &CallTable, term: &Term) -> Vec<Term> {
    let mut views = vec![term.clone()];
    if let Some((callable, Pick::Whole | Pick::Error)) = term.call() {
        let picks = [Pick::Inner, Pick::Error, Pick::ErrorText]
            .into_iter()
            .filter(|&pick| table[callable].picked(pick).is_some());
        views.extend(picks.map(|pick| table.call(callable, pick, term.parts.clone())));
        // A call that returns nothing shows its effect in what it borrows.
        let is_borrowed = |pick: &Pick| matches!(pick, Pick::Argument(_) | Pick::BorrowedBuffer);
        let borrowed = table[callable].picks.iter().map(|&(pick, _)| pick).filter(is_borrowed);
        views.extend(borrowed.map(|pick| table.call(callable, pick, term.parts.clone())));
    }
    for value in views.clone() {
        let mut getters: Vec<_> = table.consumers(value.ty).iter().map(|&(consumer, _)| consumer).collect();
        getters.retain(|&getter| {
            let operation = table[getter].operation;
            let is_formatting = matches!(&operation.form, Form::Template(text) if text.contains("format!"));
            table[getter].parameters.len() == 1 && operation.access == Access::Public && !is_formatting
        });
        // `to_string` usually reads best.
        getters.sort_by_key(|&getter| table[getter].operation.from_trait.as_deref() != Some("Display"));
        for getter in getters.into_iter().take(MOST_GETTERS) {
            let picks = [Pick::Whole, Pick::Inner].into_iter().filter(|&pick| table[getter].picked(pick).is_some());
            views.extend(picks.map(|pick| table.call(getter, pick, vec![value.clone()])));
        }
    }
    views
}

/// A sentence such as "is_adult(18) returns true; the mutant returns false".
///
/// `call` is the term as source code, and `statements` run before it.
fn describe_effect(table: &CallTable, difference: &Difference, call: &str, statements: &[String]) -> String {
    let Difference { term, original, mutated } = difference;
    // The term reads a field or a variable, and calls nothing.
    let is_read = term.call().is_some_and(|(callable, pick)| {
        table[callable].operation.form == Form::Field || matches!(pick, Pick::Argument(_) | Pick::BorrowedBuffer)
    });
    let verb = if is_read { "is" } else { "returns" };
    let is_call = |statement: &&String| !statement.starts_with("let ") || statement.starts_with("let _");
    let opening = match statements.iter().rfind(|statement| !statement.starts_with("drop(")).filter(is_call) {
        Some(statement) => {
            format!(
                "after {}, ",
                shortened(
                    statement.trim_start_matches("let _ = ").trim_end_matches(".unwrap();").trim_end_matches(';')
                )
            )
        }
        None => String::new(),
    };
    let mutant = if is_read && matches!(mutated, Answer::Returned(_)) { "with the mutant it" } else { "the mutant" };
    let (original, mutated) = &match (original, mutated) {
        (Answer::Returned(a), Answer::Returned(b)) => {
            let [a, b] = from_first_difference(a, b).map(Answer::Returned);
            (a, b)
        }
        _ => (original.clone(), mutated.clone()),
    };
    format!(
        "{opening}{} {}; {mutant} {}",
        shortened(call),
        describe_answer(original, verb),
        describe_answer(mutated, verb)
    )
}

fn describe_answer(answer: &Answer, verb: &str) -> String {
    match answer {
        Answer::Returned(text) if text.is_empty() || text == "()" => "returns".to_owned(),
        Answer::Returned(text) => format!("{verb} {}", shortened(text)),
        Answer::Panicked { message, .. } => format!("panics with {:?}", shortened(first_line(message))),
        Answer::MissingPart => "fails to unwrap".to_owned(),
        Answer::TooLong => format!("{verb} far more"),
        Answer::Endless => "does not end".to_owned(),
        Answer::Silent(_) => "crashes".to_owned(),
        Answer::Private => format!("{verb} a private value"),
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// Two texts, without most of what they start with if that would hide their difference when they are shortened.
pub fn from_first_difference(a: &str, b: &str) -> [String; 2] {
    let common = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let skipped = if common + 8 < SHOWN_CHARS { 0 } else { common - SHOWN_CHARS / 3 };
    [a, b].map(|text| {
        if skipped == 0 { text.to_owned() } else { format!("…{}", String::from_iter(text.chars().skip(skipped))) }
    })
}

pub fn shortened(text: &str) -> String {
    text.char_indices().nth(SHOWN_CHARS).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_difference_is_still_shown() {
        let [a, b] =
            from_first_difference(&("é".repeat(200) + " 1"), &("é".repeat(200) + " 2")).map(|it| shortened(&it));
        assert!(a.starts_with('…') && a.ends_with("é 1") && b.ends_with("é 2"));
    }

    #[test]
    fn the_sign_of_a_float_is_a_difference_unless_the_float_is_zero_and_an_address_is_none() {
        let differ =
            |a: &str, b: &str| can_tell_apart(&Answer::Returned(a.to_owned()), &Answer::Returned(b.to_owned()));
        assert!(!differ("A { at: 0x55d0c0ffee00 }", "A { at: 0x55d0c0ffee40 }"));
        assert!(!differ("(-0.0, [-0.0])", "(0.0, [0.0])"));
        assert!(differ("-0.05", "0.05"));
        assert!(differ("(-0.0, -0.001)", "(0.0, 0.001)"));
    }
}
