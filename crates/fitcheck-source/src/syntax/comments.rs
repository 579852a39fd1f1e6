//! Finds the `// fitcheck: skip` and `// fitcheck: equivalent` comments in a file.

use super::{Code, Span};

const EQUIVALENT: &str = "equivalent";

/// A comment that asks to leave some mutants untested.
#[derive(Debug)]
pub struct SkipComment {
    /// The text from `fitcheck:` to the end of the line.
    pub span: Span,
    /// The index of the next token, if the comment stands on a line of its own.
    pub precedes: Option<usize>,
    /// The operators and mutant ids in its brackets. An empty list means every mutant. If the comment cannot be read,
    /// the error holds its text.
    pub only: Result<Vec<String>, String>,
    pub reason: String,
    /// The comment says `equivalent`: the user claims that the mutants change nothing.
    pub claims_equivalence: bool,
}

pub fn skip_comments(code: &Code) -> Vec<SkipComment> {
    let text = code.text();
    let mut comments = Vec::new();
    for (at, marker) in text.match_indices("fitcheck:") {
        let next = code.index_at(at);
        let previous_end = next.checked_sub(1).map_or(0, |previous| code.span(previous).end);
        // Only the gaps between tokens hold plain comments.
        let Some(before) = text.get(previous_end..at) else { continue };
        if !before.trim_end_matches([' ', '\t']).ends_with("//") {
            continue;
        }
        let request = text[at + marker.len()..].lines().next().unwrap_or_default();
        let (only, reason) = match read(request.trim()) {
            Some((only, reason)) => (Ok(only), reason),
            None => (Err(request.trim().to_owned()), ""),
        };
        comments.push(SkipComment {
            span: Span::new(at, at + marker.len() + request.len()),
            precedes: (next == 0 || before.contains('\n')).then_some(next),
            only,
            claims_equivalence: request.trim_start().starts_with(EQUIVALENT),
            reason: reason.trim_start_matches([' ', '-', ':', ',']).to_owned(),
        });
    }
    comments
}

/// Splits a request such as `skip(boundary) why` into the names in its brackets and the reason.
fn read(request: &str) -> Option<(Vec<String>, &str)> {
    let rest = request
        .strip_prefix("skip")
        .or(request.strip_prefix(EQUIVALENT))
        .filter(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '-'))?;
    let Some(list) = rest.trim_start().strip_prefix('(') else { return Some((Vec::new(), rest)) };
    let (names, reason) = list.split_once(')')?;
    Some((names.split(',').map(|name| name.trim().to_owned()).collect(), reason))
}
