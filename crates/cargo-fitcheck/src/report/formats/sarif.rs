//! SARIF 2.1.0, as GitHub code scanning reads it.

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Format;
use super::problems::{Problem, RULES, Rule, headline, problems};
use crate::report::Report;

pub const FORMAT: Format =
    Format { name: "sarif", aliases: &[], file_name: "report.sarif", reader: "GitHub code scanning", render };

/// GitHub keeps at most this many results. Given more, it would choose among them by level, and not by their order.
const MOST_RESULTS: usize = 5_000;
/// The characters that are percent-encoded when a path is written as a URI.
const ENCODED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn render(report: &Report) -> Result<Option<String>> {
    let results: Vec<Value> = problems(report).iter().take(MOST_RESULTS).map(result).collect();
    let run = json!({
        "tool": { "driver": { "name": "fitcheck", "version": report.framework.version, "rules": RULES.map(rule) } },
        "columnKind": "utf16CodeUnits",
        "results": results,
    });
    let log = json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run] });
    Ok(Some(log.to_string()))
}

fn rule(Rule { id, title, advice }: Rule) -> Value {
    json!({
        "id": id,
        "shortDescription": { "text": title },
        "fullDescription": { "text": advice },
        "help": { "text": advice },
    })
}

fn result(Problem { path, mutant, .. }: &Problem) -> Value {
    let (start, end) = (mutant.location.start, mutant.location.end);
    let region =
        json!({ "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column });
    let uri = utf8_percent_encode(path.as_str(), ENCODED_IN_URI).to_string();
    // In a message, code such as `handlers[a](b)` would become a link. A zero-width space prevents that.
    let text = headline(mutant).replace("](", "]\u{200b}(");
    json!({
        "ruleId": mutant.verdict().word(),
        "level": "warning",
        "message": { "text": text },
        "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region } }],
        "partialFingerprints": {
            "fitcheckMutant/v1": mutant.id,
            // This is the only key by which GitHub follows an alert from one commit to the next.
            "primaryLocationLineHash": format!("{}:1", mutant.id),
        },
    })
}
