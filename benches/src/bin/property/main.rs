//! Measures the library beside proptest and quickcheck, and with `--features hegel` beside hegeltest.

#[path = "../../../../crates/fitcheck/tests/library/challenges.rs"]
mod challenges;
mod costs;
mod finding;
mod shrinking;
mod speed;
mod tools;

use std::process::Command;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Options {
    #[arg(default_values = ["shrinking", "finding", "speed", "costs"])]
    parts: Vec<Part>,
    #[arg(long, default_value_t = 100)]
    seeds: u64,
    /// Do not also measure the dev profile
    #[arg(long)]
    this_profile: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Shrinking,
    Finding,
    Speed,
    /// Build time, memory, and shrinking a huge input
    Costs,
}

const PROFILE: &str = if cfg!(debug_assertions) { "dev" } else { "release" };

fn main() -> Result<()> {
    let options = Options::parse();
    // The peers report each failure by a panic.
    std::panic::set_hook(Box::new(|_| {}));
    let also_in_dev = |part: &str| {
        if options.this_profile || cfg!(debug_assertions) {
            return Ok(());
        }
        let features = if cfg!(feature = "hegel") { "--features=hegel" } else { "--features=" };
        let mut cargo = Command::new("cargo");
        ensure!(
            cargo
                .args(["run", "-q", "-p", "benches", "--bin", "property", features, "--", "--this-profile", part])
                .status()?
                .success()
        );
        Ok(())
    };
    for part in &options.parts {
        match part {
            Part::Shrinking => shrinking::report(options.seeds),
            Part::Finding => finding::report(options.seeds),
            Part::Speed => {
                speed::report();
                also_in_dev("speed")?;
            }
            Part::Costs => {
                costs::report_run();
                also_in_dev("costs")?;
                if !options.this_profile {
                    costs::report_build()?;
                }
            }
        }
    }
    Ok(())
}

fn print_head(title: &str, columns: &[impl AsRef<str>]) {
    let names: Vec<&str> = columns.iter().map(AsRef::as_ref).collect();
    println!("\n| {title} | {} |\n|---|{}", names.join(" | "), "--:|".repeat(names.len()));
}
