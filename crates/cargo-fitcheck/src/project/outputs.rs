//! The build output in a target folder, as opposed to what the user keeps there.
//!
//! Output that is not recognised only costs the time to copy it.

use std::path::Path;
use std::{fs, io};

use fitcheck_sandbox::files::link;

use super::walk::CACHE_TAG;

/// Cargo's own folders that have no mark, and ours.
const NAMES: [&str; 8] = ["debug", "release", "doc", "package", "tmp", "cargo-timings", "fitcheck", "fitcheck-work"];
/// These words tell cargo's `CACHEDIR.TAG` from that of another tool.
const CARGOS_TAG: &str = "created by cargo";
/// `target/tests/trybuild` is one level down.
const DEEPEST_MARK: usize = 1;

/// Whether it is a folder such as `target/debug`, in which cargo keeps a lock.
pub fn is_profile_folder(folder: &Path) -> bool {
    [".cargo-lock", ".cargo-build-lock"].iter().any(|name| folder.join(name).exists())
}

/// Whether any cargo has built into this folder, such as one that a test started for a fixture.
pub fn is_target_folder(folder: &Path) -> bool {
    folder.join(".rustc_info.json").exists()
        || fs::read_to_string(folder.join(CACHE_TAG)).is_ok_and(|tag| tag.contains(CARGOS_TAG))
}

/// Keeps a folder from being cleared with what tests leave behind.
pub fn mark_as_built(folder: &Path) -> io::Result<()> {
    fs::write(folder.join(CACHE_TAG), CARGOS_TAG)
}

/// For an entry of a target folder.
pub fn holds_build_output(path: &Path) -> bool {
    path.is_dir() && (NAMES.iter().any(|name| path.ends_with(name)) || is_marked(path, DEEPEST_MARK))
}

/// A test may load what an earlier `cargo build` made, such as `target/release/plugin.so`. So each such file
/// in the entry `from` gets a link in `to`, unless that has its own. On Windows a link would be a stale copy.
///
/// Where a build of ours has marked `to`, it provides the `programs`, and the user's must never stand in for them.
pub fn link_products(from: &Path, to: &Path, programs: &[String]) -> io::Result<()> {
    let ours = if to.join(CACHE_TAG).exists() { programs } else { &[] };
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let profiles = entries(from).chain([from.to_owned()]).filter(|folder| cfg!(unix) && is_profile_folder(folder));
    for product in profiles.flat_map(|folder| entries(&folder)).filter(|path| path.is_file()) {
        let name = product.file_name().unwrap_or_default().to_string_lossy();
        // A cargo that a test starts would write through a link to its locks or to its dependency files.
        let is_cargos = name.starts_with('.') || name.ends_with(".d");
        let copy = to.join(product.strip_prefix(from).unwrap_or(&product));
        if !is_cargos && !ours.iter().any(|program| *program == name) && copy.symlink_metadata().is_err() {
            fs::create_dir_all(copy.parent().unwrap_or(to)).and_then(|()| link(&product, &copy))?;
        }
    }
    Ok(())
}

fn is_marked(folder: &Path, depth: usize) -> bool {
    let mut inner = fs::read_dir(folder).into_iter().flatten().flatten();
    is_profile_folder(folder)
        || is_target_folder(folder)
        || depth > 0 && inner.any(|it| it.file_type().is_ok_and(|it| it.is_dir()) && is_marked(&it.path(), depth - 1))
}
