//! Calls a crate's functions with made-up arguments, under any of its mutants.
//!
//! A [`Term`] is an expression: literals, and calls of the crate's operations. Values of the crate's
//! own types come only from such calls, so each is one that a caller could have. A term can be
//! made up, varied, shrunk, run in a cell, and written as Rust.

mod caller;
mod generate;
mod literals;
mod menu;
mod program;
mod shrink;
mod spell;
mod term;
mod text;
mod types;
mod vary;

pub use caller::{Answer, Caller, Care};
use fitcheck_runtime::wire;
pub use generate::Generator;
pub use literals::Literals;
pub use menu::{Entry, EntryIndex, Menu};
pub use program::{Program, Subject};
pub use shrink::shrink;
pub use spell::{Speller, receiver, snake_case};
pub use term::{Head, Pick, Term};
pub use types::{Shape, TypeId};
