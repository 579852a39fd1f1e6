//! A function that depends on its few inputs alone, and changes nothing, can be tried on all of them.

use fitcheck_source::api::Function;
use fitcheck_source::mutate::{Catalog, MutantIndex, is_integer};
use fitcheck_source::syntax::{Code, Kind};
use fitcheck_source::weave::Trigger;

use crate::measure::harness::Arming;
use crate::search::calling::{Answer, Caller, Head, Menu, Pick, Shape, Subject, Term};
use crate::search::explain::Explanation;

const MOST_INPUTS: usize = 1024;
const SMALL_TYPES: [(&str, usize); 3] = [("bool", 2), ("u8", 256), ("i8", 256)];
const INERT_WORDS: [&str; 22] = [
    "as", "bool", "break", "char", "continue", "else", "false", "for", "if", "in", "let", "loop", "match", "mut",
    "return", "true", "while", "_", "Option", "Some", "None", "matches",
];
/// The starts of the names of the integers' own methods.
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

/// The number of its inputs, if they are few and if it names nothing but its own variables.
fn inputs(subject: &Subject, function: &Function) -> Option<usize> {
    let code: &Code = &subject.sources[function.place.file].code;
    let tokens = code.indexes(function.span);
    let parameters =
        (tokens.start + 2..code.skip(tokens.start + 1) - 1).filter(|&at| !matches!(code.word(at), "," | "mut"));
    let parameters: Vec<&str> = parameters.map(|at| code.word(at)).collect();
    let size =
        |words: &[&str]| SMALL_TYPES.iter().find(|(name, _)| words.get(1..) == Some(&[":", name])).map(|it| it.1);
    let count = parameters.chunks(3).try_fold(1usize, |count, words| count.checked_mul(size(words)?))?;

    let is_variable = |name: &str| {
        let is_bound = |at: usize| code.word(at) == name && matches!(code.word_before(at, 1), "let" | "mut" | "for");
        // A static or a function of the same name could be meant before the binding.
        let is_item = subject.api.graph.is_item(name);
        !is_item && (parameters.contains(&name) || tokens.clone().any(is_bound))
    };
    let is_inert = |at: usize| match (code.word(at), code.word_before(at, 1) == "." && code.word_before(at, 2) != ".") {
        (name, true) => INERT_METHODS.iter().any(|start| name.starts_with(start)) && !subject.api.graph.is_item(name),
        ("MAX" | "MIN" | "BITS", _) => code.qualifier(at).is_some_and(is_integer),
        (name, _) if INERT_WORDS.contains(&name) || is_integer(name) => !subject.api.graph.is_item(name),
        (name, _) => is_variable(name) && !matches!(code.word(at + 1), "(" | "#"),
    };
    let is_closed = tokens.clone().skip(1).filter(|&at| code.kind(at) == Some(Kind::Ident)).all(is_inert);
    Some(count)
        .filter(|&count| count <= MOST_INPUTS && is_closed && function.is_plain && code.word(tokens.start + 1) == "(")
}

fn function_of(subject: &Subject, catalog: &Catalog, mutant: MutantIndex) -> Option<(usize, usize)> {
    let index = subject.api.function_at(catalog[mutant].file, catalog[mutant].span())?;
    Some((index, inputs(subject, &subject.api.functions[index])?))
}

pub fn has_few_inputs(subject: &Subject, catalog: &Catalog, mutant: MutantIndex) -> bool {
    function_of(subject, catalog, mutant).is_some()
}

pub fn by_all_inputs(
    subject: &Subject,
    catalog: &Catalog,
    menu: &Menu,
    caller: &mut Caller,
    mutant: MutantIndex,
    trigger: Trigger,
) -> Option<Explanation> {
    let (function, count) = function_of(subject, catalog, mutant)?;
    let (index, entry) =
        menu.each().find(|(_, entry)| entry.operation.function == Some(function) && entry.result().has_debug)?;
    let mut agrees = |mut input: usize| {
        let argument = |ty| {
            let (size, head) = match menu.types[ty].shape {
                Shape::Integer { min, .. } => (256, Head::Integer(min + (input % 256) as i128)),
                _ => (2, Head::Variant(input % 2)),
            };
            input /= size;
            Term::leaf(ty, head)
        };
        let request = menu
            .call(index, Pick::Whole, entry.parameters.iter().map(|kind| kind.ty).map(argument).collect())
            .request();
        // Where both overflow here, they may wrap to different values in a release build.
        let original = caller.ask_patiently(&request, Arming::Off);
        matches!(original, Answer::Returned(_)) && caller.ask_patiently(&request, Arming::Mutant(trigger)) == original
    };
    (0..count).all(&mut agrees).then(|| Explanation::Equivalent(format!("the same result on all {count} inputs")))
}
