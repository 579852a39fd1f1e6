//! Estimates how long the rest of the mutants will take.

use std::time::Duration;

/// The mutants of one kind: those with a switch, or those with a build of their own.
#[derive(Default)]
pub struct Workload {
    pub pending: usize,
    pub done: usize,
    /// The time that workers have spent on this kind so far, summed over the workers.
    pub spent: Duration,
}

#[derive(Default)]
pub struct TimeLeft {
    pub switched: Workload,
    pub own_builds: Workload,
    /// What an own build is taken to cost, until the first one is done.
    pub usual_build: Duration,
}

impl Workload {
    /// The workers' time for the pending mutants. `guess` is the time for one mutant, if none is done yet.
    fn time_to_come(&self, guess: Duration) -> Duration {
        let each = self.spent.checked_div(self.done as u32).unwrap_or(guess);
        each * self.pending as u32
    }
}

impl TimeLeft {
    /// `elapsed` is the time by the clock since the first mutant was started.
    pub fn after(&self, elapsed: Duration) -> Duration {
        let own_builds = self.own_builds.time_to_come(self.usual_build);
        let all = own_builds + self.switched.time_to_come(Duration::ZERO);
        let busy_workers = (self.switched.spent + self.own_builds.spent).div_duration_f64(elapsed).max(1.0);
        // One worker makes all the own builds, however many others there are.
        all.div_f64(busy_workers).max(own_builds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn switched_mutants_are_shared_among_the_workers_and_own_builds_are_not() {
        let switched = Workload { pending: 90, done: 10, spent: 2 * SECOND };
        let mut time_left = TimeLeft { switched, usual_build: 5 * SECOND, ..TimeLeft::default() };
        assert_eq!(time_left.after(SECOND), 9 * SECOND);
        time_left.own_builds.pending = 2;
        assert_eq!(time_left.after(SECOND), 14 * SECOND);
        time_left.own_builds.pending = 20;
        assert_eq!(time_left.after(SECOND), 100 * SECOND);
    }
}
