//! Finds what a diff has *weakened*: the mutants anywhere that an earlier result has as detected, and that no longer are.
//!
//! Those mutants are judged beside the ones that the diff selects. Most of them keep their verdicts, or soon meet their
//! killers again. The ones that are still detected are then left out of the report.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fitcheck_judge::{Judgement, MutantKey, Store, TestRecord};
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::outline::Body;
use fitcheck_source::sources::FileId;
use fitcheck_source::syntax::Lines;
use serde::{Deserialize, Serialize};

use super::cache::{Cache, Input};
use super::select::Diff;
use super::{Discovery, Goal, RunState, Treatment};

/// A mutant that was detected before the diff, and is not now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Weakened {
    /// The name of the test that detected the mutant. It is empty if no test of the suite did.
    pub detected_by: String,
    /// A clause that names the change which is the likeliest cause.
    pub cause: String,
}

#[derive(Clone, Default)]
pub struct Weakening {
    /// The mutants that were detected before, each with the name of its detector.
    detected_before: BTreeMap<MutantIndex, String>,
    /// Those of them that are selected for no other reason.
    only_watched: BTreeSet<MutantIndex>,
}

impl RunState {
    /// Under a diff, also selects the mutants that were detected before.
    pub(super) fn watch_for_weakening(&mut self, goal: &Goal) {
        let (Some(changes), Some(cache)) = (&self.discovery.changes, &self.cache) else { return };
        let mut weakening = Weakening::default();
        for (key, detector) in goal.detected_before.as_ref().unwrap_or(&cache.detected) {
            let Some(&mutant) = self.discovery.mutants_by_key.get(key) else { continue };
            if changes.unconcerned.contains(&mutant) {
                Arc::make_mut(&mut self.selection).0.insert(mutant, Treatment::Test);
                weakening.only_watched.insert(mutant);
            }
            weakening.detected_before.insert(mutant, detector.clone());
        }
        self.weakening = Arc::new(weakening);
    }

    /// Drops the selected mutants that the diff does not concern after all, unless they were detected before.
    pub(super) fn narrow(&mut self, is_concerned: impl Fn(MutantIndex) -> bool) {
        let Weakening { detected_before, only_watched } = Arc::make_mut(&mut self.weakening);
        Arc::make_mut(&mut self.selection).0.retain(|&mutant, treatment| {
            if is_concerned(mutant) {
                return true;
            }
            let is_watched = *treatment == Treatment::Test && detected_before.contains_key(&mutant);
            only_watched.extend(is_watched.then_some(mutant));
            is_watched
        });
    }

    /// Drops the mutants that were only watched, unless they have turned out to be undetected.
    pub(super) fn stop_watching(&mut self) {
        let is_undetected = |mutant: &MutantIndex| self.verdict(*mutant).is_some_and(|verdict| verdict.is_undetected());
        let others: BTreeSet<MutantIndex> =
            self.weakening.only_watched.iter().copied().filter(|it| !is_undetected(it)).collect();
        Arc::make_mut(&mut self.selection).0.retain(|mutant, _| !others.contains(mutant));
    }

    /// Brings up to date the cache's list of the mutants that are detected.
    pub(super) fn note_detections(&self, detected: &mut BTreeMap<MutantKey, String>) {
        for key in self.selection.wanted().map(|mutant| self.discovery.key(mutant)) {
            match self.store.verdict(key) {
                Some(verdict) if verdict.is_detected() => {
                    let name = verdict.detector().map(|test| self.store.tests()[test.0].name.clone());
                    detected.insert(key.clone(), name.unwrap_or_default());
                }
                Some(_) => drop(detected.remove(key)),
                None => {}
            }
        }
    }

    pub fn weakened(&self, mutant: MutantIndex) -> Option<Weakened> {
        let detected_by = self.weakening.detected_before.get(&mutant)?.clone();
        self.verdict(mutant).filter(|verdict| verdict.is_undetected())?;
        let inquiry = Inquiry {
            discovery: &self.discovery,
            diff: &self.discovery.changes.as_ref()?.diff,
            store: &self.store,
            cache: self.cache.as_ref()?,
        };
        let cause = inquiry.cause(self.store.judgement(self.discovery.key(mutant))?, &detected_by);
        Some(Weakened { detected_by, cause })
    }
}

/// Looks for the place in a diff that has weakened a test.
struct Inquiry<'a> {
    discovery: &'a Discovery,
    diff: &'a Diff,
    store: &'a Store,
    cache: &'a Cache,
}

impl Inquiry<'_> {
    fn cause(&self, judgement: &Judgement, detector: &str) -> String {
        // A doctest's line may have moved.
        let without_line = |name: &'_ str| name.split(" (line ").next().unwrap_or_default().to_owned();
        let namesakes: Vec<&TestRecord> =
            self.store.tests().iter().filter(|test| without_line(&test.name) == without_line(detector)).collect();
        if namesakes.is_empty() && !detector.is_empty() {
            return "that test is gone, or no longer runs".to_owned();
        }
        let used = namesakes.iter().flat_map(|test| &test.inputs).chain(&judgement.basis.inputs);
        let mut causes: Vec<(bool, String)> =
            used.filter_map(|&id| self.change_to(self.cache.table.input(id))).collect();
        // A change to the test itself is likelier to be the cause than a change to the code that it calls.
        causes.sort_by_key(|&(is_test, _)| !is_test);
        let in_doctest = || {
            namesakes.iter().find(|test| {
                test.name != without_line(&test.name) && self.diff.files.keys().any(|path| *path == test.key.file)
            })
        };
        let cause = causes.into_iter().next().map(|(_, cause)| cause);
        let cause = cause.or_else(|| in_doctest().map(|test| format!("{} has changed", test.key.file)));
        let cause = cause.or_else(|| self.diff.files.keys().find_map(|path| self.change_outside_bodies(path)));
        cause.unwrap_or_else(|| {
            "no change in the diff explains that, so the earlier result may be from other code".to_owned()
        })
    }

    /// Says how the diff changes an input, if it does, and whether that input is a test.
    fn change_to(&self, input: &Input) -> Option<(bool, String)> {
        match input {
            Input::Function { file, name, key } => {
                let id = self.discovery.sources.find(file)?;
                let body = self.bodies_in(id).find(|body| body.key == *key)?;
                let lines = Lines::new(self.discovery.sources[id].code.text());
                let (first, last) = (lines.line(body.span.start), lines.line(body.span.end));
                let edited = self.diff.files.get(file)?;
                // What was removed just before the function's first line was no part of the function.
                let removals = edited.gaps.keys().filter(|&&line| line > first);
                let line = edited.added.iter().chain(removals).filter(|line| (first..=last).contains(line)).min()?;
                Some((body.is_test, format!("`{name}` has changed at {file}:{line}")))
            }
            Input::File(path, _) => self.diff.files.contains_key(path).then(|| (true, format!("{path} has changed"))),
            _ => None,
        }
    }

    fn change_outside_bodies(&self, path: &camino::Utf8Path) -> Option<String> {
        let Some(id) = self.discovery.sources.find(path) else {
            let is_built_in = self
                .cache
                .table
                .shared
                .iter()
                .any(|&id| *self.cache.table.input(id) == Input::OfBuild(path.to_string()));
            return (is_built_in || path.ends_with("Cargo.lock")).then(|| format!("{path} has changed"));
        };
        let lines = Lines::new(self.discovery.sources[id].code.text());
        let is_in_body = |line: &usize| {
            self.bodies_in(id).any(|body| (lines.line(body.span.start)..=lines.line(body.span.end)).contains(line))
        };
        let line = self.diff.files[path].lines.iter().find(|line| !is_in_body(line))?;
        Some(format!("{path}:{line} has changed"))
    }

    fn bodies_in(&self, file: FileId) -> impl Iterator<Item = &Body> {
        self.discovery.catalog.outline.bodies.iter().filter(move |body| body.file == file)
    }
}
