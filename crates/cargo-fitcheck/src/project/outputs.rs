//! Tells the build output in a target folder from the files that the user keeps there.
//!
//! A mistake here is cheap: output that is not recognised is copied for the tests, which only takes time.

use std::path::{Path, PathBuf};
use std::{fs, io};

use fitcheck_sandbox::files::link;

use super::walk::CACHE_TAG;

/// The folders that cargo and fitcheck make in a target folder. Some hold no file by which they could be recognised.
const OUTPUT_NAMES: [&str; 9] =
    ["debug", "release", "doc", "package", "tmp", "cargo-timings", "fitcheck", "fitcheck-cache", "fitcheck-work"];
/// The words that tell cargo's `CACHEDIR.TAG` from the tag of another tool.
const CARGOS_TAG: &str = "created by cargo";
/// How many levels below an entry of the target folder cargo's files are looked for.
/// For example, `target/tests` is build output because cargo builds into `target/tests/trybuild`.
const DEEPEST_SEARCH: usize = 1;

/// Whether cargo builds one profile into this folder, as into `target/debug`. Cargo keeps a lock file there.
pub fn is_profile_folder(folder: &Path) -> bool {
    [".cargo-lock", ".cargo-build-lock"].iter().any(|name| folder.join(name).exists())
}

/// Whether this is the target folder of any cargo. That includes a cargo which a test starts to build a fixture.
pub fn is_target_folder(folder: &Path) -> bool {
    folder.join(".rustc_info.json").exists()
        || fs::read_to_string(folder.join(CACHE_TAG)).is_ok_and(|tag| tag.contains(CARGOS_TAG))
}

/// Marks a folder in the tests' copy as build output, so that it is kept when the files that tests leave are cleared.
pub fn mark_as_built(folder: &Path) -> io::Result<()> {
    fs::write(folder.join(CACHE_TAG), CARGOS_TAG)
}

/// Whether an entry of a target folder is a folder of build output.
pub fn holds_build_output(path: &Path) -> bool {
    path.is_dir() && (OUTPUT_NAMES.iter().any(|name| path.ends_with(name)) || has_cargo_files(path, DEEPEST_SEARCH))
}

/// Links the products of the user's own builds into the tests' copy.
///
/// A test may load a file that an earlier `cargo build` made, such as `target/release/plugin.so`. `from` is an entry of
/// the user's target folder, and `to` is the same entry in the copy. A file that `to` already has is kept.
///
/// If `to` has been [marked as built](mark_as_built), then fitcheck's own build provides the workspace's `programs`.
/// The user's builds of those programs are never linked then, because they hold no mutant.
pub fn link_products(from: &Path, to: &Path, programs: &[String]) -> io::Result<()> {
    // On Windows, a link to a file is really a copy, which would go stale.
    if !cfg!(unix) {
        return Ok(());
    }
    let provided_programs = if to.join(CACHE_TAG).exists() { programs } else { &[] };
    let profiles = entries(from).chain([from.to_owned()]).filter(|folder| is_profile_folder(folder));
    for product in profiles.flat_map(|folder| entries(&folder)).filter(|path| path.is_file()) {
        let name = product.file_name().unwrap_or_default().to_string_lossy();
        // If a test starts cargo, that cargo would write through a link to the user's lock files and dependency files.
        let is_written_by_cargo = name.starts_with('.') || name.ends_with(".d");
        let is_provided = provided_programs.iter().any(|program| *program == name);
        let copy = to.join(product.strip_prefix(from).unwrap_or(&product));
        if !is_written_by_cargo && !is_provided && copy.symlink_metadata().is_err() {
            fs::create_dir_all(copy.parent().unwrap_or(to))?;
            link(&product, &copy)?;
        }
    }
    Ok(())
}

/// The paths in a folder. There are none if the folder cannot be read.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Whether cargo builds into this folder, or into a folder at most `depth` levels below it. Links are not followed.
fn has_cargo_files(folder: &Path, depth: usize) -> bool {
    if is_profile_folder(folder) || is_target_folder(folder) {
        return true;
    }
    if depth == 0 {
        return false;
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut subfolders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    subfolders.any(|subfolder| has_cargo_files(&subfolder.path(), depth - 1))
}
