//! Finds how small a distance can get, in few tries.

use super::Reaction;

/// Past a value that a filter refuses, this many of the next are tried.
const DETOUR: u128 = 12;

/// `fails` says whether a distance still fails, as `known` does. It assumes one threshold.
pub fn least(mut known: u128, mut fails: impl FnMut(u128) -> Reaction) {
    let mut low = 0;
    while low < known {
        // Thresholds are mostly small, so the number of digits is sought first.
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

/// Tries zero, and then searches only if one step down still fails.
pub fn least_if_it_moves(known: u128, mut fails: impl FnMut(u128) -> Reaction) {
    if known == 0 || fails(0) == Reaction::Fails {
        return;
    }
    let mut steps = (1..known).rev().take(DETOUR as usize).map(|distance| (distance, fails(distance)));
    if let Some((distance, Reaction::Fails)) = steps.find(|&(_, reaction)| reaction != Reaction::Unfit) {
        least(distance, fails);
    }
}
