// The head of the file that the tool and a test's processes all map. Both sides compile this text.
// After it come a `Values` for each site, and then a byte for each, which is set once the site is reached.

/// Test processes inherit the board here, so that it reaches children that have no environment.
pub const MEMORY_FD: i32 = 198;
/// For children that were started with all other descriptors closed.
pub const MEMORY_VARIABLE: &core::ffi::CStr = c"FITCHECK_SHARED_MEMORY";
pub const MAGIC: u64 = u64::from_le_bytes(*b"fitcheck");
pub const MAX_SITES: usize = 1 << 22;
pub const MOST_FUEL: u64 = i64::MAX as u64;
/// The `site` of an unmutated run that records every site.
pub const TRACE: u64 = u64::MAX;

#[repr(C)]
pub struct Header {
    pub magic: AtomicU64,
    pub site_count: AtomicU64,
    /// The one site to switch, or `TRACE`.
    pub site: AtomicU64,
    /// Which of the site's mutants to switch to.
    pub choice: AtomicU64,
    /// The site that records the values of the switched expression.
    pub watched: AtomicU64,
    /// The site that marks the use of shared state. It is recorded under a mutant too.
    pub state_site: AtomicU64,
    /// Set by a process that asks for the date or the time of day, where that can be seen.
    pub read_date: AtomicU64,
    /// Not 0 if the tests' constants are to be evaluated before `main`.
    pub evaluates: AtomicU64,
    /// The steps that may still be taken. It is at most `MOST_FUEL`, until it wraps.
    pub fuel: AtomicU64,
    /// Set, and never cleared, by the first process that passes the limit.
    pub stopped: AtomicU64,
    /// How many steps are still taken once the fuel is gone, to see what the program is doing.
    pub sampled_steps: AtomicU64,
    /// For each kind of step, the highest address on the stack at which one was sampled. That is in the outermost call.
    pub sampled_heights: [AtomicU64; STEP_KINDS],
    /// For each kind, how many were sampled, by a hash of the step's place and of the depth of the stack.
    pub samples: [[AtomicU32; SAMPLE_BUCKETS]; STEP_KINDS],
    /// The place of the outermost `while` or `loop` among the sampled steps.
    pub loop_place: AtomicU64,
    /// The stack in an early turn of that loop, in one halfway, and in a late one.
    pub loop_frames: [Frame; 3],
}

/// The innermost part of a thread's stack, which holds the variables of the function that is running.
#[repr(C)]
pub struct Frame {
    /// When it was copied. 0 if it has not been.
    pub fuel: AtomicU64,
    pub words: [AtomicU64; FRAME_WORDS],
}

/// On Unix, more than this stands above any frame of a test: the harness's frames, and the thread's own data.
pub const FRAME_WORDS: usize = if cfg!(unix) { 256 } else { 0 };
/// The kind of step that is a turn of a `while` or a `loop`.
pub const OPEN_STEP: usize = 1;

pub const SAMPLE_BUCKETS: usize = 1 << 8;
/// A step's kind is what its place leaves when it is divided by this.
pub const STEP_KINDS: usize = 4;

/// A digest of the values that an expression had, in order.
#[repr(C)]
pub struct Values {
    pub digest: AtomicU64,
    pub count: AtomicU64,
}

/// Each value multiplies the digest by this, so that the digests of two runs can be joined.
pub const DIGEST_BASE: u64 = 0x9e37_79b9_7f4a_7c15;
/// A count that has come this far says that the digest is incomplete.
pub const MOST_VALUES: u64 = 1 << 14;

pub const fn memory_bytes_for(sites: usize) -> usize {
    size_of::<Header>() + sites * (size_of::<Values>() + 1)
}
