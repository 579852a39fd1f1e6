//! Decides which test is fuzzed next, and for how long.

use std::time::Duration;

const SHORTEST_TURN: Duration = Duration::from_millis(200);
const LONGEST_TURN: Duration = Duration::from_secs(3);

/// How much time one test has had.
#[derive(Clone, Copy, Default)]
pub struct Share {
    pub total: Duration,
    /// The time since the test last reached something new, with that of the turns which are under way.
    fruitless: Duration,
    pub is_over: bool,
}

impl Share {
    /// Starts a turn, and returns its length. A turn starts by running the whole corpus, so the turns grow to pay for that.
    pub fn start_turn(&mut self, time_left: Duration) -> Duration {
        let length = (self.total / 2).clamp(SHORTEST_TURN, LONGEST_TURN).min(time_left);
        self.total += length;
        self.fruitless += length;
        length
    }

    /// Notes that a turn has reached something new. The test then gets more of the time.
    pub fn reward(&mut self) {
        self.fruitless /= 4;
    }
}

/// Returns the position of the test that has gone the least time without a find.
pub fn next<'a>(shares: impl Iterator<Item = &'a Share>) -> Option<usize> {
    let open = shares.enumerate().filter(|(_, share)| !share.is_over);
    open.min_by_key(|(_, share)| share.fruitless).map(|(position, _)| position)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_goes_to_the_test_that_finds_things_and_no_test_starves() {
        let mut shares = [Share::default(), Share::default(), Share { is_over: true, ..Share::default() }];
        for _ in 0..40 {
            let position = next(shares.iter()).unwrap();
            shares[position].start_turn(Duration::MAX);
            if position == 1 {
                shares[position].reward();
            }
        }
        let [idle, fruitful, over] = shares.map(|share| share.total);
        assert!(fruitful > 10 * idle && idle > SHORTEST_TURN && over.is_zero());
    }
}
