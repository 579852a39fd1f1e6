//! File operations that several stages need.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fs, io};

use anyhow::Context;
use camino::Utf8Path;

/// Removes a file or a folder, if it is there, whatever permissions a test left on it.
pub fn remove_all(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|entry| remove_all(&entry?.path()))?;
            fs::remove_dir(path)
        }
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// Nobody sees half a file, even if we are killed.
pub fn write_whole(path: &Utf8Path, contents: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let draft = format!("{path}.partial");
    fs::write(&draft, contents)
        .and_then(|()| fs::rename(&draft, path))
        .with_context(|| format!("could not write {path}"))
}
