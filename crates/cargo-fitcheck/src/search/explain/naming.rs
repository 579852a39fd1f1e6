//! Names a witness test as a sentence. Its subject is the call that is nearest to the mutant.
//!
//! Examples are `is_adult_is_true_for_18`, `parse_rejects_star` and `stack_push_updates_len`.

use fitcheck_source::api::{Form, Operation};

use super::expected;
use super::hints::SearchHints;
use crate::search::calling::{Answer, CallTable, Head, Pick, Shape, StdType, Term, nodes_of, snake_case};

/// The input, and the result, each get as many whole words as fit into this many characters.
const LONGEST_PART: usize = 24;
/// A longer row of values tells the reader nothing.
const MOST_WORDS: usize = 3;
/// A shorter run of letters in a text is only a filler.
const SHORTEST_WORD: usize = 3;
/// The names of the signs, for a text that has no letter or digit.
const SIGNS: &str = "!bang \"quote #hash $dollar %percent &ampersand 'quote (paren )paren *star +plus ,comma -dash .dot /slash \
    :colon ;semicolon <less =equals >greater ?question @at [bracket \\backslash ]bracket ^caret _underscore `backtick {brace \
    |bar }brace ~tilde";

/// A call inside a term, with its operation.
pub type Call<'a> = (&'a Term, &'a Operation);

/// The call that the test is about: the one that is nearest to the mutant. Among equals it is the innermost, which takes the input.
pub fn main_call<'a>(table: &CallTable<'a>, term: &'a Term, hints: &SearchHints) -> Option<Call<'a>> {
    let calls = term.nodes().into_iter().rev().filter_map(|node| Some((node, node.call()?.0)));
    let remoteness = |callable| {
        let distance = hints.roots.iter().position(|&root| root == callable).unwrap_or(usize::MAX);
        (distance, table[callable].operation.function.is_none())
    };
    let (call, callable) = calls.min_by_key(|&(_, callable)| remoteness(callable))?;
    Some((call, table[callable].operation))
}

/// The word that stands for an operation in the code of a call.
pub fn name_in_call(operation: &Operation) -> &str {
    match (operation.name.as_str(), operation.from_trait.as_deref()) {
        ("fmt", Some("Display")) => "to_string",
        ("from_str", _) => "parse",
        (name, _) => name,
    }
}

/// `original` is the value of the whole `term`.
pub fn test_name(table: &CallTable, term: &Term, (call, operation): Call, original: &Answer) -> String {
    let verb = verb_for(operation);
    let owner = operation.owner.as_deref().map(snake_case).filter(|owner| *owner != verb);
    // The receiver is left out, unless only it has something to tell. A `&mut` argument is mostly an output.
    let has_receiver = operation.parameters.first().is_some_and(|first| first.name == "self");
    let parameters = call.call().map_or(&[][..], |(callable, _)| &table[callable].parameters);
    let inputs = call.parts.iter().zip(parameters).skip(usize::from(has_receiver));
    let inputs = inputs.filter(|(_, parameter)| !table.types[parameter.ty].is(StdType::RefMut));
    let input = describe_input(table, &inputs.map(|(input, _)| input.clone()).collect::<Vec<_>>());
    let input = input.or_else(|| describe_input(table, &call.parts[..usize::from(has_receiver)]));
    let getter = table.operations(term).next().filter(|&last| !std::ptr::eq(last, operation) && last.name != "fmt");
    let predicate = match (original, getter) {
        (Answer::Returned(text), _) if text.starts_with("Err") || is_error(term) => {
            input.map_or("fails".to_owned(), |input| format!("rejects_{input}"))
        }
        (Answer::Returned(text), Some(getter)) => {
            let changes_argument = matches!(call.call(), Some((_, Pick::Argument(_))));
            let getter = verb_for(getter);
            let effect = match describe_result(text) {
                _ if changes_argument => format!("updates_{getter}"),
                _ if getter == verb => format!("sets_{getter}"),
                Some(result) => format!("gives_{getter}_{result}"),
                None => format!("gives_{getter}"),
            };
            with_input(effect, "for", input)
        }
        (Answer::Returned(text), None) => match (describe_result(text), input) {
            (Some(result), input) if text == "true" || text == "false" => {
                with_input(format!("is_{result}"), "for", input)
            }
            (Some(result), input) => with_input(format!("returns_{result}"), "for", input),
            (None, Some(input)) => format!("handles_{input}"),
            (None, None) => match as_words(&snake_case(text)).filter(|words| words.split('_').count() <= MOST_WORDS) {
                Some(words) => format!("returns_{words}"),
                None => "handles_simple_input".to_owned(),
            },
        },
        _ => with_input("panics".to_owned(), "on", input),
    };
    let parts = [owner, Some(verb), Some(predicate)];
    let words = parts.iter().flatten().flat_map(|part| part.split('_')).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}

fn is_error(term: &Term) -> bool {
    matches!(term.call(), Some((_, Pick::Error | Pick::ErrorText)))
}

fn with_input(predicate: String, preposition: &str, input: Option<String>) -> String {
    input.map_or(predicate.clone(), |input| format!("{predicate}_{preposition}_{input}"))
}

fn verb_for(operation: &Operation) -> String {
    match (operation.name.as_str(), &operation.from_trait) {
        ("fmt", Some(format_trait)) => snake_case(format_trait),
        _ => snake_case(name_in_call(operation).trim_start_matches("r#")),
    }
}

/// A word for a value, given its `Debug` text. Only a value that says something by itself has one.
fn describe_result(text: &str) -> Option<String> {
    let is_word = text.chars().all(|c| c.is_ascii_alphanumeric()) && text.len() <= LONGEST_PART / 2;
    match text {
        "[]" | "\"\"" => Some("empty".to_owned()),
        "NaN" => Some("nan".to_owned()),
        _ => is_word.then(|| snake_case(text)),
    }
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

/// What sets the arguments apart from the plainest ones, such as `empty_input`, `backslash` or `18`.
fn describe_input(table: &CallTable, arguments: &[Term]) -> Option<String> {
    if let [Term { head: Head::Integer(number), .. }] = arguments {
        return Some(number_as_words(*number));
    }
    let mut traits: Vec<String> = Vec::new();
    for found in nodes_of(arguments).into_iter().flat_map(|node| traits_of(table, node)) {
        if !traits.contains(&found) {
            traits.push(found);
        }
    }
    let first_two = traits.get(..2).map(|two| two.join(" and ")).filter(|words| words.len() <= LONGEST_PART);
    as_words(first_two.as_ref().or(traits.first())?)
}

fn traits_of(table: &CallTable, node: &Term) -> Vec<String> {
    match (&node.head, &table.types[node.ty].shape) {
        // A byte is described as a part of its list.
        (Head::Integer(_), Shape::Integer { min: 0, max: 255, .. }) | (Head::Integer(1..=9), _) => Vec::new(),
        (Head::Integer(number), Shape::Integer { max, .. }) if number == max => vec!["max".to_owned()],
        (&Head::Integer(number), _) => vec![number_as_words(number)],
        (Head::Float(number), _) if !number.is_finite() => vec![number.to_string()],
        (Head::Char(letter), _) => traits_of_text(&letter.to_string()),
        (Head::Text(text), _) => traits_of_text(text),
        (Head::List, _) => expected::text_of_bytes(table, node).map(|text| traits_of_text(&text)).unwrap_or_default(),
        (&Head::Call(callable, _), _) => match &table[callable].operation.form {
            Form::Build { variant: Some(name), .. } => vec![snake_case(name)],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn number_as_words(number: i128) -> String {
    if number == 0 { "zero".to_owned() } else { number.to_string().replace('-', "minus_") }
}

/// The real words of a text, or else the kinds of its characters that are no small letters.
fn traits_of_text(text: &str) -> Vec<String> {
    if text.is_empty() {
        return vec!["empty_input".to_owned()];
    }
    let is_real = |word: &&str| word.len() >= SHORTEST_WORD && !word.chars().all(|c| "abc".contains(c));
    let words: Vec<&str> = text.split(|c: char| !c.is_ascii_alphabetic()).filter(is_real).collect();
    // The last words are mostly those that the search has added.
    if !words.is_empty() {
        return vec![words[words.len().saturating_sub(2)..].join("_").to_lowercase()];
    }
    let kind = |letter: char| match letter {
        _ if !letter.is_ascii() => Some("non_ascii"),
        _ if letter.is_ascii_uppercase() => Some("uppercase"),
        _ if letter.is_ascii_digit() => Some("digit"),
        _ => name_of_sign(letter).or(letter.is_control().then_some("control")),
    };
    text.chars().filter_map(kind).map(str::to_owned).collect()
}

#[test]
fn a_text_is_described_by_its_words_or_else_by_its_unusual_characters() {
    let traits = ["a=; SameSite=Strict", "a\\é", "abc", ""].map(|text| traits_of_text(text).join(" "));
    assert_eq!(traits, ["samesite_strict", "backslash non_ascii", "", "empty_input"]);
}

#[test]
fn a_text_gives_its_first_words_or_the_names_of_its_signs() {
    let words = ["An index is out of its bounds!", "*.", "é"].map(as_words);
    assert_eq!(words.each_ref().map(Option::as_deref), [Some("an_index_is_out_of_its"), Some("star_dot"), None]);
}
