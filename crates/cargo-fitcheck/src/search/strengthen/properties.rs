//! Asks why a `#[property]` that reaches a survivor does not kill it.
//!
//! If some input makes the property fail under the mutant, then its generator is too weak, and that input becomes an `#[example]`.
//! If the property holds although the mutated function gives another result, then the property itself is too weak.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use fitcheck::__private::protocol::{Request, Task};
use fitcheck_judge::{NoWitnessCause, TestIndex};
use fitcheck_source::hook::{Target, function_of};
use fitcheck_source::mutate::{MutantIndex, ScopeIndex};
use fitcheck_source::outline::Body;
use fitcheck_source::test_code::PropertyFunction;
use fitcheck_source::weave::Woven;

use super::verify::Proposal;
use super::{Strengthener, Wanted};
use crate::measure::harness::{Arming, Worker};
use crate::measure::trace::Part;
use crate::pool::in_parallel;
use crate::search::driving::DrivenTest;
use crate::search::explain::{Explanation, Explanations};
use crate::search::hooked::{self, Call, HookedBuild, Orders};

/// The most properties that are searched for one mutant, and the longest search of one.
const MOST_PER_MUTANT: usize = 4;
const LONGEST_SEARCH: Duration = Duration::from_millis(250);
const SHORTEST_SEARCH: Duration = Duration::from_millis(20);
/// A slower property would get too few cases in its search.
const SLOWEST_PROPERTY: Duration = Duration::from_secs(2);
/// The time that a run gets beyond its search, for shrinking and the like.
const GRACE: Duration = Duration::from_secs(1);
/// How many of a property's smallest cases are compared with and without the mutant.
const COMPARED: u64 = 300;
/// A longer input would not be read.
const LONGEST_INPUT: usize = 600;

pub struct Property<'a> {
    pub index: TestIndex,
    pub test: DrivenTest<'a>,
    pub body: &'a Body,
    pub function: PropertyFunction<'a>,
}

/// What the search of one mutant's properties has come to.
pub enum Searched<'p> {
    /// The property fails on this input, which has a line for each argument.
    Killed(&'p Property<'p>, String),
    /// These properties have held.
    Held(Vec<&'p Property<'p>>),
}

/// A sentence about a property, for a mutant's explanation.
pub struct Remark {
    pub mutant: MutantIndex,
    pub test: TestIndex,
    sentence: String,
}

impl Remark {
    pub fn enter_into(&self, explanations: &mut Explanations) {
        match explanations.get_mut(&self.mutant) {
            Some(Explanation::Witness(witness)) => witness.effect += &format!("; {}", self.sentence),
            Some(Explanation::Unexplained(NoWitnessCause::OutOfTime, reason, _)) => {
                *reason += &format!("; {}", self.sentence)
            }
            Some(unexplained @ Explanation::Unexplained(..)) => {
                *unexplained = Explanation::Unexplained(NoWitnessCause::WeakProperty, self.sentence.clone(), 0);
            }
            _ => {}
        }
    }
}

impl<'a> Strengthener<'a> {
    /// Returns the `#[property]` tests that may safely run on new inputs. The quickest come first.
    pub(super) fn properties(&self) -> Vec<Property<'a>> {
        if self.secrets.use_by_project.is_some() || !self.is_all_confined() {
            return Vec::new();
        }
        let tests = self.suite.each_test().filter(|(_, test)| self.may_copy(test, SLOWEST_PROPERTY));
        let properties = tests.filter_map(|(index, test)| {
            let (Part::Named(name), body) = (&test.part, self.body_of(test)?) else { return None };
            let function = PropertyFunction::read(&self.sources[body.file].code, body.span)?;
            let test = DrivenTest { program: &self.suite.programs[test.program], name: name.clone() };
            Some(Property { index, test, body, function })
        });
        let mut properties: Vec<Property> = properties.collect();
        properties.sort_by_key(|property| self.suite[property.index].trace.steps.max(1).ilog2());
        properties
    }

    /// Searches, under each wanted mutant, the inputs of the properties that reach it.
    pub(super) fn search_properties<'p>(
        &self,
        workers: &mut [Worker],
        properties: &'p [Property<'p>],
        wanted: &Wanted,
        time: Duration,
    ) -> Result<Vec<(MutantIndex, Searched<'p>)>> {
        let mut jobs = Vec::new();
        for (&mutant, &trigger) in wanted.open.iter().chain(&wanted.improvable) {
            let reaches = |it: &&Property| self.suite[it.index].trace.reached.contains(trigger.reach.0);
            let reaching = properties.iter().filter(reaches).take(MOST_PER_MUTANT);
            let tests: Vec<(usize, DrivenTest)> = reaching.map(|it| (it.index.0, it.test.clone())).collect();
            jobs.extend((!tests.is_empty()).then_some((mutant, trigger, tests)));
        }
        let searches: usize = jobs.iter().map(|job| job.2.len()).sum();
        let each = (time * workers.len() as u32 / searches.max(1) as u32).clamp(SHORTEST_SEARCH, LONGEST_SEARCH);
        let request = Request { task: Task::Search { seed: 0, time: each, size_factor: 1 }, cases: Vec::new() };
        let end = Instant::now() + time;
        let results = in_parallel(workers, jobs, |worker, (mutant, trigger, tests)| {
            let mut held = Vec::new();
            for (index, test) in tests.into_iter().take_while(|_| Instant::now() < end) {
                let reply = test.drive(worker, &request, Arming::Mutant(trigger), each + GRACE)?;
                held.extend(reply.has_passed().then_some(index));
                let Some((key, failure)) =
                    reply.answers.into_iter().find_map(|answer| Some(answer.key).zip(answer.failure))
                else {
                    continue;
                };
                // The input says nothing about the mutant if the real code fails on it too.
                let replay = Request { task: Task::Replay, cases: vec![(key, failure.choices)] };
                if test.drive(worker, &replay, Arming::Off, GRACE)?.has_passed() && failure.input.len() <= LONGEST_INPUT
                {
                    return Ok((mutant, Some((index, failure.input)), held));
                }
            }
            Ok((mutant, None, held))
        })?;
        let by_index: BTreeMap<usize, &Property> = properties.iter().map(|it| (it.index.0, it)).collect();
        let searched = |(mutant, kill, held): (MutantIndex, Option<(usize, String)>, Vec<usize>)| match kill {
            Some((index, input)) => (mutant, Searched::Killed(by_index[&index], input)),
            None => (mutant, Searched::Held(held.iter().map(|index| by_index[index]).collect())),
        };
        Ok(results.into_iter().map(searched).collect())
    }

    /// Proposes an `#[example]` for each input that kills. Returns the proposals by their program.
    pub(super) fn examples(&self, searched: &[(MutantIndex, Searched)]) -> BTreeMap<usize, Vec<Proposal>> {
        /// Each mutant that an example kills, with a sentence on how.
        type Kills = Vec<(MutantIndex, String)>;
        let mut all: BTreeMap<(TestIndex, String), (&Property, Kills)> = BTreeMap::new();
        for (mutant, outcome) in searched {
            if let Searched::Killed(property, input) = outcome
                && let Some(example) = property.function.example(input)
            {
                let effect =
                    format!("the generator is too weak: with the mutant, the property fails on {}", quoted(input));
                all.entry((property.index, example)).or_insert((property, Vec::new())).1.push((*mutant, effect));
            }
        }
        let mut proposals: BTreeMap<usize, Vec<Proposal>> = BTreeMap::new();
        for ((index, example), (property, kills)) in all {
            proposals
                .entry(self.suite[index].program)
                .or_default()
                .push(Proposal::example(self, property, example, kills));
        }
        proposals
    }

    /// Says what is too weak, for each searched mutant that has not got an `#[example]`.
    pub(super) fn remarks(
        &self,
        searched: &[(MutantIndex, Searched)],
        explanations: &Explanations,
        deadline: Instant,
    ) -> Result<Vec<Remark>> {
        let mut remarks = Vec::new();
        let mut held: BTreeMap<ScopeIndex, Vec<(MutantIndex, &[&Property])>> = BTreeMap::new();
        for &(mutant, ref outcome) in searched {
            let scope = self.catalog[mutant].scope;
            match (outcome, &explanations[&mutant]) {
                (Searched::Killed(property, _), Explanation::Witness(it))
                    if it.strengthened_test == Some(property.index) => {}
                (Searched::Killed(property, input), _) => {
                    let (name, input) = (&property.body.name, quoted(input));
                    let sentence =
                        format!("the generator of `{name}` is too weak: with the mutant, it fails on {input}");
                    remarks.push(Remark { mutant, test: property.index, sentence });
                }
                (Searched::Held(properties), _)
                    if !properties.is_empty() && function_of(self.catalog, scope).is_some() =>
                {
                    held.entry(scope).or_default().push((mutant, properties));
                }
                (Searched::Held(_), _) => {}
            }
        }
        if !held.is_empty() && Instant::now() < deadline {
            remarks.extend(self.weak_properties(&held, deadline)?);
        }
        remarks.retain(|remark| !self.secrets.are_in(&remark.sentence));
        Ok(remarks)
    }

    /// Finds, for each mutant, a call whose result it changes in a case that passes.
    fn weak_properties(
        &self,
        held: &BTreeMap<ScopeIndex, Vec<(MutantIndex, &[&Property])>>,
        deadline: Instant,
    ) -> Result<Vec<Remark>> {
        let target = |(&scope, its): (&ScopeIndex, &Vec<(MutantIndex, _)>)| Target {
            scope,
            mutants: its.iter().map(|it| it.0).collect(),
        };
        let targets: Vec<Target> = held.iter().map(target).collect();
        let build = match HookedBuild::new(self.builder, self.sources, self.catalog, &targets)? {
            Ok(build) => build,
            Err(errors) => {
                log::debug!("No weak properties are looked for, because the hooks do not compile:\n{errors}");
                return Ok(Vec::new());
            }
        };
        let mut jobs = Vec::new();
        for (function, mutants) in held.values().enumerate() {
            for (body, &(mutant, properties)) in (1..).zip(mutants) {
                let in_build = |property: &&Property| {
                    let program = build.programs.iter().find(|it| it.file == property.test.program.file)?;
                    Some((property.index, DrivenTest { program, name: property.test.name.clone() }))
                };
                jobs.push((mutant, (function, body), properties.iter().filter_map(in_build).collect::<Vec<_>>()));
            }
        }
        // The build may have taken all the time.
        let deadline = deadline.max(Instant::now() + GRACE);
        let catalog = self.catalog;
        let mut workers = self.harness.workers(self.jobs, &Woven::default())?;
        let remarks = in_parallel(&mut workers, jobs, |worker, (mutant, body, tests)| {
            for (index, test) in tests.into_iter().take_while(|_| Instant::now() < deadline) {
                let Some((real, mutated)) = differing_call(worker, &test, body)? else { continue };
                let Some(difference) = build.difference(body.0, &mutated.outputs, &real.outputs) else { continue };
                let call = format!("{}({})", catalog[catalog[mutant].scope].name, real.point.input);
                let sentence = format!("the property `{}` is too weak: it lets `{call}` {difference}", test.name);
                return Ok(Some(Remark { mutant, test: index, sentence }));
            }
            Ok(None)
        })?;
        Ok(remarks.into_iter().flatten().collect())
    }
}

/// Runs a test with the original body of a function and with a mutated one. Returns the first call that differs, as it is in each
/// run, if the test passes both times.
fn differing_call(
    worker: &mut Worker,
    test: &DrivenTest,
    (function, body): (usize, usize),
) -> Result<Option<(Call, Call)>> {
    let request = Request { task: Task::Survey(COMPARED), cases: Vec::new() };
    let mut calls_with = |body| -> Result<Vec<Call>> {
        let orders = Orders { body: Some((function, body)), change: None };
        let (reply, calls) = hooked::run(worker, test, &request, &orders, SLOWEST_PROPERTY * 2)?;
        Ok(if reply.has_passed() { calls } else { Vec::new() })
    };
    let pairs = calls_with(0)?.into_iter().zip(calls_with(body)?).enumerate();
    let mut same_inputs = pairs.take_while(|(_, (real, mutated))| real.point == mutated.point);
    let Some((position, pair)) = same_inputs.find(|(_, (real, mutated))| real.outputs != mutated.outputs) else {
        return Ok(None);
    };
    // An output that holds a time or an address differs without any mutant.
    let is_steady = calls_with(0)?.get(position).is_some_and(|again| again.outputs == pair.0.outputs);
    Ok(is_steady.then_some(pair))
}

fn quoted(input: &str) -> String {
    format!("`{}`", input.replace('\n', ", "))
}
