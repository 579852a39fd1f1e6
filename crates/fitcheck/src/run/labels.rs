//! Labels, which count the kinds of case that a run has seen.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Display;

use super::premises::{self, Premise};

/// Labels beyond this many are counted together, so that memory does not grow with the number of cases.
const MOST_LABELS: usize = 1000;
const OTHERS: &str = "(other labels)";

/// What one case said about one label.
pub struct CaseLabel {
    pub label: String,
    /// Whether the case has the label. `cover` with a false condition only states the required share.
    pub applies: bool,
    pub required_percent: Option<f64>,
}

thread_local! {
    /// The labels of the current case.
    static MARKS: RefCell<Vec<CaseLabel>> = const { RefCell::new(Vec::new()) };
    /// Whether `MARKS` holds anything. Checking this flag after each case is cheaper than checking `MARKS`.
    static HAS_MARKS: Cell<bool> = const { Cell::new(false) };
}

/// Counts the current case under a label. A passing run prints the share of cases that had each label.
///
/// ```
/// fitcheck::check(|xs: Vec<u8>| fitcheck::label(if xs.len() < 10 { "short" } else { "long" }));
/// ```
pub fn label(label: impl Display) {
    mark(CaseLabel { label: label.to_string(), applies: true, required_percent: None });
}

/// Labels the current case if `condition` holds. The run fails unless at least `percent` of its cases get the
/// label.
///
/// ```
/// fitcheck::check(|xs: Vec<u8>| fitcheck::cover(20, xs.len() > 1, "several elements"));
/// ```
///
/// # Panics
///
/// If `percent` is not from 0 to 100.
#[track_caller]
pub fn cover(percent: impl Into<f64>, condition: bool, label: impl Display) {
    let percent = percent.into();
    assert!((0.0..=100.0).contains(&percent), "cover: the share must be from 0 to 100 percent, but is {percent}");
    mark(CaseLabel { label: label.to_string(), applies: condition, required_percent: Some(percent) });
}

/// Drops the current case's labels uncounted, because only a case that passes is counted.
pub fn forget_case() {
    if HAS_MARKS.replace(false) {
        MARKS.take();
    }
}

pub fn take_marks() -> Vec<CaseLabel> {
    MARKS.take()
}

/// Adds a label to the current case. A case counts only once under each label.
pub fn mark(mark: CaseLabel) {
    HAS_MARKS.set(true);
    MARKS.with_borrow_mut(|marks| {
        match marks.iter_mut().find(|other| other.label == mark.label) {
            Some(other) => {
                other.applies |= mark.applies;
                other.required_percent = mark.required_percent.or(other.required_percent);
            }
            None => marks.push(mark),
        }
        marks.truncate(MOST_LABELS);
    });
}

/// A guard for a run that is nested in a case of another run. It sets the outer run's labels and premises aside,
/// and puts them back when it is dropped.
pub struct OuterLabels {
    marks: Vec<CaseLabel>,
    premises: Vec<Premise>,
}

impl OuterLabels {
    pub fn set_aside() -> Self {
        Self { marks: MARKS.take(), premises: premises::take() }
    }
}

impl Drop for OuterLabels {
    fn drop(&mut self) {
        HAS_MARKS.set(!self.marks.is_empty());
        MARKS.set(std::mem::take(&mut self.marks));
        premises::put_back(std::mem::take(&mut self.premises));
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct LabelCount {
    pub cases: u64,
    pub required_percent: Option<f64>,
}

/// A label that has less than its required share of the cases.
pub struct Shortfall<'a> {
    pub label: &'a str,
    pub count: LabelCount,
    /// How far the label falls short, in standard deviations.
    pub deviations: f64,
}

/// The counts of a whole run, by label.
#[derive(Clone, Debug, Default)]
pub struct Labels(pub BTreeMap<String, LabelCount>);

impl Labels {
    /// Counts the labels of the case that has just passed.
    #[inline(always)]
    pub fn count_case(&mut self) {
        if HAS_MARKS.replace(false) {
            for mark in MARKS.take() {
                self.count(mark);
            }
        }
    }

    fn count(&mut self, mark: CaseLabel) {
        let has_room =
            self.0.len() < MOST_LABELS || mark.required_percent.is_some() || self.0.contains_key(&mark.label);
        let count = self.0.entry(if has_room { mark.label } else { OTHERS.to_owned() }).or_default();
        count.cases += u64::from(mark.applies);
        count.required_percent = mark.required_percent.or(count.required_percent);
    }

    /// Returns the labels that are below their required share of this many cases.
    pub fn shortfalls(&self, cases: u64) -> impl Iterator<Item = Shortfall<'_>> {
        self.0.iter().filter_map(move |(label, &count)| {
            let share = count.required_percent? / 100.0;
            let missing = share * cases as f64 - count.cases as f64;
            let deviations = missing / (cases as f64 * share * (1.0 - share)).sqrt();
            (missing > 1e-9).then_some(Shortfall { label, count, deviations })
        })
    }
}
