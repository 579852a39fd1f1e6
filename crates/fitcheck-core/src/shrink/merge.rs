//! The pass that joins collections: `[[1], [2]]` becomes `[[1, 2]]`, and `([1], [2])` becomes `([], [1, 2])`.

use super::Shrinker;
use crate::choice::{Kind, Role};

/// A collection tries to give its elements to this many of the collections after it.
const REACH: usize = 4;

pub fn neighbours(shrinker: &mut Shrinker) {
    join_inner_lists(shrinker);
    move_elements_on(shrinker);
}

/// Deletes the choice that ends one inner list together with the choice that starts the next.
fn join_inner_lists(shrinker: &mut Shrinker) {
    shrinker.each_choice(|shrinker, at, _| {
        let is_seam = |shrinker: &Shrinker| match shrinker.best.choices.get(at..at + 2) {
            Some([end, start]) => {
                matches!((end.kind, end.value, start.kind, start.value), (Kind::More { .. }, 0, Kind::More { .. }, 1))
            }
            _ => false,
        };
        while is_seam(shrinker) && shrinker.accepts(&[&shrinker.values[..at], &shrinker.values[at + 2..]].concat()) {}
    });
}

/// Moves a collection's elements to the front of a later collection.
fn move_elements_on(shrinker: &mut Shrinker) {
    shrinker.each_span(|shrinker, index, giver| {
        if giver.role != Role::Collection || giver.end - giver.start < 2 {
            return;
        }
        let later = shrinker.best.spans[index + 1..]
            .iter()
            .filter(|span| span.role == Role::Collection && span.start >= giver.end);
        let takers: Vec<usize> = later.map(|span| span.start).take(REACH).collect();
        // The giver keeps the elements that its minimum length requires.
        let mut starts = shrinker.best.children(index).into_iter().map(|element| element.start);
        let Some(spare) = starts.find(|&start| shrinker.best.choices[start].min == 0) else { return };
        for taker in takers {
            let mut script = shrinker.values.clone();
            script[spare..taker].rotate_left(giver.end - 1 - spare);
            if shrinker.accepts(&script) {
                break;
            }
        }
    });
}
