//! One property's cases, indexed by the points that each calls.

use std::fmt::Debug;

use super::Functions;
use super::function::{Mode, Mutable};
use super::values::TRIES_PER_VALUE;
use super::walk::Walk;
use crate::choice::Discard;
use crate::run::{Cases, Pair, Stop, Subject, describe_input, diagnose};
use crate::{Generator, Outcome, Source};

const RANDOM_CASES: usize = 300;
const RANDOM_SIZE: usize = 20;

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
    /// The choices of each case that called something.
    scripts: Vec<Box<[i128]>>,
    /// For each function and each of its points.
    callers: Vec<Vec<Callers>>,
    pub passed: usize,
    tried: usize,
}

impl<'a> Property<'a> {
    pub fn new(name: &'a str, subject: &'a mut dyn Subject, functions: &'a [&'a dyn Mutable]) -> Self {
        let (cases, callers) = (Cases::new(subject, Source::new(0)), vec![Vec::new(); functions.len()]);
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
        self.functions.iter().for_each(|function| function.set_mode(Mode::Watched));
        let result = generated.and_then(|()| self.cases.test());
        let called: Vec<Vec<usize>> = self.functions.iter().map(|function| function.take_called()).collect();
        if let Some(unsteadiness) = self.functions.iter().find_map(|function| function.unsteadiness()) {
            return Err(unsteadiness);
        }
        match result {
            Ok(()) => self.passed += 1,
            // With a mutant, the assumption may hold.
            Err(Stop::Discard(Discard::Assumption(_))) => {}
            Err(Stop::Discard(_)) => return Ok(()),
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
        self.scripts.extend(called.iter().any(|points| !points.is_empty()).then_some(choices));
        Ok(())
    }

    pub fn callers(&self, function: usize, point: usize) -> &[usize] {
        self.callers[function].get(point).map_or(&[], |callers| &callers.cases)
    }

    /// The size of the smallest case that calls a point, if one that is not random does.
    pub fn first_case(&self, function: usize, point: usize) -> Option<u64> {
        Some(self.callers[function].get(point)?.smallest).filter(|&size| size < u64::MAX)
    }

    /// Each point that has a [`Self::first_case`], with it.
    pub fn called(&self, function: usize) -> impl Iterator<Item = (usize, u64)> {
        (0..self.callers[function].len()).filter_map(move |point| Some((point, self.first_case(function, point)?)))
    }

    /// Whether a case fails with each function in its mode.
    pub fn fails(&mut self, case: usize, modes: &[Mode]) -> bool {
        self.functions.iter().zip(modes).for_each(|(function, &mode)| function.set_mode(mode));
        let choices = &self.scripts[case];
        self.cases.source.start_replay(choices, choices.len());
        matches!(self.cases.generate().and_then(|()| self.cases.test()), Err(Stop::Fault(_)))
    }
}
