//! The three ways in which chars are numbered.
//!
//! - A char's *position* is its code, without the gap that the surrogates leave. A range of chars chooses a
//!   position.
//! - A char's *index* is its position, except that ASCII is reordered to start with `a`, `b`, `c`. `any::<char>()`
//!   chooses an index, so chars shrink towards `a`.
//! - Enumeration goes by index, except that a few chars are moved to the front. See [`enumerated_char`].

/// The simplest chars, in order. ASCII's control characters follow, and then all other chars by their codes.
const PRINTABLE: &[u8; 95] =
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";
const SURROGATES: u32 = 0x800;
const FIRST_SURROGATE: u32 = 0xD800;
pub const LAST_INDEX: i128 = (char::MAX as u32 - SURROGATES) as i128;

pub const ASCII_BY_INDEX: [u8; 128] = {
    let mut all = [0x7f; 128];
    let mut at = 0;
    while at < 127 {
        all[at] = if at < PRINTABLE.len() { PRINTABLE[at] } else { (at - PRINTABLE.len()) as u8 };
        at += 1;
    }
    all
};

const INDEX_BY_ASCII: [u8; 128] = {
    let mut all = [0; 128];
    let mut at = 0;
    while at < 128 {
        all[ASCII_BY_INDEX[at] as usize] = at as u8;
        at += 1;
    }
    all
};

#[inline(always)]
pub fn position_of_char(letter: char) -> i128 {
    (letter as u32 - if letter as u32 > FIRST_SURROGATE { SURROGATES } else { 0 }) as i128
}

#[inline]
pub fn char_at(position: i128) -> char {
    char::from_u32(code_at(position as u32)).unwrap_or(char::MAX)
}

#[inline(always)]
pub fn code_at(position: u32) -> u32 {
    if position < FIRST_SURROGATE { position } else { position + SURROGATES }
}

#[inline(always)]
pub fn index_of_char(letter: char) -> i128 {
    if (letter as u32) < 128 { INDEX_BY_ASCII[letter as usize] as i128 } else { position_of_char(letter) }
}

/// Converts a char's index to its place in enumeration. The same function converts back.
///
/// Small strings must hold more than lower-case letters. So a digit, a capital, a space, an accented letter and a
/// newline each swap places with an early letter.
pub fn enumerated_char(index: i128) -> i128 {
    for (place, letter) in [(2, '0'), (3, 'A'), (4, ' '), (6, 'é'), (7, '\n')] {
        let swapped = index_of_char(letter);
        if index == place {
            return swapped;
        } else if index == swapped {
            return place;
        }
    }
    index
}
