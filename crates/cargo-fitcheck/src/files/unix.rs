//! Links, modes and stamps on Unix.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::Stamp;

impl Stamp {
    /// It changes even if the modification time is restored.
    pub fn of(metadata: &Metadata) -> Self {
        let changed =
            SystemTime::UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        Self { identity: metadata.ino(), length: metadata.len(), changed }
    }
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

pub(super) fn open_up(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))
}

pub(super) fn remove_name(path: &Path, _: &Metadata) -> io::Result<()> {
    fs::remove_file(path)
}
