//! Generators of floats. A float is three choices: the fraction, the whole part and the sign.
//!
//! With that order, the ordinary shrink passes prefer whole numbers, then small numbers, then positive numbers.
//! Floats need no pass of their own.

use super::Ranged;
use crate::choice::{Flavour, Kind, Random};
use crate::{Arbitrary, Source};

/// The simplest fractions, in order. All other fractions follow them, in order of size.
const PLAIN_FRACTIONS: [f64; 6] = [0.0, 0.5, 0.25, 0.75, 0.1, 0.9];
const PLAIN_COUNT: u64 = PLAIN_FRACTIONS.len() as u64;
/// From this magnitude on, every `f64` is whole. There, the whole part's choice counts floats instead of units.
const EXACT: u64 = 1 << 53;
const EXACT_BITS: u64 = (EXACT as f64).to_bits();
/// The whole part's choice for NaN. It comes directly after the choice for infinity.
const NAN_INDEX: u64 = EXACT + (f64::INFINITY.to_bits() - EXACT_BITS) + 1;

/// What differs between `f32` and `f64`. Both types are generated as `f64`.
struct Width {
    boundaries: [f64; 6],
    from_bits: fn(u64) -> f64,
}

macro_rules! floats {
    ($($float:ident $width:ident),*) => {$(
        const $width: Width = Width {
            boundaries: [
                $float::MAX as f64,
                $float::MIN_POSITIVE as f64,
                $float::EPSILON as f64,
                $float::from_bits(1) as f64,
                (1u64 << $float::MANTISSA_DIGITS) as f64,
                0.5,
            ],
            from_bits: |bits| $float::from_bits(bits as _) as f64,
        };

        impl Ranged for $float {
            const LEAST: Self = Self::MIN;
            const MOST: Self = Self::MAX;

            fn above(self) -> Option<Self> {
                (self != Self::INFINITY).then(|| match self {
                    0.0 => Self::from_bits(1),
                    _ if self > 0.0 => Self::from_bits(self.to_bits() + 1),
                    _ => Self::from_bits(self.to_bits() - 1),
                })
            }

            fn below(self) -> Option<Self> {
                (-self).above().map(|value| -value)
            }

            fn between(source: &mut Source, min: Self, max: Self) -> Self {
                if min == max { min } else { float(source, min as f64, max as f64, Nan::Excluded, &$width) as Self }
            }
        }

        impl Arbitrary for $float {
            #[inline]
            fn arbitrary(source: &mut Source) -> Self {
                float(source, f64::NEG_INFINITY, f64::INFINITY, Nan::Included, &$width) as Self
            }
        }
    )*};
}

floats!(f32 NARROW, f64 WIDE);

/// Whether a generator's values include NaN.
enum Nan {
    Included,
    Excluded,
}

fn float(source: &mut Source, min: f64, max: f64, nan: Nan, width: &Width) -> f64 {
    let has_nan = matches!(nan, Nan::Included);
    if !source.is_random {
        return scripted(source, min, max, nan);
    }
    let mut value = random(&mut source.random, min, max, width);
    // A value out of bounds is replaced by a uniform one. A range that starts at zero does not hold -0.0.
    if !(min <= value && value <= max || has_nan) || min >= 0.0 && value.is_sign_negative() {
        let share = source.random.rng.fraction();
        value = (min.max(f64::MIN) * (1.0 - share) + max.min(f64::MAX) * share).clamp(min, max);
    }
    let magnitude = value.abs();
    let fraction = if magnitude < EXACT as f64 { magnitude - magnitude as u64 as f64 } else { 0.0 };
    source.note(if fraction == 0.0 { 0 } else { (fraction.to_bits() + PLAIN_COUNT) as i128 });
    source.note(whole_index(magnitude));
    source.note(value.is_sign_negative() as i128);
    if value.is_nan() { f64::NAN.copysign(value) } else { value }
}

/// Returns the choice that stands for the whole part of a magnitude.
#[inline(always)]
fn whole_index(magnitude: f64) -> i128 {
    let index = match magnitude {
        _ if magnitude < EXACT as f64 => magnitude as u64,
        _ if magnitude <= f64::INFINITY => EXACT + (magnitude.to_bits() - EXACT_BITS),
        _ => NAN_INDEX,
    };
    index as i128
}

fn scripted(source: &mut Source, min: f64, max: f64, nan: Nan) -> f64 {
    let fraction = source.scripted(Kind::Integer, 0, (1f64.to_bits() + PLAIN_COUNT - 1).into()) as u64;
    let fraction = if fraction < PLAIN_COUNT {
        PLAIN_FRACTIONS[fraction as usize]
    } else {
        f64::from_bits(fraction - PLAIN_COUNT)
    };
    let least = 0f64.clamp(min, max).abs();
    let most = match nan {
        Nan::Included => f64::NAN,
        Nan::Excluded => min.abs().max(max.abs()),
    };
    let magnitude = match source.scripted(Kind::Integer, whole_index(least), whole_index(most)) as u64 {
        whole @ ..EXACT => whole as f64 + fraction,
        NAN_INDEX => f64::NAN,
        index => f64::from_bits(index - EXACT + EXACT_BITS),
    };
    let is_negative = source.scripted(Kind::Pick { depth: 0 }, (max < 0.0).into(), (min < 0.0).into()) == 1;
    (if is_negative { -magnitude } else { magnitude }).clamp(min, max)
}

/// Returns a random float in the case's style. It may be out of bounds.
#[inline(always)]
fn random(random: &mut Random, min: f64, max: f64, width: &Width) -> f64 {
    if random.is_special() {
        if let Some(value) = special(random, min, max, width) {
            return value;
        }
    }
    let bits = random.rng.next();
    let signed = (bits as i64 >> 40) as f64;
    match random.style.wrapping_add(bits & 1) & 7 {
        0..=4 if max - min < 1e30 => min + (max - min) * random.rng.fraction(),
        0 | 1 => (random.rng.fraction() - 0.5) * (2u64 << (bits >> 1 & 31)) as f64,
        2 => signed / (1 << 23) as f64,
        3 | 5 => (bits as i64 >> 56) as f64,
        6 => (bits as i64 >> 49) as f64 / 100.0,
        _ => (width.from_bits)(random.rng.next()),
    }
}

fn special(random: &mut Random, min: f64, max: f64, width: &Width) -> Option<f64> {
    match random.special() {
        Flavour::Literals if random.rng.one_in(3) => {
            random.literals.integer(min as i128, max as i128).map(|integer| integer as f64)
        }
        Flavour::Literals => random.literals.float(),
        Flavour::Plain => {
            // A plain float is a whole number of hundredths.
            let least = (min * 100.0).ceil() as i128;
            let most = ((max * 100.0).floor() as i128).max(least);
            Some(random.plain(least, most) as f64 / 100.0)
        }
        _ => {
            let rare = random.rng.among(&width.boundaries);
            let value = random.rng.among(&[0.0, 0.0, 1.0, f64::NAN, f64::INFINITY, rare, rare, rare]);
            Some(random.rng.among(&[value, value, value, -value, -value, -value, min, max]))
        }
    }
}
