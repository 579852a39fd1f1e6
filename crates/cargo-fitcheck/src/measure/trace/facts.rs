//! Describes the traced tests to the judge.

use fitcheck_judge::{TestFacts, TestKind};

use super::{Part, Suite, Test};

impl Suite {
    pub fn test_facts(&self) -> Vec<TestFacts> {
        let facts = |test: &Test| TestFacts {
            program: test.program,
            name: test.part.name(&self.programs[test.program]),
            kind: self.kind_of(test),
            steps: test.trace.steps,
            usage: test.trace.usage,
            varies: test.trace.varies,
            uses_shared: test.trace.effects.used_shared,
            shares_only_names: !test.trace.effects.must_run_alone,
            uses_server: test.trace.effects.used_server,
            needs_deep_stack: test.trace.needs_deep_stack,
            has_own_seed: test.trace.seed != 0,
            left_temporaries: test.trace.effects.left_temporaries,
            may_build_source: test.trace.may_build_source(),
        };
        self.tests.iter().map(facts).collect()
    }

    pub fn kind_of(&self, test: &Test) -> TestKind {
        match test.part {
            Part::Named(_) => TestKind::Named,
            Part::Whole { .. } if self.programs[test.program].is_doctest() => TestKind::Doctest,
            Part::Whole { .. } => TestKind::WholeProgram,
        }
    }
}
