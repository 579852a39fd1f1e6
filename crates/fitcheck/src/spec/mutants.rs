//! Chooses the mutants: half in order of size, and half with a result close to the real one.
//!
//! By size alone, a mutant that is nearly right comes very late, since it is as large as the real
//! result. Yet those are the ones that survive.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::function::{Mutable, Survey};
use super::walk::Rank;

/// To expose a mutant, a case may need a further argument that names one of its numbers. This bounds that argument's size.
const SLACK: std::ops::RangeInclusive<u64> = 2..=8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Change {
    pub function: usize,
    pub point: usize,
    pub result: usize,
}

pub struct Mutant {
    pub changes: Vec<Change>,
    pub size: u64,
    /// A property that has not killed it is believed only once its cases have gone this far beyond
    /// the first that calls each changed point.
    pub slack: u64,
    /// For a property that does not call them, the size of case at which it might have.
    pub likely_case: u64,
}

/// An input that some case calls.
struct Point<'a> {
    function: usize,
    index: usize,
    size: u64,
    rank: Option<&'a Rank>,
    first_case: u64,
}

impl Point<'_> {
    fn change(&self, result: usize, rank: Option<&Rank>) -> Mutant {
        let largest = self.rank.into_iter().chain(rank).map(|rank| rank.largest).max().unwrap_or(0);
        Mutant {
            changes: vec![Change { function: self.function, point: self.index, result }],
            size: 1 + self.size + rank.map_or(self.size, |rank| rank.size),
            slack: (largest + 1).clamp(*SLACK.start(), *SLACK.end()),
            likely_case: self.first_case.max(self.size),
        }
    }
}

/// `called` gives each function's called points, with the size of the first case that calls each.
/// The mutants come smallest first, with whether they are all that change those points.
pub fn choose(
    functions: &[&dyn Mutable],
    surveys: &[Survey],
    called: &[BTreeMap<usize, u64>],
    budget: usize,
) -> (Vec<Mutant>, bool) {
    let mut points = Vec::new();
    for (function, (survey, called)) in surveys.iter().zip(called).enumerate() {
        let ranks: HashMap<usize, &Rank> = survey.points.iter().map(|(index, rank)| (*index, rank)).collect();
        // An input that the survey did not reach is at least as large as its last.
        let beyond = survey.points.last().map_or(0, |(_, rank)| rank.size);
        for (&index, &first_case) in called {
            let rank = ranks.get(&index).copied();
            if rank.is_some() || !survey.is_narrowed && first_case < u64::MAX {
                let first_case = rank.filter(|_| first_case == u64::MAX).map_or(first_case, |rank| rank.size);
                points.push(Point {
                    function,
                    index,
                    size: rank.map_or(first_case.max(beyond), |rank| rank.size),
                    rank,
                    first_case,
                });
            }
        }
    }
    points.sort_by_key(|point| point.size);
    let mut chooser =
        Chooser { functions, surveys, points: &points, seen: HashSet::new(), mutants: Vec::new(), budget: budget / 2 };
    chooser.near();
    chooser.budget = budget;
    let is_all = chooser.by_size();
    chooser.mutants.sort_by_key(|mutant| mutant.size);
    (chooser.mutants, is_all)
}

struct Chooser<'a> {
    functions: &'a [&'a dyn Mutable],
    surveys: &'a [Survey],
    points: &'a [Point<'a>],
    seen: HashSet<Vec<Change>>,
    mutants: Vec<Mutant>,
    budget: usize,
}

impl Chooser<'_> {
    /// Whether there was room for it.
    fn add(&mut self, mutant: Mutant) -> bool {
        let is_new = !self.seen.contains(&mutant.changes);
        let has_room = self.mutants.len() < self.budget;
        if is_new && has_room {
            self.seen.insert(mutant.changes.clone());
            self.mutants.push(mutant);
        }
        has_room || !is_new
    }

    fn near(&mut self) {
        let ranks =
            self.surveys.iter().map(|survey| survey.results.iter().map(|(index, rank)| (*index, rank)).collect());
        let ranks: Vec<HashMap<usize, &Rank>> = ranks.collect();
        for point in self.points {
            let (function, ranks) = (self.functions[point.function], &ranks[point.function]);
            let near = function.near_results(point.index, point.rank.map(|rank| &*rank.choices), ranks);
            let mut wrong = near.into_iter().filter(|&result| !function.is_real(point.index, result));
            if !wrong.all(|result| self.add(point.change(result, ranks.get(&result).copied()))) {
                return;
            }
        }
    }

    /// Whether all fitted.
    fn by_size(&mut self) -> bool {
        let mut size = 1;
        loop {
            let mut next_size = u64::MAX;
            if !self.complete(
                &Mutant { changes: Vec::new(), size: 0, slack: 0, likely_case: 0 },
                0,
                size,
                &mut next_size,
            ) {
                return false;
            } else if next_size == u64::MAX {
                return true;
            }
            size = next_size;
        }
    }

    /// Adds each mutant of exactly `size` that extends `start` by points from `from` on, and notes
    /// the least size beyond. It returns false when there is no room.
    fn complete(&mut self, start: &Mutant, from: usize, size: u64, next_size: &mut u64) -> bool {
        for (at, point) in self.points.iter().enumerate().skip(from) {
            if start.size + 1 + point.size >= *next_size {
                break;
            }
            for (result, rank) in &self.surveys[point.function].results {
                if self.functions[point.function].is_real(point.index, *result) {
                    continue;
                }
                let total = start.size + 1 + point.size + rank.size;
                if total > size {
                    *next_size = total.min(*next_size);
                    break;
                }
                let last = point.change(*result, Some(rank));
                let (slack, likely_case) = (last.slack.max(start.slack), last.likely_case.max(start.likely_case));
                let mutant =
                    Mutant { changes: [&start.changes[..], &last.changes].concat(), size: total, slack, likely_case };
                if !(self.complete(&mutant, at + 1, size, next_size) && (total < size || self.add(mutant))) {
                    return false;
                }
            }
        }
        true
    }
}
