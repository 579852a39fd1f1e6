//! A summary for a pull request, or for a job's page.

use std::fmt::Write;

use super::Finding;
use crate::report::{Report, Share, Tally};
use crate::text::{count, printable};

/// A comment on GitHub holds 65,536 characters.
const MOST_ROWS: usize = 30;
const LONGEST_CELL: usize = 300;

/// As code, so that nothing in it is markup, a link or a mention.
fn code(text: &str) -> String {
    let text: String = printable(text).chars().take(LONGEST_CELL).collect();
    let fence = "`".repeat(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or_default());
    // A table is cut into cells before anything else is read.
    format!("{fence} {} {fence}", text.replace("\\|", "\\\u{200b}|").replace('|', "\\|"))
}

pub fn render(report: &Report) -> String {
    let tally = Tally::of(report.mutants());
    let shown = |share: Option<Share>| share.map_or("–".to_owned(), |share| share.to_string());
    let Some(score) = tally.score() else { return "## Mutation testing\n\nNo mutant was scored.\n".to_owned() };
    let mut text = format!("## Mutation score: {score}, {}\n\n", score.band());
    text += "| Lines run | Mutants reached | Test strength | Detected | Undetected |\n|--:|--:|--:|--:|--:|\n";
    let shares = [Share::of_lines(report.files.values()), tally.reach(), tally.strength()].map(shown).join(" | ");
    let _ = writeln!(text, "| {shares} | {} | {} |", score.part, tally.undetected());
    let findings = report.findings();
    if findings.len() < tally.undetected() {
        let _ = writeln!(text, "\nThe baseline already has {} of the undetected.", tally.undetected() - findings.len());
    }
    if !findings.is_empty() {
        text += "\n| Verdict | Place | Edit | Why |\n|---|---|---|---|\n";
    }
    for Finding { path, mutant, .. } in findings.iter().take(MOST_ROWS) {
        let why = mutant.witness.as_ref().map(|it| &it.effect).or(mutant.diagnosis.as_ref().map(|it| &it.text));
        let place = code(&format!("{path}:{}", mutant.location.start.line));
        let _ = writeln!(
            text,
            "| {} | {place} | {} | {} |",
            mutant.verdict().word(),
            code(&mutant.description),
            why.map(|it| code(it)).unwrap_or_default()
        );
    }
    if findings.len() > MOST_ROWS {
        let _ = writeln!(text, "\nThe report has {}.", count(findings.len() - MOST_ROWS, "more undetected mutant"));
    }
    text
}
