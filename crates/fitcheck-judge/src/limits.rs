//! How much work a test may do under a mutant, given what it did without one.
//!
//! `docs/verdicts.md` promises the final limits to users.

use std::time::Duration;

use fitcheck_sandbox::{Limits, Resource, ResourceUse};

use crate::{PassedLimit, TestFacts, TestRun};

const MIB: u64 = 1 << 20;
/// Twenty times a long test would be a long wait for each mutant that hangs. So the limit on steps is also held to this
/// multiple of the test's steps, plus the floor.
const LONG_TEST_MULTIPLE: u64 = 5;
const LONG_TEST_FLOOR: u64 = 20_000_000;
/// A test that varies is taken to need this many times the steps that it was seen to take.
const VARYING_MULTIPLE: u64 = 4;
/// The extra CPU time for a run that is out of steps but may still end. Woven code needs about this long for what plain
/// code does in a second.
const SECOND_CHANCE: Duration = Duration::from_secs(2);
const UNOPTIMISED_SLOWDOWN: u32 = 10;

/// Each limit is a multiple of what the tests used without a mutant, plus a floor.
struct Scale {
    multiple: u32,
    step_floor: u64,
    time_floor: Duration,
    byte_floor: u64,
}

/// No factor of the user's lowers a limit below these, so that a test can always pass without any mutant.
const TIGHT: Scale =
    Scale { multiple: 3, step_floor: 20_000, time_floor: Duration::from_millis(250), byte_floor: 128 * MIB };
const FINAL: Scale =
    Scale { multiple: 20, step_floor: 2_000_000, time_floor: Duration::from_secs(5), byte_floor: 1024 * MIB };

/// What a run is for, which decides its limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunKind {
    /// A first look. Passing a limit only makes a test a suspect, so the limits are tight.
    Screening,
    /// A first look at one test. The limit on steps is the final one, so a test that hangs need not hang twice.
    Single,
    /// A run that decides. Passing a limit is a timeout.
    Final,
}

/// Works out the limits of runs.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    /// The user's factor on every limit. It may be below 1.
    factor: f64,
    /// A further factor on time, for programs that are slower than the traced ones.
    slowdown: u32,
    /// The memory that all workers together may use. A run that is alone may use all of it.
    memory_bytes: u64,
    workers: u64,
}

impl Allowance {
    /// `usable_memory` is that of the machine or its container. Tests may use half of it.
    pub fn new(factor: f64, workers: usize, usable_memory: u64) -> Self {
        Self { factor, slowdown: 1, memory_bytes: usable_memory / 2, workers: workers as u64 }
    }

    pub(crate) fn with_one_more_worker(self) -> Self {
        Self { workers: self.workers + 1, ..self }
    }

    /// For unoptimised programs, when the traced programs were optimised.
    pub(crate) fn unoptimised(self) -> Self {
        Self { slowdown: UNOPTIMISED_SLOWDOWN, ..self }
    }

    /// The memory that a run may use while others run beside it.
    pub(crate) fn memory_share(self) -> u64 {
        self.memory_bytes / self.workers
    }

    /// The CPU time for a run that has passed its limit on steps, but may still end.
    pub(crate) fn second_chance(self, usual: &UsualWork) -> Duration {
        // A mutant may spin for as long as the tests usually sleep.
        let twice_usual = 2 * usual.usage.cpu.max(usual.usage.wall);
        (twice_usual + SECOND_CHANCE).mul_f64(self.factor).max(twice_usual + TIGHT.time_floor)
    }

    pub(crate) fn step_limit(self, usual: &UsualWork, kind: RunKind) -> u64 {
        let with = |scale: &Scale| usual.most_steps * u64::from(scale.multiple) + scale.step_floor;
        let scaled = with(if kind == RunKind::Screening { &TIGHT } else { &FINAL });
        let for_long_tests = usual.most_steps * LONG_TEST_MULTIPLE + LONG_TEST_FLOOR;
        self.times_factor(scaled.min(for_long_tests)).max(with(&TIGHT))
    }

    /// The limits that the sandbox enforces, which are all but the one on steps.
    pub(crate) fn limits(self, usual: &UsualWork, kind: RunKind) -> Limits {
        let scale = if kind == RunKind::Final { FINAL } else { TIGHT };
        let bytes = |used: u64| {
            let with = |scale: &Scale| used * u64::from(scale.multiple) + scale.byte_floor;
            self.times_factor(with(&scale)).max(with(&TIGHT))
        };
        let time = |used: Duration| {
            let with = |scale: &Scale| used * scale.multiple * self.slowdown + scale.time_floor;
            with(&scale).mul_f64(self.factor).max(with(&TIGHT))
        };
        let ResourceUse { cpu, wall, memory_bytes, written_bytes, stood_still, .. } = usual.usage;
        Limits {
            cpu: time(cpu),
            idle: time(wall),
            // A test that needs most of the memory without any mutant must still be able to pass.
            memory_bytes: bytes(memory_bytes).min(self.memory_bytes).max(2 * memory_bytes),
            written_bytes: bytes(written_bytes),
            // If a test has seemed to be blocked for good and has then passed, something unseen can wake it.
            stops_at_standstill: !stood_still,
        }
    }

    fn times_factor(self, amount: u64) -> u64 {
        (amount as f64 * self.factor) as u64
    }
}

/// What some tests use when they run in one process, without any mutant.
#[derive(Default)]
pub(crate) struct UsualWork {
    /// The steps that the tests were seen to take.
    pub steps: u64,
    /// The most steps that the tests are expected to take. This leaves room for the tests that vary.
    most_steps: u64,
    usage: ResourceUse,
}

impl UsualWork {
    pub fn of<'a>(tests: impl IntoIterator<Item = &'a TestFacts>) -> Self {
        let mut usual = Self::default();
        for test in tests {
            usual.steps += test.steps;
            usual.most_steps += if test.varies { VARYING_MULTIPLE * test.steps } else { test.steps };
            usual.usage.cpu += test.usage.cpu;
            usual.usage.wall += test.usage.wall;
            usual.usage.memory_bytes = usual.usage.memory_bytes.max(test.usage.memory_bytes);
            usual.usage.written_bytes += test.usage.written_bytes;
            usual.usage.stood_still |= test.usage.stood_still;
        }
        usual
    }

    /// How long a loop may spin although it shows no end. It may be polling for something that the tests usually wait
    /// for, such as the clock or another process.
    pub fn polling_time(&self) -> Duration {
        self.usage.wall * TIGHT.multiple
    }

    /// The limit that a run of these tests passed. Returns `None` for an end that no factor can change.
    pub fn passed_limit(&self, run: &TestRun, resource: Resource) -> Option<PassedLimit> {
        let milliseconds = |time: Duration| time.as_millis() as u64;
        let (limit, unmutated) = match resource {
            Resource::Steps => (run.step_limit, self.steps),
            Resource::Cpu => (milliseconds(run.limits.cpu), milliseconds(self.usage.cpu)),
            Resource::Clock => (milliseconds(run.limits.idle), milliseconds(self.usage.wall)),
            Resource::Memory => (run.limits.memory_bytes, self.usage.memory_bytes),
            Resource::Disk => (run.limits.written_bytes, self.usage.written_bytes),
            Resource::Processes | Resource::Blocked => return None,
        };
        Some(PassedLimit { resource, limit, unmutated })
    }
}
