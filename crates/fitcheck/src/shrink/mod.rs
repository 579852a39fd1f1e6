//! Simplifies a failing case's choices.
//!
//! A pass proposes scripts. The generator makes a case of each, and the case is kept if it is
//! simpler and fails in the same way. So no pass needs to be right, only often useful.

mod alternatives;
mod delete;
mod draws;
mod lower;
mod merge;
mod pairs;
mod reset;
mod search;
mod sort;
mod subtree;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use crate::choice::{Choice, Fence, Record, Span};

const LONGEST_TIME: Duration = Duration::from_secs(30);
/// In choices generated, which take about a fifth of a microsecond each without optimisation.
const MOST_WORK: u64 = 25_000_000;
/// A case without an edge case is simpler even if it is longer.
const SPARE_CHOICES: usize = 16;

/// Each tier runs only when those before it have nothing more to give.
const TIERS: [&[fn(&mut Shrinker)]; 5] = [
    &[subtree::promote, reset::long_runs, delete::elements, reset::spans, pairs::pour],
    &[pairs::lower_alike, lower::quickly],
    &[
        merge::neighbours,
        alternatives::take_earlier,
        delete::with_indexes,
        delete::in_parallel,
        draws::runs,
        sort::siblings,
        lower::thoroughly,
    ],
    &[pairs::move_magnitude, pairs::lower_any, pairs::shift_all, sort::swap_any],
    &[pairs::borrow, lower::by_long_strides],
];

/// The generator and the property.
pub trait Trial {
    /// Whether the script gives a value.
    fn generate(&mut self, script: &[i128], fence: Option<Fence>, limit: usize) -> bool;
    /// The choices of the last value.
    fn case(&mut self) -> (&[i128], &Record);
    fn take_record(&mut self) -> Record;
    /// Runs the property on the last value.
    fn test(&mut self) -> Reaction;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reaction {
    Fails,
    /// Or fails in another way, or is no simpler.
    Passes,
    /// A filter or an assumption refuses it, which says nothing about its neighbours.
    Unfit,
}

pub struct Shrunk {
    pub choices: Vec<i128>,
    pub runs: u64,
    pub is_cut_short: bool,
}

struct Shrinker<'a> {
    trial: &'a mut dyn Trial,
    best: Record,
    /// The values of `best`'s choices.
    values: Vec<i128>,
    /// By the hash of a case's choices.
    seen: HashMap<u64, Reaction>,
    hasher: RandomState,
    gains: u64,
    runs: u64,
    work: u64,
    budget: Option<u64>,
    started: Instant,
}

/// `budget` limits the runs of the property. Without one, work and time are limited.
pub fn shrink(best: Record, trial: &mut dyn Trial, budget: Option<u64>) -> Shrunk {
    let mut shrinker = Shrinker::new(best, trial, budget);
    let mut tier = 0;
    while tier < TIERS.len() && !shrinker.is_spent() {
        let before = shrinker.gains;
        for pass in TIERS[tier] {
            if !shrinker.is_spent() {
                pass(&mut shrinker);
            }
        }
        tier = if shrinker.gains == before { tier + 1 } else { 0 };
    }
    Shrunk { is_cut_short: shrinker.is_spent(), choices: shrinker.values, runs: shrinker.runs }
}

impl<'a> Shrinker<'a> {
    fn new(best: Record, trial: &'a mut dyn Trial, budget: Option<u64>) -> Self {
        let values = best.choices.iter().map(|choice| choice.value).collect();
        let (seen, hasher, started) = (HashMap::new(), RandomState::new(), Instant::now());
        Self { trial, best, values, seen, hasher, gains: 0, runs: 0, work: 0, budget, started }
    }

    fn is_spent(&self) -> bool {
        match self.budget {
            Some(runs) => self.runs >= runs || self.work / MOST_WORK > runs / 1000,
            None => self.work >= MOST_WORK || self.started.elapsed() >= LONGEST_TIME,
        }
    }

    /// Calls `visit` with 0, 1, 2… while that is below `count`, which may change, and there is budget left.
    fn each(&mut self, count: fn(&Record) -> usize, mut visit: impl FnMut(&mut Self, usize)) {
        let mut index = 0;
        while index < count(&self.best) && !self.is_spent() {
            visit(self, index);
            index += 1;
        }
    }

    fn each_span(&mut self, mut visit: impl FnMut(&mut Self, usize, Span)) {
        self.each(|best| best.spans.len(), |this, index| visit(this, index, this.best.spans[index]));
    }

    fn each_choice(&mut self, mut visit: impl FnMut(&mut Self, usize, Choice)) {
        self.each(|best| best.choices.len(), |this, index| visit(this, index, this.best.choices[index]));
    }

    /// The choice at this place, if it is a number.
    fn number(&self, at: usize) -> Option<Choice> {
        self.best.choices.get(at).copied().filter(|choice| choice.kind.is_number() && choice.min < choice.max)
    }

    fn attempt(&mut self, script: &[i128], fence: Option<Fence>) -> Reaction {
        self.attempt_up_to(script, fence, self.values.len() + SPARE_CHOICES)
    }

    fn accepts_shorter(&mut self, script: &[i128], fence: Fence) -> bool {
        self.attempt_up_to(script, Some(fence), self.values.len().saturating_sub(1)) == Reaction::Fails
    }

    fn attempt_up_to(&mut self, script: &[i128], fence: Option<Fence>, most_choices: usize) -> Reaction {
        if self.is_spent() {
            return Reaction::Passes;
        }
        self.work += (script.len() + self.values.len()) as u64 / 2 + 1;
        if !self.trial.generate(script, fence, most_choices) {
            return Reaction::Unfit;
        }
        let (values, record) = self.trial.case();
        let hash = self.hasher.hash_one(values);
        if let Some(&reaction) = self.seen.get(&hash) {
            return reaction;
        } else if !record.is_simpler_than(&self.best) {
            return Reaction::Passes;
        }
        let (values, reaction) = (values.to_vec(), self.trial.test());
        self.runs += 1;
        if reaction == Reaction::Fails {
            (self.best, self.values, self.gains) = (self.trial.take_record(), values, self.gains + 1);
        } else {
            self.seen.insert(hash, reaction);
        }
        reaction
    }

    fn accepts(&mut self, script: &[i128]) -> bool {
        self.attempt(script, None) == Reaction::Fails
    }

    /// Gives one span other choices. If it takes more or fewer than these, the rest still stays in step.
    fn accepts_within(&mut self, index: usize, contents: &[i128]) -> bool {
        let Span { start, end, .. } = self.best.spans[index];
        let script = [&self.values[..start], contents, &self.values[end..]].concat();
        self.attempt(&script, Some(Fence { span: index, end: start + contents.len() })) == Reaction::Fails
    }

    /// Changes some choices, by their places.
    fn set(&mut self, changes: &[(usize, i128)]) -> Reaction {
        if self.is_spent() {
            return Reaction::Passes;
        }
        let mut script = self.values.clone();
        for &(at, value) in changes {
            let Some(slot) = script.get_mut(at) else { return Reaction::Passes };
            *slot = value;
        }
        self.attempt(&script, None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives no value.
    struct Barren(Record);

    impl Trial for Barren {
        fn generate(&mut self, _: &[i128], _: Option<Fence>, _: usize) -> bool {
            false
        }

        fn case(&mut self) -> (&[i128], &Record) {
            (&[], &self.0)
        }

        fn take_record(&mut self) -> Record {
            Record::default()
        }

        fn test(&mut self) -> Reaction {
            Reaction::Passes
        }
    }

    /// How many scripts of 9 choices are still tried in place of 3, up to 10.
    fn attempts_left(budget: Option<u64>, work: u64) -> usize {
        let trial = &mut Barren(Record::default());
        let mut shrinker = Shrinker { values: vec![1; 3], work, ..Shrinker::new(Record::default(), trial, budget) };
        (0..10).take_while(|_| shrinker.attempt(&[0; 9], None) == Reaction::Unfit).count()
    }

    #[test]
    fn work_is_limited_even_if_the_property_never_runs() {
        assert_eq!([0, 1, 7, 8, 42, 43].map(|left| attempts_left(None, MOST_WORK - left)), [0, 1, 1, 2, 6, 7]);
        assert_eq!([999, 1000].map(|runs| attempts_left(Some(runs), MOST_WORK)), [0, 10]);
        assert_eq!(attempts_left(Some(1000), 2 * MOST_WORK), 0);
    }
}
