//! Converts between byte offsets and lines and columns. Lines and columns count from 1.

use super::Span;

/// A text, with the offset at which each of its lines starts.
pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let after_breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        Self { text, starts: std::iter::once(0).chain(after_breaks).collect() }
    }

    pub fn line(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset)
    }

    /// The column as rustc counts it: in characters, after any byte order mark.
    pub fn column(&self, offset: usize) -> usize {
        self.before(offset).trim_start_matches('\u{feff}').chars().count() + 1
    }

    /// The column as `report.json` counts it: in UTF-16 units.
    pub fn utf16_column(&self, offset: usize) -> usize {
        self.before(offset).encode_utf16().count() + 1
    }

    /// The offset at a line and a column of `report.json`.
    pub fn utf16_offset(&self, line: usize, column: usize) -> usize {
        let start = self.starts.get(line.saturating_sub(1)).copied().unwrap_or(self.text.len());
        let mut units = 0;
        let past = self.text[start..].find(|c: char| {
            units += c.len_utf16();
            units >= column
        });
        past.map_or(self.text.len(), |at| start + at)
    }

    /// The whole lines that `span` touches, without the last line break.
    pub fn widen(&self, span: Span) -> Span {
        let end = self.starts.get(self.line(span.end)).map_or(self.text.len(), |next| next - 1);
        Span::new(self.starts[self.line(span.start) - 1], end)
    }

    /// The text from the start of the line up to `offset`.
    fn before(&self, offset: usize) -> &str {
        &self.text[self.starts[self.line(offset) - 1]..offset]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_or_utf16_units() {
        let text = "\u{feff}a\r\n😀é b";
        let lines = Lines::new(text);
        let (a, b) = (text.find('a').unwrap(), text.find('b').unwrap());
        assert_eq!((lines.line(a), lines.column(a), lines.utf16_column(a)), (1, 1, 2));
        assert_eq!((lines.line(b), lines.column(b), lines.utf16_column(b)), (2, 4, 5));
        assert_eq!([lines.utf16_offset(1, 2), lines.utf16_offset(2, 5), lines.utf16_offset(2, 6)], [a, b, text.len()]);
        assert_eq!(&text[lines.widen(Span::empty(b))], "😀é b");
    }
}
