//! Decides which tests to run against each mutant, and what their results prove.
//!
//! This crate starts no process, reads no file and looks at no clock. The [`Judge`] hands out a [`Request`], such as
//! "run these tests with this mutant". The caller does that work and gives back a [`Response`]. The judge then hands out
//! the next request, or puts a verdict into the [`Store`]. So the same code judges real test suites in `cargo fitcheck`,
//! and simulated ones in this crate's tests.
//!
//! Read the modules in this order:
//!
//! 1. `suite` and `assignment` are what the judge is told about the tests and the mutants.
//! 2. `request` is how the judge asks for work.
//! 3. `trial` takes one mutant to a verdict.
//! 4. `schedule` decides which worker gets which mutant, and when.
//! 5. `store` keeps the verdicts with their evidence, and with the `basis` that says how long each holds.
//!
//! This crate is a part of `cargo-fitcheck`, and its API may change in any release.

mod assignment;
mod basis;
mod evidence;
mod keys;
mod limits;
mod order;
mod policy;
mod reliability;
mod request;
mod rounds;
mod schedule;
mod store;
mod suite;
mod task;
mod trial;
mod verdict;

pub use assignment::{Assignment, Route, Switch, TestList};
pub use basis::{Basis, InputId, Inputs, Pass};
pub use evidence::{Evidence, Method, PassedLimit, RunRecord};
pub use keys::{MutantKey, TestKey};
pub use limits::{Allowance, RunKind};
pub use policy::Policy;
pub use request::{
    BuildForecast, BuildKind, BuildResult, CargoTestResult, Code, Observation, Overrun, Request, Response, TestResult,
    TestRun,
};
pub use schedule::{Event, Judge, Phase};
pub use store::{
    Explaining, Explanation, Home, HomeModule, Needs, NoWitnessCause, Placement, SearchOptions, Store, TestEdit,
    TestRecord, Witness,
};
pub use suite::{SuiteFacts, TestFacts, TestIndex, TestKind};
pub use trial::BrokenTest;
pub use verdict::{Judgement, Killer, Verdict};
