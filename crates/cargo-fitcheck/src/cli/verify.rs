//! Prints the result of `--verify`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use fitcheck_judge::CargoTestResult;

use super::terminal::print;
use crate::engine::{Check, Discovery, VerdictKind};
use crate::text::{count, printable};

/// Prints how many verdicts agree with `cargo test`, and fails if any does not.
pub fn conclude(checks: &[Check], discovery: &Discovery) -> Result<()> {
    if checks.is_empty() {
        return Ok(());
    }
    let names = discovery.names();
    let mut agreements: BTreeMap<VerdictKind, usize> = BTreeMap::new();
    let mut differences = Vec::new();
    for check in checks {
        let kind = VerdictKind::of(Some(&check.verdict));
        if check.agrees() {
            *agreements.entry(kind).or_default() += 1;
        } else {
            let name = names.described(&discovery.catalog[check.mutant]);
            differences.push(format!("  {name}\n    is {}, but `cargo test` {}", kind.word(), describe(&check.result)));
        }
    }
    let mut line = format!("Verified: `cargo test` agrees on {} of {}", checks.len() - differences.len(), checks.len());
    if !agreements.is_empty() {
        let kinds: Vec<String> = agreements.iter().map(|(kind, number)| format!("{number} {}", kind.word())).collect();
        line += &format!(": {}", kinds.join(", "));
    }
    print(&format!("{line}\n"))?;
    ensure!(
        differences.is_empty(),
        "plain `cargo test` disagrees with {}\n\n{}\n\nhelp: `cargo fitcheck show ID | git apply` makes such an edit",
        count(differences.len(), "verdict"),
        differences.join("\n")
    );
    Ok(())
}

fn describe(result: &CargoTestResult) -> String {
    match result {
        CargoTestResult::Passes => "passes".to_owned(),
        CargoTestResult::Fails(_) => "fails".to_owned(),
        CargoTestResult::Exceeds(resource) => format!("was stopped for {resource}"),
        CargoTestResult::DoesNotBuild(message) => format!("does not build: {}", printable(message)),
        CargoTestResult::Unavailable => "cannot be run".to_owned(),
    }
}
