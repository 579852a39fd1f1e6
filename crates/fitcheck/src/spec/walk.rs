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

#[cfg(test)]
mod tests {
    use super::*;

    /// The first scripts, and the horizon after them, if each value makes this many choices of 0 or 1.
    fn walked(choices: usize) -> (usize, u64) {
        let (mut walk, mut source, mut count) = (Walk::new(), Source::new(0), 0);
        while count < 9 && walk.start(&mut source) {
            let sum: i128 = (0..choices).map(|_| source.integer(0, 1)).sum();
            assert_eq!(walk.finish(&source).largest, sum.min(1) as u64);
            count += 1;
        }
        (count, walk.horizon())
    }

    #[test]
    fn it_ends_with_the_values_or_at_one_that_is_too_large() {
        assert_eq!(
            [0, 2, LONGEST_OVERRUN - 1, LONGEST_OVERRUN].map(walked),
            [(1, u64::MAX), (4, u64::MAX), (9, 1), (1, 0)]
        );
    }
}
