//! Estimates the mutation score of a run that was stopped, from the mutants that are a fair sample.

use serde::{Deserialize, Serialize};

use super::{RunState, VerdictKind};

/// With this many standard errors, the margin holds in 95 of 100 samples.
const STANDARD_ERRORS: f64 = 1.96;

/// The score and its margin of error are in percentage points.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub score: f64,
    pub margin: f64,
    /// The number of scored mutants that the estimate rests on.
    pub sample: usize,
}

impl Estimate {
    /// The sample is the mutants in the order of their keys, up to the first one without a verdict. Later verdicts are
    /// left out, because quick verdicts would be too common among them. Returns `None` if the sample has no score.
    pub fn of(state: &RunState) -> Option<Self> {
        let mut mutants: Vec<_> = state.selection.wanted().collect();
        mutants.sort_by_key(|&mutant| state.discovery.key(mutant));
        let verdicts = mutants.iter().map(|&mutant| VerdictKind::of(state.verdict(mutant).as_ref()));
        let sample: Vec<VerdictKind> = verdicts.take_while(|&verdict| verdict != VerdictKind::Pending).collect();
        Self::from_sample(&sample, mutants.len())
    }

    /// Uses Wilson's interval, narrowed for the share of all the mutants that the sample holds.
    fn from_sample(sample: &[VerdictKind], all: usize) -> Option<Self> {
        let scored = sample.iter().filter(|verdict| verdict.is_scored()).count();
        if scored == 0 {
            return None;
        }
        let undetected = sample.iter().filter(|verdict| verdict.is_undetected()).count();
        let share = (scored - undetected) as f64 / scored as f64;
        let unsampled_share = 1.0 - sample.len() as f64 / all as f64;
        let spread = STANDARD_ERRORS.powi(2) * unsampled_share / scored as f64;
        let centre = (share + spread / 2.0) / (1.0 + spread);
        let half_width = (spread * share * (1.0 - share) + spread.powi(2) / 4.0).sqrt() / (1.0 + spread);
        let margin = half_width + (centre - share).abs();
        Some(Self { score: 100.0 * share, margin: 100.0 * margin, sample: scored })
    }
}

#[cfg(test)]
mod tests {
    use VerdictKind::{Invalid, Killed, Survived};

    use super::*;

    fn estimate(killed: usize, survived: usize, all: usize) -> (f64, f64) {
        let sample = [vec![Killed; killed], vec![Survived; survived]].concat();
        let Estimate { score, margin, .. } = Estimate::from_sample(&sample, all).unwrap();
        (score, (10.0 * margin).round() / 10.0)
    }

    #[test]
    fn the_margin_is_wilsons_and_shrinks_to_nothing_as_the_sample_becomes_the_whole() {
        // For 80 of 100, Wilson's interval goes from 71.1% to 86.7%.
        assert_eq!(estimate(80, 20, 1_000_000), (80.0, 8.9));
        assert_eq!(estimate(10, 0, 1_000_000), (100.0, 27.8));
        assert_eq!(estimate(80, 20, 200), (80.0, 6.1));
        assert_eq!(estimate(80, 20, 100), (80.0, 0.0));
        assert_eq!(Estimate::from_sample(&[Invalid], 9), None);
    }
}
