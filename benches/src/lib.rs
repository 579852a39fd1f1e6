//! What the benchmarks share.

pub mod corpus;
pub mod report;

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// Runs a command to its end, and returns its wall time in seconds.
pub fn timed(command: &mut Command, accepted_codes: &[i32]) -> Result<f64> {
    let started = Instant::now();
    let output = command.output().with_context(|| format!("could not run {command:?}"))?;
    let seconds = started.elapsed().as_secs_f64();
    let is_accepted = output.status.code().is_some_and(|code| accepted_codes.contains(&code));
    ensure!(is_accepted, "{command:?} ended with {}:\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    Ok(seconds)
}
