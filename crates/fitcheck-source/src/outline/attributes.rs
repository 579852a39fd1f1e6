//! Tells how much an item's attributes can do with the item's text.

use std::ops::Range;

use crate::syntax::{Code, Kind, marks_test};

/// The attributes of the language and of tools that make nothing out of an item's text.
const INERT: [&str; 29] = [
    "allow",
    "automatically_derived",
    "cfg",
    "clippy",
    "cold",
    "coverage",
    "deny",
    "deprecated",
    "diagnostic",
    "doc",
    "expect",
    "forbid",
    "ignore",
    "inline",
    "macro_export",
    "macro_use",
    "must_use",
    "mutants",
    "non_exhaustive",
    "path",
    "proc_macro",
    "proc_macro_attribute",
    "proc_macro_derive",
    "repr",
    "rustfmt",
    "should_panic",
    "target_feature",
    "track_caller",
    "warn",
];
/// The well-known attribute macros that leave a function's body where it is, by the last segment of their path. So do
/// those that mark a test.
const WRAPPERS: [&str; 8] = ["async_trait", "case", "example", "fixture", "instrument", "main", "parallel", "serial"];
const STANDARD_DERIVES: [&str; 9] =
    ["Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];

/// Whether some attribute among these tokens may be a macro that makes anything at all from its item's bodies and docs.
pub fn has_unknown_attribute(code: &Code, tokens: Range<usize>) -> bool {
    let mut at = tokens.start;
    while at < tokens.end {
        if code.word(at) == "[" && !is_known(code, at + 1) {
            return true;
        }
        at = code.skip(at);
    }
    false
}

/// `path` is the first token of the attribute's path.
fn is_known(code: &Code, path: usize) -> bool {
    let mut last = path;
    while code.word(last + 1) == ":" {
        last += 3;
    }
    match code.word(path) {
        // The first argument is the condition.
        "cfg_attr" => arguments(code, path + 1).skip(1).all(|inner| is_known(code, inner)),
        "derive" => arguments(code, path + 1).all(|name| STANDARD_DERIVES.contains(&code.word(name))),
        first => INERT.contains(&first) || WRAPPERS.contains(&code.word(last)) || marks_test(code, path),
    }
}

/// The first token of each argument in the brackets that open at `open`.
fn arguments(code: &Code, open: usize) -> impl Iterator<Item = usize> {
    let next = move |&at: &usize| {
        let end = code.next_of(at, &[","]);
        (code.word(end) == ",").then_some(end + 1)
    };
    std::iter::successors(Some(open + 1), next).take_while(|&at| !matches!(code.kind(at), None | Some(Kind::Close)))
}
