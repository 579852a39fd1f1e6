//! What a property says about its cases: labels, which count the kinds of case that a run has seen, and scores.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Display;

use super::premises::{self, Premise};

/// Labels beyond this many are counted together, so that memory does not grow with the number of cases.
const MOST_LABELS: usize = 1000;
/// A label is rare if at most one random case in this many has it.
const RARE: u64 = 20;
const OTHERS: &str = "(other labels)";

/// What one case said about one label.
#[derive(Clone)]
pub struct CaseLabel {
    pub label: String,
    /// Whether the case has the label. `cover` with a false condition only states the required share.
    pub applies: bool,
    pub required_percent: Option<f64>,
}

/// What the property has said about one case.
#[derive(Clone, Default)]
pub struct Marks {
    pub labels: Vec<CaseLabel>,
    pub score: Option<f64>,
}

thread_local! {
    /// The marks of the current case.
    static MARKS: RefCell<Marks> = const { RefCell::new(Marks { labels: Vec::new(), score: None }) };
    /// Whether `MARKS` holds anything. Checking this flag after each case is cheaper than checking `MARKS`.
    static HAS_MARKS: Cell<bool> = const { Cell::new(false) };
}

/// Gives the current case a score. The run then spends most of its cases on variations of the input with the highest score.
///
/// If a case gives several scores, the highest counts. A score of NaN is ignored.
///
/// ```
/// fitcheck::check(|text: String| {
///     let growth = text.to_uppercase().len() as f64 / text.len() as f64;
///     fitcheck::target(growth);
///     text.is_empty() || growth <= 3.0
/// });
/// ```
pub fn target(score: f64) {
    if !score.is_nan() {
        HAS_MARKS.set(true);
        MARKS.with_borrow_mut(|marks| marks.score = Some(marks.score.map_or(score, |earlier| earlier.max(score))));
    }
}

/// Counts the current case under a label. A passing run prints the share of cases that had each label.
///
/// If a label is rare, some later cases are variations of the inputs that had it. The shares leave variations out.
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

/// Takes the current case's marks, if it has any.
#[inline(always)]
pub fn take_marks() -> Option<Marks> {
    if HAS_MARKS.replace(false) { Some(MARKS.take()) } else { None }
}

pub fn current_marks() -> Marks {
    MARKS.with_borrow(Marks::clone)
}

/// Adds a label to the current case. A case counts only once under each label.
pub fn mark(mark: CaseLabel) {
    HAS_MARKS.set(true);
    MARKS.with_borrow_mut(|Marks { labels: marks, .. }| {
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
    marks: Option<Marks>,
    premises: Vec<Premise>,
}

impl OuterLabels {
    pub fn set_aside() -> Self {
        Self { marks: take_marks(), premises: premises::take() }
    }
}

impl Drop for OuterLabels {
    fn drop(&mut self) {
        HAS_MARKS.set(self.marks.is_some());
        MARKS.set(self.marks.take().unwrap_or_default());
        premises::put_back(std::mem::take(&mut self.premises));
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct LabelCount {
    /// How many cases had the label, without the variations.
    pub cases: u64,
    pub variations: u64,
    pub required_percent: Option<f64>,
}

impl LabelCount {
    /// Returns whether few of this many cases had the label.
    pub fn is_rare_among(self, cases: u64) -> bool {
        self.cases * RARE <= cases
    }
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
    /// Counts one label of a case that has passed, and returns the label's new count.
    pub fn count(&mut self, mark: &CaseLabel, is_variation: bool) -> LabelCount {
        let has_room =
            self.0.len() < MOST_LABELS || mark.required_percent.is_some() || self.0.contains_key(&mark.label);
        let count = self.0.entry(if has_room { &mark.label } else { OTHERS }.to_owned()).or_default();
        *(if is_variation { &mut count.variations } else { &mut count.cases }) += u64::from(mark.applies);
        count.required_percent = mark.required_percent.or(count.required_percent);
        *count
    }

    /// Returns whether the run has had too many labels to count each by itself.
    pub fn has_overflowed(&self) -> bool {
        self.0.len() > MOST_LABELS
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
