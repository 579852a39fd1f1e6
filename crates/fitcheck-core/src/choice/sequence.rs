//! The choices that make a collection.
//!
//! A "one more?" choice of 1 comes before each element, and a "one more?" choice of 0 ends the collection. For
//! example, the choices `1, 7, 1, 9, 0` make `[7, 9]`.

use std::panic::Location;

use super::chars::{index_of_char, position_of_char};
use super::literals::TextUse;
use super::{Discard, Flavour, Kind, Lengths, Random, Role, Source, frames};

/// A range of lengths wider than this is treated as unbounded, so its upper end is not tried as a boundary.
const LONGEST_BOUNDARY: usize = 1 << 20;
/// If a collection's bounds allow more lengths than this, they are *covered*: most cases draw from the whole range.
const NARROW_BOUNDS: usize = 8;
/// Wider bounds than this are covered in ever fewer cases, so that a run makes no more elements in all.
const WIDEST_COVERED: usize = 10_000;
/// The bounds of a nested collection are covered only until the case has made this many choices.
const CHOICES_FOR_COVERING: usize = 4096;
/// Once a case has made this many choices for each unit of size, deeply nested collections get their minimum
/// length.
const CHOICES_PER_SIZE: usize = 10;
/// The shortest list of integers that is drawn in bulk. In a shorter list, each element should have its own chance
/// to be special.
const SHORTEST_BULK: usize = 8;
/// The basis for how many duplicates in a row a set or map tolerates. See [`Sequence::note_distinct`].
const REFUSALS_IN_A_ROW: usize = 32;

/// How a string literal from the source is turned into the choices of a collection's elements.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    /// The elements cannot hold text.
    None,
    /// Each element is one byte of the text.
    Bytes,
    /// Each element is any byte. The collection can hold text, and also the frames of binary formats.
    Binary,
    /// Each element is any char, and its choice is the char's index.
    Chars,
    /// Each element is a char within a range, and its choice is the char's position.
    CharCodes,
}

/// Describes a generator that makes a single integer choice, within bounds that fit in 64 bits. A list of such
/// values can be drawn in bulk.
#[doc(hidden)]
pub struct Integers<T> {
    pub(crate) min: i128,
    pub(crate) max: i128,
    /// Makes a list from its choices, in which a "one more?" choice comes before each value.
    pub(crate) collect: fn(&[i128]) -> Vec<T>,
}

/// A collection that is being generated.
pub struct Sequence {
    lengths: Lengths,
    count: usize,
    /// The length that a random collection will have. It is 0 for a scripted collection.
    pub planned: usize,
    /// The source's size before the collection, which is restored at its end.
    outer_size: usize,
    /// The size that each element gets.
    inner_size: usize,
    /// Where the latest element starts on the tape.
    mark: usize,
    /// How many elements in a row were duplicates.
    refusals: usize,
    /// The elements `literal_at..literal_end` spell `Source::literal`. If there is no literal, `literal_end` is 0.
    pub literal_at: usize,
    pub literal_end: usize,
    pub is_random: bool,
}

impl Sequence {
    #[inline(always)]
    pub fn start(source: &mut Source, lengths: Lengths, spelling: Spelling) -> Self {
        let is_random = source.is_random;
        let size = source.size;
        let mut sequence = Self {
            lengths,
            count: 0,
            planned: 0,
            outer_size: size,
            inner_size: 0,
            mark: 0,
            refusals: 0,
            literal_at: 0,
            literal_end: 0,
            is_random,
        };
        if is_random {
            sequence.plan(source, spelling);
        } else if source.is_recording {
            source.open_span(Role::Collection);
        }
        source.descend();
        sequence
    }

    /// Decides a random collection's length, its elements' size, and whether it holds a literal.
    #[inline]
    fn plan(&mut self, source: &mut Source, spelling: Spelling) {
        let size = source.size;
        if source.depth == 0 {
            source.random.enter_outermost_collection();
        }
        self.planned = random_length(source, self.lengths);
        if matches!(spelling, Spelling::Binary)
            && source.random.style >> 16 & 3 == 0
            && source.depth < 2
            && !source.is_plain()
        {
            self.plan_frame(source);
        } else if !matches!(spelling, Spelling::None)
            && source.random.is_special()
            && matches!(source.random.special(), Flavour::Literals)
        {
            self.plan_literal(source, spelling);
        }
        source.random.last_length = self.planned;
        self.share_size(size);
    }

    /// Makes a random collection at least half as long as the run's longest. Call this before the first element.
    pub fn make_long(&mut self, source: &mut Source) {
        let longest = longest(&source.random, self.lengths);
        self.planned = longest - source.random.rng.below((longest - self.lengths.min) / 2);
        source.random.may_run_long = false;
        source.random.covers_bounds = false;
        self.share_size(self.outer_size);
    }

    /// Divides a size among the elements, so that nested collections stay small.
    #[inline(always)]
    fn share_size(&mut self, size: usize) {
        let share = (size as f32 / (self.planned + 1) as f32) as usize;
        let root = (size as f32).sqrt() as usize;
        self.inner_size = if share > root || size <= 1 {
            share
        } else if self.planned > size {
            root / 3
        } else {
            root
        };
    }

    /// Plans to use a string literal from the source, either alone or with random elements around it.
    fn plan_literal(&mut self, source: &mut Source, spelling: Spelling) {
        let text_use = if source.random.flavour == Flavour::Mixed { TextUse::Embedded } else { TextUse::Whole };
        let Some(text) = source.random.literals.text(text_use) else { return };
        source.literal = match spelling {
            Spelling::Bytes | Spelling::Binary => text.iter().map(|&byte| byte.into()).collect(),
            Spelling::CharCodes => String::from_utf8_lossy(text).chars().map(position_of_char).collect(),
            _ => String::from_utf8_lossy(text).chars().map(index_of_char).collect(),
        };
        let longest = longest(&source.random, self.lengths).max(self.planned);
        let rng = &mut source.random.rng;
        let extra = match text_use {
            TextUse::Whole => 0,
            TextUse::Embedded => 1 + rng.below(self.planned),
        };
        self.literal_at = rng.among(&[0, extra / 2, extra]);
        self.literal_end = self.literal_at + source.literal.len();
        self.planned = (source.literal.len() + extra).clamp(self.lengths.min, longest);
    }

    /// Plans a list of bytes that starts as a frame does, or that has a magic number somewhere inside.
    fn plan_frame(&mut self, source: &mut Source) {
        let (planned, Lengths { min, .. }) = (self.planned, self.lengths);
        let longest = longest(&source.random, self.lengths).max(planned);
        let (head, length) = frames::head(&mut source.random, |head| (planned + head).clamp(min, longest));
        let rng = &mut source.random.rng;
        self.literal_at = if rng.one_in(8) { rng.below(length.saturating_sub(head.len()) + 1) } else { 0 };
        self.literal_end = self.literal_at + head.len();
        source.literal = head.into_iter().map(i128::from).collect();
        self.planned = length;
    }

    /// Draws a list of integers in bulk, which is several times as fast as one by one. Returns `None`, having drawn nothing,
    /// if the list is short or is being recorded.
    #[inline(always)]
    pub fn all_integers<T>(&mut self, source: &mut Source, integers: &Integers<T>) -> Option<Vec<T>> {
        if !self.is_random {
            let start = self.all_scripted(source, integers.min, integers.max)?;
            let all = (integers.collect)(&source.tape.values()[start..]);
            self.more(source);
            return Some(all);
        }
        if self.planned < SHORTEST_BULK || source.is_plain() {
            return None;
        }
        let start = source.tape.length;
        source.random.integers(integers.min, integers.max, self.planned, &mut source.tape);
        let mut at = self.literal_at;
        while at < self.literal_end && at < self.planned {
            source.tape.set(start + 2 * at + 1, source.literal[at - self.literal_at].clamp(integers.min, integers.max));
            at += 1;
        }
        let all = (integers.collect)(&source.tape.values()[start..]);
        self.end_bulk(source);
        Some(all)
    }

    /// Reads a whole list of single choices from a script that is not recorded, and returns where it starts on the tape. Returns
    /// `None`, having read nothing, for any other list.
    ///
    /// The list must be ended with [`Self::more`]. This function is not generic, so `cargo fitcheck fuzz` puts no probes into it.
    #[inline(never)]
    pub fn all_scripted(&mut self, source: &mut Source, min: i128, max: i128) -> Option<usize> {
        if self.is_random || source.is_recording || source.spans.is_echoing() {
            return None;
        }
        let most = self.most_by_script(source).min(source.script.limit.saturating_sub(source.tape.length) / 2);
        let script = &source.script.values[source.script.next.min(source.script.end)..source.script.end];
        let count = script.chunks_exact(2).take(most).take_while(|element| element[0] >= 1).count();
        let is_whole = count >= self.lengths.min
            && script.get(2 * count).is_some_and(|&more| more <= 0 || count == self.most_by_script(source));
        if !is_whole {
            return None;
        }
        let start = source.tape.length;
        for (slots, element) in source.tape.extend(2 * count).chunks_exact_mut(2).zip(script.chunks_exact(2)) {
            slots.copy_from_slice(&[1, element[1].clamp(min, max)]);
        }
        source.script.next += 2 * count;
        self.count = count;
        Some(start)
    }

    /// Returns how many elements a script may give. A variation may not make a list longer than a random one could be.
    fn most_by_script(&self, source: &Source) -> usize {
        let is_limited = source.is_varied && self.lengths.max - self.lengths.min > LONGEST_BOUNDARY;
        if is_limited { longest(&source.random, self.lengths) } else { self.lengths.max }
    }

    /// Ends a collection whose planned elements are all on the tape.
    #[inline(always)]
    pub fn end_bulk(&mut self, source: &mut Source) {
        self.count = self.planned;
        self.more(source);
    }

    /// Returns whether to draw another element. The caller must keep calling until the answer is false, because
    /// that last call restores the source's size and depth.
    #[inline(always)]
    pub fn more(&mut self, source: &mut Source) -> bool {
        let more = if self.is_random { self.more_at_random(source) } else { self.more_by_script(source) };
        if more {
            self.count += 1;
        } else {
            source.size = self.outer_size;
            source.depth -= 1;
            if source.depth == 0 && self.is_random {
                source.random.leave_outermost_collection();
            }
        }
        more
    }

    #[inline(always)]
    fn more_at_random(&mut self, source: &mut Source) -> bool {
        let more = self.count < self.planned;
        self.mark = source.tape.length;
        source.size = self.inner_size;
        source.note(more as i128);
        if self.literal_end != 0 {
            self.follow_literal(source, more);
        }
        more
    }

    /// Scripts the next element if it is part of the planned literal, and otherwise leaves it random.
    fn follow_literal(&mut self, source: &mut Source, more: bool) {
        source.is_random = !more || self.count < self.literal_at || self.count >= self.literal_end;
        if !source.is_random {
            source.script.load(&[source.literal[self.count - self.literal_at]], usize::MAX);
        }
    }

    fn more_by_script(&mut self, source: &mut Source) -> bool {
        if source.is_recording && self.count > 0 {
            source.close_span();
        }
        self.mark = source.tape.length;
        let roomy = self.lengths.max - self.lengths.min > 16;
        let must_grow = self.count < self.lengths.min;
        let may_grow = self.count < self.most_by_script(source);
        let kind = Kind::More { count: self.count as u32, depth: source.depth as u32, roomy };
        let more = source.scripted(kind, must_grow as i128, may_grow as i128) == 1;
        if source.is_recording && more {
            source.open_span(Role::Element);
            // An element's span includes the "one more?" choice that was just made.
            let element = source.record.spans.len() - 1;
            source.record.spans[element].start -= 1;
        } else if source.is_recording {
            source.close_span();
        }
        more
    }

    /// Tells the sequence whether the latest element was new, for a collection that holds no duplicates.
    ///
    /// A random duplicate is taken back and drawn again. After too many in a row, the collection ends early, or the
    /// case is discarded if the collection is still too short. A scripted duplicate discards the case at once.
    pub fn note_distinct(&mut self, source: &mut Source, is_new: bool, generator: &'static Location<'static>) {
        self.refusals = if is_new { 0 } else { self.refusals + 1 };
        if is_new {
            return;
        }
        self.count -= 1;
        let is_short = self.count < self.lengths.min;
        // The last few unused values of a small domain take many tries to hit.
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

/// Returns the greatest length that the run's size allows within these bounds.
fn longest(random: &Random, Lengths { min, max }: Lengths) -> usize {
    max.min(min.saturating_add(random.largest_size.saturating_mul(random.long_factor)))
}

/// Chooses a random collection's length. The shortest lengths and the longest are likelier than the rest.
#[inline]
fn random_length(source: &mut Source, Lengths { min, max }: Lengths) -> usize {
    let room = max - min;
    let random = &mut source.random;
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
        return match literal {
            Some(length) => length as usize,
            None if bits & 24 == 0 => min + reach,
            None => min + random.rng.below(reach + 1),
        };
    }
    if matches!(random.flavour, Flavour::Repeats) && bits >> 5 & 1 == 0 && source.tape.length > 0 {
        // An earlier number may be a field that must hold this length.
        let earlier = source.tape.get(source.tape.length - 1 - random.rng.below(source.tape.length.min(3)));
        if earlier > min as i128 + 1 && earlier <= (min + room.min(random.largest_size)) as i128 {
            return earlier as usize;
        }
    }
    if room > NARROW_BOUNDS && room <= LONGEST_BOUNDARY && random.covers_bounds {
        // The style decides, so that some cases stay small throughout.
        let is_large_case = (random.style >> 24 & 0xff) as usize * room.max(WIDEST_COVERED) < 0xe0 * WIDEST_COVERED;
        if is_large_case && (source.depth == 0 || source.tape.length < CHOICES_FOR_COVERING) {
            return min + random.rng.below(room + 1);
        }
    }
    let reach = if room < source.size { room } else { source.size };
    min + match bits >> 1 & 15 {
        0 => (bits >> 8 & 1) as usize,
        1 => reach,
        2..=6 if reach > 8 => random.rng.below(9),
        _ => random.rng.below(reach + 1),
    }
}
