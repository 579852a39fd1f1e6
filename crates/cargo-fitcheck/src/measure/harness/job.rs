//! Works out the sandbox's job for a run: its arguments, its variables and its rights.

use fitcheck_sandbox::{Entropy, Job};

use super::{Arming, Harness, MEMORY_VARIABLE, Run, TestFilter, libtest};
use crate::build::ProgramKind;

/// Woven functions have larger frames than plain ones, but hardly ever this many times as large.
const DEEP_STACK_FACTOR: u64 = 16;
/// The variable that tells a test which worker runs it. Workers are numbered from 0.
pub const WORKER_VARIABLE: &str = "FITCHECK_WORKER";

impl Harness<'_> {
    /// `slot` is the worker's number, and `memory_path` is the file that the worker shares with the probe.
    pub(super) fn job(&self, run: &Run, slot: usize, memory_path: &str) -> Job {
        let stack_factor = if run.has_deep_stack { DEEP_STACK_FACTOR } else { 1 };
        let mut invocation =
            self.environment.invocation(&run.program.invocation, stack_factor, run.program.is_faithful);
        invocation.args.extend(self.arguments(run));
        invocation.env.insert(WORKER_VARIABLE.to_owned(), slot.to_string());
        invocation.env.insert(MEMORY_VARIABLE.to_string_lossy().into_owned(), memory_path.to_owned());
        let mut rights = run.rights.clone();
        if let Some(nextest) = &self.nextest {
            let test = if let TestFilter::Named([name]) = run.selection { Some(*name) } else { None };
            invocation.env.extend(nextest.variables(run.program, test, slot));
            rights.alone |= test.is_some_and(|test| nextest.must_run_alone(run.program, test));
        }
        Job {
            invocation,
            limits: run.limits,
            rights,
            stop_at: may_stop_at_first_failure(run).then(|| libtest::FAILED.to_owned()),
            whole_output: matches!(run.selection, TestFilter::List) || run.program.kind == ProgramKind::BuildStep,
            keeps_files: false,
            entropy: match run.selection {
                _ if !self.sandbox.may_fix_entropy() => Entropy::Real,
                TestFilter::Named(_) => Entropy::FixedForEachTest(run.seed),
                _ => Entropy::Fixed(run.seed),
            },
            stack_factor,
        }
    }

    fn arguments(&self, run: &Run) -> Vec<String> {
        let users = &self.tests.test_args;
        let words = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>();
        match (&run.program.kind, run.selection) {
            (ProgramKind::Doctest { .. } | ProgramKind::BuildStep, _) => Vec::new(),
            (ProgramKind::Custom, _) => users.clone(),
            (_, TestFilter::List) if self.nextest.is_some() => {
                [words(&["--list", "--format", "terse"]), self.tests.listing_arguments()].concat()
            }
            (_, TestFilter::List) => [words(&["--list"]), self.tests.listing_arguments()].concat(),
            (_, TestFilter::None) => libtest::naming_arguments(users, &[libtest::NO_NAME]),
            (_, TestFilter::Named(names) | TestFilter::Among(names)) => libtest::naming_arguments(users, names),
            (_, TestFilter::Whole { threads }) => match &run.program.kept_tests {
                Some(kept) => {
                    // With no name at all, every test would run.
                    let names: Vec<&str> = kept.iter().map(String::as_str).chain([libtest::NO_NAME]).collect();
                    if threads {
                        libtest::exact_arguments(users, &names)
                    } else {
                        libtest::naming_arguments(users, &names)
                    }
                }
                None if threads => users.clone(),
                None => [self.tests.selecting_arguments(), words(&["--test-threads=1"])].concat(),
            },
        }
    }
}

/// Whether the process may be stopped as soon as it prints that a test has failed.
fn may_stop_at_first_failure(run: &Run) -> bool {
    let has_several_tests = match run.selection {
        TestFilter::Named(names) => names.len() > 1,
        // A test may print anything, so a run that decides must go on to its end.
        TestFilter::Whole { .. } | TestFilter::Among(_) => {
            run.program.kind == ProgramKind::Libtest && matches!(run.arming, Arming::Mutant(_)) && !run.is_decisive
        }
        TestFilter::List | TestFilter::None => false,
    };
    has_several_tests && !run.keeps_going
}
