//! Turns doc comments and `#[doc = …]` attributes into the lines of Markdown that rustdoc reads.

use crate::syntax::{Code, Kind, Span};

/// One line of Markdown, and where it comes from.
#[derive(Clone)]
pub struct Line {
    pub text: String,
    /// Where the text stands in the file. For a line from an attribute, this is the whole attribute.
    pub span: Span,
    pub origin: Origin,
}

/// How a line of documentation is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// `///` or `//!`.
    LineComment,
    /// `/** … */` or `/*! … */`.
    BlockComment,
    MarkdownFile,
    /// `#[doc = …]`.
    Attribute,
    /// `#[cfg_attr(…, doc = …)]`, which some builds leave out.
    ConditionalAttribute,
    /// `#[doc = include_str!(…)]`. One empty line stands for the whole file.
    IncludedFile,
}

impl Origin {
    fn is_attribute(self) -> bool {
        matches!(self, Self::Attribute | Self::ConditionalAttribute | Self::IncludedFile)
    }
}

impl Line {
    /// The line without its first `bytes`.
    pub fn without_start(&self, bytes: usize) -> Self {
        let moved = if self.origin.is_attribute() { 0 } else { bytes };
        let span = Span::new(self.span.start + moved, self.span.end);
        Self { text: self.text[bytes..].to_owned(), span, origin: self.origin }
    }

    fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// The number of spaces and tabs at its start.
    fn indent(&self) -> usize {
        self.text.len() - self.text.trim_start_matches([' ', '\t']).len()
    }

    fn is_conditional_fence(&self) -> bool {
        self.origin == Origin::ConditionalAttribute
            && ["```", "~~~"].iter().any(|fence| self.text.trim().starts_with(fence))
    }
}

/// The lines of a Markdown file.
pub fn of_file(text: &str) -> Vec<Line> {
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    unindented(lines_in(text, Span::new(start, text.len()), Origin::MarkdownFile))
}

/// The documentation of each item in a Rust file. Other attributes may stand between one item's comments.
pub fn of_each_item(code: &Code) -> Vec<Vec<Line>> {
    let mut items = Vec::new();
    let mut at = 0;
    while at < code.tokens().len() {
        let start = at;
        let mut lines = Vec::new();
        // An inner comment such as `//!` belongs to the enclosing item, and a `///` after it to the next item.
        while let Some(end) = attribute_end(code, at).filter(|_| is_inner(code, at) == is_inner(code, start)) {
            if code.kind(at) == Some(Kind::DocComment) {
                lines.extend(comment_lines(code, at));
            } else {
                lines.extend(attribute_lines(code, at, end));
            }
            at = end;
        }
        if !lines.is_empty() {
            // Conditional fences in a row are alternatives, of which each build has one.
            lines.dedup_by(|next, previous| next.is_conditional_fence() && previous.is_conditional_fence());
            items.push(unindented(lines));
        }
        at = at.max(start + 1);
    }
    items
}

/// The token after the doc comment or the attribute that starts at a token, if one starts there.
fn attribute_end(code: &Code, at: usize) -> Option<usize> {
    if code.kind(at)? == Kind::DocComment {
        return Some(at + 1);
    }
    let open = at + 1 + usize::from(code.word(at + 1) == "!");
    (code.word(at) == "#" && code.word(open) == "[").then(|| code.skip(open))
}

/// Whether the doc comment or the attribute at a token is an inner one, as `//!` and `#![…]` are.
fn is_inner(code: &Code, at: usize) -> bool {
    match code.kind(at) {
        Some(Kind::DocComment) => code.word(at)[2..].starts_with('!'),
        _ => code.word(at + 1) == "!",
    }
}

/// The lines of `span` in `text`, without their line breaks. An empty span has one empty line.
fn lines_in(text: &str, span: Span, origin: Origin) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut start = span.start;
    for whole in text[span].split('\n') {
        let line = whole.trim_end_matches('\r');
        lines.push(Line { text: line.to_owned(), span: Span::new(start, start + line.len()), origin });
        start += whole.len() + 1;
    }
    lines
}

fn comment_lines(code: &Code, at: usize) -> Vec<Line> {
    let Span { start, end } = code.span(at);
    if code.word(at).starts_with("//") {
        return lines_in(code.text(), Span::new(start + "///".len(), end), Origin::LineComment);
    }
    let mut lines = lines_in(code.text(), Span::new(start + "/**".len(), end - "*/".len()), Origin::BlockComment);
    // A block comment may have a column of stars down its left side, which is no part of the text.
    let later = &mut lines[1..];
    let star_column = |line: &Line| line.text[line.indent()..].starts_with('*').then(|| line.indent());
    let mut columns = later.iter().filter(|line| !line.is_blank()).map(star_column);
    if let Some(Some(column)) = columns.next()
        && columns.all(|other| other == Some(column))
    {
        for line in later.iter_mut().filter(|line| !line.is_blank()) {
            *line = line.without_start(column + 1);
        }
    }
    lines
}

/// The lines that the attribute between two tokens adds to the documentation. Most attributes add none.
fn attribute_lines(code: &Code, start: usize, end: usize) -> Vec<Line> {
    let span = code.span(start).to(code.span(end - 1));
    let origin = match code.word(code.next_of(start, &["["]) + 1) {
        "doc" => Origin::Attribute,
        "cfg_attr" => Origin::ConditionalAttribute,
        _ => return Vec::new(),
    };
    let mut lines = Vec::new();
    for (name, _) in code.idents(span).filter(|&(at, word)| word == "doc" && code.word(at + 1) == "=") {
        let value = name + 2..code.next_of(name, &[","]);
        if value.clone().any(|at| code.word(at) == "include_str") {
            lines.push(Line { text: String::new(), span, origin: Origin::IncludedFile });
        } else {
            let text: String = value.map(|at| text_of_token(code, at)).collect();
            let text = text.strip_suffix('\n').unwrap_or(&text);
            lines.extend(text.split('\n').map(|line| Line { text: line.to_owned(), span, origin }));
        }
    }
    lines
}

/// The text that one token of an attribute's value stands for, as far as that is known without expanding macros.
///
/// So `concat!("let a: ", stringify!($ty), ";")` gives `let a: ty;`, where a variable's name stands for its value.
fn text_of_token(code: &Code, at: usize) -> String {
    match code.kind(at) {
        Some(Kind::Literal) => {
            syn::parse_str::<syn::LitStr>(code.word(at)).map_or_else(|_| code.word(at).to_owned(), |text| text.value())
        }
        Some(Kind::Ident) if code.word(at + 1) != "!" => code.word(at).to_owned(),
        _ => String::new(),
    }
}

/// Removes the indentation that all lines share, such as the space after `///`.
///
/// An attribute's text usually has no such space. So among comments, it counts as indented by one more.
fn unindented(lines: Vec<Line>) -> Vec<Line> {
    let has_comments = lines.iter().any(|line| !line.origin.is_attribute());
    let allowance = |line: &Line| usize::from(has_comments && line.origin.is_attribute());
    let indents = lines.iter().filter(|line| !line.is_blank()).map(|line| line.indent() + allowance(line));
    let shared = indents.min().unwrap_or_default();
    lines.iter().map(|line| line.without_start(shared.saturating_sub(allowance(line)).min(line.indent()))).collect()
}
