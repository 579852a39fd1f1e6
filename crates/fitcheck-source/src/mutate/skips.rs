//! Applies the user's skip comments and the attributes of cargo-mutants to a file's mutants.

use anyhow::Result;
use regex::Regex;

use super::ids::{self, ID_LENGTH};
use super::{Mutant, Operator, Scope, cargo_mutants_name};
use crate::error::{UsageError, bail_usage};
use crate::sources::SourceFile;
use crate::syntax::{Attributes, Code, Lines, SkipComment, Span, skip_comments};

/// The requests to skip mutants in one file. The walker fills in what each request covers.
pub struct Skips {
    /// Each skip comment. A comment on a line of its own also has the item, statement, arm or field that follows it.
    comments: Vec<(SkipComment, Option<Span>)>,
    /// The code that has `#[mutants::skip]`.
    attributed: Vec<Span>,
    /// Each pattern of `#[mutants::exclude_re]`, with the code that it covers.
    excluded: Vec<(Span, String)>,
}

impl Skips {
    pub fn new(code: &Code) -> Self {
        let comments = skip_comments(code).into_iter().map(|comment| (comment, None)).collect();
        Self { comments, attributed: Vec::new(), excluded: Vec::new() }
    }

    /// Notes a node that a comment or an attribute may cover. Call this for outer nodes before inner ones.
    pub fn note_node(&mut self, code: &Code, span: Span, attributes: &Attributes) {
        let first = code.index_at(span.start);
        for (comment, node) in &mut self.comments {
            if comment.precedes.is_some_and(|token| (first..=attributes.end).contains(&token)) {
                node.get_or_insert(span);
            }
        }
        self.note_attributes(span, attributes);
    }

    pub fn note_attributes(&mut self, span: Span, attributes: &Attributes) {
        if attributes.skip {
            self.attributed.push(span);
        }
        self.excluded.extend(attributes.excluded.iter().map(|pattern| (span, pattern.clone())));
    }

    /// Marks each skipped mutant with the reason. Fails if a comment or a pattern is malformed.
    pub fn apply(&self, file: &SourceFile, scopes: &[Scope], mutants: &mut [Mutant]) -> Result<()> {
        let lines = Lines::new(file.code.text());
        self.apply_attributes(file, &lines, scopes, mutants)?;
        self.apply_comments(file, &lines, scopes, mutants)
    }

    fn apply_attributes(
        &self,
        file: &SourceFile,
        lines: &Lines,
        scopes: &[Scope],
        mutants: &mut [Mutant],
    ) -> Result<()> {
        for mutant in mutants.iter_mut() {
            if file.skipped {
                mutant.skipped = Some("its module is marked to be skipped".to_owned());
            } else if self.attributed.iter().any(|span| span.contains(mutant.span())) {
                mutant.skipped = Some("#[mutants::skip]".to_owned());
            }
        }
        let for_file = file.excluded.iter().map(|pattern| (file.code.whole(), pattern));
        for (span, pattern) in for_file.chain(self.excluded.iter().map(|(span, pattern)| (*span, pattern))) {
            let place = format!("{}:{}", file.path, lines.line(span.start));
            let regex =
                Regex::new(pattern).map_err(|error| UsageError(format!("{place}: #[mutants::exclude_re]: {error}")))?;
            for mutant in mutants.iter_mut().filter(|mutant| span.contains(mutant.span())) {
                if regex.is_match(&cargo_mutants_name(file, lines, &scopes[mutant.scope.0], mutant)) {
                    mutant.skipped = Some("#[mutants::exclude_re]".to_owned());
                }
            }
        }
        Ok(())
    }

    fn apply_comments(&self, file: &SourceFile, lines: &Lines, scopes: &[Scope], mutants: &mut [Mutant]) -> Result<()> {
        for (comment, node) in &self.comments {
            let (operators, ids) = selection(file, comment, lines)?;
            let line = lines.widen(comment.precedes.map_or(comment.span, |token| file.code.span(token)));
            let is_covered = |mutant: &Mutant| {
                let span = mutant.span();
                // A replaced body starts on the line of its first statement. A comment there means only that statement.
                let on_line =
                    line.contains(if mutant.operator.replaces_body() { span } else { Span::empty(span.start) });
                node.map_or(on_line, |node| node.contains(span))
            };
            let is_unnamed = |mutant: &Mutant| is_covered(mutant) && !ids.iter().any(|id| mutant.has_id(id));
            let identified: Vec<usize> =
                ids.iter().filter_map(|id| identify(id, file, scopes, mutants, is_covered, is_unnamed)).collect();
            for (index, mutant) in mutants.iter_mut().enumerate() {
                let named = operators.contains(&mutant.operator) || operators.is_empty() && ids.is_empty();
                if identified.contains(&index) || named && is_covered(mutant) {
                    mutant.skipped = Some(match comment.reason.as_str() {
                        reason if comment.claims_equivalence => format!("marked as equivalent: {reason}"),
                        "" => "a skip comment".to_owned(),
                        reason => format!("a skip comment: {reason}"),
                    });
                }
            }
        }
        Ok(())
    }
}

/// The index of the mutant that a skip comment means by `id`.
///
/// An id of version 0.1.0 only counts the mutants of one kind in a function, so new code above can take that id over.
/// Suppose that the comment does not cover the mutant which has the id now. If the comment covers exactly one other
/// mutant of that kind without naming it, then that mutant is meant.
///
/// `is_covered` says whether the comment covers a mutant. `is_unnamed` says whether it covers a mutant without naming
/// it.
fn identify(
    id: &str,
    file: &SourceFile,
    scopes: &[Scope],
    mutants: &[Mutant],
    is_covered: impl Fn(&Mutant) -> bool,
    is_unnamed: impl Fn(&Mutant) -> bool,
) -> Option<usize> {
    let found = mutants.iter().position(|mutant| mutant.has_id(id))?;
    if mutants[found].id == id || is_covered(&mutants[found]) {
        return Some(found);
    }
    let kind = ids::kind(&mutants[found], scopes, file);
    let is_candidate = |&at: &usize| is_unnamed(&mutants[at]) && ids::kind(&mutants[at], scopes, file) == kind;
    match (0..mutants.len()).filter(is_candidate).collect::<Vec<_>>()[..] {
        [only] => Some(only),
        _ => Some(found),
    }
}

/// The operators and the ids that a comment names. Fails if the comment is malformed.
fn selection<'c>(
    file: &SourceFile,
    comment: &'c SkipComment,
    lines: &Lines,
) -> Result<(Vec<Operator>, Vec<&'c String>)> {
    let place = format!("{}:{}", file.path, lines.line(comment.span.start));
    let names = match &comment.only {
        Ok(_) if comment.claims_equivalence && comment.reason.is_empty() => {
            bail_usage!("{place}: say why it is equivalent\n  write `fitcheck: equivalent(ID) REASON`")
        }
        Ok(names) => names,
        Err(text) => bail_usage!(
            "{place}: cannot read `fitcheck: {text}`\n  write `fitcheck: skip` or `fitcheck: skip(OPERATOR or ID, ...)`"
        ),
    };
    let (ids, names): (Vec<_>, Vec<_>) =
        names.iter().partition(|name| name.len() == ID_LENGTH && name.bytes().all(|byte| byte.is_ascii_hexdigit()));
    match names.into_iter().map(|name| Operator::named(name)).collect::<Result<Vec<_>, _>>() {
        Ok(operators) => Ok((operators.concat(), ids)),
        Err(cause) => bail_usage!("{place}: {cause}"),
    }
}
