//! The folders that a run works in, and the lock that keeps a second run out of them.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_sandbox::files::{create_private_folder, real_utf8, remove_all, temporary_folders};

use super::{Contents, Workspace, WorkspaceCopy};

/// Someone else may have taken the test tree's name in the temporary folder, so this many names are tried.
const NAMES_TRIED: usize = 16;

pub struct Layout {
    /// The real path of [`Self::work_folder`].
    work: Utf8PathBuf,
    /// The test tree: the copy of the workspace in which tests run. It holds the source as the user wrote it.
    pub tree: WorkspaceCopy,
    _locks: [File; 2],
}

impl Layout {
    /// The folder that keeps a workspace's builds and results between runs. It need not exist yet.
    pub fn work_folder(workspace: &Workspace) -> Utf8PathBuf {
        // Several workspaces may share one target folder.
        let name = blake3::hash(workspace.root().as_str().as_bytes()).to_hex();
        workspace.target_dir().join("fitcheck-work").join(&name[..8])
    }

    pub fn claim(workspace: &Workspace) -> Result<Self> {
        let work = Self::work_folder(workspace);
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
        let (base, tree_lock) = claim_tree_base(workspace, &work)?;
        let tree = WorkspaceCopy::new(workspace, &base, Contents::Copies { target: tree_target(&work) });
        Ok(Self { work, tree, _locks: [lock, tree_lock] })
    }

    pub fn work(&self) -> &Utf8Path {
        &self.work
    }

    /// The real path of the tree's folder `target`. What tests build there with cargo is kept between runs.
    pub fn tree_target(&self) -> Utf8PathBuf {
        tree_target(&self.work)
    }

    /// Returns a function that removes what must not outlast the run. A signal that ends the process calls it too.
    pub fn cleaner(&self) -> impl FnOnce() + Send + use<> {
        let tree = self.tree.base().to_owned();
        let work = self.work.clone();
        move || {
            for area in fs::read_dir(work).into_iter().flatten().flatten() {
                for copy in ["source", "documented"] {
                    remove_links(&area.path().join(copy));
                }
            }
            let _ = remove_all(tree.as_ref());
        }
    }

    /// The folder that tests get as `CARGO_TARGET_TMPDIR`.
    pub fn target_tmp(&self) -> Utf8PathBuf {
        self.work.join("tmp")
    }
}

impl Drop for Layout {
    fn drop(&mut self) {
        self.cleaner()();
    }
}

/// The compiler's copies of the workspace link to everything around the workspace, up to the root of the file system.
/// Those links must go, because a CI cache that packs the target folder might follow them.
fn remove_links(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.file_type() {
            Ok(kind) if kind.is_symlink() => {
                let _ = remove_all(&entry.path());
            }
            Ok(kind) if kind.is_dir() => remove_links(&entry.path()),
            _ => {}
        }
    }
}

fn tree_target(work: &Utf8Path) -> Utf8PathBuf {
    work.join("tests-target")
}

/// Finds and locks a folder for the test tree.
///
/// - The folder is outside the project, so that a test which searches upwards does not find the real files.
/// - Its path is short, because the path of a socket in it must be short.
/// - Its path is the same in each run, because it is compiled into the test programs.
fn claim_tree_base(workspace: &Workspace, work: &Utf8Path) -> Result<(Utf8PathBuf, File)> {
    // Unlike `/tmp`, `/var/tmp` is hardly ever kept in memory. A tree inside the workspace would be copied into itself.
    let outside = temporary_folders("/var/tmp").into_iter().find(|folder| !folder.starts_with(workspace.root()));
    let parent = outside.unwrap_or(work.to_owned());
    let claim = |attempt: usize| {
        let digest = blake3::hash(format!("{work}{attempt}").as_bytes()).to_hex();
        let base = parent.join(format!("fc{}", &digest[..6]));
        create_private_folder(base.as_ref()).ok()?;
        let lock = File::create(base.join(".fitcheck-lock")).ok()?;
        lock.try_lock().ok()?;
        Some((base, lock))
    };
    (0..NAMES_TRIED).find_map(claim).with_context(|| format!("could not create a folder in {parent}"))
}
