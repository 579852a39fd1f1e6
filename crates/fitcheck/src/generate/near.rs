//! A generator of text that is almost in a given format.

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
/// ```
/// use std::net::IpAddr;
/// use fitcheck::{Generator, for_all, generate, laws};
///
/// let addresses = generate::near(["10.0.0.1", "fe80::1"]).filter_map(|text| text.parse::<IpAddr>().ok());
/// for_all(addresses, laws::display_from_str);
/// ```
///
/// # Panics
///
/// If there is no sample.
#[track_caller]
pub fn near<S: AsRef<str>>(samples: impl IntoIterator<Item = S>) -> impl Generator<Value = String> + Clone {
    let samples: Rc<[Vec<char>]> = samples.into_iter().map(|text| text.as_ref().chars().collect()).collect();
    assert!(!samples.is_empty(), "`near` needs at least one sample");
    from_fn(move |source: &mut Source| {
        let mut text = samples[below(source, samples.len())].clone();
        for _ in 0..below(source, MOST_EDITS + 1) {
            edit(source, &mut text, &samples);
        }
        text.into_iter().collect()
    })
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
