//! Snapshots of what a user reads: reports, the smallest inputs, and the results of shrinking.
//!
//! Each test compares a text with a `.txt` file in this folder. `UPDATE_EXPECT=1 cargo test -p fitcheck --all-features`
//! rewrites those files. Review the diff before you commit it.

mod liars;
mod printed;
mod reports;
mod shrunk;
mod smallest;
mod specs;

use std::fmt::Debug;

use crate::fixed_package::in_fixed_package;

/// Makes a text in the fixed package, and compares it with the file `name.txt`.
fn snapshot(name: &str, text: impl FnOnce() -> String) {
    in_fixed_package(|| compare(name, &text()));
}

fn compare(name: &str, text: &str) {
    let file = format!("{}/tests/library/snapshots/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    expect_test::expect_file![file].assert_eq(text);
}

/// Returns a value's `Debug` text in ASCII. Which other chars `Debug` escapes changes with the version of Unicode.
fn shown(value: &impl Debug) -> String {
    let escaped = |letter: char| if letter.is_ascii() { letter.into() } else { letter.escape_unicode().to_string() };
    format!("{value:?}").chars().map(escaped).collect()
}

/// Removes the line and column after each `.rs`, because any edit to a test moves them.
fn without_line_numbers(text: impl ToString) -> String {
    let is_in_place = |letter: char| letter == ':' || letter.is_ascii_digit();
    let parts: Vec<String> =
        text.to_string().split(".rs:").map(|part| part.trim_start_matches(is_in_place).into()).collect();
    parts.join(".rs") + "\n"
}
