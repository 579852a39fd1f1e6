//! The result of a run that did not pass, as a value and as text.

use std::fmt;

use super::Summary;
use super::diagnose::Diagnosis;
use super::shorten::shorten;
use super::summary::count;

/// The result of a run that did not pass. Its `Display` text is the full report.
pub struct Failure<T>(Box<Parts<T>>);

struct Parts<T> {
    counterexample: Option<T>,
    diagnosis: Option<Diagnosis>,
    report: String,
    summary: Summary,
    /// Whether the report ends with the run's seed.
    is_seeded: bool,
}

impl<T> Failure<T> {
    pub(super) fn of_case(counterexample: Option<T>, diagnosis: Diagnosis, summary: Summary) -> Self {
        let report = diagnosis.report(&format!("on case {}", summary.cases + 1));
        Self(Box::new(Parts { counterexample, diagnosis: Some(diagnosis), report, summary, is_seeded: true }))
    }

    pub(super) fn of_run(report: String, summary: Summary) -> Self {
        Self(Box::new(Parts { counterexample: None, diagnosis: None, report, summary, is_seeded: true }))
    }

    /// Leaves the seed out of the report, for a case that came from a fuzzer's bytes.
    pub(super) fn unseeded(mut self) -> Self {
        self.0.is_seeded = false;
        self
    }

    /// Returns the smallest failing input that was found.
    ///
    /// There is none if the run discarded too many cases, fell short of a [`cover`](crate::cover), had an invalid
    /// setting, or met a panic in a generator.
    pub fn counterexample(&self) -> Option<&T> {
        self.0.counterexample.as_ref()
    }

    /// Returns whether the input failed once, and then passed.
    pub fn is_flaky(&self) -> bool {
        self.0.diagnosis.as_ref().is_some_and(|diagnosis| diagnosis.is_flaky)
    }

    /// Returns how often the property ran while shrinking.
    pub fn shrink_runs(&self) -> u64 {
        self.0.diagnosis.as_ref().map_or(0, |diagnosis| diagnosis.runs)
    }

    /// Returns what the run did before it failed.
    pub fn summary(&self) -> &Summary {
        &self.0.summary
    }
}

impl<T> fmt::Display for Failure<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the property {}", self.0.report)?;
        if self.0.is_seeded { write!(f, "\n\nseed: {}", self.0.summary.seed) } else { Ok(()) }
    }
}

/// `Debug` gives the same text as `Display`, so that `unwrap` prints the report.
impl<T> fmt::Debug for Failure<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T> std::error::Error for Failure<T> {}

impl Diagnosis {
    /// Returns the text that follows the property's name in a report. `origin` says where the case came from, as in
    /// "on case 12".
    pub fn report(&self, origin: &str) -> String {
        let runs = count(self.runs, "run");
        let head = match self {
            Self { is_flaky: true, .. } => format!("is flaky: it failed {origin}, and then passed on the same input"),
            Self { is_cut_short: true, .. } => {
                format!("failed {origin}; shrinking stopped at its budget, after {runs}")
            }
            Self { runs: 0, .. } => format!("failed {origin}"),
            _ => format!("failed {origin}, shrunk in {runs}"),
        };
        let input: String = self.input.lines().map(|line| format!("    {}\n", shorten(line))).collect();
        format!("{head}\n\n{input}\n{}", self.fault.to_string().lines().map(shorten).collect::<Vec<_>>().join("\n"))
    }
}
