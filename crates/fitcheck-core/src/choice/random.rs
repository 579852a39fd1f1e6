//! The distribution of random numbers.
//!
//! Each case gets its own *style*: how large its numbers are, and which *special* values it prefers. A special
//! value is a boundary, a literal from the source, or a repeat of an earlier value. A bug that needs two boundaries
//! at once, or only small numbers, is then far likelier to show than if every draw were independent.

use std::panic::Location;

use super::edges::EdgeTurns;
use super::literals::LiteralCursors;
use super::record::origin;
use super::tape::Tape;
use super::{Literals, Rng};

/// The usual chance that a value is special. All chances here are out of 256.
const USUAL_CHANCE: u64 = 6;
/// A case with a raised chance goes back to the usual chance after this many special values. The second number is for a case
/// that prefers boundaries, which must reach even the last field of a large struct.
const EAGER_DRAWS: u32 = 12;
const EAGER_BOUNDARIES: u32 = 64;
/// Each outermost collection has an allowance of its own, so that it leaves the case's allowance to the later values.
const EAGER_IN_COLLECTION: u32 = 4;

/// In a case with a raised chance, a list that is drawn in bulk gets this many extra special values.
const EAGER_IN_LIST: u64 = 2;
/// The width of the range from which plain numbers are drawn.
const PLAIN_REACH: i128 = 9_999;
/// After this many refusals, each further refusal makes the range of plain numbers four times as wide.
const PLAIN_PATIENCE: usize = 32;

/// The table from which a case draws its flavour and its chance of a special value.
const FLAVOURS: [(Flavour, u64); 16] = {
    let (calm, mixed) = ((Flavour::Mixed, USUAL_CHANCE), (Flavour::Mixed, 128));
    let (edges, literals, repeats) = ((Flavour::Boundaries, 224), (Flavour::Literals, 224), (Flavour::Repeats, 128));
    [
        calm, calm, calm, calm, calm, calm, mixed, mixed, edges, edges, edges, literals, literals, literals, repeats,
        repeats,
    ]
};
/// The table from which a case draws `least_bits` and `more_bits`. A `least_bits` of 0 means that numbers are about
/// as large as the case's size.
const MAGNITUDES: [(u64, u64); 16] = {
    let (full, any, sized, tiny) = ((128, 0), (2, 63), (0, 0), (1, 1));
    [full, full, full, full, full, full, full, any, any, any, any, any, sized, sized, sized, tiny]
};
/// Whether a random case may hold one unusually long collection.
#[derive(Clone, Copy)]
pub enum LongCollection {
    Forbidden,
    Allowed,
}

/// The kind of special value that a case prefers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    Mixed,
    Boundaries,
    Literals,
    /// Values drawn earlier in the case, and their neighbours.
    Repeats,
    /// No special values at all, for fixtures. Every draw takes the path for special values, which then makes a
    /// plain one.
    Plain,
}

/// An end of a range, or the value next to that end.
pub struct End {
    pub is_high: bool,
    pub is_beside: bool,
}

/// The random number generator, with the current case's style.
pub struct Random {
    pub rng: Rng,
    pub flavour: Flavour,
    /// The largest size that the run's cases get, apart from its few long collections.
    pub largest_size: usize,
    /// A long collection that has no upper bound gets up to this many times the size.
    pub long_factor: usize,
    /// Whether this case may have any of the lengths that a collection's bounds allow, whatever its size is.
    pub covers_bounds: bool,
    /// The length of the case's latest collection, or 0.
    pub(super) last_length: usize,
    /// Whether one collection in this case may still be as long as its bounds allow.
    pub may_run_long: bool,
    /// Random bits that stay the same throughout the case. Generators take their own style from them, such as an
    /// alphabet.
    pub style: u64,
    /// The chance that the next value is special, out of 256.
    pub special_chance: u64,
    /// How many more special values the case gets at its raised chance.
    eager_draws: u32,
    /// The values of `special_chance` and `eager_draws` before the outermost collection that is being drawn.
    outside_collection: (u64, u32),
    /// An ordinary number's magnitude has `least_bits + (random & more_bits)` bits.
    least_bits: u64,
    more_bits: u64,
    pub literals: LiteralCursors,
    pub edges: EdgeTurns,
    /// Whether recursive values in this case keep recursing for as long as they have size left.
    pub runs_deep: bool,
    /// How often a filter has refused the value that is being made. Only plain numbers depend on this.
    pub(super) refusals: usize,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng(seed);
        // Neighbouring seeds must not give overlapping streams.
        rng = Rng(rng.next());
        Self {
            literals: LiteralCursors::new(Literals::of_package, rng.next()),
            rng,
            flavour: Flavour::Mixed,
            largest_size: 0,
            long_factor: 1,
            covers_bounds: false,
            last_length: 0,
            may_run_long: false,
            style: 0,
            special_chance: 0,
            eager_draws: 0,
            outside_collection: (0, 0),
            least_bits: 0,
            more_bits: 0,
            edges: EdgeTurns::default(),
            runs_deep: false,
            refusals: 0,
        }
    }

    /// Draws the style of a new case.
    #[inline]
    pub(super) fn restyle(&mut self, size: usize, length: LongCollection) {
        let bits = self.rng.next();
        // The style comes from tables, because the processor would mispredict a branch on random bits.
        (self.flavour, self.special_chance) = FLAVOURS[(bits & 15) as usize];
        if self.literals.are_behind && bits & 15 < 4 {
            (self.flavour, self.special_chance) = (Flavour::Literals, 256);
        }
        self.literals.are_behind &= !matches!(self.flavour, Flavour::Literals);
        (self.least_bits, self.more_bits) = MAGNITUDES[(bits >> 4 & 15) as usize];
        if self.least_bits == 0 {
            self.least_bits = 65 - (size as u64).leading_zeros() as u64;
        }
        self.edges.end_case();
        self.runs_deep = bits >> 59 == 0;
        self.style = bits >> 8;
        self.eager_draws = if matches!(self.flavour, Flavour::Boundaries) { EAGER_BOUNDARIES } else { EAGER_DRAWS };
        self.last_length = 0;
        self.may_run_long = matches!(length, LongCollection::Allowed);
    }

    #[inline(always)]
    pub(super) fn enter_outermost_collection(&mut self) {
        self.outside_collection = (self.special_chance, self.eager_draws);
        if self.eager_draws > EAGER_IN_COLLECTION && !matches!(self.flavour, Flavour::Plain) {
            self.eager_draws = EAGER_IN_COLLECTION;
        }
    }

    #[inline(always)]
    pub(super) fn leave_outermost_collection(&mut self) {
        (self.special_chance, self.eager_draws) = self.outside_collection;
    }

    /// Decides whether a value that takes several choices, such as a date, is at an end of its range. Its choices would
    /// seldom all be at an end by themselves. All such values of one case are at the same end.
    pub fn end(&mut self) -> Option<End> {
        if !matches!(self.flavour, Flavour::Boundaries) || self.style >> 20 & 1 == 0 || self.rng.one_in(4) {
            return None;
        }
        Some(End { is_high: self.style >> 21 & 1 == 1, is_beside: self.rng.one_in(2) })
    }

    pub(super) fn make_plain(&mut self, refusals: usize) {
        self.refusals = refusals;
        self.flavour = Flavour::Plain;
        self.special_chance = 256;
        self.eager_draws = u32::MAX;
        self.runs_deep = false;
    }

    /// Returns a plain number: near the simplest value, positive if possible, and not on a bound.
    ///
    /// After many refusals the range widens, on both sides of zero.
    pub fn plain(&mut self, min: i128, max: i128) -> i128 {
        let (min, max) = if max.abs_diff(min) > 3 { (min + 1, max - 1) } else { (min, max) };
        let widening = self.refusals.saturating_sub(PLAIN_PATIENCE);
        let reach = PLAIN_REACH << (2 * widening).min(PLAIN_REACH.leading_zeros() as usize - 1);
        if widening > 0 && min <= -2 && self.rng.one_in(2) {
            let high = max.min(-2);
            return self.rng.between(min.max(high.saturating_sub(reach)), high);
        }
        let low = if max >= 2 { min.max(2) } else { min.max(max.saturating_sub(reach)) };
        self.rng.between(low, max.min(low.saturating_add(reach)))
    }

    /// Changes the case's style, because the current style has given a value that was refused.
    pub(super) fn loosen(&mut self) {
        (self.least_bits, self.more_bits) = if self.rng.one_in(2) { (128, 0) } else { (2, 63) };
        self.style = self.rng.next();
    }

    /// Decides whether the next value is special.
    #[inline(always)]
    pub fn is_special(&mut self) -> bool {
        self.rng.next() & 255 < self.special_chance
    }

    /// Returns `None` if the next value is special, and otherwise a number below `bound`. One draw of random bits
    /// decides both.
    #[inline(always)]
    pub fn ordinary_below(&mut self, bound: u32) -> Option<u32> {
        let bits = self.rng.next();
        if bits & 255 < self.special_chance {
            None
        } else {
            Some(((bits >> 32).wrapping_mul(bound as u64) >> 32) as u32)
        }
    }

    /// Decides the kind of the next special value. The result is never `Mixed`.
    #[inline]
    pub fn special(&mut self) -> Flavour {
        const MIX: [Flavour; 4] = [Flavour::Boundaries, Flavour::Literals, Flavour::Repeats, Flavour::Repeats];
        self.eager_draws -= (self.eager_draws > 0) as u32;
        self.special_chance = if self.eager_draws == 0 { USUAL_CHANCE } else { self.special_chance };
        let mixed = MIX[(self.rng.next() & 3) as usize];
        if matches!(self.flavour, Flavour::Mixed) { mixed } else { self.flavour }
    }

    #[inline(always)]
    pub fn integer(&mut self, min: i128, max: i128, tape: &Tape) -> i128 {
        let bits = self.rng.next();
        if bits & 255 < self.special_chance {
            if let Some(value) = self.special_integer(min, max, tape) {
                return value;
            }
        }
        let magnitude = self.least_bits + (bits >> 8 & self.more_bits);
        let (mut low, mut high) = (min, max);
        if magnitude < 63 {
            let reach = (1u64 << magnitude) as i128;
            let origin = origin(min, max);
            low = if origin.wrapping_sub(min) as u128 > reach as u128 { origin.wrapping_sub(reach) } else { min };
            high = if max.wrapping_sub(origin) as u128 > reach as u128 { origin.wrapping_add(reach) } else { max };
        }
        // For a narrow range, the unused part of `bits` is enough, which saves a draw.
        if (max.wrapping_sub(min) as u128) >> 32 == 0 {
            let count = (high.wrapping_sub(low) as u64).wrapping_add(1);
            return low.wrapping_add((((bits >> 16) as u128).wrapping_mul(count as u128) >> 48) as i128);
        }
        self.rng.between(low, high)
    }

    /// Puts `count` integer elements on the tape, each after its "one more?" choice. The bounds must fit in 64
    /// bits.
    ///
    /// For speed, a loop without branches first makes every element ordinary. A few are then overwritten by special
    /// values.
    #[inline(always)]
    pub(super) fn integers(&mut self, min: i128, max: i128, count: usize, tape: &mut Tape) {
        let start = tape.length;
        let mut rng = Rng(self.rng.0);
        let origin = origin(min, max);
        let (below, above) = ((origin - min) as u64, (max - origin) as u64);
        let slots = tape.extend(2 * count);
        let mut at = 0;
        while at < 2 * count {
            // If the style varies the magnitude, 8 elements in a row share one magnitude.
            let end = if self.more_bits == 0 || at + 16 > 2 * count { 2 * count } else { at + 16 };
            let magnitude = self.least_bits + (rng.next() & self.more_bits);
            let reach = if magnitude >= 64 { u64::MAX } else { 1 << magnitude };
            let (below, above) = (if below < reach { below } else { reach }, if above < reach { above } else { reach });
            let (low, width) = (origin - below as i128, (below + above) as u128 + 1);
            while at < end {
                slots[at] = 1;
                slots[at + 1] = low.wrapping_add(((rng.next() as u128).wrapping_mul(width) >> 64) as i128);
                at += 2;
            }
        }
        let mut specials = (count as u64 * USUAL_CHANCE + (rng.next() & 255)) >> 8;
        specials += if self.special_chance > USUAL_CHANCE { EAGER_IN_LIST } else { 0 };
        self.rng = rng;
        while specials > 0 {
            if let Some(value) = self.special_integer(min, max, tape) {
                tape.set(start + 2 * self.rng.below(count) + 1, value);
            }
            specials -= 1;
        }
    }

    /// Returns a special integer, or `None` if the one that was drawn is out of bounds.
    fn special_integer(&mut self, min: i128, max: i128, tape: &Tape) -> Option<i128> {
        let value = match self.special() {
            Flavour::Literals => return self.literals.integer(min, max),
            Flavour::Repeats => self.earlier(tape)?,
            Flavour::Plain => self.plain(min, max),
            _ => self.boundary(min, max),
        };
        if min <= value && value <= max { Some(value) } else { None }
    }

    /// Returns a value at or next to an end of the range, zero, the middle, or a power of two. It may be out of
    /// bounds.
    fn boundary(&mut self, min: i128, max: i128) -> i128 {
        let bits = self.rng.next();
        if bits & 15 < 12 {
            let (after_min, before_max) = (min + (min < max) as i128, max - (min < max) as i128);
            let minus_one = if min < 0 { -1 } else { before_max };
            let (end, beside, small) = if bits & 16 == 0 { (min, after_min, 0) } else { (max, before_max, minus_one) };
            return [min, min, max, max, end, after_min, before_max, beside, 0, 1, minus_one, small]
                [(bits & 15) as usize];
        }
        let nudge = ((bits >> 8 & 255) % 3) as i128 - 1;
        if bits & 15 == 12 {
            return ((min & max) + ((min ^ max) >> 1)).saturating_add(nudge);
        }
        // Half of these powers of two are the limits of the 8, 16, 32 and 64-bit types.
        let width = 128 - (min.unsigned_abs() | max.unsigned_abs()).leading_zeros() as usize;
        let exponent =
            if bits & 32 == 0 { self.rng.below(width) } else { (8 << (bits >> 16 & 3)) - (bits >> 6 & 1) as usize };
        let power = 1i128 << exponent.min(126);
        (if bits & 16 == 0 || min >= 0 { power } else { -power }) + nudge
    }

    /// Returns an earlier number of this case, its negation, or a number near it. The first, middle and last
    /// numbers are the likeliest. The length of the latest collection counts as a number.
    fn earlier(&mut self, tape: &Tape) -> Option<i128> {
        let bits = self.rng.next();
        let last = tape.length.checked_sub(1)?;
        let anywhere = self.rng.below(tape.length);
        let at = [0, last / 2, last, last, anywhere, anywhere, anywhere, anywhere][(bits & 7) as usize];
        // A 0 or a 1 is probably a collection's "one more?" choice, so the choice beside it is taken instead.
        let mut value = tape.get(at);
        if value >> 1 == 0 {
            value = tape.get(if at + 1 < last {
                at + 1
            } else if at > 0 {
                at - 1
            } else {
                at
            });
        }
        if self.last_length > 1 && bits >> 24 & 3 == 0 {
            value = self.last_length as i128;
        }
        let sign = (bits >> 3 & 2) as i128 - 1;
        let far = 2 + (bits >> 16 & 7) as i128;
        match [0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, far, far, -1][(bits >> 8 & 15) as usize] {
            -1 => value.checked_neg(),
            step => value.checked_add(if sign < 0 { -step } else { step }),
        }
    }

    /// Makes the `Kind::Edge` choice for a generator that has `count` edge cases: an edge case counted from 1, or 0
    /// for none.
    ///
    /// Each edge case is first given in turn. After that, the result is mostly 0.
    pub fn edge(&mut self, generator: &'static Location<'static>, count: usize) -> usize {
        if self.flavour == Flavour::Plain {
            return 0;
        } else if let Some(index) = self.edges.untried(generator, count) {
            return index + 1;
        }
        let odds = if self.flavour == Flavour::Boundaries { 2 } else { 16 };
        if count > 0 && self.rng.one_in(odds) { 1 + self.rng.below(count) } else { 0 }
    }
}
