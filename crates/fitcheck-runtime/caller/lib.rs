//! The caller: a library that turns a copy of the tested crate into a program that calls the crate's functions on
//! request.
//!
//! The command injects an `operation!` for each function that it wants to call, and a `main` that runs [`serve()`].
//! The caller only decodes arguments, makes the call and prints the result. The command decides what to call. It learns
//! each operation's types from the compiler's own names for them. [`wire`] describes the messages.
//!
//! The library also holds the [`observer`], with which a copy of one of the user's tests reports its values.

pub mod choose;
mod input;
pub mod laws;
mod make;
pub mod observer;
mod operation;
mod serve;
mod system;
pub mod wire;

/// The standard library, for injected code in a `no_std` crate.
pub use std;

pub use input::Input;
// The library's law files import these as `crate::run` and `crate::fail`.
use laws::shims::{self as run, fail};
pub use make::{AnyRange, Make};
pub use operation::{Callable, Kind, Of, keep, kept, ready, register};
pub use serve::serve;
