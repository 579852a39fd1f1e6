//! Guesses whether a loop that has run for long is heading for an end, from three copies of its stack frame.
//!
//! A loop that ends has a variable which moves steadily towards zero, or towards a bound that stays as it is. A wrong guess
//! costs only time, since the loop then gets a longer run and no verdict.

use std::ops::Range;

/// No test takes more steps than this in a second.
const MOST_STEPS: f64 = 5e8;
/// Where 64-bit systems put the heap and the stacks.
const ADDRESSES: Range<u64> = 1 << 46..1 << 48;
/// A steady variable's speed differs by less than this share between the two halves of the sample.
const LARGEST_WOBBLE: f64 = 0.05;

pub struct StackCopy {
    /// When it was made, counted from 1. 0 if it was never made.
    pub step: u64,
    pub words: Vec<u64>,
}

/// The most steps that any variable needs to reach a bound, if one can within a second.
pub fn steps_to_go(copies: &[StackCopy; 3]) -> Option<u64> {
    let [start, middle, end] = copies.each_ref().map(|copy| copy.step as f64);
    let words = (0..copies[0].words.len()).map(|at| copies.each_ref().map(|copy| copy.words[at]));
    let words: Vec<[u64; 3]> =
        words.filter(|word| !ADDRESSES.contains(&word[2]) && 0.0 < start && start < middle && middle < end).collect();
    // Nothing says what type a word holds, so it is read in each way.
    let readings: [Vec<[f64; 3]>; 3] = [
        words.iter().map(|word| word.map(|it| it as i64 as f64)).collect(),
        words.iter().flat_map(|word| [0, 32].map(|shift| word.map(|it| f64::from((it >> shift) as i32)))).collect(),
        words.iter().map(|word| word.map(f64::from_bits)).filter(|all| all.iter().all(|it| it.is_normal())).collect(),
    ];
    let mut forecasts = Vec::new();
    for values in readings {
        // A growing vector's capacity is a power of two, and is no bound.
        let fixed = values.iter().filter(|[a, b, c]| a == b && b == c && !(*a as u64).is_power_of_two());
        let bounds: Vec<f64> = fixed.map(|&[value, ..]| value).chain([0.0]).collect();
        for [first, second, last] in values {
            let (early_speed, speed) = ((second - first) / (middle - start), (last - second) / (end - middle));
            if (speed - early_speed).abs() < LARGEST_WOBBLE * speed.abs() {
                let steps = bounds.iter().map(|bound| (bound - last) / speed);
                forecasts.extend(steps.filter(|steps| (1.0..MOST_STEPS).contains(steps)).map(|steps| steps as u64));
            }
        }
    }
    forecasts.into_iter().max()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The copies are 1,000 steps apart.
    fn forecast(variable: [u64; 3], other: u64) -> Option<u64> {
        steps_to_go(&[0, 1, 2].map(|at| StackCopy { step: 1 + 1000 * at as u64, words: vec![variable[at], other] }))
    }

    #[test]
    fn only_a_variable_that_steadily_nears_zero_or_a_bound_gives_a_forecast() {
        assert_eq!(forecast([9000, 8000, 7000], 0), Some(7000));
        assert_eq!(forecast([1000, 2000, 3000], 7000), Some(4000));
        assert_eq!(forecast([-9000_i64, -8000, -7000].map(|it| it as u64), 0), Some(7000));
        assert!(forecast([9e3, 8e3, 7e3].map(f64::to_bits), 0) >= Some(7000));
        assert_eq!(forecast([9000, 8900, 7000], 0), None);
        for bound in [0, 500, 4096, 0x7fff_0000_9000] {
            assert_eq!(forecast([1000, 2000, 3000], bound), None, "{bound}");
        }
    }
}
