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
