//! What earlier runs found, for as long as nothing that the tests are built from or read has changed.

mod fingerprint;
mod inputs;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::files::{Stamp, real, write_whole};
use crate::mutate::Catalog;
use crate::report::Results;
use fingerprint::stamp;

pub use fingerprint::Fingerprint;
pub use inputs::digest_of_inputs;

/// For each mutant's id, the name of the test that last killed it.
pub type LastKillers = BTreeMap<String, String>;

#[derive(Default, Serialize, Deserialize)]
struct Entry {
    /// Empty if the results may not be used again.
    digest: String,
    outside: Vec<(PathBuf, Option<Stamp>)>,
    results: Results,
    last_killers: LastKillers,
}

pub struct Cache {
    path: Utf8PathBuf,
    /// As it was when the run began.
    fingerprint: Fingerprint,
    /// `None` until the run has shown what it reads, and if it cannot.
    outside: Option<Vec<(PathBuf, Option<Stamp>)>>,
    pub last_killers: LastKillers,
}

impl Cache {
    /// With the results that still hold. Runs with other `options` have caches of their own.
    pub fn open(work: &Utf8Path, options: &str, fingerprint: Fingerprint, is_fresh: bool) -> (Self, Results) {
        let path = work.join(format!("cache-{}", &blake3::hash(options.as_bytes()).to_hex()[..8]));
        let read = || {
            let text = fs::read_to_string(&path).ok()?;
            let (_, json) = text
                .split_once('\n')
                .filter(|(checksum, json)| *checksum == blake3::hash(json.as_bytes()).to_string())?;
            serde_json::from_str::<Entry>(json).ok()
        };
        let Entry { digest, outside, results, last_killers } = (!is_fresh).then(read).flatten().unwrap_or_default();
        let holds = digest == fingerprint.digest && outside.iter().all(|(path, then)| stamp(path) == *then);
        let cache = Self { path, fingerprint, outside: holds.then_some(outside), last_killers };
        (cache, if holds { results } else { Results::default() })
    }

    /// The files that the build and the tests read. `None` if they may depend on something else.
    pub fn note_inputs(&mut self, files: Option<BTreeSet<PathBuf>>) {
        // Each stays as it was named, since a link on the way to it may be turned elsewhere.
        let is_outside = |path: &PathBuf| self.fingerprint.is_outside(real(path).as_ref().unwrap_or(path));
        let outside = files.map(|files| files.into_iter().filter(is_outside));
        self.outside = outside.map(|files| files.map(|path| (path.clone(), stamp(&path))).collect());
        // A file that has changed meanwhile may have been read as it was before.
        self.outside.take_if(|files| !files.iter().filter_map(|it| it.1).all(|it| self.fingerprint.is_after(it)));
    }

    pub fn save(&self, results: &Results, catalog: &Catalog) -> Result<()> {
        let mut last_killers = self.last_killers.clone();
        let ids: BTreeSet<&String> = catalog.mutants.iter().map(|mutant| &mutant.id).collect();
        last_killers.retain(|id, _| ids.contains(id));
        for (&mutant, judgement) in &results.judgements {
            last_killers.remove(&catalog[mutant].id);
            last_killers.extend(
                judgement.verdict.killer().map(|test| (catalog[mutant].id.clone(), results.tests[test.0].name.clone())),
            );
        }
        // After an edit during the run, some results are of the old files and some of the new.
        let outside = self.outside.clone().filter(|_| self.fingerprint.is_current());
        let digest = outside.as_ref().map(|_| self.fingerprint.digest.clone()).unwrap_or_default();
        let json = serde_json::to_string(&Entry {
            digest,
            outside: outside.unwrap_or_default(),
            results: results.clone(),
            last_killers,
        })?;
        write_whole(&self.path, format!("{}\n{json}", blake3::hash(json.as_bytes())))
    }
}
