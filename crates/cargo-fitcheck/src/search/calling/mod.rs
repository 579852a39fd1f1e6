//! Calls a crate's functions with made-up arguments, on the original code or under any of its mutants.
//!
//! The crate is compiled once more, as a [`CallProgram`] that waits for requests. A [`Caller`] runs that program in a
//! confined process. The program's [`CallTable`] lists the operations that can be called, with their real types.
//!
//! An input is a [`Term`]: an expression made of literals and of calls of the crate's operations. A value of one of
//! the crate's own types comes only from such calls, so it is always a value that a user of the crate could have.
//! A [`TermGenerator`] makes up terms and varies them, an [`Explorer`] searches for terms that reach new code,
//! [`shrink_call`] simplifies a term, and a [`RustWriter`] writes it as source code.

mod call_table;
mod caller;
mod explorer;
mod generate;
mod literals;
mod program;
mod shrink;
mod spelling;
mod std_types;
mod term;
mod text;
mod to_rust;
mod types;
mod vary;

pub use call_table::{CallTable, Callable, CallableIndex, TypeFacts, is_visible_from};
pub use caller::{Answer, CallLimits, Caller, Environment, TracedCall};
pub use explorer::{
    Behaviour, Corpus, Explorer, InputRun, MutantsBySite, NextInput, Novelty, Observation, Purpose, ResultClass,
};
use fitcheck_runtime::wire;
pub use generate::TermGenerator;
pub use literals::Literals;
pub use program::{BuildOutcome, CallProgram, Injection, ItemRole, PanicOrigin, Subject, registration};
pub use shrink::{shrink_arguments, shrink_call};
pub use spelling::{byte_string, is_identifier, receiver, snake_case};
pub use std_types::StdType;
pub use term::{CallInput, Head, LawCase, LawId, Pick, Term, nodes_of};
pub use to_rust::{RustWriter, TypeContext};
pub use types::{Shape, Type, TypeId, Types};
