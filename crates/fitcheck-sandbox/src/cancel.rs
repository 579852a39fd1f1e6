//! Cancellation: stops every running job and call, without ending this process.
//!
//! Cancellation is global to the process. It lasts from [`cancel_all`] until [`reset`]. In that time, whatever would
//! start a process or wait for a job fails with [`Cancelled`]. A job that was cut short never gives an
//! [`Outcome`](crate::Outcome), because its end would look like a failing test.

use std::fmt;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::interrupt::was_interrupted;

static IS_CANCELLED: AtomicBool = AtomicBool::new(false);
/// Everything that [`cancel_all`] must stop. An entry is dead once its owner has dropped it.
static RUNNING: Mutex<Vec<Weak<Entry<dyn Cancellable>>>> = Mutex::new(Vec::new());

/// The error of work that [`cancel_all`] stopped, or kept from starting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the run was cancelled")
    }
}

impl std::error::Error for Cancelled {}

/// Kills every running job and call, and has each supervisor undo its jobs' changes. Any thread may call this.
///
/// This function does not wait. A thread that is waiting for a job gets [`Cancelled`] once the job's processes are
/// gone and its changes are undone.
pub fn cancel_all() {
    // The flag comes first: what is registered after the list is read then sees the flag, and stops itself.
    IS_CANCELLED.store(true, Ordering::SeqCst);
    for entry in running() {
        entry.cancel();
    }
}

/// Whether [`cancel_all`] was called since the last [`reset`], or a signal has interrupted the process.
pub fn is_cancelled() -> bool {
    IS_CANCELLED.load(Ordering::SeqCst) || was_interrupted()
}

/// Lets new supervisors and call processes start again. Those that were cancelled may stay dead.
///
/// An interruption by a signal cannot be reset, since the process is about to end.
pub fn reset() {
    IS_CANCELLED.store(false, Ordering::SeqCst);
}

/// Fails if work is cancelled.
pub fn check() -> Result<(), Cancelled> {
    if is_cancelled() { Err(Cancelled) } else { Ok(()) }
}

/// Waits until everything that [`cancel_all`] has stopped is gone.
pub(crate) fn wait_for_all() {
    for entry in running() {
        entry.value.wait_until_gone();
    }
}

fn running() -> Vec<Arc<Entry<dyn Cancellable>>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner).iter().filter_map(Weak::upgrade).collect()
}

/// Processes that another thread can stop.
pub(crate) trait Cancellable: Send + Sync {
    /// Makes the processes end soon, without waiting for them.
    fn stop(&self);

    /// Waits for the processes to end after [`Self::stop`].
    fn wait_until_gone(&self);
}

struct Entry<T: ?Sized> {
    /// Unlike the global flag, this flag outlasts a [`reset`]. The owner may wake up only after the reset.
    was_cancelled: AtomicBool,
    value: T,
}

impl Entry<dyn Cancellable> {
    fn cancel(&self) {
        self.was_cancelled.store(true, Ordering::SeqCst);
        self.value.stop();
    }
}

/// A value that [`cancel_all`] stops, for as long as the value lives.
pub(crate) struct Registered<T>(Arc<Entry<T>>);

impl<T: Cancellable + 'static> Registered<T> {
    /// If work is cancelled already, `value` is stopped at once.
    pub fn new(value: T) -> Self {
        let entry = Arc::new(Entry { was_cancelled: AtomicBool::new(false), value });
        let listed: Arc<Entry<dyn Cancellable>> = entry.clone();
        {
            let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
            running.retain(|other| other.strong_count() > 0);
            running.push(Arc::downgrade(&listed));
        }
        if is_cancelled() {
            listed.cancel();
        }
        Self(entry)
    }

    /// Fails if work is cancelled, or if this value was ever stopped. Before it fails, it waits for the processes to
    /// end.
    pub fn check(&self) -> Result<(), Cancelled> {
        if !is_cancelled() && !self.0.was_cancelled.load(Ordering::SeqCst) {
            return Ok(());
        }
        // The global flag is set a moment before `cancel_all` comes to this value.
        self.0.was_cancelled.store(true, Ordering::SeqCst);
        self.stop();
        self.wait_until_gone();
        Err(Cancelled)
    }
}

impl<T> Deref for Registered<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.value
    }
}
