//! Guesses whether a loop that has run for long is heading for an end, from two copies of its stack frame.
//!
//! A loop that ends has a variable which moves towards zero, or towards a bound that stays as it is. A wrong guess
//! costs only time, since the loop then gets a longer run and no verdict.

use std::ops::Range;

/// No test takes more steps than this in a second.
const MOST_STEPS: f64 = 5e8;
/// Where 64-bit systems put the heap and the stacks.
const ADDRESSES: Range<u64> = 1 << 46..1 << 48;

/// The most steps that any variable needs to reach a bound, if one can within a second. `between` steps lie between the copies.
pub fn steps_to_go(early: &[u64], late: &[u64], between: u64) -> Option<u64> {
    let words = || early.iter().zip(late).filter(|(_, word)| !ADDRESSES.contains(word)).map(|(&a, &b)| [a, b]);
    // Nothing says what type a word holds, so it is read in each way.
    let readings: [Vec<[f64; 2]>; 3] = [
        words().map(|pair| pair.map(|word| word as i64 as f64)).collect(),
        words().flat_map(|pair| [0, 32].map(|shift| pair.map(|word| f64::from((word >> shift) as i32)))).collect(),
        words().map(|pair| pair.map(f64::from_bits)).filter(|pair| pair.iter().all(|it| it.is_normal())).collect(),
    ];
    let mut forecasts = Vec::new();
    for values in readings {
        // A growing vector's capacity is a power of two, and is no bound.
        let steady = values.iter().filter(|[a, b]| a == b && !(*a as u64).is_power_of_two()).map(|&[value, _]| value);
        let bounds: Vec<f64> = steady.chain([0.0]).collect();
        for [before, now] in values.into_iter().filter(|[a, b]| a != b) {
            let steps = bounds.iter().map(|bound| (bound - now) / (now - before) * between as f64);
            forecasts.extend(steps.filter(|steps| (1.0..MOST_STEPS).contains(steps)).map(|steps| steps as u64));
        }
    }
    forecasts.into_iter().max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_variable_that_nears_zero_or_a_bound_gives_a_forecast() {
        let forecast = |early: [u64; 2], late: [u64; 2]| steps_to_go(&early, &late, 1000);
        assert_eq!(forecast([9000, 0], [8000, 0]), Some(8000));
        assert_eq!(forecast([1000, 7000], [2000, 7000]), Some(5000));
        assert_eq!(forecast([-9000_i64 as u64, 0], [-8000_i64 as u64, 0]), Some(8000));
        assert!(forecast([9e3, 0.0].map(f64::to_bits), [8e3, 0.0].map(f64::to_bits)) >= Some(8000));
        for bound in [0, 500, 4096, 0x7fff_0000_9000] {
            assert_eq!(forecast([1000, bound], [2000, bound]), None, "{bound}");
        }
    }
}
