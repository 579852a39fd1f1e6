//! Makes up texts, and varies them.
//!
//! Most functions that take a text expect some format, so most texts are built from the literals in the source.

use super::TermGenerator;

/// Characters that code often treats specially. The most useful ones are listed twice.
const AWKWARD: &str = "  \n\n\r\t\0-_.,:/+*\"\\09AZazé\u{ff}\u{100}ßΣ中😀\u{ad}\u{a0}\u{200b}\u{301}\x1b\x7f";
const ALPHABETS: [&str; 5] = ["ab", "abcd", "ab  \n", "aB1_ -", "0123456789."];
/// The most times that a change repeats a piece of text.
const LONGEST_RUN: i128 = 300;

impl TermGenerator<'_> {
    pub(super) fn char(&mut self) -> char {
        let code = match self.rng.u8(..20) {
            0..6 => self
                .literal(|literals| &literals.chars)
                .map(|letter| u32::from(letter).saturating_add_signed(self.rng.i32(-3..=3) / 3)),
            6..11 => self.rng.choice(AWKWARD.chars().collect::<Vec<_>>()).map(u32::from),
            11..13 => Some(self.rng.u32(0x20..0x7f)),
            13..15 => Some(self.rng.digit(10).into()),
            15 => Some(self.integer(0, 0x1_0000) as u32),
            16 => Some(self.rng.u32(0x410..0x450)),
            _ => None,
        };
        code.and_then(char::from_u32).unwrap_or_else(|| self.rng.char('a'..='e'))
    }

    pub(super) fn text(&mut self) -> String {
        let length = if self.chance(80) { self.rng.usize(..7) } else { self.rng.usize(..40) };
        match self.rng.u8(..20) {
            0..10 if !self.literals.texts.is_empty() => self.literal(|literals| &literals.texts).unwrap_or_default(),
            0..13 => (0..self.rng.usize(1..5)).map(|_| self.fragment()).collect(),
            13..17 => {
                let alphabet = ALPHABETS[self.rng.usize(..ALPHABETS.len())].as_bytes();
                (0..length).map(|_| char::from(alphabet[self.rng.usize(..alphabet.len())])).collect()
            }
            17 => (0..2 * length).map(|_| self.rng.char('\u{410}'..'\u{450}')).collect(),
            _ => (0..length).map(|_| self.char()).collect(),
        }
    }

    /// A short piece of text: all or part of a literal, a number, or one character.
    fn fragment(&mut self) -> String {
        let whole: Vec<char> = self.literal(|literals| &literals.texts).unwrap_or_default().chars().collect();
        match self.rng.u8(..10) {
            0..3 if !whole.is_empty() && whole.len() < 12 => whole.into_iter().collect(),
            0..5 if !whole.is_empty() => whole[self.stretch(whole.len())].iter().collect(),
            5 | 6 => self.number(),
            _ => self.char().to_string(),
        }
    }

    fn number(&mut self) -> String {
        let most = if self.chance(50) { 100 } else { i128::from(u64::MAX) + 1 };
        self.integer(0, most).to_string()
    }

    /// A random range of positions in a sequence of this length. Most ranges are short.
    pub(super) fn stretch(&mut self, length: usize) -> std::ops::Range<usize> {
        let start = self.rng.usize(..=length.saturating_sub(1));
        let longest = if self.chance(60) { 2 } else { length.max(1) };
        start..length.min(start + self.rng.usize(1..=longest))
    }

    /// The text with one random stretch removed, replaced, reversed or repeated, or with something inserted.
    pub(super) fn vary_text(&mut self, text: &str) -> String {
        let mut chars: Vec<char> = text.chars().collect();
        let stretch = self.stretch(chars.len());
        let place = if self.chance(25) { chars.len() * self.rng.usize(..2) } else { stretch.start };
        let (removed, added): (_, String) = match self.rng.u8(..20) {
            0..3 => (stretch, String::new()),
            3..6 => (place..place, self.char().into()),
            6..8 => (stretch.start..chars.len().min(stretch.start + 1), self.char().into()),
            8..10 => (place..place, self.fragment()),
            10 => (stretch, self.fragment()),
            11 => (stretch.clone(), chars[stretch].iter().rev().collect()),
            12 => (stretch.end..stretch.end, chars[stretch].iter().collect()),
            13 => {
                let piece: String = chars[stretch.clone()].iter().collect();
                let times = self.integer(0, LONGEST_RUN) as usize;
                (stretch, piece.repeat(times.min(2 * LONGEST_RUN as usize / piece.len().max(1))))
            }
            14 => (place..chars.len(), self.text()),
            _ => self.vary_number(&chars).unwrap_or((place..place, self.fragment())),
        };
        chars.splice(removed, added.chars());
        chars.into_iter().collect()
    }

    /// Chooses a number in the text, and returns its range with a replacement.
    ///
    /// The replacement often has as many digits, which formats such as dates require.
    fn vary_number(&mut self, chars: &[char]) -> Option<(std::ops::Range<usize>, String)> {
        let is_digit = |at: usize| chars.get(at).is_some_and(char::is_ascii_digit);
        let starts: Vec<usize> = (0..chars.len()).filter(|&at| is_digit(at) && !is_digit(at.wrapping_sub(1))).collect();
        let start = self.rng.choice(starts)?;
        let width = (start..).take_while(|&at| is_digit(at)).count();
        let old: i128 = chars[start..start + width].iter().collect::<String>().parse().unwrap_or_default();
        let new = match self.rng.u8(..10) {
            0..3 => format!("{:0width$}", old.saturating_add(self.rng.i128(-1..=1)).max(0)),
            3..7 => format!("{:0width$}", self.integer(0, 10i128.pow(width.min(30) as u32) - 1)),
            _ => self.number(),
        };
        Some((start..start + width, new))
    }
}
