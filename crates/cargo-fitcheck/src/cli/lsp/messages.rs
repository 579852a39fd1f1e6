//! Turns an undetected mutant into what an editor shows: a diagnostic, a hover and code actions.

use std::collections::HashMap;

use fitcheck_source::syntax::{Code, Lines, Span};
use lsp_types::{
    CodeAction, CodeActionKind, Diagnostic, DiagnosticSeverity, NumberOrString, Position, Range, TextEdit, Uri,
    WorkspaceEdit,
};

use crate::report::{self, File, FileChange, Location, Mutant, VerdictKind, headline};
use crate::text::printable;

/// For each way to skip a mutant, the word of its comment and the reason. The user can edit the reason afterwards.
const SKIPS: [(&str, &str); 2] = [("equivalent", "it cannot change any result"), ("skip", "it is not worth a test")];

pub fn range(Location { start, end }: Location) -> Range {
    // Both count UTF-16 units, but the protocol counts from 0.
    let position = |at: report::Position| Position::new(at.line as u32 - 1, at.column as u32 - 1);
    Range::new(position(start), position(end))
}

pub fn diagnostic(mutant: &Mutant) -> Diagnostic {
    let has_survived = mutant.verdict() == VerdictKind::Survived;
    Diagnostic {
        range: range(mutant.location),
        severity: Some(if has_survived { DiagnosticSeverity::WARNING } else { DiagnosticSeverity::INFORMATION }),
        code: Some(NumberOrString::String(mutant.id.clone())),
        source: Some("fitcheck".to_owned()),
        message: headline(mutant),
        ..Diagnostic::default()
    }
}

/// The edit, the diagnosis and the witness, as Markdown. All that comes from the user's code stands in code blocks.
pub fn hover(mutant: &Mutant, file: &File) -> String {
    let lines = Lines::new(&file.source);
    let span = mutant.location.span(&lines);
    let whole = lines.widen(span);
    let mutated =
        [&file.source[whole.start..span.start], &mutant.replacement, &file.source[span.end..whole.end]].concat();
    let signed = |sign: char, text: &str| {
        text.lines().filter(|line| !line.trim().is_empty()).map(|line| format!("{sign}{line}\n")).collect::<String>()
    };
    let mut text = format!("**Mutant {}: {}**\n\n", mutant.id, mutant.verdict().word());
    text += &code_block("diff", &(signed('-', &file.source.as_str()[whole]) + &signed('+', &mutated)));
    let notes = [
        mutant.diagnosis.as_ref().map(|diagnosis| diagnosis.text.clone()),
        mutant.witness.as_ref().map(|witness| witness.effect.clone()),
        mutant.no_witness.as_ref().map(|search| format!("no witness: {}", search.reason)),
    ];
    text += &code_block("text", &notes.iter().flatten().map(|note| printable(note) + "\n").collect::<String>());
    if let Some(witness) = &mutant.witness {
        let place = witness.place_of_edit().map(|place| format!("// {}\n", printable(&place))).unwrap_or_default();
        text += &format!("This test kills it:\n\n{}", code_block("rust", &(place + &witness.code())));
    }
    text
}

fn code_block(language: &str, code: &str) -> String {
    let most_backticks = code.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(most_backticks.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n\n", code.trim_end())
}

/// The edits to one document.
pub fn text_edits(change: &FileChange) -> Vec<TextEdit> {
    let lines = Lines::new(&change.source);
    change.splices.iter().map(|it| TextEdit::new(range(Location::of(it.span, &lines)), it.text.clone())).collect()
}

/// `witness_edit` is the edit that adds the mutant's witness, if it has one that fits the present documents.
pub fn actions(mutant: &Mutant, file: &File, uri: &Uri, witness_edit: Option<WorkspaceEdit>) -> Vec<CodeAction> {
    let lines = Lines::new(&file.source);
    let action = |title: String, edit: WorkspaceEdit| CodeAction {
        title,
        kind: Some(CodeActionKind::QUICKFIX),
        diagnostics: Some(vec![diagnostic(mutant)]),
        edit: Some(edit),
        ..CodeAction::default()
    };
    let insertion = |title: String, offset: usize, text: String| {
        let edit = TextEdit::new(range(Location::of(Span::empty(offset), &lines)), text);
        action(title, WorkspaceEdit::new(HashMap::from([(uri.clone(), vec![edit])])))
    };
    let mut actions = Vec::new();
    let description = printable(&mutant.description);
    if let Some((witness, edit)) = mutant.witness.as_ref().zip(witness_edit) {
        let verb = if witness.is_assertion() { "Add an assertion to" } else { "Add" };
        let title = format!("{verb} the test `{}`, which kills: {description}", witness.name);
        actions.push(CodeAction { is_preferred: Some(true), ..action(title, edit) });
    }
    let line_start = line_start_between_tokens(&file.source, &lines, mutant.location.span(&lines).start);
    let indent: String = file.source[line_start..].chars().take_while(|c| matches!(c, ' ' | '\t')).collect();
    let line_end = if file.source.contains("\r\n") { "\r\n" } else { "\n" };
    for (word, reason) in SKIPS {
        let comment = format!("{indent}// fitcheck: {word}({}) {reason}{line_end}", mutant.id);
        actions.push(insertion(format!("Skip, because {reason}: {description}"), line_start, comment));
    }
    actions
}

/// The start of the line that holds `offset`, or of an earlier line if that start may be inside a string or a comment.
fn line_start_between_tokens(source: &str, lines: &Lines, offset: usize) -> usize {
    let start_of_line = |offset| lines.widen(Span::empty(offset)).start;
    let code = Code::new(source.to_owned()).unwrap_or_default();
    // Where the token or the block comment begins that is still open at the start of a line.
    let opening_before = |start: usize| {
        let token = code.index_at(start).checked_sub(1).map_or(Span::empty(0), |at| code.span(at));
        if token.end > start {
            return Some(token.start);
        }
        let comments = &source[token.end..start];
        let is_open = comments.matches("/*").count() > comments.matches("*/").count();
        comments.find("/*").filter(|_| is_open).map(|at| token.end + at)
    };
    let mut start = start_of_line(offset);
    while let Some(opening) = opening_before(start) {
        start = start_of_line(opening);
    }
    start
}

#[test]
fn a_skip_comment_goes_into_no_string_and_no_block_comment() {
    for source in ["a;\nb(\"\n\", MUTANT)", "a;\n/* one\ntwo */ MUTANT", "a; /* */\nMUTANT"] {
        let start = line_start_between_tokens(source, &Lines::new(source), source.find("MUTANT").unwrap());
        assert_eq!(start, source.find('\n').unwrap() + 1, "{source}");
    }
}
