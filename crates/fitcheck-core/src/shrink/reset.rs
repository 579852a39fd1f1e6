//! The passes that reset many choices to their simplest values at once.

use super::Shrinker;
use crate::choice::Role;

/// A run of fewer choices than this is left to the passes that lower one number at a time.
const SHORTEST_RUN: usize = 64;

/// Replaces each value by the simplest value of its generator.
pub fn spans(shrinker: &mut Shrinker) {
    shrinker.each_span(|shrinker, index, span| {
        let is_simplest = || shrinker.best.choices[span.start..span.end].iter().all(|choice| choice.is_simplest());
        if matches!(span.role, Role::Value(_)) && span.end - span.start > 1 && !is_simplest() {
            shrinker.accepts_within(index, &[]);
        }
    });
}

/// Zeroes all the numbers, then each half of them, then each quarter. A list that must stay long needs few tries
/// that way.
pub fn long_runs(shrinker: &mut Shrinker) {
    let whole = 0..shrinker.values.len();
    let mut pending = vec![whole];
    while let Some(run) = pending.pop().filter(|_| !shrinker.is_spent()) {
        let Some(choices) = shrinker.best.choices.get(run.clone()).filter(|choices| choices.len() >= SHORTEST_RUN)
        else {
            continue;
        };
        let numbers = run.clone().zip(choices).filter(|(_, choice)| choice.kind.is_number() && !choice.is_simplest());
        let zeroes: Vec<(usize, i128)> = numbers.map(|(at, _)| (at, 0)).collect();
        if !zeroes.is_empty() && shrinker.set(&zeroes) != super::Reaction::Fails {
            let middle = run.start.midpoint(run.end);
            pending.extend([middle..run.end, run.start..middle]);
        }
    }
}
