//! Puts back the temporary files that were there before a job, and that the job changed.
//!
//! A test often uses a fixed name in `/tmp`, and finds there what the user's last `cargo test` left.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, MetadataExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::policy::is_served;
use crate::files::{Stamp, remove_all};

/// A larger file is refused, since it would be copied for each mutant.
const LARGEST_FILE_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub struct Backups(Vec<Backup>);

struct Backup {
    path: PathBuf,
    metadata: Metadata,
    contents: Contents,
}

enum Contents {
    /// With the path of the copy.
    File(PathBuf),
    Link(PathBuf),
    /// Each of its entries gets a backup of its own when it is changed.
    Folder,
}

impl Backups {
    /// Fails for what could not be put back. That includes a file which someone else has written to `since` the run
    /// began, for their next write might be undone too. Copies go into `folder`.
    pub fn save(&mut self, path: &Path, folder: &Path, since: Option<SystemTime>) -> io::Result<()> {
        let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
        let kind = metadata.file_type();
        // The file of a socket that nobody serves holds nothing.
        if self.0.iter().any(|backup| backup.path == path) || kind.is_socket() && !is_served(path) {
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
            fs::create_dir_all(folder).and_then(|()| fs::copy(path, &copy))?;
            Contents::File(copy)
        } else {
            return Err(ErrorKind::Unsupported.into());
        };
        self.0.push(Backup { path: path.to_owned(), metadata, contents });
        Ok(())
    }

    pub fn has_folder(&self, path: &Path) -> bool {
        self.0.iter().any(|backup| backup.path == path && matches!(backup.contents, Contents::Folder))
    }

    /// What the job created must have been removed before. One failure does not keep the others from being put back.
    pub fn restore(mut self) -> io::Result<()> {
        // A folder comes before what it holds, but gets its mode after that, since the mode may forbid adding files.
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
        // The job's attempt may have failed, as on another user's file. Stamps are too coarse to show every change.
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
                    // Writing in place keeps the owner and any other names, but the job may have made the file read-only.
                    fs::write(path, &bytes).or_else(|_| remove_all(path).and_then(|()| fs::write(path, &bytes)))?;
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
        let [dir, copies] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [folder, inner, link, file] = ["a", "a/inner", "a/link", "file"].map(|name| dir.path().join(name));
        fs::create_dir(&folder).unwrap();
        [&inner, &file].iter().for_each(|path| fs::write(path, "old").unwrap());
        symlink("inner", &link).unwrap();
        let modified = file.metadata().unwrap().modified().unwrap();
        let mut backups = Backups::default();
        [&inner, &link, &folder, &file].iter().for_each(|path| backups.save(path, copies.path(), None).unwrap());

        remove_all(&folder).unwrap();
        fs::write(&file, "new").unwrap();
        backups.save(&file, copies.path(), None).unwrap();
        backups.restore().unwrap();
        assert_eq!([&link, &file].map(|path| fs::read_to_string(path).unwrap()), ["old"; 2]);
        assert_eq!(file.metadata().unwrap().modified().unwrap(), modified);
        assert!(Backups::default().save(&file, copies.path(), Some(SystemTime::UNIX_EPOCH)).is_err());
    }
}
