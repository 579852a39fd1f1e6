//! Code that several benchmarks use. Each benchmark is a program in `src/bin`,
//! and `docs/benchmarks.md` has the results.

pub mod corpus;
pub mod report;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// Runs a command to its end, and returns its wall time in seconds. An exit code outside `accepted_codes` is an error.
pub fn timed(command: &mut Command, accepted_codes: &[i32]) -> Result<f64> {
    let started = Instant::now();
    let output = command.output().with_context(|| format!("could not run {command:?}"))?;
    let seconds = started.elapsed().as_secs_f64();
    let is_accepted = output.status.code().is_some_and(|code| accepted_codes.contains(&code));
    ensure!(is_accepted, "{command:?} ended with {}:\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    Ok(seconds)
}

/// The middle value. Of an even number of values, it is the greater of the two in the middle.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn read_json(path: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(path).with_context(|| format!("could not read {}", path.display()))?)?)
}

/// A figure on the memory of a process, in kilobytes, from `/proc/PID/status`. Only Linux has these figures.
///
/// The field `VmHWM` is the peak of the resident memory, and `RssAnon` is the resident memory that no file backs.
pub fn memory_kilobytes(process: u32, field: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    value.trim_end_matches("kB").trim().parse().ok()
}
