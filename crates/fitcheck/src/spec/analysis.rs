//! Fills in the matrix of mutants against properties.

use std::collections::BTreeMap;

use fitcheck_matrix::Matrix;

use super::cases::Property;
use super::function::{Mode, Mutable, Survey};
use super::mutants::{Mutant, choose};
use super::{Report, Survivor};
use crate::run::{Quiet, Shelved, Subject};

/// Before a mutant is called a survivor, each property gets twice its cases, and at least this many.
const CASES_TO_CONFIRM: usize = 8_000;
/// The same, while no mutant is known to survive.
const CASES_TO_DECIDE: usize = 20_000;
/// An input is listed as never called only if the cases go this far beyond its size.
const UNCALLED_SLACK: u64 = 2;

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
    let mut properties: Vec<Property> =
        subjects.iter_mut().map(|(name, subject)| Property::new(name, &mut **subject, functions)).collect();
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
    let called: Vec<_> = (0..functions.len()).map(|function| called(&properties, function)).collect();
    let (mutants, has_all_mutants) = choose(functions, &surveys, &called, budget);
    let kills = vec![vec![false; properties.len()]; mutants.len()];
    let mut analysis = Analysis { functions, properties, surveys, mutants, kills };
    analysis.examine(&vec![0; analysis.properties.len()]);
    analysis.look_further(cases)?;
    analysis.report(has_all_mutants)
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
            for (index, function) in self.functions.iter().enumerate() {
                let own = mutant.changes.iter().filter(|change| change.function == index);
                function.set_changes(&mut own.map(|change| (change.point, change.result)));
            }
            for ((property, is_killed), &first) in self.properties.iter_mut().zip(kills).zip(first_cases) {
                *is_killed = *is_killed
                    || mutant.changes.iter().any(|change| {
                        let callers = property.callers(change.function, change.point);
                        let mut places = callers.partition_point(|&case| case < first)..callers.len();
                        places.any(|at| property.fails(property.callers(change.function, change.point)[at], &modes))
                    });
            }
        }
        self.functions.iter().for_each(|function| function.set_changes(&mut std::iter::empty()));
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
        let all = || 0..self.mutants.len();
        let is_in_doubt = all().any(|it| self.is_alive(it))
            || 2 * all().filter(|&it| self.is_decided(it)).count() < self.mutants.len();
        if is_in_doubt || !self.uncalled().is_empty() {
            let least = if all().any(|it| self.is_alive(it) && self.is_decided(it)) {
                CASES_TO_CONFIRM
            } else {
                CASES_TO_DECIDE
            };
            let first_cases: Vec<usize> = self.properties.iter().map(Property::case_count).collect();
            self.properties.iter_mut().try_for_each(|property| property.extend(least.max(cases.saturating_mul(2))))?;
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
        Ok(Report {
            names: self.properties.iter().map(|property| property.name.to_owned()).collect(),
            survivors: matrix.survivors().iter().map(describe).map(Survivor).collect(),
            undecided: undecided.into_iter().filter(|&mutant| self.is_alive(mutant)).count(),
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
