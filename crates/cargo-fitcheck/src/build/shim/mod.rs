//! This program under other names, which cargo and rustdoc start in place of their own tools.
//!
//! A shim reads [`Settings`], and leaves what it learns as files in the records folder.

mod capture;
mod flags;
mod probe;
mod rustc;

use std::collections::BTreeMap;
use std::env::consts::EXE_EXTENSION;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
pub use capture::{Call, DOCTEST_TOKEN};
pub use flags::STRIP;
pub use probe::digest as probe_digest;
pub use rustc::{Unit, stamp_variable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Names the file that holds the [`Settings`].
pub const SETTINGS_VARIABLE: &str = "FITCHECK_SHIM";
/// Names the user's own `rustc-workspace-wrapper` to [`Shim::Lenient`].
pub const WRAPPER_VARIABLE: &str = "FITCHECK_WORKSPACE_WRAPPER";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shim {
    /// Stands in for the user's `rustc-wrapper`, if there is one.
    Wrapper,
    Rustc,
    Rustdoc,
    Runner,
    /// Stands in for one of the doctests in a merged program.
    MergedDoctest,
    /// Only keeps lints from stopping the compiler. It needs no settings.
    Lenient,
}

impl Shim {
    const ALL: [Self; 6] =
        [Self::Wrapper, Self::Rustc, Self::Rustdoc, Self::Runner, Self::MergedDoctest, Self::Lenient];

    fn name(self) -> &'static str {
        match self {
            Self::Wrapper => "fitcheck-wrapper",
            Self::Rustc => "fitcheck-rustc",
            Self::Rustdoc => "fitcheck-rustdoc",
            Self::Runner => "fitcheck-runner",
            Self::MergedDoctest => "fitcheck-doctest",
            Self::Lenient => "fitcheck-lenient",
        }
    }

    /// The shim that was started by this path, if any.
    pub fn started_as(path: &Path) -> Option<Self> {
        Self::ALL.into_iter().find(|shim| path.file_stem() == Some(shim.name().as_ref()))
    }

    pub fn install(self, dir: &Utf8Path) -> Result<Utf8PathBuf> {
        let path = dir.join(self.name()).with_extension(EXE_EXTENSION);
        fs::create_dir_all(dir)?;
        fitcheck_sandbox::files::remove_all(path.as_ref())?;
        fitcheck_sandbox::files::link_program(&std::env::current_exe()?, path.as_ref())
            .with_context(|| format!("could not create {path}"))?;
        Ok(path)
    }

    /// The first argument is the shim's own path.
    pub fn run(self, args: Vec<OsString>) -> Result<ExitCode> {
        let settings = || -> Result<Settings> {
            let path = std::env::var_os(SETTINGS_VARIABLE).context("a shim was started outside a build")?;
            Ok(serde_json::from_slice(&fs::read(path)?)?)
        };
        let mut args: Vec<String> = args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
        let shim = Utf8PathBuf::from(args.remove(0));
        // The folder of a runner's shim is named for its target.
        let target = shim.parent().and_then(Utf8Path::file_name).unwrap_or_default();
        match self {
            Self::Wrapper => rustc::wrap(&settings()?, args),
            Self::Rustc => rustc::run(&settings()?, args),
            Self::Rustdoc => match settings()? {
                settings if settings.is_under_build_script() => finish(Command::new(&settings.rustdoc).args(args)),
                settings => capture::rustdoc(&settings, args),
            },
            Self::Runner => capture::runner(&settings()?, target, args),
            Self::MergedDoctest => capture::merged_doctest(&settings()?, target),
            Self::Lenient => rustc::run_leniently(args),
        }
    }
}

fn finish(command: &mut Command) -> Result<ExitCode> {
    let status = command.status().with_context(|| format!("could not run {:?}", command.get_program()))?;
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flavour {
    Woven,
    /// The user's source with one edit.
    Plain,
}

#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub flavour: Flavour,
    /// For a profile that does not optimise by itself.
    pub opt_level: u8,
    pub keeps_debug_info: bool,
    pub workspace_root: Utf8PathBuf,
    /// The first file of each member's crates.
    pub crate_roots: Vec<Utf8PathBuf>,
    /// The copy that is compiled.
    pub source_root: Utf8PathBuf,
    /// The copy that tests see.
    pub tree_root: Utf8PathBuf,
    /// Build output, which has no place in a copy.
    pub outputs: Vec<Utf8PathBuf>,
    pub target_tmp: Utf8PathBuf,
    /// Where the probe is kept for each compiler and target.
    pub probes: Utf8PathBuf,
    /// The user's own tools.
    pub wrapper: Option<String>,
    pub workspace_wrapper: Option<String>,
    pub rustdoc: String,
    pub compiler_version: String,
    /// The environment that cargo was given.
    pub inherited: BTreeMap<String, String>,
    pub records: Utf8PathBuf,
    /// Where doctest programs are kept. Only set for rustdoc.
    pub doctests: Option<Utf8PathBuf>,
}

impl Settings {
    /// A build script may run the compiler, or a whole build of its own, with the tools that cargo names to it.
    fn is_under_build_script(&self) -> bool {
        // A script may hand one or two of these on to its own crate.
        const GIVEN_TO_SCRIPTS: [&str; 3] = ["CARGO_CFG_TARGET_ARCH", "CARGO_ENCODED_RUSTFLAGS", "NUM_JOBS"];
        GIVEN_TO_SCRIPTS.iter().all(|name| std::env::var_os(name).is_some())
            && !GIVEN_TO_SCRIPTS.iter().all(|&name| self.inherited.contains_key(name))
    }

    /// The variables that cargo set for this process, pointed away from the user's files.
    fn variables(&self) -> BTreeMap<String, String> {
        let is_cargos = |(name, value): &(String, String)| {
            name.starts_with("CARGO_MANIFEST_") || self.inherited.get(name) != Some(value)
        };
        let redirected = |(name, value): (String, String)| match name.as_str() {
            "CARGO_TARGET_TMPDIR" => (name, self.target_tmp.to_string()),
            _ => (name, self.in_tree(value)),
        };
        text_variables().filter(is_cargos).map(redirected).collect()
    }

    fn in_tree(&self, value: String) -> String {
        let path = Utf8Path::new(&value);
        let is_copied = path.starts_with(&self.workspace_root) && !self.outputs.iter().any(|it| path.starts_with(it));
        // The rest stays as it was spelt, since code may append a name to a final slash.
        match value.strip_prefix(self.workspace_root.as_str()) {
            Some(rest) if is_copied => format!("{}{rest}", self.tree_root),
            _ => value,
        }
    }

    fn record(&self, kind: &str, name: &str, value: &impl Serialize) -> Result<()> {
        let dir = self.records.join(kind);
        fs::create_dir_all(&dir)?;
        Ok(fs::write(dir.join(name), serde_json::to_vec(value)?)?)
    }
}

/// Cargo sets only variables that are text. The others are simply inherited.
pub fn text_variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

pub mod kind {
    pub const UNITS: &str = "units";
    pub const TESTS: &str = "tests";
    pub const RUSTDOCS: &str = "rustdocs";
    pub const DOCTESTS: &str = "doctests";
}

/// The records of one kind, by name.
pub fn read_records<T: DeserializeOwned>(records: &Utf8Path, kind: &str) -> Result<BTreeMap<String, T>> {
    let read = |entry: camino::Utf8DirEntry| {
        Ok((entry.file_name().to_owned(), serde_json::from_slice(&fs::read(entry.path())?)?))
    };
    records.join(kind).read_dir_utf8().into_iter().flatten().map(|entry| read(entry?)).collect()
}
