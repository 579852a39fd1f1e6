//! Finds the build scripts that cargo would run again after an edit to the source.
//!
//! Each comes with a command that runs it outside cargo,
//! so that the sandbox can see which files the script really reads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Artifact, BuildScript, Package};
use cargo_platform::Cfg;
use fitcheck_sandbox::Invocation;
use fitcheck_source::sources::normalise;

use super::Builder;
use super::config::in_variable_case;
use super::inputs::{printed_by, rerun_paths};

/// A member's build script that watches some source files.
pub struct WatchingScript {
    /// The command that runs the script in the tests' copy, with roughly the variables that cargo would set.
    pub invocation: Invocation,
    /// The source files whose change would make cargo run the script again.
    pub watched: BTreeSet<PathBuf>,
}

/// The members' build scripts that watch any of the `files`. The commands have the scripts write to `out_dir`.
pub(super) fn watching(
    builder: Builder,
    artifacts: &[Artifact],
    runs: &[BuildScript],
    files: &BTreeSet<PathBuf>,
    out_dir: &Path,
) -> Result<Vec<WatchingScript>> {
    let mut scripts = Vec::new();
    for artifact in artifacts.iter().filter(|artifact| artifact.target.is_custom_build()) {
        let package = builder.workspace.members().iter().find(|package| package.id == artifact.package_id);
        let run = runs.iter().find(|run| run.package_id == artifact.package_id);
        let (Some(package), Some(run)) = (package, run) else { continue };
        let package_dir = package.manifest_path.parent().unwrap_or(&package.manifest_path);
        let places = watched_places(run, package_dir);
        let watched: BTreeSet<PathBuf> =
            files.iter().filter(|file| places.iter().any(|place| file.starts_with(place))).cloned().collect();
        if !watched.is_empty() {
            scripts.push(WatchingScript { invocation: invocation(builder, package, artifact, out_dir)?, watched });
        }
    }
    Ok(scripts)
}

/// The command that runs a package's build script in the tests' copy, and has it write to `out_dir`.
pub(super) fn invocation(builder: Builder, package: &Package, script: &Artifact, out_dir: &Path) -> Result<Invocation> {
    let mut env = variables(builder, package, script)?;
    env.insert("OUT_DIR".to_owned(), out_dir.display().to_string());
    let program = script.filenames.first().context("cargo named no file for a build script")?.to_string();
    let dir = builder.layout.tree.locate(package.manifest_path.parent().unwrap_or(&package.manifest_path)).into();
    Ok(Invocation { program, dir, env, ..Invocation::default() })
}

/// The files and folders that a script watches.
///
/// A script that names no file and no variable to watch runs again after any change in its package.
fn watched_places(run: &BuildScript, package_dir: &Utf8Path) -> Vec<Utf8PathBuf> {
    let output = printed_by(run).unwrap_or_default();
    if output.contains(":rerun-if-") {
        rerun_paths(&output).map(|path| normalise(&package_dir.join(path))).collect()
    } else {
        vec![package_dir.to_owned()]
    }
}

/// The variables that build scripts commonly need. Cargo sets more than these.
fn variables(builder: Builder, package: &Package, artifact: &Artifact) -> Result<BTreeMap<String, String>> {
    let Builder { toolchain, layout, .. } = builder;
    let manifest = layout.tree.locate(&package.manifest_path);
    let version = &package.version;
    let fixed = [
        ("CARGO", toolchain.cargo.clone()),
        ("CARGO_MANIFEST_DIR", manifest.parent().unwrap_or(&manifest).to_string()),
        ("CARGO_MANIFEST_PATH", manifest.to_string()),
        ("CARGO_PKG_NAME", package.name.to_string()),
        ("CARGO_PKG_VERSION", version.to_string()),
        ("CARGO_PKG_VERSION_MAJOR", version.major.to_string()),
        ("CARGO_PKG_VERSION_MINOR", version.minor.to_string()),
        ("CARGO_PKG_VERSION_PATCH", version.patch.to_string()),
        ("CARGO_ENCODED_RUSTFLAGS", String::new()),
        ("RUSTC", toolchain.rustc.clone()),
        ("RUSTDOC", toolchain.rustdoc.clone()),
        ("HOST", toolchain.host.clone()),
        ("TARGET", toolchain.targets[0].clone()),
        ("PROFILE", "debug".to_owned()),
        ("OPT_LEVEL", "0".to_owned()),
        ("DEBUG", "false".to_owned()),
        ("NUM_JOBS", "1".to_owned()),
    ];
    let mut variables = BTreeMap::from(fixed.map(|(name, value)| (name.to_owned(), value)));
    for feature in &artifact.features {
        variables.insert(format!("CARGO_FEATURE_{}", in_variable_case(feature)), "1".to_owned());
    }
    for cfg in toolchain.cfgs(&toolchain.targets[0])? {
        let (key, value) = match cfg {
            Cfg::Name(key) => (key, String::new()),
            Cfg::KeyPair(key, value) => (key, value),
        };
        // The values of a key that has several, such as `target_feature`, are joined by commas.
        let entry = variables.entry(format!("CARGO_CFG_{}", in_variable_case(key.as_str())));
        entry.and_modify(|values| *values += &format!(",{value}")).or_insert(value);
    }
    Ok(variables)
}
