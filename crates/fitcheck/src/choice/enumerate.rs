//! Every case in order of size.
//!
//! A script's missing choices are the simplest, so any prefix is a whole case. Each case leads to
//! those that raise its last choice by one rank, or one of the choices that it left out.

use std::collections::VecDeque;
use std::rc::Rc;

use super::{Choice, Kind};
use crate::generate::enumerated_char;

/// With more cases waiting than this, a bounded search goes depth first, so that memory stops growing.
const LONGEST_QUEUE: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    None,
    /// On the sum of: each number's distance from its simplest value, each element, and each
    /// alternative other than the first.
    Size(u64),
    /// On each number's distance, on each collection's length, and on nesting.
    Depth(u64),
}

struct Waiting {
    /// An earlier case, with which it shares the choices before `position`.
    base: Rc<[i128]>,
    position: usize,
    choice: Choice,
    size: u64,
}

pub struct Enumerator {
    bound: Bound,
    /// One rank more adds 0 or 1 to a size, so two queues keep the order: for `level`, and the next.
    queues: [VecDeque<Waiting>; 2],
    level: u64,
    stack: Vec<Waiting>,
    current: Option<Waiting>,
    found: u64,
    /// Cases that the bound left out.
    pub is_cut: bool,
    /// A low estimate of the number of cases in all.
    pub likely_total: u64,
}

impl Enumerator {
    /// The first case has an empty script.
    pub fn new(bound: Bound) -> Self {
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

    /// Takes the choices that the last script led to, and gives the next script.
    pub fn advance(&mut self, choices: &[Choice]) -> Option<Vec<i128>> {
        let base: Rc<[i128]> = choices.iter().map(|choice| choice.value).collect();
        let (first_free, size) = self.current.as_ref().map_or((0, 0), |it| (it.position + 1, it.size));
        for (position, choice) in choices.iter().enumerate().skip(first_free).rev() {
            self.offer(&base, position, choice, size);
        }
        if let Some(Waiting { position, choice, .. }) = self.current.take().filter(|it| it.position < base.len()) {
            self.offer(&base, position, &choice, size - size_of(&choice));
        }
        // An alternative that is not the first may be the only one with much inside it.
        let multiplies =
            |choice: &&Choice| choice.kind.is_number() || first_free == 0 && matches!(choice.kind, Kind::Pick { .. });
        let numbers = choices.iter().filter(multiplies).map(Choice::count);
        let is_vast =
            choices.iter().any(|it| matches!(it.kind, Kind::More { roomy: true, .. } | Kind::Pick { depth: 4.. }));
        let total = if is_vast { u64::MAX } else { numbers.fold(1, u64::saturating_mul) };
        self.likely_total = self.likely_total.max(self.found).max(total);

        if self.stack.is_empty() && self.queues[0].is_empty() {
            self.queues.swap(0, 1);
            self.level += 1;
        }
        self.current = self.stack.pop().or_else(|| self.queues[0].pop_front());
        self.current.as_ref().map(|next| [&next.base[..next.position], &[next.choice.value]].concat())
    }

    /// The size of the script last given.
    pub fn size(&self) -> u64 {
        self.current.as_ref().map_or(0, |current| current.size)
    }

    fn offer(&mut self, base: &Rc<[i128]>, position: usize, before: &Choice, size_of_rest: u64) {
        let Some(choice) = successor(before) else { return };
        let size = size_of_rest + size_of(&choice);
        let fits = match self.bound {
            Bound::None => true,
            Bound::Size(most) => size <= most,
            Bound::Depth(most) => depth_of(&choice) <= most,
        };
        self.is_cut |= !fits;
        if fits {
            self.found += 1;
            let waiting = Waiting { base: Rc::clone(base), position, choice, size };
            let is_full = self.bound != Bound::None && self.queues[0].len() + self.queues[1].len() >= LONGEST_QUEUE;
            match self.queues.get_mut((size - self.level) as usize).filter(|_| !is_full) {
                Some(queue) => queue.push_back(waiting),
                None => self.stack.push(waiting),
            }
        }
    }
}

fn successor(choice: &Choice) -> Option<Choice> {
    let reordered =
        |it: Choice| if matches!(it.kind, Kind::Char) { Choice { value: enumerated_char(it.value), ..it } } else { it };
    reordered(*choice).successor().map(reordered)
}

pub fn size_of(choice: &Choice) -> u64 {
    match choice.kind {
        Kind::Integer => choice.distance() as u64,
        Kind::Char => enumerated_char(choice.value) as u64,
        _ => (!choice.is_simplest()).into(),
    }
}

fn depth_of(choice: &Choice) -> u64 {
    match choice.kind {
        Kind::Integer | Kind::Char | Kind::Edge => size_of(choice),
        Kind::Pick { depth } => depth.max(1).into(),
        Kind::More { count, depth, .. } => depth.max(count + 1).into(),
    }
}
