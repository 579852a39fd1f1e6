//! Keeps count of the running tests that need a core. A test that sleeps needs none, so another can start in its place.

use std::sync::{Mutex, MutexGuard, PoisonError};

use fitcheck_sandbox::{Activity, usable_memory};

/// Sleeping tests may hold one part in this many of the memory. Beyond that, they make no room for others.
const MEMORY_PER_SLEEPING_SHARE: u64 = 4;

pub struct Cores {
    count: usize,
    memory_for_sleepers: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    running: usize,
    asleep: usize,
    memory_of_sleepers: u64,
    /// How often a test has woken up and found every core taken, or a build has started.
    crowdings: u64,
    /// A build is going on. It may use every core.
    is_building: bool,
}

/// One running test's entry in the count. Dropping it takes the test off the count.
pub struct Seat<'a> {
    cores: &'a Cores,
    activity: Activity,
    /// The count of crowdings when the test started. It is `None` if the cores were crowded then.
    crowdings_at_start: Option<u64>,
}

impl Cores {
    pub fn new(count: usize) -> Self {
        Self { count, memory_for_sleepers: usable_memory() / MEMORY_PER_SLEEPING_SHARE, state: Mutex::default() }
    }

    /// How many tasks may be in progress now, whether they are awake or asleep.
    pub fn room(&self) -> usize {
        let state = self.state();
        if state.memory_of_sleepers > self.memory_for_sleepers { self.count } else { self.count + state.asleep }
    }

    /// Enters a test that is about to start.
    pub fn seat(&self) -> Seat<'_> {
        let mut state = self.state();
        state.running += 1;
        let is_crowded = state.running - state.asleep > self.count || state.is_building;
        Seat { cores: self, activity: Activity::Awake, crowdings_at_start: (!is_crowded).then_some(state.crowdings) }
    }

    /// Makes a build, and counts the cores as crowded meanwhile.
    pub fn crowded_by<T>(&self, build: impl FnOnce() -> T) -> T {
        {
            let mut state = self.state();
            state.crowdings += 1;
            state.is_building = true;
        }
        let result = build();
        self.state().is_building = false;
        result
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Seat<'_> {
    pub fn change(&mut self, activity: Activity) {
        let mut state = self.cores.state();
        state.forget(self.activity);
        self.activity = activity;
        match activity {
            Activity::Asleep { memory_bytes } => {
                state.asleep += 1;
                state.memory_of_sleepers += memory_bytes;
            }
            Activity::Awake if state.running - state.asleep > self.cores.count => state.crowdings += 1,
            Activity::Awake => {}
        }
    }

    /// Whether more tests than cores were awake, or a build went on, at some time while this test ran.
    pub fn was_crowded(&self) -> bool {
        self.crowdings_at_start != Some(self.cores.state().crowdings)
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut state = self.cores.state();
        state.forget(self.activity);
        state.running -= 1;
    }
}

impl State {
    /// Takes a test off the count of sleepers, if it was asleep.
    fn forget(&mut self, activity: Activity) {
        if let Activity::Asleep { memory_bytes } = activity {
            self.asleep -= 1;
            self.memory_of_sleepers -= memory_bytes;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sleeper_makes_room_and_crowds_the_others_if_it_wakes_up() {
        let cores = Cores::new(1);
        let mut sleeper = cores.seat();
        sleeper.change(Activity::Asleep { memory_bytes: 1 });
        assert_eq!(cores.room(), 2);
        let other = cores.seat();
        assert!(!other.was_crowded());
        sleeper.change(Activity::Awake);
        assert!(cores.room() == 1 && other.was_crowded() && sleeper.was_crowded());
        drop((sleeper, other));
        assert!(!cores.seat().was_crowded());
    }

    #[test]
    fn a_large_sleeper_makes_no_room() {
        let cores = Cores::new(2);
        let mut sleeper = cores.seat();
        sleeper.change(Activity::Asleep { memory_bytes: usable_memory() });
        assert_eq!(cores.room(), 2);
    }
}
