//! Finds the files that a build read, from the records that cargo and rustc leave behind.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Artifact, BuildScript};

use crate::project::{ToolFolder, walk};

/// All that a build depends on, apart from the tools and their settings.
///
/// Only the files of packages on a path are listed, because a package from a registry or from git is fixed by its id.
#[derive(Default)]
pub struct BuildInputs {
    /// The manifests, and the files that rustc has listed. Some of them may not exist yet, such as a `build.rs`. A file
    /// of the workspace may be named by the path of its copy.
    pub compiled: BTreeSet<PathBuf>,
    /// The files that build scripts have asked cargo to watch. `None` if some script's requests are not on record.
    pub watched: Option<BTreeSet<PathBuf>>,
    /// The folders of the packages whose build scripts run again after any change in them.
    pub watched_packages: Vec<Utf8PathBuf>,
    /// The variables that some crate or build script has said that it reads.
    pub variables: BTreeSet<String>,
    /// Each package from a registry or from git, with its features.
    pub dependencies: BTreeSet<String>,
    pub has_proc_macro: bool,
}

impl BuildInputs {
    pub fn of(root: &Utf8Path, artifacts: &[Artifact], scripts: &[BuildScript]) -> Self {
        let mut inputs = Self { watched: Some(BTreeSet::new()), ..Self::default() };
        for artifact in artifacts {
            let package = artifact.manifest_path.parent().unwrap_or(root);
            let is_on_path = artifact.package_id.repr.starts_with("path+");
            inputs.has_proc_macro |= artifact.target.is_proc_macro();
            for text in dependency_files(artifact).iter().filter_map(|file| fs::read_to_string(file).ok()) {
                let variables = text.lines().filter_map(|line| line.strip_prefix("# env-dep:")?.split('=').next());
                inputs.variables.extend(variables.filter(|name| !name.starts_with("FITCHECK_")).map(str::to_owned));
                inputs
                    .compiled
                    .extend(inputs_listed_in(&text).filter(|_| is_on_path).map(|name| root.join(name).into()));
            }
            if is_on_path {
                // The package may inherit settings from a workspace manifest in any folder above it.
                inputs.compiled.extend(package.ancestors().map(|folder| folder.join("Cargo.toml").into()));
                inputs.compiled.insert(package.join("build.rs").into());
            } else {
                inputs.dependencies.insert(format!("{} {:?}", artifact.package_id, artifact.features));
            }
            if artifact.target.is_custom_build() {
                for script in scripts.iter().filter(|script| script.package_id == artifact.package_id) {
                    inputs.add_script(script, is_on_path.then_some(package));
                }
            }
        }
        inputs
    }

    /// `package` is the script's folder, if the package is on a path.
    fn add_script(&mut self, script: &BuildScript, package: Option<&Utf8Path>) {
        let Some(output) = printed_by(script) else {
            self.watched = None;
            return;
        };
        let variables = output.lines().filter_map(|line| Some(line.split_once(":rerun-if-env-changed=")?.1));
        self.variables.extend(variables.map(str::to_owned));
        let (Some(package), Some(watched)) = (package, &mut self.watched) else { return };
        for path in rerun_paths(&output) {
            add_with_contents(package.join(path).into(), watched);
        }
        if rerun_paths(&output).next().is_none() {
            self.watched_packages.push(package.to_owned());
        }
    }

    /// The files that the build is known to have read. `None` if some build script's files are not on record.
    pub fn files(&self) -> Option<BTreeSet<PathBuf>> {
        Some(self.watched.as_ref()? | &self.compiled)
    }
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
pub(super) fn inputs_listed_in(dependency_file: &str) -> impl Iterator<Item = String> {
    let rules = dependency_file.lines().filter(|line| !line.starts_with('#'));
    rules.filter_map(|line| line.strip_suffix(':')).map(|name| name.replace("\\ ", " "))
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
