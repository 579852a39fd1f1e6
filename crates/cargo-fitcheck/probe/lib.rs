//! The probe: the few lines that are linked into the tested crate.
//!
//! It has no `std`, which would clash with a `#[panic_handler]` and would add methods to a
//! `no_std` crate's floats. Without a board, as in a build script, it does nothing.

#![no_std]

use core::ffi::{c_char, c_int, c_void};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU64};

include!("board.rs");

pub use core::array::from_ref as place;
/// Leaves its argument in rustc's dependency file, but only where the code around it is compiled.
pub use core::option_env as compiled;

/// Woven code reads this directly, because a call at every site is slow without optimisation.
pub static mut ARMED: [bool; MAX_SITES] = [false; MAX_SITES];

static IDLE: Board = Board {
    magic: AtomicU64::new(0),
    site_count: AtomicU64::new(0),
    site: AtomicU64::new(0),
    choice: AtomicU64::new(0),
    watched: AtomicU64::new(0),
    step_limit: AtomicU64::new(u64::MAX),
    steps: AtomicU64::new(0),
    stopped: AtomicU64::new(0),
};
static mut BOARD: *const Board = &IDLE;
static mut SITES: usize = 0;

/// Records that an armed site is reached, and returns the mutant to run there, or 0.
#[inline(never)]
pub fn visit(site: usize) -> u32 {
    // SAFETY: only `attach` arms sites, and only those that its board has a byte for. Threads
    // that race to disarm a site all write the same value.
    unsafe {
        mark(site);
        let choice = (*BOARD).choice.load(Relaxed);
        if choice == 0 {
            ARMED[site % MAX_SITES] = false;
        }
        choice as u32
    }
}

/// # Safety
///
/// The board must have this site.
unsafe fn mark(site: usize) {
    // SAFETY: the bytes follow the values.
    unsafe { (*BOARD.add(1).cast::<Values>().add(SITES).cast::<AtomicU8>().add(site)).store(1, Relaxed) }
}

/// Adds a value to an armed site's digest.
pub fn watch<T>(site: usize, value: &T) {
    digest(site, (&raw const *value).cast(), size_of::<T>(), core::any::type_name::<T>());
}

#[inline(never)]
fn digest(site: usize, value: *const u8, size: usize, type_name: &str) {
    let is_number = matches!(type_name.as_bytes(), [b'i' | b'u' | b'f', digits @ ..] if digits == b"size"
        || !digits.is_empty() && digits.iter().all(u8::is_ascii_digit));
    // SAFETY: the site is armed, as in `visit`. The types that are read as bytes have no padding.
    unsafe {
        let bytes = match type_name {
            "&str" => Some((*value.cast::<&str>()).as_bytes()),
            _ if is_number || matches!(type_name, "bool" | "char") => Some(core::slice::from_raw_parts(value, size)),
            _ => None,
        };
        mark(site);
        let Values { digest, count } = &*BOARD.add(1).cast::<Values>().add(site);
        let mix = |hash: u64, &byte: &u8| (hash.rotate_left(23) ^ u64::from(byte)).wrapping_mul(DIGEST_BASE);
        let hash = bytes.unwrap_or_default().iter().fold(DIGEST_BASE, mix);
        digest.store(digest.load(Relaxed).wrapping_mul(DIGEST_BASE).wrapping_add(hash), Relaxed);
        count.store(if bytes.is_some() { count.load(Relaxed) + 1 } else { MOST_VALUES }, Relaxed);
        ARMED[site % MAX_SITES] = count.load(Relaxed) < MOST_VALUES;
    }
}

/// Arms the sites that the board names now. A process that serves many calls does so before each.
pub fn arm() {
    // SAFETY: `SITES` is 0 without a board, and at most `MAX_SITES` with one.
    unsafe {
        let site = (*BOARD).site.load(Relaxed);
        (&raw mut ARMED).cast::<u8>().write_bytes((site == TRACE).into(), SITES);
        for site in [site, (*BOARD).watched.load(Relaxed)].into_iter().filter(|&site| site < SITES as u64) {
            ARMED[site as usize % MAX_SITES] = true;
        }
    }
}

/// Counts a call or a turn of a loop. It ends the process, since `should_panic` would swallow a panic.
#[inline(never)]
pub fn step() {
    // SAFETY: `BOARD` is set before `main`, and what it points to is never unmapped.
    let board = unsafe { &*BOARD };
    // Threads may lose each other's steps. That is cheaper than a locked add, and only delays the limit.
    let steps = board.steps.load(Relaxed).wrapping_add(1);
    board.steps.store(steps, Relaxed);
    if steps > board.step_limit.load(Relaxed) {
        board.stopped.store(1, Relaxed);
        // SAFETY: takes no pointers.
        unsafe { _exit(124) }
    }
}

unsafe extern "C" {
    fn _exit(status: c_int) -> !;
    fn getenv(name: *const c_char) -> *const c_char;
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn close(fd: c_int) -> c_int;
    fn pread(fd: c_int, buffer: *mut c_void, length: usize, offset: isize) -> isize;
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

#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = start;

extern "C" fn start() {
    // SAFETY: the name ends in a zero byte, and `open` only gets what `getenv` found.
    unsafe {
        let path = getenv(BOARD_VARIABLE.as_ptr());
        if !attach(BOARD_FD) && !path.is_null() {
            let fd = open(path, O_RDWR);
            attach(fd);
            close(fd);
        }
    }
}

fn attach(fd: c_int) -> bool {
    let mut head = [0u64; 2];
    // SAFETY: `pread` fills no more than `head`. The file is mapped only if it starts as a board
    // does, and the tool made it long enough for its sites. No other thread runs before `main`.
    unsafe {
        let [MAGIC, sites] = (if pread(fd, head.as_mut_ptr().cast(), 16, 0) == 16 { head } else { [0; 2] }) else {
            return false;
        };
        let sites = (sites as usize).min(MAX_SITES);
        let mapped = mmap(core::ptr::null_mut(), board_bytes(sites), PROT_READ_WRITE, MAP_SHARED, fd, 0);
        if mapped as isize == -1 {
            return false;
        }
        (BOARD, SITES) = (mapped.cast(), sites);
    }
    arm();
    true
}
