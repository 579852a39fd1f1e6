//! Opens the files in a test's private temporary folder without waiting for the supervisor.
//!
//! The supervisor pauses each `open` in order to rule on its path, which takes several times as long as the call itself.
//! It would allow any path in the private folder. So the probe defines `open64`, which `std` calls, and opens such a path
//! in a way that the supervisor does not pause. The kernel is told to follow no link, so the call cannot leave the folder.

use core::ffi::{CStr, c_char, c_int, c_long, c_uint, c_void};
use core::sync::atomic::Ordering::Relaxed;

use crate::HEADER;
use crate::overrides::{Original, define_weak};
use crate::shared_memory::UNWATCHED_OPEN_BYTES;

unsafe extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
    fn __errno_location() -> *mut c_int;
}

type Open = unsafe extern "C" fn(*const c_char, c_int, ...) -> c_int;

const SYS_OPENAT: c_long = if cfg!(target_arch = "x86_64") { 257 } else { 56 };
const SYS_OPENAT2: c_long = 437;
const AT_FDCWD: c_long = -100;
const O_CREAT: c_int = 0o100;
/// With this flag the mode counts although `O_CREAT` is not set.
const O_TMPFILE: c_int = 0o20000000;
const RESOLVE_NO_SYMLINKS: u64 = 4;
/// `ENOENT` and `EEXIST`. Any other error may come from `openat2` being stricter than `open`, or missing.
const ERRORS_OF_ANY_OPEN: [c_int; 2] = [2, 17];

static ORIGINAL: Original = Original::named(c"open64");

define_weak!("open64", open);

unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    // SAFETY: the arguments go on to the function that the caller meant, or to a system call that takes the same ones.
    // `how` is an `open_how`, followed by the zeros that the kernel wants after a struct's known fields.
    unsafe {
        if !path.is_null() && is_private(CStr::from_ptr(path).to_bytes()) {
            let mut how = [0u64; UNWATCHED_OPEN_BYTES / 8];
            how[0] = flags as u64;
            how[1] = if flags & (O_CREAT | O_TMPFILE) == 0 { 0 } else { mode.into() };
            how[2] = RESOLVE_NO_SYMLINKS;
            let result = syscall(SYS_OPENAT2, AT_FDCWD, path, how.as_ptr(), UNWATCHED_OPEN_BYTES) as c_int;
            if result >= 0 || ERRORS_OF_ANY_OPEN.contains(&*__errno_location()) {
                return result;
            }
        }
        match core::mem::transmute::<*mut c_void, Option<Open>>(ORIGINAL.address()) {
            Some(original) => original(path, flags, mode),
            None => syscall(SYS_OPENAT, AT_FDCWD, path, c_long::from(flags), c_long::from(mode)) as c_int,
        }
    }
}

/// Whether a path is in the private folder, provided that it leads through no link.
fn is_private(path: &[u8]) -> bool {
    // SAFETY: `HEADER` is always valid.
    let folder = unsafe { &(*HEADER).private_folder };
    let length = folder.iter().take_while(|byte| byte.load(Relaxed) != 0).count();
    length > 0
        && path.len() > length
        && folder[..length].iter().zip(path).all(|(ours, &theirs)| ours.load(Relaxed) == theirs)
        && !path.split(|&byte| byte == b'/').any(|name| name == b"..")
}
