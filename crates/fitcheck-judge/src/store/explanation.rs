//! What the search found out about an undetected mutant.

use serde::{Deserialize, Serialize};

use crate::MutantKey;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Explanation {
    Witness(Witness),
    /// The mutant changes nothing, with the proof.
    Equivalent(String),
    Unexplained {
        cause: NoWitnessCause,
        reason: String,
        /// On this many inputs, the mutant did what the original does.
        inputs: u64,
    },
}

/// The kinds of reason for which a mutant has no witness.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum NoWitnessCause {
    /// The search stalled, and the mutant behaved like the original on all inputs.
    NoDifference,
    OutOfTime,
    /// The search stalled before any input reached the mutant.
    Unreached,
    /// No function that leads to the mutant can be called.
    Uncallable,
    /// The code needs files, sockets, programs or a runtime.
    NeedsSystem,
    /// The mutant differs only in ways that a test should not assert.
    Unassertable,
    /// A property, or its generator, is too weak to kill the mutant, and no edit could be written for it.
    WeakProperty,
    NotSearched,
    /// The report is from a release that recorded no cause.
    #[default]
    Unknown,
}

/// A test that passes on the original and fails on the mutant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    pub name: String,
    /// The new code. Unless the placement is an edit, it is a whole test that can be appended to the mutant's file.
    pub test: String,
    pub placement: Placement,
    /// The witness is a new test that needs more than the public API.
    pub uses_private: bool,
    /// What the original and the mutant do.
    pub effect: String,
    /// All the undetected mutants that the test is known to kill.
    pub kills: Vec<MutantKey>,
}

/// Where a witness belongs. It names no position in a file, so it outlasts edits elsewhere in that file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Placement {
    /// Among the items of the mutant's file.
    BesideCode,
    Home(Home),
    Edit(TestEdit),
}

/// The place at which the project keeps such tests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Home {
    /// The path from the workspace's root.
    pub file: String,
    pub module: HomeModule,
    /// The test as it must be written there.
    pub test: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum HomeModule {
    /// The whole file holds tests.
    File,
    /// The file's inline module of this name.
    Inline(String),
    /// The file has no module of tests yet.
    New { needs_parents_names: bool },
}

/// A change in or directly after one of the user's test functions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestEdit {
    /// The path from the workspace's root.
    pub file: String,
    /// Tells the function from the others in its file.
    pub function_key: u64,
    /// A digest of the text from the function's start to its end or to the edit's end, whichever comes later.
    pub text_digest: u64,
    /// The bytes that are replaced, counted from the function's start.
    pub range: std::ops::Range<usize>,
    pub replacement: String,
}
