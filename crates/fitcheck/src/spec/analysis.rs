//! Fills in the matrix of mutants against properties.

use std::collections::BTreeMap;
use std::time::Duration;

use fitcheck_matrix::Matrix;

use super::cases::Property;
use super::function::{Mode, Mutable, Survey};
use super::mutants::{Change, Mutant, choose};
use super::{Report, Survivor};
use crate::run::{Alarm, Lines, Quiet, Shelved, Subject};

/// Before a mutant is called a survivor, each property gets twice its cases, and at least this many.
const CASES_TO_CONFIRM: usize = 8_000;
/// The same, while no mutant is known to survive.
const CASES_TO_DECIDE: usize = 20_000;
/// An input is listed as never called only if the cases go this far beyond its size.
const UNCALLED_SLACK: u64 = 2;
const PATIENCE: Duration = Duration::from_secs(10);

struct Analysis<'a> {
    functions: &'a [&'a dyn Mutable],
    properties: Vec<Property<'a>>,
    surveys: Vec<Survey>,
    mutants: Vec<Mutant>,
    /// For each mutant and each property.
    kills: Vec<Vec<bool>>,
}

pub fn analyse(
    functions: &[&dyn Mutable],
    mut subjects: Vec<(&str, Box<dyn Subject + '_>)>,
    budget: usize,
    cases: usize,
) -> Result<Report, String> {
    if subjects.is_empty() {
        return Err("there is no property to analyse; add one with `.property(name, …)`".to_owned());
    }
    let _guards = (Quiet::set(true), Shelved::outer_marks());
    let line = |event| {
        format!("\nSpec: a property {event}. If a mutant's result is the cause, narrow `results`. The case's choices: ")
    };
    let lines = Lines {
        on_abort: line("aborted the process"),
        on_other_abort: line("was running when another thread aborted the process"),
        on_delay: line("seems not to end"),
        after: "\n\n".to_owned(),
    };
    Alarm::armed(lines, PATIENCE, |alarm| {
        let properties =
            subjects.iter_mut().map(|(name, subject)| Property::new(name, &mut **subject, functions, alarm));
        analyse_properties(functions, properties.collect(), budget, cases)
    })
}

fn analyse_properties<'a>(
    functions: &'a [&'a dyn Mutable],
    mut properties: Vec<Property<'a>>,
    budget: usize,
    cases: usize,
) -> Result<Report, String> {
    for property in &mut properties {
        property.extend(cases)?;
        if property.passed == 0 {
            property.extend(CASES_TO_CONFIRM)?;
        }
        if property.passed == 0 {
            return Err(format!(
                "none of the smallest cases of `{}` meets its assumptions and the precondition; give it a generator with `property_for`",
                property.name
            ));
        } else if property.case_count() == 0 {
            return Err(format!(
                "the property `{}` never calls the function that it is given, so it can notice no mutant",
                property.name
            ));
        }
        property.add_random()?;
    }
    let surveys: Vec<Survey> = functions.iter().map(|function| function.survey(budget)).collect();
    let mut analysis = Analysis { functions, properties, surveys, mutants: Vec::new(), kills: Vec::new() };
    if !analysis.uncalled().is_empty() {
        analysis.extend(CASES_TO_DECIDE.max(cases))?;
    }
    let called: Vec<_> = (0..functions.len()).map(|function| called(&analysis.properties, function)).collect();
    let changes_all = analysis
        .surveys
        .iter()
        .zip(&called)
        .all(|(survey, called)| survey.points.iter().all(|(point, _)| called.contains_key(point)));
    let (mutants, has_all_mutants) = choose(functions, &analysis.surveys, &called, budget);
    (analysis.kills, analysis.mutants) = (vec![vec![false; analysis.properties.len()]; mutants.len()], mutants);
    analysis.examine(&vec![0; analysis.properties.len()]);
    analysis.look_further(cases)?;
    analysis.vary();
    analysis.report(has_all_mutants && changes_all)
}

/// Each number in a text, with its neighbours.
fn numbers_in(text: &str) -> impl Iterator<Item = i128> {
    let numbers =
        text.split(|c: char| !c.is_ascii_digit() && c != '-').filter_map(|digits| digits.parse::<i128>().ok());
    numbers.flat_map(|number| [number, number.saturating_add(1), number.saturating_sub(1)])
}

fn set_changes(functions: &[&dyn Mutable], changes: &[Change]) {
    for (index, function) in functions.iter().enumerate() {
        function.set_changes(
            &mut changes.iter().filter(|change| change.function == index).map(|change| (change.point, change.result)),
        );
    }
}

fn called(properties: &[Property], function: usize) -> BTreeMap<usize, u64> {
    let mut first_cases = BTreeMap::new();
    for (point, size) in properties.iter().flat_map(|property| property.called(function)) {
        first_cases.entry(point).and_modify(|first: &mut u64| *first = size.min(*first)).or_insert(size);
    }
    first_cases
}

impl Analysis<'_> {
    /// Runs each mutant on the cases that call one of its points, from each property's `first_cases` on.
    fn examine(&mut self, first_cases: &[usize]) {
        let modes = vec![Mode::Changed; self.functions.len()];
        for (mutant, kills) in self.mutants.iter().zip(&mut self.kills) {
            set_changes(self.functions, &mutant.changes);
            for ((property, is_killed), &first) in self.properties.iter_mut().zip(kills).zip(first_cases) {
                *is_killed = *is_killed
                    || mutant.changes.iter().any(|change| {
                        let callers = property.callers(change.function, change.point);
                        let mut places = callers.partition_point(|&case| case < first)..callers.len();
                        places.any(|at| property.fails(property.callers(change.function, change.point)[at], &modes))
                    });
            }
        }
        set_changes(self.functions, &[]);
    }

    /// Gives each property that has missed a mutant the cases that name the mutant's larger numbers.
    fn vary(&mut self) {
        let modes = vec![Mode::Changed; self.functions.len()];
        for (mutant, kills) in self.mutants.iter().zip(&mut self.kills).filter(|(_, kills)| kills.contains(&false)) {
            set_changes(self.functions, &mutant.changes);
            for &Change { function, point, result } in &mutant.changes {
                let mut numbers: Vec<i128> = numbers_in(&self.functions[function].show_change(point, result)).collect();
                numbers.sort_unstable();
                numbers.dedup();
                for (property, is_killed) in
                    self.properties.iter_mut().zip(&mut *kills).filter(|(_, is_killed)| !**is_killed)
                {
                    let reached =
                        property.first_case(function, point).map_or(0, |size| property.horizon().saturating_sub(size));
                    let beyond: Vec<i128> =
                        numbers.iter().copied().filter(|number| number.unsigned_abs() >= reached.into()).collect();
                    *is_killed = !beyond.is_empty() && property.fails_near(function, point, &beyond, &modes);
                }
            }
        }
        set_changes(self.functions, &[]);
    }

    fn extend(&mut self, cases: usize) -> Result<(), String> {
        self.properties.iter_mut().try_for_each(|property| property.extend(cases))
    }

    /// Whether each property has either killed it, or had every chance to.
    fn is_decided(&self, mutant: usize) -> bool {
        let Mutant { changes, slack, likely_case, .. } = &self.mutants[mutant];
        let has_had_chance = |property: &Property| {
            let mut first_cases =
                changes.iter().map(|it| property.first_case(it.function, it.point).unwrap_or(*likely_case));
            first_cases.all(|size| property.horizon() > size + slack)
        };
        self.properties
            .iter()
            .zip(&self.kills[mutant])
            .all(|(property, &is_killed)| is_killed || has_had_chance(property))
    }

    fn is_alive(&self, mutant: usize) -> bool {
        !self.kills[mutant].contains(&true)
    }

    fn look_further(&mut self, cases: usize) -> Result<(), String> {
        let spares_faulty = self.faulty().iter().any(|(_, kills)| !kills.contains(&true));
        let all = || 0..self.mutants.len();
        let is_in_doubt = all().any(|it| self.is_alive(it))
            || 2 * all().filter(|&it| self.is_decided(it)).count() < self.mutants.len();
        if is_in_doubt || spares_faulty {
            let least = if all().any(|it| self.is_alive(it) && self.is_decided(it)) {
                CASES_TO_CONFIRM
            } else {
                CASES_TO_DECIDE
            };
            let first_cases: Vec<usize> = self.properties.iter().map(Property::case_count).collect();
            self.extend(least.max(cases.saturating_mul(2)))?;
            self.examine(&first_cases);
        }
        Ok(())
    }

    /// The small inputs for which a function could return anything, as functions and points.
    fn uncalled(&self) -> Vec<(usize, usize)> {
        let horizon = self.properties.iter().map(Property::horizon).min().unwrap_or(0);
        let inputs = self.surveys.iter().enumerate().flat_map(|(function, survey)| {
            survey.points.iter().map(move |(point, rank)| (function, *point, rank.size))
        });
        let is_uncalled = |&(function, point, size): &(usize, usize, u64)| {
            size + UNCALLED_SLACK < horizon
                && self.properties.iter().all(|property| property.callers(function, point).is_empty())
        };
        let mut uncalled: Vec<_> = inputs.filter(is_uncalled).collect();
        uncalled.sort_by_key(|&(_, _, size)| size);
        uncalled.into_iter().map(|(function, point, _)| (function, point)).collect()
    }

    /// The user's own mutants, which may differ anywhere and so meet every case.
    fn faulty(&mut self) -> Vec<(String, Vec<bool>)> {
        let mut rows = Vec::new();
        for (function, names) in self.functions.iter().map(|function| function.faulty_names()).enumerate() {
            for (index, name) in names.into_iter().enumerate() {
                let mut modes = vec![Mode::Changed; self.functions.len()];
                modes[function] = Mode::Faulty(index);
                let kills = self
                    .properties
                    .iter_mut()
                    .map(|property| (0..property.case_count()).any(|case| property.fails(case, &modes)));
                rows.push((name, kills.collect()));
            }
        }
        rows
    }

    fn report(mut self, has_all_mutants: bool) -> Result<Report, String> {
        let faulty = self.faulty();
        let (decided, undecided): (Vec<usize>, Vec<usize>) =
            (0..self.mutants.len()).partition(|&mutant| self.is_decided(mutant));
        let uncalled: Vec<String> =
            self.uncalled().into_iter().map(|(function, point)| self.functions[function].show_point(point)).collect();
        if decided.is_empty() && faulty.is_empty() && uncalled.is_empty() {
            return Err("no mutant could be examined: the function has no other result to give, or the properties have too many arguments".to_owned());
        }
        let rows = faulty.iter().map(|(_, kills)| kills).chain(decided.iter().map(|&mutant| &self.kills[mutant]));
        let matrix =
            Matrix::new(self.properties.len(), rows.map(|kills| (0..kills.len()).filter(|&property| kills[property])));
        let describe = |&row: &usize| match row.checked_sub(faulty.len()) {
            None => vec![faulty[row].0.clone()],
            Some(at) => self.mutants[decided[at]]
                .changes
                .iter()
                .map(|it| self.functions[it.function].show_change(it.point, it.result))
                .collect(),
        };
        let has_all_cases = self.properties.iter().all(|property| property.horizon() == u64::MAX);
        let undecided: Vec<usize> = undecided.into_iter().filter(|&mutant| self.is_alive(mutant)).collect();
        // The largest mutants are always beyond the cases. If the smaller are too, one property has held all back.
        let slowest =
            self.properties.iter().min_by_key(|property| property.horizon()).map(|property| property.name.to_owned());
        Ok(Report {
            held_back_by: slowest.filter(|_| undecided.first().is_some_and(|&mutant| 2 * mutant < self.mutants.len())),
            names: self.properties.iter().map(|property| property.name.to_owned()).collect(),
            survivors: matrix.survivors().iter().map(describe).map(Survivor).collect(),
            undecided: undecided.len(),
            cases: self.properties.iter().map(|property| property.passed).max().unwrap_or(0),
            is_proved: has_all_mutants
                && has_all_cases
                && uncalled.is_empty()
                && self.surveys.iter().all(|survey| survey.is_whole),
            uncalled,
            matrix,
        })
    }
}
