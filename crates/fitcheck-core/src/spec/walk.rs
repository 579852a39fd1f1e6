//! Goes through a generator's scripts in order of size, in a way that can be paused and resumed.

use crate::Source;
use crate::choice::{EnumerationLimit, Enumerator, LONGEST_OVERRUN, size_of};

/// A value's choices, with their size.
#[derive(Clone, Debug)]
pub struct SizedScript {
    pub choices: Box<[i128]>,
    pub size: u64,
    /// The size of the largest single choice.
    pub largest: u64,
}

pub struct Walk {
    enumerator: Enumerator,
    next: Option<Vec<i128>>,
    /// Whether a value made too many choices to enumerate. The walk cannot go on after that.
    is_stuck: bool,
}

impl Walk {
    pub fn new() -> Self {
        Self { enumerator: Enumerator::new(EnumerationLimit::None), next: Some(Vec::new()), is_stuck: false }
    }

    /// Starts the source on the next script. Returns false if there is none.
    pub fn start(&mut self, source: &mut Source) -> bool {
        match &self.next {
            Some(script) if !self.is_stuck => {
                source.start_script(script, None, script.len() + LONGEST_OVERRUN);
                true
            }
            _ => false,
        }
    }

    /// Moves on to the next script, and returns the one that just ran. The caller must call this after each run of
    /// the generator, even one that gave no value.
    pub fn finish(&mut self, source: &Source) -> SizedScript {
        let largest = source.record.choices.iter().map(size_of).max().unwrap_or(0);
        let script = SizedScript { choices: source.choices().into(), size: self.enumerator.size(), largest };
        self.is_stuck = source.choices().len() >= self.next.as_ref().map_or(0, Vec::len) + LONGEST_OVERRUN;
        if !self.is_stuck {
            self.next = self.enumerator.advance(&source.record.choices);
        }
        script
    }

    /// Returns the size below which every value has been seen. It is `u64::MAX` once all values have been seen.
    pub fn horizon(&self) -> u64 {
        if self.next.is_some() { self.enumerator.size() } else { u64::MAX }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Walks at most 9 scripts of a generator that makes this many choices of 0 or 1. Returns the number of
    /// scripts, and the horizon after them.
    fn walked(choices: usize) -> (usize, u64) {
        let mut walk = Walk::new();
        let mut source = Source::new(0);
        let mut count = 0;
        while count < 9 && walk.start(&mut source) {
            let sum: i128 = (0..choices).map(|_| source.integer(0, 1)).sum();
            assert_eq!(walk.finish(&source).largest, sum.min(1) as u64);
            count += 1;
        }
        (count, walk.horizon())
    }

    #[test]
    fn a_walk_ends_with_the_values_or_at_one_that_is_too_large() {
        assert_eq!(
            [0, 2, LONGEST_OVERRUN - 1, LONGEST_OVERRUN].map(walked),
            [(1, u64::MAX), (4, u64::MAX), (9, 1), (1, 0)]
        );
    }
}
