//! Byte ranges of a source file, and edits to them.

use std::ops::{Index, Range};

/// A range of bytes in a file. `end` is the first byte after it.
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

    /// The span of a syntax node, with its attributes. It is valid only until this thread reads another file.
    pub fn of(node: &impl syn::spanned::Spanned) -> Self {
        node.span().into()
    }

    /// The span from the start of this one to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self::new(self.start, last.end)
    }

    /// The span that starts this many bytes later.
    pub fn moved(self, by: usize) -> Self {
        Self::new(self.start + by, self.end + by)
    }

    pub fn len(self) -> usize {
        self.end - self.start
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// Whether the two spans share some text. Spans that only touch do not.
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

/// An edit that puts `text` in place of `span`.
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

/// The part `within` of `text`, with the splices made. They must be in order and must not overlap.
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
