//! Receives Ctrl-C and the other console events. [`crate::interrupt`] decides what to do about them.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;

use super::checked;
use crate::interrupt::respond_to_signal;

static HAS_ARRIVED: AtomicBool = AtomicBool::new(false);

pub fn install_handler() -> io::Result<()> {
    extern "system" fn handle(_event: u32) -> i32 {
        const HANDLED: i32 = 1;
        HAS_ARRIVED.store(true, Ordering::SeqCst);
        respond_to_signal();
        HANDLED
    }
    // SAFETY: the handler is a plain function, which the system runs on a new thread for each event.
    checked(unsafe { SetConsoleCtrlHandler(Some(handle), 1) })
}

pub fn has_arrived() -> bool {
    HAS_ARRIVED.load(Ordering::SeqCst)
}

/// Exits with the code that the system's own handler would have used.
pub fn exit_as_interrupted() -> ! {
    std::process::exit(STATUS_CONTROL_C_EXIT)
}
