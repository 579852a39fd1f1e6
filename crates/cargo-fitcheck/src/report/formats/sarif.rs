//! SARIF 2.1.0, as GitHub code scanning reads it.

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::{Finding, RULES};
use crate::report::Report;

/// GitHub keeps no more. With more, it would choose among them by level, not by how telling they are.
const MOST_RESULTS: usize = 5_000;
const OUTSIDE_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(report: &Report) -> Result<String> {
    let rules = RULES.map(|(id, name, description)| {
        json!({ "id": id, "shortDescription": { "text": name }, "fullDescription": { "text": description }, "help": { "text": description } })
    });
    let result = |Finding { path, mutant, .. }: Finding| {
        let (start, end) = (mutant.location.start, mutant.location.end);
        let region = json!({ "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column });
        let uri = utf8_percent_encode(path.as_str(), OUTSIDE_PATHS).to_string();
        // In a message, `[a](b)` is a link.
        let text = mutant.headline().replace("](", "]\u{200b}(");
        json!({
            "ruleId": mutant.verdict().word(),
            "level": "warning",
            "message": { "text": text },
            "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region } }],
            // GitHub follows an alert by the second key alone.
            "partialFingerprints": { "fitcheckMutant/v1": mutant.id, "primaryLocationLineHash": format!("{}:1", mutant.id) },
        })
    };
    let run = json!({
        "tool": { "driver": { "name": "fitcheck", "version": report.framework.version, "rules": rules } },
        "columnKind": "utf16CodeUnits",
        "results": report.findings().into_iter().take(MOST_RESULTS).map(result).collect::<Vec<_>>(),
    });
    Ok(json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run] })
        .to_string())
}
