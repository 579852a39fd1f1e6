//! One timed run of each tool. Dependencies are built beforehand; the crate itself is not.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use benches::corpus::{Crate, cargo};
use benches::report::{self, scored};
use benches::timed;
use serde_json::Value;

/// Where only a sample was `tested`, the other figures are estimates for the whole.
pub struct Run {
    pub scored: f64,
    pub tested: usize,
    pub seconds: f64,
}

impl Run {
    pub fn milliseconds_each(&self) -> f64 {
        1e3 * self.seconds / self.scored
    }
}

pub fn fitcheck(subject: Crate, root: &Path) -> Result<Run> {
    // Its probe is a dependency too, which only a run can build. This one finds no test.
    timed(cargo(root).args(["fitcheck", "--lib", "--shard=1/50", "--", "--exact", "::"]), &[3])?;
    fs::remove_dir_all(root.join("target/fitcheck-work"))?;
    build_dependencies(subject, root)?;
    let seconds = timed(cargo(root).args(["fitcheck", "--no-explain"]), &[0])?;
    let tested = scored(&read(&root.join("target/fitcheck/report.json"))?)?;
    // A peer would spend time on copying it.
    fs::remove_dir_all(root.join("target/fitcheck-work"))?;
    Ok(Run { scored: tested as f64, tested, seconds })
}

/// One `cargo test`, and then the least that the mutants' tests could take on all cores. It needs fitcheck's report.
pub fn floor(subject: Crate, root: &Path) -> Result<f64> {
    let tests = report::least_test_seconds(&read(&root.join("target/fitcheck/report.json"))?);
    build_dependencies(subject, root)?;
    Ok(timed(cargo(root).arg("test"), &[0])? + tests / cores()? as f64)
}

/// Its fixed cost counts once, and its testing of the sample for all of the mutants.
pub fn gamma(subject: Crate, root: &Path) -> Result<Run> {
    // It can build no mutant on edition 2015.
    let manifest = fs::read_to_string(root.join("Cargo.toml"))?;
    if !manifest.contains("\nedition = ") {
        fs::write(root.join("Cargo.toml"), manifest.replacen("[package]", "[package]\nedition = \"2021\"", 1))?;
    }
    let run = |shards: u32, extra: &[&str]| {
        // By default a hang costs it over 20 s, and a mutant may take all the memory there is.
        let mut command = Command::new("prlimit");
        command.args(["--data=2147483648", "cargo", "gamma", "run", "--minimum-test-timeout=0.25", "--no-relaunch"]);
        command.args([format!("--shard-count={shards}"), "--shard-index=0".to_owned()]).args(extra);
        timed(command.current_dir(root).env_remove("CARGO_TARGET_DIR").env("RUST_BACKTRACE", "0"), &[0])
    };
    // It keeps dependencies in a folder of its own, which only a run can fill. This one runs no test, and may say so.
    let _ = run(40, &["--", "--exact", "::"]);
    for cache in
        glob::glob(&format!("{}/target/cargo-gamma/cache/*/target/*/incremental", root.display()))?.collect::<Vec<_>>()
    {
        fs::remove_dir_all(cache?)?;
    }
    let seconds = run(subject.gamma_sample, &[])?;
    let tested = scored(&read(&root.join("target/cargo-gamma/gamma-report.json"))?)?;
    let diagnostics = read(&root.join("target/cargo-gamma/gamma-diagnostics.json"))?;
    let figure =
        |group: &str, name: &str| diagnostics[group][name].as_f64().with_context(|| format!("it gave no {name}"));
    let scale = 1.0 + figure("population", "shardedOut")? / figure("population", "mutants")?;
    Ok(Run {
        scored: scale * tested as f64,
        tested,
        seconds: seconds + (scale - 1.0) * figure("run", "testingMs")? / 1e3,
    })
}

/// Its baseline counts once, and the sample's builds and tests for all of the mutants, with every core busy.
pub fn mutants(subject: Crate, root: &Path) -> Result<Run> {
    build_dependencies(subject, root)?;
    let options = [format!("--jobs={}", cores()?), format!("--shard=0/{}", subject.mutants_sample)];
    timed(cargo(root).args(["mutants", "--copy-target=true", "--sharding=round-robin"]).args(options), &[0, 2, 3])?;
    let summary = read(&root.join("mutants.out/outcomes.json"))?;
    let seconds = |outcome: &Value| {
        outcome["phase_results"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|phase| phase["duration"].as_f64())
            .sum::<f64>()
    };
    let (baseline, sample) = summary["outcomes"].as_array().and_then(|all| all.split_first()).context("no baseline")?;
    let tested =
        ["caught", "missed", "timeout"].iter().filter_map(|&status| summary[status].as_u64()).sum::<u64>() as usize;
    ensure!(tested > 0, "it scored no mutant");
    let scale = f64::from(subject.mutants_sample);
    let seconds = seconds(baseline) + scale * sample.iter().map(seconds).sum::<f64>() / cores()? as f64;
    Ok(Run { scored: scale * tested as f64, tested, seconds })
}

fn build_dependencies(Crate { name, version, .. }: Crate, root: &Path) -> Result<()> {
    timed(cargo(root).args(["test", "--no-run"]), &[0])?;
    let id = format!("path+file://{}#{name}@{version}", root.display());
    timed(cargo(root).args(["clean", "-p", &id]), &[0]).map(drop)
}

fn cores() -> Result<usize> {
    Ok(std::thread::available_parallelism()?.get())
}

fn read(path: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(path).with_context(|| format!("could not read {}", path.display()))?)?)
}
