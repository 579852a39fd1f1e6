//! Keeps count of the running tests that need a core. A test that sleeps needs none, so another can start in its place.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use fitcheck_sandbox::{Activity, usable_memory};

/// Sleeping tests may hold one part in this many of the memory. Beyond that, they make no room for others.
const MEMORY_PER_SLEEPING_SHARE: u64 = 4;

pub struct Cores {
    count: usize,
    memory_for_sleepers: u64,
    state: Mutex<State>,
    /// Tells the tests that wait for a seat that the state has changed.
    changes: Condvar,
}

/// The tests beside which a test may run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    Any,
    /// The test waits for a free core, and no test with [`Company::Any`] starts until it has ended. It does not
    /// wait for a build, since the build may be waiting for the test's turn to end.
    Sleepers,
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
    /// The tests that wait for a seat among sleepers, or have one.
    wanting_quiet: usize,
}

/// One running test's entry in the count. Dropping it takes the test off the count.
pub struct Seat<'a> {
    cores: &'a Cores,
    company: Company,
    activity: Activity,
    /// The count of crowdings when the test started. It is `None` if the cores were crowded then.
    crowdings_at_start: Option<u64>,
}

impl Cores {
    pub fn new(count: usize) -> Self {
        let memory_for_sleepers = usable_memory() / MEMORY_PER_SLEEPING_SHARE;
        Self { count, memory_for_sleepers, state: Mutex::default(), changes: Condvar::new() }
    }

    /// How many tasks may be in progress now, whether they are awake or asleep.
    pub fn room(&self) -> usize {
        let state = self.state();
        if state.memory_of_sleepers > self.memory_for_sleepers { self.count } else { self.count + state.asleep }
    }

    /// Enters a test that is about to start, once it can have the company that it wants.
    pub fn seat(&self, company: Company) -> Seat<'_> {
        let mut state = self.state();
        state.wanting_quiet += usize::from(company == Company::Sleepers);
        let must_wait = |state: &mut State| match company {
            Company::Any => state.wanting_quiet > 0,
            Company::Sleepers => state.running - state.asleep >= self.count,
        };
        let mut state = self.changes.wait_while(state, must_wait).unwrap_or_else(PoisonError::into_inner);
        state.running += 1;
        let is_crowded = state.running - state.asleep > self.count || state.is_building;
        let crowdings_at_start = (!is_crowded).then_some(state.crowdings);
        Seat { cores: self, company, activity: Activity::Awake, crowdings_at_start }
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
                self.cores.changes.notify_all();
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
        state.wanting_quiet -= usize::from(self.company == Company::Sleepers);
        self.cores.changes.notify_all();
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
        let mut sleeper = cores.seat(Company::Any);
        sleeper.change(Activity::Asleep { memory_bytes: 1 });
        assert_eq!(cores.room(), 2);
        let other = cores.seat(Company::Any);
        assert!(!other.was_crowded());
        sleeper.change(Activity::Awake);
        assert!(cores.room() == 1 && other.was_crowded() && sleeper.was_crowded());
        drop((sleeper, other));
        assert!(!cores.seat(Company::Any).was_crowded());
    }

    #[test]
    fn a_test_that_wants_quiet_waits_until_the_others_are_asleep() {
        let cores = Cores::new(1);
        let mut other = cores.seat(Company::Any);
        std::thread::scope(|scope| {
            let quiet = scope.spawn(|| cores.seat(Company::Sleepers).was_crowded());
            while cores.state().wanting_quiet == 0 {
                std::thread::yield_now();
            }
            assert_eq!(cores.state().running, 1);
            other.change(Activity::Asleep { memory_bytes: 1 });
            assert!(!quiet.join().unwrap());
        });
    }

    #[test]
    fn a_large_sleeper_makes_no_room() {
        let cores = Cores::new(2);
        let mut sleeper = cores.seat(Company::Any);
        sleeper.change(Activity::Asleep { memory_bytes: usable_memory() });
        assert_eq!(cores.room(), 2);
    }
}
