//! File operations that several stages need.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use anyhow::Context;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
pub use system::{create_private_folder, is_link_to, link, link_program, mode, open_up, temporary_folders, touch};

/// Changes whenever anyone writes to a file, or to a folder's list of names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    identity: u64,
    length: u64,
    pub changed: SystemTime,
}

/// With no link on the way, and spelt as cargo spells paths.
pub fn real(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

pub fn real_utf8(path: &Utf8Path) -> io::Result<Utf8PathBuf> {
    Utf8PathBuf::try_from(real(path)?).map_err(camino::FromPathBufError::into_io_error)
}

/// An absolute path itself, or else the innermost folder around it that exists.
pub fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|it| it.exists()).unwrap_or(path)
}

/// The real path of something that need not exist yet.
pub fn real_so_far(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let known = nearest_existing(&path);
    Ok(real(known)?.components().chain(path.components().skip(known.components().count())).collect())
}

/// With `/` between its names, so that ids and reports are the same on every system.
pub fn portable(path: &Utf8Path) -> Utf8PathBuf {
    path.as_str().replace(std::path::MAIN_SEPARATOR, "/").into()
}

/// Removes a file or a folder, if it is there, whatever permissions a test left on it.
pub fn remove_all(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => {
            if mode(&metadata) & 0o700 != 0o700 || cfg!(windows) {
                open_up(path)?;
            }
            fs::read_dir(path)?.try_for_each(|entry| remove_all(&entry?.path()))?;
            fs::remove_dir(path)
        }
        Ok(metadata) => system::remove_name(path, &metadata),
        Err(_) => Ok(()),
    }
}

/// Leaves a folder there with nothing in it.
pub fn empty_folder(path: &Path) -> io::Result<()> {
    if fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none()) {
        return Ok(());
    }
    remove_all(path).and_then(|()| fs::create_dir_all(path))
}

/// Nobody sees half a file, even if we are killed.
pub fn write_whole(path: &Utf8Path, contents: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let draft = format!("{path}.partial");
    fs::write(&draft, contents)
        .and_then(|()| fs::rename(&draft, path))
        .with_context(|| format!("could not write {path}"))
}
