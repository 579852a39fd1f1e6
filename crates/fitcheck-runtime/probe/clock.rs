//! Records that the program asks for the date.
//!
//! Reading the clock takes no system call, so the sandbox cannot see it. The probe therefore defines `clock_gettime`
//! itself, and passes each call on to the C library.

use core::ffi::{c_int, c_long, c_void};
use core::sync::atomic::Ordering::Relaxed;

use crate::HEADER;
use crate::overrides::{Original, define_weak};

unsafe extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
}

type ReadClock = unsafe extern "C" fn(c_int, *mut c_void) -> c_int;

const SYS_CLOCK_GETTIME: c_long = if cfg!(target_arch = "x86_64") { 228 } else { 113 };
/// `CLOCK_REALTIME` and `CLOCK_REALTIME_COARSE`.
const DATE_CLOCKS: [c_int; 2] = [0, 5];

static ORIGINAL: Original = Original::named(c"clock_gettime");

define_weak!("clock_gettime", read_clock);

unsafe extern "C" fn read_clock(clock: c_int, time: *mut c_void) -> c_int {
    // SAFETY: `HEADER` is always valid, and the arguments go on to the function that the caller meant.
    unsafe {
        if DATE_CLOCKS.contains(&clock) {
            (*HEADER).read_date.store(1, Relaxed);
        }
        match core::mem::transmute::<*mut c_void, Option<ReadClock>>(ORIGINAL.address()) {
            Some(real) => real(clock, time),
            None => syscall(SYS_CLOCK_GETTIME, c_long::from(clock), time) as c_int,
        }
    }
}
