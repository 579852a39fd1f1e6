//! Finds the source of the package under test, and of the packages that it depends on by path.

use std::fs;
use std::path::{Path, PathBuf};

use crate::package;

/// The most source that is read. Reading more would delay every test process noticeably.
const MOST_BYTES: u64 = 4 << 20;
const MOST_FOLDERS: usize = 2000;

/// Returns the contents of each `.rs` file. A file that would take the total past [`MOST_BYTES`] is skipped.
pub fn sources() -> impl Iterator<Item = Vec<u8>> {
    let mut files = Vec::new();
    if let Some(package) = package::original_dir() {
        files = rust_files(&package);
        files.extend(path_dependencies(&package).iter().flat_map(|dependency| rust_files(&dependency.join("src"))));
    }
    let mut room = MOST_BYTES;
    let fits = move |file: &PathBuf| {
        let Some(left) = fs::metadata(file).ok().and_then(|metadata| room.checked_sub(metadata.len())) else {
            return false;
        };
        room = left;
        true
    };
    files.into_iter().filter(fits).filter_map(|file| fs::read(file).ok())
}

/// Lists the `.rs` files under `root`, breadth first, with `src` ahead of its sibling folders.
fn rust_files(root: &Path) -> Vec<PathBuf> {
    let mut folders = vec![root.to_owned()];
    let mut files = Vec::new();
    let mut next = 0;
    while let Some(folder) = folders.get(next).filter(|_| next < MOST_FOLDERS) {
        let mut entries: Vec<fs::DirEntry> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
        entries.sort_by_cached_key(|entry| (entry.file_name() != "src", entry.file_name()));
        for entry in entries {
            let path = entry.path();
            if path.extension().is_some_and(|extension| extension == "rs") && path.is_file() {
                files.push(path);
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) && is_own_folder(&path) {
                folders.push(path);
            }
        }
        next += 1;
    }
    files
}

/// Returns whether a folder may hold this package's source. Hidden folders, build output and other packages do not.
fn is_own_folder(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_foreign = name.starts_with('.') || name == "target" || name == "node_modules";
    !is_foreign && !path.join("Cargo.toml").exists() && !path.join("CACHEDIR.TAG").exists()
}

/// Lists the folders of the dependencies that the manifest names by `path`.
///
/// The manifest is skimmed and not parsed, because a wrong guess only adds or loses some literals. Dev-dependencies
/// are left out, because they are not under test.
fn path_dependencies(package: &Path) -> Vec<PathBuf> {
    let manifest = fs::read_to_string(package.join("Cargo.toml")).unwrap_or_default();
    let tables = manifest.split("\n[").filter(|table| table.starts_with("dependencies"));
    let values = tables.flat_map(|table| table.lines()).filter(|line| !line.trim_start().starts_with("fitcheck"));
    let paths = values.filter_map(|line| line.rsplit_once("path")?.1.trim_start().strip_prefix('=')?.split('"').nth(1));
    paths.map(|path| package.join(path)).collect()
}
