//! Lets one job at a time use fixed ports and fixed temporary files, while the jobs that use none go on.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, PoisonError};

#[derive(Default)]
pub struct FixedNames {
    turn: Mutex<()>,
    /// Goes up by one when a turn starts, and again when it ends. So it is odd during a turn.
    changes: AtomicU64,
}

impl FixedNames {
    /// Calls `run`, and tells whether another job may have used a fixed name meanwhile. With `takes_turn`, none does.
    pub fn during<T>(&self, takes_turn: bool, run: impl FnOnce() -> T) -> (T, bool) {
        if takes_turn {
            let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
            self.changes.fetch_add(1, SeqCst);
            let result = run();
            self.changes.fetch_add(1, SeqCst);
            return (result, false);
        }
        let before = self.changes.load(SeqCst);
        let result = run();
        (result, before % 2 == 1 || self.changes.load(SeqCst) != before)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_learns_of_a_turn_that_overlaps_with_it() {
        let names = FixedNames::default();
        assert!(names.during(true, || names.during(false, || ()).1).0);
        assert!(names.during(false, || names.during(true, || ())).1);
        assert!(!names.during(false, || ()).1);
    }
}
