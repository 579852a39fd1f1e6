//! Counts the kinds of case that a run has seen.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Display;

use super::premises::{self, Premise};

/// Further labels are counted together, so that memory does not grow with the cases.
const MOST_LABELS: usize = 1000;
const OTHERS: &str = "(other labels)";

pub struct Mark {
    pub label: String,
    pub applies: bool,
    pub required_percent: Option<f64>,
}

thread_local! {
    /// Those of the present case.
    static MARKS: RefCell<Vec<Mark>> = const { RefCell::new(Vec::new()) };
    static HAS_MARKS: Cell<bool> = const { Cell::new(false) };
}

/// Counts this case under a label. A passing run prints each label's share.
///
/// ```
/// fitcheck::check(|xs: Vec<u8>| fitcheck::label(if xs.len() < 10 { "short" } else { "long" }));
/// ```
pub fn label(label: impl Display) {
    mark(Mark { label: label.to_string(), applies: true, required_percent: None });
}

/// Labels this case if `condition` holds, and fails the run unless it does in `percent` of the cases.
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
    mark(Mark { label: label.to_string(), applies: condition, required_percent: Some(percent) });
}

pub fn take_marks() -> Vec<Mark> {
    MARKS.take()
}

pub fn mark(mark: Mark) {
    HAS_MARKS.set(true);
    MARKS.with_borrow_mut(|marks| {
        match marks.iter_mut().find(|other| other.label == mark.label) {
            Some(other) => {
                (other.applies, other.required_percent) =
                    (other.applies || mark.applies, mark.required_percent.or(other.required_percent))
            }
            None => marks.push(mark),
        }
        marks.truncate(MOST_LABELS);
    });
}

/// Keeps the marks and premises of a case that is itself running a property, until it is dropped.
pub struct Shelved(Vec<Mark>, Vec<Premise>);

impl Shelved {
    pub fn outer_marks() -> Self {
        Self(MARKS.take(), premises::take())
    }
}

impl Drop for Shelved {
    fn drop(&mut self) {
        HAS_MARKS.set(!self.0.is_empty());
        MARKS.set(std::mem::take(&mut self.0));
        premises::put_back(std::mem::take(&mut self.1));
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Count {
    pub cases: u64,
    pub required_percent: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub struct Labels(pub BTreeMap<String, Count>);

impl Labels {
    /// Only a case that passed is counted.
    #[inline(always)]
    pub fn end_case(&mut self, has_passed: bool) {
        if HAS_MARKS.replace(false) {
            MARKS.take().into_iter().filter(|_| has_passed).for_each(|mark| self.count(mark));
        }
    }

    fn count(&mut self, mark: Mark) {
        let has_room =
            self.0.len() < MOST_LABELS || mark.required_percent.is_some() || self.0.contains_key(&mark.label);
        let count = self.0.entry(if has_room { mark.label } else { OTHERS.to_owned() }).or_default();
        count.cases += u64::from(mark.applies);
        count.required_percent = mark.required_percent.or(count.required_percent);
    }

    /// The labels that are below their required share, and by how many standard deviations.
    pub fn shortfalls(&self, cases: u64) -> impl Iterator<Item = (&str, Count, f64)> {
        self.0.iter().filter_map(move |(label, &count)| {
            let share = count.required_percent? / 100.0;
            let missing = share * cases as f64 - count.cases as f64;
            (missing > 1e-9).then(|| (label.as_str(), count, missing / (cases as f64 * share * (1.0 - share)).sqrt()))
        })
    }
}
