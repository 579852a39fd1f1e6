//! Finds the test code in a file, and tells from the text of a change whether it can weaken a test.

use fitcheck_source::sources::{Role, SourceFile};
use fitcheck_source::syntax::{Attributes, Lines, Span, words};

use super::diff::Edited;

/// One test, or a stretch of code that only tests use, such as a `#[cfg(test)]` module.
#[derive(Clone, Copy)]
pub struct TestCode<'a> {
    pub span: Span,
    /// The name of the function, if the stretch is one test.
    pub test_name: Option<&'a str>,
}

/// The stretches of test code in a file, outer ones before inner ones. A file that is not mutated is one as a whole.
pub fn test_code(file: &SourceFile) -> Vec<TestCode<'_>> {
    let code = &file.code;
    let mut stretches = Vec::new();
    if file.role == Role::Support {
        stretches.push(TestCode { span: code.whole(), test_name: None });
    }
    let mut at = 0;
    while code.kind(at).is_some() {
        let attributes = Attributes::outer(code, at);
        if attributes.test_only {
            let end = code.next_of(attributes.end, &["{", ";"]);
            let keyword = (attributes.end..end).find(|&at| code.word(at) == "fn").filter(|_| attributes.is_test);
            let test_name = keyword.map(|keyword| code.word(keyword + 1));
            stretches.push(TestCode { span: code.span(at).to(code.group_span(end)), test_name });
        }
        at = attributes.end.max(at + 1);
    }
    stretches
}

/// The first line of `text` that can change what a test does: one that is neither blank nor a comment.
pub fn first_code(text: &str) -> Option<&str> {
    text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with("//"))
}

/// Whether an added line is an import that cannot change what the file's older lines mean.
///
/// That holds if those lines use none of the imported names. It also holds for a glob, which shadows no name.
pub fn is_new_import(added: &str, file_lines: &[&str], edited: &Edited) -> bool {
    let Some(import) = added.trim().strip_prefix("use ").filter(|import| import.ends_with(';')) else { return false };
    let names: Vec<&str> = import.split(',').filter_map(|part| words(part).last()).collect();
    let older = file_lines.iter().zip(1..).filter(|(_, number)| !edited.added.contains(number));
    import.ends_with("*;") || !older.flat_map(|(line, _)| words(line)).any(|word| names.contains(&word))
}

/// Whether an added line belongs to an item that is new as a whole, or to a new file.
///
/// The run of added lines around it must consist of whole items, and must neither open nor close a block comment.
pub fn is_in_new_item(file: &SourceFile, lines: &Lines, line: usize, edited: &Edited) -> bool {
    let code = &file.code;
    let run = edited.added_run(line);
    let mut tokens = (0..code.tokens().len()).filter(|&at| run.contains(&lines.line(code.span(at).start)));
    let Some(start) = tokens.next() else { return false };
    let end = tokens.next_back().unwrap_or(start);
    let mut at = start;
    while at <= end {
        let keyword = (Attributes::outer(code, at).end..=end)
            .find(|&at| !matches!(code.word(at), "pub" | "async" | "(" | "crate" | ")"));
        at = match keyword.map(|at| (at, code.word(at))) {
            Some((keyword, "fn" | "mod" | "struct" | "enum" | "impl")) => code.skip(code.next_of(keyword, &["{", ";"])),
            Some((keyword, "use" | "const" | "static" | "type")) => code.statement_end(keyword) + 1,
            _ => return edited.added.len() >= code.text().lines().count(),
        };
    }
    let mut run_text = code.text().lines().take(*run.end()).skip(run.start() - 1);
    at == end + 1 && !run_text.any(|text| text.contains("/*") || text.contains("*/"))
}

/// Whether `text` declares a module whose code is in another file.
pub fn declares_module(text: &str) -> bool {
    text.lines().any(|line| line.contains("mod ") && line.trim_end().ends_with(';'))
}
