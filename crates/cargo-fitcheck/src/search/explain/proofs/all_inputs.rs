//! Proves a mutant equivalent by running its function on every possible input.
//!
//! That is a proof only if the function's result depends on nothing but its arguments, and the function has no side
//! effect. Both hold if its source names nothing but its own variables and a few harmless words.

use fitcheck_source::api::Function;
use fitcheck_source::mutate::{Catalog, MutantIndex, is_integer};
use fitcheck_source::syntax::{Code, Kind};
use fitcheck_source::weave::Trigger;

use crate::measure::harness::Arming;
use crate::search::calling::{Answer, CallInput, CallTable, Caller, Head, Pick, Shape, Subject, Term, TypeId};
use crate::search::explain::Explanation;

const MOST_INPUTS: usize = 1024;
/// The types that a parameter may have, each with the number of its values.
const SMALL_TYPES: [(&str, usize); 3] = [("bool", 2), ("u8", 256), ("i8", 256)];
/// The words that can neither read nor change anything outside the function.
const INERT_WORDS: [&str; 22] = [
    "as", "bool", "break", "char", "continue", "else", "false", "for", "if", "in", "let", "loop", "match", "mut",
    "return", "true", "while", "_", "Option", "Some", "None", "matches",
];
/// The starts of the names of the integers' own methods, which have no side effects.
const INERT_METHODS: [&str; 13] = [
    "abs",
    "checked_",
    "count_",
    "is_ascii",
    "leading_",
    "max",
    "min",
    "pow",
    "rotate_",
    "saturating_",
    "to_ascii_",
    "trailing_",
    "wrapping_",
];

/// A function that can be run on all its inputs.
struct SmallFunction {
    /// An index into the API's functions.
    index: usize,
    input_count: usize,
}

impl SmallFunction {
    /// The function that holds the mutant, if it has few inputs and is self-contained.
    fn holding(subject: &Subject, catalog: &Catalog, mutant: MutantIndex) -> Option<Self> {
        let index = subject.api.function_at(catalog[mutant].file, catalog[mutant].span())?;
        let function = &subject.api.functions[index];
        let code = &subject.sources[function.place.file].code;
        // The function's span starts at its name, so the next token must open its parameters.
        let opening = code.indexes(function.span).start + 1;
        if !function.is_plain || code.word(opening) != "(" {
            return None;
        }
        let words = (opening + 1..code.skip(opening) - 1).map(|token| code.word(token));
        let words: Vec<&str> = words.filter(|word| !matches!(*word, "," | "mut")).collect();
        let mut parameters = Vec::new();
        let mut input_count: usize = 1;
        for parameter in words.chunks(3) {
            let &[name, ":", ty] = parameter else { return None };
            let (_, values) = SMALL_TYPES.into_iter().find(|&(small, _)| small == ty)?;
            parameters.push(name);
            input_count = input_count.checked_mul(values)?;
        }
        (input_count <= MOST_INPUTS && depends_only_on_arguments(subject, function, &parameters))
            .then_some(Self { index, input_count })
    }
}

/// Whether each name in the function is one of its own variables, or is known to be harmless.
fn depends_only_on_arguments(subject: &Subject, function: &Function, parameters: &[&str]) -> bool {
    let code: &Code = &subject.sources[function.place.file].code;
    let tokens = code.indexes(function.span);
    // If the crate has an item with some name, such as a static, the name could mean that item.
    let is_item = |name: &str| subject.api.graph.is_item(name);
    let is_variable = |name: &str| {
        let binds_name =
            |token: usize| code.word(token) == name && matches!(code.word_before(token, 1), "let" | "mut" | "for");
        parameters.contains(&name) || tokens.clone().any(binds_name)
    };
    let is_inert = |token: usize| {
        let is_method = code.word_before(token, 1) == "." && code.word_before(token, 2) != ".";
        match code.word(token) {
            name if is_method => INERT_METHODS.iter().any(|start| name.starts_with(start)) && !is_item(name),
            "MAX" | "MIN" | "BITS" => code.qualifier(token).is_some_and(is_integer),
            name if INERT_WORDS.contains(&name) || is_integer(name) => !is_item(name),
            name => !is_item(name) && is_variable(name) && !matches!(code.word(token + 1), "(" | "#"),
        }
    };
    tokens.clone().skip(1).filter(|&token| code.kind(token) == Some(Kind::Ident)).all(is_inert)
}

/// Whether [`by_all_inputs`] applies to the mutant.
pub fn has_few_inputs(subject: &Subject, catalog: &Catalog, mutant: MutantIndex) -> bool {
    SmallFunction::holding(subject, catalog, mutant).is_some()
}

/// The proof, if the mutant and the original return the same value for every input.
pub fn by_all_inputs(
    subject: &Subject,
    catalog: &Catalog,
    table: &CallTable,
    caller: &mut Caller,
    mutant: MutantIndex,
    trigger: Trigger,
) -> Option<Explanation> {
    let SmallFunction { index: function, input_count } = SmallFunction::holding(subject, catalog, mutant)?;
    let (index, callable) = table
        .iter()
        .find(|(_, callable)| callable.operation.function == Some(function) && callable.result().has_debug)?;
    for input in 0..input_count {
        let request = table.call(index, Pick::Whole, nth_input(table, &callable.parameter_types(), input)).request();
        // These calls have no tight limit on their time, so that a stall of the machine cannot lose the proof.
        let original = caller.ask_patiently(&request, Arming::Off);
        // Two panics do not count as equal. If both overflow here, they may wrap to different values in a release
        // build.
        if !matches!(original, Answer::Returned(_))
            || caller.ask_patiently(&request, Arming::Mutant(trigger)) != original
        {
            return None;
        }
    }
    Some(Explanation::Equivalent(format!("the same result on all {input_count} inputs")))
}

/// The arguments of the input with this number. Each argument is one digit of the number, in base 256 or base 2.
fn nth_input(table: &CallTable, parameters: &[TypeId], mut number: usize) -> Vec<Term> {
    let mut arguments = Vec::new();
    for &ty in parameters {
        let (base, head) = match table.types[ty].shape {
            Shape::Integer { min, .. } => (256, Head::Integer(min + (number % 256) as i128)),
            _ => (2, Head::Variant(number % 2)),
        };
        arguments.push(Term::leaf(ty, head));
        number /= base;
    }
    arguments
}
