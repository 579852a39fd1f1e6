//! The two assertions on which all laws are built, and the text of a broken law.
//!
//! `cargo fitcheck` also compiles this file inside tested crates (see `LAW_FILES` in `lib.rs`). Keep its name, and
//! add no import from this crate: there, `crate::fail` is a stand-in that takes two `String`s.

use std::fmt::Debug;

use super::alike;
use crate::fail;

/// Fails unless the two sides are equal. Each side is a name to show, and a value.
#[track_caller]
pub fn same<T: PartialEq + Debug>(law: &str, left: (&str, &T), right: (&str, &T)) {
    holds(law, alike(left.1, right.1), &[(left.0, left.1), (right.0, right.1)]);
}

/// Fails unless `condition` holds. The message shows each of `facts` as `name = value`.
#[track_caller]
pub fn holds(law: &str, condition: bool, facts: &[(&str, &dyn Debug)]) {
    if !condition {
        let width = facts.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        let lines: Vec<String> = facts.iter().map(|(name, value)| format!("  {name:>width$} = {value:?}")).collect();
        fail(format!("the law `{law}` is broken"), lines.join("\n"));
    }
}
