//! GitLab's code quality report: a JSON array with an issue for each problem.

use anyhow::Result;
use serde_json::{Value, json};

use super::Format;
use super::problems::{Problem, headline, problems};
use crate::report::Report;

pub const FORMAT: Format =
    Format { name: "gitlab", aliases: &[], file_name: "gitlab.json", reader: "GitLab code quality", render };

fn render(report: &Report) -> Result<Option<String>> {
    let issues: Vec<Value> = problems(report).iter().map(issue).collect();
    Ok(Some(serde_json::to_string(&issues)?))
}

fn issue(Problem { path, mutant, .. }: &Problem) -> Value {
    json!({
        "description": headline(mutant),
        "check_name": format!("fitcheck/{}", mutant.verdict().word()),
        "fingerprint": mutant.id,
        // A witness proves that the mutant changes what the code does.
        "severity": if mutant.witness.is_some() { "major" } else { "minor" },
        "location": { "path": path, "lines": { "begin": mutant.location.start.line } },
    })
}
