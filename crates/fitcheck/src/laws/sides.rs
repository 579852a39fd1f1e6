//! How a broken law is shown.

use std::fmt::Debug;

use super::alike;
use crate::fail;

#[track_caller]
pub fn same<T: PartialEq + Debug>(law: &str, left: (&str, &T), right: (&str, &T)) {
    holds(law, alike(left.1, right.1), &[(left.0, left.1), (right.0, right.1)]);
}

#[track_caller]
pub fn holds(law: &str, condition: bool, facts: &[(&str, &dyn Debug)]) {
    if !condition {
        let width = facts.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        let lines: Vec<String> = facts.iter().map(|(name, value)| format!("  {name:>width$} = {value:?}")).collect();
        fail(format!("the law `{law}` is broken"), lines.join("\n"));
    }
}
