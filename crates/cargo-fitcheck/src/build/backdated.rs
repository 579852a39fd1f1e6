//! Makes cargo notice a *backdated* file: one that has been replaced by a file with an older time, as by `mv` or `cp -p`.
//!
//! Cargo rebuilds only for a file that is newer than the last build. The verdicts would then be found with old programs,
//! and be stored for the new file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use anyhow::Result;
use camino::Utf8PathBuf;
use cargo_metadata::Artifact;
use fitcheck_sandbox::files::{Stamp, remove_all, write_whole};
use serde::{Deserialize, Serialize};

use super::Builder;
use super::redirect::Redirection;

/// The files that the last build has read, as they were when it ended.
#[derive(Serialize, Deserialize)]
struct LastBuild {
    ended: SystemTime,
    files: BTreeMap<PathBuf, Stamp>,
    /// The ids of the packages on a path.
    packages: BTreeSet<String>,
}

fn record_path(builder: Builder) -> Utf8PathBuf {
    builder.layout.work().join("last-build.json")
}

/// `files` are the inputs of a build that has just ended, by the user's paths.
pub(super) fn record(builder: Builder, files: impl Iterator<Item = PathBuf>, artifacts: &[Artifact]) -> Result<()> {
    let outputs = [builder.workspace.build_dir(), builder.layout.work()];
    let files = files.filter(|path| path.to_str().is_some() && !outputs.iter().any(|output| path.starts_with(output)));
    let stamped = |path: PathBuf| {
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some((path, Stamp::of(&metadata)))
    };
    let ids = artifacts.iter().map(|artifact| artifact.package_id.repr.clone());
    let build = LastBuild {
        ended: SystemTime::now(),
        files: files.filter_map(stamped).collect(),
        packages: ids.filter(|id| id.starts_with("path+")).collect(),
    };
    write_whole(&record_path(builder), serde_json::to_vec(&build)?)
}

/// If a file is backdated, has cargo forget its builds of the packages on a path. Call this before any build of the run.
pub(super) fn discard_stale_builds(builder: Builder, redirection: &Redirection) -> Result<()> {
    let json = fs::read(record_path(builder)).unwrap_or_default();
    let Ok(build) = serde_json::from_slice::<LastBuild>(&json) else { return Ok(()) };
    let is_backdated = |metadata: fs::Metadata, then: &Stamp| {
        Stamp::of(&metadata) != *then && metadata.modified().is_ok_and(|time| time <= build.ended)
    };
    let mut files = build.files.iter();
    let Some((path, _)) = files.find(|(path, then)| path.metadata().is_ok_and(|now| is_backdated(now, then))) else {
        return Ok(());
    };
    log::debug!("The packages on a path are built again, because {} was replaced by an older file", path.display());
    if redirection.build_dir.starts_with(builder.layout.work()) {
        for area in builder.layout.work().read_dir_utf8()?.flatten().filter(|entry| entry.path().is_dir()) {
            remove_all(area.path().join("target").as_ref())?;
        }
    } else {
        for package in &build.packages {
            let mut command = Command::new(&builder.toolchain.cargo);
            command.args(["clean", "--package", package]).args(&redirection.arguments);
            command.args(builder.cargo.general_arguments()).args(builder.cargo.output_arguments());
            for name in &redirection.unset {
                command.env_remove(name);
            }
            // This fails for a package that the workspace no longer uses, or that now has another version.
            command.output()?;
        }
    }
    Ok(remove_all(record_path(builder).as_ref())?)
}
