//! Decides whether an optimised build would save more time in the tests than it costs to make.

use std::time::Duration;

use fitcheck_source::weave::Trigger;

use crate::build::{Optimised, WovenBuild};
use crate::measure::trace::Suite;

/// Optimising costs about 16 µs for each byte of woven source. It saves about 2 ns for each step that the mutants' tests
/// could take, since most mutants are killed long before all their tests have run.
const STEPS_PER_OPTIMISED_BYTE: u64 = 8_000;
/// Steps do not count the generic code of other crates, which is optimised too. So optimising also pays when the tests'
/// CPU time is this many times the first build's. Below that, it lost about as often as it won.
const CPU_PER_BUILD: u32 = 25;
/// Level 2 takes up to half as long again to build as level 1, and saves about a fifth of the tests' time.
const CPU_PER_LONGER_BUILD: u32 = 100;
/// Optimising a dependency takes a few seconds on average, and only once. It helps most with a property-testing library.
/// It is done if the tests could spend this long in other crates for each dependency that they link.
const CPU_PER_DEPENDENCY: Duration = Duration::from_secs(20);
/// The CPU time that starting a process takes, which no optimisation saves.
const PROCESS_TIME: Duration = Duration::from_millis(5);
/// A step seldom takes longer than this, so any further time is spent in other crates.
const STEP_TIME: Duration = Duration::from_nanos(50);

/// `triggers` are those of the mutants that are still to be judged.
pub fn best_level(suite: &Suite, triggers: &[Trigger], build: &WovenBuild) -> Optimised {
    let (woven, build_time) = (&build.woven, build.compile_time());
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
    log::debug!(
        "If no mutant were killed, the tests would take {steps} steps and {cpu:.0?} of CPU time, about {cpu_in_other_crates:.0?} of it in other crates"
    );
    let pays_for_dependencies = || {
        let count = build.linked_dependency_count() as u32;
        count > 0 && cpu > build_time * CPU_PER_LONGER_BUILD && cpu_in_other_crates > CPU_PER_DEPENDENCY * count
    };
    if !is_worth_it {
        Optimised::Nothing
    } else if pays_for_dependencies() {
        Optimised::Everything
    } else if cpu > build_time * CPU_PER_LONGER_BUILD {
        Optimised::Workspace
    } else {
        Optimised::Lightly
    }
}
