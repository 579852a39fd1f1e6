//! A binary search for the least distance from the simplest value at which a number still fails.

use super::Reaction;

/// If a filter refuses a value, the search tries up to this many values in a row to find one that is allowed.
const DETOUR: u128 = 12;

/// Searches for the least distance that fails, given that `known` does. It assumes that all distances from some
/// threshold on fail.
///
/// Nothing is returned, because `fails` makes each failing case the shrinker's best.
pub fn least(mut known: u128, mut fails: impl FnMut(u128) -> Reaction) {
    let mut low = 0;
    while low < known {
        // Most thresholds are small. So while the range is wide, the search halves the number of digits and not the
        // range.
        let geometric = 1 << (((low + 1).ilog2() + known.ilog2()) / 2);
        let middle = if known / 8 > low + 1 { geometric.max(low) } else { low + (known - low) / 2 };
        let mut tries = (middle..known).take(DETOUR as usize).map(|distance| (distance, fails(distance)));
        match tries.find(|&(_, reaction)| reaction != Reaction::Unfit) {
            Some((distance, Reaction::Fails)) => known = distance,
            Some((distance, _)) => low = distance + 1,
            None => low = middle + 1,
        }
    }
}

/// Like [`least`], but cheap for a number that cannot be lowered. It tries zero, and then searches only if one step
/// down still fails.
pub fn least_if_it_moves(known: u128, mut fails: impl FnMut(u128) -> Reaction) {
    if known == 0 || fails(0) == Reaction::Fails {
        return;
    }
    let mut steps = (1..known).rev().take(DETOUR as usize).map(|distance| (distance, fails(distance)));
    if let Some((distance, Reaction::Fails)) = steps.find(|&(_, reaction)| reaction != Reaction::Unfit) {
        least(distance, fails);
    }
}
