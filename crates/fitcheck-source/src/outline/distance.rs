//! The ways in which a function's body can act *at a distance*, which is on a test that never enters the function.

use std::collections::{HashMap, HashSet};

use crate::sources::{Role, Sources};
use crate::syntax::{Attributes, Code, Kind, Span};

/// With one of these words, an item inside a body is seen from outside the body.
const EXPORTING: [&str; 9] = [
    "ctor",
    "distributed_slice",
    "export_name",
    "global_allocator",
    "global_asm",
    "link_section",
    "macro_export",
    "no_mangle",
    "used",
];
/// With one of these words, a test can learn the size or the traits of a future without running the future.
const INSPECTING: [&str; 5] = ["size_of", "size_of_val", "Send", "Sync", "Unpin"];

/// The workspace's `macro_rules!`. They are known by name alone.
#[derive(Debug, Default)]
pub struct Macros {
    /// For each name, the macros whose rules mention it.
    users: HashMap<String, HashSet<String>>,
    names: HashSet<String>,
    /// The macros that can export an item from the body which calls them.
    exporting: HashSet<String>,
    /// The macros that can see line numbers.
    seeing_positions: HashSet<String>,
}

impl Macros {
    pub(super) fn of(sources: &Sources) -> Self {
        let mut macros = Self::default();
        let (mut exporting, mut seeing_positions) = (Vec::new(), Vec::new());
        for code in sources.iter().map(|(_, file)| &file.code) {
            for (at, _) in code.idents(code.whole()).filter(|&(_, word)| word == "macro_rules") {
                let (name, rules) = (code.word(at + 2), code.group_span(at + 3));
                macros.names.insert(name.to_owned());
                for (_, word) in code.idents(rules) {
                    macros.users.entry(word.to_owned()).or_default().insert(name.to_owned());
                }
                exporting.extend(exports_item(code, rules).then_some(name));
                seeing_positions.extend(asks_for_position(code, rules).then_some(name));
            }
        }
        macros.exporting = macros.with_users(exporting);
        macros.seeing_positions = macros.with_users(seeing_positions);
        macros
    }

    pub fn names(&self) -> &HashSet<String> {
        &self.names
    }

    /// The `names`, and the names of all the macros that may expand to one of them.
    pub fn with_users<'a>(&'a self, mut names: Vec<&'a str>) -> HashSet<String> {
        let mut found = HashSet::new();
        while let Some(name) = names.pop() {
            if found.insert(name.to_owned()) {
                names.extend(self.users.get(name).into_iter().flatten().map(String::as_str));
            }
        }
        found
    }

    /// Whether the code in `span` can see a line number, by itself or through a macro.
    pub fn sees_positions(&self, code: &Code, span: Span) -> bool {
        asks_for_position(code, span) || calls_any(code, span, &self.seeing_positions)
    }
}

pub struct Rules<'a> {
    pub macros: &'a Macros,
    /// Some code may ask for the size or the traits of a future, which follow from the bodies of `async fn`s.
    inspects_futures: bool,
}

impl<'a> Rules<'a> {
    pub fn new(sources: &Sources, macros: &'a Macros) -> Self {
        let inspects_futures = sources.iter().any(|(_, file)| {
            let code = &file.code;
            let first_test = if file.role == Role::Support { Some(0) } else { first_test_code(code) };
            let is_in_tests = |at: usize| first_test.is_some_and(|first| first <= at);
            code.idents(code.whole())
                .any(|(at, word)| word == "size_of_val" || INSPECTING.contains(&word) && is_in_tests(at))
        });
        Self { macros, inspects_futures }
    }

    /// `signature` reaches from the function's first keyword to its body.
    pub fn acts_at_distance(&self, code: &Code, signature: Span, body: Span) -> bool {
        let tokens = code.indexes(signature);
        let arrow = tokens.clone().find(|&at| code.word(at) == "-" && code.word(at + 1) == ">");
        // The body decides the type of such a result.
        let returns_impl = arrow.is_some_and(|arrow| (arrow..tokens.end).any(|at| code.word(at) == "impl"));
        returns_impl
            || self.inspects_futures && code.mentions(signature, "async")
            || exports_item(code, body)
            || calls_any(code, body, &self.macros.exporting)
    }
}

/// The first token of the first attribute that makes its item test code.
fn first_test_code(code: &Code) -> Option<usize> {
    (0..code.tokens().len()).find(|&at| code.word(at) == "#" && Attributes::outer(code, at).test_only)
}

fn calls_any(code: &Code, span: Span, macros: &HashSet<String>) -> bool {
    code.idents(span).any(|(at, word)| code.word(at + 1) == "!" && macros.contains(word))
}

/// Whether the code in `span` holds an item that code outside it can use. An `impl` for a local type is no such item.
fn exports_item(code: &Code, span: Span) -> bool {
    let declarations = code.idents(span).filter(|(_, word)| matches!(*word, "struct" | "enum" | "union" | "trait"));
    let local_names: HashSet<&str> = declarations.map(|(at, _)| code.word(at + 1)).collect();
    code.idents(span).any(|(at, word)| match word {
        "impl" => {
            let is_type = matches!(code.word_before(at, 1), ":" | ">" | "&" | "<" | "," | "mut");
            let header = code.span(at).to(code.span(code.next_of(at, &["{"])));
            !is_type && !code.idents(header).any(|(_, name)| local_names.contains(name))
        }
        "submit" => code.word(at + 1) == "!",
        "used" | "ctor" => matches!(code.word_before(at, 1), "[" | ":") && matches!(code.word(at + 1), "]" | "("),
        _ => EXPORTING.contains(&word),
    })
}

fn asks_for_position(code: &Code, span: Span) -> bool {
    code.idents(span).any(|(at, word)| match word {
        "line" | "column" => code.word(at + 1) == "!" && matches!(code.kind(at + 2), Some(Kind::Open(_))),
        "caller" => code.qualifier(at).is_some(),
        "location" => code.word(at + 1) == "(" && code.word(at + 2) == ")",
        _ => code.qualifier(at) == Some("Backtrace"),
    })
}
