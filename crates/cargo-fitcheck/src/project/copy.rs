//! A copy of the workspace that is cheap to bring up to date, with some files replaced.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use fitcheck_sandbox::files::{Stamp, is_link_to, link, mode, open_up, real, remove_all, touch};

use super::outputs::{holds_build_output, is_target_folder, link_products};
use super::{ToolFolder, Workspace};

const LARGEST_NEIGHBOUR_BYTES: u64 = 1 << 20;
const TARGET: &str = "target";

/// Files to replace, by their path in the workspace.
pub type Replacements<'a> = BTreeMap<&'a Utf8Path, &'a str>;

#[derive(Clone, PartialEq, Eq)]
pub enum Contents {
    /// For tests, which may write. The copy's folder `target` is a link to this one.
    Copies { target: Utf8PathBuf },
    /// For the compiler, which only reads.
    Links,
}

pub struct WorkspaceCopy {
    original: Utf8PathBuf,
    base: Utf8PathBuf,
    root: Utf8PathBuf,
    contents: Contents,
    /// Build output, which is neither copied nor cleared.
    outputs: Vec<Utf8PathBuf>,
    /// The names of the workspace's binaries.
    programs: Vec<String>,
    /// For each copy made in this run, the stamps of its original and of itself.
    copied: Mutex<HashMap<PathBuf, (Stamp, Stamp)>>,
}

impl WorkspaceCopy {
    /// The copy keeps its whole path under `base`, so that `../` finds what it finds from the original.
    pub fn new(workspace: &Workspace, base: &Utf8Path, contents: Contents) -> Self {
        let original = workspace.root().to_owned();
        let root = base
            .join(original.components().filter(|it| matches!(it, Utf8Component::Normal(_))).collect::<Utf8PathBuf>());
        let outputs = vec![workspace.target_dir().to_owned(), workspace.build_dir().to_owned()];
        let targets = workspace.members().iter().flat_map(|package| &package.targets);
        let programs = targets.filter(|target| target.is_bin()).map(|target| target.name.clone()).collect();
        Self { original, base: base.to_owned(), root, contents, outputs, programs, copied: Mutex::default() }
    }

    pub fn base(&self) -> &Utf8Path {
        &self.base
    }

    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// Where a path of the workspace is in the copy. Other paths stay as they are.
    pub fn locate(&self, original: &Utf8Path) -> Utf8PathBuf {
        match original.strip_prefix(&self.original) {
            Ok(relative) => self.root.components().chain(relative.components()).collect(),
            Err(_) => original.to_owned(),
        }
    }

    /// The path that one in the copy stands for. Other paths stay as they are.
    pub fn original_of(&self, path: &Path) -> PathBuf {
        if let Contents::Copies { target } = &self.contents
            && let Ok(relative) = path.strip_prefix(target)
        {
            return self.original.as_std_path().join(TARGET).join(relative);
        }
        let mut folders = self.root.ancestors().zip(self.original.ancestors());
        let original = folders.find_map(|(copy, it)| Some(it.as_std_path().join(path.strip_prefix(copy).ok()?)));
        original.unwrap_or_else(|| path.to_owned())
    }

    /// Makes the copy, or repairs it, and says whether anything changed.
    pub fn create(&self) -> Result<bool> {
        self.prepare()?;
        self.sync(&Replacements::new())
    }

    /// Makes the copy's folder, and links to everything that stands beside the workspace and its ancestors.
    pub fn prepare(&self) -> Result<()> {
        fs::create_dir_all(&self.root).with_context(|| format!("could not create {}", self.root))?;
        // Through a link, we would be editing someone's real files.
        ensure!(real(&self.root)? == self.root, "a link stands on the way to {}: delete {}", self.root, self.base);
        for (original, copy) in self.original.ancestors().zip(self.root.ancestors()).skip(1) {
            for entry in original.read_dir().into_iter().flatten().flatten() {
                let _ = link_neighbour(&entry.path(), &copy.as_std_path().join(entry.file_name()));
            }
        }
        Ok(())
    }

    /// Makes the copy equal to the workspace but for `replacements`, and says whether anything changed.
    ///
    /// A file that is right already is left alone, so that cargo does not build it again.
    pub fn sync(&self, replacements: &Replacements) -> Result<bool> {
        let replacements = replacements.iter().map(|(path, text)| (self.original.join(path).into(), *text)).collect();
        let mut copied = self.copied.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let mut pass = Pass {
            mirror: self,
            replacements,
            copied: &mut copied,
            links: Vec::new(),
            folders: Vec::new(),
            changed: false,
        };
        pass.folder(self.original.as_ref(), self.root.as_ref())?;
        if let Contents::Copies { target } = &self.contents {
            pass.target_folder(self.original.join(TARGET).as_ref(), target.as_ref())?;
            pass.link(target.as_ref(), self.root.join(TARGET).as_ref())?;
        }
        for (target, name) in std::mem::take(&mut pass.links) {
            readable(pass.link(&target, &name)).with_context(|| format!("could not create {}", name.display()))?;
        }
        for (from, to) in std::mem::take(&mut pass.folders) {
            pass.keep_mode(&from, &to)?;
        }
        Ok(pass.changed)
    }
}

struct Pass<'a> {
    mirror: &'a WorkspaceCopy,
    replacements: BTreeMap<PathBuf, &'a str>,
    copied: &'a mut HashMap<PathBuf, (Stamp, Stamp)>,
    /// They are made last, since Windows needs their targets to be there.
    links: Vec<(PathBuf, PathBuf)>,
    /// They get their modes after that, inner ones first, since a mode may forbid adding a link.
    folders: Vec<(PathBuf, PathBuf)>,
    changed: bool,
}

impl Pass<'_> {
    fn folder(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.make_folder(to)?;
        let mut names: HashSet<OsString> = HashSet::new();
        for entry in readable(fs::read_dir(from))?.into_iter().flatten() {
            let name = entry?.file_name();
            let from = from.join(&name);
            self.entry(&from, &to.join(&name)).with_context(|| format!("could not copy {}", from.display()))?;
            names.insert(name);
        }
        for entry in fs::read_dir(to)? {
            let name = entry?.file_name();
            let original = from.join(&name);
            if !names.contains(&name) && !self.is_output(&original) && !self.is_tests_target(&original) {
                self.remove(&to.join(name))?;
            }
        }
        self.folders.push((from.to_owned(), to.to_owned()));
        Ok(())
    }

    /// A test may rely on a folder that it cannot write to. The compiler's copies need no modes.
    fn keep_mode(&self, from: &Path, to: &Path) -> Result<()> {
        if cfg!(unix)
            && self.mirror.contents != Contents::Links
            && from != self.mirror.original
            && let Some(original) = readable(from.metadata())?
            && original.permissions() != to.metadata()?.permissions()
        {
            fs::set_permissions(to, original.permissions())?;
        }
        Ok(())
    }

    /// Tests may use what a script has put into `target`, so that is copied. Build output is neither copied nor cleared.
    fn target_folder(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.make_folder(to)?;
        let entries = [from, to].into_iter().flat_map(fs::read_dir).flatten().flatten();
        for name in entries.map(|entry| entry.file_name()).collect::<HashSet<_>>() {
            let (from, to) = (from.join(&name), to.join(&name));
            if holds_build_output(&from) || holds_build_output(&to) || self.is_output(&from) {
                link_products(&from, &to, &self.mirror.programs)?;
            } else if from.symlink_metadata().is_ok() {
                self.entry(&from, &to).with_context(|| format!("could not copy {}", from.display()))?;
            } else {
                self.remove(&to)?;
            }
        }
        Ok(())
    }

    fn entry(&mut self, from: &Path, to: &Path) -> Result<()> {
        let Some(metadata) = readable(from.symlink_metadata())? else { return Ok(()) };
        let holds_replacement =
            self.replacements.range(from.to_owned()..).next().is_some_and(|(path, _)| path.starts_with(from));
        if let Some(&text) = self.replacements.get(from) {
            if !(to.symlink_metadata().is_ok_and(|old| old.is_file()) && fs::read(to)? == text.as_bytes()) {
                self.remove(to).and_then(|()| fs::write(to, text))?;
                self.keep_mode(from, to)?;
            }
        } else if holds_replacement {
            self.folder(from, to)?;
        } else if self.is_tests_target(from) {
            // `sync` makes this one.
        } else if self.is_output(from) && self.mirror.contents == Contents::Links {
            self.link(from, to)?;
        } else if self.is_output(from) {
            fs::create_dir_all(to)?;
        } else if metadata.is_symlink() {
            let target = fs::read_link(from)?;
            let inside =
                target.strip_prefix(&self.mirror.original).map(|rest| self.mirror.root.as_std_path().join(rest));
            self.links.push((inside.unwrap_or(target), to.to_owned()));
        } else if metadata.is_dir() && self.mirror.contents != Contents::Links && is_target_folder(from) {
            self.target_folder(from, to)?;
        } else if ToolFolder::of_entry(from, &metadata).is_some() {
            self.link(from, to)?;
        } else if metadata.is_dir() {
            self.folder(from, to)?;
        } else if self.mirror.contents == Contents::Links && from.extension().is_none_or(|extension| extension != "rs")
        {
            self.link(from, to)?;
        } else if metadata.is_file() {
            self.copy(from, &metadata, to)?;
        }
        Ok(())
    }

    fn copy(&mut self, from: &Path, original: &Metadata, to: &Path) -> io::Result<()> {
        let current = to.symlink_metadata().is_ok_and(|old| match self.copied.get(to) {
            Some(&stamps) => stamps == (Stamp::of(original), Stamp::of(&old)),
            None => {
                old.is_file() && mode(&old) == mode(original) && old.len() == original.len() && same_bytes(from, to)
            }
        });
        if !current {
            self.remove(to)?;
            if readable(fs::copy(from, to))?.is_none() {
                return Ok(());
            }
            // Outside Linux a copy keeps the old time, and cargo would not see that a mutant is gone.
            if self.mirror.contents == Contents::Links {
                touch(to)?;
            }
        }
        self.copied.insert(to.to_owned(), (Stamp::of(original), Stamp::of(&to.symlink_metadata()?)));
        Ok(())
    }

    fn make_folder(&mut self, to: &Path) -> io::Result<()> {
        match to.symlink_metadata() {
            Ok(old) if old.is_dir() && mode(&old) & 0o700 == 0o700 => Ok(()),
            Ok(old) if old.is_dir() => open_up(to),
            _ => self.remove(to).and_then(|()| fs::create_dir_all(to)),
        }
    }

    fn link(&mut self, target: &Path, to: &Path) -> io::Result<()> {
        if is_link_to(target, to) {
            return Ok(());
        }
        self.remove(to).and_then(|()| link(target, to))
    }

    fn remove(&mut self, path: &Path) -> io::Result<()> {
        self.changed = true;
        remove_all(path)
    }

    fn is_output(&self, path: &Path) -> bool {
        self.mirror.outputs.iter().any(|output| output == path)
    }

    fn is_tests_target(&self, path: &Path) -> bool {
        self.mirror.contents != Contents::Links && path == self.mirror.original.join(TARGET)
    }
}

/// Leaves the folder that leads to the copy as it is.
fn link_neighbour(target: &Path, name: &Path) -> io::Result<()> {
    // Windows would copy a file. It may be large, and in the home folder it may be a secret.
    let is_at_home =
        || std::env::home_dir().zip(target.parent()).is_some_and(|(home, folder)| home.starts_with(folder));
    let is_left_out =
        cfg!(windows) && target.is_file() && (is_at_home() || target.metadata()?.len() > LARGEST_NEIGHBOUR_BYTES);
    match name.symlink_metadata() {
        Ok(old) if !old.is_file() || is_link_to(target, name) => Ok(()),
        _ if is_left_out => Ok(()),
        _ => remove_all(name).and_then(|()| link(target, name)),
    }
}

/// What we may not read, or what has just gone, the tests cannot read either.
fn readable<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

fn same_bytes(a: &Path, b: &Path) -> bool {
    let digest = |path| io::Result::Ok(blake3::Hasher::new().update_reader(fs::File::open(path)?)?.finalize());
    matches!((digest(a), digest(b)), (Ok(a), Ok(b)) if a == b)
}
