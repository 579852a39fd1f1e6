//! The result of a run that did not pass, as a value and as text.

use std::fmt;

use super::Summary;
use super::diagnose::Diagnosis;
use super::flaky::Rate;
use super::shorten::shorten;
use super::summary::count;

/// The result of a run that did not pass. Its `Display` text is the full report.
pub struct Failure<T>(Box<Parts<T>>);

struct Parts<T> {
    counterexample: Option<T>,
    diagnosis: Option<Diagnosis>,
    report: String,
    summary: Summary,
    others: Vec<Failure<T>>,
    /// Whether the report ends with the run's seed.
    is_seeded: bool,
}

impl<T> Failure<T> {
    pub(super) fn of_case(counterexample: Option<T>, diagnosis: Diagnosis, case: u64, summary: Summary) -> Self {
        let report = diagnosis.report(&format!("on case {case}"));
        Self(Box::new(Parts {
            counterexample,
            diagnosis: Some(diagnosis),
            report,
            summary,
            others: Vec::new(),
            is_seeded: true,
        }))
    }

    pub(super) fn of_run(report: String, summary: Summary) -> Self {
        Self(Box::new(Parts {
            counterexample: None,
            diagnosis: None,
            report,
            summary,
            others: Vec::new(),
            is_seeded: true,
        }))
    }

    pub(super) fn with_others(mut self, others: Vec<Self>) -> Self {
        self.0.others = others;
        self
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

    /// Returns the further distinct failures of a run that [sought several](crate::Runner::failures).
    pub fn others(&self) -> &[Self] {
        &self.0.others
    }

    /// Returns whether the input has both failed and passed.
    pub fn is_flaky(&self) -> bool {
        self.rate().is_some()
    }

    /// Returns the share of its repeated runs in which a flaky input failed, from 0 to 1.
    pub fn rate(&self) -> Option<f64> {
        let Rate { failures, runs } = self.0.diagnosis.as_ref()?.flaky?;
        Some(f64::from(failures) / f64::from(runs))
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
        for other in &self.0.others {
            write!(f, "\n\nit also {}", other.0.report)?;
        }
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
        let shrinking = match self {
            Self { is_cut_short: true, .. } => format!("; shrinking stopped at its budget, after {runs}"),
            Self { runs: 0, .. } => String::new(),
            _ => format!(", shrunk in {runs}"),
        };
        let head = match self.flaky {
            None => format!("failed {origin}{shrinking}"),
            Some(Rate { failures: 0, runs }) => {
                format!(
                    "is flaky: it failed {origin}, and then passed on the same input in {}",
                    count(runs.into(), "run")
                )
            }
            Some(Rate { failures, runs }) => {
                format!("is flaky: it failed {origin}{shrinking}; this input failed in {failures} of {runs} runs")
            }
        };
        let fault = self.fault.to_string().lines().map(shorten).collect::<Vec<_>>().join("\n");
        format!("{head}\n\n{}\n{fault}", self.marked_input())
    }

    /// Returns the input's lines, indented, with a line of `~` under the parts that do not matter.
    fn marked_input(&self) -> String {
        let mut text = String::new();
        let mut start = 0;
        let mut has_marks = false;
        for whole in self.input.split_inclusive('\n') {
            let line = whole.trim_end_matches(['\n', '\r']);
            let mark =
                |(at, _)| if self.free_parts.iter().any(|part| part.contains(&(start + at))) { '~' } else { ' ' };
            let marks: String = line.char_indices().map(mark).collect();
            let shown = shorten(line);
            text += &format!("    {shown}\n");
            if marks.contains('~') && shown == line {
                text += &format!("    {}\n", marks.trim_end());
                has_marks = true;
            }
            start += whole.len();
        }
        if has_marks {
            text + "    (~ marks a part that does not matter: every other value that was tried there fails too)\n"
        } else {
            text
        }
    }
}
