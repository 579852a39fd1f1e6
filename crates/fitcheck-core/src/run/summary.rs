//! The summary of a run: how many cases it tried, and why it stopped.

use std::fmt;
use std::time::Duration;

use super::labels::Labels;
use crate::choice::EnumerationLimit;

const SHOWN_LABELS: usize = 20;

/// What a run did. Its `Display` text is the note that a passing property prints.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub(super) cases: u64,
    /// How many of the passing cases were variations of other cases.
    pub(super) variations: u64,
    pub(super) discarded: u64,
    pub(super) best_score: Option<f64>,
    pub(super) seed: u64,
    pub(super) ending: Ending,
    pub(super) labels: Labels,
    pub(super) warnings: Vec<String>,
}

/// Why a run stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Ending {
    /// The requested number of cases passed.
    #[default]
    Counted,
    /// Every case within the bound was tried.
    Exhausted(EnumerationLimit),
    /// This time budget was used up.
    OutOfTime(Duration),
}

impl Summary {
    /// Returns how many cases passed.
    pub fn cases(&self) -> u64 {
        self.cases
    }

    /// Returns how many cases were discarded.
    pub fn discarded(&self) -> u64 {
        self.discarded
    }

    /// Returns the seed with which this run can be repeated.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Returns whether every possible input was tried.
    pub fn is_proved(&self) -> bool {
        self.ending == Ending::Exhausted(EnumerationLimit::None)
    }

    /// Returns whether the time budget ended the run.
    pub fn stopped_early(&self) -> bool {
        matches!(self.ending, Ending::OutOfTime(_))
    }

    /// Returns how many passing cases had this label.
    pub fn labelled(&self, label: &str) -> u64 {
        self.labels.0.get(label).map_or(0, |count| count.cases + count.variations)
    }

    /// Returns the highest score that a passing case gave to [`target`](crate::target).
    pub fn best_score(&self) -> Option<f64> {
        self.best_score
    }

    /// Returns how many passing cases were not variations. The shares of labels are shares of these.
    pub(super) fn unvaried(&self) -> u64 {
        self.cases - self.variations
    }

    pub(super) fn is_worth_showing(&self) -> bool {
        self.ending != Ending::Counted
            || self.best_score.is_some()
            || !self.labels.0.is_empty()
            || !self.warnings.is_empty()
    }

    pub(super) fn percent(&self, cases: u64) -> f64 {
        (1000.0 * cases as f64 / self.unvaried().max(1) as f64).floor() / 10.0
    }

    pub(super) fn write_labels(&self, f: &mut impl fmt::Write) -> fmt::Result {
        let mut labels: Vec<_> = self.labels.0.iter().collect();
        labels.sort_by_key(|(_, count)| std::cmp::Reverse(count.cases));
        for (label, count) in labels.iter().take(SHOWN_LABELS) {
            write!(f, "\n{:>7.1}%  {label}", self.percent(count.cases))?;
        }
        if labels.len() > SHOWN_LABELS {
            write!(f, "\n          and {} more", labels.len() - SHOWN_LABELS)?;
        }
        Ok(())
    }
}

/// Writes a number with its noun, as in "1 case" or "2 cases".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let discarded = if self.discarded > 0 { format!(", and {} discarded", self.discarded) } else { String::new() };
        let cases = count(self.cases, "case") + &discarded;
        match self.ending {
            Ending::Counted => write!(f, "passed {cases}"),
            Ending::Exhausted(EnumerationLimit::None) => write!(f, "passed on every possible input ({cases})"),
            Ending::Exhausted(EnumerationLimit::Size(size)) => {
                write!(f, "passed on every input up to size {size} ({cases})")
            }
            Ending::Exhausted(EnumerationLimit::Depth(depth)) => {
                write!(f, "passed on every input up to depth {depth} ({cases})")
            }
            Ending::OutOfTime(time) => write!(
                f,
                "stopped early at its time budget of {time:?}, after {cases}; set `seconds` or `cases` for more"
            ),
        }?;
        if let Some(score) = self.best_score {
            write!(f, "; the best score was {score}")?;
        }
        self.write_labels(f)?;
        for warning in &self.warnings {
            write!(f, "\nwarning: {warning}")?;
        }
        Ok(())
    }
}
