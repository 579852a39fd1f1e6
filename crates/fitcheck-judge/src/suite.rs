//! What the judge knows about the tests, from their runs without any mutant.

use std::collections::BTreeSet;
use std::ops::Index;

use fitcheck_sandbox::ResourceUse;
use serde::{Deserialize, Serialize};

/// A test's position in the suite. Across runs, a [`TestKey`](crate::TestKey) identifies the test instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestIndex(pub usize);

#[derive(Clone, Debug, Default)]
pub struct SuiteFacts {
    pub tests: Vec<TestFacts>,
    /// The programs whose tests pass only when each test has a process of its own.
    pub isolated_programs: BTreeSet<usize>,
    /// The programs in which one test may affect the next.
    pub stateful_programs: BTreeSet<usize>,
    /// The programs whose whole run leaves out the slow tests that use no static and do not reach the mutant.
    pub abridged_programs: BTreeSet<usize>,
    /// Some of the code uses state that outlives a test, such as a static that can change.
    pub has_state: bool,
    /// The tests run as under nextest, which gives each test a process and keeps no order among programs.
    pub uses_nextest: bool,
    /// The system does not show what a test writes, so writes are found only by looking afterwards.
    pub hides_writes: bool,
    /// The woven programs are optimised beyond what the user's profile says.
    pub is_optimised: bool,
    /// The woven programs were already optimised when the tests' times were taken.
    pub was_traced_optimised: bool,
    /// The names of the tests that share a process must fit on a command line of this length.
    pub longest_command_bytes: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TestKind {
    /// A `#[test]` function. It can share a process with others of its program.
    #[default]
    Named,
    /// All the tests of a program, run together as one test.
    WholeProgram,
    Doctest,
}

#[derive(Clone, Debug, Default)]
pub struct TestFacts {
    /// The test's program. Programs are numbered in the order in which `cargo test` runs them.
    pub program: usize,
    pub name: String,
    pub kind: TestKind,
    /// The calls and the turns of loops that the test makes in the mutated packages.
    pub steps: u64,
    pub usage: ResourceUse,
    /// Two runs of the test took different paths.
    pub varies: bool,
    /// The test uses a file or a port that other tests could use too.
    pub uses_shared: bool,
    /// The test shares nothing but fixed ports and temporary files, if anything. So it need not run alone.
    pub shares_only_names: bool,
    /// The test uses a server that it did not start.
    pub uses_server: bool,
    /// The woven code overflows the usual stack in this test.
    pub needs_deep_stack: bool,
    /// The test passes only with other random bytes than the usual ones.
    pub has_own_seed: bool,
    /// How many temporary files the test leaves behind.
    pub left_temporaries: usize,
    /// The test may compile the source, for example by starting cargo.
    pub may_build_source: bool,
}

impl TestFacts {
    /// Whether the test uses something that an earlier mutant, or someone else, may have spoilt.
    pub fn can_be_disturbed(&self) -> bool {
        self.uses_shared || self.uses_server
    }
}

impl Index<TestIndex> for SuiteFacts {
    type Output = TestFacts;

    fn index(&self, test: TestIndex) -> &TestFacts {
        &self.tests[test.0]
    }
}

impl SuiteFacts {
    pub fn all_tests(&self) -> impl Iterator<Item = TestIndex> + use<> {
        (0..self.tests.len()).map(TestIndex)
    }

    pub fn tests_of(&self, program: usize) -> Vec<TestIndex> {
        self.all_tests().filter(|&test| self[test].program == program).collect()
    }

    /// Finds a `#[test]` function by the name that its program prints.
    pub fn named_test(&self, program: usize, name: &str) -> Option<TestIndex> {
        self.tests_of(program).into_iter().find(|&test| self[test].name == name)
    }
}
