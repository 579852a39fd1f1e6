//! The folders that a run works in, and the lock that keeps a second run out of them.

use std::fs::{self, File, TryLockError};

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::{Contents, Mirror, Workspace};
use crate::files::real_utf8;

pub struct Layout {
    /// Kept between runs, under the user's target folder.
    work: Utf8PathBuf,
    /// Tests run here. It holds the source as the user wrote it.
    pub tree: Mirror,
    _lock: File,
}

impl Layout {
    pub fn claim(workspace: &Workspace) -> Result<Self> {
        // Several workspaces may share one target folder.
        let name = blake3::hash(workspace.root().as_str().as_bytes()).to_hex();
        let work = workspace.target_dir().join("fitcheck-work").join(&name[..8]);
        fs::create_dir_all(&work).with_context(|| format!("could not create {work}"))?;
        // Sandbox rules compare real paths.
        let work = real_utf8(&work)?;
        let lock = File::create(work.join("lock")).with_context(|| format!("could not write to {work}"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another `cargo fitcheck` is already running on {}", workspace.root())
            }
            other => other.with_context(|| format!("could not lock {work}"))?,
        }
        let tree = Mirror::new(workspace, &work.join("tree"), Contents::Copies);
        Ok(Self { work, tree, _lock: lock })
    }

    pub fn work(&self) -> &Utf8Path {
        &self.work
    }

    /// Stands in for `CARGO_TARGET_TMPDIR`.
    pub fn target_tmp(&self) -> Utf8PathBuf {
        self.work.join("tmp")
    }
}
