//! One property's cases, indexed by the points that each calls.

use std::fmt::Debug;

use super::Functions;
use super::function::{Mode, Mutable};
use super::values::TRIES_PER_VALUE;
use super::walk::Walk;
use crate::choice::{Discard, LONGEST_OVERRUN};
use crate::run::{Alarm, Cases, Pair, Stop, Subject, describe_input, diagnose};
use crate::{Generator, Outcome, Source};

const RANDOM_CASES: usize = 300;
const RANDOM_SIZE: usize = 20;
/// A property that loops or recurses until a result settles may never end under a mutant.
const CALL_FACTOR: usize = 20;
const CALL_FLOOR: usize = 300;
/// How many of the cases that call a point are varied.
const VARIED_CASES: usize = 3;

/// A property, with its types hidden.
pub trait Claim<F> {
    fn subject<'s>(&'s self, functions: &'s F) -> Box<dyn Subject + 's>;
}

pub struct Stated<G, P> {
    pub generator: G,
    pub property: P,
}

impl<F: Functions, G: Generator<Value: Debug>, O: Outcome, P: Fn(F::Calls<'_>, G::Value) -> O> Claim<F>
    for Stated<G, P>
{
    fn subject<'s>(&'s self, functions: &'s F) -> Box<dyn Subject + 's> {
        let property = |value| functions.with(|calls| (self.property)(calls, value));
        Box::new(Pair { generator: &self.generator, property, describe: describe_input, value: None })
    }
}

struct Script {
    choices: Box<[i128]>,
    /// On the real functions.
    calls: usize,
    has_passed: bool,
}

/// The cases that call one point, in order, and the size of the smallest.
#[derive(Clone)]
struct Callers {
    cases: Vec<usize>,
    smallest: u64,
}

pub struct Property<'a> {
    pub name: &'a str,
    functions: &'a [&'a dyn Mutable],
    cases: Cases<'a>,
    walk: Walk,
    /// Those that called something.
    scripts: Vec<Script>,
    /// For each function and each of its points.
    callers: Vec<Vec<Callers>>,
    pub passed: usize,
    tried: usize,
}

impl<'a> Property<'a> {
    pub fn new(
        name: &'a str,
        subject: &'a mut dyn Subject,
        functions: &'a [&'a dyn Mutable],
        alarm: &'a Alarm,
    ) -> Self {
        let (cases, callers) =
            (Cases { subject, source: Source::new(0), alarm: Some(alarm) }, vec![Vec::new(); functions.len()]);
        Self { name, functions, cases, walk: Walk::new(), scripts: Vec::new(), callers, passed: 0, tried: 0 }
    }

    /// Every case of a smaller size has been run.
    pub fn horizon(&self) -> u64 {
        self.walk.horizon()
    }

    pub fn case_count(&self) -> usize {
        self.scripts.len()
    }

    /// Runs the next smallest cases on the real functions, until `count` have passed.
    pub fn extend(&mut self, count: usize) -> Result<(), String> {
        while self.passed < count && self.tried / TRIES_PER_VALUE < count && self.walk.start(&mut self.cases.source) {
            let generated = self.cases.generate();
            let rank = self.walk.finish(&self.cases.source);
            self.tried += 1;
            self.watch(generated, rank.choices, rank.size)?;
        }
        Ok(())
    }

    /// These find faults of the real function, and of the user's mutants, that small cases miss.
    pub fn add_random(&mut self) -> Result<(), String> {
        self.cases.source.random.largest_size = RANDOM_SIZE;
        for turn in 0..if self.horizon() == u64::MAX { 0 } else { RANDOM_CASES } {
            self.cases.source.start_random(1 + turn % RANDOM_SIZE, false);
            let generated = self.cases.generate();
            self.watch(generated, self.cases.source.choices().into(), u64::MAX)?;
        }
        Ok(())
    }

    /// A random case has the size `u64::MAX`.
    fn watch(&mut self, generated: Result<(), Stop>, choices: Box<[i128]>, size: u64) -> Result<(), String> {
        self.functions.iter().for_each(|function| function.set_mode(Mode::Watched, usize::MAX));
        let result = generated.and_then(|()| self.cases.test());
        let called: Vec<Vec<usize>> = self.functions.iter().map(|function| function.take_called()).collect();
        if let Some(unsteadiness) = self.functions.iter().find_map(|function| function.unsteadiness()) {
            return Err(unsteadiness);
        }
        let has_passed = result.is_ok();
        match result {
            Ok(()) => self.passed += 1,
            // With a mutant, the assumption or the precondition may hold.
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
        self.scripts.extend((calls > 0).then_some(Script { choices, calls, has_passed }));
        Ok(())
    }

    pub fn callers(&self, function: usize, point: usize) -> &[usize] {
        self.callers[function].get(point).map_or(&[], |callers| &callers.cases)
    }

    /// The size of the smallest case that calls a point, if one that is not random does.
    pub fn first_case(&self, function: usize, point: usize) -> Option<u64> {
        Some(self.callers[function].get(point)?.smallest).filter(|&size| size < u64::MAX)
    }

    /// Each point that is called, with the size of its first case: `u64::MAX` for a random one.
    pub fn called(&self, function: usize) -> impl Iterator<Item = (usize, u64)> {
        self.callers[function]
            .iter()
            .enumerate()
            .filter(|(_, it)| !it.cases.is_empty())
            .map(|(point, it)| (point, it.smallest))
    }

    /// Whether a case fails with each function in its mode.
    pub fn fails(&mut self, case: usize, modes: &[Mode]) -> bool {
        let Script { choices, calls, has_passed } = &self.scripts[case];
        is_kill(&replay(&mut self.cases, self.functions, choices, modes, *calls), *has_passed)
    }

    /// Puts each of `numbers` in each place of the first cases that call a point. A mutant is often
    /// exposed only by an argument that names one of its numbers, which may be too large to come by in order.
    pub fn fails_near(&mut self, function: usize, point: usize, numbers: &[i128], modes: &[Mode]) -> bool {
        let cases: Vec<usize> = self.callers(function, point).iter().copied().take(VARIED_CASES).collect();
        let real = vec![Mode::Real; modes.len()];
        cases.into_iter().any(|case| {
            let Script { choices, calls, .. } = &self.scripts[case];
            let mut variants = (0..choices.len()).flat_map(|at| {
                numbers.iter().map(move |&number| [&choices[..at], &[number], &choices[at + 1..]].concat())
            });
            variants.any(|variant| {
                let mut run = |modes| replay(&mut self.cases, self.functions, &variant, modes, *calls);
                is_kill(&run(modes), true) && run(&real).is_ok()
            })
        })
    }
}

fn replay(
    cases: &mut Cases,
    functions: &[&dyn Mutable],
    choices: &[i128],
    modes: &[Mode],
    real_calls: usize,
) -> Result<(), Stop> {
    functions
        .iter()
        .zip(modes)
        .for_each(|(function, &mode)| function.set_mode(mode, CALL_FACTOR * real_calls + CALL_FLOOR));
    cases.source.start_replay(choices, choices.len() + LONGEST_OVERRUN);
    cases.generate().and_then(|()| cases.test())
}

/// Breaking a precondition counts only in a case that the real functions pass.
fn is_kill(result: &Result<(), Stop>, has_passed: bool) -> bool {
    matches!(result, Err(Stop::Fault(_))) || has_passed && matches!(result, Err(Stop::Discard(Discard::Filter(_))))
}
