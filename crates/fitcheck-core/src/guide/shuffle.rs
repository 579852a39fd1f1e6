//! Changes the order that `generate::permutation` makes by one swap.
//!
//! Each of that generator's choices swaps the next place with a later one. A change to a single choice therefore moves several
//! values, and a search that makes only such changes gets stuck early.

use std::ops::Range;

use crate::choice::{Record, Rng};

/// If the choice at `at` belongs to a shuffle, returns the positions of that shuffle's choices, and new values for them.
pub fn with_two_swapped(rng: &mut Rng, record: &Record, at: usize) -> Option<(Range<usize>, Vec<i128>)> {
    let span = record.spans[record.around(at).next()?];
    let choices = &record.choices[span.start..span.end];
    let is_shuffle = choices
        .iter()
        .rev()
        .zip(1..)
        .all(|(choice, left)| !choice.kind.is_number() && (choice.min, choice.max) == (0, left));
    if choices.len() < 2 || !is_shuffle {
        return None;
    }
    let mut order: Vec<usize> = (0..=choices.len()).collect();
    let mut wanted = order.clone();
    for (place, choice) in choices.iter().enumerate() {
        wanted.swap(place, place + choice.value as usize);
    }
    wanted.swap(at - span.start, rng.below(order.len()));
    let mut values = Vec::new();
    for place in 0..choices.len() {
        let distance = order[place..].iter().position(|&value| value == wanted[place])?;
        order.swap(place, place + distance);
        values.push(distance as i128);
    }
    Some((span.start..span.end, values))
}
