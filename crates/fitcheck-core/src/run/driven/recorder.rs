//! Keeps the latest case in a file that is mapped into memory. The command can then read it, however the process ends.

#![allow(unsafe_code, reason = "a system call for each case would halve the speed of the search")]

use std::fs::File;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The length of the file in words of 64 bits. See [`super::protocol::Unfinished`] for what they hold.
const WORDS: usize = 1 << 18;

#[derive(Clone, Copy)]
pub struct Recorder(&'static [AtomicU64]);

impl Recorder {
    /// Maps the file, for the rest of the process's life.
    #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
    pub fn of(file: &File) -> Option<Self> {
        use std::ffi::c_int;
        use std::os::fd::AsRawFd;

        const READ_AND_WRITE: c_int = 3;
        const SHARED: c_int = 1;
        unsafe extern "C" {
            fn mmap(at: usize, length: usize, access: c_int, flags: c_int, fd: c_int, offset: i64) -> *const AtomicU64;
        }
        file.set_len(8 * WORDS as u64).ok()?;
        // SAFETY: the system chooses a free place, which is aligned and is never unmapped. The file is as long as the mapping.
        unsafe {
            let start = mmap(0, 8 * WORDS, READ_AND_WRITE, SHARED, file.as_raw_fd(), 0);
            (start.addr() != usize::MAX).then(|| Self(std::slice::from_raw_parts(start, WORDS)))
        }
    }

    #[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
    pub fn of(_: &File) -> Option<Self> {
        None
    }

    /// Records a case. One that is too long for the file is recorded as unknown.
    pub fn record(self, choices: &[i128]) {
        let fits = 2 * choices.len() < WORDS;
        self.0[0].store(if fits { choices.len() as u64 + 1 } else { 0 }, Relaxed);
        for (pair, &choice) in self.0[1..].chunks_exact(2).zip(choices) {
            pair[0].store((choice as u64).to_le(), Relaxed);
            pair[1].store(((choice >> 64) as u64).to_le(), Relaxed);
        }
    }
}
