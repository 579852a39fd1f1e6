//! The passes that delete elements of collections. Each tries the whole collection, then halves, then quarters,
//! down to single elements.

use std::ops::Range;

use super::{Reaction, Shrinker};
use crate::choice::{Choice, Fence, Role, Span};

/// How many choices before a collection are searched for its length, in case that was drawn separately.
const LENGTH_REACH: usize = 16;
/// The most bytes of a frame that its length field stands among, or leaves uncounted.
const HEAD_BYTES: usize = 16;
/// A case with more choices than this is large.
const LARGE: usize = 200;
/// How many spans after a collection are searched for others of the same length.
const PARALLEL_REACH: usize = 1000;

/// Deletes elements. If the collection's length was drawn beforehand, that number is lowered to match.
pub fn elements(shrinker: &mut Shrinker) {
    in_chunks(shrinker, |shrinker, deletion| {
        let mut lowered = deletion.drawn_lengths(shrinker).into_iter().map(|at| [(at, deletion.elements.len())]);
        lowered.any(|change| deletion.attempt(shrinker, &change)) || deletion.attempt(shrinker, &[])
    });
}

/// Tries the harder deletions early if the case is large, because the other passes could use up the budget.
pub fn all_if_large(shrinker: &mut Shrinker) {
    if shrinker.values.len() > LARGE {
        in_parallel(shrinker);
        with_length_field(shrinker);
    }
}

/// Deletes the same elements from each later collection of the same length. This shrinks two equal strings, or
/// removes a column of a matrix.
pub fn in_parallel(shrinker: &mut Shrinker) {
    in_chunks(shrinker, |shrinker, deletion| {
        let spans = &shrinker.best.spans;
        let mut cuts = vec![deletion.choices.clone()];
        let mut free_from = deletion.collection.end;
        let after = spans.partition_point(|span| span.start < free_from);
        for (index, span) in spans.iter().enumerate().skip(after).take(PARALLEL_REACH) {
            if span.start < free_from {
                continue;
            }
            let elements = elements_of(shrinker, index);
            if elements.len() == deletion.count {
                cuts.push(elements[deletion.elements.start].start..elements[deletion.elements.end - 1].end);
                free_from = span.end;
            }
        }
        let mut script = shrinker.values.clone();
        for cut in cuts.iter().rev() {
            script.drain(cut.clone());
        }
        let lowered =
            |&at: &usize| [&script[..at], &[script[at] - deletion.elements.len() as i128], &script[at + 1..]].concat();
        let scripts: Vec<_> = deletion.drawn_lengths(shrinker).iter().map(lowered).chain([script.clone()]).collect();
        cuts.len() > 1 && scripts.iter().any(|script| shrinker.accepts(script))
    });
}

/// Deletes elements, and also lowers any numbers that could be indexes of later elements: `([7, 0, 0], 1)` becomes
/// `([0, 0], 0)`.
pub fn with_indexes(shrinker: &mut Shrinker) {
    in_chunks(shrinker, |shrinker, deletion| {
        let indexes = deletion.elements.end as i128..=deletion.count as i128;
        [deletion.collection.end, deletion.collection.start].into_iter().any(|from| {
            let places = (from..shrinker.values.len())
                .filter(|&at| shrinker.number(at).is_some_and(|number| indexes.contains(&number.value)));
            let changes: Vec<_> = places.map(|at| (at, deletion.elements.len())).collect();
            !changes.is_empty() && deletion.attempt(shrinker, &changes)
        })
    });
}

/// Deletes elements, and also lowers a field that may hold the length: a number just before the collection, or one of the first
/// bytes of a frame.
pub fn with_length_field(shrinker: &mut Shrinker) {
    in_chunks(shrinker, |shrinker, deletion| {
        let start = deletion.collection.start;
        let may_hold_length = |&at: &usize| {
            let Some(Choice { value, max, .. }) = shrinker.number(at) else { return false };
            let is_near = value.abs_diff(deletion.count as i128) <= if at < start { 0 } else { HEAD_BYTES as u128 };
            is_near && value >= deletion.elements.len() as i128 && (at < start || max == u8::MAX.into())
        };
        let head_end = deletion.choices.start.min(start + 2 * HEAD_BYTES);
        let fields: Vec<usize> = (start.saturating_sub(LENGTH_REACH)..head_end).filter(may_hold_length).collect();
        fields.into_iter().any(|at| deletion.attempt(shrinker, &[(at, deletion.elements.len())]))
    });
}

/// A proposal to delete some neighbouring elements of one collection.
struct Deletion {
    /// The index of the collection's span.
    index: usize,
    collection: Span,
    /// How many elements the collection has.
    count: usize,
    /// The elements to delete, by their indexes in the collection.
    elements: Range<usize>,
    /// The positions of those elements' choices.
    choices: Range<usize>,
    /// The position of the "one more?" choice at which the shorter collection would end.
    first_lost: usize,
}

impl Deletion {
    /// Returns the positions of earlier numbers that may be the collection's length, nearest first. There are none
    /// if the collection's bounds allow the deletion anyway.
    fn drawn_lengths(&self, shrinker: &Shrinker) -> Vec<usize> {
        let is_too_short = shrinker.best.choices[self.first_lost].min == 1;
        let is_length = |&at: &usize| {
            is_too_short && shrinker.number(at).is_some_and(|number| number.value.abs_diff(self.count as i128) <= 1)
        };
        (self.collection.start.saturating_sub(LENGTH_REACH)..self.collection.start).rev().filter(is_length).collect()
    }

    /// Tries the deletion. Each of `changes` is the position of a choice, and an amount by which to lower that
    /// choice as well.
    fn attempt(&self, shrinker: &mut Shrinker, changes: &[(usize, usize)]) -> bool {
        let mut script = shrinker.values.clone();
        for &(at, amount) in changes {
            script[at] -= amount as i128;
        }
        script.drain(self.choices.clone());
        let fence = Fence { span: self.index, end: self.collection.end - self.choices.len() };
        shrinker.attempt(&script, Some(fence)) == Reaction::Fails
    }
}

/// Offers `delete` ever smaller chunks of each collection. `delete` returns whether the deletion was accepted.
fn in_chunks(shrinker: &mut Shrinker, delete: impl Fn(&mut Shrinker, &Deletion) -> bool) {
    shrinker.each_span(|shrinker, index, _| {
        let mut elements = elements_of(shrinker, index);
        let mut size = elements.len();
        while size > 0 {
            let mut at = 0;
            // The choices of the previous chunk, which could not be deleted.
            let mut kept = 0..0;
            while at + size <= elements.len() && !shrinker.is_spent() {
                let count = elements.len();
                let choices = elements[at].start..elements[at + size - 1].end;
                let deletion = Deletion {
                    index,
                    collection: shrinker.best.spans[index],
                    count,
                    elements: at..at + size,
                    choices: choices.clone(),
                    first_lost: elements[count - size].start,
                };
                // Deleting either of two equal neighbouring chunks gives the same list, so a long list skips the
                // second.
                let is_repeat = count > 32 && shrinker.values[kept.clone()] == shrinker.values[choices.clone()];
                if !is_repeat && delete(shrinker, &deletion) {
                    elements = elements_of(shrinker, index);
                    kept = 0..0;
                } else {
                    at += size;
                    kept = choices;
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
