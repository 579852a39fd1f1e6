//! The choice of an enum's variant, for `#[derive(Arbitrary)]`.

use super::alternatives::by_weight;
use crate::Source;

/// A type whose smallest value needs more nested boxes than this is assumed to have no finite value.
const MOST_BOXES: u32 = 12;
/// How many times a case that runs deep draws again in search of a variant that recurses.
const DEEPER_TRIES: usize = 32;

/// Chooses a variant of the enum `name`, and returns the variant's index.
///
/// `ends_within(index, boxes)` says whether that variant has a value with at most `boxes` nested boxes.
///
/// The *base* variant is the first of those that need the fewest boxes. The choice 0 stands for the base variant,
/// and the other variants follow in order. So recursion always ends when a script runs out, and when a random case
/// has no size left.
#[inline(always)]
pub fn variant(source: &mut Source, name: &str, weights: &[u32], ends_within: fn(usize, u32) -> bool) -> usize {
    let (base, boxes) = if ends_within(0, 0) { (0, 0) } else { shallowest(name, weights.len(), ends_within) };
    if !source.is_random {
        let choice = source.pick(weights.len(), |_| 0);
        return if choice == 0 { base } else { choice - (choice <= base) as usize };
    }
    let mut index = by_weight(&mut source.random.rng, weights);
    if source.random.runs_deep && source.size > 0 && (0..weights.len()).any(|index| !ends_within(index, boxes)) {
        let mut others = (0..DEEPER_TRIES).map(|_| by_weight(&mut source.random.rng, weights));
        index = others.find(|&other| !ends_within(other, boxes)).unwrap_or(index);
    }
    let index = if source.size == 0 && !ends_within(index, boxes) { base } else { index };
    source.note(if index == base { 0 } else { index + (index < base) as usize } as i128);
    index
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
