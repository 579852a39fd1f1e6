//! The published crates that the benchmarks run on. They are fetched from the registry,
//! and not kept in this repository.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::timed;

/// Ten libraries, as `name@version`.
pub const LIBRARIES: [&str; 10] = [
    "heck@0.5.0",
    "strsim@0.11.1",
    "semver@1.0.28",
    "humantime@2.4.0",
    "bytesize@2.9.0",
    "textwrap@0.16.4",
    "indexmap@2.15.0",
    "regex-syntax@0.8.12",
    "rangemap@1.10.0",
    "httparse@1.10.1",
];

/// Ten crates of the kinds that most teams have: tools, services, macros and code that works with files.
pub const PROJECTS: [&str; 10] = [
    "hexyl@0.17.0",
    "mini-redis@0.4.1",
    "crc@3.4.0",
    "derive-new@0.7.0",
    "tempfile@3.27.0",
    "walkdir@3.1.1",
    "csv@1.4.0",
    "bitflags@2.13.3",
    "slab@0.4.12",
    "globset@0.4.22",
];

#[derive(Clone, Copy)]
pub struct Crate<'a> {
    pub name: &'a str,
    pub version: &'a str,
}

impl<'a> Crate<'a> {
    /// Reads `name@version`.
    pub fn parse(text: &'a str) -> Result<Self> {
        let (name, version) = text.split_once('@').with_context(|| format!("`{text}` is not NAME@VERSION"))?;
        Ok(Self { name, version })
    }
}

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
