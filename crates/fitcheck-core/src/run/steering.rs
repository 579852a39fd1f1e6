//! Decides which cases of a run are variations of earlier ones, and which cases are worth varying.
//!
//! There are three reasons to vary a case: it has the best score, it has a rare label, or it is one of the few large inputs
//! that an `assume` lets through. A run that gives none of these reasons has only random cases.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::choice::fingerprint;
use crate::guide::Pool;

/// A climb starts again from random cases once this many cases in a row, and [`PATIENCE_PER_CHOICE`] for each choice of its
/// best case, have not raised the score.
const PATIENCE: usize = 200;
const PATIENCE_PER_CHOICE: usize = 60;
/// An `assume` is judged once it has discarded this many random cases.
const FEWEST_DISCARDS: u64 = 20;
/// An `assume` is sparse if it discards this many cases for each that passes, or if the discarded cases are on average this many
/// times as long as the passing ones.
const SPARSE_RATIO: u64 = 9;
const SPARSE_LENGTH_RATIO: u64 = 2;
/// Of the passing inputs of one length, this many shapes are kept.
const SHAPES_PER_LENGTH: u64 = 256;
/// Longer inputs than this are kept only by their rough length, because they would take too much memory.
const LONGEST_BY_SHAPE: usize = 128;
/// A variation may have this many choices, or twice as many as the longest random case.
const LEAST_ROOM: usize = 200;
/// The set of tried variations is emptied when it reaches this size.
const MOST_REMEMBERED: usize = 1 << 18;

/// A count of random cases, and of their choices.
#[derive(Default)]
struct Tally {
    cases: u64,
    choices: u64,
}

/// Why a case is varied.
#[derive(Clone, Copy)]
pub enum Reason {
    BestScore,
    RareLabel,
    Admitted,
    /// As `Admitted`, but the variation must have a shape that no passing case has had.
    NewShape,
}

pub struct Steering {
    best: Pool,
    /// How many more scored cases the current climb may take without a better score.
    patience: usize,
    rare: Pool,
    admitted: Pool,
    passed: Tally,
    discarded: Tally,
    /// The most choices that a random case has made.
    longest: usize,
    is_sparse: bool,
    tried: HashSet<u64>,
    turn: u64,
    /// Whether any pool has ever had a case. Checking this is cheaper than asking the pools.
    pub is_active: bool,
}

impl Steering {
    pub fn new(seed: u64) -> Self {
        Self {
            best: Pool::new(seed),
            patience: 0,
            rare: Pool::new(seed),
            admitted: Pool::new(seed),
            passed: Tally::default(),
            discarded: Tally::default(),
            longest: 0,
            is_sparse: false,
            tried: HashSet::new(),
            turn: 0,
            is_active: false,
        }
    }

    /// Returns why the next case is to be a variation, or `None` if that case is to be random.
    ///
    /// Of eight cases, two are always random. A rare label may take two, a sparse `assume` four, and a score all six.
    pub fn next_reason(&mut self) -> Option<Reason> {
        self.turn += 1;
        let reasons: &[Reason] = match self.turn % 8 {
            0 | 4 => &[],
            2 | 6 => &[Reason::RareLabel, Reason::BestScore],
            1 | 5 => &[Reason::NewShape, Reason::BestScore],
            _ => &[Reason::BestScore, Reason::Admitted],
        };
        reasons.iter().copied().find(|&reason| !self.pool(reason).is_empty())
    }

    pub fn pool(&mut self, reason: Reason) -> &mut Pool {
        match reason {
            Reason::BestScore => &mut self.best,
            Reason::RareLabel => &mut self.rare,
            Reason::Admitted | Reason::NewShape => &mut self.admitted,
        }
    }

    /// Returns whether a variation is worth testing. One that has been tested before is not.
    pub fn is_new(&mut self, choices: &[i128], reason: Reason) -> bool {
        let is_too_large = choices.len() > LEAST_ROOM.max(2 * self.longest);
        if is_too_large || matches!(reason, Reason::NewShape) && self.admitted.has(shape_of(choices)) {
            return false;
        }
        if self.tried.len() == MOST_REMEMBERED {
            self.tried.clear();
        }
        self.tried.insert(fingerprint(choices))
    }

    pub fn note_score(&mut self, score: f64, choices: &[i128]) {
        self.is_active = true;
        if self.patience == 0 {
            self.best.remove(0);
        }
        self.patience = match self.best.offer(0, score, choices) {
            true => PATIENCE + PATIENCE_PER_CHOICE * choices.len(),
            false => self.patience - 1,
        };
    }

    pub fn note_label(&mut self, label: &str, is_rare: bool, choices: &[i128]) {
        let feature = || BuildHasherDefault::<DefaultHasher>::new().hash_one(label);
        if is_rare {
            self.is_active = true;
            self.rare.offer(feature(), 0.0, choices);
        } else if !self.rare.is_empty() {
            self.rare.remove(feature());
        }
    }

    /// Stops varying cases for their labels. Where nearly every case has a label of its own, a rare label leads nowhere.
    pub fn forget_labels(&mut self) {
        if !self.rare.is_empty() {
            self.rare = Pool::new(0);
        }
    }

    #[inline(always)]
    pub fn note_random_pass(&mut self, choices: usize) {
        self.longest = if choices > self.longest { choices } else { self.longest };
        self.passed.cases += 1;
        self.passed.choices += choices as u64;
    }

    pub fn note_random_discard(&mut self, choices: usize) {
        self.longest = self.longest.max(choices);
        let Self { passed, discarded, .. } = self;
        discarded.cases += 1;
        discarded.choices += choices as u64;
        let are_longer =
            discarded.choices / discarded.cases > SPARSE_LENGTH_RATIO * (passed.choices / passed.cases.max(1));
        self.is_sparse |=
            discarded.cases >= FEWEST_DISCARDS && (are_longer || discarded.cases > SPARSE_RATIO * passed.cases);
        self.is_active |= self.is_sparse;
    }

    /// Keeps a passing case, if few cases pass.
    pub fn note_admitted(&mut self, choices: &[i128]) {
        if self.is_sparse {
            self.admitted.offer(shape_of(choices), choices.len() as f64, choices);
        }
    }
}

/// Returns a feature that tells inputs apart by their length and shape. The choices of 0 and 1 are mostly those of variants,
/// lengths and flags, and so make the shape.
fn shape_of(choices: &[i128]) -> u64 {
    if choices.len() > LONGEST_BY_SHAPE {
        // Only the length's four highest bits count.
        let shift = choices.len().ilog2() - 3;
        return (choices.len() >> shift << shift) as u64 * SHAPES_PER_LENGTH;
    }
    let shape: Vec<i128> = choices.iter().map(|&choice| if choice >> 1 == 0 { choice } else { 2 }).collect();
    choices.len() as u64 * SHAPES_PER_LENGTH + fingerprint(&shape) % SHAPES_PER_LENGTH
}

#[cfg(test)]
mod tests {
    use crate::{Runner, any, label};

    #[test]
    fn a_run_that_gives_each_case_its_own_label_goes_back_to_random_cases() {
        let summary = Runner::new().seed(1).cases(20_000).run(any::<(u64, u64)>(), |pair| label(format!("{pair:?}")));
        let variations = summary.unwrap().variations;
        assert!((1..1000).contains(&variations), "{variations}");
    }
}
