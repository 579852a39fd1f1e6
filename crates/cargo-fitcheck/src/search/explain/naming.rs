//! Names a witness test after the call that is nearest to the mutant, and after its arguments: `is_adult_at_18`.

use fitcheck_source::api::Operation;

use crate::search::calling::{CallTable, Head, Term, nodes_of, snake_case};

/// If the arguments would take more characters than this, the name ends in `example` instead.
const LONGEST_ARGUMENTS: usize = 24;

/// `mutated_function` is an index into the API's functions.
pub fn test_name(table: &CallTable, term: &Term, mutated_function: Option<usize>) -> String {
    let calls = term.nodes().into_iter().filter_map(|node| Some((node, table[node.call()?.0].operation)));
    // A call of the mutated function is best. The next best is any function with a body, unlike a field or a literal.
    let remoteness = |operation: &Operation| (operation.function.is_none(), operation.function != mutated_function);
    let Some((call, operation)) = calls.min_by_key(|(_, operation)| remoteness(operation)) else {
        return String::new();
    };
    let verb = match (operation.name.as_str(), &operation.from_trait) {
        ("fmt", Some(format_trait)) => snake_case(format_trait),
        ("from_str", _) => "parse".to_owned(),
        (name, _) => snake_case(name.trim_start_matches("r#")),
    };
    // The receiver is left out, unless it is the only argument.
    let has_receiver_and_more = call.parts.len() > 1 && operation.parameters[0].name == "self";
    let ending = describe_arguments(if has_receiver_and_more { &call.parts[1..] } else { &call.parts });
    match operation.owner.as_deref().map(snake_case) {
        Some(owner) if owner != verb => format!("{owner}_{verb}_{ending}"),
        _ => format!("{verb}_{ending}"),
    }
}

/// The end of a name: `at_18` for numbers, `of_abc` for other literals, or else `example`.
fn describe_arguments(arguments: &[Term]) -> String {
    let nodes = nodes_of(arguments);
    let literal = |node: &&Term| match &node.head {
        Head::Integer(number) => number.to_string().replace('-', "minus_"),
        Head::Char(letter) => letter.to_string(),
        Head::Text(text) if text.is_empty() => "empty".to_owned(),
        Head::Text(text) => text.clone(),
        _ => String::new(),
    };
    let literals = nodes.iter().map(literal).collect::<Vec<_>>().join("_").to_lowercase();
    let words: Vec<&str> =
        literals.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let words = words.join("_");
    if words.is_empty() || words.len() > LONGEST_ARGUMENTS {
        "example".to_owned()
    } else if nodes.iter().all(|node| matches!(node.head, Head::Integer(_))) {
        format!("at_{words}")
    } else {
        format!("of_{words}")
    }
}
