//! A made-up project: its tests, its mutants, and what each mutant does to each test.

use std::fmt;
use std::time::Duration;

use fitcheck_judge::{
    Assignment, BuildResult, CargoTestResult, InputId, MutantKey, Overrun, Route, SuiteFacts, Switch, TestFacts,
    TestIndex, TestKey, TestKind, TestList, TestRecord,
};
use fitcheck_sandbox::{Resource, ResourceUse};

pub const MIB: u64 = 1 << 20;

#[derive(Clone)]
pub struct World {
    pub suite: SuiteFacts,
    /// One for each test.
    pub quirks: Vec<Quirk>,
    /// The tests that the trace has already shown to be flaky.
    pub known_flaky: Vec<usize>,
    pub mutants: Vec<Mutant>,
    /// Some test writes to the project, which shows only if the system hides writes and the judge asks.
    pub has_unseen_writer: bool,
}

/// Shows only what the properties vary, so that a failing case can be read.
impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (TestFacts { program, kind, steps, uses_server, .. }, quirk) in self.suite.tests.iter().zip(&self.quirks) {
            let server = if *uses_server { ", server" } else { "" };
            writeln!(f, "test in {program}: {kind:?}, {steps} steps, {quirk:?}{server}")?;
        }
        for Mutant { effects, has_own_build, neighbourhood, build, .. } in &self.mutants {
            writeln!(f, "mutant in {neighbourhood}: {effects:?}, own build: {has_own_build}, {build:?}")?;
        }
        Ok(())
    }
}

/// How a test behaves whatever the mutant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quirk {
    Steady,
    /// The test's runs on each worker follow this pattern again and again: `P` passes, `F` fails and `H` hangs.
    Flaky(&'static str),
    /// The test fails if any other test has run before it in its process.
    NeedsFreshProcess,
}

/// What a mutant does to one test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Unreached,
    /// The test runs the edit and passes. The flag says whether the edited expression has another value, if known.
    Passes(Option<bool>),
    /// The test comes to the switch, but does not run the edited code.
    PassesNearby,
    Fails,
    /// The process dies in this test, before the harness can print a result.
    Crashes,
    /// The test's runs with this mutant follow a pattern as in [`Quirk::Flaky`]. `-` misses the switch and passes.
    Varies(&'static str),
    /// The test passes any limit on this resource.
    Exceeds(Resource),
    /// The test passes after this many steps. If it is stopped earlier, it looks as the overrun says.
    Slow(u64, Overrun),
    /// As `Slow`, but the test fails at the end.
    SlowThenFails(u64),
    NeedsMemory(u64),
    /// In the woven programs, the test fails on the usual stack. The flag says whether the plain edit fails too.
    Overflows(bool),
    /// As `Overflows`, but only after more steps than screening allows.
    OverflowsLate,
    /// The test fails with any copy of the code, edited or not. The flag says whether the plain edit fails too.
    SeesMovedLines(bool),
    /// The test passes, but leaves something that makes the test with this number fail later.
    Leaves(Leftover, usize),
    /// The test passes, but its server then fails this many runs.
    SpoilsServer(usize),
    /// The test never runs the edit, but fails if it finds the edit in the source file.
    ReadsSource,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leftover {
    /// State that lasts as long as the process.
    Static,
    /// A file that the test writes and the worker restores after the process.
    SharedFile,
    ProjectFile,
    TemporaryFile,
}

#[derive(Clone, Debug, Default)]
pub struct Mutant {
    /// One for each test. Missing ones are `Unreached`.
    pub effects: Vec<Effect>,
    pub has_own_build: bool,
    pub neighbourhood: usize,
    pub runs_at_build_time: bool,
    pub stops_run: bool,
    /// What becomes of the build, if the mutant could affect it.
    pub forecast: Option<fitcheck_judge::BuildForecast>,
    /// The answers to the requests for builds, where those do not simply succeed.
    pub build: Option<BuildResult>,
    pub doctest_build: Option<BuildResult>,
    pub fails_new_test: bool,
    /// If not empty, a build script reads the file, and `cargo test` gives these results again and again.
    pub cargo_test: Vec<CargoTestResult>,
}

impl Mutant {
    pub fn with(effects: &[Effect]) -> Self {
        Self { effects: effects.to_vec(), ..Self::default() }
    }

    pub fn own(effects: &[Effect]) -> Self {
        Self { has_own_build: true, ..Self::with(effects) }
    }

    pub fn effect(&self, test: usize) -> Effect {
        self.effects.get(test).copied().unwrap_or(Effect::Unreached)
    }
}

pub fn key(mutant: usize) -> MutantKey {
    MutantKey::new(&format!("m{mutant}"))
}

impl World {
    /// Quick, steady tests. `programs` gives each test's program. The tests' names are in the order of their numbers.
    pub fn of_programs(programs: &[usize]) -> Self {
        let millisecond = Duration::from_millis(1);
        let test = |(number, &program): (usize, &usize)| TestFacts {
            program,
            name: format!("t{number:03}"),
            steps: 100,
            usage: ResourceUse { wall: millisecond, cpu: millisecond, memory_bytes: MIB, ..ResourceUse::default() },
            ..TestFacts::default()
        };
        let tests = programs.iter().enumerate().map(test).collect();
        Self {
            suite: SuiteFacts { tests, longest_command_bytes: 30_000, ..SuiteFacts::default() },
            quirks: vec![Quirk::Steady; programs.len()],
            known_flaky: Vec::new(),
            mutants: Vec::new(),
            has_unseen_writer: false,
        }
    }

    /// One program with a test for each effect, and one mutant.
    pub fn of_effects(effects: &[Effect]) -> Self {
        Self::of_programs(&vec![0; effects.len()]).with(Mutant::with(effects))
    }

    pub fn with(mut self, mutant: Mutant) -> Self {
        self.mutants.push(mutant);
        self
    }

    pub fn with_test(mut self, test: usize, change: impl FnOnce(&mut TestFacts)) -> Self {
        change(&mut self.suite.tests[test]);
        self
    }

    pub fn with_suite(mut self, change: impl FnOnce(&mut SuiteFacts)) -> Self {
        change(&mut self.suite);
        self
    }

    pub fn with_quirk(mut self, test: usize, quirk: Quirk) -> Self {
        self.quirks[test] = quirk;
        self
    }

    pub fn with_known_flaky(mut self, test: usize) -> Self {
        self.known_flaky.push(test);
        self
    }

    pub fn test_records(&self) -> Vec<TestRecord> {
        let record = |(number, test): (usize, &TestFacts)| TestRecord {
            key: TestKey { package: "p".into(), file: "f".into(), name: test.name.clone(), occurrence: 0 },
            name: test.name.clone(),
            duration: test.usage.wall,
            is_whole_program: test.kind == TestKind::WholeProgram,
            is_flaky: self.known_flaky.contains(&number),
            varies: test.varies,
            steps: test.steps,
            inputs: [input_of_test(number)].into(),
        };
        self.suite.tests.iter().enumerate().map(record).collect()
    }

    /// What the trace and the weaver would tell the judge about a mutant.
    pub fn assignment(&self, number: usize) -> Assignment {
        let mutant = &self.mutants[number];
        let tests_where = |is_meant: &dyn Fn(Effect) -> bool| -> TestList {
            (0..self.suite.tests.len()).filter(|&test| is_meant(mutant.effect(test))).map(TestIndex).collect()
        };
        let is_at_switch = |effect| !matches!(effect, Effect::Unreached | Effect::ReadsSource);
        let is_at_edit = |effect| is_at_switch(effect) && effect != Effect::PassesNearby;
        let is_seen = |effect| is_at_edit(effect) && !matches!(effect, Effect::Varies(runs) if runs.starts_with('-'));
        let tests_at_switch = tests_where(&is_at_switch);
        let moves_lines = mutant.effects.iter().any(|effect| matches!(effect, Effect::SeesMovedLines(_)));
        let switch = Switch {
            description: "a switch".to_owned(),
            neighbourhood: (0, mutant.neighbourhood),
            uses_outside: tests_at_switch.iter().any(|&test| self.suite[test].uses_server),
            tests_at_switch,
            tests_at_edit: tests_where(&is_at_edit),
            tests_seen_at_edit: tests_where(&is_seen),
            is_at_edit: !mutant.effects.contains(&Effect::PassesNearby),
            unedited_copy: moves_lines.then_some(number),
            may_change_build: mutant.forecast.is_some(),
            is_run_by_build: mutant.runs_at_build_time,
        };
        Assignment {
            key: key(number),
            route: if mutant.has_own_build {
                Route::OwnBuild("it has no switch".into())
            } else {
                Route::Switch(switch)
            },
            runs_at_build_time: mutant.runs_at_build_time,
            is_read_by_build_script: !mutant.cargo_test.is_empty(),
            readers: tests_where(&|effect| effect == Effect::ReadsSource),
            stops_run_if_undetected: mutant.stops_run,
            is_urgent: false,
            inputs: [input_of_mutant(number)].into(),
        }
    }
}

/// The function of a test.
pub fn input_of_test(test: usize) -> InputId {
    InputId(1000 + test as u32)
}

/// The function that holds a mutant.
pub fn input_of_mutant(mutant: usize) -> InputId {
    InputId(2000 + mutant as u32)
}

/// A function that a test enters only while some mutant is switched on.
pub fn input_of_detour(test: usize) -> InputId {
    InputId(3000 + test as u32)
}
