//! One timed run of each tool. The time includes building the crate itself, but not building its dependencies.
//!
//! Each run of a peer gets a temporary folder of its own, because a mutant can leave files that would fail the next run.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use benches::corpus::{Crate, cargo};
use benches::report::{self, scored};
use benches::{read_json, timed};
use serde_json::Value;

use crate::witnesses::Witnesses;

/// A peer tests only a sample, since all mutants would take it up to a day. This many of the sample must be scored.
const LEAST_SAMPLE: usize = 15;
/// The size of the first sample. It leaves room for mutants that do not compile.
const FIRST_SAMPLE: usize = 24;

/// The result of one tool on one crate. If the tool tested only a sample, `scored` and `seconds` are estimates.
pub struct Run {
    /// How many scored mutants the whole crate has.
    pub scored: f64,
    /// How many of those the tool really tested.
    pub tested: usize,
    /// The time for the whole crate.
    pub seconds: f64,
}

impl Run {
    pub fn milliseconds_each(&self) -> f64 {
        1e3 * self.seconds / self.scored
    }
}

/// Runs fitcheck with no flags. Its time leaves out the explanation of the survivors, which no peer has.
///
/// Also returns a text that says where the time went, and the result of explaining.
pub fn fitcheck(subject: Crate, root: &Path) -> Result<(Run, String, Witnesses)> {
    // fitcheck's probe is a dependency too, and only a run can build it. This run matches no test, so it exits with 3.
    timed(cargo(root).args(["fitcheck", "--no-doc", "--shard=1/50", "--", "--exact", "::"]), &[3])?;
    fs::remove_dir_all(root.join("target/fitcheck-work"))?;
    build_dependencies(subject, root)?;
    let seconds = timed(cargo(root).arg("fitcheck"), &[0])?;
    // The next run writes over the report, so it is kept beside the crate.
    let kept_report = root.with_file_name(format!("{}.json", subject.name));
    fs::copy(root.join("target/fitcheck/report.json"), &kept_report)?;
    let report = read_json(&kept_report)?;
    let tested = scored(&report)?;
    let own_builds = report::mutants(&report).filter(|mutant| mutant["ownBuild"] == true).count();
    let time = |stage: &str| report["fitcheck"]["seconds"][stage].as_f64().unwrap_or_default();
    let parts = format!(
        "building {:.1} s, tracing {:.1} s, testing {:.1} s, {own_builds} own builds in {:.1} s",
        time("build"),
        time("trace"),
        time("switched"),
        time("ownBuilds")
    );
    let witnesses = Witnesses::count(&report, root)?;
    // A peer that copies the target folder would lose time on this folder.
    fs::remove_dir_all(root.join("target/fitcheck-work"))?;
    Ok((Run { scored: tested as f64, tested, seconds: seconds - time("explain") }, parts, witnesses))
}

/// Calls `run` with a number of shards, of which it tests one. If too few of that shard's mutants are scored, it tries
/// again with larger shards. `lister` prints one line for each of the tool's mutants.
fn sampled(lister: &mut Command, run: impl Fn(usize) -> Result<Run>) -> Result<Run> {
    let mutant_count = String::from_utf8(lister.output()?.stdout)?.lines().count();
    let mut shards = (mutant_count / FIRST_SAMPLE).max(1);
    loop {
        let sample = run(shards)?;
        if sample.tested >= LEAST_SAMPLE || shards == 1 {
            return Ok(sample);
        }
        shards /= 2;
    }
}

/// Runs cargo-gamma on a sample of the mutants.
///
/// The estimate for the whole crate counts the tool's fixed cost once,
/// and scales up the time that it spends on testing.
pub fn gamma(root: &Path) -> Result<Run> {
    // cargo-gamma can build no mutant in edition 2015, which a manifest without an edition has.
    let manifest = fs::read_to_string(root.join("Cargo.toml"))?;
    if !manifest.contains("\nedition = ") {
        fs::write(root.join("Cargo.toml"), manifest.replacen("[package]", "[package]\nedition = \"2021\"", 1))?;
    }
    let run = |shards: usize, extra: &[&str]| {
        // With cargo-gamma's defaults, each hang would take over 20 s,
        // and a mutant could use all of the machine's memory.
        let mut command = Command::new("prlimit");
        let temporary_folder = tempfile::tempdir()?;
        command.env("TMPDIR", temporary_folder.path());
        command.args(["--data=2147483648", "cargo", "gamma", "run", "--minimum-test-timeout=0.25", "--no-relaunch"]);
        command.args([format!("--shard-count={shards}"), "--shard-index=0".to_owned()]).args(extra);
        timed(command.current_dir(root).env_remove("CARGO_TARGET_DIR").env("RUST_BACKTRACE", "0"), &[0])
    };
    // cargo-gamma keeps dependencies in a folder of its own, and only a run can fill it. This run matches no test, and
    // may fail for that reason. The crate's own incremental cache is then removed,
    // so that the timed run builds it anew.
    let _ = run(40, &["--", "--exact", "::"]);
    sampled(cargo(root).args(["gamma", "list", "mutants"]), |shards| {
        let caches = glob::glob(&format!("{}/target/cargo-gamma/cache/*/target/*/incremental", root.display()))?;
        for cache in caches.collect::<Vec<_>>() {
            fs::remove_dir_all(cache?)?;
        }
        let seconds = run(shards, &[])?;
        let tested = scored(&read_json(&root.join("target/cargo-gamma/gamma-report.json"))?)?;
        let diagnostics = read_json(&root.join("target/cargo-gamma/gamma-diagnostics.json"))?;
        let figure = |group: &str, name: &str| {
            diagnostics[group][name].as_f64().with_context(|| format!("cargo-gamma gave no {name}"))
        };
        let scale = 1.0 + figure("population", "shardedOut")? / figure("population", "mutants")?;
        let seconds = seconds + (scale - 1.0) * figure("run", "testingMs")? / 1e3;
        Ok(Run { scored: scale * tested as f64, tested, seconds })
    })
}

/// Runs cargo-mutants on a sample of the mutants.
///
/// The estimate for the whole crate counts the unmutated build and test once. It scales up the time for the sample's
/// builds and tests, and assumes that they keep every core busy.
pub fn mutants(subject: Crate, root: &Path) -> Result<Run> {
    build_dependencies(subject, root)?;
    sampled(cargo(root).args(["mutants", "--list"]), |shards| one_shard_of_mutants(root, shards))
}

fn one_shard_of_mutants(root: &Path, shards: usize) -> Result<Run> {
    let temporary_folder = tempfile::tempdir()?;
    let mut command = cargo(root);
    command.args(["mutants", "--copy-target=true", "--sharding=round-robin"]);
    command.args([format!("--jobs={}", cores()?), format!("--shard=0/{shards}")]);
    timed(command.env("TMPDIR", temporary_folder.path()), &[0, 2, 3])?;
    let summary = read_json(&root.join("mutants.out/outcomes.json"))?;
    let seconds_of = |outcome: &Value| {
        let phases = outcome["phase_results"].as_array().into_iter().flatten();
        phases.filter_map(|phase| phase["duration"].as_f64()).sum::<f64>()
    };
    let (baseline, sample) = summary["outcomes"].as_array().and_then(|all| all.split_first()).context("no baseline")?;
    let tested =
        ["caught", "missed", "timeout"].iter().filter_map(|&status| summary[status].as_u64()).sum::<u64>() as usize;
    let scale = shards as f64;
    let seconds = seconds_of(baseline) + scale * sample.iter().map(seconds_of).sum::<f64>() / cores()? as f64;
    Ok(Run { scored: scale * tested as f64, tested, seconds })
}

/// Builds everything for the tests, and then removes the output of the crate itself.
fn build_dependencies(Crate { name, version }: Crate, root: &Path) -> Result<()> {
    timed(cargo(root).args(["test", "--no-run"]), &[0])?;
    let id = format!("path+file://{}#{name}@{version}", root.display());
    timed(cargo(root).args(["clean", "-p", &id]), &[0])?;
    Ok(())
}

fn cores() -> Result<usize> {
    Ok(std::thread::available_parallelism()?.get())
}
