//! The variables that make a test suite quick and repeatable under mutation.

use std::collections::BTreeMap;

use crate::workspace::{Layout, Workspace};

const FIXED: [(&str, &str); 8] = [
    // A backtrace can take fifty times as long as the test that fails.
    ("RUST_BACKTRACE", "0"),
    ("RUST_LIB_BACKTRACE", "0"),
    ("RUST_TEST_NOCAPTURE", "0"),
    ("PROPTEST_MAX_SHRINK_ITERS", "0"),
    // Snapshots are compared, never rewritten.
    ("INSTA_UPDATE", "no"),
    ("INSTA_FORCE_PASS", "0"),
    ("SNAPSHOTS", "verify"),
    ("TRYBUILD", "wip"),
];

/// Unless the user has chosen another.
const SEEDS: [&str; 1] = ["PROPTEST_RNG_SEED"];

/// Each of these, with any value, makes a test rewrite what it should compare with.
pub const UNSET: [&str; 4] =
    ["UPDATE_EXPECT", "INSTA_FORCE_UPDATE", "INSTA_FORCE_UPDATE_SNAPSHOTS", "UPDATE_GOLDENFILES"];

/// Woven functions have larger frames when they are not optimised.
const STACK_FACTOR: u64 = 4;
const DEFAULT_STACK_BYTES: u64 = 2 << 20;

pub fn for_tests(workspace: &Workspace, layout: &Layout) -> BTreeMap<String, String> {
    let seeds = SEEDS.into_iter().filter(|name| std::env::var_os(name).is_none()).map(|name| (name, "1"));
    let mut variables: BTreeMap<String, String> =
        FIXED.into_iter().chain(seeds).map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    // Our own library then fixes its seed, and finds the original source from the copy.
    variables.insert("FITCHECK_MUTATING".to_owned(), layout.tree.base().to_string());
    // It saves each snapshot test from asking cargo.
    if std::env::var_os("INSTA_WORKSPACE_ROOT").is_none() {
        variables.insert("INSTA_WORKSPACE_ROOT".to_owned(), layout.tree.root().to_string());
    }
    // For tests that start cargo themselves.
    let usual = workspace.root().join("target");
    if workspace.target_dir() != usual || workspace.build_dir() != usual {
        let target = layout.tree.root().join("target");
        variables
            .extend(["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name.to_owned(), target.to_string())));
    }
    variables
}

/// `configured` is what cargo's configuration gives the test.
pub fn stack_bytes(configured: Option<&String>) -> String {
    let given = configured.cloned().or_else(|| std::env::var("RUST_MIN_STACK").ok());
    given.and_then(|bytes| bytes.parse().ok()).unwrap_or(DEFAULT_STACK_BYTES).saturating_mul(STACK_FACTOR).to_string()
}
