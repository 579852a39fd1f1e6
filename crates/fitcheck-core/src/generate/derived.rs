//! The choice of an enum's variant, for `#[derive(Arbitrary)]`.

use crate::Source;
use crate::choice::Rng;

/// A type whose smallest value needs more nested boxes than this is assumed to have no finite value.
const MOST_BOXES: u32 = 12;
/// How many times a case that runs deep draws again in search of a variant that recurses.
const DEEPER_TRIES: usize = 32;

/// Chooses a variant of the enum `name`, and returns the variant's index.
///
/// `sums` holds for each variant the sum of its weight and those before it.
/// `ends_within(index, boxes)` says whether that variant has a value with at most `boxes` nested boxes.
///
/// The *base* variant is the first of those that need the fewest boxes. The choice 0 stands for the base variant,
/// and the other variants follow in order. So recursion always ends when a script runs out, and when a random case
/// has no size left.
#[inline(always)]
pub fn variant(source: &mut Source, name: &str, sums: &[usize], ends_within: fn(usize, u32) -> bool) -> usize {
    let (base, boxes) = if ends_within(0, 0) { (0, 0) } else { shallowest(name, sums.len(), ends_within) };
    if !source.is_random {
        let choice = source.pick(sums.len(), |_| 0);
        return if choice == 0 { base } else { choice - (choice <= base) as usize };
    }
    let mut index = by_sums(&mut source.random.rng, sums);
    if source.random.runs_deep && source.size > 0 && (0..sums.len()).any(|index| !ends_within(index, boxes)) {
        let mut others = (0..DEEPER_TRIES).map(|_| by_sums(&mut source.random.rng, sums));
        index = others.find(|&other| !ends_within(other, boxes)).unwrap_or(index);
    }
    let index = if source.size == 0 && !ends_within(index, boxes) { base } else { index };
    source.note(if index == base { 0 } else { index + (index < base) as usize } as i128);
    index
}

#[inline(always)]
fn by_sums(rng: &mut Rng, sums: &[usize]) -> usize {
    let [earlier @ .., total] = sums else { return 0 };
    let point = rng.below(*total);
    let (mut chosen, mut rest) = (0, earlier);
    // The loop counts the sums up to the point. Stopping at the right one would be a mispredicted branch.
    while let [sum, later @ ..] = rest {
        chosen += (*sum <= point) as usize;
        rest = later;
    }
    chosen
}

/// Returns the index of the base variant, and how many nested boxes it needs.
fn shallowest(name: &str, count: usize, ends_within: fn(usize, u32) -> bool) -> (usize, u32) {
    for boxes in 0..=MOST_BOXES {
        if let Some(index) = (0..count).find(|&index| ends_within(index, boxes)) {
            return (index, boxes);
        }
    }
    panic!("`{name}` cannot be generated: each of its variants holds another without end")
}
