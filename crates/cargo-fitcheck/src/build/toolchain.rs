//! The parts of the user's cargo configuration that our shims take the place of.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_config2::{Config, PathAndArgs};

use crate::workspace::CargoOptions;

/// The first to hand doctests to a runner.
const OLDEST_RUST: u32 = 89;

pub struct Toolchain {
    pub cargo: String,
    pub cargo_home: Option<std::path::PathBuf>,
    pub rustdoc: String,
    pub version: String,
    /// The host, and any configured targets.
    pub triples: BTreeSet<String>,
    pub workspace_wrapper: Option<Utf8PathBuf>,
    /// What test programs are started with. It may be empty.
    pub runner: Vec<String>,
}

impl Toolchain {
    pub fn detect() -> Result<Self> {
        let config = Config::load().context("could not read cargo's configuration")?;
        let compiler = config.build.rustc.clone().unwrap_or_else(|| "rustc".into());
        let answer = std::process::Command::new(&compiler).arg("-vV").output();
        let answer = answer.with_context(|| format!("could not run {}", compiler.display()))?;
        let version = String::from_utf8_lossy(&answer.stdout).into_owned();
        let field = |name: &str| {
            let value = version.lines().find_map(|line| line.strip_prefix(name));
            value.with_context(|| format!("`rustc -vV` failed: {}", String::from_utf8_lossy(&answer.stderr).trim()))
        };
        let (host, release) = (field("host: ")?, field("release: ")?);
        let minor = release.split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok());
        ensure!(
            minor >= Some(OLDEST_RUST),
            "this project uses Rust {release}; fitcheck needs 1.{OLDEST_RUST} or later"
        );

        let targets = config.build.target.iter().flatten().map(|target| target.triple());
        let targets: Vec<&str> = targets.map(|triple| if triple == "host-tuple" { host } else { triple }).collect();
        let runner = config.runner(*targets.first().unwrap_or(&host))?;
        Ok(Self {
            cargo_home: config.cargo_home().map(Into::into),
            cargo: config.cargo().to_string_lossy().into_owned(),
            rustdoc: config.build.rustdoc.as_ref().map_or("rustdoc".into(), |path| path.display().to_string()),
            triples: targets.iter().chain([&host]).map(|&triple| triple.to_owned()).collect(),
            workspace_wrapper: config.build.rustc_workspace_wrapper.clone().map(Utf8PathBuf::try_from).transpose()?,
            runner: runner.map(words).unwrap_or_default(),
            version,
        })
    }

    /// Writes a missing `Cargo.lock`, as the build would. The build reports any failure.
    pub fn lock(&self, root: &Utf8Path, options: &CargoOptions) {
        if !root.join("Cargo.lock").exists() && !options.locked && !options.frozen {
            let mut command = std::process::Command::new(&self.cargo);
            command.args(["generate-lockfile", "--manifest-path", root.join("Cargo.toml").as_str()]);
            let _ = command.args(options.offline.then_some("--offline")).output();
        }
    }
}

fn words(command: PathAndArgs) -> Vec<String> {
    let words = [command.path.into_os_string()].into_iter().chain(command.args);
    words.map(|word| word.to_string_lossy().into_owned()).collect()
}
