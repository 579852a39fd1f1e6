//! Guesses whether a long-running loop is heading for an end, from three copies of its stack frame.
//!
//! A loop that ends usually has a variable that moves steadily towards zero, or towards a fixed bound. A wrong guess
//! costs only time: the guess gives the test a longer run, and decides no verdict.

use std::ops::Range;

/// The most steps that are predicted. No test takes more steps than this in a second.
const MOST_STEPS: f64 = 5e8;
/// The addresses at which 64-bit systems put the heap and the stacks. A word in this range is taken for a pointer.
const ADDRESSES: Range<u64> = 1 << 46..1 << 48;
/// A variable is steady if its speeds in the two halves of the sample differ by less than this fraction.
const LARGEST_WOBBLE: f64 = 0.05;

/// A copy of the loop's stack frame.
pub struct StackCopy {
    /// The step at which the copy was made, counted from 1 after the step limit. 0 if the copy was never made.
    pub step: u64,
    pub words: Vec<u64>,
}

/// The values of one variable in the three copies.
type History = [f64; 3];

/// The most steps that any steady variable needs to reach a bound. `None` if no variable can within [`MOST_STEPS`].
pub fn steps_to_go(copies: &[StackCopy; 3]) -> Option<u64> {
    let times = copies.each_ref().map(|copy| copy.step as f64);
    let [start, middle, end] = times;
    let were_made_in_order = 0.0 < start && start < middle && middle < end;
    if !were_made_in_order {
        return None;
    }
    let words = (0..copies[0].words.len()).map(|index| copies.each_ref().map(|copy| copy.words[index]));
    let words: Vec<[u64; 3]> = words.filter(|[.., last]| !ADDRESSES.contains(last)).collect();

    // Nothing says what type a word holds. So each word is read as an `i64`, as two `i32`s, and as an `f64`.
    let mut long_integers = Vec::new();
    let mut short_integers = Vec::new();
    let mut floats = Vec::new();
    for word in words {
        long_integers.push(word.map(|bits| bits as i64 as f64));
        for shift in [0, 32] {
            short_integers.push(word.map(|bits| f64::from((bits >> shift) as i32)));
        }
        let float = word.map(f64::from_bits);
        if float.iter().all(|value| value.is_normal()) {
            floats.push(float);
        }
    }
    [long_integers, short_integers, floats].iter().filter_map(|variables| longest_approach(variables, times)).max()
}

/// The most steps that a steady variable needs to reach a bound. The bounds are zero, and the variables that do not
/// change.
fn longest_approach(variables: &[History], [start, middle, end]: [f64; 3]) -> Option<u64> {
    let mut bounds = vec![0.0];
    for &[first, second, last] in variables {
        // A power of two is probably the capacity of a growing vector, and so is no bound.
        if first == second && second == last && !(first as u64).is_power_of_two() {
            bounds.push(first);
        }
    }
    let mut longest = None;
    for &[first, second, last] in variables {
        let early_speed = (second - first) / (middle - start);
        let speed = (last - second) / (end - middle);
        let is_steady = (speed - early_speed).abs() < LARGEST_WOBBLE * speed.abs();
        if !is_steady {
            continue;
        }
        for bound in &bounds {
            let steps = (bound - last) / speed;
            if (1.0..MOST_STEPS).contains(&steps) {
                longest = longest.max(Some(steps as u64));
            }
        }
    }
    longest
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The predicted_end for a frame with one changing variable and one fixed word. The copies are 1,000 steps apart.
    fn predicted_end(variable: [u64; 3], other: u64) -> Option<u64> {
        steps_to_go(
            &[0, 1, 2].map(|index| StackCopy { step: 1 + 1000 * index as u64, words: vec![variable[index], other] }),
        )
    }

    #[test]
    fn only_a_variable_that_steadily_nears_zero_or_a_bound_gives_a_forecast() {
        assert_eq!(predicted_end([9000, 8000, 7000], 0), Some(7000));
        assert_eq!(predicted_end([1000, 2000, 3000], 7000), Some(4000));
        assert_eq!(predicted_end([-9000_i64, -8000, -7000].map(|value| value as u64), 0), Some(7000));
        assert!(predicted_end([9e3, 8e3, 7e3].map(f64::to_bits), 0) >= Some(7000));
        assert_eq!(predicted_end([9000, 8900, 7000], 0), None);
        for bound in [0, 500, 4096, 0x7fff_0000_9000] {
            assert_eq!(predicted_end([1000, 2000, 3000], bound), None, "{bound}");
        }
    }
}
