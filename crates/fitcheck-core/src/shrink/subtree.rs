//! The pass that replaces a value by a value of the same type inside it, such as a tree by one of its branches. `(1
//! + 2) / 0` becomes `2 / 0`.

use super::Shrinker;
use crate::choice::{Record, Role, Span};

const MOST_CANDIDATES: usize = 32;

pub fn promote(shrinker: &mut Shrinker) {
    shrinker.each_span(
        |shrinker, index, span| {
            while matches!(span.role, Role::Value(_)) && promote_one(shrinker, index) {}
        },
    );
}

fn promote_one(shrinker: &mut Shrinker, index: usize) -> bool {
    let best = &shrinker.best;
    let Some(&outer) = best.spans.get(index) else { return false };
    let alike: Vec<usize> = best.descendants(index).filter(|&inner| best.spans[inner].role == outer.role).collect();
    let is_smaller = |&&inner: &&usize| best.spans[inner].end - best.spans[inner].start < outer.end - outer.start;
    let candidates: Vec<Span> =
        alike.iter().filter(is_smaller).take(MOST_CANDIDATES).map(|&inner| best.spans[inner]).collect();
    let floor = deepest(best, &alike);
    candidates.into_iter().any(|inner| {
        let mut contents = shrinker.values[inner.start..inner.end].to_vec();
        if shrinker.accepts_within(index, &contents) {
            return true;
        }
        // At its depth limit, a generator makes a leaf without a choice between leaf and branch. Higher up it does
        // make that choice, so each of the deepest values gets a 0 put before it.
        let leaves = floor.iter().filter(|&&(start, end)| inner.start <= start && end <= inner.end);
        for (start, _) in leaves.rev() {
            contents.insert(start - inner.start, 0);
        }
        contents.len() > inner.end - inner.start && shrinker.accepts_within(index, &contents)
    })
}

/// Returns the start and end of each of `spans` that is nested most deeply among them.
fn deepest(record: &Record, spans: &[usize]) -> Vec<(usize, usize)> {
    let ancestors =
        |span: usize| std::iter::successors(record.spans[span].parent, |&parent| record.spans[parent].parent);
    let depths: Vec<usize> = spans
        .iter()
        .map(|&span| ancestors(span).filter(|ancestor| spans.binary_search(ancestor).is_ok()).count())
        .collect();
    let floor = depths.iter().max();
    spans
        .iter()
        .zip(&depths)
        .filter(|&(_, depth)| Some(depth) == floor)
        .map(|(&span, _)| (record.spans[span].start, record.spans[span].end))
        .collect()
}
