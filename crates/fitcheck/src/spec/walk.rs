//! A generator's scripts in order of size, a few at a time.

use crate::Source;
use crate::choice::{Bound, Enumerator, LONGEST_OVERRUN, size_of};

/// Where a value stands in its generator's order.
#[derive(Clone, Debug)]
pub struct Rank {
    pub choices: Box<[i128]>,
    pub size: u64,
    /// The size of its largest choice.
    pub largest: u64,
}

pub struct Walk {
    enumerator: Enumerator,
    next: Option<Vec<i128>>,
    /// A value was too large to enumerate.
    is_stuck: bool,
}

impl Walk {
    pub fn new() -> Self {
        Self { enumerator: Enumerator::new(Bound::None), next: Some(Vec::new()), is_stuck: false }
    }

    /// Starts the source on the next script, if there is one.
    pub fn start(&mut self, source: &mut Source) -> bool {
        let script = self.next.as_ref().filter(|_| !self.is_stuck);
        script.map(|script| source.start_script(script, None, script.len() + LONGEST_OVERRUN)).is_some()
    }

    /// To be called once the generator has run, whether or not it gave a value.
    pub fn finish(&mut self, source: &Source) -> Rank {
        let largest = source.record.choices.iter().map(size_of).max().unwrap_or(0);
        let rank = Rank { choices: source.choices().into(), size: self.enumerator.size(), largest };
        self.is_stuck = source.choices().len() >= self.next.as_ref().map_or(0, Vec::len) + LONGEST_OVERRUN;
        if !self.is_stuck {
            self.next = self.enumerator.advance(&source.record.choices);
        }
        rank
    }

    /// Every value of a smaller size has been seen. It is `u64::MAX` once all have.
    pub fn horizon(&self) -> u64 {
        if self.next.is_some() { self.enumerator.size() } else { u64::MAX }
    }
}
