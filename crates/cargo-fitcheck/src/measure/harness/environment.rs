//! The environment variables that make a test suite quick and repeatable under mutation.

use std::collections::BTreeMap;

use fitcheck_sandbox::Invocation;

use crate::project::{Layout, Workspace};

/// The variables that are always set, whatever the user's environment says.
const FIXED: [(&str, &str); 4] = [
    // What a test prints must not get mixed up with the results that libtest prints.
    ("RUST_TEST_NOCAPTURE", "0"),
    // A failure kills the mutant, so shrinking the failure would waste time.
    ("PROPTEST_MAX_SHRINK_ITERS", "0"),
    // Snapshots are compared, never rewritten.
    ("INSTA_UPDATE", "no"),
    ("INSTA_FORCE_PASS", "0"),
];

/// The variables that make a snapshot test rewrite its expected output, whatever their value. They are always removed.
const REWRITING: [&str; 5] = [
    "UPDATE_EXPECT",
    "INSTA_FORCE_UPDATE",
    "INSTA_FORCE_UPDATE_SNAPSHOTS",
    "UPDATE_GOLDENFILES",
    "REGENERATE_GOLDENFILES",
];
/// The variables that make a test rewrite its expected output only if their value is `overwrite`.
const REWRITING_ON_REQUEST: [&str; 2] = ["SNAPSHOTS", "TRYBUILD"];
/// The variables that turn on backtraces. Printing a backtrace can take fifty times as long as the failing test itself.
const BACKTRACES: [&str; 2] = ["RUST_BACKTRACE", "RUST_LIB_BACKTRACE"];

/// The variable that sets the size of the stack for new threads.
const STACK: &str = "RUST_MIN_STACK";
const DEFAULT_STACK_BYTES: u64 = 2 << 20;

/// The variables that fitcheck adds to each test's environment.
pub struct Environment {
    /// The variables that are always set.
    fixed: BTreeMap<String, String>,
    /// The variables that are set only if neither the user's shell nor cargo's configuration sets them.
    defaults: [(&'static str, String); 2],
}

impl Environment {
    pub fn new(workspace: &Workspace, layout: &Layout) -> Self {
        let mut fixed = BTreeMap::from(FIXED.map(|(name, value)| (name.to_owned(), value.to_owned())));
        // With this variable, the fitcheck library uses a fixed seed, and can map a path in the copy to the original
        // source.
        fixed.insert("FITCHECK_MUTATING".to_owned(), layout.tree.base().to_string());
        // If the project has moved its target folder, a test that starts cargo must still build inside the copy.
        let usual = workspace.root().join("target");
        if workspace.target_dir() != usual || workspace.build_dir() != usual {
            let target = layout.tree.root().join("target");
            for name in ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"] {
                fixed.insert(name.to_owned(), target.to_string());
            }
        }
        // Without `INSTA_WORKSPACE_ROOT`, each of insta's snapshot tests would start cargo to ask for the root.
        let defaults =
            [("PROPTEST_RNG_SEED", "1".to_owned()), ("INSTA_WORKSPACE_ROOT", layout.tree.root().to_string())];
        Self { fixed, defaults }
    }

    /// Adds fitcheck's variables to the invocation `plain`. The program's threads get `stack_factor` times their usual
    /// stack.
    ///
    /// With `is_faithful`, the program keeps the user's own settings for backtraces and stacks. That is slower, and is
    /// only for a suite that fails otherwise.
    pub fn invocation(&self, plain: &Invocation, stack_factor: u64, is_faithful: bool) -> Invocation {
        let from_cargo = &plain.env;
        let given = |name: &str| from_cargo.get(name).cloned().or_else(|| std::env::var(name).ok());
        let mut invocation = plain.clone();
        invocation.env.extend(self.fixed.clone());
        for (name, value) in self.defaults.iter().filter(|(name, _)| given(name).is_none()) {
            invocation.env.insert((*name).to_owned(), value.clone());
        }
        let mut unset = Vec::from(REWRITING);
        unset.extend(REWRITING_ON_REQUEST.iter().filter(|name| given(name).is_some_and(|value| value == "overwrite")));
        if !is_faithful {
            unset.extend(BACKTRACES.iter().filter(|&&name| !from_cargo.contains_key(name)));
        }
        // The stack's size is set even when it is the usual size, because one fork server can serve only those runs
        // that set the same variables.
        if !is_faithful || stack_factor > 1 {
            let stack = given(STACK).and_then(|bytes| bytes.parse().ok()).unwrap_or(DEFAULT_STACK_BYTES);
            invocation.env.insert(STACK.to_owned(), stack.saturating_mul(stack_factor).to_string());
        }
        invocation.env.retain(|name, _| !unset.contains(&name.as_str()));
        invocation.unset.extend(unset.into_iter().map(str::to_owned));
        invocation
    }
}
