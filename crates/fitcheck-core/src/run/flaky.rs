//! Measures how often a case fails, if it does not fail every time.

use std::time::{Duration, Instant};

use super::case::CaseRunner;

/// A measurement ends after this many runs, after this many failures, or after this time.
const MOST_RUNS: u32 = 1000;
const ENOUGH_FAILURES: u32 = 30;
const LONGEST_TIME: Duration = Duration::from_secs(2);
/// A case gets enough tries for this many failures on average. It then passes them all about once in 3,000 times.
const EXPECTED_FAILURES: u32 = 8;
pub const MOST_TRIES: u32 = 5000;

/// How often a case failed, in so many runs.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub failures: u32,
    pub runs: u32,
}

impl Rate {
    /// Measures the rate of a case that has passed once. That run is counted.
    pub fn measure(cases: &mut CaseRunner, choices: &[i128]) -> Self {
        let started = Instant::now();
        let mut rate = Self { failures: 0, runs: 1 };
        while rate.runs < MOST_RUNS && rate.failures < ENOUGH_FAILURES && started.elapsed() < LONGEST_TIME {
            rate.failures += u32::from(cases.fault_of(choices).is_some());
            rate.runs += 1;
        }
        rate
    }

    /// Returns how often such a case must run to be nearly sure to fail, or `None` if it never failed.
    pub fn fair_tries(self) -> Option<u32> {
        (EXPECTED_FAILURES * self.runs).checked_div(self.failures).map(|tries| tries.min(MOST_TRIES))
    }
}
