//! Turns a fuzzer's bytes into choices.
//!
//! Each choice takes only as many bytes as its bounds need, so changing one byte changes one value.

use super::Kind;

/// A collection ends when its "one more?" byte is below this. Random bytes then give about 8 elements.
const END_BELOW: u128 = 32;

/// Makes one choice within `min..=max` from bytes that it pops off the end of `bytes`.
///
/// If the bounds span a whole integer type, the value is just its little-endian bytes. That lets a fuzzer plant the
/// values that it sees in comparisons.
pub fn choice(bytes: &mut Vec<u8>, kind: Kind, min: i128, max: i128) -> i128 {
    let width = max.abs_diff(min);
    let length = (128 - width.leading_zeros()).div_ceil(8);
    let raw = (0..length).fold(0, |raw, at| raw | u128::from(bytes.pop().unwrap_or(0)) << (8 * at));
    match (kind, width.checked_add(1)) {
        (Kind::More { .. }, _) => (raw >= END_BELOW).into(),
        (_, None) => raw as i128,
        (_, Some(count)) if min < 0 && max > 0 => {
            min.wrapping_add_unsigned(raw.wrapping_add(min.unsigned_abs()) % count)
        }
        (_, Some(count)) => min.wrapping_add_unsigned(raw % count),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_counts_from_zero_where_the_bounds_lie_on_both_sides_of_it() {
        let first_three = |(min, max)| [0, 1, 2].map(|byte| choice(&mut vec![byte], Kind::Integer, min, max));
        let bounds = [(-1, 1), (-5, 0), (-5, -1), (0, 5), (3, 4)];
        assert_eq!(bounds.map(first_three), [[0, 1, -1], [-5, -4, -3], [-5, -4, -3], [0, 1, 2], [3, 4, 3]]);
    }
}
