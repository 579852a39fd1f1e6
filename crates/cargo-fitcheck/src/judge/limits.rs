//! How much work a test may do under a mutant, given what it did without one.

use std::time::Duration;

use crate::sandbox::{Limits, physical_memory};
use crate::trace::Trace;

const MIB: u64 = 1 << 20;
const LONG_TEST_MULTIPLE: u64 = 5;
const LONG_TEST_FLOOR: u64 = 20_000_000;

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
    /// What one worker may use of the machine's memory.
    memory_share: u64,
}

impl Allowance {
    pub fn new(factor: u32, workers: usize) -> Self {
        Self { factor, memory_share: physical_memory() / 2 / workers as u64 }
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
        let time = |traced: Duration| (traced * multiple + time_floor).saturating_mul(self.factor);
        // Twenty times a long test is a long wait for each mutant that hangs.
        let step_limit = count(steps, step_floor)
            .min((LONG_TEST_MULTIPLE * steps + LONG_TEST_FLOOR).saturating_mul(self.factor.into()));
        let limits = Limits {
            cpu: time(cpu),
            idle: time(wall),
            memory_bytes: count(memory, byte_floor).min(self.memory_share).max(2 * memory),
            written_bytes: count(written, byte_floor),
        };
        (step_limit, limits)
    }
}
