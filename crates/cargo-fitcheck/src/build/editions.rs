//! Finds the doctests of edition 2021 that must not be built as edition 2024.
//!
//! Building doctests as 2024 is faster, because rustdoc then merges them into one program. If a doctest stops
//! compiling or passing for that reason, the command sees it and goes back to 2021. But 2024 also drops some
//! temporaries sooner, and that may show only under a mutant:
//!
//! - The temporaries of an `if let` are dropped before its `else`.
//! - The temporaries of a block's last expression are dropped before the block's variables.
//!
//! Any type may have a destructor, so a doctest with either shape counts as *sensitive*, whatever its types are.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_source::sources::Sources;
use fitcheck_source::syntax::doctests::{self, Doctest};
use fitcheck_source::syntax::{Code, Kind, Lines, Span};

/// The doctests whose behaviour may depend on their edition.
#[derive(Clone, Default)]
pub struct SensitiveDoctests {
    /// Whether each doctest in a Rust file is sensitive, by its file and the number of its first line.
    by_place: HashMap<(Utf8PathBuf, usize), bool>,
    /// Some doctest in an included Markdown file is sensitive.
    has_sensitive_included: bool,
}

impl SensitiveDoctests {
    pub fn is_empty(&self) -> bool {
        !self.has_sensitive_included && !self.by_place.values().any(|&is_sensitive| is_sensitive)
    }

    pub fn of(sources: &Sources) -> Self {
        let mut by_place = HashMap::new();
        for (_, file) in sources.iter() {
            let lines = Lines::new(file.code.text());
            for doctest in doctests::in_rust(&file.code) {
                // One `#[doc = …]` attribute may hold several doctests.
                let place = (file.path.clone(), lines.line(doctest.span.start));
                *by_place.entry(place).or_default() |= is_sensitive(&doctest);
            }
        }
        let mut included = sources.included_docs.iter().flat_map(|text| doctests::in_markdown(text));
        Self { by_place, has_sensitive_included: included.any(|doctest| is_sensitive(&doctest)) }
    }

    /// Whether the doctest with a name such as `src/lib.rs - Pool (line 2)` may be sensitive.
    ///
    /// If a doctest comes from a macro, a block comment or an included file, its name may give a line at which no
    /// doctest starts. It then counts as sensitive if any doctest of that file is, or any included doctest.
    pub fn contains(&self, name: &str) -> bool {
        let Some(place) = place_in_name(name) else { return true };
        let is_any_in_file = || self.by_place.iter().any(|((file, _), &is_sensitive)| is_sensitive && *file == place.0);
        self.by_place.get(&place).copied().unwrap_or_else(|| self.has_sensitive_included || is_any_in_file())
    }
}

/// The file and the line in the name of a doctest.
fn place_in_name(name: &str) -> Option<(Utf8PathBuf, usize)> {
    let (file, rest) = name.split_once(" - ")?;
    let line = rest.rsplit_once("(line ")?.1.split(')').next()?.parse().ok()?;
    Some((fitcheck_sandbox::files::portable(Utf8Path::new(file)), line))
}

fn is_sensitive(doctest: &Doctest) -> bool {
    doctest.includes_a_file || may_show_drop_order(&doctest.code())
}

/// Whether code has an `if let` with an `else`, or a block that ends in a call. Code that cannot be read counts too.
fn may_show_drop_order(example: &str) -> bool {
    let Ok(code) = Code::new(example.to_owned()) else { return true };
    let is_call = |at: usize| {
        let callee = code.word_before(at, 1);
        code.word(at) == "(" && !matches!(callee, "Ok" | "Err" | "Some" | "(" | "{" | "," | "!")
    };
    let definitions = code.idents(code.whole()).filter(|&(_, word)| word == "struct" || word == "enum");
    let bodies: Vec<Span> = definitions
        .map(|(at, _)| code.next_of(at, &["{", ";"]))
        .filter(|&open| code.word(open) == "{")
        .map(|open| code.group_span(open))
        .collect();
    // The braces of a type's definition and of a struct's value are no blocks.
    let is_block = |open: usize| {
        let starts_with_field =
            code.kind(open + 1) == Some(Kind::Ident) && code.word(open + 2) == ":" && code.word(open + 3) != ":";
        !starts_with_field && !bodies.iter().any(|body| body.contains(code.span(open)))
    };
    (0..code.tokens().len()).any(|at| match (code.word(at), code.kind(at)) {
        ("if", _) => code.word(at + 1) == "let" && (at..code.statement_end(at)).any(|at| code.word(at) == "else"),
        ("{", Some(Kind::Open(close))) if is_block(at) => {
            let statement_starts = std::iter::successors(Some(at + 1), |&start| Some(code.statement_end(start) + 1));
            let tail = statement_starts.take_while(|&start| start <= close).last().unwrap_or(close);
            (tail..close).any(is_call)
        }
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_if_let_with_an_else_and_a_call_at_the_end_of_a_block_count() {
        for example in
            ["let n = { pool.handle().size() } + 1;", "if let Some(a) = b() {} else {}", "{ a(); b.c() }", "("]
        {
            assert!(may_show_drop_order(example), "{example}");
        }
        for example in [
            "assert_eq!(a().b(), 1)",
            "fn main() -> R { a().b(); Ok(()) }",
            "if let Some(a) = b() { a.c(); }",
            "enum E { #[a(b)] C(u8) } let d = D { e: f() };",
        ] {
            assert!(!may_show_drop_order(example), "{example}");
        }
    }

    #[test]
    fn a_doctest_is_found_by_the_line_of_its_fence() {
        let text = "/// ```\n/// a();\n/// ```\n///\n/// ```\n/// # let n = { a().b() };\n/// ```\nfn a() {}";
        let sensitive = SensitiveDoctests::of(&Sources::of_text(text));
        assert_eq!(
            [1, 5, 9].map(|line| sensitive.contains(&format!("src/lib.rs - a (line {line})"))),
            [false, true, true]
        );
    }

    #[test]
    fn a_doctest_without_a_fence_or_with_unknown_code_can_be_sensitive() {
        for text in [
            "/// Text\n///\n///     let n = { a().b() };\nfn a() {}",
            "/// Text\n///\n#[doc = \"```\\nlet n = { a().b() };\\n```\"]\nfn a() {}",
            "/// Text\n///\n/// ```\n#[doc = include_str!(\"a.txt\")]\n/// ```\nfn a() {}",
        ] {
            assert!(SensitiveDoctests::of(&Sources::of_text(text)).contains("src/lib.rs - a (line 3)"), "{text}");
        }
    }
}
