//! Finds the files that a build read, from the records that cargo and rustc leave behind.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Artifact, BuildScript};

use crate::project::{ToolFolder, walk};

/// The files whose change would make cargo build again. Some of them may not exist yet, such as a `build.rs`.
///
/// Only packages on a path are covered, because `Cargo.lock` fixes the packages from a registry or from git.
/// The result is `None` if there is no record of the files that some build script watches.
pub fn files(root: &Utf8Path, artifacts: &[Artifact], scripts: &[BuildScript]) -> Option<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for artifact in artifacts.iter().filter(|artifact| artifact.package_id.repr.starts_with("path+")) {
        let package = artifact.manifest_path.parent().unwrap_or(root);
        // The package may inherit settings from a workspace manifest in any folder above it.
        files.extend(package.ancestors().map(|folder| folder.join("Cargo.toml").into()));
        files.insert(package.join("build.rs").into());
        for dependency_file in dependency_files(artifact) {
            let Ok(text) = fs::read_to_string(dependency_file) else { continue };
            files.extend(inputs_listed_in(&text).map(|name| root.join(name).into()));
        }
        for script in scripts.iter().filter(|script| script.package_id == artifact.package_id) {
            for path in watched_paths(script, package, root)? {
                add_with_contents(path.into(), &mut files);
            }
        }
    }
    Some(files)
}

/// The places where rustc may have written the artifact's dependency file, which lists the files that rustc read.
///
/// That file stands beside the output and is named after it, without any `lib`: `libfoo-1a.rlib` has `foo-1a.d`.
fn dependency_files(artifact: &Artifact) -> Vec<Utf8PathBuf> {
    let mut found = Vec::new();
    for (folder, stem) in artifact.filenames.iter().filter_map(|file| file.parent().zip(file.file_stem())) {
        if artifact.target.is_custom_build() {
            // Cargo renames a build script, so the names do not match. But the script has a folder to itself.
            let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
            found.extend(entries.map(|entry| entry.into_path()).filter(|path| path.extension() == Some("d")));
        } else {
            for name in [stem, stem.strip_prefix("lib").unwrap_or(stem)] {
                found.push(folder.join(format!("{name}.d")));
            }
        }
    }
    found
}

/// The paths in a dependency file. The file is a Makefile, with an empty rule such as `src/lib.rs:` for each input.
fn inputs_listed_in(dependency_file: &str) -> impl Iterator<Item = String> {
    let rules = dependency_file.lines().filter(|line| !line.starts_with('#'));
    rules.filter_map(|line| line.strip_suffix(':')).map(|name| name.replace("\\ ", " "))
}

/// The paths whose change makes cargo run a build script again, or `None` if the script's output was not found.
fn watched_paths(script: &BuildScript, package: &Utf8Path, root: &Utf8Path) -> Option<Vec<Utf8PathBuf>> {
    let output = printed_by(script)?;
    let mut watched: Vec<_> = rerun_paths(&output).map(|path| package.join(path)).collect();
    // If a script names no path, cargo watches its whole package. The cache already covers the whole workspace.
    if watched.is_empty() && !package.starts_with(root) {
        watched.push(package.to_owned());
    }
    Some(watched)
}

/// The path in each `rerun-if-changed` line of a build script's output.
pub(super) fn rerun_paths(output: &str) -> impl Iterator<Item = &str> {
    output.lines().filter_map(|line| Some(line.split_once(":rerun-if-changed=")?.1))
}

/// Everything that a build script printed, or `None` if cargo's record of that is not found.
///
/// Cargo's JSON messages leave out lines such as `rerun-if-changed`. Cargo keeps the whole output in a file near the
/// script's `OUT_DIR`, but does not promise to keep it there.
pub(super) fn printed_by(script: &BuildScript) -> Option<String> {
    let folder = script.out_dir.parent()?;
    let Some(bytes) = ["run/stdout", "output"].iter().find_map(|name| fs::read(folder.join(name)).ok()) else {
        log::debug!(
            "Cargo's record of a build script's output is not in {folder}, so the script's inputs are unknown."
        );
        return None;
    };
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Adds a watched path and everything below it. Caches are left out, because a build may write to them.
fn add_with_contents(path: PathBuf, files: &mut BTreeSet<PathBuf>) {
    let mut paths = Vec::new();
    if ToolFolder::at(&path).is_none() {
        paths.extend(walk(&path, &[]).map(|entry| entry.path));
    }
    paths.push(path);
    files.extend(paths.into_iter().filter(|path| ToolFolder::at(path) != Some(ToolFolder::Cache)));
}
