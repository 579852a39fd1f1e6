//! Sees to it that each of a generator's own edge cases is tried.

use std::panic::Location;

/// Later draws from one generator in one case get edge cases only by chance.
const MOST_DRAWS: usize = 8;
/// An edge case that is discarded this often is probably the reason.
const MOST_DISCARDS: usize = 16;

/// One for each generator's first draw in a case, one for its second, and so on.
struct Turn {
    generator: &'static Location<'static>,
    tried: usize,
    discards: usize,
    is_drawn: bool,
}

#[derive(Default)]
pub struct EdgeTurns {
    turns: Vec<Turn>,
    are_drawn: bool,
    /// An edge case has not been tried if its case was discarded.
    pub was_discarded: bool,
}

impl EdgeTurns {
    /// The index of an edge case that this draw has yet to try.
    pub fn untried(&mut self, generator: &'static Location<'static>, count: usize) -> Option<usize> {
        let earlier = self.turns.iter().filter(|turn| turn.generator == generator && turn.is_drawn).count();
        let free = self.turns.iter().position(|turn| turn.generator == generator && !turn.is_drawn);
        let at = free.or_else(|| {
            (earlier < MOST_DRAWS)
                .then(|| self.turns.push(Turn { generator, tried: 0, discards: 0, is_drawn: false }))?;
            Some(self.turns.len() - 1)
        })?;
        (self.turns[at].is_drawn, self.are_drawn) = (true, true);
        // Two draws in one case get different ones, in case they must differ.
        (self.turns[at].tried < count).then(|| (self.turns[at].tried + earlier) % count)
    }

    #[inline(always)]
    pub fn end_case(&mut self) {
        if self.are_drawn {
            for turn in self.turns.iter_mut().filter(|turn| turn.is_drawn) {
                let is_tried = !self.was_discarded || turn.discards == MOST_DISCARDS;
                (turn.tried, turn.discards) =
                    if is_tried { (turn.tried + 1, 0) } else { (turn.tried, turn.discards + 1) };
                turn.is_drawn = false;
            }
        }
        (self.are_drawn, self.was_discarded) = (false, false);
    }
}
