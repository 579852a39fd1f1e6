//! The files that a build read, from what cargo and rustc leave behind.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use camino::Utf8Path;
use cargo_metadata::{Artifact, BuildScript};

/// Only for packages on a path: those from a registry or from git are fixed by `Cargo.lock`.
pub fn files(root: &Utf8Path, artifacts: &[Artifact], scripts: &[BuildScript]) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    for artifact in artifacts.iter().filter(|artifact| artifact.package_id.repr.starts_with("path+")) {
        let package = artifact.manifest_path.parent().unwrap_or(root);
        // It may inherit from a workspace of its own.
        files.extend(package.ancestors().map(|folder| folder.join("Cargo.toml").into()));
        files.insert(package.join("build.rs").into());
        let folders: BTreeSet<&Utf8Path> = artifact.filenames.iter().filter_map(|file| file.parent()).collect();
        let stems: Vec<&str> = artifact.filenames.iter().filter_map(|file| file.file_stem()).collect();
        let lists = folders.iter().flat_map(|folder| {
            let own =
                stems.iter().flat_map(|stem| [stem, stem.trim_start_matches("lib"), stem.get(3..).unwrap_or(stem)]);
            let hash =
                folder.file_name().and_then(|name| name.rsplit_once('-')).map(|(_, hash)| hash).unwrap_or_default();
            let script = format!("{}-{hash}", artifact.target.name.replace('-', "_"));
            own.map(str::to_owned).chain([script]).map(|stem| folder.join(format!("{stem}.d"))).collect::<Vec<_>>()
        });
        for text in lists.filter_map(|list| fs::read_to_string(list).ok()) {
            let named = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.strip_suffix(':'));
            files.extend(named.map(|name| root.join(name.replace("\\ ", " ")).into()));
        }
        for script in scripts.iter().filter(|script| script.package_id == artifact.package_id) {
            let output = fs::read_to_string(script.out_dir.with_file_name("output")).unwrap_or_default();
            let watched = output.lines().filter_map(|line| Some(line.split_once(":rerun-if-changed=")?.1));
            let watched: Vec<_> = watched.map(|name| package.join(name)).collect();
            // Without a list, cargo watches the whole package.
            let watched =
                if watched.is_empty() && !package.starts_with(root) { vec![package.to_owned()] } else { watched };
            watched.into_iter().for_each(|path| with_contents(path.into(), &mut files));
        }
    }
    files
}

fn with_contents(path: PathBuf, files: &mut BTreeSet<PathBuf>) {
    if !path.is_symlink() && !path.ends_with(".git") && !path.join("CACHEDIR.TAG").exists() {
        fs::read_dir(&path).into_iter().flatten().flatten().for_each(|entry| with_contents(entry.path(), files));
    }
    files.extend((!path.join("CACHEDIR.TAG").exists()).then_some(path));
}
