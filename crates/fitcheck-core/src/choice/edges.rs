//! Makes sure that a run tries every edge case given to `Generator::edges`.

use std::panic::Location;

/// Only a generator's first so many draws in a case go through its edge cases in turn. Later draws get an edge case
/// only by chance.
const MOST_DRAWS: usize = 8;
/// An edge case counts as tried once its case has been discarded this often, because the edge case is then probably
/// the cause.
const MOST_DISCARDS: usize = 16;

/// The progress of one draw through a generator's edge cases.
///
/// A generator has one `Turn` for its first draw in each case, another for its second draw, and so on.
struct Turn {
    /// The place of the call to `edges`, which identifies the generator.
    generator: &'static Location<'static>,
    /// How many edge cases this draw has tried.
    tried: usize,
    /// How often the current edge case has been in a discarded case.
    discards: usize,
    /// Whether the current case has made this draw.
    is_drawn: bool,
}

#[derive(Default)]
pub struct EdgeTurns {
    turns: Vec<Turn>,
    /// Whether the current case has made any of these draws.
    are_drawn: bool,
    /// Whether the current case was discarded. Its edge cases then do not count as tried.
    pub was_discarded: bool,
}

impl EdgeTurns {
    /// Returns the index of an edge case that this draw has not tried yet. The generator has `count` edge cases.
    pub fn untried(&mut self, generator: &'static Location<'static>, count: usize) -> Option<usize> {
        let earlier = self.turns.iter().filter(|turn| turn.generator == generator && turn.is_drawn).count();
        let free = self.turns.iter().position(|turn| turn.generator == generator && !turn.is_drawn);
        let at = match free {
            Some(at) => at,
            None if earlier < MOST_DRAWS => {
                self.turns.push(Turn { generator, tried: 0, discards: 0, is_drawn: false });
                self.turns.len() - 1
            }
            None => return None,
        };
        self.turns[at].is_drawn = true;
        self.are_drawn = true;
        // Two draws in one case get different edge cases, because the property may need them to differ.
        (self.turns[at].tried < count).then(|| (self.turns[at].tried + earlier) % count)
    }

    #[inline(always)]
    pub fn end_case(&mut self) {
        if self.are_drawn {
            for turn in self.turns.iter_mut().filter(|turn| turn.is_drawn) {
                if !self.was_discarded || turn.discards == MOST_DISCARDS {
                    turn.tried += 1;
                    turn.discards = 0;
                } else {
                    turn.discards += 1;
                }
                turn.is_drawn = false;
            }
        }
        self.are_drawn = false;
        self.was_discarded = false;
    }
}
