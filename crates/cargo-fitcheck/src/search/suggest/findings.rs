//! The results of the search, for the command to show.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fitcheck_source::mutate::MutantIndex;

use super::examples::WrittenCase;
use super::file::crate_path;
use super::law::Rank;
use super::schedule;
use super::trial::{Counterexample, LawStatus, LawTrial};
use crate::search::calling::{Answer, CallTable, PanicOrigin, Subject};

#[derive(Default)]
pub struct Suggestion {
    /// The text of the file for `tests/`. It is empty if there is nothing to suggest.
    pub file: String,
    /// The number of properties in the file.
    pub properties: usize,
    /// The number of machines in the file.
    pub machines: usize,
    /// For each reason, the public functions with undetected mutants that got no property.
    pub passed_over: BTreeMap<String, BTreeSet<String>>,
    /// The mutants that the file's examples kill.
    pub kills: BTreeSet<MutantIndex>,
    /// The number of mutants that only a "never panics" property kills.
    pub kills_by_panic: usize,
    /// The mutants that the properties' cases reach, whether they are killed or not.
    pub reached: BTreeSet<MutantIndex>,
    pub near_misses: Vec<NearMiss>,
    /// The number of functions that laws could be about.
    pub functions: usize,
    /// How many laws had each fate.
    pub fates: BTreeMap<Fate, usize>,
    pub search_time: Duration,
}

/// What became of a proposed law that compiled.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    False,
    /// Too few cases met the law's premises.
    Vacuous,
    /// The law needs files, sockets, programs or private values.
    Forbidden,
    Slow,
    /// The law holds, but so does a simpler or stronger law that implies it.
    Implied,
    Holds,
}

/// A possible bug: an input that refutes a law which was probably meant to hold.
pub struct NearMiss {
    /// What the law says, as a sentence without its full stop.
    pub claim: String,
    /// Each argument's name and value.
    pub input: Vec<(String, String)>,
    /// The file and line where the crate's own code panicked. `None` if the law's assertion failed, or the process
    /// crashed.
    pub place: Option<String>,
    pub message: String,
    /// The number of further laws that panic at the same place, or that fail on the same input.
    pub others: usize,
}

/// The possible bugs: one for each place that panics, and one for each input on which an assertion fails.
pub fn near_misses(subject: &Subject, table: &CallTable, trials: &[LawTrial]) -> Vec<NearMiss> {
    let mut misses: Vec<NearMiss> = Vec::new();
    // A law that was not promised shows only that the code panics, which "never panics" says best.
    let mut trials: Vec<&LawTrial> = trials.iter().collect();
    trials.sort_by_key(|trial| (!trial.law.is_promised, !trial.law.is_promised && trial.law.rank != Rank::NeverPanics));
    for LawTrial { law, counterexample, .. } in trials {
        let Some(Counterexample { case, answer }) = counterexample else { continue };
        let Some(WrittenCase { values, .. }) =
            WrittenCase::new(table, crate_path(subject.target), &law.arguments, case)
        else {
            continue;
        };
        let (place, message) = match answer {
            Answer::Panicked { file, line, message } => {
                let is_in_crate = subject.panic_origin(answer) == Some(PanicOrigin::Crate);
                (is_in_crate.then(|| format!("{file}:{line}")), message.clone())
            }
            _ => (None, "it crashes".to_owned()),
        };
        let is_same = |other: &&mut NearMiss| {
            other.place == place && (place.is_some() || other.input.iter().map(|(_, value)| value).eq(&values))
        };
        if let Some(other) = misses.iter_mut().find(is_same) {
            other.others += 1;
        } else {
            let input = law.arguments.iter().map(|argument| argument.name.clone()).zip(values).collect();
            let claim = match law.subjects.first() {
                Some(function) if !law.is_promised && law.rank != Rank::NeverPanics => {
                    format!("`{function}` never panics")
                }
                _ => law.claim.clone(),
            };
            misses.push(NearMiss { claim, input, place, message, others: 0 });
        }
    }
    misses
}

pub fn fates(trials: &[LawTrial]) -> BTreeMap<Fate, usize> {
    let useful = schedule::useful(trials);
    let mut fates = BTreeMap::new();
    for (position, trial) in trials.iter().enumerate() {
        let fate = match trial.status {
            LawStatus::False => Fate::False,
            LawStatus::Forbidden => Fate::Forbidden,
            LawStatus::Slow => Fate::Slow,
            LawStatus::Holds if trial.is_vacuous() => Fate::Vacuous,
            LawStatus::Holds if useful.contains(&position) => Fate::Holds,
            LawStatus::Holds => Fate::Implied,
        };
        *fates.entry(fate).or_default() += 1;
    }
    fates
}
