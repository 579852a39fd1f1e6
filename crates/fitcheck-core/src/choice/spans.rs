//! Tracks which choices make which value.
//!
//! A *span* is the run of choices that makes one value, collection or element. A scripted case records its spans
//! for the shrinker. A few random cases track spans too, in order to *echo* a value: to draw an earlier value again
//! by replaying its choices, which works for any type.

use super::{LONGEST_OVERRUN, Role, Source, Span};

/// Only this many of the latest values can be echoed.
const ECHO_REACH: usize = 24;
/// In a case that tracks spans, one value in this many tries to echo an earlier value.
const ECHO_ODDS: usize = 4;
/// After this many values, a random case stops tracking new ones.
const MOST_TRACKED: usize = 64;

/// A limit on how much of a script one span may read.
///
/// The span cannot read past `end`. The choices after the span are read from `end` on, even if the span took fewer.
/// So a shrink pass can change one value without shifting the choices of later values.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Fence {
    /// The span's index in the record.
    pub span: usize,
    pub end: usize,
}

#[derive(Default)]
pub struct Spans {
    pub are_tracked: bool,
    /// The spans that have started but not ended, innermost last. The number is the span's index in the record if
    /// the case is recorded, and otherwise the span's start on the tape.
    open: Vec<(usize, Role)>,
    fence: Option<Fence>,
    /// The spans that have ended in a random case. These are the values that can be echoed.
    drawn: Vec<Span>,
    /// How many spans were open when the current echo began, or `None` outside an echo.
    echo_depth: Option<usize>,
    redraw: Option<Redraw>,
}

/// The plan to draw the fenced value of a variation at random.
struct Redraw {
    size: usize,
    /// The script for the choices after that value.
    rest: Vec<i128>,
    is_under_way: bool,
}

impl Spans {
    #[inline(always)]
    pub fn restart(&mut self, are_tracked: bool, fence: Option<Fence>) {
        self.are_tracked = are_tracked;
        self.echo_depth = None;
        if are_tracked {
            self.open.clear();
            self.drawn.clear();
            self.fence = fence;
            self.redraw = None;
        }
    }

    pub fn is_echoing(&self) -> bool {
        self.echo_depth.is_some()
    }

    pub fn has_fence(&self) -> bool {
        self.fence.is_some()
    }

    pub fn plan_redraw(&mut self, size: usize, rest: &[i128]) {
        self.redraw = Some(Redraw { size, rest: rest.into(), is_under_way: false });
    }

    /// Forgets the spans that end after this position on the tape.
    pub fn forget_after(&mut self, mark: usize) {
        self.drawn.truncate(self.drawn.partition_point(|span| span.end <= mark));
    }
}

impl Source {
    /// Starts a span. In a random case, this may also start an echo.
    pub(crate) fn open_span(&mut self, role: Role) {
        let start = self.tape.length;
        if self.is_recording {
            let parent = if let [.., (parent, _)] = self.spans.open[..] { Some(parent) } else { None };
            self.spans.open.push((self.record.spans.len(), role));
            self.record.spans.push(Span { start, end: start, role, parent });
            if let (Some(redraw), Some(fence), Role::Value(_)) = (&mut self.spans.redraw, self.spans.fence, role) {
                if fence.span + 1 == self.record.spans.len() {
                    // No further span is tracked, so the next span to end is this one.
                    (redraw.is_under_way, self.is_random, self.size) = (true, true, redraw.size);
                    (self.is_recording, self.spans.are_tracked) = (false, false);
                }
            }
            return;
        }
        if self.is_random && self.random.rng.one_in(ECHO_ODDS) {
            self.try_echo(role);
        }
        self.spans.open.push((start, role));
    }

    /// Loads the choices of a recent value that has this role as the script, if there is such a value.
    fn try_echo(&mut self, role: Role) {
        let recent = &self.spans.drawn[self.spans.drawn.len().saturating_sub(ECHO_REACH)..];
        let (earlier, later) = recent.split_at(self.random.rng.below(recent.len()));
        let found = later.iter().chain(earlier).find(|span| span.role == role);
        if let Some(&Span { start, end, .. }) = found {
            self.script.load(&self.tape.values()[start..end], usize::MAX);
            self.is_random = false;
            self.spans.echo_depth = Some(self.spans.open.len());
        }
    }

    /// Calls `draw` `N` times. Each value after the first often echoes the one before, exactly or with one choice
    /// changed.
    pub(crate) fn draw_related<const N: usize, T>(&mut self, draw: impl Fn(&mut Self) -> T) -> [T; N] {
        let mut last = 0..0;
        std::array::from_fn(|_| {
            let start = self.tape.length;
            let is_echo = self.is_random && !last.is_empty() && !self.random.rng.one_in(4);
            if is_echo {
                self.script.load(&self.tape.values()[last.clone()], usize::MAX);
                let at = self.random.rng.below(last.len());
                // A step of 26 or 32 changes the case of a letter.
                let step = self.random.rng.among(&[0, 0, 1, 1, 1, 2, 26, 32]);
                self.script.values[at] = self.script.values[at].saturating_add(step * self.random.rng.among(&[1, -1]));
                self.is_random = false;
                // No span is this deep, so only the call of `end_echo` below, or the script's end, stops the echo.
                self.spans.echo_depth = Some(usize::MAX);
            }
            let value = draw(self);
            if is_echo {
                self.end_echo();
            }
            last = start..self.tape.length;
            value
        })
    }

    /// Returns to random choices if an echo is under way, and says whether one was.
    ///
    /// The echoed choices may come from another generator of the same type. If they run out or are refused, the
    /// rest of the value is random.
    pub(super) fn end_echo(&mut self) -> bool {
        let was_echoing = self.spans.echo_depth.take().is_some();
        self.is_random |= was_echoing;
        was_echoing
    }

    /// Ends the innermost open span.
    pub(crate) fn close_span(&mut self) {
        let Some((at, role)) = self.spans.open.pop() else { return };
        if self.is_recording {
            self.record.spans[at].end = self.tape.length;
            match self.spans.fence {
                Some(Fence { span, end }) if span == at => {
                    (self.script.next, self.script.end) = (end, self.script.values.len())
                }
                _ => {}
            }
            return;
        }
        if let Some(Redraw { rest, .. }) = self.spans.redraw.take_if(|redraw| redraw.is_under_way) {
            self.script.load(&rest, self.tape.length + rest.len() + LONGEST_OVERRUN);
            (self.is_random, self.size) = (false, 0);
            self.spans.open.clear();
            return;
        }
        if self.spans.echo_depth == Some(self.spans.open.len()) {
            self.end_echo();
        }
        self.spans.drawn.push(Span { start: at, end: self.tape.length, role, parent: None });
        self.spans.are_tracked = self.spans.drawn.len() < MOST_TRACKED || self.spans.echo_depth.is_some();
    }
}
