//! GitLab's code quality report.

use anyhow::Result;
use serde_json::json;

use super::Finding;
use crate::report::Report;

pub fn render(report: &Report) -> Result<String> {
    let issue = |Finding { path, mutant, .. }: Finding| {
        json!({
            "description": mutant.headline(),
            "check_name": format!("fitcheck/{}", mutant.verdict().word()),
            "fingerprint": mutant.id,
            "severity": if mutant.witness.is_some() { "major" } else { "minor" },
            "location": { "path": path, "lines": { "begin": mutant.location.start.line } },
        })
    };
    Ok(serde_json::to_string(&report.findings().into_iter().map(issue).collect::<Vec<_>>())?)
}
