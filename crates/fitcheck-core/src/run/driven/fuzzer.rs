//! Drives a search by coverage: it keeps the shortest case for each feature, and varies those cases.

use std::collections::BTreeSet;

use super::coverage::Coverage;
use crate::choice::{Rng, Variation};
use crate::guide::{Pool, with_difference_added, with_list_extended, with_operand_replaced};
use crate::run::case::CaseRunner;
use crate::run::search::Driver;

/// For each choice of the search's own cases, the fuzzer's cases may make this many. If the search is steered, they make one.
const SHARE: u64 = 8;
/// What a case costs besides its choices, counted in choices.
const COST_OF_A_CASE: u64 = 32;
/// A case with a new feature gets a variation for each of its last so many comparisons.
const LAST_COMPARISONS: usize = 48;
/// How many comparisons are looked at, to find one whose operand is in the case.
const LOOKS: usize = 6;
/// The oldest comparison that is looked at is 2 to this power.
const AGE_BITS: usize = 10;

/// The cases that have had one feature.
#[derive(Clone, Copy, Default)]
struct Sightings {
    count: u32,
    fewest_choices: u32,
}

pub struct Fuzzer {
    coverage: Coverage,
    rng: Rng,
    pool: Pool,
    /// What is known of each feature, by its number.
    sightings: Vec<Sightings>,
    pub features: usize,
    /// Scripts to run before any others.
    pending: Vec<Vec<i128>>,
    /// The cost of the fuzzer's own cases, and that of the search's.
    own_cost: u64,
    other_cost: u64,
    is_own_turn: bool,
}

impl Fuzzer {
    pub fn new(coverage: Coverage, seed: u64) -> Self {
        let (rng, pool) = (Rng(seed), Pool::new(seed));
        Self {
            coverage,
            rng,
            pool,
            sightings: Vec::new(),
            features: 0,
            pending: Vec::new(),
            own_cost: 0,
            other_cost: 0,
            is_own_turn: false,
        }
    }

    /// Keeps the case that has just run, if it is the shortest with some feature. Returns whether it had a new feature.
    pub fn keep(&mut self, choices: &[i128]) -> bool {
        let before = self.features;
        for &feature in self.coverage.take_features() {
            if feature as usize >= self.sightings.len() {
                self.sightings.resize(feature as usize + 1, Sightings::default());
            }
            let Sightings { count, fewest_choices } = &mut self.sightings[feature as usize];
            let is_new = *count == 0;
            *count = count.saturating_add(1);
            if is_new || choices.len() < *fewest_choices as usize {
                self.features += usize::from(is_new);
                *fewest_choices = choices.len() as u32;
                self.pool.offer(feature.into(), -(choices.len() as f64), choices);
            }
        }
        self.features > before
    }

    /// Forgets the code that has run so far, which belongs to no case.
    pub fn reset(&mut self) {
        self.coverage.take_features();
    }

    pub fn corpus(&self) -> Vec<Vec<i128>> {
        self.pool.cases().collect::<BTreeSet<_>>().into_iter().map(<[i128]>::to_vec).collect()
    }

    /// Changes the case that has just run, so that one of its comparisons may come out otherwise. The late ones are the
    /// likeliest, because a parser's last comparison is the one that refused the input.
    fn answer_comparison(&mut self, choices: &[i128]) -> Option<Vec<i128>> {
        (0..LOOKS).find_map(|_| {
            let oldest = 2 << self.rng.below(AGE_BITS);
            let operands = self.coverage.comparison(self.rng.below(oldest))?;
            let change = match self.rng.below(8) {
                0 => with_difference_added,
                1 => with_list_extended,
                _ => with_operand_replaced,
            };
            change(&mut self.rng, choices, operands)
        })
    }
}

impl Driver for Fuzzer {
    fn next(&mut self, cases: &mut CaseRunner, is_steered: bool) -> Option<Variation> {
        self.is_own_turn =
            !self.pool.is_empty() && self.own_cost <= self.other_cost * if is_steered { 1 } else { SHARE };
        if !self.is_own_turn {
            return None;
        }
        let script = self
            .pending
            .pop()
            .or_else(|| self.rng.one_in(3).then(|| self.answer_comparison(cases.source.choices()))?);
        let record_of = |script: &[i128]| {
            let record = cases.record_of(script);
            self.coverage.take_features();
            record
        };
        Some(match script {
            Some(script) => Variation::of(script),
            None if self.rng.one_in(4) => self.pool.next(record_of),
            None => self.pool.next_rare(|feature| self.sightings[feature as usize].count, record_of),
        })
    }

    fn observe(&mut self, choices: &[i128]) {
        *(if self.is_own_turn { &mut self.own_cost } else { &mut self.other_cost }) +=
            COST_OF_A_CASE + choices.len() as u64;
        if self.keep(choices) {
            let comparisons = (0..LAST_COMPARISONS).rev().filter_map(|age| self.coverage.comparison(age));
            self.pending
                .extend(comparisons.filter_map(|operands| with_operand_replaced(&mut self.rng, choices, operands)));
        }
    }
}
