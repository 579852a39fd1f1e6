//! Turns source code into test programs.
//!
//! Cargo runs on the user's real manifest, so that dependencies are reused. Shims point the
//! compiler at a copy of the source, and record each test program in place of running it.

mod arguments;
mod backdated;
mod cargo;
mod config;
mod doctests;
pub mod driven;
mod editions;
mod host;
mod inputs;
mod loader;
mod optimised;
mod options;
mod output;
mod own;
mod plain;
mod programs;
mod redirect;
mod scripts;
mod shim;
mod steps;
mod toolchain;
mod units;
mod woven;

pub use arguments::LONGEST_COMMAND_BYTES;
pub use cargo::Builder;
pub use doctests::{BrokenDoctest, Doctests};
pub use host::{CALLER_CRATE, Host, HostOutcome, Product, RuntimeChecks};
pub use inputs::BuildInputs;
pub use optimised::Optimised;
pub use options::TestOptions;
pub use output::BuildOutput;
pub use own::{OpenedBuilder, OwnBuilder, OwnDoctests, OwnOutcome, TOO_LONG_EVALUATION, limits_after};
pub use plain::{PlainBuild, PlainCargo};
pub use programs::{Program, ProgramKind, ProgramSet};
pub use scripts::WatchingScript;
pub use shim::{Shim, probe_digest};
pub use steps::{BuildStep, Depth, StepKind};
pub use toolchain::Toolchain;
pub use woven::{WovenBuild, WovenOutcome};
