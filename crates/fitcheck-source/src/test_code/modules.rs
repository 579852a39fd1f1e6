//! Finds the modules of tests that a file declares.

use crate::syntax::{Attributes, Code, Span};

/// A module under `#[cfg(test)]`, at the top level of a file.
pub struct TestModule<'a> {
    pub name: &'a str,
    /// The offset of the item's first attribute.
    pub start: usize,
    /// The text between the braces. `None` if the module has a file of its own.
    pub inside: Option<Span>,
}

pub fn test_modules(code: &Code) -> Vec<TestModule<'_>> {
    let mut modules = Vec::new();
    let mut at = Attributes::inner(code, 0).end;
    while at < code.tokens().len() {
        let attributes = Attributes::outer(code, at);
        let keyword = attributes.end + usize::from(code.word(attributes.end) == "pub");
        if attributes.test_only && code.word(keyword) == "mod" {
            let braces = Some(code.group_span(keyword + 2)).filter(|_| code.word(keyword + 2) == "{");
            let inside = braces.map(|braces| Span::new(braces.start + 1, braces.end - 1));
            modules.push(TestModule { name: code.word(keyword + 1), start: code.span(at).start, inside });
        }
        at = code.skip(attributes.end);
    }
    modules
}
