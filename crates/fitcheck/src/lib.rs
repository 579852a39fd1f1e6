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
// Each module imports only from those before it in this order:
// package, alike, choice, generate, shrink, guide, run, executor, tasks, samples, laws, stateful, spec.

mod alike;
mod choice;
mod executor;
pub mod generate;
mod guide;
pub mod laws;
mod package;
mod run;
mod samples;
mod shrink;
pub mod spec;
pub mod stateful;
pub mod tasks;

pub use choice::Source;
pub use executor::block_on;
pub use fitcheck_macros::{Arbitrary, property};
pub use generate::{Arbitrary, Generator, any};
pub use run::{Failure, Outcome, Property, Runner, Summary, assume, check, cover, fail, for_all, fuzz, label, target};
pub use samples::{Samples, samples};
pub use spec::Spec;

/// Items for the macros' expansions and for `cargo fitcheck`. They are not part of the public API.
#[doc(hidden)]
pub mod __private {
    /// A path to `convert` for generated code. Code with the user's spans cannot name `::core` on edition 2015.
    pub use std::convert;

    pub use crate::choice::{Integers, Spelling};
    pub use crate::generate::derived::variant;
    pub use crate::run::driven::protocol;
    pub use crate::run::{Example, Named, run_property, save_failure};
    pub use crate::spec::report::report_of;

    /// The name and source text of each file that defines laws.
    ///
    /// `cargo fitcheck suggest` compiles these files into a tested crate, so that it tries exactly the laws that it
    /// will print. There, `crate::fail` and `crate::run::premise` are stand-ins, and the rest of this library does
    /// not exist. So a new import in one of these files compiles here, but breaks `cargo fitcheck` at run time.
    pub const LAW_FILES: [(&str, &str); 4] = [
        ("algebra.rs", include_str!("laws/algebra.rs")),
        ("alike.rs", include_str!("alike.rs")),
        ("contracts.rs", include_str!("laws/contracts.rs")),
        ("sides.rs", include_str!("laws/sides.rs")),
    ];

    /// Returns the generator unchanged. If its values are not of type `T`, the compiler's error points at the
    /// generator.
    #[inline(always)]
    pub fn generator_of<T, G: crate::Generator<Value = T>>(generator: G) -> G {
        generator
    }
}
