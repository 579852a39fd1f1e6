//! Receives the signals that ask this process to end. [`crate::interrupt`] decides what to do about them.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::interrupt::respond_to_signal;

const SIGNALS: [i32; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];

/// The number of the latest signal, or 0 if none has arrived.
static LATEST: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

pub fn install_handler() -> io::Result<()> {
    // The number is stored in the signal handler itself. The thread below might wake up only after another thread has
    // seen a child die of the same Ctrl-C.
    for signal in SIGNALS {
        signal_hook::flag::register_usize(signal, Arc::clone(&LATEST), signal as usize)?;
    }
    let mut signals = Signals::new(SIGNALS)?;
    std::thread::spawn(move || {
        for _ in signals.forever() {
            std::thread::spawn(respond_to_signal);
        }
    });
    Ok(())
}

pub fn has_arrived() -> bool {
    LATEST.load(Ordering::SeqCst) != 0
}

/// Dies of the signal, so that a shell that runs this program in a loop stops too.
pub fn exit_as_interrupted() -> ! {
    let signal = LATEST.load(Ordering::SeqCst) as i32;
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    std::process::exit(128 + signal)
}
