//! Tests the judge and the store on simulated suites, without starting any process.

mod batches;
mod builds;
mod changes;
mod evidence;
mod limits;
mod properties;
mod schedule;
mod simulator;
mod store;
mod trust;
mod world;
