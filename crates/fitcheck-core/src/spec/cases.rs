//! One property's cases, indexed by the points that each calls.

use std::fmt::Debug;

use super::Functions;
use super::function::{AnyFunction, Mode};
use super::values::TRIES_PER_VALUE;
use super::walk::Walk;
use crate::choice::{Discard, LONGEST_OVERRUN, LongCollection};
use crate::run::{Alarm, CaseRunner, LocalSubject, Stop, Subject, describe_input, diagnose};
use crate::{Generator, Outcome, Source};

const RANDOM_CASES: usize = 300;
const RANDOM_SIZE: usize = 20;
/// A property that loops or recurses until a result settles may never end under a mutant. So a case may call a
/// function only `CALL_FACTOR` times as often as it called the real ones, plus `CALL_FLOOR`.
const CALL_FACTOR: usize = 20;
const CALL_FLOOR: usize = 300;
/// [`PropertyCases::fails_near`] varies this many of the cases that call a point.
const VARIED_CASES: usize = 3;

/// A property and its generator, with their types hidden.
pub trait AnyProperty<F> {
    fn subject<'s>(&'s self, functions: &'s F) -> Box<dyn Subject + 's>;
}

pub struct TypedProperty<G, P> {
    pub generator: G,
    pub property: P,
}

impl<F: Functions, G: Generator<Value: Debug>, O: Outcome, P: Fn(F::Calls<'_>, G::Value) -> O> AnyProperty<F>
    for TypedProperty<G, P>
{
    fn subject<'s>(&'s self, functions: &'s F) -> Box<dyn Subject + 's> {
        let property = |value| functions.with(|calls| (self.property)(calls, value));
        Box::new(LocalSubject { generator: &self.generator, property, describe: describe_input, value: None })
    }
}

/// A case that has run on the real functions, and that is run again under mutants.
struct StoredCase {
    choices: Box<[i128]>,
    /// How many calls the case made to the real functions.
    calls: usize,
    /// Whether the case passed on the real functions. If not, it was discarded.
    has_passed: bool,
}

/// The indexes of the cases that call one point, in order, and the size of the smallest such case.
#[derive(Clone)]
struct Callers {
    cases: Vec<usize>,
    smallest: u64,
}

/// One property, with the cases that it has run so far.
pub struct PropertyCases<'a> {
    pub name: &'a str,
    functions: &'a [&'a dyn AnyFunction],
    cases: CaseRunner<'a>,
    walk: Walk,
    /// The cases that called at least one function. No other case can kill a mutant.
    scripts: Vec<StoredCase>,
    /// `callers[function][point]` lists the cases that make that call.
    callers: Vec<Vec<Callers>>,
    pub passed: usize,
    tried: usize,
}

impl<'a> PropertyCases<'a> {
    pub fn new(
        name: &'a str,
        subject: &'a mut dyn Subject,
        functions: &'a [&'a dyn AnyFunction],
        alarm: &'a Alarm,
    ) -> Self {
        let cases = CaseRunner { subject, source: Source::new(0), alarm: Some(alarm) };
        let callers = vec![Vec::new(); functions.len()];
        Self { name, functions, cases, walk: Walk::new(), scripts: Vec::new(), callers, passed: 0, tried: 0 }
    }

    /// Returns the size below which every case has been run. It is `u64::MAX` if every possible case has been run.
    pub fn horizon(&self) -> u64 {
        self.walk.horizon()
    }

    pub fn case_count(&self) -> usize {
        self.scripts.len()
    }

    /// Runs the next smallest cases on the real functions, until `count` have passed in all, or too many were
    /// discarded.
    pub fn extend(&mut self, count: usize) -> Result<(), String> {
        while self.passed < count && self.tried / TRIES_PER_VALUE < count && self.walk.start(&mut self.cases.source) {
            let generated = self.cases.generate();
            let script = self.walk.finish(&self.cases.source);
            self.tried += 1;
            self.watch(generated, script.choices, script.size)?;
        }
        Ok(())
    }

    /// Runs some random cases, unless every possible case has been run. They find faults in the real function, and
    /// kill the user's own mutants, where small cases would not.
    pub fn add_random(&mut self) -> Result<(), String> {
        self.cases.source.random.largest_size = RANDOM_SIZE;
        if self.horizon() == u64::MAX {
            return Ok(());
        }
        for turn in 0..RANDOM_CASES {
            self.cases.source.start_random(1 + turn % RANDOM_SIZE, LongCollection::Forbidden);
            let generated = self.cases.generate();
            self.watch(generated, self.cases.source.choices().into(), u64::MAX)?;
        }
        Ok(())
    }

    /// Tests the case that was just generated on the real functions, and notes which points it calls. `size` is
    /// `u64::MAX` for a random case.
    fn watch(&mut self, generated: Result<(), Stop>, choices: Box<[i128]>, size: u64) -> Result<(), String> {
        for function in self.functions {
            function.set_mode(Mode::Watched, usize::MAX);
        }
        let result = generated.and_then(|()| self.cases.test());
        let called: Vec<Vec<usize>> = self.functions.iter().map(|function| function.take_called()).collect();
        if let Some(unsteadiness) = self.functions.iter().find_map(|function| function.unsteadiness()) {
            return Err(unsteadiness);
        }
        let has_passed = result.is_ok();
        match result {
            Ok(()) => self.passed += 1,
            // A discarded case is kept too, because its assumption or precondition may hold under a mutant.
            Err(Stop::Discard(_)) => {}
            Err(Stop::GeneratorFault(fault)) => return Err(format!("the generator of `{}` {fault}", self.name)),
            Err(Stop::Fault(fault)) => {
                let diagnosis = diagnose(&mut self.cases, choices.into(), fault, None);
                return Err(format!("the property `{}` {}", self.name, diagnosis.report("without any mutant")));
            }
        }
        let case = self.scripts.len();
        for (callers, points) in self.callers.iter_mut().zip(&called) {
            for &point in points {
                callers.resize_with(callers.len().max(point + 1), || Callers { cases: Vec::new(), smallest: u64::MAX });
                let Callers { cases, smallest } = &mut callers[point];
                *smallest = size.min(*smallest);
                if cases.last() != Some(&case) {
                    cases.push(case);
                }
            }
        }
        let calls = called.iter().map(Vec::len).sum();
        if calls > 0 {
            self.scripts.push(StoredCase { choices, calls, has_passed });
        }
        Ok(())
    }

    pub fn callers(&self, function: usize, point: usize) -> &[usize] {
        self.callers[function].get(point).map_or(&[], |callers| &callers.cases)
    }

    /// Returns the size of the smallest case that calls a point. Random cases do not count.
    pub fn first_case(&self, function: usize, point: usize) -> Option<u64> {
        Some(self.callers[function].get(point)?.smallest).filter(|&size| size < u64::MAX)
    }

    /// Returns each point that is called, with the size of the smallest case that calls it. That size is `u64::MAX`
    /// if only random cases do.
    pub fn called(&self, function: usize) -> impl Iterator<Item = (usize, u64)> {
        self.callers[function]
            .iter()
            .enumerate()
            .filter(|(_, callers)| !callers.cases.is_empty())
            .map(|(point, callers)| (point, callers.smallest))
    }

    /// Returns whether a case kills the mutant that `modes` describes. There is one mode for each function.
    pub fn fails(&mut self, case: usize, modes: &[Mode]) -> bool {
        let StoredCase { choices, calls, has_passed } = &self.scripts[case];
        let result = replay(&mut self.cases, self.functions, choices, modes, *calls);
        is_fault(&result) || *has_passed && breaks_precondition(&result)
    }

    /// Returns whether a variant of one of the first cases that call a point kills the mutant. A variant has one
    /// choice replaced by one of `numbers`.
    ///
    /// Often a mutant shows only if an argument equals one of the mutant's numbers, and enumeration may never reach
    /// so large an argument. A variant counts only if it passes on the real functions.
    pub fn fails_near(&mut self, function: usize, point: usize, numbers: &[i128], modes: &[Mode]) -> bool {
        let cases: Vec<usize> = self.callers(function, point).iter().copied().take(VARIED_CASES).collect();
        let real = vec![Mode::Real; modes.len()];
        cases.into_iter().any(|case| {
            let StoredCase { choices, calls, .. } = &self.scripts[case];
            let mut variants = (0..choices.len()).flat_map(|at| {
                numbers.iter().map(move |&number| [&choices[..at], &[number], &choices[at + 1..]].concat())
            });
            variants.any(|variant| {
                let mut run = |modes| replay(&mut self.cases, self.functions, &variant, modes, *calls);
                let mutated = run(modes);
                (is_fault(&mutated) || breaks_precondition(&mutated)) && run(&real).is_ok()
            })
        })
    }
}

fn replay(
    cases: &mut CaseRunner,
    functions: &[&dyn AnyFunction],
    choices: &[i128],
    modes: &[Mode],
    real_calls: usize,
) -> Result<(), Stop> {
    for (function, &mode) in functions.iter().zip(modes) {
        function.set_mode(mode, CALL_FACTOR * real_calls + CALL_FLOOR);
    }
    cases.source.start_replay(choices, choices.len() + LONGEST_OVERRUN);
    cases.generate().and_then(|()| cases.test())
}

fn is_fault(result: &Result<(), Stop>) -> bool {
    matches!(result, Err(Stop::Fault(_)))
}

/// Returns whether a case called a function outside its precondition. That kills a mutant only if the same case
/// passes on the real functions.
fn breaks_precondition(result: &Result<(), Stop>) -> bool {
    matches!(result, Err(Stop::Discard(Discard::Filter(_))))
}
