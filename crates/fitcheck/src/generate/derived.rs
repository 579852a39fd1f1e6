//! The choice of an enum's variant, for `#[derive(Arbitrary)]`.

use super::alternatives::by_weight;
use crate::Source;

/// No type that has a value needs more boxes than this inside each other.
const MOST_BOXES: u32 = 12;
const DEEPER_TRIES: usize = 32;

/// The index of a variant. `ends_within` says whether a variant has a value within so many boxes.
///
/// The simplest choice stands for the first variant that needs the fewest boxes. So a script that
/// has run out, like a random case that has no size left, always comes to an end.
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

fn shallowest(name: &str, count: usize, ends_within: fn(usize, u32) -> bool) -> (usize, u32) {
    let found = (0..=MOST_BOXES).find_map(|boxes| Some(((0..count).find(|&index| ends_within(index, boxes))?, boxes)));
    found.unwrap_or_else(|| panic!("`{name}` cannot be generated: each of its variants holds another without end"))
}
