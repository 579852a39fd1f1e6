//! Links, modes and stamps on Windows.
//!
//! Creating a symbolic link needs a privilege there. So a link to a folder is a junction, and a link to a file is a
//! copy.

use std::fs::{self, Metadata};
use std::io;
use std::os::windows::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::SystemTime;

use camino::Utf8PathBuf;
use windows_sys::Win32::Storage::FileSystem::FILE_WRITE_ATTRIBUTES;

use super::{Stamp, real};

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let changed = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        Self { identity: metadata.creation_time(), length: metadata.len(), changed }
    }
}

/// The real path of the user's own temporary folder, which is the only one that Windows has.
pub fn temporary_folders(_usual: &str) -> Vec<Utf8PathBuf> {
    real(std::env::temp_dir()).into_iter().flat_map(Utf8PathBuf::try_from).collect()
}

/// Creates a folder. It is only as private as its parent.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// The Unix permissions that are nearest to the file's attributes.
pub fn mode(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() && metadata.is_file() { 0o500 } else { 0o700 }
}

/// Makes `name` a link to the file or folder `target`. A relative `target` starts at the folder that holds `name`.
pub fn link(target: &Path, name: &Path) -> io::Result<()> {
    let target = name.with_file_name(target);
    if target.is_dir() { junction::create(target, name) } else { link_program(&target, name) }
}

/// Makes `name` another name for the program `target`.
pub fn link_program(target: &Path, name: &Path) -> io::Result<()> {
    fs::copy(target, name)?;
    Ok(())
}

/// Whether `name` is what [`link`] would make for `target`. A copy keeps its original's length and modification time.
pub fn is_link_to(target: &Path, name: &Path) -> bool {
    let look = |path: &Path| path.metadata().ok().map(|file| (file.len(), file.last_write_time()));
    name.exists() && look(name) == look(&name.with_file_name(target))
}

/// Sets a file's modification time to now.
pub fn touch(file: &Path) -> io::Result<()> {
    fs::File::options().access_mode(FILE_WRITE_ATTRIBUTES).open(file)?.set_modified(SystemTime::now())
}

/// Lets this user change a folder.
pub fn open_up(folder: &Path) -> io::Result<()> {
    let mut permissions = folder.metadata()?.permissions();
    #[expect(clippy::permissions_set_readonly_false, reason = "on Windows this only clears one attribute")]
    permissions.set_readonly(false);
    fs::set_permissions(folder, permissions)
}

pub(super) fn remove_name(path: &Path, metadata: &Metadata) -> io::Result<()> {
    if metadata.file_type().is_symlink_dir() { fs::remove_dir(path) } else { fs::remove_file(path) }
}
