//! Byte ranges of a source file, and edits to them.

use std::ops::{Index, Range};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    pub fn empty(at: usize) -> Self {
        Self::new(at, at)
    }

    /// Where a syntax node stands, with its attributes.
    pub fn of(node: &impl syn::spanned::Spanned) -> Self {
        node.span().into()
    }

    pub fn to(self, last: Self) -> Self {
        Self::new(self.start, last.end)
    }

    pub fn len(self) -> usize {
        self.end - self.start
    }

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

impl From<proc_macro2::Span> for Span {
    fn from(span: proc_macro2::Span) -> Self {
        let range = span.byte_range();
        Self::new(range.start, range.end)
    }
}

impl Index<Span> for str {
    type Output = str;

    fn index(&self, span: Span) -> &str {
        &self[span.range()]
    }
}

/// Puts `text` in place of `span`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    pub span: Span,
    pub text: String,
}

impl Splice {
    pub fn replace(span: Span, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::replace(Span::empty(at), text)
    }

    pub fn delete(span: Span) -> Self {
        Self::replace(span, "")
    }
}

/// The part `within` of `text`, after splices that are in order and do not overlap.
pub fn apply<'a>(text: &str, within: Span, splices: impl IntoIterator<Item = &'a Splice>) -> String {
    let mut edited = String::with_capacity(within.len());
    let mut done = within.start;
    for splice in splices {
        edited.push_str(&text[done..splice.span.start]);
        edited.push_str(&splice.text);
        done = splice.span.end;
    }
    edited.push_str(&text[done..within.end]);
    edited
}
