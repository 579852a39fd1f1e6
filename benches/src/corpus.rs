//! The published crates that the benchmarks run on. They are fetched from the registry,
//! and not kept in this repository.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::timed;

#[derive(Clone, Copy)]
pub struct Crate {
    pub name: &'static str,
    pub version: &'static str,
    /// cargo-gamma tests one mutant in this many. Testing every mutant would take the other tools up to a day.
    pub gamma_sample: u32,
    /// cargo-mutants tests one mutant in this many.
    pub mutants_sample: u32,
}

const fn entry(name: &'static str, version: &'static str, gamma_sample: u32, mutants_sample: u32) -> Crate {
    Crate { name, version, gamma_sample, mutants_sample }
}

pub const CRATES: [Crate; 10] = [
    entry("heck", "0.5.0", 1, 1),
    entry("strsim", "0.11.1", 1, 12),
    entry("semver", "1.0.28", 3, 16),
    entry("humantime", "2.4.0", 16, 24),
    entry("bytesize", "2.9.0", 2, 16),
    entry("textwrap", "0.16.4", 4, 40),
    entry("indexmap", "2.15.0", 30, 120),
    entry("regex-syntax", "0.8.12", 60, 300),
    entry("rangemap", "1.10.0", 30, 80),
    entry("httparse", "1.10.1", 60, 100),
];

/// Unpacks a crate into `parent`, over any earlier copy, and fetches its dependencies. Returns the crate's folder.
pub fn unpack(name: &str, version: &str, parent: &Path) -> Result<PathBuf> {
    let root = parent.join(format!("{name}-{version}"));
    std::fs::create_dir_all(parent)?;
    // `cargo info` downloads the crate's archive into cargo's cache.
    timed(cargo(parent).args(["info", &format!("{name}@{version}")]), &[0])?;
    let home = std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let pattern = format!("{}/registry/cache/*/{name}-{version}.crate", home.context("no home folder")?.display());
    let archive = glob::glob(&pattern)?.next().with_context(|| format!("cargo did not fetch {name}"))??;
    timed(Command::new("tar").arg("-xzmf").arg(archive).current_dir(parent), &[0])?;
    timed(cargo(&root).arg("fetch"), &[0])?;
    Ok(root)
}

/// A cargo command in `dir`, without the user's settings for the target folder and for backtraces.
pub fn cargo(dir: &Path) -> Command {
    let mut command = Command::new("cargo");
    command.current_dir(dir).env_remove("CARGO_TARGET_DIR").env("RUST_BACKTRACE", "0");
    command
}
