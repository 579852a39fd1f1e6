//! Finds the doctests in a Rust file or in a Markdown file, by rustdoc's rules.
//!
//! A doctest is a code block in an item's documentation. It may be fenced by backticks or by tildes, or indented.
//! A fenced block is a doctest unless the words after its opening fence name another language.
//!
//! `markdown.rs` turns comments and attributes into lines of Markdown. This file finds the code blocks in those lines.

mod markdown;

#[cfg(test)]
mod tests;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use self::markdown::{Line, Origin};
use super::{Code, Span};

/// One example that rustdoc can test.
#[derive(Debug)]
pub struct Doctest {
    /// Where the example stands in the scanned file, with any fences.
    pub span: Span,
    /// The lines of code, including those that rustdoc hides from the reader.
    pub lines: Vec<CodeLine>,
    /// The example is run, and must not panic. It has no attribute such as `no_run`, `ignore` or `should_panic`.
    pub simply_runs: bool,
    /// The whole example is written in `///` or `//!` comments, so an edit to the file can change its code.
    pub is_in_line_comments: bool,
    /// Some of the code comes from `include_str!`, and is missing from [`Self::lines`].
    pub includes_a_file: bool,
}

/// One line of a doctest, as the compiler gets it.
#[derive(Debug)]
pub struct CodeLine {
    /// The code, without the marks of a comment, and without the `#` that hides a line.
    pub text: String,
    /// Where the text stands in the scanned file. For a line from `#[doc = …]`, this is the whole attribute.
    pub span: Span,
}

impl Doctest {
    /// The code of all its lines.
    pub fn code(&self) -> String {
        self.lines.iter().flat_map(|line| [&line.text, "\n"]).collect()
    }

    /// The code as tokens, if it is Rust.
    ///
    /// Spaces stand in for the fences and the comments' marks. So if the doctest is in line comments, each token keeps
    /// its offset from the doctest's start.
    pub fn tokens(&self) -> Option<Code> {
        if !self.is_in_line_comments {
            return Code::new(self.code()).ok();
        }
        let mut text = String::new();
        for line in &self.lines {
            text += &" ".repeat((line.span.start - self.span.start).saturating_sub(text.len()));
            text += &line.text;
            text.push('\n');
        }
        Code::new(text).ok()
    }
}

/// The doctests in the doc comments and `#[doc = …]` attributes of a Rust file, also inside macros.
///
/// A file that an attribute includes is not read. Pass its text to [`in_markdown`].
pub fn in_rust(code: &Code) -> Vec<Doctest> {
    markdown::of_each_item(code).iter().flat_map(|lines| code_blocks(lines)).collect()
}

/// The doctests in a Markdown file, such as one that `#[doc = include_str!(…)]` includes.
pub fn in_markdown(text: &str) -> Vec<Doctest> {
    code_blocks(&markdown::of_file(text))
}

/// The doctests in the documentation of one item.
fn code_blocks(lines: &[Line]) -> Vec<Doctest> {
    let mut text = String::new();
    let mut line_starts = Vec::new();
    for line in lines {
        line_starts.push(text.len());
        text.push_str(&line.text);
        text.push('\n');
    }
    let line_at = |offset: usize| line_starts.partition_point(|&start| start <= offset) - 1;

    // These extensions of rustdoc's can change where a block starts or ends.
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
    let mut events = Parser::new_ext(&text, options).into_offset_iter();
    let mut doctests = Vec::new();
    while let Some((event, block)) = events.next() {
        let Event::Start(Tag::CodeBlock(kind)) = event else { continue };
        let block_lines = &lines[line_at(block.start)..=line_at(block.end - 1)];
        let (first, last) = (&block_lines[0], &block_lines[block_lines.len() - 1]);
        let language = match &kind {
            // Another build may open the block with another fence.
            CodeBlockKind::Fenced(_) if first.origin == Origin::ConditionalAttribute => "ignore",
            CodeBlockKind::Fenced(language) => language.trim(),
            CodeBlockKind::Indented => "",
        };
        if !is_rust(language) {
            continue;
        }
        let mut code = Vec::new();
        while let Some((Event::Text(_), range)) = events.next() {
            let mut offset = range.start;
            for piece in text[range].split_inclusive('\n') {
                let index = line_at(offset);
                code.push(code_line(&lines[index], offset - line_starts[index]));
                offset += piece.len();
            }
        }
        doctests.push(Doctest {
            span: first.span.to(last.span),
            lines: code,
            simply_runs: matches!(language, "" | "rust"),
            is_in_line_comments: block_lines.iter().all(|line| line.origin == Origin::LineComment),
            includes_a_file: block_lines.iter().any(|line| line.origin == Origin::IncludedFile),
        });
    }
    doctests
}

/// The code that starts at the byte `column` of a line of Markdown.
///
/// A leading `# ` hides a line from the reader, but not from the compiler. A leading `##` stands for one `#`.
fn code_line(line: &Line, column: usize) -> CodeLine {
    let written = &line.text[column..];
    let code = match written.trim_start().strip_prefix('#') {
        Some(rest) if rest.trim_end().is_empty() || rest.starts_with('#') => rest,
        Some(rest) => rest.strip_prefix(' ').unwrap_or(written),
        None => written,
    };
    let Line { text, span, .. } = line.without_start(line.text.len() - code.len());
    CodeLine { text, span }
}

/// Whether rustdoc takes a block for Rust, given the words after its opening fence.
///
/// A block is Rust if it says `rust`, or if its first word is an attribute of doctests, or if it has no word.
/// So `no_run,mine` is Rust, and `text,no_run` is not. The word `custom` rules out Rust in any case.
fn is_rust(language: &str) -> bool {
    let words = outside_brackets(language);
    // An edition does not decide the language. Nor, on nightly, does the number of an expected error.
    let is_neutral = |word: &str| {
        word.starts_with("edition")
            || word.len() == 5 && word.strip_prefix('E').is_some_and(|n| n.parse::<u16>().is_ok())
    };
    let is_attribute = |word: &str| {
        word.starts_with("ignore-")
            || ["ignore", "should_panic", "no_run", "compile_fail", "test_harness", "standalone_crate"].contains(&word)
    };
    let words: Vec<&str> = words.split([',', ' ', '\t']).filter(|word| !word.is_empty() && !is_neutral(word)).collect();
    !words.contains(&"custom") && (words.contains(&"rust") || words.first().is_none_or(|word| is_attribute(word)))
}

/// A fence's words, without any `(comment)` and any `{.class}`.
fn outside_brackets(language: &str) -> String {
    let mut outside = String::new();
    let mut rest = language;
    while let Some(open) = rest.find(['(', '{']) {
        let close = if rest[open..].starts_with('(') { ')' } else { '}' };
        outside.push_str(&rest[..open]);
        outside.push(' ');
        rest = rest[open..].split_once(close).map_or("", |(_, after)| after);
    }
    outside + rest
}
