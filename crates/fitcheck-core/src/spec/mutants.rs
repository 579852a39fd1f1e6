//! Chooses the mutants. Up to half of them change one result to a value close to the real one. The rest are the
//! smallest mutants, in order of size.
//!
//! A mutant that is nearly right is as large as the real result, so in order of size it would come very late. Yet
//! such mutants are the likeliest to survive.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::function::{AnyFunction, SmallValues};
use super::walk::SizedScript;

/// The range of a mutant's `slack`. To expose a mutant, a case may need a further argument that equals one of the
/// mutant's numbers, and the slack allows for that argument's size.
const SLACK: std::ops::RangeInclusive<u64> = 2..=8;

/// One difference between a mutant and the real functions: `function` returns `result` at `point`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Change {
    pub function: usize,
    pub point: usize,
    pub result: usize,
}

pub struct Mutant {
    pub changes: Vec<Change>,
    /// The sum, over all changes, of 1 and the sizes of the point and the result.
    pub size: u64,
    /// How far a property's cases must go beyond the size of the first case that calls each changed point. Only
    /// then does the property count as having missed the mutant.
    pub slack: u64,
    /// The size of case at which a property might be expected to call the changed points. It stands in for the
    /// first such case, if a property has none.
    pub likely_case: u64,
}

/// An input that some case calls.
struct Point<'a> {
    function: usize,
    index: usize,
    size: u64,
    /// The input's choices and size, if it is among the smallest inputs.
    script: Option<&'a SizedScript>,
    /// The size of the smallest case that calls it.
    first_case: u64,
}

impl Point<'_> {
    /// Returns the mutant that changes only this point, to `result`.
    fn change(&self, result: usize, script: Option<&SizedScript>) -> Mutant {
        let largest = self.script.into_iter().chain(script).map(|script| script.largest).max().unwrap_or(0);
        Mutant {
            changes: vec![Change { function: self.function, point: self.index, result }],
            size: 1 + self.size + script.map_or(self.size, |script| script.size),
            slack: (largest + 1).clamp(*SLACK.start(), *SLACK.end()),
            likely_case: self.first_case.max(self.size),
        }
    }
}

pub struct Chosen {
    /// The mutants, smallest first.
    pub mutants: Vec<Mutant>,
    /// Whether the budget had room for every mutant of the called points.
    pub is_every_mutant: bool,
}

/// Chooses at most `budget` mutants. `called` gives each function's called points, with the size of the smallest
/// case that calls each.
pub fn choose(
    functions: &[&dyn AnyFunction],
    small_values: &[SmallValues],
    called: &[BTreeMap<usize, u64>],
    budget: usize,
) -> Chosen {
    let points = changeable_points(small_values, called);
    let mut chooser = Chooser {
        functions,
        small_values,
        points: &points,
        seen: HashSet::new(),
        mutants: Vec::new(),
        budget: budget / 2,
    };
    chooser.near();
    chooser.budget = budget;
    let is_every_mutant = chooser.by_size();
    chooser.mutants.sort_by_key(|mutant| mutant.size);
    Chosen { mutants: chooser.mutants, is_every_mutant }
}

/// Returns the called points that mutants may change, smallest first.
///
/// A point that is not among its function's smallest inputs is left out if only random cases call it, or if the
/// user restricted the inputs.
fn changeable_points<'a>(small_values: &'a [SmallValues], called: &[BTreeMap<usize, u64>]) -> Vec<Point<'a>> {
    let mut points = Vec::new();
    for (function, (smallest, called)) in small_values.iter().zip(called).enumerate() {
        let scripts: HashMap<usize, &SizedScript> =
            smallest.points.iter().map(|(index, script)| (*index, script)).collect();
        // An input that is not among the smallest is at least as large as the last of them.
        let beyond = smallest.points.last().map_or(0, |(_, script)| script.size);
        for (&index, &first_case) in called {
            let script = scripts.get(&index).copied();
            if script.is_some() || !smallest.is_narrowed && first_case < u64::MAX {
                let first_case = script.filter(|_| first_case == u64::MAX).map_or(first_case, |script| script.size);
                points.push(Point {
                    function,
                    index,
                    size: script.map_or(first_case.max(beyond), |script| script.size),
                    script,
                    first_case,
                });
            }
        }
    }
    points.sort_by_key(|point| point.size);
    points
}

struct Chooser<'a> {
    functions: &'a [&'a dyn AnyFunction],
    small_values: &'a [SmallValues],
    points: &'a [Point<'a>],
    seen: HashSet<Vec<Change>>,
    mutants: Vec<Mutant>,
    budget: usize,
}

impl Chooser<'_> {
    /// Adds a mutant, unless it was added before. Returns false if the budget has no room for it.
    fn add(&mut self, mutant: Mutant) -> bool {
        let is_new = !self.seen.contains(&mutant.changes);
        let has_room = self.mutants.len() < self.budget;
        if is_new && has_room {
            self.seen.insert(mutant.changes.clone());
            self.mutants.push(mutant);
        }
        has_room || !is_new
    }

    /// Adds mutants that change one result to a value close to the real one, until the budget is full.
    fn near(&mut self) {
        let scripts = self
            .small_values
            .iter()
            .map(|smallest| smallest.results.iter().map(|(index, script)| (*index, script)).collect());
        let scripts: Vec<HashMap<usize, &SizedScript>> = scripts.collect();
        for point in self.points {
            let function = self.functions[point.function];
            let scripts = &scripts[point.function];
            let near = function.near_results(point.index, point.script.map(|script| &*script.choices), scripts);
            for result in near {
                if !function.is_real(point.index, result)
                    && !self.add(point.change(result, scripts.get(&result).copied()))
                {
                    return;
                }
            }
        }
    }

    /// Adds mutants in order of size. Returns whether the budget had room for all of them.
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

    /// Adds each mutant of exactly `size` that extends `start` with changes to the points from index `from` on.
    /// Returns false if the budget runs out.
    ///
    /// It also lowers `next_size` to the least size above `size` that such a mutant could have.
    fn complete(&mut self, start: &Mutant, from: usize, size: u64, next_size: &mut u64) -> bool {
        for (at, point) in self.points.iter().enumerate().skip(from) {
            if start.size + 1 + point.size >= *next_size {
                break;
            }
            for (result, script) in &self.small_values[point.function].results {
                if self.functions[point.function].is_real(point.index, *result) {
                    continue;
                }
                let total = start.size + 1 + point.size + script.size;
                if total > size {
                    *next_size = total.min(*next_size);
                    break;
                }
                let last = point.change(*result, Some(script));
                let mutant = Mutant {
                    changes: [&start.changes[..], &last.changes].concat(),
                    size: total,
                    slack: last.slack.max(start.slack),
                    likely_case: last.likely_case.max(start.likely_case),
                };
                if !self.complete(&mutant, at + 1, size, next_size) {
                    return false;
                }
                if total == size && !self.add(mutant) {
                    return false;
                }
            }
        }
        true
    }
}
