//! The shims: small programs that cargo and rustdoc start in place of their usual tools.
//!
//! Each shim is a link to the `cargo-fitcheck` executable, which tells from the link's name what to do. A shim reads
//! its [`Settings`] from a file, and writes what it learns to *records*:
//! JSON files that fitcheck reads after the build.

mod capture;
mod flags;
mod probe;
mod reads;
mod rustc;

use std::collections::BTreeMap;
use std::env::consts::EXE_EXTENSION;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
pub use capture::{DOCTEST_TOKEN, ToolCall};
pub use flags::STRIP;
pub use probe::digest as probe_digest;
pub use rustc::{Unit, rebuild_variable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The variable that holds the path of the file with the [`Settings`].
pub const SETTINGS_VARIABLE: &str = "FITCHECK_SHIM";
/// The variable that tells [`Shim::Lenient`] the user's own `rustc-workspace-wrapper`.
pub const WRAPPER_VARIABLE: &str = "FITCHECK_WORKSPACE_WRAPPER";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shim {
    /// Stands in for the user's `rustc-wrapper`, if there is one.
    Wrapper,
    /// Stands in for the `rustc-workspace-wrapper`. It makes rustc compile fitcheck's copy of a member's source.
    Rustc,
    /// Stands in for rustdoc. It records cargo's call. When fitcheck repeats that call, it records what rustdoc reads.
    Rustdoc,
    /// Stands in for a target's runner, and records each test program in place of running it.
    Runner,
    /// Stands in for the process that a merged doctest program starts for each doctest, and records that doctest.
    MergedDoctest,
    /// Stands in for the `rustc-workspace-wrapper`, but only keeps lints from stopping rustc. It needs no settings.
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

    /// The shim that a program's path names, if any.
    pub fn started_as(path: &Path) -> Option<Self> {
        Self::ALL.into_iter().find(|shim| path.file_stem() == Some(shim.name().as_ref()))
    }

    /// Creates the shim in `dir`, and returns its path.
    ///
    /// For a shim that records tests, `dir` must be named after the tests' target:
    /// the shim learns its target from that.
    pub fn install(self, dir: &Utf8Path) -> Result<Utf8PathBuf> {
        let path = dir.join(self.name()).with_extension(EXE_EXTENSION);
        fs::create_dir_all(dir)?;
        fitcheck_sandbox::files::remove_all(path.as_ref())?;
        fitcheck_sandbox::files::link_program(&std::env::current_exe()?, path.as_ref())
            .with_context(|| format!("could not create {path}"))?;
        Ok(path)
    }

    /// Does the shim's work. The first argument is the shim's own path.
    pub fn run(self, args: Vec<OsString>) -> Result<ExitCode> {
        let mut args: Vec<String> = args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
        let shim = Utf8PathBuf::from(args.remove(0));
        let target = shim.parent().and_then(Utf8Path::file_name).unwrap_or_default();
        match self {
            Self::Wrapper => rustc::wrap(&Settings::load()?, args),
            Self::Rustc => rustc::run(&Settings::load()?, args),
            Self::Rustdoc => {
                let settings = Settings::load()?;
                if settings.is_under_build_script() {
                    run_to_end(Command::new(&settings.rustdoc).args(args))
                } else if settings.doctests.is_some() {
                    capture::doctests(&settings, args)
                } else {
                    capture::rustdoc(&settings, args)
                }
            }
            Self::Runner => capture::runner(&Settings::load()?, target, args),
            Self::MergedDoctest => capture::merged_doctest(&Settings::load()?, target),
            Self::Lenient => rustc::run_leniently(args),
        }
    }
}

/// Runs a real tool, and returns its exit code for the shim to exit with.
fn run_to_end(command: &mut Command) -> Result<ExitCode> {
    let status = command.status().with_context(|| format!("could not run {:?}", command.get_program()))?;
    Ok(exit_code(status))
}

fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().unwrap_or(1) as u8)
}

/// The kind of source that a build compiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flavour {
    /// The source with many mutants woven in, each behind a switch. It is linked with the probe.
    Woven,
    /// The user's source with the edit of one mutant, and no probe.
    Plain,
    /// The user's source as it is, with counters of coverage for fuzzing.
    Covered,
}

/// What the shims need to know about the build that they are part of.
#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub flavour: Flavour,
    /// The optimisation level to use if the user's profile does not optimise.
    pub opt_level: u8,
    pub keeps_debug_info: bool,
    /// The system can show which files a process reads.
    pub sees_reads: bool,
    /// The folder for rustc's incremental state in a woven build.
    pub incremental: Utf8PathBuf,
    /// The folder that holds a [`Unit`] for each crate of a woven build.
    pub units: Utf8PathBuf,
    pub workspace_root: Utf8PathBuf,
    /// The first file of each crate of each member.
    pub crate_roots: Vec<Utf8PathBuf>,
    /// The root of the copy of the workspace that is compiled.
    pub source_root: Utf8PathBuf,
    /// The root of the copy of the workspace in which tests run.
    pub tree_root: Utf8PathBuf,
    /// The folders of build output. These are not copied, so a path in one of them is never moved to the tests' copy.
    pub outputs: Vec<Utf8PathBuf>,
    /// The value that replaces `CARGO_TARGET_TMPDIR`.
    pub target_tmp: Utf8PathBuf,
    /// The folder that holds the compiled probe for each compiler and target.
    pub probes: Utf8PathBuf,
    /// The user's own `rustc-wrapper`. This and the next two are the real tools that the shims start.
    pub wrapper: Option<String>,
    pub workspace_wrapper: Option<String>,
    pub rustdoc: String,
    pub compiler_version: String,
    /// The environment that cargo was given.
    pub inherited: BTreeMap<String, String>,
    /// The folder to which the shims write their records.
    pub records: Utf8PathBuf,
    /// The folder in which doctest programs are kept. It is set when rustdoc starts the shims, and not when cargo does.
    pub doctests: Option<Utf8PathBuf>,
}

impl Settings {
    fn load() -> Result<Self> {
        let path = std::env::var_os(SETTINGS_VARIABLE).context("a shim was started outside a build")?;
        Ok(serde_json::from_slice(&fs::read(path)?)?)
    }

    /// Whether a build script started this shim, directly or not.
    ///
    /// Cargo tells a script which tools to use, so a script that runs the compiler or a build of its own starts the
    /// shims. That work is not part of fitcheck's build, and must go to the real tools unchanged.
    fn is_under_build_script(&self) -> bool {
        // Cargo sets these only for scripts. All three are required,
        // since a script may pass one or two on to its crate.
        const GIVEN_TO_SCRIPTS: [&str; 3] = ["CARGO_CFG_TARGET_ARCH", "CARGO_ENCODED_RUSTFLAGS", "NUM_JOBS"];
        GIVEN_TO_SCRIPTS.iter().all(|name| std::env::var_os(name).is_some())
            && !GIVEN_TO_SCRIPTS.iter().all(|&name| self.inherited.contains_key(name))
    }

    /// The variables that cargo set for this process, with their paths moved from the user's files to the tests' copy.
    fn variables(&self) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::new();
        for (name, value) in text_variables() {
            // `CARGO_MANIFEST_DIR` must be moved even if fitcheck itself was started with the same value.
            let is_set_by_cargo = name.starts_with("CARGO_MANIFEST_") || self.inherited.get(&name) != Some(&value);
            if is_set_by_cargo {
                let moved =
                    if name == "CARGO_TARGET_TMPDIR" { self.target_tmp.to_string() } else { self.in_tests_copy(value) };
                variables.insert(name, moved);
            }
        }
        variables
    }

    /// Moves a path in the user's workspace to the tests' copy. Any other value is returned unchanged.
    fn in_tests_copy(&self, value: String) -> String {
        let path = Utf8Path::new(&value);
        let is_output = self.outputs.iter().any(|output| path.starts_with(output));
        let is_copied = path.starts_with(&self.workspace_root) && !is_output;
        // The rest of the path keeps its exact spelling, because code may append a name to a final slash.
        match value.strip_prefix(self.workspace_root.as_str()) {
            Some(rest) if is_copied => format!("{}{rest}", self.tree_root),
            _ => value,
        }
    }

    /// Writes one record of a [`kind`].
    fn record(&self, kind: &str, name: &str, value: &impl Serialize) -> Result<()> {
        let dir = self.records.join(kind);
        fs::create_dir_all(&dir)?;
        Ok(fs::write(dir.join(name), serde_json::to_vec(value)?)?)
    }
}

/// This process's variables that are valid UTF-8.
///
/// The other variables need no record. Cargo sets only text, so they are the user's own, and each test inherits them.
pub fn text_variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

/// The kinds of records. Each kind is a folder in the records folder.
pub mod kind {
    /// For each run of rustdoc that has built doctests, the paths that it read, if they could be seen.
    pub const RUSTDOC_READS: &str = "rustdoc-reads";
    /// A [`ToolCall`](super::ToolCall) for each test program.
    pub const TESTS: &str = "tests";
    /// A [`ToolCall`](super::ToolCall) for each run of rustdoc that cargo asked for.
    pub const RUSTDOCS: &str = "rustdocs";
    /// A [`ToolCall`](super::ToolCall) for each doctest.
    pub const DOCTESTS: &str = "doctests";
}

/// The records of one [`kind`], by their names.
pub fn read_records<T: DeserializeOwned>(records: &Utf8Path, kind: &str) -> Result<BTreeMap<String, T>> {
    let mut found = BTreeMap::new();
    // The folder is missing if no shim has written a record of this kind.
    let Ok(entries) = records.join(kind).read_dir_utf8() else { return Ok(found) };
    for entry in entries {
        let entry = entry?;
        found.insert(entry.file_name().to_owned(), serde_json::from_slice(&fs::read(entry.path())?)?);
    }
    Ok(found)
}
