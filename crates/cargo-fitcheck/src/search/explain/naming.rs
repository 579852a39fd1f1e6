//! Names a witness test after the call that is nearest to the mutant, its arguments, and what the test finds.
//!
//! Examples are `is_adult_at_18`, `parse_of_star_fails` and `stack_push_at_1_then_len_is_1`.

use fitcheck_source::api::{Form, Operation};

use super::expected;
use crate::search::calling::{Answer, CallTable, Head, Term, nodes_of, snake_case};

/// The arguments, and the result, each get as many whole words as fit into this many characters.
const LONGEST_PART: usize = 24;
/// A longer row of values tells the reader nothing.
const MOST_WORDS: usize = 3;
/// The names of the signs, for a text that has no letter or digit.
const SIGNS: &str = "!bang \"quote #hash $dollar %percent &ampersand 'quote (paren )paren *star +plus ,comma -dash .dot /slash \
    :colon ;semicolon <less =equals >greater ?question @at [bracket \\backslash ]bracket ^caret _underscore `backtick {brace \
    |bar }brace ~tilde";

/// `mutated_function` is an index into the API's functions.
pub fn test_name(table: &CallTable, term: &Term, original: &Answer, mutated_function: Option<usize>) -> String {
    let calls = term.nodes().into_iter().filter_map(|node| Some((node, table[node.call()?.0].operation)));
    // A call of the mutated function is best. The next best is any function with a body, unlike a field or a literal.
    let remoteness = |operation: &Operation| (operation.function.is_none(), operation.function != mutated_function);
    let Some((call, operation)) = calls.min_by_key(|(_, operation)| remoteness(operation)) else {
        return String::new();
    };
    let verb = verb_for(operation);
    let owner = operation.owner.as_deref().map(snake_case).filter(|owner| *owner != verb);
    // The receiver is left out, unless only it has something to tell.
    let has_receiver = operation.parameters.first().is_some_and(|first| first.name == "self");
    let arguments = describe_arguments(table, &call.parts[usize::from(has_receiver)..]);
    let arguments = arguments.or_else(|| describe_arguments(table, &call.parts));
    let reading = table.operations(term).next().filter(|&last| !std::ptr::eq(last, operation));
    let is_failure = !matches!(original, Answer::Returned(text) if !text.starts_with("Err"));
    let result = describe_answer(original).filter(|_| is_failure || arguments.is_none() || reading.is_some());
    let parts = [owner, Some(verb), arguments, reading.map(|last| format!("then_{}", verb_for(last))), result];
    let mut words: Vec<&str> =
        parts.iter().flatten().flat_map(|part| part.split('_')).filter(|word| !word.is_empty()).collect();
    // As in `is_subset_of_of_a`.
    words.dedup_by(|a, b| a == b && ["of", "at"].contains(a));
    words.join("_")
}

fn verb_for(operation: &Operation) -> String {
    match (operation.name.as_str(), &operation.from_trait) {
        ("fmt", Some(format_trait)) => snake_case(format_trait),
        ("from_str", _) => "parse".to_owned(),
        (name, _) => snake_case(name.trim_start_matches("r#")),
    }
}

/// The end of a name that says what the original gives, such as `fails` or `is_3`.
fn describe_answer(original: &Answer) -> Option<String> {
    let Answer::Returned(text) = original else { return Some("panics".to_owned()) };
    match text.as_str() {
        "[]" | "\"\"" => Some("is_empty".to_owned()),
        "NaN" => Some("is_nan".to_owned()),
        _ if text.starts_with("Err") => Some("fails".to_owned()),
        _ if text.starts_with('[') => None,
        _ => Some(format!("is_{}", as_words(&snake_case(text)).filter(|words| is_brief(words))?)),
    }
}

fn is_brief(words: &str) -> bool {
    words.split('_').count() <= MOST_WORDS
}

/// The first words of a text, as a part of a name. `None` if there are none.
pub fn as_words(text: &str) -> Option<String> {
    let text = text.to_lowercase();
    let mut words: Vec<&str> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() {
        words = text.chars().filter_map(name_of_sign).collect();
    }
    while words.join("_").len() > LONGEST_PART {
        words.pop();
    }
    (!words.is_empty()).then(|| words.join("_"))
}

fn name_of_sign(sign: char) -> Option<&'static str> {
    match sign {
        ' ' => Some("space"),
        '\n' => Some("newline"),
        '\t' => Some("tab"),
        _ => {
            SIGNS.split_whitespace().find_map(|entry| entry.strip_prefix(sign).filter(|_| sign.is_ascii_punctuation()))
        }
    }
}

/// A part of a name: `at_18` for numbers, or `of_abc` for other literals and for variants.
fn describe_arguments(table: &CallTable, arguments: &[Term]) -> Option<String> {
    let words = as_words(&words_for(table, arguments)).filter(|words| is_brief(words))?;
    let are_numbers = nodes_of(arguments).iter().all(|node| matches!(node.head, Head::Integer(_)));
    Some(format!("{}_{words}", if are_numbers { "at" } else { "of" }))
}

/// A few words for each literal and each variant in the terms.
fn words_for(table: &CallTable, terms: &[Term]) -> String {
    let words = |term: &Term| match &term.head {
        Head::Integer(number) => Some(number.to_string().replace('-', "minus_")),
        Head::Char(letter) => as_words(&letter.to_string()),
        Head::Text(text) if text.is_empty() => Some("empty".to_owned()),
        Head::Text(text) => as_words(text),
        Head::List => match expected::text_of_bytes(table, term).filter(|text| !text.is_empty()) {
            Some(text) => as_words(&text),
            None => Some(words_for(table, &term.parts)),
        },
        &Head::Call(callable, _) => match &table[callable].operation.form {
            Form::Build { variant: Some(name), .. } => {
                Some(format!("{} {}", snake_case(name), words_for(table, &term.parts)))
            }
            _ => Some(words_for(table, &term.parts)),
        },
        _ => Some(words_for(table, &term.parts)),
    };
    terms.iter().filter_map(words).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_text_gives_its_first_words_or_the_names_of_its_signs() {
    let words = ["An index is out of its bounds!", "*.", "é"].map(as_words);
    assert_eq!(words.each_ref().map(Option::as_deref), [Some("an_index_is_out_of_its"), Some("star_dot"), None]);
}
