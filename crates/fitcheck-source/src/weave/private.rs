//! Finds the code that can yield a *private value*, which may be a secret.
//!
//! A value is private if it was compiled in from the environment, from a build script, or from a file that git ignores.
//! No test that fitcheck writes may assert on what such code returns, in any form.
//!
//! Uses are found by name. Finding too many costs only some witnesses.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::sources::Sources;
use crate::syntax::{Code, Kind, Span};

/// The inputs of a build that are private.
#[derive(Clone, Default)]
pub struct PrivateInputs {
    /// The names of the private files that the build read, without their folders.
    pub file_names: BTreeSet<String>,
    /// The names of the items that private Rust files define.
    pub item_names: BTreeSet<String>,
}

/// An item that may hold or return a value.
struct NamedItem<'a> {
    name: &'a str,
    span: Span,
    is_function: bool,
}

impl PrivateInputs {
    /// Adds the items of a private Rust file: its constants, statics and macros, and each function that holds a literal
    /// or names a constant.
    pub fn add_items(&mut self, code: &Code) {
        let has_value = |span: Span| {
            let is_constant = |word: &str| {
                word.len() > 1 && !word.contains(char::is_lowercase) && word.starts_with(char::is_uppercase)
            };
            code.indexes(span).any(|at| code.kind(at) == Some(Kind::Literal) || is_constant(code.word(at)))
        };
        let private = items(code).filter(|item| !item.is_function || has_value(item.span) && !is_common(item.name));
        self.item_names.extend(private.map(|item| item.name.to_owned()));
    }
}

/// The names of the items that lead to a private value.
#[derive(Clone, Default)]
pub struct PrivateNames<'a> {
    /// If this is `None`, nothing counts as private, not even `env!`.
    inputs: Option<PrivateInputs>,
    /// A variable whose name starts with this is not private.
    public_prefix: &'static str,
    names: HashSet<&'a str>,
}

impl<'a> PrivateNames<'a> {
    /// Follows the private inputs through all the items that use them, directly or not.
    pub fn of(sources: &'a Sources, inputs: &PrivateInputs) -> Self {
        // These variables only repeat the manifest.
        Self::following(sources, inputs, "CARGO_PKG_")
    }

    /// The same, but none of cargo's own variables counts. A test needs those to find its programs and its files.
    pub fn for_tests(sources: &'a Sources, inputs: &PrivateInputs) -> Self {
        Self::following(sources, inputs, "CARGO_")
    }

    fn following(sources: &'a Sources, inputs: &PrivateInputs, public_prefix: &'static str) -> Self {
        let mut rest: Vec<(&Code, NamedItem)> =
            sources.iter().flat_map(|(_, file)| items(&file.code).map(|item| (&file.code, item))).collect();
        // A function of the searched crate is marked where it runs, but one of another crate is known only by its name.
        // That name is followed only if it is rare, and is defined only once.
        let mut definitions: HashMap<&str, usize> = HashMap::new();
        for (_, item) in &rest {
            *definitions.entry(item.name).or_default() += 1;
        }
        rest.retain(|(_, item)| !item.is_function || definitions[item.name] == 1 && !is_common(item.name));
        let mut private = Self { inputs: Some(inputs.clone()), public_prefix, names: HashSet::new() };
        loop {
            let users: Vec<_> = rest.extract_if(.., |(code, item)| private.are_used_in(code, item.span)).collect();
            if users.is_empty() {
                return private;
            }
            private.names.extend(users.into_iter().map(|(_, item)| item.name));
        }
    }

    /// Whether the code in `span` may yield a private value.
    pub fn are_used_in(&self, code: &Code, span: Span) -> bool {
        let Some(inputs) = &self.inputs else { return false };
        let is_private = |name: &str| self.names.contains(name) || inputs.item_names.contains(name);
        let is_source = |at: usize| match (code.kind(at), code.word(at)) {
            (_, "env" | "option_env") => {
                code.word(at + 1) == "!" && !code.word(at + 3).trim_start_matches('"').starts_with(self.public_prefix)
            }
            (Some(Kind::Literal), text) => text
                .trim_end_matches(['"', '#'])
                .rsplit(['/', '"'])
                .next()
                .is_some_and(|file_name| inputs.file_names.contains(file_name)),
            (_, name) => is_private(name),
        };
        code.indexes(span).any(is_source) || code.captured_names(span).any(is_private)
    }
}

/// Whether so many functions have this name that the name says nothing about which one is called.
fn is_common(function: &str) -> bool {
    matches!(function, "new" | "default" | "from" | "fmt" | "clone" | "get" | "len" | "next" | "as_str" | "main")
}

/// The constants, statics, functions and macros of a file, and its imports under another name.
fn items(code: &Code) -> impl Iterator<Item = NamedItem<'_>> {
    code.idents(code.whole()).filter_map(|(at, keyword)| {
        let name = at + 1 + usize::from(matches!(code.word(at + 1), "!" | "mut" | "ref"));
        let (start, end) = match keyword {
            _ if code.kind(name) != Some(Kind::Ident) || code.word(name) == "_" => return None,
            "const" | "static"
                if code.word(name + 1) == ":" && !matches!(code.word_before(at, 1), "<" | "," | "*" | "'") =>
            {
                (name + 1, code.statement_end(name) - 1)
            }
            "fn" | "macro_rules" => (name + 1, code.skip(code.next_of(name, &["{", ";"])) - 1),
            "as" if matches!(code.word(name + 1), ";" | "," | "}") && !crate::mutate::is_integer(code.word(name)) => {
                (at.checked_sub(1)?, at)
            }
            _ => return None,
        };
        Some(NamedItem {
            name: code.word(name),
            span: code.span(start).to(code.span(end.max(start))),
            is_function: keyword == "fn",
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_followed_through_constants_macros_functions_aliases_and_format_strings() {
        let text = r#"
            const TOKEN: &str = env!("TOKEN");
            const VERSION: &str = env!("CARGO_PKG_VERSION");
            static KEY: &[u8] = include_bytes!("../.api_key");
            const HELP: &str = include_str!("help.txt");
            use self::KEY as OTHER;
            macro_rules! salt { () => { SALT } }
            fn header() -> String { format!("Bearer {TOKEN}") }
            fn length() -> usize { header().len() }
            fn plain() -> usize { HELP.len() + VERSION.len() }"#;
        let mut inputs = PrivateInputs { file_names: [".api_key".to_owned()].into(), ..PrivateInputs::default() };
        inputs.add_items(&Code::new("pub const SALT: u32 = 7; fn plain(a: u8) -> u8 { a }".to_owned()).unwrap());
        let sources = Sources::of_text(text);
        assert_eq!(
            PrivateNames::of(&sources, &inputs).names,
            ["TOKEN", "KEY", "OTHER", "salt", "header", "length"].into()
        );
    }
}
