//! The parts of the caller that differ between systems.

use std::fs::File;

/// Takes the command's socket away from standard input, so that the tested code reads nothing there. Returns the
/// socket twice: for requests, and for answers.
///
/// This function also removes Rust's handler for stack overflows. An overflow then looks like any other bad access.
#[cfg(unix)]
pub fn take_channel() -> (&'static File, &'static File) {
    use std::os::fd::FromRawFd;

    use crate::wire::CHANNEL_FD;

    unsafe extern "C" {
        fn dup2(old: i32, new: i32) -> i32;
        fn signal(number: i32, handler: usize) -> usize;
    }
    const SIGSEGV: i32 = 11;
    const SIG_DFL: usize = 0;
    // SAFETY: these calls take no pointers, and nothing else uses so high a descriptor.
    unsafe {
        dup2(0, CHANNEL_FD);
        // Standard output is `/dev/null`.
        dup2(1, 0);
        signal(SIGSEGV, SIG_DFL);
        let socket = &*Box::leak(Box::new(File::from_raw_fd(CHANNEL_FD)));
        (socket, socket)
    }
}

/// Takes the command's pipes away from standard input and output. The tested code then reads nothing, and what it
/// prints is dropped. Returns the pipe for requests, and the pipe for answers.
#[cfg(windows)]
pub fn take_channel() -> (File, File) {
    use std::os::windows::io::{FromRawHandle, RawHandle};
    unsafe extern "system" {
        fn GetStdHandle(which: i32) -> RawHandle;
        fn SetStdHandle(which: i32, handle: RawHandle) -> i32;
    }
    const STD_INPUT_HANDLE: i32 = -10;
    const STD_OUTPUT_HANDLE: i32 = -11;
    // SAFETY: nothing else has these handles once they are no longer the standard ones.
    let take = |which| unsafe {
        let file = File::from_raw_handle(GetStdHandle(which));
        SetStdHandle(which, std::ptr::null_mut());
        file
    };
    (take(STD_INPUT_HANDLE), take(STD_OUTPUT_HANDLE))
}

/// Puts this thread, and every thread that it starts, under the command's seccomp filter. Also has this process killed
/// when the command ends. Returns whether all of that worked.
#[cfg(target_os = "linux")]
pub fn confine(filter: &[u8]) -> bool {
    unsafe extern "C" {
        fn prctl(option: i32, ...) -> i32;
    }
    /// The kernel's `struct sock_fprog`.
    #[repr(C)]
    struct Program {
        instruction_count: u16,
        instructions: *const u8,
    }
    const PR_SET_PDEATHSIG: i32 = 1;
    const PR_SET_SECCOMP: i32 = 22;
    const PR_SET_NO_NEW_PRIVS: i32 = 38;
    const SIGKILL: usize = 9;
    const SECCOMP_MODE_FILTER: usize = 2;
    const INSTRUCTION_BYTES: usize = 8;

    let program =
        Program { instruction_count: (filter.len() / INSTRUCTION_BYTES) as u16, instructions: filter.as_ptr() };
    // SAFETY: the kernel only copies the program, which is as long as its count says.
    unsafe {
        prctl(PR_SET_PDEATHSIG, SIGKILL) == 0
            && prctl(PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) == 0
            && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0
    }
}

#[cfg(not(target_os = "linux"))]
pub fn confine(_filter: &[u8]) -> bool {
    false
}
