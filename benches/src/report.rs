//! Reads figures from a mutation report in Stryker's format, which both fitcheck and cargo-gamma write.

use std::collections::HashMap;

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

/// The least time in which any tool could test the mutants, in seconds.
///
/// Each mutant needs one process. That process runs the killing test, or for a survivor every test that reaches it.
pub fn least_test_seconds(report: &Value) -> f64 {
    let files = report["testFiles"].as_object().into_iter().flat_map(|files| files.values());
    let tests = files.filter_map(|file| file["tests"].as_array()).flatten();
    let ms_by_test: HashMap<&Value, f64> =
        tests.map(|test| (&test["id"], test["duration"].as_f64().unwrap_or_default())).collect();
    let mut sorted: Vec<f64> = ms_by_test.values().copied().collect();
    sorted.sort_by(f64::total_cmp);
    // Most tests do next to nothing, so the median time is the cost of starting a process. A shorter time is noise.
    let process_ms = sorted.get(sorted.len() / 2).copied().unwrap_or_default();
    let mutant_ms = |mutant: &Value| {
        let tests = mutant[if mutant["status"] == "Survived" { "coveredBy" } else { "killedBy" }].as_array()?;
        Some(process_ms + tests.iter().map(|test| (ms_by_test[test] - process_ms).max(0.0)).sum::<f64>())
    };
    mutants(report).filter_map(mutant_ms).sum::<f64>() / 1e3
}
