//! Property-based testing: state what your code must do for every input, and fitcheck looks for
//! the smallest input on which it does not.
//!
//! ```test_harness
//! use fitcheck::{generate, property};
//!
//! #[property]
//! fn reversing_twice_changes_nothing(xs: Vec<i32>) {
//!     let twice: Vec<i32> = xs.iter().rev().rev().copied().collect();
//!     assert_eq!(twice, xs);
//! }
//!
//! #[property(cases = 10_000)]
//! #[example(17)]
//! fn ages_fit_in_three_digits(#[from(generate::range(0..=130u8))] age: u8) -> bool {
//!     age.to_string().len() <= 3
//! }
//! ```
//!
//! In a doctest, use a closure:
//!
//! ```
//! fitcheck::check(|a: u8, b: u8| a.max(b) == b.max(a));
//! ```
//!
//! | To | See |
//! |---|---|
//! | Write a property | [`property`], [`check`], [`for_all`], [`assume`] |
//! | Describe its inputs | [`any`], [`generate`], [`Arbitrary`], [`Generator`] |
//! | Change settings, or get the outcome as a value | [`Runner`] |
//! | Use a ready-made property, or test a system against a model | [`laws`], [`stateful`] |
//! | Make fixtures, or serve a fuzzer | [`samples()`], [`fuzz()`] |
//! | See what is generated | [`label`], [`cover`] |
//! | Steer the search | [`target`] |
//! | Find races | [`stateful`], [`tasks`] |
//! | Find out whether properties are complete, or redundant | [`Spec`] |

#![warn(missing_docs)]

#[doc(inline)]
pub use fitcheck_core::*;
pub use fitcheck_macros::{Arbitrary, property};
