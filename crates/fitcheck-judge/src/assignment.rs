//! What the judge is told about each mutant that needs tests to be run.

use std::sync::Arc;

use crate::{Inputs, MutantKey, TestIndex};

/// A list of tests. Many mutants have the same list, so it is shared.
pub type TestList = Arc<[TestIndex]>;

#[derive(Clone, Debug)]
pub struct Assignment {
    pub key: MutantKey,
    pub route: Route,
    /// The mutant is in a proc macro or a build script, and so runs during the build.
    pub runs_at_build_time: bool,
    /// A build script reads the mutant's file as text. Only plain `cargo test` shows the edit to the script.
    pub is_read_by_build_script: bool,
    /// The tests that read or compile the mutant's file. A switch does not show them the edit.
    pub readers: TestList,
    /// If no test detects this mutant, the judge starts no further mutant.
    pub stops_run_if_undetected: bool,
    /// Such mutants get their verdicts before any other mutant is started.
    pub is_urgent: bool,
    /// What any verdict on the mutant rests on, whichever tests run. The mutant's own function is among these.
    pub inputs: Inputs,
}

impl Assignment {
    /// The tests that must all pass for the mutant to be undetected. `test_count` is the size of the suite.
    pub(crate) fn tests_to_meet(&self, test_count: usize) -> Vec<TestIndex> {
        match &self.route {
            Route::Switch(switch) => [&switch.tests_at_switch[..], &self.readers].concat(),
            Route::OwnBuild(_) => (0..test_count).map(TestIndex).collect(),
        }
    }
}

/// How the mutant gets into the test programs.
#[derive(Clone, Debug)]
pub enum Route {
    Switch(Switch),
    /// The text completes "The mutant had its own build, because …".
    OwnBuild(String),
}

/// The switch that turns a mutant on in the woven programs.
#[derive(Clone, Debug, Default)]
pub struct Switch {
    /// The text completes "The mutant was switched on at run time, by …".
    pub description: String,
    /// Neighbouring mutants have the same pair of numbers here. They go to one worker, which learns from each kill.
    pub neighbourhood: (usize, usize),
    /// The tests that may come to the switch. All of them must run, even those that never run the edited code, because
    /// an edit can also act by changing a type or what a closure captures.
    pub tests_at_switch: TestList,
    /// The tests that may run the edited code. A test that varies is counted in every function that it entered.
    pub tests_at_edit: TestList,
    /// The tests that were seen to run the edited code.
    pub tests_seen_at_edit: TestList,
    /// The switch encloses only the edited code, so a test that comes to the switch also runs the edit.
    pub is_at_edit: bool,
    /// Present if the mutated copy moves a call to another line. A copy without the edit is then woven in too, and the
    /// mutants that share that copy have the same number here.
    pub unedited_copy: Option<usize>,
    /// The tests use a server or a file of the user's, which is not restored after a run. Only one such mutant is
    /// judged at a time, since another mutant could spoil what its tests use.
    pub uses_outside: bool,
    /// The mutated code may run during the build: in a constant, in a proc macro or in a build script.
    pub may_change_build: bool,
    /// A proc macro or a build script was seen to run the edited code. The mutant then counts as covered.
    pub is_run_by_build: bool,
}
