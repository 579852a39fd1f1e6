//! The stages of `cargo fitcheck` that only turn text into text. None of them reads a file or starts a process.
//!
//! Each stage uses only the earlier ones:
//!
//! 1. [`syntax`] reads Rust as text and tokens.
//! 2. [`sources`] holds a workspace's files.
//! 3. [`outline`] splits those files into function bodies and the rest, so that a later run can tell what has changed.
//! 4. [`mutate`] finds the mutants.
//! 5. [`weave`] puts all the mutants into one copy of the source, each behind a switch.
//! 6. [`api`] lists a crate's functions, so that the search for witnesses can call them.
//! 7. [`test_code`] reads the user's tests, and writes copies of them that observe more or check more.
//!
//! This crate is a part of `cargo-fitcheck`, and its API may change in any release.

pub mod api;
#[cfg(test)]
mod cases;
pub mod digest;
pub mod error;
pub mod hook;
pub mod mutate;
pub mod outline;
pub mod sources;
pub mod syntax;
pub mod test_code;
pub mod weave;
