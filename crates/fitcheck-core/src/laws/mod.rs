//! Ready-made checks of common properties. Each is an assertion to call from inside a property.
//!
//! ```
//! use fitcheck::{check, laws};
//!
//! check(|a: u8, b: u8| laws::commutative(a, b, u8::wrapping_add));
//! check(|text: String| laws::idempotent(text, |text| text.trim().to_owned()));
//! check(|values| laws::ord::<String>(values));
//! ```
//!
//! A broken law panics with its name and the values of both its sides.
//!
//! NaN alone breaks no law. A value that holds a NaN is unequal to itself, so two such values are compared by their
//! `Debug` text instead. The exceptions are [`eq`], [`ord`] and [`hash`], which test `==` itself.

mod algebra;
mod contracts;
mod sides;
mod state;
mod store;

use crate::alike::alike;
use crate::{Arbitrary, Source, any, generate};
use sides::{holds, same};

pub use algebra::*;
pub use contracts::*;
pub use state::*;
pub use store::*;

impl<T: Arbitrary> Arbitrary for Related<T> {
    fn arbitrary(source: &mut Source) -> Self {
        Self(source.draw(generate::related(any())))
    }
}
