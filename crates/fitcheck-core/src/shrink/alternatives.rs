//! The pass that switches to an earlier alternative: an earlier variant, `None`, `false`, or an ordinary value in
//! place of an edge case.

use super::{Reaction, Shrinker};
use crate::choice::Kind;

/// The first so many alternatives are tried one by one. Later ones are found by a binary search.
const MOST_ALTERNATIVES: i128 = 16;

const MOST_PARTS: usize = 8;

pub fn take_earlier(shrinker: &mut Shrinker) {
    shrinker.each_choice(|shrinker, at, choice| {
        if matches!(choice.kind, Kind::Pick { .. } | Kind::Edge) {
            let mut earlier = choice.min..choice.value.min(MOST_ALTERNATIVES);
            if !earlier.any(|value| switch(shrinker, at, value)) && choice.value > MOST_ALTERNATIVES {
                super::search::least(choice.value as u128, |value| shrinker.set(&[(at, value as i128)]));
            }
        }
    });
}

/// Tries the alternative `value` for the choice at `at`.
///
/// The new alternative needs choices for its contents. It is tried with the old alternative's choices, with the
/// simplest choices, and with extreme ones. In a hand-written generator the contents may lie outside the innermost
/// span, so the next span out is tried too.
fn switch(shrinker: &mut Shrinker, at: usize, value: i128) -> bool {
    let spans: Vec<usize> = shrinker.best.around(at).take(2).collect();
    for (index, is_innermost) in spans.into_iter().zip([true, false]) {
        let span = shrinker.best.spans[index];
        let before = shrinker.values[span.start..at].to_vec();
        let after = shrinker.values[at + 1..span.end].to_vec();
        let mut fillings = vec![after.clone(), after.get(1..).unwrap_or_default().to_vec()];
        if is_innermost {
            fillings.extend([vec![], vec![1], vec![i128::MAX], vec![i128::MIN]]);
        }
        // An edge case is often the greatest value, and that may have several parts.
        if is_innermost && shrinker.best.choices[at].kind == Kind::Edge {
            fillings.extend([vec![i128::MAX; MOST_PARTS], [&[0][..], &[i128::MAX; MOST_PARTS]].concat()]);
        }
        if fillings.iter().any(|filling| shrinker.accepts_within(index, &[&before[..], &[value], filling].concat())) {
            return true;
        }
    }
    shrinker.set(&[(at, value)]) == Reaction::Fails
}
