//! Bounds on the length of a collection.

use std::fmt::Debug;
use std::ops::{Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

/// The lengths that a collection may have: a number, or any range, such as `1..=9`, `3..` or `..`.
#[derive(Clone, Copy, Debug)]
pub struct Lengths {
    pub(crate) min: usize,
    pub(crate) max: usize,
}

impl Lengths {
    pub(crate) const ANY: Self = Self { min: 0, max: usize::MAX };

    #[track_caller]
    fn within(range: impl RangeBounds<usize> + Debug) -> Self {
        let min = if let Bound::Included(&min) = range.start_bound() { min } else { 0 };
        let max = match range.end_bound() {
            Bound::Included(&max) => Some(max),
            Bound::Excluded(end) => end.checked_sub(1),
            Bound::Unbounded => Some(usize::MAX),
        };
        match max {
            Some(max) if min <= max => Self { min, max },
            _ => panic!("a collection's generator was given the empty range of lengths {range:?}"),
        }
    }
}

impl From<usize> for Lengths {
    fn from(length: usize) -> Self {
        Self { min: length, max: length }
    }
}

macro_rules! from_ranges {
    ($($range:ty),*) => {$(
        impl From<$range> for Lengths {
            #[track_caller]
            fn from(range: $range) -> Self {
                Self::within(range)
            }
        }
    )*};
}

from_ranges!(Range<usize>, RangeInclusive<usize>, RangeFrom<usize>, RangeTo<usize>, RangeToInclusive<usize>, RangeFull);
