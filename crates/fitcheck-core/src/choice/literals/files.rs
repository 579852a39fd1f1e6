//! Finds the source of the package under test, and of those of its dependencies that may be under test too.

use std::fs;
use std::path::{Path, PathBuf};

use super::dependencies::{self, Dependency};
use crate::package;

/// The most source that is read. Reading more would delay every test process noticeably.
const MOST_BYTES: u64 = 4 << 20;
/// The most source that is read of a dependency which may be only a tool of the tests.
const MOST_BYTES_OF_TOOL: u64 = 1 << 19;
const MOST_FOLDERS: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Tested,
    /// A dependency that the properties name, in a package that also has code of its own to test.
    MaybeTested,
}

/// Returns the contents of each `.rs` file. A file that would take the total past [`MOST_BYTES`] is skipped.
pub fn sources() -> impl Iterator<Item = (Vec<u8>, Origin)> {
    let mut room = MOST_BYTES;
    let mut all = Vec::new();
    if let Some(package) = package::original_dir() {
        let own = read(rust_files(&package), &mut room);
        let texts: Vec<_> = own.iter().map(|source| String::from_utf8_lossy(source)).collect();
        let has_own_code = package.join("src/main.rs").exists() || texts.iter().any(|text| text.contains("pub fn "));
        let with_properties: Vec<_> = texts.iter().filter(|text| text.contains("fitcheck")).collect();
        let is_named = |dependency: &Dependency| {
            let path_start = dependency.name.replace('-', "_") + "::";
            with_properties.iter().any(|text| text.contains(&path_start))
        };
        let mut others = Vec::new();
        for dependency in dependencies::of(&package) {
            let is_part_of_project = dependency.path.is_some() && !dependency.is_for_tests;
            let Some(folder) =
                (is_part_of_project || is_named(&dependency)).then(|| dependency.folder(&package)).flatten()
            else {
                continue;
            };
            let files = rust_files(&folder.join("src"));
            if is_part_of_project || !has_own_code {
                others.extend(read(files, &mut room).into_iter().map(|source| (source, Origin::Tested)));
            } else if files.iter().filter_map(size_of_file).sum::<u64>() <= MOST_BYTES_OF_TOOL {
                others.extend(read(files, &mut room).into_iter().map(|source| (source, Origin::MaybeTested)));
            }
        }
        all.extend(own.into_iter().map(|source| (source, Origin::Tested)).chain(others));
    }
    all.into_iter()
}

fn size_of_file(file: &PathBuf) -> Option<u64> {
    Some(fs::metadata(file).ok()?.len())
}

/// Reads the files that fit into the `room`, and takes their size from it.
fn read(files: Vec<PathBuf>, room: &mut u64) -> Vec<Vec<u8>> {
    let read_if_it_fits = |file: PathBuf| {
        *room = room.checked_sub(size_of_file(&file)?)?;
        fs::read(file).ok()
    };
    files.into_iter().filter_map(read_if_it_fits).collect()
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
