//! Finds the compiler and the other tools that the user's cargo would start.
//!
//! fitcheck puts its shims in the place of some of these tools, so it must start the real ones itself.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_platform::{Cfg, Platform};

use super::config::CargoConfig;
use super::shim::text_variables;
use crate::project::CargoOptions;

/// The minor version of the oldest Rust that is supported. It is the first that hands doctests to a target's runner.
const OLDEST_RUST: u32 = 89;
/// The minor version of the first Rust whose cargo has the key `build.build-dir`.
const RUST_WITH_BUILD_DIR: u32 = 91;

/// The starts of the names of the variables that steer cargo, rustc, the loader or the C library.
const STEERING_VARIABLES: [&str; 17] = [
    "CARGO_BUILD_",
    "CARGO_ENCODED_",
    "CARGO_PROFILE_",
    "CARGO_RESOLVER_",
    "CARGO_TARGET_",
    "CARGO_UNSTABLE_",
    "GLIBC_",
    "LANG",
    "LC_",
    "LD_PRELOAD",
    "MALLOC_",
    "NEXTEST_",
    "RUSTC",
    "RUSTDOC",
    "RUSTFLAGS",
    "RUST_MIN_STACK",
    "TZ",
];
/// These start in the same way, but only say where and how quickly the work is done.
const PLACING_VARIABLES: [&str; 4] =
    ["CARGO_BUILD_BUILD_DIR", "CARGO_BUILD_JOBS", "CARGO_BUILD_TARGET_DIR", "CARGO_TARGET_DIR"];

pub struct Toolchain {
    pub cargo: String,
    pub rustc: String,
    pub rustdoc: String,
    /// The whole output of `rustc -vV`.
    pub version: String,
    /// Whether cargo has the key `build.build-dir`.
    pub has_build_dir: bool,
    pub host: String,
    /// The targets that the tests are built for. The list is never empty: by default it holds the host.
    pub targets: Vec<String>,
    /// The user's `rustc-wrapper`, such as sccache.
    pub wrapper: Option<String>,
    /// The user's `rustc-workspace-wrapper`.
    pub workspace_wrapper: Option<String>,
    /// The runner of the host and of each target: the command that starts its test programs, such as an emulator.
    /// The command is empty if the programs are started directly, which is usual.
    pub runners: BTreeMap<String, Vec<String>>,
    pub config: CargoConfig,
}

impl Toolchain {
    pub fn detect(options: &CargoOptions) -> Result<Self> {
        let here = Utf8PathBuf::try_from(std::env::current_dir()?)?;
        let config = CargoConfig::load(&here, &options.config).context("could not read cargo's configuration")?;
        let rustc = config.tool("rustc").unwrap_or("rustc".to_owned());
        let version = output_of(Command::new(&rustc).arg("-vV"))?;
        let field = |name: &str| {
            version.lines().find_map(|line| line.strip_prefix(name)).context("`rustc -vV` gave an unknown answer")
        };
        let host = field("host: ")?.to_owned();
        let release = field("release: ")?;
        let minor = release.split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok());
        ensure!(
            minor >= Some(OLDEST_RUST),
            "this project uses Rust {release}; fitcheck needs 1.{OLDEST_RUST} or later"
        );

        let chosen = if options.target.is_empty() { config.list(&["build", "target"]) } else { options.target.clone() };
        // `host-tuple` is cargo's name for whichever target the host is.
        let named = chosen.into_iter().map(|target| if target == "host-tuple" { host.clone() } else { target });
        let targets: Vec<String> = named.collect();
        let mut toolchain = Self {
            cargo: std::env::var("CARGO").unwrap_or("cargo".to_owned()),
            rustdoc: config.tool("rustdoc").unwrap_or("rustdoc".to_owned()),
            has_build_dir: minor >= Some(RUST_WITH_BUILD_DIR),
            targets: if targets.is_empty() { vec![host.clone()] } else { targets },
            wrapper: config.tool("rustc-wrapper"),
            workspace_wrapper: config.tool("rustc-workspace-wrapper"),
            runners: BTreeMap::new(),
            rustc,
            version,
            host,
            config,
        };
        for target in toolchain.targets.iter().chain([&toolchain.host]) {
            let runner = toolchain.runner(target)?;
            toolchain.runners.insert(short_name(target).to_owned(), runner);
        }
        Ok(toolchain)
    }

    /// All that steers the tools from outside the project's files. Each part comes with the words that name it in a message.
    pub fn settings(&self) -> [(&'static str, String); 3] {
        let is_steering = |name: &str| {
            STEERING_VARIABLES.iter().any(|start| name.starts_with(start)) && !PLACING_VARIABLES.contains(&name)
        };
        let variables: BTreeMap<String, String> = text_variables().filter(|(name, _)| is_steering(name)).collect();
        [
            ("the compiler", self.version.clone()),
            ("cargo's configuration", self.config.digest()),
            ("a variable that steers the tools, such as RUSTFLAGS,", format!("{variables:?}")),
        ]
    }

    /// The runner of a target. A runner under `[target.TRIPLE]` overrides one under `[target.'cfg(…)']`.
    fn runner(&self, target: &str) -> Result<Vec<String>> {
        if let Some(runner) = self.config.command(&["target", short_name(target), "runner"]) {
            return Ok(runner);
        }
        for condition in self.config.conditions_with_runner() {
            if self.is_platform(target, condition)? {
                return Ok(self.config.command(&["target", condition, "runner"]).unwrap_or_default());
            }
        }
        Ok(Vec::new())
    }

    /// Whether `target` matches `platform`, which is a triple or an expression such as `cfg(unix)`.
    pub fn is_platform(&self, target: &str, platform: &str) -> Result<bool> {
        let platform: Platform = platform.parse()?;
        Ok(platform.matches(short_name(target), &self.cfgs(target)?))
    }

    /// The `cfg` values that rustc sets for a target, given the user's flags.
    pub fn cfgs(&self, target: &str) -> Result<Vec<Cfg>> {
        let mut command = Command::new(&self.rustc);
        let printed = output_of(command.args(["--print=cfg", "--target", target]).args(self.rustflags(target)))?;
        Ok(printed.lines().filter_map(|line| line.parse().ok()).collect())
    }

    /// The user's extra flags for rustc. As in cargo, only the first source that has any counts.
    fn rustflags(&self, target: &str) -> Vec<String> {
        if let Ok(flags) = std::env::var("CARGO_ENCODED_RUSTFLAGS") {
            return flags.split('\x1f').filter(|flag| !flag.is_empty()).map(str::to_owned).collect();
        }
        if let Ok(flags) = std::env::var("RUSTFLAGS") {
            return flags.split_whitespace().map(str::to_owned).collect();
        }
        let for_target = self.config.list(&["target", short_name(target), "rustflags"]);
        if for_target.is_empty() { self.config.list(&["build", "rustflags"]) } else { for_target }
    }

    /// Resolves the dependencies, and returns the JSON that `cargo metadata` prints for them.
    ///
    /// Cargo treats the lock file as it does in a build, wherever that file is configured to be. It writes a missing
    /// lock file, and keeps the versions in an existing one.
    pub fn resolve(&self, options: &CargoOptions) -> Result<String> {
        let mut command = Command::new(&self.cargo);
        command.args(["metadata", "--format-version=1", "--filter-platform", &self.host]);
        output_of(command.args(options.general_arguments()))
    }
}

/// The name of a target in cargo's configuration. A target that is given as `specs/board.json` is named `board`.
fn short_name(target: &str) -> &str {
    target.strip_suffix(".json").and_then(|path| Utf8Path::new(path).file_name()).unwrap_or(target)
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("could not run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
