//! Decides whether an optimised build would save more time in the tests than it costs to make.

use std::time::Duration;

use fitcheck_source::weave::{Trigger, Woven};

use crate::build::Optimised;
use crate::measure::trace::Suite;

/// Optimising costs about 16 µs for each byte of woven source. It saves about 2 ns for each step that the mutants' tests
/// could take, since most mutants are killed long before all their tests have run.
const STEPS_PER_OPTIMISED_BYTE: u64 = 8_000;
/// Steps do not count the generic code of other crates, which is optimised too. So optimising also pays when the tests'
/// CPU time is this many times the first build's. Below that, it lost about as often as it won.
const CPU_PER_BUILD: u32 = 25;
/// Level 2 takes up to half as long again to build as level 1, and saves about a fifth of the tests' time.
const CPU_PER_LONGER_BUILD: u32 = 100;
/// Optimising the dependencies takes a minute or so, but only once. It helps most with a property-testing library.
const CPU_FOR_DEPENDENCIES: Duration = Duration::from_secs(1000);
/// The CPU time that starting a process takes, which no optimisation saves.
const PROCESS_TIME: Duration = Duration::from_millis(5);
/// A step takes less than this, so any further time is spent in other crates.
const STEP_TIME: Duration = Duration::from_nanos(100);

/// `triggers` are those of the mutants that are still to be judged, and `build_time` is that of the unoptimised build.
pub fn best_level(suite: &Suite, triggers: &[Trigger], woven: &Woven, build_time: Duration) -> Optimised {
    let mut steps = 0;
    let mut cpu = Duration::ZERO;
    for trigger in triggers {
        for &test in suite.reaching(trigger.reach).iter() {
            steps += suite[test].trace.steps;
            let usage = suite[test].trace.usage;
            // No optimisation saves the time that the kernel takes.
            cpu += usage.cpu.saturating_sub(usage.kernel_cpu.max(PROCESS_TIME));
        }
    }
    let woven_bytes: usize = woven.files.values().map(|file| file.text.len()).sum();
    let is_worth_it = steps > STEPS_PER_OPTIMISED_BYTE * woven_bytes as u64 || cpu > build_time * CPU_PER_BUILD;
    let cpu_in_other_crates = cpu.saturating_sub(STEP_TIME.mul_f64(steps as f64));
    if !is_worth_it {
        Optimised::Nothing
    } else if cpu_in_other_crates > CPU_FOR_DEPENDENCIES {
        Optimised::Everything
    } else if cpu > build_time * CPU_PER_LONGER_BUILD {
        Optimised::Workspace
    } else {
        Optimised::Lightly
    }
}
