//! What cargo, and `cargo fitcheck`, tell a test about the package that it belongs to.

use std::env;
use std::path::{Path, PathBuf};

/// The variable that `cargo fitcheck` sets while it tests a copy of the package.
///
/// Its value is the folder that holds the copy under the package's full path. For example, with the value
/// `/copies`, the package `/home/app` is copied to `/copies/home/app`.
const MUTATING: &str = "FITCHECK_MUTATING";

pub fn is_being_mutated() -> bool {
    env::var_os(MUTATING).is_some()
}

/// Returns the package's folder. If cargo did not start the test, this is the nearest folder with a manifest.
pub fn dir() -> Option<PathBuf> {
    let nearest =
        || env::current_dir().ok()?.ancestors().find(|dir| dir.join("Cargo.toml").exists()).map(Path::to_owned);
    env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from).or_else(nearest)
}

/// Returns the folder of the unmutated source. Under `cargo fitcheck`, [`dir`] is a copy that may hold a mutant.
pub fn original_dir() -> Option<PathBuf> {
    let dir = dir()?;
    let original = env::var_os(MUTATING).and_then(|copies| Some(Path::new("/").join(dir.strip_prefix(copies).ok()?)));
    Some(original.unwrap_or(dir))
}
