//! What earlier runs found, for as long as nothing that the tests are built from or read has changed.

mod fingerprint;
mod inputs;
mod outside;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
pub use fingerprint::Fingerprint;
use fitcheck_sandbox::files::{real, write_whole};
use fitcheck_source::mutate::Catalog;
pub use inputs::digest_of_inputs;
use outside::{Observation, Use};
use serde::{Deserialize, Serialize};

use crate::measure::harness::Reads;
use crate::report::Results;

/// For each mutant's id, the name of the test that last killed it.
pub type LastKillers = BTreeMap<String, String>;

#[derive(Default, Serialize, Deserialize)]
struct Entry {
    /// Empty if the results may not be used again.
    digest: String,
    outside: Vec<((PathBuf, Use), Observation)>,
    results: Results,
    last_killers: LastKillers,
}

pub struct Cache {
    path: Utf8PathBuf,
    /// As it was when the run began.
    fingerprint: Fingerprint,
    /// `None` until the run has shown what it reads, and if it cannot.
    outside: Option<BTreeMap<(PathBuf, Use), Observation>>,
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
        let Entry { digest, outside, mut results, last_killers } = (!is_fresh).then(read).flatten().unwrap_or_default();
        let holds = digest == fingerprint.digest
            && outside.iter().all(|((path, how), then)| Observation::of(path, *how) == *then);
        results.forget_what_the_date_can_change();
        let cache = Self { path, fingerprint, outside: holds.then(|| outside.into_iter().collect()), last_killers };
        (cache, if holds { results } else { Results::default() })
    }

    /// What the build and the unmutated tests read. `None` if they may depend on something else.
    pub fn note_inputs(&mut self, reads: Option<Reads>) {
        // What earlier runs' mutants read still counts, as long as their verdicts do.
        self.outside = reads.as_ref().map(|_| self.outside.take().unwrap_or_default());
        self.add_inputs(reads);
    }

    /// What mutants read. With `None`, the results are never used again.
    pub fn add_inputs(&mut self, reads: Option<Reads>) {
        let (Some(outside), Some(Reads { files, folders })) = (&mut self.outside, reads) else {
            self.outside = None;
            return;
        };
        let uses = files
            .into_iter()
            .map(|path| (path, Use::Read))
            .chain(folders.into_iter().map(|path| (path, Use::FoundFolder)));
        for (path, how) in uses {
            let is_outside =
                self.fingerprint.is_outside(&path) || real(&path).is_ok_and(|it| self.fingerprint.is_outside(&it));
            if !is_outside || outside.contains_key(&(path.clone(), how)) {
                continue;
            }
            let observation = Observation::of(&path, how);
            // A file that has changed meanwhile may have been read as it was before.
            if observation.stamp.is_some_and(|stamp| !self.fingerprint.is_after(stamp)) {
                self.outside = None;
                return;
            }
            outside.insert((path, how), observation);
        }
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
            outside: outside.into_iter().flatten().collect(),
            results: results.clone(),
            last_killers,
        })?;
        write_whole(&self.path, format!("{}\n{json}", blake3::hash(json.as_bytes())))
    }
}
