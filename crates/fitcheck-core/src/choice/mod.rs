//! The source of choices. Start here.
//!
//! A generator is a function from a sequence of *choices* to a value. Each choice is a number within bounds. The
//! choices are either random, or read from a *script*: a list of numbers prepared in advance.
//!
//! Enumeration, shrinking and replay only write different scripts. So every value that they try is one that the
//! generator can make.
//!
//! This module knows nothing of generators. The methods of [`Source`] that take one are in `generate/draw.rs`.

mod bytes;
pub(crate) mod chars;
mod edges;
mod enumerate;
mod frames;
mod lengths;
mod literals;
mod logs;
mod random;
mod record;
mod rng;
mod sequence;
mod spans;
mod tape;

use std::panic::{Location, resume_unwind};

pub(crate) use enumerate::{EnumerationLimit, Enumerator, size_of};
pub use lengths::Lengths;
pub(crate) use literals::{LiteralCursors, Literals};
pub(crate) use logs::Log;
pub(crate) use random::{End, Flavour, LongCollection, Random};
pub(crate) use record::{Choice, Kind, Record, Role, Span};
pub(crate) use rng::Rng;
pub(crate) use sequence::Sequence;
pub use sequence::{Integers, Spelling};
pub(crate) use spans::Fence;
use spans::Spans;
pub(crate) use tape::{Tape, fingerprint};

/// A case is discarded if its generator makes this many choices after the script has ended, because the generator
/// may never stop.
pub(crate) const LONGEST_OVERRUN: usize = 1000;

/// A case is discarded if its values nest this much deeper than the run's largest size, unless a script asks for
/// that depth. Otherwise endless recursion would overflow the stack.
const DEEPEST_OVERRUN: usize = 200;

/// The reason why a case does not count. It is the payload with which the case unwinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Discard {
    Assumption(&'static Location<'static>),
    Filter(&'static Location<'static>),
    /// A collection ran out of distinct elements.
    Duplicates(&'static Location<'static>),
    /// The generator made too many choices, or nested too deeply.
    Overrun,
    /// A child process discarded the case, and gave this description.
    InChild(&'static str),
}

impl std::fmt::Display for Discard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Assumption(place) => write!(f, "by `assume` at {place}"),
            Self::Filter(place) => write!(f, "by the filter at {place}"),
            Self::Duplicates(place) => write!(f, "for want of distinct elements at {place}"),
            Self::Overrun => f.write_str("because the generator did not end"),
            Self::InChild(cause) => f.write_str(cause),
        }
    }
}

impl Discard {
    /// Unwinds out of the case. Unlike a panic, this does not call the panic hook, so nothing is printed.
    pub fn raise(self) -> ! {
        resume_unwind(Box::new(self))
    }
}

/// The source from which generators get their choices. See [`generate::from_fn`](crate::generate::from_fn).
//
// Tests are built without optimisation, where every function call is slow. So the code for random choices uses
// `inline(always)`, `while` loops and plain comparisons instead of iterators and helpers such as `clamp`.
pub struct Source {
    /// False while choices come from a script. That holds for a whole scripted case, and in a random case for the
    /// length of one echo or literal.
    pub(crate) is_random: bool,
    pub(crate) random: Random,
    /// How large a random value may still grow.
    pub(crate) size: usize,
    /// How many collections and boxes enclose the value that is being made.
    depth: usize,
    pub(crate) tape: Tape,
    script: Script,
    logs: logs::Logs,
    /// The choices of the literal that the current string or list of bytes holds. Such collections do not nest.
    pub(crate) literal: Vec<i128>,
    pub(crate) spans: Spans,
    /// The choices and spans of the current case. They are filled in only while `is_recording` is true.
    pub(crate) record: Record,
    is_recording: bool,
    /// The case is a variation of another. Its script may not make a collection longer, or nest deeper, than a random case could.
    is_varied: bool,
    /// If this is set, it gathers the type of each recorded value, and whether a plainly derived `Arbitrary` has made it.
    pub(crate) drawn_types: Option<std::collections::BTreeSet<(&'static str, bool)>>,
    /// Whether a filter has refused a random value, in any case so far.
    pub(crate) has_refused: bool,
}

/// A script that was made by changing the choices of another case.
pub(crate) struct Variation {
    pub script: Vec<i128>,
    pub fence: Option<Fence>,
    /// If this is set, the fenced value is drawn anew, at random and with this size.
    pub redrawn_size: Option<usize>,
}

impl Variation {
    pub fn of(script: Vec<i128>) -> Self {
        Self { script, fence: None, redrawn_size: None }
    }
}

/// What [`Source::unnest`] needs to restore the size after a boxed value.
pub(crate) struct Nesting {
    /// The size before the box.
    size: usize,
    /// The part of that size which was held back for the values after the box.
    kept: usize,
}

#[derive(Default)]
struct Script {
    values: Vec<i128>,
    next: usize,
    /// The index at which reading stops. After that, every choice takes its simplest value.
    end: usize,
    /// The most choices that the case may make.
    limit: usize,
    /// A fuzzer's bytes in reverse order. If there are any, choices are made from them instead of `values`.
    bytes: Vec<u8>,
}

impl Source {
    /// Calls `step` once for each element that a collection of these lengths would have. Unlike with a loop of your
    /// own, shrinking can then delete any single step.
    ///
    /// ```
    /// use fitcheck::{Source, for_all, generate};
    ///
    /// let rising = generate::from_fn(|source: &mut Source| {
    ///     let mut all = vec![0];
    ///     source.repeat(0..20, |source| all.push(all[all.len() - 1] + source.draw(generate::range(1..=5))));
    ///     all
    /// });
    /// for_all(rising, |all| all.is_sorted());
    /// ```
    #[track_caller]
    pub fn repeat(&mut self, lengths: impl Into<Lengths>, mut step: impl FnMut(&mut Self)) {
        let mut sequence = Sequence::start(self, lengths.into(), Spelling::None);
        while sequence.more(self) {
            step(self);
        }
    }

    pub(crate) fn new(seed: u64) -> Self {
        Self {
            is_random: true,
            random: Random::new(seed),
            size: 0,
            depth: 0,
            tape: Tape::default(),
            script: Script::default(),
            spans: Spans::default(),
            record: Record::default(),
            is_recording: false,
            is_varied: false,
            drawn_types: None,
            has_refused: false,
            logs: logs::Logs::default(),
            literal: Vec::new(),
        }
    }

    /// Starts a case whose choices are random.
    #[inline]
    pub(crate) fn start_random(&mut self, size: usize, length: LongCollection) {
        self.random.restyle(size, length);
        self.is_random = true;
        self.is_recording = false;
        self.is_varied = false;
        self.size = size;
        self.depth = 0;
        self.tape.length = 0;
        // Half of the cases that prefer repeats track spans, so that they can echo whole values.
        let may_echo = matches!(self.random.flavour, Flavour::Repeats) && self.random.style & 1 == 0;
        self.spans.restart(may_echo, None);
    }

    /// Starts a recorded case whose choices are read from `values`. It may make at most `limit` choices.
    ///
    /// A value outside its choice's bounds is replaced by the nearest value inside them.
    pub(crate) fn start_script(&mut self, values: &[i128], fence: Option<Fence>, limit: usize) {
        self.is_random = false;
        self.is_recording = true;
        self.is_varied = false;
        self.size = 0;
        self.depth = 0;
        self.tape.length = 0;
        self.script.load(values, limit);
        self.script.end = fence.map_or(values.len(), |fence| fence.end);
        self.record.choices.clear();
        self.record.spans.clear();
        self.spans.restart(true, fence);
    }

    /// Starts a scripted case that records nothing, which is faster than [`Self::start_script`].
    pub(crate) fn start_replay(&mut self, values: &[i128], limit: usize) {
        self.start_script(values, None, limit);
        self.is_recording = false;
        self.spans.are_tracked = false;
    }

    /// Starts a variation. Its record is not complete.
    pub(crate) fn start_variation(&mut self, variation: &Variation) {
        let Variation { script, fence, redrawn_size } = variation;
        let limit = script.len() + LONGEST_OVERRUN;
        match fence {
            Some(_) => self.start_script(script, *fence, limit),
            None => self.start_replay(script, limit),
        }
        if let Some((fence, size)) = fence.zip(*redrawn_size) {
            let size = size.min(self.random.largest_size);
            self.random.restyle(size, LongCollection::Forbidden);
            self.random.covers_bounds = false;
            self.spans.plan_redraw(size, &script[fence.end..]);
        }
        self.is_varied = true;
    }

    /// Starts a case whose choices are made from a fuzzer's bytes.
    pub(crate) fn start_bytes(&mut self, bytes: &[u8]) {
        // The limit exceeds the number of bytes, because a choice with only one possible value takes no byte.
        self.start_replay(&[], 4 * bytes.len() + LONGEST_OVERRUN);
        self.script.bytes.extend(bytes.iter().rev());
    }

    /// Makes a source that ignores the package's literals, so that its values depend on the seed alone.
    pub(crate) fn without_literals(seed: u64) -> Self {
        let mut source = Self::new(seed);
        source.random.literals = LiteralCursors::new(Literals::none, 0);
        source
    }

    /// Keeps edge cases out of the random case that was just started. `refusals` is how many plain cases in a row
    /// were discarded before it.
    pub(crate) fn make_plain(&mut self, refusals: usize) {
        self.random.make_plain(refusals);
        self.spans.restart(false, None);
    }

    /// Returns whether the case is plain, as for a fixture. A plain case is never replayed, so a generator may make
    /// different choices in it than a script would lead to.
    #[inline(always)]
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self.random.flavour, Flavour::Plain)
    }

    /// Returns the value of each choice so far. Used as a script, these values give the same case again.
    pub(crate) fn choices(&self) -> &[i128] {
        self.tape.values()
    }

    #[inline(always)]
    pub(crate) fn integer(&mut self, min: i128, max: i128) -> i128 {
        if !self.is_random {
            return self.scripted(Kind::Integer, min, max);
        }
        let value = self.random.integer(min, max, &self.tape);
        self.note(value)
    }

    /// Makes a choice in `0..=most` that is 0 unless the script says otherwise. Enumeration never raises it.
    pub(crate) fn only_by_script(&mut self, kind: Kind, most: i128) -> i128 {
        if self.is_random {
            return self.note(0);
        }
        let next = if self.script.next < self.script.end { self.script.values[self.script.next] } else { 0 };
        self.scripted(kind, 0, next.clamp(0, most))
    }

    /// Chooses one of `count` alternatives, of which the first is the simplest. In a random case, `at_random`
    /// decides.
    #[inline(always)]
    pub(crate) fn pick(&mut self, count: usize, at_random: impl FnOnce(&mut Self) -> usize) -> usize {
        if !self.is_random {
            return self.scripted(Kind::Pick { depth: self.depth as u32 }, 0, count as i128 - 1) as usize;
        }
        let index = at_random(self);
        self.note(index as i128) as usize
    }

    /// Puts a choice on the tape, and returns it. A generator that makes a random choice by itself must call this,
    /// or the case cannot be replayed.
    #[inline(always)]
    pub(crate) fn note(&mut self, value: i128) -> i128 {
        self.tape.push(value);
        value
    }

    /// Reads the next choice from the script, and clamps it to `min..=max`.
    pub(crate) fn scripted(&mut self, kind: Kind, min: i128, max: i128) -> i128 {
        if self.tape.length >= self.script.limit {
            Discard::Overrun.raise();
        }
        let mut value = 0;
        if self.script.next < self.script.end {
            value = self.script.values[self.script.next];
            self.script.next += 1;
        } else if !self.script.bytes.is_empty() {
            value = bytes::choice(&mut self.script.bytes, kind, min, max);
        } else {
            self.end_echo();
        }
        value = if value < min {
            min
        } else if value > max {
            max
        } else {
            value
        };
        if self.is_recording {
            self.record.choices.push(Choice { value, min, max, kind });
        }
        self.note(value)
    }

    /// Starts a value behind a pointer. A type can recurse only through a pointer, so this uses up some size, and
    /// recursion ends when none is left.
    #[inline(always)]
    pub(crate) fn nest(&mut self) -> Nesting {
        let size = self.size;
        // The value gets all or half of the size, at random. That leaves some for its siblings, and still lets a
        // chain grow long. A case that runs deep always gives all.
        let share = (size - (size > 0) as usize) >> (self.random.rng.0 >> 40 & !self.random.runs_deep as u64);
        self.size = share;
        self.descend();
        Nesting { size, kept: size - (size > 0) as usize - share }
    }

    /// Goes one level deeper, and discards the case if the nesting seems endless.
    #[inline(always)]
    fn descend(&mut self) {
        self.depth += 1;
        if self.depth > DEEPEST_OVERRUN + self.random.largest_size
            && (self.is_random || self.is_varied || self.script.next >= self.script.end)
        {
            Discard::Overrun.raise();
        }
    }

    /// Ends the value that [`Self::nest`] started. The size that the value did not use goes to its siblings.
    #[inline(always)]
    pub(crate) fn unnest(&mut self, nesting: Nesting) {
        self.depth -= 1;
        self.size = if self.depth == 0 { nesting.size } else { nesting.kept + self.size };
    }

    /// Calls `draw` until `accept` agrees, and returns `None` if it never does.
    ///
    /// The choices of a refused value are removed from the tape, so a replay gets the accepted value at once. A
    /// scripted case therefore has only one try.
    pub(crate) fn draw_until<T>(&mut self, draw: impl Fn(&mut Self) -> T, accept: impl Fn(&T) -> bool) -> Option<T> {
        const TRIES: usize = 100;
        let mark = self.tape.length;
        let size = self.size;
        let outer_refusals = self.random.refusals;
        for refusals in 1..=TRIES {
            let value = draw(self);
            if accept(&value) {
                self.size = self.size.min(size);
                self.random.refusals = outer_refusals;
                return Some(value);
            } else if !self.is_random && !self.end_echo() {
                break;
            }
            self.take_back(mark);
            self.has_refused = true;
            self.random.refusals = outer_refusals.max(refusals);
            // Each try is a little larger, in case the filter refuses all small values.
            self.size = size + refusals.min(self.random.largest_size.saturating_sub(size));
        }
        None
    }

    /// Forgets the choices from position `mark` on, and changes the case's style so that the next choices differ.
    fn take_back(&mut self, mark: usize) {
        self.tape.length = mark;
        self.spans.forget_after(mark);
        self.random.loosen();
    }
}

impl Script {
    fn load(&mut self, values: &[i128], limit: usize) {
        self.values.clear();
        self.bytes.clear();
        self.values.extend_from_slice(values);
        self.next = 0;
        self.end = values.len();
        self.limit = limit;
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    /// Returns how deep a source can nest after it is started in this way, up to 1,000.
    fn deepest(start: impl FnOnce(&mut Source)) -> usize {
        let mut source = Source::new(1);
        start(&mut source);
        source.random.largest_size = 7;
        (0..1000).take_while(|_| catch_unwind(AssertUnwindSafe(|| source.descend())).is_ok()).count()
    }

    #[test]
    fn only_a_script_may_nest_without_limit() {
        let after_a_script = |source: &mut Source| {
            source.start_script(&[1], None, 9);
            source.start_random(7, LongCollection::Forbidden);
        };
        assert_eq!(deepest(after_a_script), 207);
        assert_eq!(deepest(|source| source.start_script(&[], None, 9)), 207);
        assert_eq!(deepest(|source| source.start_script(&[1], None, 9)), 1000);
    }

    #[test]
    fn a_replay_records_nothing_and_forgets_earlier_bytes() {
        let mut source = Source::new(1);
        source.start_bytes(&[5, 6]);
        source.start_replay(&[3], 9);
        assert!(!source.spans.are_tracked);
        assert_eq!([source.integer(0, 255), source.integer(0, 255)], [3, 0]);
        assert!(source.record.choices.is_empty() && source.record.spans.is_empty());
    }
}
