//! Links, modes and stamps on Unix.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use camino::Utf8PathBuf;
use rustix::fs::{Access, access, statvfs};

use super::{Stamp, real_utf8};

/// A socket's whole path may have about 100 bytes, so tests need most of those for themselves.
const LONGEST_TEMPORARY_PATH: usize = 32;
/// The flag of a file system that is mounted with `noexec`. Only Linux reports it.
const NO_PROGRAMS: u64 = if cfg!(target_os = "linux") { 8 } else { 0 };

impl Stamp {
    /// It changes even if the modification time is restored.
    pub fn of(metadata: &Metadata) -> Self {
        let changed =
            SystemTime::UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        Self { identity: metadata.ino(), length: metadata.len(), changed }
    }
}

/// The real paths of the temporary folders in which a test could write and start a program, the best first. That is
/// the user's `TMPDIR` if it is short, and then the `usual` folder.
pub fn temporary_folders(usual: &str) -> Vec<Utf8PathBuf> {
    let chosen = std::env::var("TMPDIR").unwrap_or_default();
    let is_usable = |folder: &Utf8PathBuf| {
        access(folder.as_str(), Access::WRITE_OK).is_ok()
            && statvfs(folder.as_str()).is_ok_and(|it| it.f_flag.bits() & NO_PROGRAMS == 0)
    };
    let real = [&chosen, usual, "/tmp", "/var/tmp"].into_iter().flat_map(|folder| real_utf8(folder.into()));
    let mut folders: Vec<Utf8PathBuf> = real.filter(is_usable).collect();
    folders.sort_by_key(|folder| folder.as_str().len() > LONGEST_TEMPORARY_PATH);
    folders
}

/// Makes a folder that only this user can enter. It may be there already, if it is such a one.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().mode(0o700).create(path).or_else(|error| {
        let old = path.symlink_metadata()?;
        let is_ours = old.is_dir() && old.uid() == rustix::process::geteuid().as_raw() && old.mode() & 0o077 == 0;
        if is_ours { Ok(()) } else { Err(error) }
    })
}

pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode()
}

pub fn link(target: &Path, name: &Path) -> io::Result<()> {
    symlink(target, name)
}

pub fn link_program(target: &Path, name: &Path) -> io::Result<()> {
    symlink(target, name)
}

pub fn is_link_to(target: &Path, name: &Path) -> bool {
    fs::read_link(name).is_ok_and(|old| old == target)
}

pub fn touch(file: &Path) -> io::Result<()> {
    fs::File::open(file)?.set_modified(SystemTime::now())
}

pub fn open_up(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))
}

pub(super) fn remove_name(path: &Path, _: &Metadata) -> io::Result<()> {
    fs::remove_file(path)
}
