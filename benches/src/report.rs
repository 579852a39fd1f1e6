//! Figures from a report in Stryker's format.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use serde_json::Value;

pub fn mutants(report: &Value) -> impl Iterator<Item = &Value> {
    let files = report["files"].as_object().into_iter().flat_map(|files| files.values());
    files.filter_map(|file| file["mutants"].as_array()).flatten()
}

pub fn scored(report: &Value) -> Result<usize> {
    let is_scored =
        |mutant: &&Value| !matches!(mutant["status"].as_str(), Some("CompileError" | "Ignored" | "Pending"));
    let count = mutants(report).filter(is_scored).count();
    ensure!(count > 0, "it scored no mutant");
    Ok(count)
}

/// The least that the mutants' tests could take, in seconds: one process for each mutant, with its killing
/// test, or with all that reach it if it survives.
pub fn least_test_seconds(report: &Value) -> f64 {
    let files = report["testFiles"].as_object().into_iter().flat_map(|files| files.values());
    let tests = files.filter_map(|file| file["tests"].as_array()).flatten();
    let times: HashMap<&Value, f64> =
        tests.map(|test| (&test["id"], test["duration"].as_f64().unwrap_or_default())).collect();
    let mut sorted: Vec<f64> = times.values().copied().collect();
    sorted.sort_by(f64::total_cmp);
    // Most tests do next to nothing, so the median is the cost of a process, and less than that is noise.
    let process = sorted.get(sorted.len() / 2).copied().unwrap_or_default();
    let cost = |mutant: &Value| {
        let tests = mutant[if mutant["status"] == "Survived" { "coveredBy" } else { "killedBy" }].as_array()?;
        Some(process + tests.iter().map(|test| (times[test] - process).max(0.0)).sum::<f64>())
    };
    mutants(report).filter_map(cost).sum::<f64>() / 1e3
}
