//! The choices of a collection: before each element, and after the last, "one more?".

use std::panic::Location;

use super::{Discard, Flavour, Kind, Random, Role, Source};
use crate::generate::{Lengths, index_of_char, position_of_char};

/// A bound past this is taken to mean "no bound", and is not tried as a boundary.
const LONGEST_BOUNDARY: usize = 1 << 20;
/// Past this many choices for each unit of size, deep collections stay empty.
const CHOICES_PER_SIZE: usize = 10;
/// In a shorter list, each element should have its own chance to be special.
const SHORTEST_BULK: usize = 8;
const REFUSALS_IN_A_ROW: usize = 32;

/// How a string literal from the source can be spelt in a collection's elements.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    None,
    Bytes,
    Chars,
    /// Chars within a range.
    CharCodes,
}

/// Describes a generator that makes one choice, within bounds that fit in 64 bits.
#[doc(hidden)]
pub struct Integers<T> {
    pub(crate) min: i128,
    pub(crate) max: i128,
    pub(crate) convert: fn(i128) -> T,
}

pub struct Sequence {
    lengths: Lengths,
    count: usize,
    /// For a random collection.
    pub planned: usize,
    outer_size: usize,
    inner_size: usize,
    /// Where the latest element starts on the tape.
    mark: usize,
    refusals: usize,
    /// Choices for the elements from `literal_at` up to `literal_end`.
    literal: Vec<i128>,
    literal_at: usize,
    literal_end: usize,
    is_random: bool,
}

impl Sequence {
    #[inline(always)]
    pub fn start(source: &mut Source, lengths: Lengths, spelling: Spelling) -> Self {
        let (is_random, size) = (source.is_random, source.size);
        let mut sequence = Self {
            lengths,
            count: 0,
            planned: 0,
            outer_size: size,
            inner_size: 0,
            mark: 0,
            refusals: 0,
            literal: Vec::new(),
            literal_at: 0,
            literal_end: 0,
            is_random,
        };
        if is_random {
            sequence.plan(source, spelling);
        } else if source.is_recording {
            source.open(Role::Collection);
        }
        source.descend();
        sequence
    }

    #[inline]
    fn plan(&mut self, source: &mut Source, spelling: Spelling) {
        let size = source.size;
        self.planned = random_length(source, self.lengths);
        if !matches!(spelling, Spelling::None)
            && source.random.is_special()
            && source.random.special() == Flavour::Literals
        {
            self.plan_literal(source, spelling);
        }
        // Elements share the size, so that nested collections stay small.
        let (share, root) = ((size as f32 / (self.planned + 1) as f32) as usize, (size as f32).sqrt() as usize);
        self.inner_size = if share > root || size <= 1 {
            share
        } else if self.planned > size {
            root / 3
        } else {
            root
        };
    }

    /// The literal alone, or with random elements around it.
    fn plan_literal(&mut self, source: &mut Source, spelling: Spelling) {
        let to_embed = source.random.flavour == Flavour::Mixed;
        let Some(text) = source.random.literals.text(to_embed) else { return };
        self.literal = match spelling {
            Spelling::Bytes => text.iter().map(|&byte| byte.into()).collect(),
            Spelling::CharCodes => String::from_utf8_lossy(text).chars().map(position_of_char).collect(),
            _ => String::from_utf8_lossy(text).chars().map(index_of_char).collect(),
        };
        let Random { rng, largest_size, long_factor, .. } = &mut source.random;
        let longest = self.lengths.max.min(self.lengths.min + *largest_size * *long_factor);
        let extra = if to_embed { 1 + rng.below(self.planned) } else { 0 };
        self.literal_at = rng.among(&[0, extra / 2, extra]);
        self.literal_end = self.literal_at + self.literal.len();
        self.planned = (self.literal.len() + extra).clamp(self.lengths.min, longest);
    }

    /// Draws all of a long random list of integers at once, which is several times as fast.
    #[inline(always)]
    pub fn all_integers<T>(&mut self, source: &mut Source, integers: &Integers<T>) -> Option<Vec<T>> {
        if self.planned < SHORTEST_BULK || self.literal_end != 0 || source.is_plain() {
            return None;
        }
        let start = source.tape.length;
        source.random.integers(integers.min, integers.max, self.planned, &mut source.tape);
        let all =
            source.tape.values()[start..].as_chunks().0.iter().map(|&[_, value]| (integers.convert)(value)).collect();
        self.count = self.planned;
        self.more(source);
        Some(all)
    }

    /// Whether to draw another element. It must be called until it says no.
    #[inline(always)]
    pub fn more(&mut self, source: &mut Source) -> bool {
        let more = if self.is_random { self.more_at_random(source) } else { self.more_by_script(source) };
        if more {
            self.count += 1;
        } else {
            (source.size, source.depth) = (self.outer_size, source.depth - 1);
        }
        more
    }

    #[inline(always)]
    fn more_at_random(&mut self, source: &mut Source) -> bool {
        let more = self.count < self.planned;
        (self.mark, source.size) = (source.tape.length, self.inner_size);
        source.note(more as i128);
        if self.literal_end != 0 {
            self.spell(source, more);
        }
        more
    }

    fn spell(&mut self, source: &mut Source, more: bool) {
        source.is_random = !more || !(self.literal_at..self.literal_end).contains(&self.count);
        if !source.is_random {
            source.script.load(&[self.literal[self.count - self.literal_at]], usize::MAX);
        }
    }

    fn more_by_script(&mut self, source: &mut Source) -> bool {
        if source.is_recording && self.count > 0 {
            source.close();
        }
        self.mark = source.tape.length;
        let roomy = self.lengths.max - self.lengths.min > 16;
        let (least, most) = (self.count < self.lengths.min, self.count < self.lengths.max);
        let more = source.scripted(
            Kind::More { count: self.count as u32, depth: source.depth as u32, roomy },
            least as i128,
            most as i128,
        ) == 1;
        if source.is_recording && more {
            source.open(Role::Element);
            let element = source.record.spans.len() - 1;
            source.record.spans[element].start -= 1;
        } else if source.is_recording {
            source.close();
        }
        more
    }

    /// Says whether the latest element was new to a collection that holds each only once.
    pub fn note_distinct(&mut self, source: &mut Source, is_new: bool, generator: &'static Location<'static>) {
        self.refusals = if is_new { 0 } else { self.refusals + 1 };
        if is_new {
            return;
        }
        self.count -= 1;
        let is_short = self.count < self.lengths.min;
        // The last few of a small domain take many tries to hit.
        let patience = if is_short { REFUSALS_IN_A_ROW * (self.lengths.min + 1) } else { REFUSALS_IN_A_ROW / 8 };
        if !source.is_random && !source.end_echo() || is_short && self.refusals > patience {
            Discard::Duplicates(generator).raise();
        } else if self.refusals > patience {
            self.planned = self.count;
        }
        source.take_back(self.mark);
        self.inner_size += usize::from(is_short && self.inner_size < source.random.largest_size);
    }
}

#[inline]
fn random_length(source: &mut Source, Lengths { min, max }: Lengths) -> usize {
    let (room, random) = (max - min, &mut source.random);
    let is_runaway = source.depth >= 2 && source.tape.length > CHOICES_PER_SIZE * (random.largest_size + 1);
    if room == 0 || source.size == 0 || is_runaway {
        return min;
    }
    if matches!(random.flavour, Flavour::Plain) {
        let reach = room.min(source.size);
        return min + reach - random.rng.below(reach.div_ceil(2));
    }
    let bits = random.rng.next();
    if random.may_run_long && bits & 1 == 0 {
        random.may_run_long = false;
        let reach =
            if room <= LONGEST_BOUNDARY { room } else { random.long_factor.saturating_mul(source.size).min(room) };
        let literal = if bits & 6 == 0 { random.literals.integer(min as i128, (min + reach) as i128) } else { None };
        return literal
            .map_or_else(|| min + if bits & 24 == 0 { reach } else { random.rng.below(reach + 1) }, |it| it as usize);
    }
    let reach = if room < source.size { room } else { source.size };
    min + match bits >> 1 & 15 {
        0 => (bits >> 8 & 1) as usize,
        1 => reach,
        2..=6 if reach > 8 => random.rng.below(9),
        _ => random.rng.below(reach + 1),
    }
}
