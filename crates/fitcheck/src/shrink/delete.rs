//! Deletes elements of collections, in halves, then quarters, down to one at a time.

use std::ops::Range;

use super::{Reaction, Shrinker};
use crate::choice::{Fence, Role, Span};

/// How far before a collection its length may have been drawn.
const LENGTH_REACH: usize = 16;
/// How many spans further on a parallel collection is looked for.
const PARALLEL_REACH: usize = 1000;

pub fn elements(shrinker: &mut Shrinker) {
    in_chunks(shrinker, |shrinker, deletion| {
        let mut lowered = deletion.drawn_lengths(shrinker).into_iter().map(|at| [(at, deletion.elements.len())]);
        lowered.any(|change| deletion.attempt(shrinker, &change)) || deletion.attempt(shrinker, &[])
    });
}

/// Deletes the same elements from each later collection that is as long: two equal strings, or a matrix's column.
pub fn in_parallel(shrinker: &mut Shrinker) {
    in_chunks(shrinker, |shrinker, deletion| {
        let (spans, mut cuts) = (&shrinker.best.spans, vec![deletion.choices.clone()]);
        let mut free_from = deletion.collection.end;
        for (index, span) in spans.iter().enumerate().skip(deletion.index + 1).take(PARALLEL_REACH) {
            let elements = if span.start >= free_from { elements_of(shrinker, index) } else { continue };
            if elements.len() == deletion.count {
                cuts.push(elements[deletion.elements.start].start..elements[deletion.elements.end - 1].end);
                free_from = span.end;
            }
        }
        let mut script = shrinker.values.clone();
        cuts.iter().rev().for_each(|cut| drop(script.drain(cut.clone())));
        let lowered =
            |&at: &usize| [&script[..at], &[script[at] - deletion.elements.len() as i128], &script[at + 1..]].concat();
        let scripts: Vec<_> = deletion.drawn_lengths(shrinker).iter().map(lowered).chain([script.clone()]).collect();
        cuts.len() > 1 && scripts.iter().any(|script| shrinker.accepts(script))
    });
}

/// Also lowers the numbers that could be indexes past the deleted elements: `([7, 0, 0], 1)` to `([0, 0], 0)`.
pub fn with_indexes(shrinker: &mut Shrinker) {
    in_chunks(shrinker, |shrinker, deletion| {
        let indexes = deletion.elements.end as i128..=deletion.count as i128;
        [deletion.collection.end, deletion.collection.start].into_iter().any(|from| {
            let places = (from..shrinker.values.len())
                .filter(|&at| shrinker.number(at).is_some_and(|it| indexes.contains(&it.value)));
            let changes: Vec<_> = places.map(|at| (at, deletion.elements.len())).collect();
            !changes.is_empty() && deletion.attempt(shrinker, &changes)
        })
    });
}

struct Deletion {
    index: usize,
    collection: Span,
    /// How many elements the collection has.
    count: usize,
    elements: Range<usize>,
    choices: Range<usize>,
    /// The "one more?" choice that must now say no.
    first_lost: usize,
}

impl Deletion {
    /// Where a length that must go down with it may have been drawn.
    fn drawn_lengths(&self, shrinker: &Shrinker) -> Vec<usize> {
        let is_too_short = shrinker.best.choices[self.first_lost].min == 1;
        let is_length = |&at: &usize| {
            is_too_short && shrinker.number(at).is_some_and(|it| it.value.abs_diff(self.count as i128) <= 1)
        };
        (self.collection.start.saturating_sub(LENGTH_REACH)..self.collection.start).rev().filter(is_length).collect()
    }

    /// Each change lowers the choice at a place by an amount.
    fn attempt(&self, shrinker: &mut Shrinker, changes: &[(usize, usize)]) -> bool {
        let mut script = shrinker.values.clone();
        changes.iter().for_each(|&(at, amount)| script[at] -= amount as i128);
        script.drain(self.choices.clone());
        let fence = Fence { span: self.index, end: self.collection.end - self.choices.len() };
        shrinker.attempt(&script, Some(fence)) == Reaction::Fails
    }
}

fn in_chunks(shrinker: &mut Shrinker, delete: impl Fn(&mut Shrinker, &Deletion) -> bool) {
    shrinker.each_span(|shrinker, index, _| {
        let mut elements = elements_of(shrinker, index);
        let mut size = elements.len();
        while size > 0 {
            let (mut at, mut kept) = (0, 0..0);
            while at + size <= elements.len() && !shrinker.is_spent() {
                let (count, choices) = (elements.len(), elements[at].start..elements[at + size - 1].end);
                let (collection, first_lost) = (shrinker.best.spans[index], elements[count - size].start);
                let deletion = Deletion {
                    index,
                    collection,
                    count,
                    elements: at..at + size,
                    choices: choices.clone(),
                    first_lost,
                };
                // Deleting either of two equal neighbours gives the same list.
                let is_repeat = count > 32 && shrinker.values[kept.clone()] == shrinker.values[choices.clone()];
                if !is_repeat && delete(shrinker, &deletion) {
                    (elements, kept) = (elements_of(shrinker, index), 0..0);
                } else {
                    (at, kept) = (at + size, choices);
                }
            }
            size = (size / 2).min(elements.len());
        }
    });
}

fn elements_of(shrinker: &Shrinker, index: usize) -> Vec<Span> {
    let best = &shrinker.best;
    let is_collection = best.spans.get(index).is_some_and(|span| span.role == Role::Collection);
    if is_collection { best.children(index) } else { Vec::new() }
}
