//! Counts of verdicts, and the scores that follow from them. The page computes the same scores in `html/scores.js`.

use std::collections::BTreeMap;
use std::fmt;

use super::{File, Mutant, VerdictKind};

/// A score above this percentage is very good.
pub const VERY_GOOD: u8 = 85;
/// A score of at least this percentage is good, and a lower score is weak.
pub const GOOD: u8 = 60;

/// How many mutants have each verdict.
#[derive(Default)]
pub struct Tally(BTreeMap<VerdictKind, usize>);

/// A fraction, such as 3 detected mutants of 4. `whole` is never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    pub part: usize,
    pub whole: usize,
}

impl Tally {
    pub fn of<'a>(mutants: impl IntoIterator<Item = &'a Mutant>) -> Self {
        let mut tally = Self::default();
        for mutant in mutants {
            *tally.0.entry(mutant.verdict()).or_default() += 1;
        }
        tally
    }

    /// Each verdict that some mutant has, with its count.
    pub fn verdicts(&self) -> impl Iterator<Item = (VerdictKind, usize)> {
        self.0.iter().map(|(&verdict, &count)| (verdict, count))
    }

    pub fn count(&self, verdict: VerdictKind) -> usize {
        self.0.get(&verdict).copied().unwrap_or_default()
    }

    pub fn undetected(&self) -> usize {
        self.count(VerdictKind::Survived) + self.count(VerdictKind::Uncovered)
    }

    /// The mutation score: the share of the scored mutants that are detected. It is `None` if no mutant is scored.
    pub fn score(&self) -> Option<Share> {
        self.detected_against(self.undetected())
    }

    /// The test strength: the share of the reached mutants that are detected. It is `None` if tests reach no mutant.
    pub fn strength(&self) -> Option<Share> {
        self.detected_against(self.count(VerdictKind::Survived))
    }

    /// The share of the scored mutants that tests reach.
    pub fn reach(&self) -> Option<Share> {
        self.score().map(|Share { whole, .. }| Share { part: whole - self.count(VerdictKind::Uncovered), whole })
    }

    /// The share of detected mutants, among those and `missed` others.
    fn detected_against(&self, missed: usize) -> Option<Share> {
        let detected = self.count(VerdictKind::Killed) + self.count(VerdictKind::Timeout);
        Share::new(detected, detected + missed)
    }
}

impl Share {
    fn new(part: usize, whole: usize) -> Option<Self> {
        (whole > 0).then_some(Self { part, whole })
    }

    /// The line coverage of some files: the share of their lines of code that tests run.
    pub fn of_lines<'a>(files: impl IntoIterator<Item = &'a File>) -> Option<Self> {
        let mut run = 0;
        let mut missed = 0;
        for file in files {
            run += file.lines.run.len();
            missed += file.lines.missed.len();
        }
        Self::new(run, run + missed)
    }

    pub fn percent(self) -> f64 {
        (100 * self.part) as f64 / self.whole as f64
    }

    /// How good this share is as a mutation score, in words.
    pub fn band(self) -> &'static str {
        match self.percent() {
            percent if percent > VERY_GOOD.into() => "very good",
            percent if percent >= GOOD.into() => "good, with room to improve",
            _ => "weak",
        }
    }
}

/// Shows a percentage with one decimal. It is rounded down, so that a missed goal never looks met.
impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tenths = 1000 * self.part / self.whole;
        f.pad(&format!("{}.{}%", tenths / 10, tenths % 10))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ends_of_the_middle_band_belong_to_it() {
        let bands = [599, 600, 850, 851].map(|part| Share { part, whole: 1000 }.band());
        assert_eq!(bands, ["weak", "good, with room to improve", "good, with room to improve", "very good"]);
    }

    #[test]
    fn one_survivor_is_never_rounded_away() {
        assert_eq!(Share { part: 9_999, whole: 10_000 }.to_string(), "99.9%");
    }

    #[test]
    fn no_scored_mutant_gives_no_score() {
        assert_eq!(Tally([(VerdictKind::Skipped, 3), (VerdictKind::Invalid, 1)].into()).score(), None);
        let uncovered = Tally([(VerdictKind::Uncovered, 2)].into());
        assert_eq!((uncovered.score(), uncovered.strength()), (Some(Share { part: 0, whole: 2 }), None));
    }
}
