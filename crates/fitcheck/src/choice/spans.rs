//! Tracks which choices make which value.
//!
//! A scripted case records its spans for the shrinker. A few random cases track them too, so as to
//! echo a value: to draw it again from the same choices, whatever its type.

use super::{Role, Source, Span};
use crate::Generator;

/// Only the latest values are echoed.
const ECHO_REACH: usize = 24;
const ECHO_ODDS: usize = 4;
/// After this many values, a random case stops tracking new ones.
const MOST_TRACKED: usize = 64;

/// Keeps one span from reading past `end` in the script. What follows the span starts there, however
/// few choices it took.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Fence {
    pub span: usize,
    pub end: usize,
}

#[derive(Default)]
pub(super) struct Spans {
    pub are_tracked: bool,
    /// Innermost last: each one's index in the record, or else its start on the tape.
    open: Vec<(usize, Role)>,
    fence: Option<Fence>,
    /// The finished values of a random case.
    drawn: Vec<Span>,
    /// How many spans were open when the present echo began.
    echo_depth: Option<usize>,
}

impl Spans {
    #[inline(always)]
    pub fn restart(&mut self, are_tracked: bool, fence: Option<Fence>) {
        (self.are_tracked, self.echo_depth) = (are_tracked, None);
        if are_tracked {
            self.open.clear();
            self.drawn.clear();
            self.fence = fence;
        }
    }

    pub fn forget_after(&mut self, mark: usize) {
        self.drawn.truncate(self.drawn.partition_point(|span| span.end <= mark));
    }
}

impl Source {
    pub(super) fn open(&mut self, role: Role) {
        let start = self.tape.length;
        if self.is_recording {
            let parent = if let [.., (parent, _)] = self.spans.open[..] { Some(parent) } else { None };
            self.spans.open.push((self.record.spans.len(), role));
            return self.record.spans.push(Span { start, end: start, role, parent });
        }
        if self.is_random && self.random.rng.one_in(ECHO_ODDS) {
            self.try_echo(role);
        }
        self.spans.open.push((start, role));
    }

    fn try_echo(&mut self, role: Role) {
        let recent = &self.spans.drawn[self.spans.drawn.len().saturating_sub(ECHO_REACH)..];
        let (earlier, later) = recent.split_at(self.random.rng.below(recent.len()));
        let found = later.iter().chain(earlier).find(|span| span.role == role);
        if let Some(&Span { start, end, .. }) = found {
            self.script.load(&self.tape.values()[start..end], usize::MAX);
            (self.is_random, self.spans.echo_depth) = (false, Some(self.spans.open.len()));
        }
    }

    /// Draws values that are often equal, or differ in one choice.
    pub(crate) fn draw_related<const N: usize, G: Generator>(&mut self, generator: &G) -> [G::Value; N] {
        let mut last = 0..0;
        std::array::from_fn(|_| {
            let start = self.tape.length;
            let is_echo = self.is_random && !last.is_empty() && !self.random.rng.one_in(4);
            if is_echo {
                self.script.load(&self.tape.values()[last.clone()], usize::MAX);
                // 26 and 32 change the case of a letter.
                let (at, step) =
                    (self.random.rng.below(last.len()), self.random.rng.among(&[0, 0, 1, 1, 1, 2, 26, 32]));
                self.script.values[at] = self.script.values[at].saturating_add(step * self.random.rng.among(&[1, -1]));
                (self.is_random, self.spans.echo_depth) = (false, Some(usize::MAX));
            }
            let value = self.draw_from(generator);
            if is_echo {
                self.end_echo();
            }
            last = start..self.tape.length;
            value
        })
    }

    /// An echo may come from another generator of the same type. Where it does not fit, chance takes over.
    pub(super) fn end_echo(&mut self) -> bool {
        let was_echoing = self.spans.echo_depth.take().is_some();
        self.is_random |= was_echoing;
        was_echoing
    }

    pub(super) fn close(&mut self) {
        let Some((at, role)) = self.spans.open.pop() else { return };
        if self.is_recording {
            self.record.spans[at].end = self.tape.length;
            if let Some(Fence { span, end }) = self.spans.fence
                && span == at
            {
                (self.script.next, self.script.end) = (end, self.script.values.len());
            }
            return;
        }
        if self.spans.echo_depth == Some(self.spans.open.len()) {
            self.end_echo();
        }
        self.spans.drawn.push(Span { start: at, end: self.tape.length, role, parent: None });
        self.spans.are_tracked = self.spans.drawn.len() < MOST_TRACKED || self.spans.echo_depth.is_some();
    }
}
