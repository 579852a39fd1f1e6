//! Notices a run whose passing random cases are nearly all the same few inputs.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::choice::{Tape, fingerprint};

/// At most this many passing cases are looked at, and a run with fewer than [`FEWEST_SAMPLED`] is not judged.
const MOST_SAMPLED: usize = 1000;
const FEWEST_SAMPLED: usize = 50;
/// A run is poor if its [`FEW`] commonest inputs make this share of its cases. The second share is for a run that refuses no
/// input, where an enum with many plain variants is the likelier cause.
const POOR_PERCENT: usize = 75;
const POOR_PERCENT_UNREFUSED: usize = 97;
const FEW: usize = 8;
/// A case with more choices than this counts as unlike any other, which saves the time to hash it.
const LONGEST_COMPARED: usize = 32;

/// The fingerprints of the first passing cases.
#[derive(Default)]
pub struct Variety(Vec<u64>);

impl Variety {
    #[inline(always)]
    pub fn note(&mut self, tape: &Tape) {
        if self.0.len() < MOST_SAMPLED {
            self.0.push(if tape.length > LONGEST_COMPARED { self.0.len() as u64 } else { fingerprint(tape.values()) });
        }
    }

    /// `has_refused` says whether an `assume` or a filter has refused any input.
    pub fn warning(&self, has_refused: bool) -> Option<String> {
        let mut times = HashMap::new();
        for fingerprint in &self.0 {
            *times.entry(fingerprint).or_insert(0) += 1;
        }
        let mut times: Vec<usize> = times.into_values().collect();
        times.sort_by_key(|&times| Reverse(times));
        let percent = 100 * times.iter().take(FEW).sum::<usize>() / self.0.len().max(1);
        let inputs =
            if times.len() == 1 { "one input".to_owned() } else { format!("the same {} inputs", times.len().min(FEW)) };
        let (poor, help) = match has_refused {
            true => (POOR_PERCENT, "; generate the inputs that you need, instead of refusing the others"),
            false => (POOR_PERCENT_UNREFUSED, ""),
        };
        let is_poor = self.0.len() >= FEWEST_SAMPLED && percent >= poor;
        is_poor.then(|| format!("{percent}% of the random cases that passed were {inputs}{help}"))
    }
}
