//! The comparison that laws and models use: `==`, except that NaN is the same as NaN.
//!
//! `cargo fitcheck` also compiles this file inside tested crates (see `LAW_FILES` in `lib.rs`). Keep its name, and
//! import only from `std`.

use std::fmt::Debug;
use std::str::Chars;

/// Returns whether two values are equal, counting NaN as equal to NaN.
///
/// A value that holds a NaN is unequal to itself. Two such values are compared by their `Debug` text instead.
#[expect(clippy::eq_op, reason = "that is how a NaN shows, however deep it lies")]
pub fn alike<T: PartialEq + Debug>(a: &T, b: &T) -> bool {
    a == b || a != a && b != b && normalised_text(a) == normalised_text(b)
}

/// Returns the value's `Debug` text, with the entries between each pair of braces sorted.
fn normalised_text(value: &dyn Debug) -> String {
    let text = format!("{value:?}");
    let mut rest = text.chars();
    let mut normalised = String::new();
    while !rest.as_str().is_empty() {
        normalised += &read_group(&mut rest, None);
    }
    normalised
}

/// Reads up to and including the bracket that closes `opening`, and returns that text.
///
/// Entries between braces are sorted, because equal hash maps print in different orders.
fn read_group(rest: &mut Chars, opening: Option<char>) -> String {
    let mut entries = Vec::new();
    let mut entry = String::new();
    let mut end = String::new();
    while let Some(letter) = rest.next() {
        match letter {
            '}' | ']' | ')' => {
                end.push(letter);
                break;
            }
            '{' | '[' | '(' => entry += &format!("{letter}{}", read_group(rest, Some(letter))),
            '"' | '\'' => copy_quoted(letter, rest, &mut entry),
            ',' => entries.push(std::mem::take(&mut entry).trim().to_owned()),
            _ => entry.push(letter),
        }
    }
    entries.push(entry.trim().to_owned());
    if opening == Some('{') {
        entries.sort();
    }
    entries.join(",") + &end
}

/// Copies a string or char literal to `entry`, so that its brackets and commas are not read as structure.
fn copy_quoted(quote: char, rest: &mut Chars, entry: &mut String) {
    entry.push(quote);
    while let Some(letter) = rest.next() {
        entry.push(letter);
        if letter == '\\' {
            entry.extend(rest.next());
        } else if letter == quote {
            break;
        }
    }
}
