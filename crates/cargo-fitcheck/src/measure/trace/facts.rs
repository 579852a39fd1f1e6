//! Describes the traced tests to the judge and to the store.

use std::collections::HashMap;

use fitcheck_judge::{TestFacts, TestKey, TestKind, TestRecord};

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

    pub fn test_records(&self) -> Vec<TestRecord> {
        let mut namesakes: HashMap<TestKey, usize> = HashMap::new();
        let mut records = Vec::new();
        for test in &self.tests {
            let program = &self.programs[test.program];
            let mut key = TestKey {
                package: program.package.clone(),
                file: program.file.to_string(),
                name: test.part.name(program),
                occurrence: 0,
            };
            let earlier_namesakes = namesakes.entry(key.clone()).or_default();
            key.occurrence = *earlier_namesakes;
            *earlier_namesakes += 1;
            records.push(TestRecord {
                key,
                duration: test.trace.usage.wall,
                is_whole_program: self.kind_of(test) == TestKind::WholeProgram,
                is_flaky: test.trace.is_flaky,
                varies: test.trace.varies,
                reads_date: test.trace.reads_date,
            });
        }
        records
    }

    fn kind_of(&self, test: &Test) -> TestKind {
        match test.part {
            Part::Named(_) => TestKind::Named,
            Part::Whole { .. } if self.programs[test.program].is_doctest() => TestKind::Doctest,
            Part::Whole { .. } => TestKind::WholeProgram,
        }
    }
}
