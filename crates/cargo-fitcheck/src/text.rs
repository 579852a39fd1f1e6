//! Helpers that write text for people to read.

use std::time::Duration;

/// Escapes the characters that a terminal would obey, so that the user's text is safe to print and takes one line.
///
/// These are the control characters, such as a line feed or an escape, and the marks that change the text's direction.
pub fn printable(text: &str) -> String {
    let is_obeyed = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if is_obeyed(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// A number with its noun, such as `1 test` or `2 tests`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A duration such as `3.2 s` or `2 min 5 s`.
pub fn seconds(time: Duration) -> String {
    match time.as_secs() {
        ..60 => format!("{:.1} s", time.as_secs_f64()),
        whole => format!("{} min {} s", whole / 60, whole % 60),
    }
}

/// The name that is most like a misspelt one.
pub fn nearest<'a>(misspelt: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    names.max_by_key(|name| (1000.0 * strsim::jaro_winkler(misspelt, name)) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_shown_and_not_obeyed() {
        assert_eq!(printable("é\x1b[2J\r\n\u{202e}\"a\""), "é\\u{1b}[2J\\r\\n\\u{202e}\"a\"");
    }
}
