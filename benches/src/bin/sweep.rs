//! Runs `cargo fitcheck` on a small shard of each published crate in `sweep.txt`, to see whether it works there at all.
//!
//! The command must be on the path. The tests of some of these crates open sockets on the loopback interface.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use benches::corpus::{self, cargo};
use benches::{read_json, report, timed};
use clap::Parser;

/// The list of crates. Each line has `name@version`, and then the kind of crate.
const CRATES: &str = include_str!("../../sweep.txt");

#[derive(Parser)]
struct Options {
    /// The crates to try. By default, every crate in sweep.txt
    crates: Vec<String>,
    /// About how many mutants of each crate to test
    #[arg(long, default_value = "20")]
    mutants: usize,
    /// Where the crates are unpacked. It must be outside any workspace
    #[arg(long, default_value_os_t = std::env::temp_dir().join("fitcheck-benches"))]
    dir: PathBuf,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if let Some(unknown) = options.crates.iter().find(|name| !CRATES.contains(&format!("\n{name}@"))) {
        bail!("sweep.txt has no crate `{unknown}`");
    }
    let mut failures = 0;
    println!("| Crate | Kind | Result |\n|---|---|---|");
    for line in CRATES.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (name, rest) = line.split_once('@').context("a line of sweep.txt has no version")?;
        let (version, kind) = rest.split_once(' ').context("a line of sweep.txt has no kind")?;
        if !options.crates.is_empty() && !options.crates.iter().any(|wanted| wanted == name) {
            continue;
        }
        let root = corpus::unpack(name, version, &options.dir)?;
        let result = match run_shard(&root, options.mutants) {
            Ok(summary) => summary,
            Err(error) => {
                eprintln!("{error:#}");
                failures += 1;
                "failed".to_owned()
            }
        };
        println!("| {name} {version} | {} | {result} |", kind.trim());
    }
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Tests a shard of about this many mutants, and describes the result.
fn run_shard(root: &Path, mutants: usize) -> Result<String> {
    let list = cargo(root).args(["fitcheck", "list"]).output()?;
    ensure!(list.status.success(), "{}", String::from_utf8_lossy(&list.stderr));
    let shards = String::from_utf8(list.stdout)?.lines().count() / mutants.max(1) + 1;
    // Take the first shard. Neighbouring mutants stay together, so with this many shards the later ones can be empty.
    let shard = format!("1/{shards}");
    let seconds = timed(cargo(root).args(["fitcheck", "--fresh", "--shard", &shard]), &[0])?;
    let report = read_json(&root.join("target/fitcheck/report.json"))?;
    Ok(format!("{} verdicts in {seconds:.0} s", report::scored(&report)?))
}
