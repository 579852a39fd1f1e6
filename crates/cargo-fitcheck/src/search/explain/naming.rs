//! Names a witness test after the call that is nearest to the mutant, and after its arguments: `is_adult_at_18`.
//! If the arguments make no short name, the name says what the test finds: `parse_fails`, `push_then_len_is_1`.

use fitcheck_source::api::Operation;

use crate::search::calling::{Answer, CallTable, Head, Term, nodes_of, snake_case};

/// If the arguments would take more characters than this, they are left out.
const LONGEST_ARGUMENTS: usize = 24;

/// `mutated_function` is an index into the API's functions.
pub fn test_name(table: &CallTable, term: &Term, original: &Answer, mutated_function: Option<usize>) -> String {
    let calls = term.nodes().into_iter().filter_map(|node| Some((node, table[node.call()?.0].operation)));
    // A call of the mutated function is best. The next best is any function with a body, unlike a field or a literal.
    let remoteness = |operation: &Operation| (operation.function.is_none(), operation.function != mutated_function);
    let Some((call, operation)) = calls.min_by_key(|(_, operation)| remoteness(operation)) else {
        return String::new();
    };
    let verb = verb_for(operation);
    // The receiver is left out, unless it is the only argument.
    let has_receiver_and_more = call.parts.len() > 1 && operation.parameters[0].name == "self";
    let arguments = describe_arguments(if has_receiver_and_more { &call.parts[1..] } else { &call.parts });
    let reading = table.operations(term).next().filter(|&last| !std::ptr::eq(last, operation));
    let ending = match (arguments, reading) {
        (_, Some(reading)) => format!("then_{}_{}", verb_for(reading), describe_answer(original)),
        (Some(arguments), None) => arguments,
        (None, None) => describe_answer(original),
    };
    let name = match operation.owner.as_deref().map(snake_case) {
        Some(owner) if owner != verb => format!("{owner}_{verb}_{ending}"),
        _ => format!("{verb}_{ending}"),
    };
    name.split('_').filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

fn verb_for(operation: &Operation) -> String {
    match (operation.name.as_str(), &operation.from_trait) {
        ("fmt", Some(format_trait)) => snake_case(format_trait),
        ("from_str", _) => "parse".to_owned(),
        (name, _) => snake_case(name.trim_start_matches("r#")),
    }
}

/// The end of a name that says what the original gives, such as `fails` or `is_3`.
fn describe_answer(original: &Answer) -> String {
    match original {
        Answer::Returned(text) if text.starts_with("Err") => "fails".to_owned(),
        Answer::Returned(text) if text == "[]" || text == "\"\"" => "is_empty".to_owned(),
        Answer::Returned(text) => {
            as_words(text).map_or("gives_expected_value".to_owned(), |words| format!("is_{words}"))
        }
        _ => "panics".to_owned(),
    }
}

/// The letters and digits of a text, as a part of a name. `None` if there are none, or too many.
pub fn as_words(text: &str) -> Option<String> {
    let text = text.to_lowercase();
    let words: Vec<&str> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    Some(words.join("_")).filter(|words| (1..=LONGEST_ARGUMENTS).contains(&words.len()))
}

/// The end of a name: `at_18` for numbers, or `of_abc` for other literals.
fn describe_arguments(arguments: &[Term]) -> Option<String> {
    let nodes = nodes_of(arguments);
    let literal = |node: &&Term| match &node.head {
        Head::Integer(number) => number.to_string().replace('-', "minus_"),
        Head::Char(letter) => letter.to_string(),
        Head::Text(text) if text.is_empty() => "empty".to_owned(),
        Head::Text(text) => text.clone(),
        _ => String::new(),
    };
    let words = as_words(&nodes.iter().map(literal).collect::<Vec<_>>().join("_"))?;
    let are_numbers = nodes.iter().all(|node| matches!(node.head, Head::Integer(_)));
    Some(format!("{}_{words}", if are_numbers { "at" } else { "of" }))
}
