//! File operations that several parts of fitcheck need, in a form that works on Unix and on Windows.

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

/// A summary of a file's metadata that changes whenever anyone writes to the file. A folder's stamp changes when an
/// entry is added, removed or renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    identity: u64,
    length: u64,
    pub changed: SystemTime,
}

/// The *real path* of a file: the absolute path that goes through no link. On Windows it has no `\\?\` prefix where
/// it can do without, like cargo's paths.
pub fn real(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

pub fn real_utf8(path: &Utf8Path) -> io::Result<Utf8PathBuf> {
    Utf8PathBuf::try_from(real(path)?).map_err(camino::FromPathBufError::into_io_error)
}

/// The absolute `path` itself if it exists, or else its nearest ancestor that exists.
pub fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(path)
}

/// The real path of something that need not exist yet.
pub fn real_so_far(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let known = nearest_existing(&path);
    Ok(real(known)?.components().chain(path.components().skip(known.components().count())).collect())
}

/// The path with `/` between its names, so that ids and reports are the same on every system.
pub fn portable(path: &Utf8Path) -> Utf8PathBuf {
    path.as_str().replace(std::path::MAIN_SEPARATOR, "/").into()
}

/// Removes a file, or a folder with all its contents, whatever permissions a test left on them. A missing path is no
/// error.
pub fn remove_all(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => {
            if mode(&metadata) & 0o700 != 0o700 || cfg!(windows) {
                open_up(path)?;
            }
            for entry in fs::read_dir(path)? {
                remove_all(&entry?.path())?;
            }
            fs::remove_dir(path)
        }
        Ok(metadata) => system::remove_name(path, &metadata),
        Err(_) => Ok(()),
    }
}

/// Makes `path` an empty folder, whatever was there before.
pub fn empty_folder(path: &Path) -> io::Result<()> {
    if fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none()) {
        return Ok(());
    }
    remove_all(path)?;
    fs::create_dir_all(path)
}

/// Writes a file in one step. Nobody sees half of the file, even if this process is killed.
pub fn write_whole(path: &Utf8Path, contents: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let draft = format!("{path}.partial");
    fs::write(&draft, contents)
        .and_then(|()| fs::rename(&draft, path))
        .with_context(|| format!("could not write {path}"))
}
