//! Text that is almost in a given format.

use std::ops::Range;
use std::rc::Rc;

use super::{from_fn, range};
use crate::{Generator, Source};

const MOST_EDITS: usize = 3;
const LONGEST_STRETCH: usize = 8;

/// One of the samples, with up to three small edits: a stretch is removed, or gives way to a char or a
/// stretch of any sample, or a number is changed. It holds only the samples' chars, and digits.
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

fn below(source: &mut Source, count: usize) -> usize {
    source.pick(count, |source| source.random.rng.below(count))
}

fn stretch(source: &mut Source, length: usize, longest: usize) -> Range<usize> {
    let start = below(source, length + 1);
    start..start + below(source, longest.min(length - start) + 1)
}

fn edit(source: &mut Source, text: &mut Vec<char>, samples: &[Vec<char>]) {
    let is_digit = |at: usize| text.get(at).is_some_and(char::is_ascii_digit);
    let numbers: Vec<usize> = (0..text.len()).filter(|&at| is_digit(at) && !is_digit(at.wrapping_sub(1))).collect();
    let kind = below(source, if numbers.is_empty() { 3 } else { 6 });
    let (removed, added) = if kind < 3 {
        let (longest, other) = (if kind == 1 { 1 } else { LONGEST_STRETCH }, &samples[below(source, samples.len())]);
        let added = stretch(source, other.len(), if kind == 0 { 0 } else { longest });
        (stretch(source, text.len(), longest), other[added].to_vec())
    } else {
        let start = numbers[below(source, numbers.len())];
        let width = (start..).take_while(|&at| is_digit(at)).count();
        // Dates and codes need a number of the same width.
        let number = match kind {
            3 => format!("{:0width$}", below(source, 4)),
            4 => format!("{:0width$}", source.draw(range(0..10u64.pow(width.min(19) as u32)))),
            _ => source.draw(range(0..=u64::MAX)).to_string(),
        };
        (start..start + width, number.chars().collect())
    };
    text.splice(removed, added);
}
