//! The files that a build read, from what cargo and rustc leave behind.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Artifact, BuildScript};

/// Only for packages on a path: those from a registry or from git are fixed by `Cargo.lock`.
/// `None` if what some build script watches cannot be found out.
pub fn files(root: &Utf8Path, artifacts: &[Artifact], scripts: &[BuildScript]) -> Option<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for artifact in artifacts.iter().filter(|artifact| artifact.package_id.repr.starts_with("path+")) {
        let package = artifact.manifest_path.parent().unwrap_or(root);
        // It may inherit from a workspace of its own.
        files.extend(package.ancestors().map(|folder| folder.join("Cargo.toml").into()));
        files.insert(package.join("build.rs").into());
        for text in dependency_files(artifact).iter().filter_map(|list| fs::read_to_string(list).ok()) {
            let named = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.strip_suffix(':'));
            files.extend(named.map(|name| root.join(name.replace("\\ ", " ")).into()));
        }
        for script in scripts.iter().filter(|script| script.package_id == artifact.package_id) {
            let output = printed_by(script)?;
            let watched = output.lines().filter_map(|line| Some(line.split_once(":rerun-if-changed=")?.1));
            let watched: Vec<_> = watched.map(|name| package.join(name)).collect();
            // Without a list, cargo watches the whole package.
            let watched =
                if watched.is_empty() && !package.starts_with(root) { vec![package.to_owned()] } else { watched };
            watched.into_iter().for_each(|path| with_contents(path.into(), &mut files));
        }
    }
    Some(files)
}

/// Rustc writes these beside its output, and names them like it, without any `lib`.
fn dependency_files(artifact: &Artifact) -> Vec<Utf8PathBuf> {
    let mut found = Vec::new();
    for (folder, stem) in artifact.filenames.iter().filter_map(|file| file.parent().zip(file.file_stem())) {
        if artifact.target.is_custom_build() {
            // Cargo names a build script by another name than rustc gave it, in a folder of its own.
            found.extend(entries(folder).filter(|path| path.extension() == Some("d")));
        } else {
            found.extend([stem, stem.strip_prefix("lib").unwrap_or(stem)].map(|it| folder.join(format!("{it}.d"))));
        }
    }
    found
}

/// Cargo's messages leave out what a script watches. Cargo keeps all that it printed near its `OUT_DIR`,
/// but that is no promise. Where the file is not found, the inputs count as unknown.
pub(super) fn printed_by(script: &BuildScript) -> Option<String> {
    let folder = script.out_dir.parent()?;
    let bytes = ["run/stdout", "output"].iter().find_map(|name| fs::read(folder.join(name)).ok())?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn entries(folder: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    folder.read_dir_utf8().into_iter().flatten().flatten().map(camino::Utf8DirEntry::into_path)
}

fn with_contents(path: PathBuf, files: &mut BTreeSet<PathBuf>) {
    if !path.is_symlink() && !path.ends_with(".git") && !path.join("CACHEDIR.TAG").exists() {
        fs::read_dir(&path).into_iter().flatten().flatten().for_each(|entry| with_contents(entry.path(), files));
    }
    files.extend((!path.join("CACHEDIR.TAG").exists()).then_some(path));
}
