//! Records that the program asks for the date.
//!
//! Reading the clock takes no system call, so the sandbox cannot see it. The probe therefore defines `clock_gettime`
//! itself, and passes each call on to the C library.

use core::ffi::{c_char, c_int, c_long, c_void};
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

use crate::HEADER;

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    fn syscall(number: c_long, ...) -> c_long;
}

type ReadClock = unsafe extern "C" fn(c_int, *mut c_void) -> c_int;

const RTLD_NEXT: *mut c_void = usize::MAX as *mut c_void;
const SYS_CLOCK_GETTIME: c_long = if cfg!(target_arch = "x86_64") { 228 } else { 113 };
/// `CLOCK_REALTIME` and `CLOCK_REALTIME_COARSE`.
const DATE_CLOCKS: [c_int; 2] = [0, 5];

/// The C library's `clock_gettime`, or null before it is looked up.
static REAL: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

// The symbol is weak, so that a crate which simulates time can still define its own `clock_gettime`. On stable Rust,
// only assembly can define a weak symbol.
macro_rules! define_clock_gettime {
    ($jump:literal) => {
        core::arch::global_asm!(
            ".pushsection .text.clock_gettime,\"ax\",%progbits",
            ".weak clock_gettime",
            ".hidden clock_gettime",
            ".type clock_gettime,%function",
            ".p2align 2",
            "clock_gettime:",
            $jump,
            ".popsection",
            sym read_clock,
        );
    };
}
#[cfg(target_arch = "x86_64")]
define_clock_gettime!("jmp {}");
#[cfg(target_arch = "aarch64")]
define_clock_gettime!("b {}");

unsafe extern "C" fn read_clock(clock: c_int, time: *mut c_void) -> c_int {
    // SAFETY: `HEADER` is always valid, and the arguments go on to the function that the caller meant.
    unsafe {
        if DATE_CLOCKS.contains(&clock) {
            (*HEADER).read_date.store(1, Relaxed);
        }
        if REAL.load(Relaxed).is_null() {
            REAL.store(dlsym(RTLD_NEXT, c"clock_gettime".as_ptr()), Relaxed);
        }
        match core::mem::transmute::<*mut c_void, Option<ReadClock>>(REAL.load(Relaxed)) {
            Some(real) => real(clock, time),
            // A statically linked program has no second `clock_gettime` to look up.
            None => syscall(SYS_CLOCK_GETTIME, c_long::from(clock), time) as c_int,
        }
    }
}
