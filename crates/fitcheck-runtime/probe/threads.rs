//! Tells whether a loop that seems endless may be waiting for another thread.

use crate::system::{close, open, pread};

const O_RDONLY: core::ffi::c_int = 0;
/// The position of the number of threads in `/proc/self/stat`, counted from the main thread's state.
const THREADS_FIELD: usize = 17;

/// Whether this process has a thread beside the calling one, apart from a main thread that is asleep. A test harness's
/// main thread sleeps until the test ends.
pub fn has_other_threads() -> bool {
    let mut buffer = [0u8; 1024];
    // SAFETY: the path ends in a zero byte, and `pread` fills no more than `buffer`.
    unsafe {
        let fd = open(c"/proc/self/stat".as_ptr(), O_RDONLY);
        pread(fd, buffer.as_mut_ptr().cast(), buffer.len(), 0);
        close(fd);
    }
    // The fields follow the program's name, which stands in brackets and may hold any character.
    let after_name = buffer.rsplit(|&byte| byte == b')').next().unwrap_or_default();
    let field = |position: usize| after_name.split(|&byte| byte == b' ').nth(position + 1);
    match field(THREADS_FIELD) {
        None | Some(b"1") => false,
        Some(b"2") => field(0) != Some(b"S"),
        Some(_) => true,
    }
}
