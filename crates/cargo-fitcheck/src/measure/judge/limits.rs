//! How much work a test may do under a mutant, given what it did without one.

use std::time::Duration;

use fitcheck_sandbox::{Limits, usable_memory};

use crate::measure::trace::Trace;

const MIB: u64 = 1 << 20;
const LONG_TEST_MULTIPLE: u64 = 5;
const LONG_TEST_FLOOR: u64 = 20_000_000;
/// Woven code takes about this long for what plain code does in a second.
const SECOND_CHANCE: Duration = Duration::from_secs(2);
const UNOPTIMISED_SLOWDOWN: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Passing these limits only makes a test a suspect, so they can be tight.
    Screening,
    /// As screening, but with the final limit on steps, so that a test which hangs need not do so twice.
    Alone,
    /// Passing these is a timeout.
    Final,
}

#[derive(Clone, Copy)]
pub struct Allowance {
    /// The user's factor on every limit.
    factor: u32,
    /// A further factor on time, for programs that are slower than the traced ones.
    slowdown: u32,
    /// What all workers together may use of the machine's memory. One that runs alone may use all of it.
    memory_bytes: u64,
    workers: u64,
}

impl Allowance {
    pub fn new(factor: u32, workers: usize) -> Self {
        Self { factor, slowdown: 1, memory_bytes: usable_memory() / 2, workers: workers as u64 }
    }

    /// For unoptimised programs, where the traced ones were optimised.
    pub fn unoptimised(self) -> Self {
        Self { slowdown: UNOPTIMISED_SLOWDOWN, ..self }
    }

    /// What a run may use of the memory while others run beside it.
    pub fn memory_share(self) -> u64 {
        self.memory_bytes / self.workers
    }

    /// The CPU time for a run that has passed its limit on steps, but may still end.
    pub fn second_chance<'a>(self, traces: impl Iterator<Item = &'a Trace>) -> Duration {
        let traced: Duration = traces.map(|trace| trace.usage.cpu).sum();
        (2 * traced + SECOND_CHANCE).saturating_mul(self.factor)
    }

    /// The limit on steps, and the others, for these tests in one process.
    pub fn for_tests<'a>(self, traces: impl Iterator<Item = &'a Trace> + Clone, stage: Stage) -> (u64, Limits) {
        let steps_stage = if stage == Stage::Alone { Stage::Final } else { stage };
        (self.at_stage(traces.clone(), steps_stage).0, self.at_stage(traces, stage).1)
    }

    fn at_stage<'a>(self, traces: impl Iterator<Item = &'a Trace>, stage: Stage) -> (u64, Limits) {
        let (mut steps, mut cpu, mut wall, mut memory, mut written) = (0, Duration::ZERO, Duration::ZERO, 0, 0);
        for Trace { steps: own, usage, varies, .. } in traces {
            steps += if *varies { 4 * own } else { *own };
            (cpu, wall) = (cpu + usage.cpu, wall + usage.wall);
            (memory, written) = (usage.memory_bytes.max(memory), written + usage.written_bytes);
        }
        let (multiple, step_floor, time_floor, byte_floor): (u32, u64, _, u64) = match stage {
            Stage::Screening | Stage::Alone => (3, 20_000, Duration::from_millis(250), 128 * MIB),
            Stage::Final => (20, 2_000_000, Duration::from_secs(5), 1024 * MIB),
        };
        let count = |traced: u64, floor: u64| (traced * u64::from(multiple) + floor).saturating_mul(self.factor.into());
        let time = |traced: Duration| (traced * multiple * self.slowdown + time_floor).saturating_mul(self.factor);
        // Twenty times a long test is a long wait for each mutant that hangs.
        let step_limit = count(steps, step_floor)
            .min((LONG_TEST_MULTIPLE * steps + LONG_TEST_FLOOR).saturating_mul(self.factor.into()));
        let limits = Limits {
            cpu: time(cpu),
            idle: time(wall),
            memory_bytes: count(memory, byte_floor).min(self.memory_bytes).max(2 * memory),
            written_bytes: count(written, byte_floor),
        };
        (step_limit, limits)
    }
}
