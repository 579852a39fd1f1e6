//! Traces the constants that weaving has turned into functions, to learn which mutants could keep them from compiling.

use anyhow::Result;
use fitcheck_judge::TestResult;
use fitcheck_source::weave::Site;
use fixedbitset::FixedBitSet;

use super::Suite;
use crate::build::ProgramKind;
use crate::measure::harness::{Arming, Run, TestFilter, Worker, on_free_cores};

/// What evaluating all the constants of one program did, without any mutant.
pub struct ConstantsTrace {
    /// A position in [`Suite::programs`].
    pub program: usize,
    pub steps: u64,
    /// The evaluation ran to its end. It may not, for example if a large table overflows the stack.
    pub has_passed: bool,
    reached: FixedBitSet,
}

impl Suite {
    pub(super) fn trace_constants(&mut self, workers: &mut [Worker]) -> Result<()> {
        let programs = self.programs.iter().enumerate().filter(|(_, program)| program.kind == ProgramKind::Libtest);
        self.constants = on_free_cores(workers, programs, |worker, (number, program)| {
            let output = worker.run(&Run { arming: Arming::TraceConstants, ..Run::new(program, TestFilter::None) })?;
            let has_passed = output.result == TestResult::Passed;
            Ok(ConstantsTrace { program: number, steps: output.steps, has_passed, reached: worker.reached() })
        })?;
        Ok(())
    }

    /// The traces of the programs whose constants may run the code at a site.
    pub fn constants_reaching(&self, Site(site): Site) -> impl Iterator<Item = &ConstantsTrace> {
        self.constants.iter().filter(move |trace| !trace.has_passed || trace.reached.contains(site))
    }
}
