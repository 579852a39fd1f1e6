//! A folder in the system's temporary space that is removed even on Ctrl-C.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::files::remove_all;
use crate::interrupt::CleanUp;
use crate::system::private_folder;

/// The folder that holds the tests' temporary folders. Its path is short enough for a Unix socket, and is outside
/// every git repository.
pub struct Scratch {
    path: Utf8PathBuf,
    _on_interrupt: CleanUp,
}

impl Scratch {
    /// If a signal ends the process before this value is dropped, the folder is removed and then `clean_up` runs.
    pub fn create(clean_up: impl FnOnce() + Send + 'static) -> Result<Self> {
        let path = private_folder(tempfile::Builder::new().prefix("fc"));
        let path = Utf8PathBuf::try_from(path.context("could not create a temporary folder")?)?;
        let folder = path.clone();
        let on_interrupt = CleanUp::register(move || {
            let _ = remove_all(folder.as_ref());
            clean_up();
        })?;
        Ok(Self { path, _on_interrupt: on_interrupt })
    }

    pub fn path(&self) -> &Utf8Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_all(self.path.as_ref());
    }
}
