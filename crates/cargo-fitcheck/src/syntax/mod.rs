//! Rust source as text and tokens. Every stage that reads or edits code builds on this.

mod attributes;
mod code;
mod comments;
mod limits;
mod lines;
mod parse;
mod span;

pub use attributes::Attributes;
pub use code::{Code, Kind};
pub use comments::{SkipComment, skip_comments};
pub use limits::{MAX_FILE_BYTES, with_deep_stack};
pub use lines::Lines;
pub use parse::{Parsed, parse};
pub use span::{Span, Splice, apply};

/// The names and numbers in any text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}
