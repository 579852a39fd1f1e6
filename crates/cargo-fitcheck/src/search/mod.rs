//! Calls the crate's functions with made-up inputs, to find witnesses, proofs and properties.
//!
//! [`calling`] makes the calls. [`explain`] uses them to explain undetected mutants, and [`suggest`] to find
//! properties. [`driving`] runs the user's own properties on cases that the command chooses, for [`fuzz`] and [`spec`].

pub mod calling;
pub mod driving;
pub mod explain;
pub mod fuzz;
pub mod hooked;
pub mod spec;
pub mod strengthen;
pub mod suggest;
