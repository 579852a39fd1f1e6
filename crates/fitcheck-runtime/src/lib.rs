//! The code that `cargo fitcheck` compiles into the crate under test, and the protocols by which it talks to that code.
//!
//! The code is kept as text, because the user's own compiler must build it.
//!
//! This crate is a part of `cargo-fitcheck`, and its API may change in any release.

/// The files of the probe, by name. The probe switches a mutant on, counts steps and records the sites that run.
pub const PROBE_FILES: [(&str, &str); 7] = [
    ("clock.rs", include_str!("../probe/clock.rs")),
    ("forks.rs", include_str!("../probe/forks.rs")),
    ("server.rs", include_str!("../probe/server.rs")),
    ("lib.rs", include_str!("../probe/lib.rs")),
    ("shared_memory.rs", include_str!("../probe/shared_memory.rs")),
    ("unix.rs", include_str!("../probe/unix.rs")),
    ("windows.rs", include_str!("../probe/windows.rs")),
];

/// The files of the caller, by name. The caller is a program that calls the crate's functions on request.
pub const CALLER_FILES: [(&str, &str); 4] = [
    ("caller.rs", include_str!("../caller/caller.rs")),
    ("laws.rs", include_str!("../caller/laws.rs")),
    ("make.rs", include_str!("../caller/make.rs")),
    ("wire.rs", include_str!("../caller/wire.rs")),
];

/// The layout of the file that the command shares with the probe.
pub mod shared_memory {
    use std::sync::atomic::{AtomicU32, AtomicU64};

    include!("../probe/shared_memory.rs");
}

/// The messages between the sandbox and a fork server.
pub mod forks {
    include!("../probe/forks.rs");
}

/// The messages between the command and the caller.
pub mod wire {
    include!("../caller/wire.rs");
}
