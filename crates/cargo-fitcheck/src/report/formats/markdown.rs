//! A summary in Markdown, for a comment on a pull request or for the page of a CI job.

use anyhow::Result;

use super::Format;
use super::problems::path_in_repository;
use crate::report::{Finding, LEADING_FINDINGS, Report, Share, Tally, findings};
use crate::text::{count, printable};

pub const FORMAT: Format =
    Format { name: "markdown", aliases: &[], file_name: "summary.md", reader: "a comment or a job summary", render };

/// This keeps the summary within the 65,536 characters that a comment on GitHub can hold.
const LONGEST_CELL: usize = 300;

fn render(report: &Report) -> Result<Option<String>> {
    let tally = Tally::of(report.mutants());
    let Some(score) = tally.score() else {
        return Ok(Some("## Mutation testing\n\nNo mutant was scored.\n".to_owned()));
    };
    let mut text = format!("## Mutation score: {score}, {}\n\n", score.band());
    let shares = [Share::of_lines(report.files.values()), tally.reach(), tally.strength()];
    let shares = shares.map(|share| share.map_or("–".to_owned(), |share| share.to_string())).join(" | ");
    text += "| Lines run | Mutants reached | Test strength | Detected | Undetected |\n|--:|--:|--:|--:|--:|\n";
    text += &format!("| {shares} | {} | {} |\n", score.part, tally.undetected());

    let known = report.mutants().filter(|mutant| mutant.in_baseline).count();
    if known > 0 {
        text += &format!("\nThe baseline already has {known} of the undetected.\n");
    }
    let findings = findings(report);
    if !findings.is_empty() {
        text += "\n| Finding | Place | Edit | Why |\n|---|---|---|---|\n";
    }
    text.extend(findings.iter().take(LEADING_FINDINGS).map(|finding| row(report, finding)));
    if findings.len() > LEADING_FINDINGS {
        text += &format!("\nThe report has {}.\n", count(findings.len() - LEADING_FINDINGS, "more finding"));
    }
    Ok(Some(text))
}

fn row(report: &Report, finding: &Finding) -> String {
    let mutant = finding.lead();
    let place = code_cell(&format!("{}:{}", path_in_repository(report, finding.path), mutant.location.start.line));
    let why = finding.why().map(|text| code_cell(&text)).unwrap_or_default();
    let (function, edit) = (code_cell(&mutant.function), code_cell(&mutant.description));
    format!("| {function}: {} | {place} | {edit} | {why} |\n", finding.headline())
}

/// Writes the user's text as inline code for a table's cell, so that nothing in it becomes markup, a link or a mention.
fn code_cell(text: &str) -> String {
    let text: String = printable(text).chars().take(LONGEST_CELL).collect();
    let most_backticks = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(most_backticks + 1);
    // A table is split at each `|` before code is recognised, so a `|` needs a backslash even inside code.
    // A zero-width space keeps a backslash in the text from cancelling that one.
    let text = text.replace("\\|", "\\\u{200b}|").replace('|', "\\|");
    format!("{fence} {text} {fence}")
}
