//! The passes that lower one number at a time.

use super::search::{least, least_if_it_moves};
use super::{Reaction, Shrinker};
use crate::choice::Choice;

const SMALL_VALUES: usize = 12;
/// The steps to try besides 1. A failure that needs an even number, or a multiple of 100, is lost by a step of 1.
const STRIDES: [u128; 16] = [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16, 60, 100, 256, 1000, 1024];

/// Lowers each number on the assumption that every value beyond some threshold fails.
pub fn quickly(shrinker: &mut Shrinker) {
    shrinker.each_choice(|shrinker, at, _| {
        let Some(choice) = shrinker.number(at).filter(|choice| !choice.is_simplest()) else { return };
        if !try_small(shrinker, at, choice, 3) {
            least_if_it_moves(choice.distance(), |distance| shrinker.set(&[(at, choice.at_distance(distance))]));
        }
    });
}

/// Lowers each number where the failing values are scattered. It tries small values, the other sign, strides,
/// single bits, and last a binary search.
pub fn thoroughly(shrinker: &mut Shrinker) {
    shrinker.each_choice(|shrinker, at, _| {
        let Some(choice) = shrinker.number(at).filter(|choice| !choice.is_simplest()) else { return };
        let known = choice.distance();
        if try_small(shrinker, at, choice, SMALL_VALUES) || try_other_sign(shrinker, at, choice) {
            return;
        }
        let mut fails = |distance: u128| shrinker.set(&[(at, choice.at_distance(distance))]);
        if by_strides(known, STRIDES, &mut fails) {
            return;
        }
        // Perhaps only some of a large number's bits matter, so each bit is cleared in turn.
        let mut left = known;
        for bit in (0..known.ilog2() + 1).rev().map(|bit| 1 << bit) {
            if known > 1024 && known & bit != 0 && fails(left - bit) == Reaction::Fails {
                left -= bit;
            }
        }
        if left == known {
            least(known, fails);
        }
    });
}

/// Lowers each large number whose remainder matters, as in `x % 97 == 41`.
pub fn by_long_strides(shrinker: &mut Shrinker) {
    shrinker.each_choice(|shrinker, at, _| {
        if let Some(choice) = shrinker.number(at).filter(|choice| choice.distance() > 1 << 16) {
            by_strides(choice.distance(), 11..=128, |distance| shrinker.set(&[(at, choice.at_distance(distance))]));
        }
    });
}

/// Looks for a stride by which `known` can be lowered and still fail, and then takes as many such steps as it can.
/// Returns whether there was such a stride.
fn by_strides(known: u128, strides: impl IntoIterator<Item = u128>, mut fails: impl FnMut(u128) -> Reaction) -> bool {
    let stride = strides.into_iter().find(|&stride| stride < known && fails(known - stride) == Reaction::Fails);
    let Some(stride) = stride else { return false };
    least(known / stride - 1, |steps| fails(known % stride + steps * stride));
    true
}

/// Tries the `count` simplest values, stopping at the current one.
fn try_small(shrinker: &mut Shrinker, at: usize, choice: Choice, count: usize) -> bool {
    let all = std::iter::successors(Some(Choice { value: choice.origin(), ..choice }), Choice::successor);
    all.take(count)
        .take_while(|small| small.value != choice.value)
        .any(|small| shrinker.set(&[(at, small.value)]) == Reaction::Fails)
}

/// Tries the nearest simpler value of the other sign: 5 for -5, and -4 for 5.
fn try_other_sign(shrinker: &mut Shrinker, at: usize, choice: Choice) -> bool {
    let mirrored = if choice.value < 0 {
        choice.value.saturating_neg().min(choice.max)
    } else {
        (1 - choice.value).max(choice.min)
    };
    choice.min < 0 && choice.max > 0 && shrinker.set(&[(at, mirrored)]) == Reaction::Fails
}
