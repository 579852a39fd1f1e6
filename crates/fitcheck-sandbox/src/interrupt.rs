//! Ctrl-C, and the other signals that ask this process to end.
//!
//! The first signal cancels all work (see [`crate::cancel`]). The main thread then has five seconds to save its
//! results, print a summary and call [`exit_if_interrupted`]. After that time, or on a second signal, the process
//! cleans up and ends without the main thread's help.
//!
//! Signals are handled from the creation of the first [`Scratch`](crate::Scratch). Before that there is nothing to
//! clean up, and a signal ends the process at once.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::cancel;
use crate::system::signals;

/// How long the main thread may take to end the process after a signal.
const GRACE_PERIOD: Duration = Duration::from_secs(5);
/// A signal that follows the first within this time is not a second request. For example, `timeout` sends its signal
/// both to its child and to the process group.
const ECHO_TIME: Duration = Duration::from_millis(100);

static HANDLER: Mutex<Handler> = Mutex::new(Handler { is_installed: false, next_key: 0, clean_ups: BTreeMap::new() });

struct Handler {
    is_installed: bool,
    next_key: u64,
    clean_ups: BTreeMap<u64, Box<dyn FnOnce() + Send>>,
}

fn handler() -> MutexGuard<'static, Handler> {
    HANDLER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether a signal has asked this process to end.
///
/// A terminal sends Ctrl-C to the whole foreground process group, so helpers such as `git` die of it too. An error that
/// comes up after an interruption is therefore not worth showing, and a result from such a helper is not worth keeping.
pub fn was_interrupted() -> bool {
    signals::has_arrived()
}

/// If a signal has arrived, cleans up and ends the process as that signal would have. `main` calls this last.
pub fn exit_if_interrupted() {
    if was_interrupted() {
        let _ = io::stdout().flush();
        clean_up_and_exit();
    }
}

/// A task that runs if a signal ends the process while this value lives. No job is running by then.
pub(crate) struct CleanUp {
    key: u64,
}

impl CleanUp {
    pub fn register(task: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let mut handler = handler();
        if !handler.is_installed {
            signals::install_handler()?;
            handler.is_installed = true;
        }
        let key = handler.next_key;
        handler.next_key += 1;
        handler.clean_ups.insert(key, Box::new(task));
        Ok(Self { key })
    }
}

impl Drop for CleanUp {
    fn drop(&mut self) {
        handler().clean_ups.remove(&self.key);
    }
}

/// Responds to one signal. Each signal needs a thread of its own, since this function sleeps through the grace period.
pub(crate) fn respond_to_signal() {
    static FIRST_SIGNAL: OnceLock<Instant> = OnceLock::new();
    if FIRST_SIGNAL.set(Instant::now()).is_ok() {
        cancel::cancel_all();
        std::thread::sleep(GRACE_PERIOD);
    } else if FIRST_SIGNAL.wait().elapsed() < ECHO_TIME {
        return;
    }
    clean_up_and_exit();
}

fn clean_up_and_exit() -> ! {
    // The lock is held to the end, so that no other thread ends the process in the middle of the clean-up.
    let mut handler = handler();
    cancel::cancel_all();
    cancel::wait_for_all();
    for task in std::mem::take(&mut handler.clean_ups).into_values() {
        task();
    }
    signals::exit_as_interrupted()
}
