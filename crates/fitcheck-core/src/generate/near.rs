//! A generator of text or bytes that are almost in a given format.

use std::ops::Range;
use std::rc::Rc;

use super::{from_fn, range};
use crate::{Generator, Source};

const MOST_EDITS: usize = 3;
const LONGEST_STRETCH: usize = 8;

/// Generates one of the samples, with up to three small edits.
///
/// An edit removes a few chars, replaces them by one or a few chars from any sample, or changes a number. The
/// result holds only digits and chars from the samples.
///
/// Samples of bytes give a `Vec<u8>`. There an edit may also change a binary number of one, two or four bytes.
///
/// ```
/// use std::net::IpAddr;
/// use fitcheck::{Generator, for_all, generate, laws};
///
/// let addresses = generate::near(["10.0.0.1", "fe80::1"]).filter_map(|text| text.parse::<IpAddr>().ok());
/// for_all(addresses, laws::display_from_str);
/// for_all(generate::near([b"WAL1\x02\x00ab"]), |frame| frame.len() < 100);
/// ```
///
/// # Panics
///
/// If there is no sample.
#[track_caller]
pub fn near<T: Editable, S: Sample<T>>(samples: impl IntoIterator<Item = S>) -> impl Generator<Value = T> + Clone {
    let samples: Rc<[Vec<char>]> = samples.into_iter().map(Sample::letters).collect();
    assert!(!samples.is_empty(), "`near` needs at least one sample");
    from_fn(move |source: &mut Source| {
        let mut text = samples[below(source, samples.len())].clone();
        for _ in 0..below(source, MOST_EDITS + 1) {
            if T::IS_BINARY && below(source, 2) == 1 {
                edit_binary_number(source, &mut text);
            } else {
                edit(source, &mut text, &samples);
            }
        }
        T::from_letters(text)
    })
}

/// A sample for [`near`]: any text if `T` is `String`, and a slice, array or `Vec` of bytes if `T` is `Vec<u8>`.
pub trait Sample<T> {
    /// Returns the chars of a text, or for each byte the char that has its code.
    #[doc(hidden)]
    fn letters(self) -> Vec<char>;
}

impl<S: AsRef<str>> Sample<String> for S {
    fn letters(self) -> Vec<char> {
        self.as_ref().chars().collect()
    }
}

macro_rules! samples_of_bytes {
    ($([$($length:tt)*] $bytes:ty;)*) => {$(
        impl<$($length)*> Sample<Vec<u8>> for $bytes {
            fn letters(self) -> Vec<char> {
                self.iter().map(|&byte| byte.into()).collect()
            }
        }
    )*};
}

samples_of_bytes! {
    [] &[u8];
    [] &&[u8];
    [] Vec<u8>;
    [] &Vec<u8>;
    [const N: usize] [u8; N];
    [const N: usize] &[u8; N];
}

/// The types that [`near`] makes: `String` and `Vec<u8>`.
pub trait Editable {
    #[doc(hidden)]
    const IS_BINARY: bool;
    #[doc(hidden)]
    fn from_letters(letters: Vec<char>) -> Self;
}

impl Editable for String {
    const IS_BINARY: bool = false;

    fn from_letters(letters: Vec<char>) -> Self {
        letters.into_iter().collect()
    }
}

impl Editable for Vec<u8> {
    const IS_BINARY: bool = true;

    fn from_letters(letters: Vec<char>) -> Self {
        letters.into_iter().map(|letter| letter as u8).collect()
    }
}

/// Reads some bytes as a number, in either order, and replaces it: by any number, by a near one, or by the number of later bytes.
fn edit_binary_number(source: &mut Source, bytes: &mut [char]) {
    let width = [1, 2, 4][below(source, 3)].min(bytes.len());
    let start = below(source, bytes.len() - width + 1);
    let mut places: Vec<usize> = (start..start + width).collect();
    if below(source, 2) == 1 {
        places.reverse();
    }
    let old = places.iter().fold(0, |number, &at| number << 8 | u64::from(bytes[at]));
    let new = match below(source, 3) {
        0 => source.draw(range(0..1 << (8 * width))),
        1 => old.wrapping_add_signed(source.draw(range(-8..=8))),
        _ => (bytes.len() - start - width) as u64,
    };
    for (at, byte) in places.into_iter().rev().zip(new.to_le_bytes()) {
        bytes[at] = byte.into();
    }
}

/// Chooses a number in `0..count`.
fn below(source: &mut Source, count: usize) -> usize {
    source.pick(count, |source| source.random.rng.below(count))
}

/// Chooses a range of at most `longest` positions in a text of this length.
fn stretch(source: &mut Source, length: usize, longest: usize) -> Range<usize> {
    let start = below(source, length + 1);
    start..start + below(source, longest.min(length - start) + 1)
}

/// The ways to edit a text, simplest first.
#[derive(Clone, Copy)]
enum Edit {
    Remove,
    ReplaceChar,
    ReplaceStretch,
    /// A number becomes 0, 1, 2 or 3, padded to the same width. Dates and codes need the width to stay.
    SmallNumber,
    SameWidthNumber,
    AnyNumber,
}

const EDITS: [Edit; 6] =
    [Edit::Remove, Edit::ReplaceChar, Edit::ReplaceStretch, Edit::SmallNumber, Edit::SameWidthNumber, Edit::AnyNumber];
/// The first so many of [`EDITS`] apply to a text that holds no number.
const TEXT_EDITS: usize = 3;

fn edit(source: &mut Source, text: &mut Vec<char>, samples: &[Vec<char>]) {
    let is_digit = |at: usize| text.get(at).is_some_and(char::is_ascii_digit);
    let number_starts: Vec<usize> =
        (0..text.len()).filter(|&at| is_digit(at) && !is_digit(at.wrapping_sub(1))).collect();
    let replace_text = |source: &mut Source, most_removed: usize, most_added: usize| {
        let sample = &samples[below(source, samples.len())];
        let added = stretch(source, sample.len(), most_added);
        (stretch(source, text.len(), most_removed), sample[added].to_vec())
    };
    let replace_number = |source: &mut Source, digits_for_width: fn(&mut Source, usize) -> String| {
        let start = number_starts[below(source, number_starts.len())];
        let width = (start..).take_while(|&at| is_digit(at)).count();
        (start..start + width, digits_for_width(source, width).chars().collect())
    };
    let (removed, added) = match EDITS[below(source, if number_starts.is_empty() { TEXT_EDITS } else { EDITS.len() })] {
        Edit::Remove => replace_text(source, LONGEST_STRETCH, 0),
        Edit::ReplaceChar => replace_text(source, 1, 1),
        Edit::ReplaceStretch => replace_text(source, LONGEST_STRETCH, LONGEST_STRETCH),
        Edit::SmallNumber => replace_number(source, |source, width| format!("{:0width$}", below(source, 4))),
        Edit::SameWidthNumber => replace_number(source, |source, width| {
            format!("{:0width$}", source.draw(range(0..10u64.pow(width.min(19) as u32))))
        }),
        Edit::AnyNumber => replace_number(source, |source, _| source.draw(range(0..=u64::MAX)).to_string()),
    };
    text.splice(removed, added);
}
