//! Changes the value of a single choice.

use crate::choice::{Choice, Kind, Rng};

/// Returns whether a choice can take another value without a change to the number of elements in a collection.
pub fn is_free(choice: &Choice) -> bool {
    choice.min < choice.max && !matches!(choice.kind, Kind::More { .. } | Kind::Step)
}

/// Returns another value for a free choice. `others` are the values of the whole case, of which one may be copied.
pub fn changed(rng: &mut Rng, choice: &Choice, others: &[i128]) -> i128 {
    let Choice { value, min, max, kind } = *choice;
    let new = match rng.below(16) {
        _ if !kind.is_number() => rng.between(min, max),
        0..=2 => value.saturating_add(rng.among(&[1, -1])),
        3..=7 => {
            // Steps of every scale are equally likely, so that a climb can both cover ground and end exactly.
            let scale = rng.below(128 - max.abs_diff(min).leading_zeros() as usize).min(126);
            value.saturating_add(rng.between(1, 1 << scale) * rng.among(&[1, -1]))
        }
        8 => rng.among(&[min, max, 0]),
        9 | 10 => rng.among(others).saturating_add(rng.among(&[0, 0, 1, -1])),
        _ => any(rng, choice),
    };
    match new.clamp(min, max) {
        same if same == value && value < max => value + 1,
        same if same == value => value - 1,
        new => new,
    }
}

/// Returns any value within a choice's bounds. Most chars are ASCII.
pub fn any(rng: &mut Rng, choice: &Choice) -> i128 {
    const LAST_ASCII: i128 = 127;
    let is_ascii = choice.kind == Kind::Char && choice.min < LAST_ASCII && !rng.one_in(16);
    rng.between(choice.min, if is_ascii { choice.max.min(LAST_ASCII) } else { choice.max })
}
