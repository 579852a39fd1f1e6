//! A folder in the system's temporary space that is removed even on Ctrl-C.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::system::{on_interrupt, private_folder};
use crate::files::remove_all;

/// Tests get their temporary folders in here: the path is short enough for a Unix socket, and is
/// in nobody's git repository.
pub struct Scratch(Utf8PathBuf);

impl Scratch {
    /// On Ctrl-C, `clean_up` runs too.
    pub fn create(clean_up: impl FnOnce() + Send + 'static) -> Result<Self> {
        let path = private_folder(tempfile::Builder::new().prefix("fc"));
        let scratch = Self(path.context("could not create a temporary folder")?.try_into()?);
        let folder = scratch.0.clone();
        on_interrupt(move || {
            let _ = remove_all(folder.as_ref());
            clean_up();
        })?;
        Ok(scratch)
    }

    pub fn path(&self) -> &Utf8Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_all(self.0.as_ref());
    }
}
