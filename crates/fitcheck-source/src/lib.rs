//! The stages of `cargo fitcheck` that only turn text into text. None of them reads a file or starts a process.
//!
//! Each stage uses only the earlier ones:
//!
//! 1. [`syntax`] reads Rust as text and tokens.
//! 2. [`sources`] holds a workspace's files.
//! 3. [`mutate`] finds the mutants in those files.
//! 4. [`weave`] puts all the mutants into one copy of the source, each behind a switch.
//! 5. [`api`] lists a crate's functions, so that the search for witnesses can call them.
//!
//! This crate is a part of `cargo-fitcheck`, and its API may change in any release.

pub mod api;
#[cfg(test)]
mod cases;
pub mod error;
pub mod mutate;
pub mod sources;
pub mod syntax;
pub mod weave;
