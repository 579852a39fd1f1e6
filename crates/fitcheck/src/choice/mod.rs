//! The source of choices. Start here.
//!
//! A generator is a function from a sequence of choices, each a number within bounds, to a value.
//! The choices are either random or read from a script. Enumeration, shrinking and replay only
//! write different scripts, so every value that they try is one that the generator can make.

mod bytes;
mod edges;
mod enumerate;
mod literals;
mod random;
mod record;
mod rng;
mod sequence;
mod spans;
mod tape;

use std::any::type_name;
use std::panic::{Location, resume_unwind};

use crate::Generator;
use crate::generate::Lengths;

pub(crate) use enumerate::{Bound, Enumerator, size_of};
pub(crate) use literals::Literals;
pub(crate) use random::{Flavour, Random};
pub(crate) use record::{Choice, Kind, Record, Role, Span};
pub(crate) use rng::Rng;
pub(crate) use sequence::Sequence;
pub use sequence::{Integers, Spelling};
pub(crate) use spans::Fence;
use spans::Spans;
use tape::Tape;

/// A generator that goes on for this many choices after its script ends may never stop.
pub(crate) const LONGEST_OVERRUN: usize = 1000;

/// Nor may one that nests this much deeper than it has reason to. The stack would end first.
const DEEPEST_OVERRUN: usize = 200;

/// Unwinds out of a case that is not to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Discard {
    Assumption(&'static Location<'static>),
    Filter(&'static Location<'static>),
    /// A collection ran out of distinct elements.
    Duplicates(&'static Location<'static>),
    Overrun,
    /// One of the others, as a child process described it.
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
    /// Unlike a panic, this passes by the panic hook.
    pub fn raise(self) -> ! {
        resume_unwind(Box::new(self))
    }
}

/// Where generators get their choices. See [`generate::from_fn`](crate::generate::from_fn).
//
// Tests are built without optimisation, so the random path avoids calls: hence `inline(always)`,
// `while` loops and plain comparisons.
pub struct Source {
    /// False while choices come from a script: for a whole case, or for one echo or literal in a random one.
    pub(crate) is_random: bool,
    pub(crate) random: Random,
    /// How large a random value may still grow.
    pub(crate) size: usize,
    /// How many collections and boxes are open.
    depth: usize,
    tape: Tape,
    script: Script,
    spans: Spans,
    /// Only a scripted case fills it.
    pub(crate) record: Record,
    is_recording: bool,
}

/// The size before a box, and what was kept of it for the values after the box.
pub(crate) struct Nesting {
    size: usize,
    kept: usize,
}

#[derive(Default)]
struct Script {
    values: Vec<i128>,
    next: usize,
    /// From here on, every choice is the simplest.
    end: usize,
    /// The most choices that the case may make.
    limit: usize,
    /// A fuzzer's, last first. They take the place of `values`.
    bytes: Vec<u8>,
}

impl Source {
    /// Makes a value.
    #[inline(always)]
    pub fn draw<G: Generator>(&mut self, generator: G) -> G::Value {
        self.draw_from(&generator)
    }

    /// Calls `step` as often as a collection of these lengths would have elements. Shrinking can
    /// then delete any one step.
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
        let (tape, script, spans, record) = Default::default();
        Self {
            is_random: true,
            random: Random::new(seed),
            size: 0,
            depth: 0,
            tape,
            script,
            spans,
            record,
            is_recording: false,
        }
    }

    #[inline]
    pub(crate) fn start_random(&mut self, size: usize, may_run_long: bool) {
        self.random.restyle(size, may_run_long);
        (self.is_random, self.is_recording, self.size, self.depth, self.tape.length) = (true, false, size, 0, 0);
        self.spans.restart(matches!(self.random.flavour, Flavour::Repeats) && self.random.style & 1 == 0, None);
    }

    /// A value outside its choice's bounds gives the nearest one inside.
    pub(crate) fn start_script(&mut self, values: &[i128], fence: Option<Fence>, limit: usize) {
        (self.is_random, self.is_recording, self.size, self.depth, self.tape.length) = (false, true, 0, 0, 0);
        self.script.load(values, limit);
        self.script.end = fence.map_or(values.len(), |fence| fence.end);
        self.record.choices.clear();
        self.record.spans.clear();
        self.spans.restart(true, fence);
    }

    /// Like a script, but nothing is recorded.
    pub(crate) fn start_replay(&mut self, values: &[i128], limit: usize) {
        self.start_script(values, None, limit);
        (self.is_recording, self.spans.are_tracked) = (false, false);
    }

    pub(crate) fn start_bytes(&mut self, bytes: &[u8]) {
        // A choice that has only one value takes no byte.
        self.start_replay(&[], 4 * bytes.len() + LONGEST_OVERRUN);
        self.script.bytes.extend(bytes.iter().rev());
    }

    /// Its values depend on the seed alone.
    pub(crate) fn without_literals(seed: u64) -> Self {
        let mut source = Self::new(seed);
        source.random.literals = literals::Cursors::new(Literals::none, 0);
        source
    }

    /// Keeps edge cases out of the random case that was just started, after so many were refused.
    pub(crate) fn make_plain(&mut self, refusals: usize) {
        self.random.make_plain(refusals);
        self.spans.restart(false, None);
    }

    /// A plain case is never replayed, so a generator may make other choices in it.
    #[inline(always)]
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self.random.flavour, Flavour::Plain)
    }

    /// The value of each choice so far. As a script, it gives the same case again.
    pub(crate) fn choices(&self) -> &[i128] {
        self.tape.values()
    }

    #[inline(always)]
    pub(crate) fn draw_from<G: Generator + ?Sized>(&mut self, generator: &G) -> G::Value {
        let is_tracked = self.spans.are_tracked;
        if is_tracked {
            self.open(Role::Value(type_name::<G::Value>()));
        }
        let value = generator.generate(self);
        if is_tracked {
            self.close();
        }
        value
    }

    #[inline(always)]
    pub(crate) fn integer(&mut self, min: i128, max: i128) -> i128 {
        if !self.is_random {
            return self.scripted(Kind::Integer, min, max);
        }
        let value = self.random.integer(min, max, &self.tape);
        self.note(value)
    }

    /// One of `count` alternatives, of which the first is the simplest.
    #[inline(always)]
    pub(crate) fn pick(&mut self, count: usize, at_random: impl FnOnce(&mut Self) -> usize) -> usize {
        if !self.is_random {
            return self.scripted(Kind::Pick { depth: self.depth as u32 }, 0, count as i128 - 1) as usize;
        }
        let index = at_random(self);
        self.note(index as i128) as usize
    }

    /// Keeps a choice that a generator made at random by itself.
    #[inline(always)]
    pub(crate) fn note(&mut self, value: i128) -> i128 {
        self.tape.push(value);
        value
    }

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

    /// Starts a value behind a pointer. Only there can a type recurse, so there it uses up size.
    #[inline(always)]
    pub(crate) fn nest(&mut self) -> Nesting {
        let size = self.size;
        // A random share leaves some for its siblings, and still lets a chain grow long.
        let share = (size - (size > 0) as usize) >> (self.random.rng.0 >> 40 & !self.random.runs_deep as u64);
        self.size = share;
        self.descend();
        Nesting { size, kept: size - (size > 0) as usize - share }
    }

    #[inline(always)]
    fn descend(&mut self) {
        self.depth += 1;
        if self.depth > DEEPEST_OVERRUN + self.random.largest_size
            && (self.is_random || self.script.next >= self.script.end)
        {
            Discard::Overrun.raise();
        }
    }

    #[inline(always)]
    pub(crate) fn unnest(&mut self, nesting: Nesting) {
        self.depth -= 1;
        self.size = if self.depth == 0 { nesting.size } else { nesting.kept + self.size };
    }

    /// Draws until `accept` agrees. Refused draws leave no trace, so a script never needs a second try.
    pub(crate) fn draw_until<G: Generator>(
        &mut self,
        generator: &G,
        accept: impl Fn(&G::Value) -> bool,
    ) -> Option<G::Value> {
        const TRIES: usize = 100;
        let (mark, size, outer_refusals) = (self.tape.length, self.size, self.random.refusals);
        for refusals in 1..=TRIES {
            let value = generator.generate(self);
            if accept(&value) {
                (self.size, self.random.refusals) = (self.size.min(size), outer_refusals);
                return Some(value);
            } else if !self.is_random && !self.end_echo() {
                break;
            }
            self.take_back(mark);
            self.random.refusals = outer_refusals.max(refusals);
            self.size = size + refusals.min(self.random.largest_size.saturating_sub(size));
        }
        None
    }

    /// Forgets the choices from `mark` on, and makes the next ones differ.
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
        (self.next, self.end, self.limit) = (0, values.len(), limit);
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;
    use crate::any;

    /// How deep it may nest after this start, up to 1,000.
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
            source.start_random(7, false);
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
        assert_eq!(source.draw(any::<(u8, u8)>()), (3, 0));
        assert!(source.record.choices.is_empty() && source.record.spans.is_empty());
    }
}
