//! The probe: the few lines that are linked into the tested crate.
//!
//! It has no `std`, which would clash with a `#[panic_handler]` and would add methods to a
//! `no_std` crate's floats. Without a board, as in a build script, it does nothing.

#![no_std]

#[cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod clock;
#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod server;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use core::ffi::{c_char, c_int};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

include!("shared_memory.rs");

pub use core::array::from_ref as place;
/// Leaves its argument in rustc's dependency file, but only where the code around it is compiled.
pub use core::option_env as compiled;

/// Woven code reads this directly, because a call at every site is slow without optimisation.
pub static mut ARMED: [bool; MAX_SITES] = [false; MAX_SITES];

static IDLE: Header = Header {
    magic: AtomicU64::new(0),
    site_count: AtomicU64::new(0),
    site: AtomicU64::new(0),
    choice: AtomicU64::new(0),
    watched: AtomicU64::new(0),
    state_site: AtomicU64::new(0),
    read_date: AtomicU64::new(0),
    evaluates: AtomicU64::new(0),
    fuel: AtomicU64::new(MOST_FUEL),
    stopped: AtomicU64::new(0),
    sampled_steps: AtomicU64::new(0),
    sampled_heights: [const { AtomicU64::new(0) }; STEP_KINDS],
    samples: [const { [const { AtomicU32::new(0) }; SAMPLE_BUCKETS] }; STEP_KINDS],
    loop_place: AtomicU64::new(0),
    loop_frames: [const { Frame { fuel: AtomicU64::new(0), words: [const { AtomicU64::new(0) }; FRAME_WORDS] } }; 3],
};
static mut BOARD: *const Header = &IDLE;
static mut SITES: usize = 0;

/// Records that an armed site is reached, and returns the mutant to run there, or 0.
///
/// The C convention tells the compiler that a call cannot unwind, which saves it work at every site.
#[cold]
#[inline(never)]
pub extern "C" fn visit(site: usize) -> u32 {
    // SAFETY: only `attach` arms sites, and only those that its board has a byte for. Threads
    // that race to disarm a site all write the same value.
    unsafe {
        mark(site);
        let choice = (*BOARD).choice.load(Relaxed);
        if choice == 0 || site as u64 == (*BOARD).state_site.load(Relaxed) {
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

/// Arms only the sites that the board names now. A process that serves many calls does so before each.
pub fn arm() {
    fill(false);
    arm_named();
}

fn arm_named() {
    // SAFETY: `BOARD` is always valid, and `SITES` is at most `MAX_SITES`.
    unsafe {
        let site = (*BOARD).site.load(Relaxed);
        if site == TRACE {
            fill(true);
        }
        let named = [site, (*BOARD).watched.load(Relaxed), (*BOARD).state_site.load(Relaxed)];
        for site in named.into_iter().filter(|&site| site < SITES as u64) {
            ARMED[site as usize % MAX_SITES] = true;
        }
    }
}

fn fill(is_armed: bool) {
    // SAFETY: `SITES` is 0 without a board, and at most `MAX_SITES` with one.
    unsafe { (&raw mut ARMED).cast::<u8>().write_bytes(is_armed.into(), SITES) }
}

/// Counts a call or a turn of a loop. `place` tells it from most others, and gives its kind.
#[inline]
pub extern "C" fn step(place: u32) {
    // SAFETY: `BOARD` is set before `main`, and what it points to is never unmapped. Threads may lose each
    // other's steps, which only delays the limit. Without optimisation, each atomic access would be a call.
    unsafe {
        let fuel = &raw const (*BOARD).fuel as *mut i64;
        *fuel -= 1;
        if *fuel < 0 {
            overrun(place)
        }
    }
}

/// Samples a step past the limit. After the last one it ends the process, since `should_panic` would swallow a panic.
#[cold]
#[inline(never)]
extern "C" fn overrun(place: u32) {
    // SAFETY: as in `step`.
    let board = unsafe { &*BOARD };
    let overrun = board.fuel.load(Relaxed).wrapping_neg();
    if overrun > board.sampled_steps.load(Relaxed) {
        board.stopped.store(1, Relaxed);
        system::exit(124)
    }
    let (height, kind) = (&raw const place as u64, place as usize % STEP_KINDS);
    let hash = (height ^ (u64::from(place) << 48)).wrapping_mul(DIGEST_BASE);
    let (count, highest) = (&board.samples[kind][(hash >> 56) as usize % SAMPLE_BUCKETS], &board.sampled_heights[kind]);
    count.store(count.load(Relaxed).wrapping_add(1), Relaxed);
    let is_higher = height > highest.load(Relaxed);
    if is_higher {
        highest.store(height, Relaxed);
    }
    if kind == OPEN_STEP && is_higher {
        board.loop_place.store(place.into(), Relaxed);
        copy_frame(board, &board.loop_frames[0], height);
    } else if kind == OPEN_STEP
        && count.load(Relaxed) % TURNS_BETWEEN_COPIES == 0
        && (height, place.into()) == (highest.load(Relaxed), board.loop_place.load(Relaxed))
    {
        let is_late = overrun > board.sampled_steps.load(Relaxed) / 2;
        copy_frame(board, &board.loop_frames[if is_late { 2 } else { 1 }], height);
    }
}

const TURNS_BETWEEN_COPIES: u32 = 128;

fn copy_frame(board: &Header, frame: &Frame, height: u64) {
    frame.fuel.store(board.fuel.load(Relaxed), Relaxed);
    for (at, word) in frame.words.iter().enumerate() {
        // SAFETY: this is the thread's own stack, and `FRAME_WORDS` stays within it. The words are only numbers to us.
        word.store(unsafe { ((height & !7) as *const u64).add(at).read_volatile() }, Relaxed);
    }
}

/// Calls functions that stand for a test's constants before `main`, if the board asks for that. A panic there ends the process.
#[macro_export]
macro_rules! evaluate {
    ($($function:ident)*) => {
        const _: () = {
            extern "C" fn evaluate() {
                if $crate::is_evaluating() {
                    $(::core::mem::forget($function());)*
                }
            }
            #[used]
            #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
            #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
            #[cfg_attr(not(any(target_vendor = "apple", windows)), unsafe(link_section = ".init_array"))]
            static BEFORE_MAIN: extern "C" fn() = evaluate;
        };
    };
}

pub fn is_evaluating() -> bool {
    start(0, core::ptr::null_mut());
    // SAFETY: `BOARD` is always valid.
    unsafe { (*BOARD).evaluates.load(Relaxed) != 0 }
}

/// Ahead of the program's own constructors, where the linker can order them.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCT"))]
#[cfg_attr(not(any(target_vendor = "apple", windows)), unsafe(link_section = ".init_array.00001"))]
static BEFORE_MAIN: extern "C" fn(c_int, *mut *mut c_char) = start;

/// Does nothing a second time. Only glibc gives it the program's arguments.
extern "C" fn start(_count: c_int, _arguments: *mut *mut c_char) {
    // SAFETY: no other thread runs before `main`.
    let Some(board) = (unsafe { SITES } == 0).then(system::map_memory).flatten() else { return };
    // SAFETY: the tool made the board long enough for its sites. No other thread runs before `main`.
    unsafe {
        (BOARD, SITES) = (board, ((*board).site_count.load(Relaxed) as usize).min(MAX_SITES));
        #[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
        server::serve(_count, _arguments);
    }
    arm_named();
}
