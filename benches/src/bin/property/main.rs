//! Compares the fitcheck library with proptest, quickcheck and crabcheck. With `--features hegel`, hegeltest is compared too.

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
    /// What to measure. The costs come first, because the other parts leave memory in use
    #[arg(default_values = ["costs", "shrinking", "finding", "speed"])]
    parts: Vec<Part>,
    /// How many seeds to try for each shrinking challenge and each bug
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
    // The other libraries report each failure by a panic, whose message would flood the output.
    std::panic::set_hook(Box::new(|_| {}));
    for part in &options.parts {
        match part {
            Part::Shrinking => shrinking::report(options.seeds),
            Part::Finding => finding::report(options.seeds),
            Part::Speed => {
                speed::report();
                repeat_in_dev_profile(&options, "speed")?;
            }
            Part::Costs => {
                costs::report_run();
                repeat_in_dev_profile(&options, "costs")?;
                if !options.this_profile {
                    costs::report_build()?;
                }
            }
        }
    }
    Ok(())
}

/// Measures one part again without optimisation, because that is how most users run their tests.
fn repeat_in_dev_profile(options: &Options, part: &str) -> Result<()> {
    if options.this_profile || cfg!(debug_assertions) {
        return Ok(());
    }
    let features = if cfg!(feature = "hegel") { "--features=hegel" } else { "--features=" };
    let args = ["run", "-q", "-p", "benches", "--bin", "property", features, "--", "--this-profile", part];
    let status = Command::new("cargo").args(args).status()?;
    ensure!(status.success(), "measuring {part} in the dev profile ended with {status}");
    Ok(())
}

/// Prints the head of a Markdown table. `title` stands above the names of the rows.
fn print_head(title: &str, columns: &[impl AsRef<str>]) {
    let names: Vec<&str> = columns.iter().map(AsRef::as_ref).collect();
    println!("\n| {title} | {} |\n|---|{}", names.join(" | "), "--:|".repeat(names.len()));
}
