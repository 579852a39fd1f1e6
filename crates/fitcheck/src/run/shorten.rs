//! Keeps reports and saved failures readable.

/// Longer values and messages lose their middle.
const LONGEST_TEXT: usize = 2000;

pub(super) fn shorten(text: &str) -> String {
    let length = text.chars().count();
    if length <= LONGEST_TEXT {
        return text.to_owned();
    }
    let kept = LONGEST_TEXT / 8;
    let (start, end): (String, String) =
        (text.chars().take(kept).collect(), text.chars().skip(length - kept).collect());
    format!("{start} … {} characters … {end}", length - 2 * kept)
}
