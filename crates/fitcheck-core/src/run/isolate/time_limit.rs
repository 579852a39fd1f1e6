//! How long the parent waits for a case.
//!
//! Shrinking a hang meets many more hangs, and waiting the full time for each would take too long. So the limit
//! drops after the first hang.

use std::time::Duration;

/// After a hang, a case's limit is this plus twice the time of the slowest case that ended.
const SHORTEST_LIMIT: Duration = Duration::from_millis(200);

pub struct TimeLimit {
    pub full: Duration,
    slowest: Duration,
    has_hung: bool,
}

impl TimeLimit {
    pub fn new(full: Duration) -> Self {
        Self { full, slowest: Duration::ZERO, has_hung: false }
    }

    pub fn current(&self) -> Duration {
        if self.has_hung { self.full.min(SHORTEST_LIMIT + 2 * self.slowest) } else { self.full }
    }

    pub fn note_hang(&mut self) {
        self.has_hung = true;
    }

    pub fn note_end(&mut self, after: Duration) {
        self.slowest = self.slowest.max(after);
    }

    /// Goes back to the full limit, until the next hang.
    pub fn restore(&mut self) {
        self.has_hung = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_hang_the_wait_follows_the_slowest_case() {
        let ended = |milliseconds| move |limit: &mut TimeLimit| limit.note_end(Duration::from_millis(milliseconds));
        let events: [&dyn Fn(&mut TimeLimit); 7] = [
            &ended(50),
            &TimeLimit::note_hang,
            &ended(10),
            &ended(300),
            &TimeLimit::restore,
            &TimeLimit::note_hang,
            &ended(900),
        ];
        let mut limit = TimeLimit::new(Duration::from_secs(1));
        let limits = events.map(|event| {
            event(&mut limit);
            limit.current().as_millis()
        });
        assert_eq!(limits, [1000, 300, 300, 800, 1000, 800, 1000]);
    }
}
