//! Calls the crate's functions with made-up inputs, to find witnesses, proofs and properties.

pub mod calling;
pub mod explain;
pub mod suggest;
