//! Links, modes and stamps on Unix.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use camino::Utf8PathBuf;
use rustix::fs::{Access, StatVfs, access, statvfs};

use super::{Stamp, real_utf8};

/// The longest path of a temporary folder that counts as short. The whole path of a Unix socket may have only about
/// 100 bytes, and tests need most of those for their own names.
const LONGEST_TEMPORARY_PATH: usize = 32;
/// The flag of a file system that is mounted with `noexec`. Only Linux reports this flag.
const NO_PROGRAMS: u64 = 8;

impl Stamp {
    /// The stamp uses the time of the last change of status, so it changes even if the modification time is restored.
    pub fn of(metadata: &Metadata) -> Self {
        let changed =
            SystemTime::UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        Self { identity: metadata.ino(), length: metadata.len(), changed }
    }
}

/// The real paths of the temporary folders in which a test can write files and start programs, with the best first.
///
/// The order is the user's `TMPDIR`, the `usual` folder, `/tmp` and `/var/tmp`, except that short paths come before
/// long paths.
pub fn temporary_folders(usual: &str) -> Vec<Utf8PathBuf> {
    let chosen = std::env::var("TMPDIR").unwrap_or_default();
    let allows_programs = |disk: StatVfs| !cfg!(target_os = "linux") || disk.f_flag.bits() & NO_PROGRAMS == 0;
    let is_usable = |folder: &Utf8PathBuf| {
        access(folder.as_str(), Access::WRITE_OK).is_ok() && statvfs(folder.as_str()).is_ok_and(allows_programs)
    };
    let real = [&chosen, usual, "/tmp", "/var/tmp"].into_iter().flat_map(|folder| real_utf8(folder.into()));
    let mut folders: Vec<Utf8PathBuf> = real.filter(is_usable).collect();
    folders.sort_by_key(|folder| folder.as_str().len() > LONGEST_TEMPORARY_PATH);
    folders
}

/// Creates a folder that only this user can enter. The folder may exist already, if it is this user's and is private.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().mode(0o700).create(path).or_else(|error| {
        let old = path.symlink_metadata()?;
        let is_ours = old.is_dir() && old.uid() == rustix::process::geteuid().as_raw() && old.mode() & 0o077 == 0;
        if is_ours { Ok(()) } else { Err(error) }
    })
}

/// The file's type and permissions, as `st_mode` has them.
pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode()
}

/// Makes `name` a link to the file or folder `target`.
pub fn link(target: &Path, name: &Path) -> io::Result<()> {
    symlink(target, name)
}

/// Makes `name` another name for the program `target`.
pub fn link_program(target: &Path, name: &Path) -> io::Result<()> {
    symlink(target, name)
}

/// Whether `name` is what [`link`] would make for `target`.
pub fn is_link_to(target: &Path, name: &Path) -> bool {
    fs::read_link(name).is_ok_and(|old| old == target)
}

/// Sets a file's modification time to now.
pub fn touch(file: &Path) -> io::Result<()> {
    fs::File::open(file)?.set_modified(SystemTime::now())
}

/// Lets this user list and change a folder.
pub fn open_up(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))
}

pub(super) fn remove_name(path: &Path, _: &Metadata) -> io::Result<()> {
    fs::remove_file(path)
}
