//! The cache on disk. Runs with different options have different files, and each run has two.
//!
//! - The *portable* file holds the facts, with no absolute path and no output of any test. It can be taken to another
//!   folder or machine. It is written when a run ends.
//! - The *local* file holds the same facts whole, and what only this machine can know. It is written at each checkpoint.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_judge::{MutantKey, Store};
use fitcheck_sandbox::files::touch;
use fitcheck_source::digest::Digest;
use serde::{Deserialize, Serialize};

use super::checked_file;
use super::input::InputTable;
use super::receipt::Receipt;
use crate::engine::state::SuiteSummary;
use crate::project::Workspace;

const PORTABLE_FOLDER: &str = "fitcheck-cache";
const FILE_PREFIX: &str = "cache-";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Facts {
    pub store: Store,
    pub table: InputTable,
    pub suite: SuiteSummary,
    /// The mutants that were detected when a run without a diff last judged them, each with the name of its detector.
    pub detected: BTreeMap<MutantKey, String>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredRun<'a> {
    pub facts: Cow<'a, Facts>,
    pub local: Cow<'a, LocalFacts>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LocalFacts {
    pub origin: Origin,
    pub receipt: Receipt,
    pub outside_paths: HashMap<Digest, PathBuf>,
    /// The checksum of the portable file that the facts are no older than.
    pub portable_checksum: Option<String>,
}

/// How a run was started.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Origin {
    /// The current folder.
    pub folder: PathBuf,
    /// See [`Goal::flags`](crate::engine::Goal::flags).
    pub flags: Vec<String>,
    pub sources_digest: String,
}

/// The runs that are stored in some work folders, the latest first.
pub fn stored_runs(work_folders: &[Utf8PathBuf]) -> impl Iterator<Item = StoredRun<'static>> + use<> {
    let entries = work_folders.iter().flat_map(|work| work.read_dir_utf8().into_iter().flatten().flatten());
    let mut files: Vec<_> = entries.filter(|entry| entry.file_name().starts_with(FILE_PREFIX)).collect();
    files.sort_by_cached_key(|entry| Reverse(entry.metadata().and_then(|metadata| metadata.modified()).ok()));
    files.into_iter().filter_map(|entry| checked_file::read(entry.path()).ok())
}

#[derive(Clone)]
pub struct CacheFiles {
    portable: Utf8PathBuf,
    local: Utf8PathBuf,
}

impl CacheFiles {
    /// `options` is a digest of every option that can change a verdict.
    pub fn new(workspace: &Workspace, work: &Utf8Path, options: Digest) -> Self {
        let name = format!("{FILE_PREFIX}{:016x}", options.0);
        Self { portable: workspace.users_target_dir().join(PORTABLE_FOLDER).join(&name), local: work.join(name) }
    }

    /// The later of the two files' facts, and the local facts in any case. The error completes "No verdict is reused,
    /// because …".
    pub fn read(&self) -> Result<(Facts, Option<LocalFacts>), &'static str> {
        let run = checked_file::read::<StoredRun>(&self.local);
        let is_new =
            |checksum: &String| !run.as_ref().is_ok_and(|run| run.local.portable_checksum.as_ref() == Some(checksum));
        if let Ok((checksum, json)) = checked_file::read_text(&self.portable)
            && is_new(&checksum)
            && let Ok(facts) = checked_file::parse(&json)
        {
            let local = run.ok().map(|run| LocalFacts { portable_checksum: Some(checksum), ..run.local.into_owned() });
            return Ok((facts, local));
        }
        // `why` answers from the run whose file is the newest, and a run that reuses everything writes nothing.
        let _ = touch(self.local.as_ref());
        run.map(|run| (run.facts.into_owned(), Some(run.local.into_owned())))
    }

    pub fn portable_checksum(&self) -> Option<String> {
        checked_file::read_text(&self.portable).ok().map(|(checksum, _)| checksum)
    }

    pub fn write_local(&self, facts: &Facts, local: &LocalFacts) -> Result<()> {
        let run = StoredRun { facts: Cow::Borrowed(facts), local: Cow::Borrowed(local) };
        checked_file::write(&self.local, &serde_json::to_string(&run)?).map(drop)
    }

    /// Returns the file's checksum. `without_own_paths` must rid a text of this machine's paths.
    pub fn write_portable(&self, mut facts: Facts, without_own_paths: impl Fn(&str) -> String) -> Result<String> {
        facts.store.withhold_outputs(
            "(The verdict is from the portable cache, which holds no output.\nThe command below shows it.)",
        );
        // A witness must not be altered, so one that spells such a path is left out.
        facts.store.forget_explanations(|_, explanation, _| {
            serde_json::to_string(explanation).is_ok_and(|json| without_own_paths(&json) != json)
        });
        checked_file::write(&self.portable, &without_own_paths(&serde_json::to_string(&facts)?))
    }
}
