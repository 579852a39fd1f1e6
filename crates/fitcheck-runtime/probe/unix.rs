//! Finds and maps the shared memory on Unix.

use core::ffi::{c_char, c_int, c_void};
use core::ptr::NonNull;

use crate::shared_memory::{Header, MAGIC, MAX_SITES, MEMORY_FD, MEMORY_VARIABLE, memory_bytes_for};

unsafe extern "C" {
    fn _exit(status: c_int) -> !;
    fn getenv(name: *const c_char) -> *mut c_char;
    pub fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    pub fn close(fd: c_int) -> c_int;
    pub fn pread(fd: c_int, buffer: *mut c_void, length: usize, offset: isize) -> isize;
    fn mmap(
        address: *mut c_void,
        length: usize,
        protection: c_int,
        flags: c_int,
        fd: c_int,
        offset: isize,
    ) -> *mut c_void;
}

// These have the same values on every Unix.
const O_RDWR: c_int = 2;
const PROT_READ_WRITE: c_int = 3;
const MAP_SHARED: c_int = 1;

/// Ends the process without running any destructor or exit handler.
pub fn exit(status: c_int) -> ! {
    // SAFETY: `_exit` takes no pointers.
    unsafe { _exit(status) }
}

/// Maps the inherited file, or else the file that the variable names.
pub fn map_memory() -> Option<*const Header> {
    // SAFETY: the name ends in a zero byte, and `open` only gets what `getenv` found.
    map(MEMORY_FD).or_else(|| unsafe {
        let fd = open(NonNull::new(getenv(MEMORY_VARIABLE.as_ptr()))?.as_ptr(), O_RDWR);
        let header = map(fd);
        close(fd);
        header
    })
}

/// Maps the file, if it starts with [`MAGIC`]. The descriptor might belong to some other file.
fn map(fd: c_int) -> Option<*const Header> {
    let mut head = [0u64; 2];
    // SAFETY: `pread` fills no more than `head`, and the kernel chooses where the map goes.
    unsafe {
        let (16, [MAGIC, sites]) = (pread(fd, head.as_mut_ptr().cast(), 16, 0), head) else { return None };
        let length = memory_bytes_for((sites as usize).min(MAX_SITES));
        let mapped = mmap(core::ptr::null_mut(), length, PROT_READ_WRITE, MAP_SHARED, fd, 0);
        (mapped as isize != -1).then_some(mapped.cast())
    }
}
