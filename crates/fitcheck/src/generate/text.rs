//! Chars and strings.

use super::{Any, Collection, Lengths, Ranged};
use crate::choice::{Flavour, Kind, Random, Sequence, Spelling};
use crate::{Arbitrary, Generator, Source, any};

/// The simplest chars, in order. ASCII's control characters follow, and then the rest by their codes.
const PRINTABLE: &[u8; 95] =
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";
const SURROGATES: u32 = 0x800;
const FIRST_SURROGATE: u32 = 0xD800;
const LAST_INDEX: i128 = (char::MAX as u32 - SURROGATES) as i128;

/// Separators and quotes; the ends of each length in UTF-8; and letters that change length with
/// their case, combine, are invisible, or are digits and spaces outside ASCII.
const AWKWARD: &[char] = &[
    ' ',
    ' ',
    '\n',
    '\n',
    '\r',
    '\t',
    '\0',
    '"',
    '\'',
    '\\',
    '/',
    '.',
    ',',
    '-',
    '%',
    '&',
    '<',
    '{',
    '0',
    '\x7f',
    '\u{80}',
    '\u{ff}',
    '\u{7ff}',
    '\u{800}',
    '\u{d7ff}',
    '\u{e000}',
    '\u{ffff}',
    '\u{10000}',
    char::MAX,
    'é',
    'ß',
    'İ',
    'ı',
    'Σ',
    'ǅ',
    'ﬁ',
    'Ⱥ',
    '\u{212a}',
    '\u{301}',
    '\u{200d}',
    '\u{202e}',
    '\u{feff}',
    '\u{fffd}',
    '\u{85}',
    '\u{a0}',
    '\u{2028}',
    '\u{3000}',
    '٣',
    '²',
    '中',
    '😀',
];

const ASCII_BY_INDEX: [u8; 128] = {
    let (mut all, mut at) = ([0x7f; 128], 0);
    while at < 127 {
        all[at] = if at < PRINTABLE.len() { PRINTABLE[at] } else { (at - PRINTABLE.len()) as u8 };
        at += 1;
    }
    all
};

/// A `String` of any Unicode chars. Its length is counted in chars.
#[track_caller]
pub fn string(lengths: impl Into<Lengths>) -> Collection<Any<char>, String> {
    string_of(any(), lengths)
}

/// A `String` of these chars.
///
/// ```
/// use fitcheck::{for_all, generate};
///
/// for_all(generate::string_of(generate::range('0'..='9'), 1..=9), |digits| digits.parse::<u32>().is_ok());
/// ```
#[track_caller]
pub fn string_of<G: Generator<Value = char>>(chars: G, lengths: impl Into<Lengths>) -> Collection<G, String> {
    Collection::new(chars, lengths, |this, source| {
        let (chars, lengths) = this.parts();
        text(source, chars, lengths)
    })
}

fn text(source: &mut Source, chars: &impl Generator<Value = char>, lengths: Lengths) -> String {
    let mut sequence = Sequence::start(source, lengths, chars.spelling());
    let mut text = String::with_capacity(2 * sequence.planned);
    while sequence.more(source) {
        // A char is too small to be worth echoing.
        text.push(if source.is_random { chars.generate(source) } else { source.draw_from(chars) });
    }
    text
}

impl Arbitrary for String {
    #[inline]
    fn arbitrary(source: &mut Source) -> Self {
        text(source, &any(), Lengths::ANY)
    }
}

impl Arbitrary for char {
    const SPELLING: Spelling = Spelling::Chars;

    #[inline(always)]
    fn arbitrary(source: &mut Source) -> Self {
        let index = if source.is_random {
            let index = random_index(&mut source.random);
            source.note(index)
        } else {
            source.scripted(Kind::Char, 0, LAST_INDEX)
        };
        if index < 128 { ASCII_BY_INDEX[index as usize] as char } else { char_at(index) }
    }
}

/// Counts chars by their codes, without the gap that the surrogates leave.
pub(crate) fn position_of_char(letter: char) -> i128 {
    (letter as u32 - if letter as u32 > FIRST_SURROGATE { SURROGATES } else { 0 }).into()
}

#[inline]
fn char_at(position: i128) -> char {
    let code = position as u32;
    char::from_u32(if code < FIRST_SURROGATE { code } else { code + SURROGATES }).unwrap_or(char::MAX)
}

/// Turns a char's index into its place in enumeration, and back. Small strings must hold more than
/// lower-case letters, so one char of each other class changes places with an early letter.
pub(crate) fn enumerated_char(index: i128) -> i128 {
    let pairs =
        [(2, '0'), (3, 'A'), (4, ' '), (6, 'é'), (7, '\n')].map(|(place, letter)| (place, index_of_char(letter)));
    pairs.iter().find_map(|&(a, b)| (index == a || index == b).then_some(a + b - index)).unwrap_or(index)
}

/// The choice that gives this char.
pub(crate) fn index_of_char(letter: char) -> i128 {
    const INDEX_BY_ASCII: [u8; 128] = {
        let (mut all, mut at) = ([0; 128], 0);
        while at < 128 {
            all[ASCII_BY_INDEX[at] as usize] = at as u8;
            at += 1;
        }
        all
    };
    if letter.is_ascii() { INDEX_BY_ASCII[letter as usize].into() } else { position_of_char(letter) }
}

#[inline(always)]
fn random_index(random: &mut Random) -> i128 {
    // Each case keeps to an alphabet, of the first so many chars.
    const ALPHABETS: [u32; 8] = [3, 26, 95, 95, 95, 0x100, 0x10000, LAST_INDEX as u32 + 1];
    match random.ordinary_below(ALPHABETS[(random.style >> 4 & 7) as usize]) {
        Some(index) => index as i128,
        None => special_index(random),
    }
}

fn special_index(random: &mut Random) -> i128 {
    let literal = match random.special() {
        Flavour::Literals => random.literals.char(),
        Flavour::Plain => return random.rng.below(26) as i128,
        _ => None,
    };
    index_of_char(literal.unwrap_or_else(|| random.rng.among(AWKWARD)))
}

impl Ranged for char {
    const SPELLING: Spelling = Spelling::CharCodes;
    const LEAST: Self = '\0';
    const MOST: Self = Self::MAX;

    fn above(self) -> Option<Self> {
        (self != Self::MAX).then(|| char_at(position_of_char(self) + 1))
    }

    fn below(self) -> Option<Self> {
        (self != '\0').then(|| char_at(position_of_char(self) - 1))
    }

    fn between(source: &mut Source, min: Self, max: Self) -> Self {
        let literal = if source.is_random && source.random.is_special() { source.random.literals.char() } else { None };
        char_at(match literal.filter(|letter| (min..=max).contains(letter)) {
            Some(letter) => source.note(position_of_char(letter)),
            None => source.integer(position_of_char(min), position_of_char(max)),
        })
    }
}
