// The head of the file that the tool and a test's processes all map. Both sides compile this text.
// After it comes one byte for each site, which is set once the site is reached.

/// Test processes inherit the board here, so that it reaches children that have no environment.
pub const BOARD_FD: i32 = 198;
/// For children that were started with all other descriptors closed.
pub const BOARD_VARIABLE: &core::ffi::CStr = c"FITCHECK_BOARD";
pub const MAGIC: u64 = u64::from_le_bytes(*b"fitcheck");
pub const MAX_SITES: usize = 1 << 22;
/// The `site` of an unmutated run that records every site.
pub const TRACE: u64 = u64::MAX;

#[repr(C)]
pub struct Board {
    pub magic: AtomicU64,
    pub site_count: AtomicU64,
    /// The one site to switch, or `TRACE`.
    pub site: AtomicU64,
    /// Which of the site's mutants to switch to.
    pub choice: AtomicU64,
    pub step_limit: AtomicU64,
    pub steps: AtomicU64,
    /// Set, and never cleared, by the first process that passes the limit.
    pub stopped: AtomicU64,
}
