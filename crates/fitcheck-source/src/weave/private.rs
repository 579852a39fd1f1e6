//! Finds the code that can yield a private value: one that was compiled in from the environment, from a build script,
//! or from a file that git ignores. No test that fitcheck writes may pin what such code returns, in any form.
//!
//! This goes by names. Naming too much costs only witnesses.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::sources::Sources;
use crate::syntax::{Code, Kind, Span};

/// What the build has shown to be private.
#[derive(Clone, Default)]
pub struct PrivateInputs {
    /// Of the files that it read, without their folders.
    pub file_names: BTreeSet<String>,
    /// Of the items that private Rust files define.
    pub item_names: BTreeSet<String>,
}

/// An item that may hold or return a value.
struct Item<'a> {
    name: &'a str,
    span: Span,
    is_function: bool,
}

impl PrivateInputs {
    /// Takes in the constants, statics and macros of a private Rust file, and its functions that could return a value of their own.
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

#[derive(Clone, Default)]
pub struct Taint<'a> {
    /// Without it, nothing is tainted.
    inputs: Option<PrivateInputs>,
    names: HashSet<&'a str>,
}

impl<'a> Taint<'a> {
    pub fn of(sources: &'a Sources, inputs: &PrivateInputs) -> Self {
        let mut rest: Vec<(&Code, Item)> =
            sources.iter().flat_map(|(_, file)| items(&file.code).map(|item| (&file.code, item))).collect();
        // A function in the crate that is searched is marked where it runs. One in another crate is known only by its name.
        let mut definitions: HashMap<&str, usize> = HashMap::new();
        rest.iter().for_each(|(_, item)| *definitions.entry(item.name).or_default() += 1);
        rest.retain(|(_, item)| !item.is_function || definitions[item.name] == 1 && !is_common(item.name));
        let mut taint = Self { inputs: Some(inputs.clone()), names: HashSet::new() };
        loop {
            let tainted: Vec<_> = rest.extract_if(.., |(code, item)| taint.is_used_in(code, item.span)).collect();
            if tainted.is_empty() {
                return taint;
            }
            taint.names.extend(tainted.into_iter().map(|(_, item)| item.name));
        }
    }

    pub fn is_used_in(&self, code: &Code, span: Span) -> bool {
        let Some(inputs) = &self.inputs else { return false };
        let is_tainted = |name: &str| self.names.contains(name) || inputs.item_names.contains(name);
        let is_source = |at: usize| match (code.kind(at), code.word(at)) {
            // Cargo's own variables only repeat the manifest.
            (_, "env" | "option_env") => code.word(at + 1) == "!" && !code.word(at + 3).starts_with("\"CARGO_PKG_"),
            (Some(Kind::Literal), text) => text
                .trim_end_matches(['"', '#'])
                .rsplit(['/', '"'])
                .next()
                .is_some_and(|it| inputs.file_names.contains(it)),
            (_, name) => is_tainted(name),
        };
        code.indexes(span).any(is_source) || code.captured_names(span).any(is_tainted)
    }
}

/// Far too much is called so for the name to say anything.
fn is_common(function: &str) -> bool {
    matches!(function, "new" | "default" | "from" | "fmt" | "clone" | "get" | "len" | "next" | "as_str" | "main")
}

/// Also imports under another name.
fn items(code: &Code) -> impl Iterator<Item = Item<'_>> {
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
        Some(Item {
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
        assert_eq!(Taint::of(&sources, &inputs).names, ["TOKEN", "KEY", "OTHER", "salt", "header", "length"].into());
    }
}
