//! Keeps a run's facts on disk. The next run reuses them if nothing that the tests are built from, or read, has changed.

mod fingerprint;
mod inputs;
mod outside;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use fingerprint::Digests;
pub use fingerprint::Fingerprint;
use fitcheck_judge::{MutantKey, Store};
use fitcheck_sandbox::files::{real, touch, write_whole};
pub use inputs::digest_of_inputs;
use outside::{Access, PathState};
use serde::{Deserialize, Serialize};

use super::state::SuiteSummary;
use crate::measure::harness::Reads;
use crate::text::count;

/// The name of each cache file starts with this. Runs with different options have different files.
const FILE_PREFIX: &str = "cache-";

/// The contents of a cache file. The file's first line is a checksum of the rest, which is this as JSON.
#[derive(Serialize, Deserialize)]
pub struct StoredRun<'a> {
    pub store: Cow<'a, Store>,
    pub origin: Origin,
    suite: Cow<'a, SuiteSummary>,
    digests: Digests,
    /// The paths outside the fingerprint that the run used, each as it was then.
    outside: Vec<(PathBuf, Access, PathState)>,
    /// Why the verdicts may not be used again, if that is so. They are still kept as evidence.
    obstacle_to_reuse: Option<String>,
}

/// How a run was started.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    /// The current folder.
    pub folder: PathBuf,
    /// See [`Goal::flags`](super::Goal::flags).
    pub flags: Vec<String>,
    pub sources_digest: String,
}

#[derive(Clone)]
pub struct Cache {
    path: Utf8PathBuf,
    pub origin: Origin,
    /// The project as it was when the run began.
    fingerprint: Arc<Fingerprint>,
    outside: BTreeMap<(PathBuf, Access), PathState>,
    obstacle_to_reuse: Option<String>,
    file: CacheFile,
}

/// How the run in the cache's file relates to this run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CacheFile {
    /// The file is missing, or its facts still hold.
    Current,
    /// Something has changed since the file was written. This run replaces the file.
    Outdated,
    /// The file is outdated, but stays as it is.
    Kept,
}

/// The runs that are stored in a work folder, the latest first.
pub fn stored_runs(work: &Utf8Path) -> impl Iterator<Item = StoredRun<'static>> {
    let entries = work.read_dir_utf8().into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.filter(|entry| entry.file_name().starts_with(FILE_PREFIX)).collect();
    files.sort_by_cached_key(|entry| Reverse(entry.metadata().and_then(|metadata| metadata.modified()).ok()));
    files.into_iter().filter_map(|entry| StoredRun::read(entry.path()).ok())
}

impl StoredRun<'_> {
    /// The error completes "No verdict is reused, because …".
    fn read(path: &Utf8Path) -> Result<Self, &'static str> {
        let text = fs::read_to_string(path).or(Err("no run with the same options is stored"))?;
        match text.split_once('\n') {
            Some((checksum, json)) if checksum == blake3::hash(json.as_bytes()).to_string() => {
                serde_json::from_str(json).or(Err("the cache is from another version of fitcheck"))
            }
            _ => Err("the cache is damaged"),
        }
    }

    /// The first thing that may have changed since this run. The text completes "No verdict is reused, because …".
    fn find_change(&self, now: &Fingerprint) -> Option<String> {
        if let Some(obstacle) = &self.obstacle_to_reuse {
            return Some(format!("in the last run, {obstacle}"));
        }
        if let Some(change) = now.change_since(&self.digests) {
            return Some(change);
        }
        let (path, ..) = self.outside.iter().find(|(path, access, then)| PathState::of(path, *access) != *then)?;
        Some(format!("{} has changed, and the build or a test uses it", path.display()))
    }
}

impl Cache {
    /// `options` is a text that holds every option which can change a verdict.
    pub fn new(work: &Utf8Path, options: &str, fingerprint: Fingerprint, origin: Origin) -> Self {
        let path = work.join(format!("{FILE_PREFIX}{}", &blake3::hash(options.as_bytes()).to_hex()[..8]));
        Self {
            path,
            origin,
            fingerprint: Arc::new(fingerprint),
            outside: BTreeMap::new(),
            obstacle_to_reuse: None,
            file: CacheFile::Current,
        }
    }

    /// Reads the facts that still hold. `exists` says which mutants the project has now.
    pub fn load(&mut self, exists: impl Fn(&MutantKey) -> bool) -> (Store, Arc<SuiteSummary>) {
        let stored = match StoredRun::read(&self.path) {
            Ok(stored) => stored,
            Err(cause) => {
                log::debug!("No verdict is reused, because {cause}");
                return Default::default();
            }
        };
        let change = stored.find_change(&self.fingerprint);
        let mut store = stored.store.into_owned();
        if let Some(change) = change {
            log::debug!("No verdict is reused, because {change}");
            self.file = CacheFile::Outdated;
            store.forget_all(exists);
            return (store, Arc::default());
        }
        // `why` answers from the run whose file is the newest, and a run that reuses everything writes nothing.
        let _ = touch(self.path.as_ref());
        let forgotten = store.forget_what_the_date_can_change();
        if forgotten > 0 {
            log::debug!("A test asks for the date, which rules out the reuse of {}", count(forgotten, "verdict"));
        }
        // The paths that earlier runs' mutants read still count, for as long as their verdicts do.
        self.outside = stored.outside.into_iter().map(|(path, access, state)| ((path, access), state)).collect();
        (store, Arc::new(stored.suite.into_owned()))
    }

    /// Keeps this run from replacing an outdated one. A run of one mutant must not erase the evidence on all others.
    pub fn keep_outdated_run(&mut self) {
        if self.file == CacheFile::Outdated {
            self.file = CacheFile::Kept;
        }
    }

    /// Notes paths that the verdicts depend on. Only those that the fingerprint does not cover need to be kept.
    pub fn add_inputs(&mut self, Reads { files, folders }: Reads) {
        let read_files = files.into_iter().map(|path| (path, Access::Read));
        let found_folders = folders.into_iter().map(|path| (path, Access::FoundFolder));
        for key in read_files.chain(found_folders) {
            if self.obstacle_to_reuse.is_some() || self.outside.contains_key(&key) {
                continue;
            }
            let (path, access) = &key;
            let leads_outside = || real(path).is_ok_and(|real_path| self.fingerprint.is_outside(&real_path));
            if !self.fingerprint.is_outside(path) && !leads_outside() {
                continue;
            }
            let state = PathState::of(path, *access);
            // A file that has changed during the run may have been read as it was before.
            if state.stamp.is_some_and(|stamp| !self.fingerprint.is_newer_than(stamp)) {
                self.forbid_reuse(format!("{} changed while the tests used it", path.display()));
            } else {
                self.outside.insert(key, state);
            }
        }
    }

    /// `obstacle` says what the verdicts may depend on that the cache cannot check.
    pub fn forbid_reuse(&mut self, obstacle: String) {
        self.obstacle_to_reuse.get_or_insert(obstacle);
        self.outside.clear();
    }

    pub fn obstacle_to_reuse(&self) -> Option<String> {
        if self.obstacle_to_reuse.is_none() && !self.fingerprint.is_current() {
            // Some results may be from the old files, and some from the new ones.
            return Some("a file of the workspace was written during the run".to_owned());
        }
        self.obstacle_to_reuse.clone()
    }

    pub fn save(&self, store: &Store, suite: &SuiteSummary) -> Result<()> {
        if self.file == CacheFile::Kept {
            return Ok(());
        }
        let json = serde_json::to_string(&StoredRun {
            store: Cow::Borrowed(store),
            origin: self.origin.clone(),
            suite: Cow::Borrowed(suite),
            digests: self.fingerprint.digests.clone(),
            outside: self
                .outside
                .iter()
                .map(|((path, access), state)| (path.clone(), *access, state.clone()))
                .collect(),
            obstacle_to_reuse: self.obstacle_to_reuse(),
        })?;
        write_whole(&self.path, format!("{}\n{json}", blake3::hash(json.as_bytes())))
    }
}
