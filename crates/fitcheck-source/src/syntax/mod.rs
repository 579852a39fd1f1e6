//! Rust source as text and tokens. Every stage that reads or edits code builds on this.

mod attributes;
mod code;
mod comments;
pub mod doctests;
mod limits;
mod lines;
mod parse;
mod span;

#[cfg(test)]
mod tests;

pub use attributes::{Attributes, marks_test};
pub use code::{Code, Kind};
pub use comments::{SkipComment, skip_comments};
pub use limits::{MAX_FILE_BYTES, with_deep_stack};
pub use lines::Lines;
pub use parse::{Parsed, parse};
pub use span::{Span, Splice, apply};

/// The names and numbers in a text, which need not be Rust.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The name `wish` if that is free. Otherwise the first free name among `wish_2`, `wish_3` and so on, where `joint`
/// stands in place of the underscore.
pub fn free_name(wish: &str, joint: &str, is_free: impl FnMut(&String) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{wish}{joint}{number}"));
    std::iter::once(wish.to_owned()).chain(numbered).find(is_free).unwrap_or_default()
}
