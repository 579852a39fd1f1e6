//! Notices when the user saves a file that can matter to the tests.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use camino::Utf8Path;
use fitcheck_sandbox::files::Stamp;
use fitcheck_source::digest::Digest;
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Ignored, ToolFolder};

/// A larger file is compared by its stamp, and not by its contents.
const LARGEST_COMPARED_FILE: u64 = 1 << 20;
/// A save has ended once no file has been touched for this long, since one save may take several writes.
const QUIET_TIME: Duration = Duration::from_millis(30);
/// Some other program may write all the time, so the wait for the end of a save has this limit.
const LONGEST_SAVE: Duration = Duration::from_millis(500);
/// Editors write files whose names end like this while the user types, or for a moment during a save.
const EDITORS_ENDINGS: [&str; 8] = [".swp", ".swx", ".swo", "~", "#", "4913", ".tmp", "___"];

/// A file counts if git does not ignore it, or if the build or a test is known to read it. Writing the same contents
/// again is no save, so a build script that rewrites a file cannot start one run after another.
pub struct Saves {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    root: PathBuf,
    ignored: Ignored,
    /// The paths that fitcheck and cargo write.
    outputs: Vec<PathBuf>,
    known_to_be_read: HashSet<PathBuf>,
    /// Each folder is watched by itself, so that the large folders of other tools cost nothing.
    folders: HashSet<PathBuf>,
    digests: HashMap<PathBuf, Digest>,
}

impl Saves {
    pub fn in_folder(root: &Utf8Path, outputs: Vec<PathBuf>) -> Result<Self> {
        let (sender, events) = channel();
        let mut saves = Self {
            watcher: notify::recommended_watcher(sender).context("could not watch for changes to files")?,
            events,
            root: root.into(),
            ignored: Ignored::around(root),
            outputs,
            known_to_be_read: HashSet::new(),
            folders: HashSet::new(),
            digests: HashMap::new(),
        };
        saves.look_at(root.as_ref(), &mut Vec::new())?;
        Ok(saves)
    }

    /// Also watches these files, wherever they are. Returns those of the new ones that have been written since `start`.
    pub fn add_known_files(&mut self, files: Vec<PathBuf>, start: SystemTime) -> Result<Vec<PathBuf>> {
        let mut saved = Vec::new();
        for file in files {
            let is_new = !self.is_output(&file) && !file.is_dir() && self.known_to_be_read.insert(file.clone());
            // Looking at a file that is watched already would swallow a save that has just been made.
            if is_new && !self.digests.contains_key(&file) {
                if let Some(folder) = file.parent().filter(|folder| folder.is_dir()) {
                    // A folder above the project may be one that the user cannot read.
                    let _ = self.watch(folder);
                }
                self.look_at(&file, &mut Vec::new())?;
                if file.metadata().is_ok_and(|metadata| Stamp::of(&metadata).changed > start) {
                    saved.push(file);
                }
            }
        }
        Ok(saved)
    }

    /// Waits this long for a save to begin, and returns the files that have changed. They may be none.
    pub fn wait(&mut self, time: Duration) -> Result<Vec<PathBuf>> {
        let mut touched = HashSet::new();
        let mut deadline = Instant::now() + time;
        let limit = deadline + LONGEST_SAVE;
        while let Some(left) = deadline.checked_duration_since(Instant::now())
            && let Ok(event) = self.events.recv_timeout(left)
        {
            match event {
                Ok(event) if event.need_rescan() => {
                    touched.extend(self.folders.iter().chain(self.digests.keys()).cloned())
                }
                Ok(Event { kind: EventKind::Access(_), .. }) => {}
                Ok(event) => {
                    touched.extend(event.paths);
                    deadline = limit.min(Instant::now() + QUIET_TIME);
                }
                Err(error) => log::debug!("A change to a file may have been missed: {error}"),
            }
        }
        let mut changed = Vec::new();
        for path in touched {
            self.look_at(&path, &mut changed)?;
        }
        changed.sort();
        Ok(changed)
    }

    /// Brings what is known of a path up to date, and adds to `changed` each file there that differs from before.
    fn look_at(&mut self, path: &Path, changed: &mut Vec<PathBuf>) -> Result<()> {
        let is_folder = path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
        if !self.counts(path, is_folder) {
            return Ok(());
        }
        if is_folder {
            // The folder may have been removed and made again, which ends its watch.
            self.folders.remove(path);
            self.watch(path)?;
            for entry in fs::read_dir(path).into_iter().flatten().flatten() {
                self.look_at(&entry.path(), changed)?;
            }
        } else if let Ok(metadata) = path.metadata() {
            let is_small = metadata.is_file() && metadata.len() <= LARGEST_COMPARED_FILE;
            let digest = if is_small {
                Digest::of(fs::read(path).ok())
            } else {
                Digest::of(format!("{:?}", Stamp::of(&metadata)))
            };
            let before = self.digests.insert(path.to_owned(), digest);
            // The run itself writes the lock file if there is none.
            let is_first_lock_file = before.is_none() && path.ends_with("Cargo.lock");
            if before != Some(digest) && !is_first_lock_file {
                changed.push(path.to_owned());
            }
        } else {
            self.folders.retain(|folder| !folder.starts_with(path));
            changed.extend(self.digests.extract_if(|file, _| file.starts_with(path)).map(|(file, _)| file));
        }
        Ok(())
    }

    fn counts(&mut self, path: &Path, is_folder: bool) -> bool {
        if path == self.root || self.known_to_be_read.contains(path) {
            return true;
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_editors = name.starts_with(".#") || EDITORS_ENDINGS.iter().any(|ending| name.ends_with(ending));
        let is_output = self.is_output(path);
        let mut inside_root = path.ancestors().take_while(|&entry| entry != self.root);
        let is_left_out = |entry: &Path| {
            let is_folder = is_folder || entry != path;
            is_folder && ToolFolder::at(entry).is_some() || self.ignored.has_rule_for(entry, is_folder)
        };
        path.starts_with(&self.root) && !is_editors && !is_output && !inside_root.any(is_left_out)
    }

    fn is_output(&self, path: &Path) -> bool {
        self.outputs.iter().any(|output| path.starts_with(output))
    }

    fn watch(&mut self, folder: &Path) -> Result<()> {
        if !self.folders.insert(folder.to_owned()) {
            return Ok(());
        }
        match self.watcher.watch(folder, RecursiveMode::NonRecursive) {
            Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => {
                Err(error).with_context(|| format!("could not watch {}", folder.display()))
            }
            // The folder is gone again, or cannot be read.
            _ => Ok(()),
        }
    }
}
