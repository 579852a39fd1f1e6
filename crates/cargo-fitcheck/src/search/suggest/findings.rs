//! What the search found, for the command to show.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fitcheck_source::mutate::MutantIndex;

use super::file::crate_path;
use super::trial::{Standing, Trial};
use super::{examples, search};
use crate::search::calling::{Answer, Menu, Subject};

#[derive(Default)]
pub struct Suggestion {
    /// Empty if there is nothing to suggest.
    pub file: String,
    pub properties: usize,
    pub kills: BTreeSet<MutantIndex>,
    /// Those of the kills that only a "never panics" property makes.
    pub kills_by_panic: usize,
    /// The mutants that the properties run.
    pub reached: BTreeSet<MutantIndex>,
    pub near_misses: Vec<NearMiss>,
    pub functions: usize,
    pub fates: BTreeMap<Fate, usize>,
    pub search_time: Duration,
}

/// What became of a proposed law that compiled.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    False,
    Vacuous,
    Forbidden,
    Slow,
    Implied,
    Holds,
}

pub struct NearMiss {
    pub claim: String,
    /// Each argument's name and value.
    pub input: Vec<(String, String)>,
    /// Where the crate's own code panicked, if it did.
    pub place: Option<String>,
    pub message: String,
    /// Further laws that fail on this input, or at this place.
    pub others: usize,
}

/// One for each input, and for each place that panics.
pub fn near_misses(subject: &Subject, menu: &Menu, trials: &[Trial]) -> Vec<NearMiss> {
    let mut misses: Vec<NearMiss> = Vec::new();
    for (law, miss) in trials.iter().filter_map(|trial| Some((trial.law, trial.miss.as_ref()?))) {
        let (place, message) = match &miss.answer {
            Answer::Panicked { file, line, message } => {
                ((!subject.is_guest(&miss.answer)).then(|| format!("{file}:{line}")), message.clone())
            }
            _ => (None, "it crashes".to_owned()),
        };
        let Some((values, _)) = examples::spell(menu, crate_path(subject.target), &law.arguments, &miss.case) else {
            continue;
        };
        let is_same = |other: &&mut NearMiss| {
            other.place == place && (place.is_some() || other.input.iter().map(|it| &it.1).eq(&values))
        };
        if let Some(other) = misses.iter_mut().find(is_same) {
            other.others += 1;
        } else {
            let input = law.arguments.iter().map(|it| it.name.clone()).zip(values).collect();
            misses.push(NearMiss { claim: law.claim.clone(), input, place, message, others: 0 });
        }
    }
    misses
}

pub fn fates(trials: &[Trial]) -> BTreeMap<Fate, usize> {
    let (useful, mut fates) = (search::useful(trials), BTreeMap::new());
    for (at, trial) in trials.iter().enumerate() {
        let fate = match trial.standing {
            Standing::False => Fate::False,
            Standing::Forbidden => Fate::Forbidden,
            Standing::Slow => Fate::Slow,
            Standing::Holds if trial.is_vacuous() => Fate::Vacuous,
            Standing::Holds if useful.contains(&at) => Fate::Holds,
            Standing::Holds => Fate::Implied,
        };
        *fates.entry(fate).or_default() += 1;
    }
    fates
}
