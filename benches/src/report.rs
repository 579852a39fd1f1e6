//! Reads figures from a mutation report in Stryker's format, which both fitcheck and cargo-gamma write.

use anyhow::{Result, ensure};
use serde_json::Value;

pub fn mutants(report: &Value) -> impl Iterator<Item = &Value> {
    let files = report["files"].as_object().into_iter().flat_map(|files| files.values());
    files.filter_map(|file| file["mutants"].as_array()).flatten()
}

/// The number of mutants that count in the score. It is an error if there are none.
pub fn scored(report: &Value) -> Result<usize> {
    let is_scored =
        |mutant: &&Value| !matches!(mutant["status"].as_str(), Some("CompileError" | "Ignored" | "Pending"));
    let count = mutants(report).filter(is_scored).count();
    ensure!(count > 0, "the report has no scored mutant");
    Ok(count)
}

/// Such a mutant has been tested, but it does not count in the score.
pub fn is_proved_equivalent(mutant: &Value) -> bool {
    mutant["statusReason"].as_str().is_some_and(|reason| reason.starts_with("equivalent: "))
}
