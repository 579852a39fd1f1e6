//! Process groups. On Unix each child leads its own group, so that any processes which its cases start can be ended
//! with it.

#![allow(unsafe_code, reason = "the standard library cannot signal a group")]

use std::process::Command;

#[cfg(unix)]
pub fn lead(command: &mut Command) {
    std::os::unix::process::CommandExt::process_group(command, 0);
}

#[cfg(unix)]
pub fn kill(leader: u32) {
    use std::ffi::c_int;

    const SIGKILL: c_int = 9;
    unsafe extern "C" {
        fn kill(process: c_int, signal: c_int) -> c_int;
    }
    // `kill` gives 0 and -1 special meanings, and would signal other processes.
    if let Ok(leader @ 2..) = c_int::try_from(leader) {
        // SAFETY: `kill` takes only numbers, and touches no memory.
        unsafe { kill(-leader, SIGKILL) };
    }
}

#[cfg(not(unix))]
pub fn lead(_: &mut Command) {}

#[cfg(not(unix))]
pub fn kill(_: u32) {}
