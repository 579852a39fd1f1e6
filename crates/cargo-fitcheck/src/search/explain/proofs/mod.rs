//! Proofs that a mutant changes nothing. Each may miss, but none may be wrong.

mod all_inputs;
mod optimised;

pub use all_inputs::{by_all_inputs, has_few_inputs};
pub use optimised::by_optimised_code;
