//! Calls the crate's functions with made-up inputs, to find witnesses, proofs and properties.
//!
//! [`calling`] makes the calls. [`explain`] uses them to explain undetected mutants, and [`suggest`] to find
//! properties.

pub mod calling;
pub mod explain;
pub mod strengthen;
pub mod suggest;
