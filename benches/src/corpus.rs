//! Published crates to measure on. They are fetched, and never kept in this repository.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::timed;

const VERSIONS: [(&str, &str); 10] = [
    ("strsim", "0.11.1"),
    ("semver", "1.0.28"),
    ("humantime", "2.4.0"),
    ("heck", "0.5.0"),
    ("bytesize", "2.9.0"),
    ("textwrap", "0.16.4"),
    ("httparse", "1.10.1"),
    ("indexmap", "2.15.0"),
    ("rangemap", "1.10.0"),
    ("regex-syntax", "0.8.12"),
];

/// Unpacks a fresh copy in `parent`, with its dependencies fetched.
pub fn unpack(name: &str, parent: &Path) -> Result<PathBuf> {
    let (_, version) =
        VERSIONS.iter().find(|it| it.0 == name).with_context(|| format!("{name} is not in the corpus"))?;
    let root = parent.join(format!("{name}-{version}"));
    if root.exists() {
        std::fs::remove_dir_all(&root)?;
    }
    std::fs::create_dir_all(parent)?;
    timed(cargo(parent).args(["info", &format!("{name}@{version}")]), &[0])?;
    let home = std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let pattern = format!("{}/registry/cache/*/{name}-{version}.crate", home.context("no home folder")?.display());
    let archive = glob::glob(&pattern)?.next().with_context(|| format!("cargo did not fetch {name}"))??;
    timed(Command::new("tar").arg("-xzmf").arg(archive).current_dir(parent), &[0])?;
    timed(cargo(&root).arg("fetch"), &[0])?;
    Ok(root)
}

pub fn cargo(dir: &Path) -> Command {
    let mut command = Command::new("cargo");
    command.current_dir(dir).env_remove("CARGO_TARGET_DIR").env("RUST_BACKTRACE", "0");
    command
}
