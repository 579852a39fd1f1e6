//! Shortens long values and messages, to keep reports and saved failures readable.
//!
//! The fuzz targets include this file by its path, so it may import nothing from this crate.

/// A text with more chars than this has its middle cut out.
const LONGEST_TEXT: usize = 2000;

pub(super) fn shorten(text: &str) -> String {
    let length = text.chars().count();
    if length <= LONGEST_TEXT {
        return text.to_owned();
    }
    let kept = LONGEST_TEXT / 8;
    let start: String = text.chars().take(kept).collect();
    let end: String = text.chars().skip(length - kept).collect();
    format!("{start} … {} characters … {end}", length - 2 * kept)
}
