//! A copy of the workspace that is cheap to bring up to date, and in which some files can be replaced.
//!
//! fitcheck never edits the user's files. The compiler reads a copy that holds the mutated source, and tests run in
//! another copy that holds the source as the user wrote it.

mod sync;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use fitcheck_sandbox::files::{is_link_to, link, real, remove_all};
use sync::{CopiedFiles, SyncPass};

use super::Workspace;

/// On Windows, a larger file beside the workspace is left out of the copy. See [`link_neighbour`].
const LARGEST_NEIGHBOUR_BYTES: u64 = 1 << 20;
/// The folder in the workspace's root in which tests look for build output.
const TARGET: &str = "target";

/// The new text of some files, by their paths from the workspace's root.
pub type Replacements<'a> = BTreeMap<&'a Utf8Path, &'a str>;

/// What a copy holds in place of each of the user's files.
#[derive(Clone, PartialEq, Eq)]
pub enum Contents {
    /// Each file is a real copy. This is for tests, which may write to any file.
    Copies {
        /// The copy's folder `target` is a link to this folder.
        target: Utf8PathBuf,
    },
    /// Each `.rs` file is a real copy, and every other file is a link. This is for the compiler, which only reads.
    Links,
}

pub struct WorkspaceCopy {
    /// The root of the user's workspace.
    original: Utf8PathBuf,
    base: Utf8PathBuf,
    root: Utf8PathBuf,
    contents: Contents,
    /// The user's folders of build output. They are not copied, and their places in the copy are not cleared.
    outputs: Vec<Utf8PathBuf>,
    /// The names of the workspace's binaries.
    programs: Vec<String>,
    /// The user's [bulky](super::bulky) paths that the copy only links to.
    linked: Mutex<Vec<PathBuf>>,
    copied: Mutex<CopiedFiles>,
}

impl WorkspaceCopy {
    /// Describes a copy under `base`, without writing anything yet.
    ///
    /// The copy repeats the workspace's whole path: `/home/me/app` is copied to `BASE/home/me/app`. That leaves room
    /// for links to the workspace's neighbours, so that a path such as `../shared` works from the copy too.
    pub fn new(workspace: &Workspace, base: &Utf8Path, contents: Contents) -> Self {
        let original = workspace.root().to_owned();
        let names = original.components().filter(|part| matches!(part, Utf8Component::Normal(_)));
        let root = base.join(names.collect::<Utf8PathBuf>());
        let outputs = vec![workspace.target_dir().to_owned(), workspace.build_dir().to_owned()];
        let programs = workspace.targets().filter(|target| target.is_bin()).map(|target| target.name.clone()).collect();
        Self {
            original,
            base: base.to_owned(),
            root,
            contents,
            outputs,
            programs,
            linked: Mutex::new(workspace.bulky().to_vec()),
            copied: Mutex::default(),
        }
    }

    /// The folder that stands for the root of the file system.
    pub fn base(&self) -> &Utf8Path {
        &self.base
    }

    /// The folder that stands for the root of the workspace.
    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// Turns a path in the user's workspace into the same path in the copy. Any other path is returned unchanged.
    pub fn locate(&self, original: &Utf8Path) -> Utf8PathBuf {
        match original.strip_prefix(&self.original) {
            Ok(relative) => self.root.components().chain(relative.components()).collect(),
            Err(_) => original.to_owned(),
        }
    }

    /// Turns a path in or around the copy into the user's path that it stands for.
    /// Any other path is returned unchanged.
    pub fn original_of(&self, path: &Path) -> PathBuf {
        if let Contents::Copies { target } = &self.contents
            && let Ok(relative) = path.strip_prefix(target)
        {
            return self.original.as_std_path().join(TARGET).join(relative);
        }
        for (copy, original) in self.root.ancestors().zip(self.original.ancestors()) {
            if let Ok(relative) = path.strip_prefix(copy) {
                return original.as_std_path().join(relative);
            }
        }
        path.to_owned()
    }

    /// Makes the copy, or repairs an existing copy. Returns whether anything had to change.
    pub fn create(&self) -> Result<bool> {
        self.prepare()?;
        self.sync(&Replacements::new())
    }

    /// Makes the copy's root folder, and links to the neighbours of the workspace and of each folder above it.
    pub fn prepare(&self) -> Result<()> {
        fs::create_dir_all(&self.root).with_context(|| format!("could not create {}", self.root))?;
        // If the way to the copy led through a link, then writing to the copy could change the user's real files.
        ensure!(real(&self.root)? == self.root, "a link stands on the way to {}: delete {}", self.root, self.base);
        for (original, copy) in self.original.ancestors().zip(self.root.ancestors()).skip(1) {
            for entry in original.read_dir().into_iter().flatten().flatten() {
                let neighbour = entry.path();
                if let Err(error) = link_neighbour(&neighbour, &copy.as_std_path().join(entry.file_name())) {
                    log::debug!("The copy of the workspace has no link to {}: {error}.", neighbour.display());
                }
            }
        }
        Ok(())
    }

    /// Makes the copy equal to the workspace, except for `replacements`. Returns whether anything had to change.
    ///
    /// A file that is already right is not written, so that cargo does not build it again.
    pub fn sync(&self, replacements: &Replacements) -> Result<bool> {
        let mut copied = self.copied.lock().unwrap_or_else(PoisonError::into_inner);
        SyncPass::new(self, replacements, &mut copied).run()
    }

    /// The bulky paths that the copy only links to, as the user's workspace has them.
    pub fn linked(&self) -> Vec<PathBuf> {
        self.linked.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Has the next sync make real copies of these bulky paths.
    pub fn stop_linking(&self, paths: &[PathBuf]) {
        self.linked.lock().unwrap_or_else(PoisonError::into_inner).retain(|path| !paths.contains(path));
    }

    fn is_for_tests(&self) -> bool {
        self.contents != Contents::Links
    }
}

/// Makes `name` a link to `neighbour`. An existing folder at `name` is kept, because it leads to the copy itself.
fn link_neighbour(neighbour: &Path, name: &Path) -> io::Result<()> {
    // On Windows, `link` copies a file. The file may be large, and in the home folder or above it may be a secret.
    let is_at_or_above_home =
        || std::env::home_dir().zip(neighbour.parent()).is_some_and(|(home, folder)| home.starts_with(folder));
    let is_left_out = cfg!(windows)
        && neighbour.is_file()
        && (is_at_or_above_home() || neighbour.metadata()?.len() > LARGEST_NEIGHBOUR_BYTES);
    let is_in_place = name.symlink_metadata().is_ok_and(|old| !old.is_file() || is_link_to(neighbour, name));
    if is_in_place || is_left_out {
        return Ok(());
    }
    remove_all(name)?;
    link(neighbour, name)
}
