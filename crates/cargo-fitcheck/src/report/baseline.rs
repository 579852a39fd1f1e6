//! Compares a report with a *baseline*, an earlier report whose undetected mutants the user has accepted.
//!
//! Mutants are matched by their ids, and also by their code, which both reports hold. So the match still works if the
//! two reports are from versions of fitcheck that give different ids.

use std::collections::{BTreeMap, HashMap, HashSet};

use camino::Utf8Path;
use fitcheck_judge::MutantKey;
use fitcheck_source::mutate::{EditContext, Operator};
use fitcheck_source::syntax::{Code, Lines};

use super::{Mutant, Report, VerdictKind};

impl Report {
    /// The ids of this report's mutants that no test detected in `baseline`.
    pub fn missed_in(&self, baseline: &Self) -> HashSet<String> {
        let missed_ids: HashSet<&str> =
            baseline.mutants().filter(|mutant| was_missed(mutant)).map(|mutant| mutant.id.as_str()).collect();
        let same_id = self.mutants().filter(|mutant| missed_ids.contains(mutant.id.as_str()));
        let mut missed: HashSet<String> = same_id.map(|mutant| mutant.id.clone()).collect();

        let old = mutants_with_context(baseline, self);
        let new = mutants_with_context(self, baseline);
        // The narrow context survives an edit nearby. The wide context tells apart mutants that look alike.
        for context_count in 1..=2 {
            let mut groups: HashMap<Likeness, AlikeMutants> = HashMap::new();
            for entry in &old {
                groups.entry(entry.likeness(context_count)).or_default().old.push(entry.mutant);
            }
            for entry in &new {
                groups.entry(entry.likeness(context_count)).or_default().new.push(entry.mutant);
            }
            missed.extend(groups.values().flat_map(AlikeMutants::missed_before).map(|mutant| mutant.id.clone()));
        }
        missed
    }

    /// The mutants that this report has as detected, each with the name of its first detector, if it has one.
    pub fn detections(&self) -> BTreeMap<MutantKey, String> {
        let names: HashMap<_, _> = self.tests().map(|test| (test.id, &test.name)).collect();
        let detected = self.mutants().filter(|mutant| mutant.verdict().is_detected());
        let name =
            |mutant: &Mutant| mutant.killed_by.first().and_then(|test| names.get(test)).map(|&name| name.clone());
        detected.map(|mutant| (MutantKey::new(&mutant.id), name(mutant).unwrap_or_default())).collect()
    }

    /// Sets `in_baseline` on each undetected mutant that `baseline` had missed too.
    pub fn compare_with(&mut self, baseline: &Self) {
        let missed = self.missed_in(baseline);
        for mutant in self.files.values_mut().flat_map(|file| &mut file.mutants) {
            mutant.in_baseline = mutant.verdict().is_undetected() && missed.contains(&mutant.id);
        }
    }
}

/// Whether no test detected a mutant of the baseline.
///
/// That includes an equivalent mutant. A later run may fail to find the proof again, and then calls it a survivor.
fn was_missed(mutant: &Mutant) -> bool {
    mutant.verdict().is_undetected() || mutant.verdict() == VerdictKind::Equivalent
}

struct MutantWithContext<'a> {
    mutant: &'a Mutant,
    /// The mutant's file. It is `None` if the other report has no file of that name,
    /// so that a renamed file still matches.
    file: Option<&'a Utf8Path>,
    /// The code around the mutant: first a narrow piece, and then a wide one.
    contexts: [String; 2],
}

/// What an old and a new mutant must have in common to be the same mutant.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    file: Option<&'a Utf8Path>,
    function: &'a str,
    operator: &'a str,
    description: &'a str,
    contexts: &'a [String],
}

impl MutantWithContext<'_> {
    /// The likeness that uses the first `context_count` of the contexts.
    fn likeness(&self, context_count: usize) -> Likeness<'_> {
        Likeness {
            file: self.file,
            function: &self.mutant.function,
            operator: &self.mutant.mutator_name,
            description: &self.mutant.description,
            contexts: &self.contexts[..context_count],
        }
    }
}

/// The mutants of `report`, ready to be compared with the mutants of `other`.
fn mutants_with_context<'a>(report: &'a Report, other: &Report) -> Vec<MutantWithContext<'a>> {
    let mut all = Vec::new();
    for (path, file) in &report.files {
        let Ok(code) = Code::new(file.source.clone()) else {
            log::debug!(
                "The mutants of {path} are matched only by id, because a report's copy of it is not valid Rust."
            );
            continue;
        };
        let edit_context = EditContext::new(&code);
        let lines = Lines::new(&file.source);
        for mutant in &file.mutants {
            let replaces_body = Operator::named(&mutant.mutator_name)
                .is_ok_and(|operators| operators.iter().all(|operator| operator.replaces_body()));
            let contexts = edit_context.of(mutant.location.span(&lines), replaces_body);
            all.push(MutantWithContext { mutant, file: other.files.contains_key(path).then_some(path), contexts });
        }
    }
    all
}

/// The mutants of the baseline and of the new report that have one [`Likeness`], each in the order of the source.
#[derive(Default)]
struct AlikeMutants<'a> {
    old: Vec<&'a Mutant>,
    new: Vec<&'a Mutant>,
}

impl<'a> AlikeMutants<'a> {
    /// The new mutants that are known to have been missed in the baseline.
    fn missed_before(&self) -> Vec<&'a Mutant> {
        if self.old.len() == self.new.len() {
            // The mutants are paired in order.
            self.old.iter().zip(&self.new).filter(|(old, _)| was_missed(old)).map(|(_, &new)| new).collect()
        } else if self.old.len() > self.new.len() && self.old.iter().all(|old| was_missed(old)) {
            // Any of the old mutants may be the ones that are gone, but that does not matter if all were missed.
            self.new.clone()
        } else {
            // Nothing says which of the mutants are new, or which are gone.
            Vec::new()
        }
    }
}
