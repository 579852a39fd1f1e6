//! The passes that change several numbers at once, for failures that depend on how the numbers relate.

use std::collections::BTreeMap;

use super::search::least_if_it_moves;
use super::{Reaction, Shrinker};
use crate::choice::Choice;

/// Each number is paired with this many of the numbers after it.
const REACH: usize = 8;
/// [`pour`] looks this many choices ahead for a number. Some of those choices are a list's "one more?".
const POUR_REACH: usize = 8;
/// Two numbers that differ by no more than this are probably related, and not close by chance.
const CLOSE: u128 = 16;

/// Lowers equal or nearly equal numbers together: `(900, 901)` becomes `(10, 11)`.
pub fn lower_alike(shrinker: &mut Shrinker) {
    let mut places: BTreeMap<i128, Vec<usize>> = BTreeMap::new();
    for at in (0..shrinker.values.len()).filter(|&at| can_be_lowered(shrinker, at)) {
        places.entry(shrinker.values[at]).or_default().push(at);
    }
    let places: Vec<(i128, Vec<usize>)> = places.into_iter().collect();
    for cluster in places.chunk_by(|a, b| a.0.abs_diff(b.0) <= CLOSE && a.0.unsigned_abs() > CLOSE) {
        if cluster.len() > 1 {
            lower_together(shrinker, &cluster.iter().flat_map(|(_, places)| places.clone()).collect::<Vec<_>>());
        }
        for (_, equal) in cluster.iter().filter(|(_, places)| places.len() > 1) {
            lower_together(shrinker, equal);
            // Equal negative numbers can only become positive together.
            let flipped: Vec<_> = equal
                .iter()
                .filter_map(|&at| Some((at, shrinker.number(at)?.value.checked_neg().filter(|&negated| negated > 0)?)))
                .collect();
            if flipped.len() > 1 {
                shrinker.set(&flipped);
            }
        }
    }
}

fn can_be_lowered(shrinker: &Shrinker, at: usize) -> bool {
    shrinker.number(at).is_some_and(|number| !number.is_simplest())
}

/// Lowers each pair of numbers by the same amount, and then all numbers at once.
pub fn lower_any(shrinker: &mut Shrinker) {
    each_pair(shrinker, |shrinker, first, second| lower_together(shrinker, &[first, second]));
    let all: Vec<usize> = (0..shrinker.values.len()).filter(|&at| can_be_lowered(shrinker, at)).collect();
    lower_together(shrinker, &all);
}

/// Subtracts the first number that is not zero from itself and from all later numbers: `[-1, -1, 0]` becomes `[0,
/// 0, 1]`.
pub fn shift_all(shrinker: &mut Shrinker) {
    let numbers = (0..shrinker.values.len()).filter(|&at| shrinker.number(at).is_some());
    let places: Vec<usize> = numbers.skip_while(|&at| shrinker.values[at] == 0).collect();
    let Some(amount) = places.first().map(|&at| shrinker.values[at]) else { return };
    let shifted: Vec<_> = places.iter().map(|&at| (at, shrinker.values[at].saturating_sub(amount))).collect();
    shrinker.set(&shifted);
}

/// Moves the numbers at these positions towards their simplest values, all by the same amount.
fn lower_together(shrinker: &mut Shrinker, places: &[usize]) {
    let Some(choices) = places.iter().map(|&at| shrinker.number(at)).collect::<Option<Vec<Choice>>>() else { return };
    let room = choices.iter().map(Choice::distance).min().filter(|_| choices.len() > 1).unwrap_or(0);
    least_if_it_moves(room, |left| {
        let lowered = choices.iter().map(|choice| choice.at_distance(choice.distance() - (room - left)));
        shrinker.set(&places.iter().copied().zip(lowered).collect::<Vec<_>>())
    });
}

/// Adds one number to the next, and leaves zero behind: `[60, 40]` becomes `[0, 100]`. Another pass can then delete
/// the zero.
pub fn pour(shrinker: &mut Shrinker) {
    shrinker.each_choice(|shrinker, first, giver| {
        let second = (first + 1..shrinker.values.len()).take(POUR_REACH).find(|&at| can_be_lowered(shrinker, at));
        let Some((second, taker)) = second.and_then(|at| Some((at, shrinker.number(at)?))) else { return };
        if shrinker.number(first).is_some_and(|giver| giver.distance() > CLOSE)
            && (giver.min, giver.max) == (taker.min, taker.max)
        {
            transfer(shrinker, (first, giver), (second, taker), 0);
        }
    });
}

/// Lowers one number and raises a later one, keeping their sum: `[100, 200]` becomes `[45, 255]`.
pub fn move_magnitude(shrinker: &mut Shrinker) {
    each_pair(shrinker, |shrinker, first, second| {
        let (Some(giver), Some(taker)) = (shrinker.number(first), shrinker.number(second)) else { return };
        least_if_it_moves(giver.distance(), |distance| transfer(shrinker, (first, giver), (second, taker), distance));
    });
}

/// Lowers `giver` to the distance `left`, and adds the difference to `taker`.
fn transfer(
    shrinker: &mut Shrinker,
    (first, giver): (usize, Choice),
    (second, taker): (usize, Choice),
    left: u128,
) -> Reaction {
    let lowered = giver.at_distance(left);
    let raised = giver.value.checked_sub(lowered).and_then(|amount| taker.value.checked_add(amount));
    raised.map_or(Reaction::Passes, |raised| shrinker.set(&[(first, lowered), (second, wrapped(raised, taker))]))
}

/// Lowers one number and raises the next few to their maximum, like borrowing in subtraction: a duration of 2 s becomes
/// 1.999… s, and the address 11.0.0.0 becomes 10.255.255.255.
pub fn borrow(shrinker: &mut Shrinker) {
    shrinker.each_choice(|shrinker, at, _| {
        let Some(high) = shrinker.number(at) else { return };
        let lows = (at + 1..).take(REACH).map_while(|low| Some((low, shrinker.number(low)?.max)));
        let lows: Vec<(usize, i128)> = lows.collect();
        let gains = shrinker.gains;
        for count in 1..=lows.len() {
            if shrinker.gains == gains {
                least_if_it_moves(high.distance(), |distance| {
                    shrinker.set(&[&[(at, high.at_distance(distance))], &lows[..count]].concat())
                });
            }
        }
    });
}

/// Wraps `value` into the choice's bounds, if those span a power of two as an integer type does. Otherwise returns
/// `value` unchanged.
fn wrapped(value: i128, choice: Choice) -> i128 {
    let count = choice
        .max
        .checked_sub(choice.min)
        .and_then(|width| width.checked_add(1))
        .filter(|count| count.count_ones() == 1);
    count.and_then(|count| Some(choice.min + value.checked_sub(choice.min)?.rem_euclid(count))).unwrap_or(value)
}

fn each_pair(shrinker: &mut Shrinker, visit: impl Fn(&mut Shrinker, usize, usize)) {
    shrinker.each_choice(|shrinker, first, _| {
        if can_be_lowered(shrinker, first) {
            let later: Vec<usize> =
                (first + 1..shrinker.values.len()).filter(|&at| shrinker.number(at).is_some()).take(REACH).collect();
            for second in later {
                visit(shrinker, first, second);
            }
        }
    });
}
