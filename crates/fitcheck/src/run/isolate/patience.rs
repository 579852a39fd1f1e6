//! How long the parent waits for a case. Shrinking a hang meets many more, so it cannot wait in full for each.

use std::time::Duration;

/// Once a case has hung, others get only this beyond twice the slowest that ended.
const SHORTEST_LIMIT: Duration = Duration::from_millis(200);

pub struct Patience {
    pub full: Duration,
    slowest: Duration,
    has_hung: bool,
}

impl Patience {
    pub fn new(full: Duration) -> Self {
        Self { full, slowest: Duration::ZERO, has_hung: false }
    }

    pub fn limit(&self) -> Duration {
        if self.has_hung { self.full.min(SHORTEST_LIMIT + 2 * self.slowest) } else { self.full }
    }

    pub fn note_hang(&mut self) {
        self.has_hung = true;
    }

    pub fn note_end(&mut self, after: Duration) {
        self.slowest = self.slowest.max(after);
    }

    pub fn restore(&mut self) {
        self.has_hung = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_hang_the_wait_follows_the_slowest_case() {
        let ended = |milliseconds| move |it: &mut Patience| it.note_end(Duration::from_millis(milliseconds));
        let events: [&dyn Fn(&mut Patience); 7] = [
            &ended(50),
            &Patience::note_hang,
            &ended(10),
            &ended(300),
            &Patience::restore,
            &Patience::note_hang,
            &ended(900),
        ];
        let mut patience = Patience::new(Duration::from_secs(1));
        let limits = events.map(|event| {
            event(&mut patience);
            patience.limit().as_millis()
        });
        assert_eq!(limits, [1000, 300, 300, 800, 1000, 800, 1000]);
    }
}
