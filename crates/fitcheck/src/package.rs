//! What cargo, and `cargo fitcheck`, tell a test about the package that it belongs to.

use std::env;
use std::path::{Path, PathBuf};

/// Set by `cargo fitcheck`, to the folder under which its copy of the package keeps its whole path.
const MUTATING: &str = "FITCHECK_MUTATING";

pub fn is_being_mutated() -> bool {
    env::var_os(MUTATING).is_some()
}

/// Outside cargo, the nearest folder with a manifest.
pub fn dir() -> Option<PathBuf> {
    let nearest =
        || env::current_dir().ok()?.ancestors().find(|dir| dir.join("Cargo.toml").exists()).map(Path::to_owned);
    env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from).or_else(nearest)
}

/// The folder that no mutant has changed.
pub fn original_dir() -> Option<PathBuf> {
    let dir = dir()?;
    let original = env::var_os(MUTATING).and_then(|copies| Some(Path::new("/").join(dir.strip_prefix(copies).ok()?)));
    Some(original.unwrap_or(dir))
}
