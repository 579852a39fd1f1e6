//! Chars and strings.

use super::{Any, Collection, Lengths, Ranged};
use crate::choice::chars::{ASCII_BY_INDEX, LAST_INDEX, char_at, code_at, index_of_char, position_of_char};
use crate::choice::{Flavour, Kind, Random, Sequence, Spelling};
use crate::{Arbitrary, Generator, Source, any};

/// The boundary values of `char`.
///
/// They are: separators and quotes; the first and last char of each length in UTF-8; letters whose length changes
/// with their case; combining and invisible chars; and digits and spaces outside ASCII.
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

/// Generates a `String` of any Unicode chars. Its length is counted in chars, not bytes.
#[track_caller]
pub fn string(lengths: impl Into<Lengths>) -> Collection<Any<char>, String> {
    string_of(any(), lengths)
}

/// Generates a `String` of chars from this generator. Its length is counted in chars, not bytes.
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

#[inline(always)]
fn text(source: &mut Source, chars: &impl Generator<Value = char>, lengths: Lengths) -> String {
    let mut sequence = Sequence::start(source, lengths, chars.spelling());
    if matches!(chars.spelling(), Spelling::Chars) {
        if sequence.is_random {
            let text = random_text(source, &sequence);
            sequence.end_bulk(source);
            return text;
        } else if let Some(start) = sequence.all_scripted(source, 0, LAST_INDEX) {
            let text = text_of(&source.choices()[start..]);
            sequence.more(source);
            return text;
        }
    }
    let mut text = String::with_capacity(2 * sequence.planned);
    while sequence.more(source) {
        // A random char gets no span, because a single char is too small to be worth echoing.
        text.push(if source.is_random { chars.generate(source) } else { source.draw_from(chars) });
    }
    text
}

/// Returns the string that has these choices, without the last.
#[inline(never)]
fn text_of(choices: &[i128]) -> String {
    choices.chunks_exact(2).map(|element| char_of_index(element[1])).collect()
}

#[inline(always)]
fn char_of_index(index: i128) -> char {
    if index < 128 { ASCII_BY_INDEX[index as usize] as char } else { char_at(index) }
}

/// Draws the planned elements of a random string of any chars.
///
/// The loop writes UTF-8 by itself, because `String::push` is slow without optimisation.
fn random_text(source: &mut Source, sequence: &Sequence) -> String {
    let count = sequence.planned;
    let (literal_at, literal_end) = (2 * sequence.literal_at, 2 * sequence.literal_end);
    let mut buffer = vec![0u8; 4 * count];
    let (bytes, slots) = (&mut *buffer, source.tape.extend(2 * count));
    let random = &mut source.random;
    let (alphabet, ascii) = (alphabet(random) as u64, &ASCII_BY_INDEX);
    let (mut at, mut end, mut bits) = (0, 0, 0);
    while at < 2 * count {
        // One draw makes two chars. Of a char's 32 bits, 8 decide whether it is special.
        bits = if at & 2 == 0 { random.rng.next() } else { bits >> 32 };
        let index = if at < literal_end && at >= literal_at {
            source.literal[(at - literal_at) / 2] as u32
        } else if bits & 255 < random.special_chance {
            special_index(random) as u32
        } else {
            ((bits as u32 as u64 * alphabet) >> 32) as u32
        };
        slots[at] = 1;
        slots[at | 1] = index as i128;
        at += 2;
        if index < 128 {
            bytes[end] = ascii[index as usize];
            end += 1;
            continue;
        }
        let code = code_at(index);
        let (marker, mut shift) = if code < 0x800 {
            (0xc0, 6)
        } else if code < 0x1_0000 {
            (0xe0, 12)
        } else {
            (0xf0, 18)
        };
        bytes[end] = marker | (code >> shift) as u8;
        end += 1;
        while shift > 0 {
            shift -= 6;
            bytes[end] = 0x80 | (code >> shift) as u8 & 0x3f;
            end += 1;
        }
    }
    buffer.truncate(end);
    String::from_utf8(buffer).expect("each char is written whole")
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
        char_of_index(index)
    }
}

/// Returns the size of the case's alphabet. An alphabet is the first so many chars, by index.
#[inline(always)]
fn alphabet(random: &Random) -> u32 {
    const ALPHABETS: [u32; 8] = [3, 26, 95, 95, 95, 0x100, 0x10000, LAST_INDEX as u32 + 1];
    ALPHABETS[(random.style >> 4 & 7) as usize]
}

#[inline(always)]
fn random_index(random: &mut Random) -> i128 {
    match random.ordinary_below(alphabet(random)) {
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
    index_of_char(match literal {
        Some(letter) => letter,
        None => AWKWARD[random.rng.below(AWKWARD.len())],
    })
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
