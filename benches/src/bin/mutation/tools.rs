//! One timed run of each tool. Dependencies are built beforehand; the crate itself is not.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use benches::corpus::cargo;
use benches::report::{self, scored};
use benches::timed;
use serde_json::Value;

pub struct Run {
    pub scored: usize,
    pub seconds: f64,
    /// How many mutants had a build of their own, and their part of the time.
    pub own_builds: Option<(usize, f64)>,
}

impl Run {
    pub fn milliseconds_each(&self) -> f64 {
        1e3 * self.seconds / self.scored as f64
    }
}

pub fn fitcheck(name: &str, root: &Path) -> Result<Run> {
    build_dependencies(name, root)?;
    let seconds = timed(cargo(root).args(["fitcheck", "--no-explain", "-j", &cores()?]), &[0])?;
    let report = read(&root.join("target/fitcheck/report.json"))?;
    let own = report::mutants(&report).filter(|mutant| mutant["ownBuild"] == true).count();
    let own_builds = report["fitcheck"]["seconds"]["ownBuilds"].as_f64().map(|seconds| (own, seconds));
    Ok(Run { scored: scored(&report)?, seconds, own_builds })
}

/// One `cargo test`, and then the least that the mutants' tests could take on all cores. It needs fitcheck's report.
pub fn floor(name: &str, root: &Path) -> Result<f64> {
    let tests = report::least_test_seconds(&read(&root.join("target/fitcheck/report.json"))?);
    build_dependencies(name, root)?;
    Ok(timed(cargo(root).arg("test"), &[0])? + tests / cores()?.parse::<f64>()?)
}

pub fn gamma(root: &Path) -> Result<Run> {
    // It can build no mutant on edition 2015.
    let manifest = fs::read_to_string(root.join("Cargo.toml"))?;
    if !manifest.contains("\nedition = ") {
        fs::write(root.join("Cargo.toml"), manifest.replacen("[package]", "[package]\nedition = \"2021\"", 1))?;
    }
    let run = |extra: &[&str]| {
        // By default a hang costs it over 20 s, and a mutant may take all the memory there is.
        let mut command = Command::new("prlimit");
        command.args(["--data=2147483648", "cargo", "gamma", "run", "--minimum-test-timeout=0.25", "--no-relaunch"]);
        timed(command.args(extra).current_dir(root).env_remove("CARGO_TARGET_DIR").env("RUST_BACKTRACE", "0"), &[0])
    };
    // It keeps dependencies in a folder of its own, which only a run can fill.
    run(&["--shard-count=40", "--shard-index=0"])?;
    for cache in glob::glob(&format!("{}/target/**/incremental", root.display()))?.collect::<Vec<_>>() {
        fs::remove_dir_all(cache?)?;
    }
    let seconds = run(&[])?;
    Ok(Run { scored: scored(&read(&root.join("target/cargo-gamma/gamma-report.json"))?)?, seconds, own_builds: None })
}

/// Estimates the whole run from one shard: its fixed cost once, and the rest for every shard.
pub fn mutants(name: &str, root: &Path, shards: u32) -> Result<Run> {
    build_dependencies(name, root)?;
    let options =
        ["mutants", "--copy-target=true", "--sharding=round-robin", "-j", &cores()?, "--shard", &format!("0/{shards}")];
    let seconds = timed(cargo(root).args(options), &[0, 2, 3])?;
    let outcomes = read(&root.join("mutants.out/outcomes.json"))?;
    let baseline = outcomes["outcomes"][0]["phase_results"].as_array().context("no baseline")?;
    let fixed: f64 = baseline.iter().filter_map(|phase| phase["duration"].as_f64()).sum();
    let scored: u64 = ["caught", "missed", "timeout"].iter().filter_map(|&status| outcomes[status].as_u64()).sum();
    ensure!(scored > 0, "it scored no mutant");
    Ok(Run {
        scored: scored as usize * shards as usize,
        seconds: fixed + (seconds - fixed) * f64::from(shards),
        own_builds: None,
    })
}

fn build_dependencies(name: &str, root: &Path) -> Result<()> {
    timed(cargo(root).args(["test", "--no-run"]), &[0])?;
    let version = root.file_name().and_then(|it| it.to_str()?.rsplit('-').next()).context("no version")?;
    let id = format!("path+file://{}#{name}@{version}", root.display());
    timed(cargo(root).args(["clean", "-p", &id]), &[0]).map(drop)
}

fn cores() -> Result<String> {
    Ok(std::thread::available_parallelism()?.to_string())
}

fn read(path: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(path).with_context(|| format!("could not read {}", path.display()))?)?)
}
