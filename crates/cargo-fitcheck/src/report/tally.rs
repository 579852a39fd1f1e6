//! Counts of verdicts, and the scores that follow from them.

use std::collections::BTreeMap;
use std::fmt;

use super::{File, Mutant, VerdictKind};

/// A score above this is very good.
pub const VERY_GOOD: u8 = 85;
/// A score below this is weak.
pub const GOOD: u8 = 60;

#[derive(Default)]
pub struct Tally(BTreeMap<VerdictKind, usize>);

/// A part of a whole that is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    pub part: usize,
    pub whole: usize,
}

impl Tally {
    pub fn of<'a>(mutants: impl IntoIterator<Item = &'a Mutant>) -> Self {
        let mut tally = Self::default();
        mutants.into_iter().for_each(|mutant| *tally.0.entry(mutant.verdict()).or_default() += 1);
        tally
    }

    /// Only those that occur.
    pub fn verdicts(&self) -> impl Iterator<Item = (VerdictKind, usize)> {
        self.0.iter().map(|(&verdict, &count)| (verdict, count))
    }

    pub fn count(&self, verdict: VerdictKind) -> usize {
        self.0.get(&verdict).copied().unwrap_or_default()
    }

    pub fn undetected(&self) -> usize {
        self.count(VerdictKind::Survived) + self.count(VerdictKind::Uncovered)
    }

    /// `None` if nothing was measured.
    pub fn score(&self) -> Option<Share> {
        self.detected_against(self.undetected())
    }

    /// The score among the mutants that tests reach.
    pub fn strength(&self) -> Option<Share> {
        self.detected_against(self.count(VerdictKind::Survived))
    }

    /// The share of the scored mutants that tests reach.
    pub fn reach(&self) -> Option<Share> {
        self.score().map(|Share { whole, .. }| Share { part: whole - self.count(VerdictKind::Uncovered), whole })
    }

    fn detected_against(&self, missed: usize) -> Option<Share> {
        let part = self.count(VerdictKind::Killed) + self.count(VerdictKind::Timeout);
        Some(Share { part, whole: part + missed }).filter(|share| share.whole > 0)
    }
}

impl Share {
    pub fn of_lines<'a>(files: impl IntoIterator<Item = &'a File>) -> Option<Self> {
        let (part, missed) = files
            .into_iter()
            .fold((0, 0), |(run, missed), it| (run + it.lines.run.len(), missed + it.lines.missed.len()));
        Some(Self { part, whole: part + missed }).filter(|share| share.whole > 0)
    }

    pub fn percent(self) -> f64 {
        (100 * self.part) as f64 / self.whole as f64
    }

    pub fn band(self) -> &'static str {
        match self.percent() {
            percent if percent > VERY_GOOD.into() => "very good",
            percent if percent >= GOOD.into() => "good, with room to improve",
            _ => "weak",
        }
    }
}

/// Rounded down, so that it never shows a goal as met that is not.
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
