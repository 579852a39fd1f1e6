//! Brings a copy of the workspace up to date.
//!
//! The pass goes through the original and the copy side by side, because it must also remove what only the copy has.
//! Throughout this file, `from` is a path in the user's workspace, and `to` is the same path in the copy.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fitcheck_sandbox::files::{Stamp, is_link_to, link, mode, open_up, remove_all, touch};

use super::{Contents, Replacements, TARGET, WorkspaceCopy};
use crate::project::ToolFolder;
use crate::project::outputs::{holds_build_output, is_target_folder, link_products};

/// The files that are known to have been right earlier in this run, by their paths in the copy.
pub type CopiedFiles = HashMap<PathBuf, Stamps>;

/// The stamps that a file and its copy had when they were equal. While both stamps hold, neither file needs reading.
#[derive(PartialEq)]
pub struct Stamps {
    original: Stamp,
    copy: Stamp,
}

impl Stamps {
    fn of(original: &Metadata, copy: &Metadata) -> Self {
        Self { original: Stamp::of(original), copy: Stamp::of(copy) }
    }
}

pub struct SyncPass<'a> {
    copy: &'a WorkspaceCopy,
    /// The new text of some files, by their absolute paths in the user's workspace.
    replacements: BTreeMap<PathBuf, &'a str>,
    copied: &'a mut CopiedFiles,
    linked: Vec<PathBuf>,
    /// The user's own links, as `(target, to)`. They are made after all files, because Windows needs a target to exist.
    pending_links: Vec<(PathBuf, PathBuf)>,
    /// The folders, as `(from, to)`, inner ones first. Their modes are set last,
    /// because a mode may forbid adding a link.
    pending_modes: Vec<(PathBuf, PathBuf)>,
    has_changed: bool,
}

impl<'a> SyncPass<'a> {
    pub fn new(copy: &'a WorkspaceCopy, replacements: &Replacements<'a>, copied: &'a mut CopiedFiles) -> Self {
        let replacements = replacements.iter().map(|(path, text)| (copy.original.join(path).into(), *text)).collect();
        Self {
            copy,
            replacements,
            copied,
            linked: copy.linked(),
            pending_links: Vec::new(),
            pending_modes: Vec::new(),
            has_changed: false,
        }
    }

    /// Returns whether anything had to change.
    pub fn run(mut self) -> Result<bool> {
        let WorkspaceCopy { original, root, contents, .. } = self.copy;
        self.sync_folder(original.as_ref(), root.as_ref())?;
        if let Contents::Copies { target } = contents {
            self.sync_target_folder(original.join(TARGET).as_ref(), target.as_ref())?;
            self.link(target.as_ref(), root.join(TARGET).as_ref())?;
        }
        for (target, to) in std::mem::take(&mut self.pending_links) {
            if_accessible(self.link(&target, &to)).with_context(|| format!("could not create {}", to.display()))?;
        }
        for (from, to) in &self.pending_modes {
            self.copy_mode(from, to)?;
        }
        Ok(self.has_changed)
    }

    fn sync_folder(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.make_folder(to)?;
        let mut names: HashSet<OsString> = HashSet::new();
        for entry in if_accessible(fs::read_dir(from))?.into_iter().flatten() {
            let name = entry?.file_name();
            let from = from.join(&name);
            self.sync_entry(&from, &to.join(&name)).with_context(|| format!("could not copy {}", from.display()))?;
            names.insert(name);
        }
        for entry in fs::read_dir(to)? {
            let name = entry?.file_name();
            let from = from.join(&name);
            if !names.contains(&name) && !self.is_output(&from) && !self.is_tests_target(&from) {
                self.remove(&to.join(name))?;
            }
        }
        self.pending_modes.push((from.to_owned(), to.to_owned()));
        Ok(())
    }

    /// Syncs a folder that cargo builds into.
    ///
    /// A test may use a file that the user's scripts put there, so those files are copied. Build output is not copied,
    /// and the build output in the copy is not cleared.
    fn sync_target_folder(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.make_folder(to)?;
        let entries = [from, to].into_iter().flat_map(fs::read_dir).flatten().flatten();
        let names: HashSet<OsString> = entries.map(|entry| entry.file_name()).collect();
        for name in names {
            let (from, to) = (from.join(&name), to.join(&name));
            if holds_build_output(&from) || holds_build_output(&to) || self.is_output(&from) {
                link_products(&from, &to, &self.copy.programs)?;
            } else if from.symlink_metadata().is_ok() {
                self.sync_entry(&from, &to).with_context(|| format!("could not copy {}", from.display()))?;
            } else {
                self.remove(&to)?;
            }
        }
        Ok(())
    }

    /// Syncs one file, folder or link. The first rule that fits decides how.
    fn sync_entry(&mut self, from: &Path, to: &Path) -> Result<()> {
        let Some(metadata) = if_accessible(from.symlink_metadata())? else { return Ok(()) };
        let is_for_tests = self.copy.is_for_tests();
        if let Some(&text) = self.replacements.get(from) {
            self.write_replacement(from, to, text)?;
        } else if self.holds_replacement(from) {
            // This must become a real folder even if it is a link, or the replacement would overwrite the user's file.
            self.sync_folder(from, to)?;
        } else if self.is_tests_target(from) {
            // `run` makes this entry, as a link.
        } else if self.is_output(from) && is_for_tests {
            fs::create_dir_all(to)?;
        } else if self.is_output(from) {
            self.link(from, to)?;
        } else if metadata.is_symlink() {
            self.pending_links.push((self.target_in_copy(fs::read_link(from)?), to.to_owned()));
        } else if metadata.is_dir() && is_for_tests && is_target_folder(from) {
            self.sync_target_folder(from, to)?;
        } else if ToolFolder::of_entry(from, &metadata).is_some() || self.linked.iter().any(|path| path == from) {
            self.link(from, to)?;
        } else if metadata.is_dir() {
            self.sync_folder(from, to)?;
        } else if !is_for_tests && from.extension().is_none_or(|extension| extension != "rs") {
            self.link(from, to)?;
        } else if metadata.is_file() {
            self.copy_file(from, &metadata, to)?;
        }
        Ok(())
    }

    /// Whether any replaced file lies below `folder`. In sorted order, such a file would come right after the folder.
    fn holds_replacement(&self, folder: &Path) -> bool {
        self.replacements.range(folder.to_owned()..).next().is_some_and(|(path, _)| path.starts_with(folder))
    }

    /// The target for the copy of a link. An absolute target in the workspace moves to the copy, and any other stays.
    fn target_in_copy(&self, target: PathBuf) -> PathBuf {
        match target.strip_prefix(&self.copy.original) {
            Ok(relative) => self.copy.root.as_std_path().join(relative),
            Err(_) => target,
        }
    }

    fn write_replacement(&mut self, from: &Path, to: &Path, text: &str) -> Result<()> {
        let is_current = to.symlink_metadata().is_ok_and(|old| old.is_file()) && fs::read(to)? == text.as_bytes();
        if !is_current {
            self.remove(to)?;
            fs::write(to, text)?;
            self.copy_mode(from, to)?;
        }
        Ok(())
    }

    fn copy_file(&mut self, from: &Path, original: &Metadata, to: &Path) -> io::Result<()> {
        let is_current = to.symlink_metadata().is_ok_and(|old| match self.copied.get(to) {
            Some(stamps) => *stamps == Stamps::of(original, &old),
            None => {
                old.is_file() && mode(&old) == mode(original) && old.len() == original.len() && same_bytes(from, to)
            }
        });
        if !is_current {
            self.remove(to)?;
            if if_accessible(fs::copy(from, to))?.is_none() {
                return Ok(());
            }
            // Outside Linux, a copy keeps its original's time. Cargo would then not notice that a mutant is gone.
            if !self.copy.is_for_tests() {
                touch(to)?;
            }
        }
        self.copied.insert(to.to_owned(), Stamps::of(original, &to.symlink_metadata()?));
        Ok(())
    }

    /// Gives `to` the permissions of `from`, because a test may rely on a folder that it cannot write to.
    /// The compiler's copies need no permissions.
    fn copy_mode(&self, from: &Path, to: &Path) -> Result<()> {
        if cfg!(unix)
            && self.copy.is_for_tests()
            && from != self.copy.original
            && let Some(original) = if_accessible(from.metadata())?
            && original.permissions() != to.metadata()?.permissions()
        {
            fs::set_permissions(to, original.permissions())?;
        }
        Ok(())
    }

    /// Makes sure that `to` is a real folder that this process can list and write to.
    fn make_folder(&mut self, to: &Path) -> io::Result<()> {
        match to.symlink_metadata() {
            Ok(old) if old.is_dir() && mode(&old) & 0o700 == 0o700 => Ok(()),
            Ok(old) if old.is_dir() => open_up(to),
            _ => {
                self.remove(to)?;
                fs::create_dir_all(to)
            }
        }
    }

    fn link(&mut self, target: &Path, to: &Path) -> io::Result<()> {
        if is_link_to(target, to) {
            return Ok(());
        }
        self.remove(to)?;
        link(target, to)
    }

    /// Clears a path, which need not exist. Whatever replaces an entry calls this first, so this notes the change.
    fn remove(&mut self, to: &Path) -> io::Result<()> {
        self.has_changed = true;
        remove_all(to)
    }

    fn is_output(&self, from: &Path) -> bool {
        self.copy.outputs.iter().any(|output| output == from)
    }

    /// Whether `from` is the workspace's folder `target`, and this is the tests' copy, in which that folder is a link.
    fn is_tests_target(&self, from: &Path) -> bool {
        self.copy.is_for_tests() && from == self.copy.original.join(TARGET)
    }
}

/// Turns "not allowed" and "not found" into `None`. The copy can do without such a file:
/// tests could not read it either.
fn if_accessible<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

fn same_bytes(a: &Path, b: &Path) -> bool {
    let digest = |path| io::Result::Ok(blake3::Hasher::new().update_reader(fs::File::open(path)?)?.finalize());
    matches!((digest(a), digest(b)), (Ok(a), Ok(b)) if a == b)
}
