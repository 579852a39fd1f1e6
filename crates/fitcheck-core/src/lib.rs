//! All of the `fitcheck` crate except its macros. Use it through that crate.
//!
//! The two are separate so that cargo can compile this code while it compiles the macros.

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
