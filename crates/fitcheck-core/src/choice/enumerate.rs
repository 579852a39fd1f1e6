//! Enumerates the script of every case, in order of size.
//!
//! Choices past the end of a script take their simplest value, so any prefix of a script is a whole case. Each case
//! leads to the next cases in two ways: its last scripted choice goes up by one rank, or one of the choices after
//! the script's end does. For two numbers, `[]` leads to `[1]` and `[0, 1]`, and `[1]` leads to `[2]` and `[1, 1]`.

use std::collections::VecDeque;
use std::rc::Rc;

use super::chars::enumerated_char;
use super::{Choice, Kind};

/// With this many cases waiting, a bounded search goes depth first, so that its memory stops growing.
const LONGEST_QUEUE: usize = 1 << 16;

/// The limit on which cases are enumerated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EnumerationLimit {
    None,
    /// A limit on a case's size. The size is the sum of each number's distance from its simplest value, 1 for each
    /// element, and 1 for each alternative other than the first.
    Size(u64),
    /// A separate limit on each number's distance, on each collection's length, and on nesting.
    Depth(u64),
}

/// A case that is yet to be run. Its script is `base[..position]`, followed by `choice`.
struct Waiting {
    /// The choices of the case that led to this one.
    base: Rc<[i128]>,
    position: usize,
    choice: Choice,
    size: u64,
}

pub struct Enumerator {
    bound: EnumerationLimit,
    /// The waiting cases of size `level`, and those of size `level + 1`. Raising a choice by one rank adds 0 or 1
    /// to the size, so two queues are enough to keep the order.
    queues: [VecDeque<Waiting>; 2],
    level: u64,
    /// The waiting cases that did not fit in the queues. They are run first.
    stack: Vec<Waiting>,
    current: Option<Waiting>,
    /// How many cases have been found, whether run or waiting.
    found: u64,
    /// Whether the bound has left out any case.
    pub is_cut: bool,
    /// A low estimate of the total number of cases.
    pub likely_total: u64,
}

impl Enumerator {
    /// The caller runs the first case, whose script is empty, and then calls [`Self::advance`].
    pub fn new(bound: EnumerationLimit) -> Self {
        Self {
            bound,
            queues: Default::default(),
            level: 0,
            stack: Vec::new(),
            current: None,
            found: 1,
            is_cut: false,
            likely_total: 1,
        }
    }

    /// Takes the choices that the last case made, and returns the next script, or `None` if every case has been
    /// run.
    pub fn advance(&mut self, choices: &[Choice]) -> Option<Vec<i128>> {
        let base: Rc<[i128]> = choices.iter().map(|choice| choice.value).collect();
        let (first_free, size) = self.current.as_ref().map_or((0, 0), |current| (current.position + 1, current.size));
        for (position, choice) in choices.iter().enumerate().skip(first_free).rev() {
            self.offer(&base, position, choice, size);
        }
        if let Some(Waiting { position, choice, .. }) =
            self.current.take().filter(|current| current.position < base.len())
        {
            self.offer(&base, position, &choice, size - size_of(&choice));
        }
        // Alternatives multiply the estimate only in the first case. Later, the current alternative may be the only
        // one with many values inside it.
        let multiplies =
            |choice: &&Choice| choice.kind.is_number() || first_free == 0 && matches!(choice.kind, Kind::Pick { .. });
        let numbers = choices.iter().filter(multiplies).map(Choice::count);
        let is_vast = choices.iter().any(|choice| {
            matches!(choice.kind, Kind::More { roomy: true, .. } | Kind::Pick { depth: 4.. } | Kind::Seed)
        });
        let total = if is_vast { u64::MAX } else { numbers.fold(1, u64::saturating_mul) };
        self.likely_total = self.likely_total.max(self.found).max(total);

        if self.stack.is_empty() && self.queues[0].is_empty() {
            self.queues.swap(0, 1);
            self.level += 1;
        }
        self.current = self.stack.pop().or_else(|| self.queues[0].pop_front());
        self.current.as_ref().map(|next| [&next.base[..next.position], &[next.choice.value]].concat())
    }

    /// Returns the size of the script that [`Self::advance`] last returned.
    pub fn size(&self) -> u64 {
        self.current.as_ref().map_or(0, |current| current.size)
    }

    /// Queues the case in which the choice at `position` is one rank above `before`, if that case is within the
    /// bound.
    fn offer(&mut self, base: &Rc<[i128]>, position: usize, before: &Choice, size_of_rest: u64) {
        let Some(choice) = successor(before) else { return };
        let size = size_of_rest + size_of(&choice);
        let fits = match self.bound {
            EnumerationLimit::None => true,
            EnumerationLimit::Size(most) => size <= most,
            EnumerationLimit::Depth(most) => depth_of(&choice) <= most,
        };
        self.is_cut |= !fits;
        if fits {
            self.found += 1;
            let waiting = Waiting { base: Rc::clone(base), position, choice, size };
            let is_full =
                self.bound != EnumerationLimit::None && self.queues[0].len() + self.queues[1].len() >= LONGEST_QUEUE;
            match self.queues.get_mut((size - self.level) as usize).filter(|_| !is_full) {
                Some(queue) => queue.push_back(waiting),
                None => self.stack.push(waiting),
            }
        }
    }
}

fn successor(choice: &Choice) -> Option<Choice> {
    let reordered = |choice: Choice| match choice.kind {
        Kind::Char => Choice { value: enumerated_char(choice.value), ..choice },
        _ => choice,
    };
    reordered(*choice).successor().map(reordered)
}

/// Returns what a choice adds to its case's size.
pub fn size_of(choice: &Choice) -> u64 {
    match choice.kind {
        Kind::Integer | Kind::Seed => choice.distance() as u64,
        Kind::Char => enumerated_char(choice.value) as u64,
        _ => (!choice.is_simplest()).into(),
    }
}

/// Returns the least bound on depth that allows a choice.
fn depth_of(choice: &Choice) -> u64 {
    match choice.kind {
        Kind::Integer | Kind::Char | Kind::Edge | Kind::Seed | Kind::Step => size_of(choice),
        Kind::Pick { depth } => depth.max(1).into(),
        Kind::More { count, depth, .. } => depth.max(count + 1).into(),
    }
}
