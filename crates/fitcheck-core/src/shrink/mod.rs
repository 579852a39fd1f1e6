//! Simplifies a failing case's choices.
//!
//! A *pass* is a function that proposes scripts. The generator makes a case from each script, and the case is kept
//! only if it is simpler and fails in the same way. So a pass can never give a wrong result. It only needs to be
//! useful often.

mod alternatives;
mod delete;
mod draws;
mod foreign;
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
/// The limit on work, counted in generated choices. A choice takes about a fifth of a microsecond without
/// optimisation.
const MOST_WORK: u64 = 25_000_000;
/// A proposal may make this many more choices than the best case. Replacing an edge case by an ordinary value makes
/// a case simpler, even if that takes more choices.
const SPARE_CHOICES: usize = 16;

/// The passes, in tiers. A tier runs only when all earlier tiers have stopped making progress.
const TIERS: [&[fn(&mut Shrinker)]; 5] = [
    &[subtree::promote, reset::long_runs, delete::all_if_large, delete::elements, reset::spans, pairs::pour],
    &[pairs::lower_alike, lower::quickly, foreign::take_steps],
    &[
        merge::neighbours,
        alternatives::take_earlier,
        delete::with_indexes,
        delete::with_length_field,
        delete::in_parallel,
        draws::runs,
        sort::siblings,
        lower::thoroughly,
    ],
    &[pairs::move_magnitude, pairs::lower_any, pairs::shift_all, sort::swap_any],
    &[pairs::borrow, lower::by_long_strides],
];

/// The generator and the property, as the shrinker uses them.
pub trait Trial {
    /// Runs the generator on a script, allowing it `limit` choices. Returns whether it gave a value.
    fn generate(&mut self, script: &[i128], fence: Option<Fence>, limit: usize) -> bool;
    /// Returns the choices and the record of the latest value.
    fn case(&mut self) -> (&[i128], &Record);
    fn take_record(&mut self) -> Record;
    /// Runs the property on the latest value.
    fn test(&mut self) -> Reaction;
}

/// The result of proposing a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reaction {
    /// The case is simpler and fails in the same way. It becomes the best case.
    Fails,
    /// The case passes, fails in another way, or is no simpler.
    Passes,
    /// A filter or an assumption refuses the case. That says nothing about whether nearby cases fail.
    Unfit,
}

pub struct Shrunk {
    pub choices: Vec<i128>,
    pub runs: u64,
    pub is_cut_short: bool,
}

struct Shrinker<'a> {
    trial: &'a mut dyn Trial,
    /// The simplest failing case so far.
    best: Record,
    /// The values of `best`'s choices.
    values: Vec<i128>,
    /// The reaction to each case that was tested without success, by the hash of the case's choices.
    seen: HashMap<u64, Reaction>,
    hasher: RandomState,
    /// How often `best` has improved.
    gains: u64,
    /// How often the property has run.
    runs: u64,
    work: u64,
    budget: Option<u64>,
    started: Instant,
}

/// Shrinks a failing case. `budget` limits how often the property runs. Without a budget, work and time are limited
/// instead.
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
        let values = best.values();
        Self {
            trial,
            best,
            values,
            seen: HashMap::new(),
            hasher: RandomState::new(),
            gains: 0,
            runs: 0,
            work: 0,
            budget,
            started: Instant::now(),
        }
    }

    /// Returns whether shrinking must stop.
    ///
    /// Work is limited even with a budget of runs, because a proposal that the generator refuses costs no run. Each
    /// 1,000 runs of budget allow a further [`MOST_WORK`].
    fn is_spent(&self) -> bool {
        match self.budget {
            Some(runs) => self.runs >= runs || self.work / MOST_WORK > runs / 1000,
            None => self.work >= MOST_WORK || self.started.elapsed() >= LONGEST_TIME,
        }
    }

    /// Calls `visit` with 0, 1, 2 and so on, while the index is below `count` and budget is left. `count` is
    /// checked each time, because a visit may change the best case.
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

    /// Returns the choice at this position, if it is a number that has more than one possible value.
    fn number(&self, at: usize) -> Option<Choice> {
        self.best.choices.get(at).copied().filter(|choice| choice.kind.is_number() && choice.min < choice.max)
    }

    fn attempt(&mut self, script: &[i128], fence: Option<Fence>) -> Reaction {
        self.attempt_up_to(script, fence, self.values.len() + SPARE_CHOICES)
    }

    fn accepts_shorter(&mut self, script: &[i128], fence: Fence) -> bool {
        self.attempt_up_to(script, Some(fence), self.values.len().saturating_sub(1)) == Reaction::Fails
    }

    /// Proposes a script, and makes its case the best if the reaction is `Fails`. Every proposal comes through
    /// here.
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
        let values = values.to_vec();
        let reaction = self.trial.test();
        self.runs += 1;
        if reaction == Reaction::Fails {
            self.best = self.trial.take_record();
            self.values = values;
            self.gains += 1;
        } else {
            self.seen.insert(hash, reaction);
        }
        reaction
    }

    fn accepts(&mut self, script: &[i128]) -> bool {
        self.attempt(script, None) == Reaction::Fails
    }

    /// Proposes other choices for one span. Even if the span then reads more or fewer choices than these, later
    /// values keep their own.
    fn accepts_within(&mut self, index: usize, contents: &[i128]) -> bool {
        let Span { start, end, .. } = self.best.spans[index];
        let script = [&self.values[..start], contents, &self.values[end..]].concat();
        self.attempt(&script, Some(Fence { span: index, end: start + contents.len() })) == Reaction::Fails
    }

    /// Proposes the best case with some choices changed. Each change is a position and a new value.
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

    /// A trial whose generator never gives a value.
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

    /// Returns how many more scripts of 9 choices are tried for a best case of 3 choices, up to 10.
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
