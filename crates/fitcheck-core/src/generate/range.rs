//! Numbers, and other ordered values, within bounds.

use std::fmt::Debug;
use std::num::NonZero;
use std::ops::{Bound, RangeBounds};
use std::time::Duration;

use crate::choice::{End, Integers, Spelling};
use crate::{Arbitrary, Generator, Source};

/// Generates integers, floats, chars or durations within a range. Values shrink towards zero, or towards the end of
/// the range that is nearer to zero.
///
/// A range of floats never gives NaN. It gives an infinity only if that is one of its bounds.
///
/// # Panics
///
/// If the range is empty.
#[track_caller]
pub fn range<T: Ranged>(range: impl RangeBounds<T> + Debug) -> Range<T> {
    let bound = |bound: Bound<&T>, open: T, inwards: fn(T) -> Option<T>| match bound {
        Bound::Included(&value) => Some(value),
        Bound::Excluded(&value) => inwards(value),
        Bound::Unbounded => Some(open),
    };
    match (bound(range.start_bound(), T::LEAST, T::above), bound(range.end_bound(), T::MOST, T::below)) {
        (Some(min), Some(max)) if min <= max => Range { min, max },
        _ => panic!("generate::range: the range {range:?} is empty"),
    }
}

/// The generator that [`range`] returns.
#[derive(Clone, Copy, Debug)]
pub struct Range<T> {
    min: T,
    max: T,
}

impl<T: Ranged> Generator for Range<T> {
    type Value = T;

    #[inline(always)]
    fn generate(&self, source: &mut Source) -> T {
        T::between(source, self.min, self.max)
    }

    #[inline(always)]
    fn spelling(&self) -> Spelling {
        T::SPELLING
    }

    #[inline(always)]
    fn integers(&self) -> Option<Integers<T>> {
        T::integers_between(self.min, self.max)
    }
}

/// The types that [`range`] takes.
pub trait Ranged: Copy + PartialOrd {
    #[doc(hidden)]
    const SPELLING: Spelling = Spelling::None;
    #[doc(hidden)]
    const LEAST: Self;
    #[doc(hidden)]
    const MOST: Self;
    /// Returns the next greater value, if there is one.
    #[doc(hidden)]
    fn above(self) -> Option<Self>;
    /// Returns the next smaller value, if there is one.
    #[doc(hidden)]
    fn below(self) -> Option<Self>;
    /// Draws a value in `min..=max`.
    #[doc(hidden)]
    fn between(source: &mut Source, min: Self, max: Self) -> Self;
    #[doc(hidden)]
    fn integers_between(_min: Self, _max: Self) -> Option<Integers<Self>> {
        None
    }
}

macro_rules! integers {
    ($($integer:ident: $between:ident, $spelling:ident, $spelling_of_any:ident;)*) => {$(
        impl Ranged for $integer {
            const SPELLING: Spelling = Spelling::$spelling;
            const LEAST: Self = Self::MIN;
            const MOST: Self = Self::MAX;

            fn above(self) -> Option<Self> {
                self.checked_add(1)
            }

            fn below(self) -> Option<Self> {
                self.checked_sub(1)
            }

            #[inline(always)]
            fn between(source: &mut Source, min: Self, max: Self) -> Self {
                $between(source, min as _, max as _) as Self
            }

            #[inline(always)]
            fn integers_between(min: Self, max: Self) -> Option<Integers<Self>> {
                Some(Integers { min: min as i128, max: max as i128, ..Self::INTEGERS? })
            }
        }

        impl Arbitrary for $integer {
            const SPELLING: Spelling = Spelling::$spelling_of_any;
            const INTEGERS: Option<Integers<Self>> = match Self::BITS {
                ..=64 => Some(Integers { min: Self::MIN as i128, max: Self::MAX as i128, collect: |choices| {
                    // Without optimisation, indexing a slice is far faster than an iterator or `push`.
                    let mut all = vec![0; choices.len() / 2];
                    let (slots, mut at) = (&mut *all, 0);
                    while at < slots.len() {
                        slots[at] = choices[2 * at + 1] as Self;
                        at += 1;
                    }
                    all
                } }),
                _ => None,
            };

            #[inline(always)]
            fn arbitrary(source: &mut Source) -> Self {
                $between(source, Self::MIN as _, Self::MAX as _) as Self
            }
        }

        impl Arbitrary for NonZero<$integer> {
            fn arbitrary(source: &mut Source) -> Self {
                let least = if $integer::MIN == 0 { 1 } else { $integer::MIN };
                Self::new($integer::between(source, least, $integer::MAX)).unwrap_or(const { Self::new(1).unwrap() })
            }
        }
    )*};
}

integers! {
    u8: signed, Bytes, Binary;
    u16: signed, None, None;
    u32: signed, None, None;
    u64: signed, None, None;
    usize: signed, None, None;
    u128: unsigned, None, None;
    i8: signed, None, None;
    i16: signed, None, None;
    i32: signed, None, None;
    i64: signed, None, None;
    isize: signed, None, None;
    i128: signed, None, None;
}

#[inline(always)]
fn signed(source: &mut Source, min: i128, max: i128) -> i128 {
    source.integer(min, max)
}

/// Now and then returns an end of the range, or its neighbour, in a random case. The caller must then note its choices.
pub(super) fn random_end<T: Ranged>(source: &mut Source, min: T, max: T) -> Option<T> {
    if !source.is_random {
        return None;
    }
    match source.random.end()? {
        End { is_high: false, is_beside: false } => Some(min),
        End { is_high: false, is_beside: true } => min.above().filter(|value| *value <= max),
        End { is_high: true, is_beside: true } => max.below().filter(|value| *value >= min),
        End { is_high: true, is_beside: false } => Some(max),
    }
}

/// Draws a `u128`. A choice is an `i128` and holds only 127 bits of magnitude, so the top bit is a separate choice.
fn unsigned(source: &mut Source, min: u128, max: u128) -> u128 {
    const TOP: u128 = 1 << 127;
    if let Some(value) = random_end(source, min, max) {
        if min < TOP && max >= TOP {
            source.note((value >= TOP).into());
        }
        source.note((value % TOP) as i128);
        return value;
    }
    let is_high = min >= TOP || max >= TOP && source.pick(2, |source| source.random.rng.one_in(4).into()) == 1;
    let (base, min, max) = if is_high { (TOP, min.max(TOP), max) } else { (0, min, max.min(TOP - 1)) };
    base + source.integer((min - base) as i128, (max - base) as i128) as u128
}

impl Ranged for Duration {
    const LEAST: Self = Self::ZERO;
    const MOST: Self = Self::MAX;

    fn above(self) -> Option<Self> {
        self.checked_add(Self::from_nanos(1))
    }

    fn below(self) -> Option<Self> {
        self.checked_sub(Self::from_nanos(1))
    }

    fn between(source: &mut Source, min: Self, max: Self) -> Self {
        if let Some(value) = random_end(source, min, max) {
            source.note(value.as_secs().into());
            source.note(value.subsec_nanos().into());
            return value;
        }
        let seconds = u64::between(source, min.as_secs(), max.as_secs());
        let least = if seconds == min.as_secs() { min.subsec_nanos() } else { 0 };
        let most = if seconds == max.as_secs() { max.subsec_nanos() } else { 999_999_999 };
        Self::new(seconds, u32::between(source, least, most))
    }
}

impl Arbitrary for Duration {
    fn arbitrary(source: &mut Source) -> Self {
        Self::between(source, Self::ZERO, Self::MAX)
    }
}
