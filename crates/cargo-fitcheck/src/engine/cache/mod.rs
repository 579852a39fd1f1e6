//! Keeps a run's facts for later runs. Each fact holds for as long as the *inputs* that it rests on stay the same.
//!
//! | Modules | Job |
//! |---|---|
//! | `input` | Names the inputs, and holds the digest that each had when the stored facts were found |
//! | `survey` | Gives the digest that an input has now, and turns what a test has used into inputs |
//! | `source`, `places`, `variables`, `receipt`, `test_keys` | Do that for code, files, variables, the build and doctests |
//! | `run_start` | Finds the files that have changed during the run |
//! | `explanations` | Finds the inputs of witnesses and proofs |
//! | `stored`, `checked_file` | Read and write the facts |
//! | `traces`, `weaving` | Keep what only saves time on this machine |
//! | `shard` | Shows whether shards have had the same inputs |

mod checked_file;
mod explanations;
mod input;
mod places;
mod receipt;
mod run_start;
mod shard;
mod source;
mod stored;
mod survey;
mod test_keys;
mod traces;
mod variables;
mod weaving;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
pub use explanations::ExplanationInputs;
use fitcheck_judge::{InputId, Inputs, MutantKey, Store};
use fitcheck_source::digest::Digest;
pub use input::Input;
use input::InputTable;
use run_start::RunStart;
pub use shard::digest_of_inputs;
use stored::{CacheFiles, Facts, LocalFacts};
pub use stored::{Origin, stored_runs};
pub use survey::{MEMORY, Survey};
pub use traces::KeptTraces;
pub use weaving::KeptWeaving;

use super::state::SuiteSummary;
use crate::text::count;

#[derive(Clone)]
pub struct Cache {
    files: CacheFiles,
    pub table: InputTable,
    local: Arc<LocalFacts>,
    /// See [`Facts::detected`].
    pub detected: Arc<BTreeMap<MutantKey, String>>,
    start: RunStart,
    /// The files that the builds of this run read, source files included.
    build_files: Arc<[PathBuf]>,
    /// The path of each input that is a file or a folder.
    paths: BTreeMap<InputId, PathBuf>,
    /// Something has changed since the stored run.
    pub is_outdated: bool,
    /// The stored run stays as it is, whatever this run finds.
    pub is_read_only: bool,
}

impl Cache {
    /// `options` is a digest of every option that can change a verdict.
    pub fn new(survey: &Survey, work: &camino::Utf8Path, options: Digest, origin: Origin) -> Self {
        let files = CacheFiles::new(&survey.discovery.workspace, work, options);
        let local = LocalFacts { origin, portable_checksum: files.portable_checksum(), ..LocalFacts::default() };
        Self {
            files,
            table: InputTable::default(),
            local: Arc::new(local),
            detected: Arc::default(),
            start: survey.start.clone(),
            build_files: Arc::default(),
            paths: BTreeMap::new(),
            is_outdated: false,
            is_read_only: false,
        }
    }

    pub fn origin(&self) -> &Origin {
        &self.local.origin
    }

    /// Reads the stored facts. If anything has changed, their verdicts are set aside until [`Self::forget_what_changed`].
    pub fn load(&mut self, survey: &Survey) -> (Store, Arc<SuiteSummary>) {
        let (Facts { mut store, table, suite, detected }, local) = match self.files.read() {
            Ok(stored) => stored,
            Err(cause) => {
                log::debug!("No verdict is reused, because {cause}");
                return Default::default();
            }
        };
        store.keep_only(|mutant| survey.discovery.mutants_by_key.contains_key(mutant));
        self.take_detections(detected, survey);
        self.table = table;

        let mut change = Some("this folder has not built them before".to_owned());
        if let Some(LocalFacts { receipt, outside_paths, .. }) = local {
            change = receipt
                .changed_file(&survey.places)
                .map(|path| format!("{} has changed", survey.places.relative(path).display()));
            survey.outside_paths.replace(outside_paths);
            survey.set_receipt(receipt);
            self.take_receipt(survey);
        }
        let first_changed = || self.table.changed(|input| survey.digest(input)).pop_last();
        let Some(change) = change.or_else(|| Some(survey.describe_change(self.table.input(first_changed()?)))) else {
            return (store, Arc::new(suite));
        };
        log::debug!("The tests are built before any verdict is reused, because {change}");
        self.is_outdated = true;
        store.set_aside_all();
        (store, Arc::default())
    }

    /// Reads only the list of the mutants that were detected. That is no verdict, so a fresh run keeps it too.
    pub fn load_detections(&mut self, survey: &Survey) {
        if let Ok((facts, _)) = self.files.read() {
            self.take_detections(facts.detected, survey);
        }
    }

    fn take_detections(&mut self, mut detected: BTreeMap<MutantKey, String>, survey: &Survey) {
        detected.retain(|mutant, _| survey.discovery.mutants_by_key.contains_key(mutant));
        self.detected = Arc::new(detected);
    }

    /// Forgets the facts whose inputs have changed. The survey must have taken in the build and the trace.
    pub fn forget_what_changed(&mut self, store: &mut Store, survey: &Survey) {
        let changed = self.table.changed(|input| survey.digest(input));
        if let Some(&shared) = changed.intersection(&self.table.shared).next() {
            log::debug!("No verdict is reused, because {}", survey.describe_change(self.table.input(shared)));
            store.forget_all();
            self.table = InputTable::default();
        } else if !changed.is_empty() {
            store.set_aside_all();
            let mut counts: BTreeMap<InputId, usize> = BTreeMap::new();
            for (_, input) in store.forget_dependents(&changed) {
                *counts.entry(input).or_default() += 1;
            }
            for (input, verdicts) in counts {
                let change = survey.describe_change(self.table.input(input));
                log::debug!("The run cannot reuse {}, because {change}", count(verdicts, "stored verdict"));
            }
        }
        let in_use = store.inputs_in_use();
        let shared = self.table.shared.clone();
        self.table.keep_only(|id| in_use.contains(&id) || shared.contains(&id));
        let read = self.table.entries.iter().filter_map(|(&id, (input, _))| Some((id, survey.path_of(input)?)));
        self.paths = read.collect();

        self.take_receipt(survey);
        // The judge refers to these two by their reserved ids, so the table must have them.
        self.ids(survey, [Input::WholeSource, Input::AllTests]);
    }

    fn take_receipt(&mut self, survey: &Survey) {
        let receipt = survey.receipt().clone().unwrap_or_default();
        let sources = &survey.discovery.sources;
        let source_files = sources.iter().map(|(_, file)| sources.root.join(&file.path).into());
        // Cargo itself may bring the lock file up to date, and a folder changes when an editor saves any file in it.
        let lock_file = survey.lock_file();
        let others = receipt.files.iter().map(|(path, _)| path).filter(|&path| *path != lock_file && !path.is_dir());
        self.build_files = source_files.chain(others.cloned()).collect();
        Arc::make_mut(&mut self.local).receipt = receipt;
    }

    /// The ids of some inputs, which get their present digests if they are new.
    pub fn ids(&mut self, survey: &Survey, inputs: impl IntoIterator<Item = Input>) -> Inputs {
        let mut ids = Inputs::new();
        for input in inputs {
            let mut is_new = false;
            let id = self.table.id(&input, || {
                is_new = true;
                survey.digest(&input)
            });
            if is_new && let Some(path) = survey.path_of(&input) {
                // A fork server loads its libraries once, so they show up in only one of the runs that use them.
                if matches!(input, Input::OutsideFile(..)) && path.to_string_lossy().contains(".so") && path.exists() {
                    self.table.shared.insert(id);
                }
                self.paths.insert(id, path);
            }
            ids.insert(id);
        }
        ids
    }

    /// Notes inputs on which every fact rests.
    pub fn share(&mut self, survey: &Survey, inputs: impl IntoIterator<Item = Input>) {
        let ids = self.ids(survey, inputs);
        self.table.shared.extend(ids);
    }

    /// `obstacle` is a clause that says what all the verdicts may depend on, and the cache cannot check.
    pub fn forbid_reuse(&mut self, survey: &Survey, obstacle: &str) {
        self.share(survey, [Input::Unknowable(obstacle.to_owned())]);
    }

    /// Call this after the woven programs have been built. They may hold a file's old text or its new one.
    pub fn check_files_of_build(&mut self, survey: &Survey) {
        if let Some(path) = self.build_files.clone().iter().find(|path| self.start.was_written(path)) {
            self.forbid_reuse(
                survey,
                &format!("{} was written during the build", survey.places.relative(path).display()),
            );
        }
    }

    /// Why the next run can reuse no verdict, if that is so.
    pub fn obstacle_to_reuse(&self) -> Option<String> {
        self.table.shared.iter().find_map(|&id| match self.table.input(id) {
            Input::Unknowable(clause) => Some(clause.clone()),
            _ => None,
        })
    }

    /// The files that the builds or the tests are known to read.
    pub fn known_files(&self, root: &Path) -> Vec<PathBuf> {
        let in_project = self.table.entries.values().filter_map(|(input, _)| match input {
            Input::File(path, _) => Some(root.join(path)),
            _ => None,
        });
        in_project.chain(self.build_files.iter().cloned()).collect()
    }

    /// Writes the local file. With a `survey`, which marks the end of a run, it writes the portable file too.
    pub fn save(&self, store: Store, suite: &SuiteSummary, survey: Option<&Survey>) -> Result<()> {
        if self.is_read_only {
            return Ok(());
        }
        // A run may have seen either version of a file that has been written meanwhile.
        let mut table = self.table.clone();
        let was_read = |id: InputId| self.table.input(id).is_contents();
        let written = self.paths.iter().filter(|&(&id, path)| was_read(id) && self.start.was_written_or_removed(path));
        let written = written.map(|(&id, _)| id);
        let has_new_source = self.build_files.iter().any(|path| self.start.was_written(path));
        for id in written.chain(has_new_source.then_some(InputId::WHOLE_SOURCE)) {
            table.entries.entry(id).and_modify(|(_, digest)| *digest = None);
        }
        let mut in_use = store.inputs_in_use();
        in_use.extend(self.table.shared.iter().chain([&InputId::WHOLE_SOURCE]));
        table.keep_only(|id| in_use.contains(&id));

        let outside_path = |(&id, (input, _)): (&InputId, &(Input, _))| match input {
            Input::OutsideFile(name, _) => Some((*name, self.paths.get(&id)?.clone())),
            _ => None,
        };
        let outside_paths: HashMap<Digest, PathBuf> = table.entries.iter().filter_map(outside_path).collect();
        let mut local = LocalFacts { outside_paths, ..LocalFacts::clone(&self.local) };
        let facts = Facts { store, table, suite: suite.clone(), detected: BTreeMap::clone(&self.detected) };
        if let Some(survey) = survey {
            let without_own_paths = |text: &str| survey.places.without_own_paths(text);
            local.portable_checksum = Some(self.files.write_portable(facts.clone(), without_own_paths)?);
        }
        self.files.write_local(&facts, &local)
    }
}
