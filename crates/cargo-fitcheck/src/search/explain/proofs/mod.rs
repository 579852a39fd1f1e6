//! Proofs that a mutant changes nothing.
//!
//! A proof takes a mutant out of the score. So a proof may miss an equivalent mutant, but must never be wrong.

mod all_inputs;
mod optimised;

pub use all_inputs::{by_all_inputs, has_few_inputs};
pub use optimised::by_optimised_code;
