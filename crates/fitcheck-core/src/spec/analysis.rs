//! Works out which property kills which mutant, and makes the report.

use std::collections::BTreeMap;
use std::time::Duration;

use fitcheck_matrix::Matrix;

use super::cases::PropertyCases;
use super::function::{AnyFunction, Mode, SmallValues};
use super::mutants::{Change, Chosen, Mutant, choose};
use super::{Report, Survivor};
use crate::run::{Alarm, AlarmMessages, OuterLabels, PanicOutput, Subject};

/// Before a mutant is called a survivor, each property gets twice its usual number of cases, and at least this
/// many.
const CASES_TO_CONFIRM: usize = 8_000;
/// This minimum replaces [`CASES_TO_CONFIRM`] while no mutant is yet certain to survive.
const CASES_TO_DECIDE: usize = 20_000;
/// An input is reported as never called only if every property's cases go this far beyond the input's size.
const UNCALLED_SLACK: u64 = 2;
/// A case is reported as slow after this long.
const PATIENCE: Duration = Duration::from_secs(10);

struct Analysis<'a> {
    functions: &'a [&'a dyn AnyFunction],
    properties: Vec<PropertyCases<'a>>,
    /// The smallest inputs and results of each function.
    small_values: Vec<SmallValues>,
    mutants: Vec<Mutant>,
    /// `kills[mutant][property]` says whether that property kills that mutant.
    kills: Vec<Vec<bool>>,
}

/// One of the user's own mutants, with whether each property kills it.
struct OwnMutant {
    description: String,
    kills: Vec<bool>,
}

/// Analyses the properties against at most `budget` mutants, starting with `cases` cases for each property.
pub fn analyse(
    functions: &[&dyn AnyFunction],
    mut subjects: Vec<(&str, Box<dyn Subject + '_>)>,
    budget: usize,
    cases: usize,
) -> Result<Report, String> {
    if subjects.is_empty() {
        return Err("there is no property to analyse; add one with `.property(name, …)`".to_owned());
    }
    let _guards = (PanicOutput::muted(), OuterLabels::set_aside());
    let line = |event| {
        format!("\nSpec: a property {event}. If a mutant's result is the cause, narrow `results`. The case's choices: ")
    };
    let messages = AlarmMessages {
        on_abort: line("aborted the process"),
        on_other_abort: line("was running when another thread aborted the process"),
        on_idle_abort: "\nSpec: a generator aborted the process\n\n".to_owned(),
        on_delay: line("seems not to end"),
        ends_delay: false,
        after: "\n\n".to_owned(),
    };
    Alarm::armed(messages, None, PATIENCE, |alarm| {
        let properties =
            subjects.iter_mut().map(|(name, subject)| PropertyCases::new(name, &mut **subject, functions, alarm));
        analyse_properties(functions, properties.collect(), budget, cases)
    })
}

fn analyse_properties<'a>(
    functions: &'a [&'a dyn AnyFunction],
    mut properties: Vec<PropertyCases<'a>>,
    budget: usize,
    cases: usize,
) -> Result<Report, String> {
    for property in &mut properties {
        run_first_cases(property, cases)?;
    }
    let small_values: Vec<SmallValues> = functions.iter().map(|function| function.smallest(budget)).collect();
    let mut analysis = Analysis { functions, properties, small_values, mutants: Vec::new(), kills: Vec::new() };
    if !analysis.uncalled().is_empty() {
        analysis.extend(CASES_TO_DECIDE.max(cases))?;
    }
    let called: Vec<_> = (0..functions.len()).map(|function| called(&analysis.properties, function)).collect();
    let calls_every_point = analysis
        .small_values
        .iter()
        .zip(&called)
        .all(|(smallest, called)| smallest.points.iter().all(|(point, _)| called.contains_key(point)));
    let Chosen { mutants, is_every_mutant } = choose(functions, &analysis.small_values, &called, budget);
    analysis.kills = vec![vec![false; analysis.properties.len()]; mutants.len()];
    analysis.mutants = mutants;
    analysis.examine(&vec![0; analysis.properties.len()]);
    analysis.look_further(cases)?;
    analysis.vary();
    analysis.report(is_every_mutant && calls_every_point)
}

/// Runs a property's smallest cases and some random cases on the real functions. It is an error if the property
/// could never kill a mutant.
fn run_first_cases(property: &mut PropertyCases, cases: usize) -> Result<(), String> {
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
    property.add_random()
}

/// Returns each integer in a text, together with the integers one above and one below it.
fn numbers_in(text: &str) -> impl Iterator<Item = i128> {
    let numbers =
        text.split(|c: char| !c.is_ascii_digit() && c != '-').filter_map(|digits| digits.parse::<i128>().ok());
    numbers.flat_map(|number| [number, number.saturating_add(1), number.saturating_sub(1)])
}

fn set_changes(functions: &[&dyn AnyFunction], changes: &[Change]) {
    for (index, function) in functions.iter().enumerate() {
        function.set_changes(
            &mut changes.iter().filter(|change| change.function == index).map(|change| (change.point, change.result)),
        );
    }
}

/// Returns each point of a function that some property calls, with the size of the smallest case that calls it.
fn called(properties: &[PropertyCases], function: usize) -> BTreeMap<usize, u64> {
    let mut first_cases = BTreeMap::new();
    for (point, size) in properties.iter().flat_map(|property| property.called(function)) {
        first_cases.entry(point).and_modify(|first: &mut u64| *first = size.min(*first)).or_insert(size);
    }
    first_cases
}

impl Analysis<'_> {
    /// Tests each mutant on the cases that call one of its changed points.
    ///
    /// `first_cases` gives, for each property, the index of the first case to try. Earlier cases have been tried
    /// already.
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

    /// Gives each property another chance against the mutants that it missed, with cases that hold the mutants' own
    /// numbers.
    ///
    /// Only numbers that are too large for the property's cases to have reached are used.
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
        for property in &mut self.properties {
            property.extend(cases)?;
        }
        Ok(())
    }

    /// Returns whether each property has either killed the mutant, or had a fair chance to.
    ///
    /// A property has had a fair chance if it has run every case up to a little beyond the size of the first case
    /// that calls each changed point.
    fn is_decided(&self, mutant: usize) -> bool {
        let Mutant { changes, slack, likely_case, .. } = &self.mutants[mutant];
        let has_had_chance = |property: &PropertyCases| {
            let mut first_cases =
                changes.iter().map(|change| property.first_case(change.function, change.point).unwrap_or(*likely_case));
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

    /// Runs more cases if any mutant is still alive, or if fewer than half of the mutants are decided.
    fn look_further(&mut self, cases: usize) -> Result<(), String> {
        let is_own_mutant_alive = self.judge_own_mutants().iter().any(|own| !own.kills.contains(&true));
        let all = || 0..self.mutants.len();
        let is_in_doubt = all().any(|mutant| self.is_alive(mutant))
            || 2 * all().filter(|&mutant| self.is_decided(mutant)).count() < self.mutants.len();
        if is_in_doubt || is_own_mutant_alive {
            let least = if all().any(|mutant| self.is_alive(mutant) && self.is_decided(mutant)) {
                CASES_TO_CONFIRM
            } else {
                CASES_TO_DECIDE
            };
            let first_cases: Vec<usize> = self.properties.iter().map(PropertyCases::case_count).collect();
            self.extend(least.max(cases.saturating_mul(2)))?;
            self.examine(&first_cases);
        }
        Ok(())
    }

    /// Returns the small inputs that no property calls, as pairs of a function and a point. A function could return
    /// anything for these.
    fn uncalled(&self) -> Vec<(usize, usize)> {
        let horizon = self.properties.iter().map(PropertyCases::horizon).min().unwrap_or(0);
        let inputs = self.small_values.iter().enumerate().flat_map(|(function, smallest)| {
            smallest.points.iter().map(move |(point, script)| (function, *point, script.size))
        });
        let is_uncalled = |&(function, point, size): &(usize, usize, u64)| {
            size + UNCALLED_SLACK < horizon
                && self.properties.iter().all(|property| property.callers(function, point).is_empty())
        };
        let mut uncalled: Vec<_> = inputs.filter(is_uncalled).collect();
        uncalled.sort_by_key(|&(_, _, size)| size);
        uncalled.into_iter().map(|(function, point, _)| (function, point)).collect()
    }

    /// Tests the user's own mutants. Such a mutant may differ from the real function for any input, so it meets
    /// every case.
    fn judge_own_mutants(&mut self) -> Vec<OwnMutant> {
        let mut rows = Vec::new();
        for (function, names) in self.functions.iter().map(|function| function.faulty_names()).enumerate() {
            for (index, description) in names.into_iter().enumerate() {
                let mut modes = vec![Mode::Changed; self.functions.len()];
                modes[function] = Mode::Faulty(index);
                let kills = self
                    .properties
                    .iter_mut()
                    .map(|property| (0..property.case_count()).any(|case| property.fails(case, &modes)));
                rows.push(OwnMutant { description, kills: kills.collect() });
            }
        }
        rows
    }

    /// Makes the report. `has_all_mutants` says whether every mutant of the smallest inputs and results was tried.
    fn report(mut self, has_all_mutants: bool) -> Result<Report, String> {
        let faulty = self.judge_own_mutants();
        let (decided, undecided): (Vec<usize>, Vec<usize>) =
            (0..self.mutants.len()).partition(|&mutant| self.is_decided(mutant));
        let uncalled: Vec<String> =
            self.uncalled().into_iter().map(|(function, point)| self.functions[function].show_point(point)).collect();
        if decided.is_empty() && faulty.is_empty() && uncalled.is_empty() {
            return Err("no mutant could be examined: the function has no other result to give, or the properties have too many arguments".to_owned());
        }
        let rows = faulty.iter().map(|own| &own.kills).chain(decided.iter().map(|&mutant| &self.kills[mutant]));
        let matrix =
            Matrix::new(self.properties.len(), rows.map(|kills| (0..kills.len()).filter(|&property| kills[property])));
        let describe = |&row: &usize| match row.checked_sub(faulty.len()) {
            None => vec![faulty[row].description.clone()],
            Some(at) => self.mutants[decided[at]]
                .changes
                .iter()
                .map(|change| self.functions[change.function].show_change(change.point, change.result))
                .collect(),
        };
        let has_all_cases = self.properties.iter().all(|property| property.horizon() == u64::MAX);
        let undecided: Vec<usize> = undecided.into_iter().filter(|&mutant| self.is_alive(mutant)).collect();
        // It is normal for the largest mutants to be undecided. If a mutant in the smaller half is undecided too,
        // the report blames the property whose cases reach least far.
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
                && self.small_values.iter().all(|smallest| smallest.is_whole),
            uncalled,
            untried: Vec::new(),
            matrix,
        })
    }
}
