//! Common properties, ready-made. Each is an assertion to call from a property.
//!
//! ```
//! use fitcheck::{check, laws};
//!
//! check(|a: u8, b: u8| laws::commutative(a, b, u8::wrapping_add));
//! check(|text: String| laws::idempotent(text, |text| text.trim().to_owned()));
//! check(|values| laws::ord::<String>(values));
//! ```
//!
//! A law that is broken panics with its name and both of its sides.
//!
//! Two sides are the same if they are equal, or if each is unequal to itself and they print alike, so
//! NaN breaks no law by itself. [`eq`], [`ord`] and [`hash`] go by `==` alone.

mod algebra;
mod contracts;
mod state;
mod store;

use std::fmt::Debug;

use crate::alike::alike;
use crate::fail;

pub use algebra::*;
pub use contracts::*;
pub use state::*;
pub use store::*;

#[track_caller]
fn same<T: PartialEq + Debug>(law: &str, left: (&str, &T), right: (&str, &T)) {
    holds(law, alike(left.1, right.1), &[(left.0, left.1), (right.0, right.1)]);
}

#[track_caller]
fn holds(law: &str, condition: bool, facts: &[(&str, &dyn Debug)]) {
    if !condition {
        let width = facts.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        let lines: Vec<String> = facts.iter().map(|(name, value)| format!("  {name:>width$} = {value:?}")).collect();
        fail(format!("the law `{law}` is broken"), lines.join("\n"));
    }
}
