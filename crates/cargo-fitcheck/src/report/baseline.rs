//! Which of a report's mutants an earlier report had missed too.
//!
//! Mutants are matched by their code, which both reports hold. So it does not matter which version gave them their ids.

use std::collections::{HashMap, HashSet};

use camino::Utf8Path;
use fitcheck_source::mutate::{Operator, Surrounding};
use fitcheck_source::syntax::{Code, Lines};

use super::{Mutant, Report, VerdictKind};

/// What a mutant is, and the code around it, from narrow to wide.
struct Described<'a> {
    mutant: &'a Mutant,
    /// `None` if the other report has no file of that name, which may have been renamed.
    file: Option<&'a Utf8Path>,
    texts: [String; 2],
}

fn describe<'a>(report: &'a Report, other: &Report) -> Vec<Described<'a>> {
    let mut described = Vec::new();
    for (path, file) in &report.files {
        let Ok(code) = Code::new(file.source.clone()) else { continue };
        let (surrounding, lines) = (Surrounding::new(&code), Lines::new(&file.source));
        for mutant in &file.mutants {
            let replaces_body =
                Operator::named(&mutant.mutator_name).is_ok_and(|all| all.iter().all(|it| it.replaces_body()));
            let texts = surrounding.of(mutant.location.span(&lines), replaces_body);
            described.push(Described { mutant, file: other.files.contains_key(path).then_some(path), texts });
        }
    }
    described
}

/// A proof of equivalence may not be found again.
fn was_missed(mutant: &Mutant) -> bool {
    mutant.verdict().is_undetected() || mutant.verdict() == VerdictKind::Equivalent
}

impl Report {
    /// The ids of its mutants that no test detected in `baseline`.
    pub fn missed_in(&self, baseline: &Self) -> HashSet<String> {
        let known: HashSet<&str> = baseline.mutants().filter(|it| was_missed(it)).map(|it| it.id.as_str()).collect();
        let mut missed: HashSet<String> =
            self.mutants().map(|it| it.id.clone()).filter(|id| known.contains(&**id)).collect();
        let sides = [describe(baseline, self), describe(self, baseline)];
        for reach in 1..=2 {
            let mut groups: HashMap<_, [Vec<&Mutant>; 2]> = HashMap::new();
            for (side, Described { mutant, file, texts }) in
                sides.iter().enumerate().flat_map(|(side, all)| all.iter().map(move |it| (side, it)))
            {
                let key = (file, &mutant.function, &mutant.mutator_name, &mutant.description, &texts[..reach]);
                groups.entry(key).or_default()[side].push(mutant);
            }
            for [old, new] in groups.values() {
                // Equally many are paired in order. If there are more now, nothing says which is new. If there are
                // fewer, any of the old ones may be gone, so all must have been missed.
                if old.len() == new.len() || old.len() > new.len() && old.iter().all(|it| was_missed(it)) {
                    missed
                        .extend(old.iter().zip(new).filter(|(old, _)| was_missed(old)).map(|(_, new)| new.id.clone()));
                }
            }
        }
        missed
    }

    /// Marks the undetected mutants that were no better in `baseline`.
    pub fn compare_with(&mut self, baseline: &Self) {
        let missed = self.missed_in(baseline);
        for mutant in self.files.values_mut().flat_map(|file| &mut file.mutants) {
            mutant.in_baseline = mutant.verdict().is_undetected() && missed.contains(&mutant.id);
        }
    }
}
