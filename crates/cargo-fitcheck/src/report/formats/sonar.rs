//! SonarQube's generic issues.

use anyhow::Result;
use serde_json::json;

use super::{Finding, RULES};
use crate::report::Report;

pub fn render(report: &Report) -> Result<String> {
    let rules = RULES.map(|(id, name, description)| {
        json!({
            "id": id,
            "name": name,
            "description": description,
            "engineId": "fitcheck",
            "cleanCodeAttribute": "TESTED",
            "impacts": [{ "softwareQuality": "RELIABILITY", "severity": "MEDIUM" }],
        })
    });
    let issue = |Finding { path, file, mutant }: Finding| {
        let (start, end) = (mutant.location.start, mutant.location.end);
        // Columns count from 0, and SonarQube drops a byte order mark. A range that it finds empty or too long ends its scan.
        let column = |at: crate::report::Position| {
            at.column.saturating_sub(1 + usize::from(at.line == 1 && file.source.starts_with('\u{feff}')))
        };
        let range = json!({ "startLine": start.line, "startColumn": column(start), "endLine": end.line, "endColumn": column(end) });
        json!({
            "ruleId": mutant.verdict().word(),
            "primaryLocation": { "message": mutant.headline(), "filePath": path, "textRange": range },
        })
    };
    Ok(json!({ "rules": rules, "issues": report.findings().into_iter().map(issue).collect::<Vec<_>>() }).to_string())
}
