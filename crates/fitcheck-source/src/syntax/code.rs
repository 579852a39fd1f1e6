//! A source file as a flat list of tokens, for work that must also see inside macros.

use std::borrow::Cow;
use std::ops::Range;

use proc_macro2::{TokenStream, TokenTree};

use super::{Span, Splice, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ident,
    /// One character: `::` is two tokens.
    Punct,
    Literal,
    DocComment,
    /// An opening bracket, with the index of its partner.
    Open(usize),
    Close,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Debug, Default)]
pub struct Code {
    text: String,
    tokens: Vec<Token>,
}

impl Code {
    /// Fails, with the cause, on text that is not Rust or is nested past the limits.
    pub fn new(text: String) -> Result<Self, String> {
        let source = without_preamble(&text);
        let stream = source.parse().or_else(|_| without_prefixes(&source).parse());
        let stream: TokenStream = stream.map_err(|error: proc_macro2::LexError| {
            format!("line {}: unbalanced brackets or a malformed token", error.span().start().line)
        })?;
        let tokens = flatten(stream, &text);
        proc_macro2::extra::invalidate_current_thread_spans();
        let code = Self { text, tokens };
        limits::check_nesting(&code)?;
        Ok(code)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// The text of a token, or `""` outside the file.
    pub fn word(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", |token| &self.text()[token.span])
    }

    /// The text of the token that stands `distance` before another.
    pub fn word_before(&self, index: usize, distance: usize) -> &str {
        self.word(index.wrapping_sub(distance))
    }

    pub fn kind(&self, index: usize) -> Option<Kind> {
        self.tokens.get(index).map(|token| token.kind)
    }

    pub fn span(&self, index: usize) -> Span {
        self.tokens.get(index).map_or(Span::empty(self.text.len()), |token| token.span)
    }

    /// The first token that starts at or after `offset`.
    pub fn index_at(&self, offset: usize) -> usize {
        self.tokens.partition_point(|token| token.span.start < offset)
    }

    pub fn indexes(&self, span: Span) -> Range<usize> {
        self.index_at(span.start)..self.index_at(span.end)
    }

    /// The token after this one, or after its whole group if it opens one.
    pub fn skip(&self, index: usize) -> usize {
        match self.kind(index) {
            Some(Kind::Open(close)) => close + 1,
            _ => index + 1,
        }
    }

    /// Whether this is the bracket before a macro's arguments or its rules.
    pub fn opens_macro(&self, index: usize) -> bool {
        matches!(self.kind(index), Some(Kind::Open(_)))
            && (self.word_before(index, 1) == "!" || self.word_before(index, 3) == "macro_rules")
    }

    /// The `;` that ends the statement in which a token stands, or the end of its group.
    pub fn statement_end(&self, mut index: usize) -> usize {
        while self.word(index) != ";" && !matches!(self.kind(index), None | Some(Kind::Close)) {
            index = self.skip(index);
        }
        index
    }

    /// The first of `words` from `at` on, outside brackets, or else the end of the group.
    pub fn next_of(&self, mut at: usize, words: &[&str]) -> usize {
        while !matches!(self.kind(at), None | Some(Kind::Close)) && !words.contains(&self.word(at)) {
            at = self.skip(at);
        }
        at.min(self.tokens().len() - 1)
    }

    /// The identifiers in `span`, each with its index.
    pub fn idents(&self, span: Span) -> impl Iterator<Item = (usize, &str)> {
        self.indexes(span).filter(|&at| self.tokens[at].kind == Kind::Ident).map(|at| (at, self.word(at)))
    }

    /// The names that the string literals in `span` would use as format strings, such as `name` in `"{name:?}"`.
    pub fn captured_names(&self, span: Span) -> impl Iterator<Item = &str> {
        let literals = self.indexes(span).filter(|&at| self.tokens[at].kind == Kind::Literal);
        let placeholders = literals.flat_map(|at| self.word(at).split('{').skip(1));
        placeholders.filter_map(|rest| rest.split(['}', ':']).next())
    }

    pub fn mentions(&self, span: Span, name: &str) -> bool {
        self.idents(span).any(|(_, word)| word == name)
    }

    pub fn whole(&self) -> Span {
        Span::new(0, self.text.len())
    }

    /// The path segment before this one, as `Vec` in `Vec::new`.
    pub fn qualifier(&self, index: usize) -> Option<&str> {
        let qualified = self.word_before(index, 1) == ":" && self.word_before(index, 2) == ":";
        qualified.then(|| self.word_before(index, 3))
    }

    /// The part `within`, after ordered splices, on one line and with the same meaning.
    pub fn one_line<'a>(&self, within: Span, splices: impl IntoIterator<Item = &'a Splice>) -> String {
        let mut line = String::with_capacity(within.len());
        let mut done = within.start;
        for splice in splices {
            self.push_one_line(Span::new(done, splice.span.start), &mut line);
            line.extend(splice.text.chars().filter(|c| !matches!(c, '\r' | '\n')));
            done = splice.span.end;
        }
        self.push_one_line(Span::new(done, within.end), &mut line);
        line
    }

    fn push_one_line(&self, span: Span, line: &mut String) {
        let mut done = span.start;
        for token in &self.tokens[self.indexes(span)] {
            if token.span.start > done {
                line.push(' ');
            }
            done = token.span.end;
            match &self.text()[token.span] {
                _ if token.kind == Kind::DocComment => line.push(' '),
                literal if literal.contains('\n') => line.push_str(&escaped(literal)),
                word => line.push_str(word),
            }
        }
        if span.end > done {
            line.push(' ');
        }
    }
}

/// A string literal that spans lines, written on one.
fn escaped(literal: &str) -> String {
    match syn::parse_str(&literal.replace("\r\n", "\n")) {
        Ok(syn::Lit::Str(text)) => format!("{:?}", text.value()),
        Ok(syn::Lit::ByteStr(bytes)) => format!("b\"{}\"", bytes.value().escape_ascii()),
        Ok(syn::Lit::CStr(text)) => format!("c\"{}\"", text.value().to_bytes().escape_ascii()),
        _ => literal.to_owned(),
    }
}

/// Blanks a byte order mark and a `#!` line, which rustc skips, and keeps every offset.
pub(super) fn without_preamble(text: &str) -> Cow<'_, str> {
    let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
    if rest.strip_prefix("#!").is_some_and(|line| !line.trim_start().starts_with('[')) {
        rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
    }
    match text.len() - rest.len() {
        0 => Cow::Borrowed(text),
        skipped => Cow::Owned(" ".repeat(skipped) + rest),
    }
}

/// Before edition 2021 a `#` may follow a name, as in `quote!(#name#generics)`. The lexer refuses that, so it gets an `@`.
fn without_prefixes(text: &str) -> String {
    let is_prefix = |piece: &str| {
        let word = piece.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
        !["", "r", "br", "cr"].contains(&word)
    };
    let masked = |piece| match str::strip_suffix(piece, '#') {
        Some(before) if is_prefix(before) => [before, "@"],
        _ => [piece, ""],
    };
    text.split_inclusive('#').flat_map(masked).collect()
}

/// Uses no recursion, since the nesting is not checked yet.
fn flatten(stream: TokenStream, text: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut outer = Vec::new();
    let mut trees = stream.into_iter();
    loop {
        let Some(tree) = trees.next() else {
            let Some((rest, open, span)) = outer.pop() else { return tokens };
            let open: usize = open;
            tokens[open].kind = Kind::Open(tokens.len());
            tokens.push(Token { kind: Kind::Close, span });
            trees = rest;
            continue;
        };
        let mut span = Span::from(tree.span());
        let kind = match tree {
            TokenTree::Ident(_) => Kind::Ident,
            TokenTree::Literal(_) => Kind::Literal,
            // The lexer spells a doc comment out as `#[doc = "…"]`.
            TokenTree::Punct(punct) if punct.as_char() == '#' && text[span].starts_with('/') => {
                trees.find(|tree| matches!(tree, TokenTree::Group(_)));
                Kind::DocComment
            }
            TokenTree::Punct(_) => Kind::Punct,
            TokenTree::Group(group) => {
                let close = Span::new(span.end - 1, span.end);
                let inner = group.stream();
                // With one owner left, the stream is moved rather than copied.
                drop(group);
                outer.push((std::mem::replace(&mut trees, inner.into_iter()), tokens.len(), close));
                span.end = span.start + 1;
                Kind::Open(0)
            }
        };
        tokens.push(Token { kind, span });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_line(text: &str) -> String {
        let code = Code::new(text.to_owned()).unwrap();
        code.one_line(code.whole(), [])
    }

    #[test]
    fn one_line_drops_comments_and_escapes_strings() {
        assert_eq!(one_line("a // b\n/// c\n+ 'x /* d */ - \"e\r\nf\""), "a   + 'x - \"e\\nf\"");
        assert_eq!(one_line("br#\"a\n\"\"#"), "b\"a\\n\\\"\"");
    }

    #[test]
    fn offsets_survive_a_byte_order_mark_and_a_shebang() {
        let code = Code::new("\u{feff}#!/bin/é\nfn é() {}".to_owned()).unwrap();
        assert_eq!([code.word(0), code.word(1), code.word(code.skip(2))], ["fn", "é", "{"]);
    }
}
