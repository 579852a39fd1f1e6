//! The variables that make a test suite quick and repeatable under mutation.

use std::collections::BTreeMap;

use fitcheck_sandbox::Invocation;

use crate::project::{Layout, Workspace};

const FIXED: [(&str, &str); 4] = [
    ("RUST_TEST_NOCAPTURE", "0"),
    ("PROPTEST_MAX_SHRINK_ITERS", "0"),
    // Snapshots are compared, never rewritten.
    ("INSTA_UPDATE", "no"),
    ("INSTA_FORCE_PASS", "0"),
];

/// Each of these, with any value, makes a test rewrite what it should compare with.
const REWRITING: [&str; 5] = [
    "UPDATE_EXPECT",
    "INSTA_FORCE_UPDATE",
    "INSTA_FORCE_UPDATE_SNAPSHOTS",
    "UPDATE_GOLDENFILES",
    "REGENERATE_GOLDENFILES",
];
/// These do so only with the value `overwrite`.
const REWRITING_ON_REQUEST: [&str; 2] = ["SNAPSHOTS", "TRYBUILD"];
/// A backtrace can take fifty times as long as the test that fails.
const BACKTRACES: [&str; 2] = ["RUST_BACKTRACE", "RUST_LIB_BACKTRACE"];

const STACK: &str = "RUST_MIN_STACK";
const DEFAULT_STACK_BYTES: u64 = 2 << 20;

pub struct Environment {
    fixed: BTreeMap<String, String>,
    /// Each is set unless the user's shell or cargo's configuration sets it.
    defaults: [(&'static str, String); 2],
}

impl Environment {
    pub fn new(workspace: &Workspace, layout: &Layout) -> Self {
        let mut fixed = BTreeMap::from(FIXED.map(|(name, value)| (name.to_owned(), value.to_owned())));
        // Our own library then fixes its seed, and finds the original source from the copy.
        fixed.insert("FITCHECK_MUTATING".to_owned(), layout.tree.base().to_string());
        // For tests that start cargo themselves.
        let usual = workspace.root().join("target");
        if workspace.target_dir() != usual || workspace.build_dir() != usual {
            let target = layout.tree.root().join("target");
            fixed.extend(
                ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name.to_owned(), target.to_string())),
            );
        }
        // The second saves each snapshot test from asking cargo.
        let defaults =
            [("PROPTEST_RNG_SEED", "1".to_owned()), ("INSTA_WORKSPACE_ROOT", layout.tree.root().to_string())];
        Self { fixed, defaults }
    }

    /// `plain` with our variables. Its threads get `stack_factor` times their usual stack. See
    /// [`crate::build::Program::is_faithful`] for the flag.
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
        // A fork server serves only runs that set the same variables, so this one is nearly always set.
        if !is_faithful || stack_factor > 1 {
            let stack = given(STACK).and_then(|bytes| bytes.parse().ok()).unwrap_or(DEFAULT_STACK_BYTES);
            invocation.env.insert(STACK.to_owned(), stack.saturating_mul(stack_factor).to_string());
        }
        invocation.env.retain(|name, _| !unset.contains(&name.as_str()));
        invocation.unset.extend(unset.into_iter().map(str::to_owned));
        invocation
    }
}
