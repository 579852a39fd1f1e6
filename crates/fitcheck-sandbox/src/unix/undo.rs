//! Restores the files in the system's temporary folders that existed before a job, and that the job changed.
//!
//! This is needed because a test often uses a fixed name in `/tmp`. The file that the user's last `cargo test` left is
//! then still there.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, MetadataExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::policy::is_served;
use crate::files::{Stamp, remove_all};

/// The size of the largest file that a job may change. The file is copied for each mutant.
const LARGEST_FILE_BYTES: u64 = 64 << 20;

/// The earlier state of each path that jobs have changed.
#[derive(Default)]
pub struct Backups(Vec<Backup>);

struct Backup {
    path: PathBuf,
    metadata: Metadata,
    contents: Contents,
}

enum Contents {
    /// A file, with the path of its copy.
    File(PathBuf),
    /// A symbolic link, with its target.
    Link(PathBuf),
    /// A folder. Its entries are not saved with it: each entry gets its own backup when a job changes that entry.
    Folder,
}

impl Backups {
    /// Saves the state of `path`, unless that is saved already. A file's contents are copied into `folder`.
    ///
    /// Fails for a path that could not be restored safely. One example is a file that was modified after `since`: some
    /// other program is using that file, and restoring it might undo that program's next write.
    pub fn save(&mut self, path: &Path, folder: &Path, since: Option<SystemTime>) -> io::Result<()> {
        let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
        let kind = metadata.file_type();
        if self.0.iter().any(|backup| backup.path == path) {
            return Ok(());
        }
        // The file of a socket that nobody serves holds nothing worth saving.
        if kind.is_socket() && !is_served(path) {
            return Ok(());
        }
        let is_in_repository = path.ancestors().any(|folder| folder.join(".git").exists());
        let is_in_use = kind.is_file() && since.is_some_and(|since| metadata.modified().is_ok_and(|time| time > since));
        let contents = if is_in_repository || is_in_use {
            return Err(ErrorKind::PermissionDenied.into());
        } else if kind.is_dir() {
            Contents::Folder
        } else if kind.is_symlink() {
            Contents::Link(fs::read_link(path)?)
        } else if kind.is_file() && metadata.len() <= LARGEST_FILE_BYTES {
            let copy = folder.join(self.0.len().to_string());
            fs::create_dir_all(folder)?;
            fs::copy(path, &copy)?;
            Contents::File(copy)
        } else {
            return Err(ErrorKind::Unsupported.into());
        };
        self.0.push(Backup { path: path.to_owned(), metadata, contents });
        Ok(())
    }

    /// Whether `path` was saved, and was a folder.
    pub fn has_folder(&self, path: &Path) -> bool {
        self.0.iter().any(|backup| backup.path == path && matches!(backup.contents, Contents::Folder))
    }

    /// Restores every saved path, even if some fail. The files that jobs created must have been removed first.
    pub fn restore(mut self) -> io::Result<()> {
        // A folder is restored before its entries. Its mode is restored last, since the mode may forbid adding entries.
        self.0.sort_by(|a, b| a.path.cmp(&b.path));
        let mut results: Vec<io::Result<()>> = self.0.iter().map(Backup::restore_contents).collect();
        results.extend(self.0.iter().rev().map(Backup::restore_mode));
        results.into_iter().collect()
    }
}

impl Backup {
    fn restore_contents(&self) -> io::Result<()> {
        let Self { path, metadata, contents } = self;
        let now = path.symlink_metadata().ok();
        // The job's write may have failed, for example on another user's file. Restoring that file would fail too, so
        // an unchanged file is left alone. Its contents are compared as well, since a stamp is too coarse to show every
        // change.
        let is_untouched = now.as_ref().is_some_and(|now| Stamp::of(now) == Stamp::of(metadata));
        if !now.is_some_and(|now| now.file_type() == metadata.file_type()) {
            remove_all(path)?;
        }
        match contents {
            Contents::Link(target) if fs::read_link(path).is_ok_and(|now| now == *target) => Ok(()),
            Contents::Link(target) => remove_all(path).and_then(|()| symlink(target, path)),
            Contents::Folder => fs::create_dir_all(path),
            Contents::File(copy) => {
                let bytes = fs::read(copy)?;
                if !(is_untouched && fs::read(path)? == bytes) {
                    // Writing in place keeps the owner and any hard links. It fails if the job made the file read-only.
                    if fs::write(path, &bytes).is_err() {
                        remove_all(path)?;
                        fs::write(path, &bytes)?;
                    }
                    let _ = File::open(path).and_then(|file| file.set_modified(metadata.modified()?));
                }
                fs::remove_file(copy)
            }
        }
    }

    fn restore_mode(&self) -> io::Result<()> {
        // Only root can have changed the owner, and only root can change it back.
        let _ = lchown(&self.path, Some(self.metadata.uid()), Some(self.metadata.gid()));
        let permissions = self.metadata.permissions();
        let is_changed = self.path.symlink_metadata()?.permissions() != permissions;
        if is_changed { fs::set_permissions(&self.path, permissions) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_folder_and_a_changed_file_come_back_as_they_were() {
        let dir = tempfile::tempdir().unwrap();
        let copies = tempfile::tempdir().unwrap();
        let [folder, inner, link, file] = ["a", "a/inner", "a/link", "file"].map(|name| dir.path().join(name));
        fs::create_dir(&folder).unwrap();
        fs::write(&inner, "old").unwrap();
        fs::write(&file, "old").unwrap();
        symlink("inner", &link).unwrap();
        let modified = file.metadata().unwrap().modified().unwrap();
        let mut backups = Backups::default();
        for path in [&inner, &link, &folder, &file] {
            backups.save(path, copies.path(), None).unwrap();
        }

        remove_all(&folder).unwrap();
        fs::write(&file, "new").unwrap();
        backups.save(&file, copies.path(), None).unwrap();
        backups.restore().unwrap();
        assert_eq!([&link, &file].map(|path| fs::read_to_string(path).unwrap()), ["old"; 2]);
        assert_eq!(file.metadata().unwrap().modified().unwrap(), modified);
        assert!(Backups::default().save(&file, copies.path(), Some(SystemTime::UNIX_EPOCH)).is_err());
    }
}
