//! Puts back the temporary files that were there before a job, and that the job changed.
//!
//! A test often uses a fixed name in `/tmp`, and finds there what the user's last `cargo test` left.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, symlink};
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};

use crate::files::remove_all;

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

/// Whether some process serves the socket with this file. A datagram socket sends nothing by connecting, and
/// a server of another kind refuses it with another error than a file that nobody serves.
pub fn is_served(socket: &Path) -> bool {
    let attempt = UnixDatagram::unbound().and_then(|probe| probe.connect(socket));
    !attempt.is_err_and(|error| matches!(error.kind(), ErrorKind::ConnectionRefused | ErrorKind::NotFound))
}

impl Backups {
    /// Fails for what could not be put back. Copies go into `folder`.
    pub fn save(&mut self, path: &Path, folder: &Path) -> io::Result<()> {
        let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
        let kind = metadata.file_type();
        // The file of a socket that nobody serves holds nothing.
        if self.0.iter().any(|backup| backup.path == path) || kind.is_socket() && !is_served(path) {
            return Ok(());
        }
        let is_in_repository = path.ancestors().any(|folder| folder.join(".git").exists());
        let contents = if is_in_repository {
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

    /// What the job created must have been removed before.
    pub fn restore(mut self) -> io::Result<()> {
        // A folder comes before what it holds.
        self.0.sort_by(|a, b| a.path.cmp(&b.path));
        for Backup { path, metadata, contents } in &self.0 {
            let is_same_kind = path.symlink_metadata().is_ok_and(|now| now.file_type() == metadata.file_type());
            if !is_same_kind || metadata.is_symlink() {
                remove_all(path)?;
            }
            match contents {
                Contents::Link(target) => symlink(target, path)?,
                Contents::Folder => fs::create_dir_all(path)?,
                Contents::File(copy) => {
                    // Writing in place keeps the owner and any other names, but the job may have made it read-only.
                    fs::copy(copy, path).or_else(|_| remove_all(path).and_then(|()| fs::copy(copy, path)))?;
                    let _ = File::open(path).and_then(|file| file.set_modified(metadata.modified()?));
                    fs::remove_file(copy)?;
                }
            }
            if path.symlink_metadata()?.permissions() != metadata.permissions() {
                fs::set_permissions(path, metadata.permissions())?;
            }
        }
        Ok(())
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
        [&inner, &link, &folder, &file].iter().for_each(|path| backups.save(path, copies.path()).unwrap());

        remove_all(&folder).unwrap();
        fs::write(&file, "new").unwrap();
        backups.save(&file, copies.path()).unwrap();
        backups.restore().unwrap();
        assert_eq!([&link, &file].map(|path| fs::read_to_string(path).unwrap()), ["old"; 2]);
        assert_eq!(file.metadata().unwrap().modified().unwrap(), modified);
    }
}
