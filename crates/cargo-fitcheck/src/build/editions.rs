//! Whether doctests of edition 2021 may be built as 2024, which makes one program of them all.
//!
//! A doctest that stops compiling or passing shows itself. But 2024 also drops the temporaries of an `if let`
//! before its `else`, and those of a block's last expression before its locals, which may show only under a mutant.

use crate::syntax::{Kind, words};
use crate::workspace::Sources;

/// Values of the standard library whose end can be seen, and that the crate may hand to a doctest.
const GUARDS: [&str; 7] = ["Ref", "RefMut", "MutexGuard", "RwLockReadGuard", "RwLockWriteGuard", "Sender", "Receiver"];
/// With these a doctest can get such a value by itself, or watch one.
const SOURCES_OF_GUARDS: [&str; 10] = [
    "borrow_mut",
    "try_borrow_mut",
    "lock",
    "try_lock",
    "RwLock",
    "mpsc",
    "strong_count",
    "try_unwrap",
    "upgrade",
    "BufWriter",
];

pub fn may_show_drop_order(sources: &Sources) -> bool {
    let in_files = sources.iter().any(|(_, file)| {
        let code = &file.code;
        let docs = code.tokens().iter().filter(|token| token.kind == Kind::DocComment);
        in_source(code.text()) || in_docs(&docs.map(|token| &code.text()[token.span]).collect::<Vec<_>>().join("\n"))
    });
    in_files || sources.included_docs.iter().any(|docs| in_source(docs) || in_docs(docs))
}

fn in_source(text: &str) -> bool {
    text.contains("Drop for") || words(text).any(|word| GUARDS.contains(&word))
}

fn in_docs(text: &str) -> bool {
    words(text).any(|word| SOURCES_OF_GUARDS.contains(&word))
        || text.split("```").any(|block| block.split_once("if let ").is_some_and(|(_, rest)| rest.contains("else")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_destructors_guards_and_an_if_let_with_an_else_count() {
        assert!(
            in_source("impl Drop for A {}") && in_source("fn a() -> Ref<u8>") && !in_source("impl AsRef<str> for A")
        );
        assert!(in_docs("```\nif let Some(a) = b() {} else {}\n```") && in_docs("```\ncell.borrow_mut();\n```"));
        assert!(!in_docs("```\nif let Some(a) = b() {}\n```\nor else"));
    }
}
