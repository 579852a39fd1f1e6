//! Decides what a run must do, and keeps what it finds.

pub mod cache;
pub mod select;
