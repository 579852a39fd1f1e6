//! Joins collections: `[[1], [2]]` to `[[1, 2]]`, or `([1], [2])` to `([], [1, 2])`.

use super::Shrinker;
use crate::choice::{Kind, Role};

/// How many of the collections after it each one may give its elements to.
const REACH: usize = 4;

pub fn neighbours(shrinker: &mut Shrinker) {
    shrinker.each_choice(|shrinker, at, _| {
        // The end of one inner list, and the start of the next.
        while let Some([end, start]) = shrinker.best.choices.get(at..at + 2)
            && matches!((end.kind, end.value, start.kind, start.value), (Kind::More { .. }, 0, Kind::More { .. }, 1))
            && shrinker.accepts(&[&shrinker.values[..at], &shrinker.values[at + 2..]].concat())
        {}
    });
    shrinker.each_span(|shrinker, index, giver| {
        if giver.role != Role::Collection || giver.end - giver.start < 2 {
            return;
        }
        let later = shrinker.best.spans[index + 1..]
            .iter()
            .filter(|span| span.role == Role::Collection && span.start >= giver.end);
        let takers: Vec<usize> = later.map(|span| span.start).take(REACH).collect();
        // It keeps the elements that it must have.
        let mut starts = shrinker.best.children(index).into_iter().map(|element| element.start);
        let Some(spare) = starts.find(|&start| shrinker.best.choices[start].min == 0) else { return };
        takers.into_iter().any(|taker| {
            let mut script = shrinker.values.clone();
            script[spare..taker].rotate_left(giver.end - 1 - spare);
            shrinker.accepts(&script)
        });
    });
}
