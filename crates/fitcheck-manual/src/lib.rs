//! Runs the manual's examples as doctests.
//!
//! They are not in the library itself, because its published package must not need files from outside its folder.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/properties.md")]
#[doc = include_str!("../../../docs/generators.md")]
#[doc = include_str!("../../../docs/choosing.md")]
#[doc = include_str!("../../../docs/systems.md")]
#[doc = include_str!("../../../docs/steering.md")]
#[doc = include_str!("../../../docs/races.md")]
#[doc = include_str!("../../../docs/specs.md")]
#[doc = include_str!("../../../README.md")]
struct Manual;
