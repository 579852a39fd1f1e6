//! Which doctests of edition 2021 must not be built as 2024, which makes one program of them all.
//!
//! A doctest that stops compiling or passing shows itself. But 2024 also drops the temporaries of an `if let`
//! before its `else`, and those of a block's last expression before its locals, which may show only under a mutant.
//! Any type may have a destructor, so this goes by the doctest's own shape.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_source::sources::Sources;
use fitcheck_source::syntax::{Code, Kind, Lines};

#[derive(Clone, Default)]
pub struct SensitiveDoctests {
    /// Whether each fenced doctest is sensitive, by its file and the line of its opening fence.
    fenced: HashMap<(Utf8PathBuf, usize), bool>,
    /// Rustdoc gives a doctest from a macro or from an included file a line at which no fence stands.
    has_sensitive_included: bool,
}

impl SensitiveDoctests {
    pub fn of(sources: &Sources) -> Self {
        let mut fenced = HashMap::new();
        for (_, file) in sources.iter() {
            let (code, lines) = (&file.code, Lines::new(file.code.text()));
            let comments = code.tokens().iter().filter(|token| token.kind == Kind::DocComment);
            let comments = comments.map(|token| (lines.line(token.span.start), &code.text()[token.span][3..]));
            let numbered = comments.flat_map(|(first, text)| (first..).zip(text.lines()));
            for (line, example) in examples(numbered) {
                fenced.insert((file.path.clone(), line), may_show_drop_order(&example));
            }
        }
        let included = sources.included_docs.iter().flat_map(|text| examples(text.lines().enumerate()));
        let has_sensitive_included = included.into_iter().any(|(_, example)| may_show_drop_order(&example));
        Self { fenced, has_sensitive_included }
    }

    /// `name` is as in `src/lib.rs - Pool (line 2)`. A doctest whose text is not known counts as sensitive if any could be it.
    pub fn contains(&self, name: &str) -> bool {
        let place = || {
            let (file, rest) = name.split_once(" - ")?;
            let line = rest.rsplit_once("(line ")?.1.split(')').next()?.parse().ok()?;
            Some((fitcheck_sandbox::files::portable(Utf8Path::new(file)), line))
        };
        let Some(place) = place() else { return true };
        let is_any_in_file = || self.fenced.iter().any(|((file, _), &is_sensitive)| is_sensitive && *file == place.0);
        self.fenced.get(&place).copied().unwrap_or_else(|| self.has_sensitive_included || is_any_in_file())
    }
}

/// The code between each pair of fences, with the number of the first fence's line.
fn examples<'a>(lines: impl Iterator<Item = (usize, &'a str)>) -> Vec<(usize, String)> {
    let (mut examples, mut open) = (Vec::new(), None);
    for (number, line) in lines.map(|(number, line)| (number, line.trim())) {
        if line.starts_with("```") || line.starts_with("~~~") {
            match open.take() {
                Some(example) => examples.push(example),
                None => open = Some((number, String::new())),
            }
        } else if let Some((_, text)) = &mut open {
            // Rustdoc hides such a line, but compiles it.
            *text += if line == "#" { "" } else { line.strip_prefix("# ").unwrap_or(line) };
            text.push('\n');
        }
    }
    examples
}

fn may_show_drop_order(example: &str) -> bool {
    let Ok(code) = Code::new(example.to_owned()) else { return true };
    let is_call = |at: usize| {
        let callee = code.word_before(at, 1);
        code.word(at) == "(" && !matches!(callee, "Ok" | "Err" | "Some" | "(" | "{" | "," | "!")
    };
    (0..code.tokens().len()).any(|at| match (code.word(at), code.kind(at)) {
        ("if", _) => code.word(at + 1) == "let" && (at..code.statement_end(at)).any(|at| code.word(at) == "else"),
        ("{", Some(Kind::Open(close))) => {
            let ends = std::iter::successors(Some(at + 1), |&start| Some(code.statement_end(start) + 1));
            let tail = ends.take_while(|&start| start <= close).last().unwrap_or(close);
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
        for example in
            ["assert_eq!(a().b(), 1)", "fn main() -> R { a().b(); Ok(()) }", "if let Some(a) = b() { a.c(); }"]
        {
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
}
