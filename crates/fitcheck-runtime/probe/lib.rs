//! The probe: a small library that is linked into every woven program.
//!
//! Before `main`, the probe maps the [`shared_memory`], which names the mutant to run. Woven code then asks the probe
//! at each *site* whether to run a mutant there. The probe also records which sites are reached, and counts steps to
//! catch endless loops. Without shared memory, as in a build script, the probe does nothing.
//!
//! The probe does not use `std`. That crate would clash with a tested crate's `#[panic_handler]`, and would add methods
//! to the floats of a `no_std` crate.

#![no_std]

#[cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod clock;
mod constants;
#[cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod files;
#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod forks;
#[cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod overrides;
#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod server;
pub mod shared_memory;
mod steps;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
#[cfg(target_os = "linux")]
mod threads;
mod values;
#[cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod variables;

/// Turns a reference into a reference to an array of one element.
pub use core::array::from_ref as place;
use core::ffi::{c_char, c_int};
/// Marks code as compiled. rustc writes the macro's argument to its dependency file, unless `cfg` removes the call.
pub use core::option_env as compiled;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

pub use constants::{Slot, evaluate_one, keep};
use shared_memory::{
    FRAME_WORDS, Frame, Header, MAX_SITES, MOST_FUEL, PRIVATE_FOLDER_BYTES, SAMPLE_BUCKETS, STEP_KINDS, TRACE,
    VARIABLE_SLOTS, Values,
};
pub use steps::step;
pub use values::watch;

/// For each site, whether woven code must call the probe there. Woven code reads this array directly, because a call at
/// every site is slow without optimisation.
pub static mut ARMED: [bool; MAX_SITES] = [false; MAX_SITES];

/// The header of a process that has no shared memory.
static IDLE: Header = Header {
    magic: AtomicU64::new(0),
    site_count: AtomicU64::new(0),
    entry_count: AtomicU64::new(0),
    site: AtomicU64::new(0),
    choice: AtomicU64::new(0),
    watched: AtomicU64::new(0),
    state_site: AtomicU64::new(0),
    private_folder: [const { AtomicU8::new(0) }; PRIVATE_FOLDER_BYTES],
    read_date: AtomicU64::new(0),
    sees_variables: AtomicU64::new(0),
    read_all_variables: AtomicU64::new(0),
    variables: [const { AtomicU64::new(0) }; VARIABLE_SLOTS],
    evaluates: AtomicU64::new(0),
    evaluating: AtomicU64::new(0),
    fuel: AtomicU64::new(MOST_FUEL),
    stopped: AtomicU64::new(0),
    had_other_threads: AtomicU64::new(0),
    sampled_steps: AtomicU64::new(0),
    sampled_heights: [const { AtomicU64::new(0) }; STEP_KINDS],
    samples: [const { [const { AtomicU32::new(0) }; SAMPLE_BUCKETS] }; STEP_KINDS],
    loop_place: AtomicU64::new(0),
    loop_frames: [const { Frame { fuel: AtomicU64::new(0), words: [const { AtomicU64::new(0) }; FRAME_WORDS] } }; 3],
};
/// The start of the shared memory, or [`IDLE`]. This pointer is always valid: it changes only before `main`, and the
/// memory is never unmapped.
static mut HEADER: *const Header = &IDLE;
/// The number of sites that the shared memory has room for. It is 0 without shared memory, and at most `MAX_SITES`.
static mut SITES: usize = 0;

/// Records that an armed site is reached. Returns the choice of mutant to run there, or 0 for the original code.
///
/// The C calling convention tells the compiler that the call cannot unwind, which saves compile time at every site.
#[cold]
#[inline(never)]
pub extern "C" fn visit(site: usize) -> u32 {
    // SAFETY: only sites below `SITES` are ever armed. Threads that race to disarm a site all write the same value.
    unsafe {
        mark_reached(site);
        let choice = (*HEADER).choice.load(Relaxed);
        // A site that only records need not be visited again.
        let is_entry = (site as u64) < (*HEADER).entry_count.load(Relaxed);
        if choice == 0 || is_entry || site as u64 == (*HEADER).state_site.load(Relaxed) {
            ARMED[site % MAX_SITES] = false;
        }
        choice as u32
    }
}

/// # Safety
///
/// `site` must be below `SITES`.
unsafe fn mark_reached(site: usize) {
    // SAFETY: the shared memory has a byte for each site, after the header and the values.
    unsafe { (*HEADER.add(1).cast::<Values>().add(SITES).cast::<AtomicU8>().add(site)).store(1, Relaxed) }
}

/// Arms the sites that the shared memory names now, and disarms all others. The caller does this before each call.
pub fn arm() {
    constants::forget_values();
    // SAFETY: `SITES` changes only before `main`.
    set_armed_below(unsafe { SITES }, false);
    arm_named_sites();
}

fn arm_named_sites() {
    // SAFETY: `HEADER` is always valid, and `SITES` is at most `MAX_SITES`.
    unsafe {
        let site = (*HEADER).site.load(Relaxed);
        set_armed_below(if site == TRACE { SITES } else { (*HEADER).entry_count.load(Relaxed) as usize }, true);
        let named = [site, (*HEADER).watched.load(Relaxed), (*HEADER).state_site.load(Relaxed)];
        for site in named.into_iter().filter(|&site| site < SITES as u64) {
            ARMED[site as usize % MAX_SITES] = true;
        }
    }
}

fn set_armed_below(end: usize, is_armed: bool) {
    // SAFETY: `SITES` is at most `MAX_SITES`.
    unsafe { (&raw mut ARMED).cast::<u8>().write_bytes(is_armed.into(), end.min(SITES)) }
}

/// The probe's constructor. It runs ahead of the program's own constructors, where the linker can order them.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCT"))]
#[cfg_attr(not(any(target_vendor = "apple", windows)), unsafe(link_section = ".init_array.00001"))]
static BEFORE_MAIN: extern "C" fn(c_int, *mut *mut c_char) = start;

/// Maps the shared memory and arms its sites. Once that is done, further calls do nothing.
///
/// Only glibc passes the program's arguments to a constructor, so only with glibc can a program be a fork server.
extern "C" fn start(_count: c_int, _arguments: *mut *mut c_char) {
    // SAFETY: no other thread runs before `main`.
    if unsafe { SITES } != 0 {
        return;
    }
    // SAFETY: no other thread runs before `main`.
    #[cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]
    unsafe {
        variables::start()
    };
    let Some(header) = system::map_memory() else { return };
    // SAFETY: the command made the memory long enough for its sites. No other thread runs before `main`.
    unsafe {
        let site_count = (*header).site_count.load(Relaxed) as usize;
        HEADER = header;
        SITES = site_count.min(MAX_SITES);
        #[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
        server::serve(_count, _arguments);
        #[cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]
        (*header).sees_variables.store(variables::are_seen().into(), Relaxed);
    }
    arm_named_sites();
}
