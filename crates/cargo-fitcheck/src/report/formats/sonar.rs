//! SonarQube's format for the issues of other tools.

use anyhow::Result;
use serde_json::{Value, json};

use super::Format;
use super::problems::{Problem, RULES, Rule, headline, problems};
use crate::report::{Position, Report};

pub const FORMAT: Format =
    Format { name: "sonarqube", aliases: &["sonar"], file_name: "sonarqube.json", reader: "SonarQube", render };

fn render(report: &Report) -> Result<Option<String>> {
    let issues: Vec<Value> = problems(report).iter().map(issue).collect();
    Ok(Some(json!({ "rules": RULES.map(rule), "issues": issues }).to_string()))
}

fn rule(Rule { id, title, advice }: Rule) -> Value {
    json!({
        "id": id,
        "name": title,
        "description": advice,
        "engineId": "fitcheck",
        "cleanCodeAttribute": "TESTED",
        "impacts": [{ "softwareQuality": "RELIABILITY", "severity": "MEDIUM" }],
    })
}

fn issue(Problem { path, file, mutant }: &Problem) -> Value {
    let (start, end) = (mutant.location.start, mutant.location.end);
    let range = json!({
        "startLine": start.line,
        "startColumn": column(start, &file.source),
        "endLine": end.line,
        "endColumn": column(end, &file.source),
    });
    json!({
        "ruleId": mutant.verdict().word(),
        "primaryLocation": { "message": headline(mutant), "filePath": path, "textRange": range },
    })
}

/// A column as SonarQube counts it: from 0, and without a byte order mark.
///
/// The count must be exact, because SonarQube ends its whole scan if a range is empty or passes the end of its line.
fn column(position: Position, source: &str) -> usize {
    let follows_byte_order_mark = position.line == 1 && source.starts_with('\u{feff}');
    position.column.saturating_sub(if follows_byte_order_mark { 2 } else { 1 })
}
