//! The layout of the shared memory: a file that the command and all processes of a test map. Both sides compile this
//! file.
//!
//! The memory has three parts, in this order:
//!
//! 1. one [`Header`];
//! 2. a [`Values`] for each site;
//! 3. a byte for each site, which the probe sets to 1 when the site is reached.

use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

/// The descriptor at which a test's processes inherit the file. It also reaches children that get no environment.
pub const MEMORY_FD: i32 = 198;
/// The variable that holds the file's path. It serves children that were started with their descriptors closed.
pub const MEMORY_VARIABLE: &core::ffi::CStr = c"FITCHECK_SHARED_MEMORY";
/// The first word of the file. The probe ignores a file that starts in any other way.
pub const MAGIC: u64 = u64::from_le_bytes(*b"fitcheck");
pub const MAX_SITES: usize = 1 << 22;
/// The largest step limit. The probe reads the fuel as a signed number, and stops when that is negative.
pub const MOST_FUEL: u64 = i64::MAX as u64;
/// The value of [`Header::site`] for a run that has no mutant and records every site.
pub const TRACE: u64 = u64::MAX;

pub const PRIVATE_FOLDER_BYTES: usize = 128;
/// The supervisor does not pause a call of `openat2` that gives this as the size of its struct. No other program has a
/// reason to use this size.
pub const UNWATCHED_OPEN_BYTES: usize = 328;

/// A constant that rustc evaluates in every build, so that a panic in it is always a compile error.
pub const ALWAYS_EVALUATED: u64 = 1;
/// An associated constant. Rustc evaluates it only if some compiled code uses it.
pub const EVALUATED_IF_USED: u64 = 2;
/// The limit on steps for evaluating one constant, with the constants that it uses. Rustc gives up on a constant after
/// two million calls and turns of loops, and each of our steps is one of those.
pub const STEPS_PER_CONSTANT: u64 = 8_000_000;

/// The command's orders for one run, and the probe's findings about that run.
#[repr(C)]
pub struct Header {
    pub magic: AtomicU64,
    pub site_count: AtomicU64,
    /// The sites below this number are the entries of functions. They are recorded under a mutant too.
    pub entry_count: AtomicU64,
    /// The one site to switch, or [`TRACE`].
    pub site: AtomicU64,
    /// Which of that site's mutants to switch on. 0 stands for the original code.
    pub choice: AtomicU64,
    /// The site that records the values of the switched expression.
    pub watched: AtomicU64,
    /// The site that marks the use of shared state. This site is recorded under a mutant too.
    pub state_site: AtomicU64,
    /// The path of the tests' private temporary folder, with a `/` at its end, and then zeros. It may be all zeros.
    pub private_folder: [AtomicU8; PRIVATE_FOLDER_BYTES],
    /// Not 0 if a process has asked for the date or the time of day. Only some systems let the probe see that.
    pub read_date: AtomicU64,
    /// Not 0 if the probe can see which environment variables its process reads.
    pub sees_variables: AtomicU64,
    /// Not 0 if a process has gone through all its variables, or has asked for more than [`Self::variables`] can hold.
    pub read_all_variables: AtomicU64,
    /// The variables that processes have asked for. A used slot has the [`variable_hash`] in its upper half, and the
    /// number of reads in its lower half.
    pub variables: [AtomicU64; VARIABLE_SLOTS],
    /// Not 0 if the constants that have become functions are to be evaluated before `main`.
    pub evaluates: AtomicU64,
    /// While a constant is being evaluated, this is [`ALWAYS_EVALUATED`] or [`EVALUATED_IF_USED`]. Otherwise it is 0.
    pub evaluating: AtomicU64,
    /// The number of steps that may still be taken. It starts at [`MOST_FUEL`] or less, and wraps around below 0.
    pub fuel: AtomicU64,
    /// Not 0 if the probe has ended a process for passing the step limit. The probe never clears this field.
    pub stopped: AtomicU64,
    /// Not 0 if that process had other threads at work, which might have ended its loop. Only Linux tells the probe.
    pub had_other_threads: AtomicU64,
    /// How many steps the program may take after the fuel is gone. The probe samples these steps into the fields below,
    /// which show what the program was doing.
    pub sampled_steps: AtomicU64,
    /// For each kind of step, the highest stack address at which a step was sampled. The stack grows downwards, so the
    /// highest address belongs to the outermost call.
    pub sampled_heights: [AtomicU64; STEP_KINDS],
    /// For each kind of step, the counts of sampled steps. A hash of a step's place and stack address picks its bucket.
    pub samples: [[AtomicU32; SAMPLE_BUCKETS]; STEP_KINDS],
    /// The place of the outermost `while` or `loop` among the sampled steps.
    pub loop_place: AtomicU64,
    /// Three copies of that loop's stack frame: from an early turn, from a turn halfway, and from a late turn.
    pub loop_frames: [Frame; 3],
}

pub const VARIABLE_SLOTS: usize = 128;

/// The number by which the name of an environment variable is known. This is the FNV-1a hash.
pub fn variable_hash(name: &[u8]) -> u32 {
    name.iter().fold(0x811c_9dc5, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// A copy of the innermost part of a thread's stack, which holds the variables of the running function.
#[repr(C)]
pub struct Frame {
    /// The value of [`Header::fuel`] when the copy was made, or 0 if no copy was made.
    pub fuel: AtomicU64,
    pub words: [AtomicU64; FRAME_WORDS],
}

/// The length of a [`Frame`]. On Unix, it is safe to read this many words above any frame of a test, because the
/// harness's frames and the thread's own data take more room than that.
pub const FRAME_WORDS: usize = if cfg!(unix) { 256 } else { 0 };

/// The number of kinds of step. A step's kind is `place % STEP_KINDS`.
pub const STEP_KINDS: usize = 4;
/// The kind of step that is a turn of a `while` or a `loop`.
pub const OPEN_STEP: usize = 1;
pub const SAMPLE_BUCKETS: usize = 1 << 8;

/// A digest of the values that an expression had, in order, and their number.
#[repr(C)]
pub struct Values {
    pub digest: AtomicU64,
    pub count: AtomicU64,
}

/// Each new value makes the digest `digest * DIGEST_BASE + hash`. The digests of two runs can therefore be joined.
pub const DIGEST_BASE: u64 = 0x9e37_79b9_7f4a_7c15;
/// The limit of [`Values::count`]. A digest whose count has reached the limit is incomplete.
pub const MOST_VALUES: u64 = 1 << 14;

/// The length of the shared memory for a program with this many sites.
pub const fn memory_bytes_for(sites: usize) -> usize {
    size_of::<Header>() + sites * (size_of::<Values>() + 1)
}
