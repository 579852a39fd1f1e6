//! A source file as a flat list of tokens, for work that must also see inside macros.
//!
//! Throughout this crate, a variable called `at` or `index` next to a [`Code`] is the index of a token, and a [`Span`]
//! counts bytes. An index outside the file is harmless: its word is empty and it has no kind.

use std::borrow::Cow;
use std::ops::Range;

use proc_macro2::{TokenStream, TokenTree};

use super::{Span, Splice, limits};

/// The kind of a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ident,
    /// One character of punctuation. So `::` is two tokens.
    Punct,
    Literal,
    DocComment,
    /// An opening bracket, with the index of the bracket that closes it.
    Open(usize),
    Close,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

/// The text of a file, and its tokens. Plain comments are not tokens, but doc comments are.
#[derive(Debug, Default)]
pub struct Code {
    text: String,
    tokens: Vec<Token>,
}

impl Code {
    /// Splits `text` into tokens. Fails, with the cause, if the text is not Rust or is nested past the limits.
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

    /// The text of the token that stands `distance` tokens before `index`, or `""` outside the file.
    pub fn word_before(&self, index: usize, distance: usize) -> &str {
        self.word(index.wrapping_sub(distance))
    }

    pub fn kind(&self, index: usize) -> Option<Kind> {
        self.tokens.get(index).map(|token| token.kind)
    }

    /// The span of a token, or an empty span at the end of the file if there is no such token.
    pub fn span(&self, index: usize) -> Span {
        self.tokens.get(index).map_or(Span::empty(self.text.len()), |token| token.span)
    }

    /// The index of the first token that starts at or after the byte `offset`.
    pub fn index_at(&self, offset: usize) -> usize {
        self.tokens.partition_point(|token| token.span.start < offset)
    }

    /// The indexes of the tokens that start in `span`.
    pub fn indexes(&self, span: Span) -> Range<usize> {
        self.index_at(span.start)..self.index_at(span.end)
    }

    /// The index of the next token. If `index` opens a bracket, that is the token after the closing bracket.
    pub fn skip(&self, index: usize) -> usize {
        match self.kind(index) {
            Some(Kind::Open(close)) => close + 1,
            _ => index + 1,
        }
    }

    /// The span of a token. If the token opens a bracket, the span reaches to the end of the closing bracket.
    pub fn group_span(&self, index: usize) -> Span {
        self.span(index).to(self.span(self.skip(index) - 1))
    }

    /// Whether the token is the bracket that opens a macro's arguments or its rules.
    pub fn opens_macro(&self, index: usize) -> bool {
        matches!(self.kind(index), Some(Kind::Open(_)))
            && (self.word_before(index, 1) == "!" || self.word_before(index, 3) == "macro_rules")
    }

    /// The index of the next `;` outside any brackets, or else of the bracket that closes the enclosing group.
    pub fn statement_end(&self, mut index: usize) -> usize {
        while self.word(index) != ";" && !matches!(self.kind(index), None | Some(Kind::Close)) {
            index = self.skip(index);
        }
        index
    }

    /// The index of the first of `words` from `at` on, outside any brackets. If there is none, the index of the bracket
    /// that closes the enclosing group, or of the file's last token.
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

    /// Whether the identifier `name` occurs in `span`.
    pub fn mentions(&self, span: Span, name: &str) -> bool {
        self.idents(span).any(|(_, word)| word == name)
    }

    /// The indexes of the tokens in `span` that stand outside any brackets. An opening bracket stands for its whole group.
    pub fn outermost(&self, span: Span) -> impl Iterator<Item = usize> {
        let tokens = self.indexes(span);
        std::iter::successors(Some(tokens.start), |&at| Some(self.skip(at))).take_while(move |at| tokens.contains(at))
    }

    pub fn whole(&self) -> Span {
        Span::new(0, self.text.len())
    }

    /// The path segment before the token, such as `Vec` before the `new` of `Vec::new`.
    pub fn qualifier(&self, index: usize) -> Option<&str> {
        let qualified = self.word_before(index, 1) == ":" && self.word_before(index, 2) == ":";
        qualified.then(|| self.word_before(index, 3))
    }

    /// The code of `within` on one line, with the splices made. The splices must be in order.
    ///
    /// The meaning stays the same: comments are dropped, and line breaks in strings are escaped.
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

/// Rewrites a string literal that spans lines so that it fits on one line.
fn escaped(literal: &str) -> String {
    match syn::parse_str(&literal.replace("\r\n", "\n")) {
        Ok(syn::Lit::Str(text)) => format!("{:?}", text.value()),
        Ok(syn::Lit::ByteStr(bytes)) => format!("b\"{}\"", bytes.value().escape_ascii()),
        Ok(syn::Lit::CStr(text)) => format!("c\"{}\"", text.value().to_bytes().escape_ascii()),
        _ => literal.to_owned(),
    }
}

/// Overwrites a byte order mark and a `#!` line with spaces. Rustc skips both. Every offset stays as it was.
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

/// Replaces each `#` that directly follows a name by `@`, except in raw strings and raw names. Editions before 2021
/// allow such a `#`, as in `quote!(#name#generics)`, but the lexer refuses it.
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

/// Turns a tree of tokens into a list. It uses no recursion, because the depth of the tree is not checked yet.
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
                // Dropping the group leaves the stream with one owner, so that it is moved and not copied.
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
