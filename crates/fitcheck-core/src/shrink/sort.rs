//! The passes that put simpler values first: `[1, 0]` becomes `[0, 1]`.

use super::Shrinker;
use crate::choice::{Role, Span};

/// Each value tries to swap places with this many of the values after it.
const REACH: usize = 8;

/// Sorts the children of each span, if they are all of one type.
pub fn siblings(shrinker: &mut Shrinker) {
    shrinker.each_span(|shrinker, index, _| {
        let best = &shrinker.best;
        let children = best.children(index);
        if children.windows(2).all(|pair| pair[0].role == pair[1].role)
            && !children.is_sorted_by(|&a, &b| best.compare_spans(a, b).is_le())
        {
            let mut sorted = children.clone();
            sorted.sort_by(|&a, &b| best.compare_spans(a, b));
            rearrange(shrinker, &children, &sorted);
        }
    });
}

/// Swaps two values of the same type, even if they are in different branches of a tree.
pub fn swap_any(shrinker: &mut Shrinker) {
    shrinker.each_span(|shrinker, index, first| {
        let best = &shrinker.best;
        if !matches!(first.role, Role::Value(_))
            || best.choices[first.start..first.end].iter().all(|choice| choice.is_simplest())
        {
            return;
        }
        let later =
            best.spans[index + 1..].iter().copied().filter(|span| span.role == first.role && span.start >= first.end);
        let others: Vec<Span> = later.take(REACH).collect();
        for second in others {
            if rearrange(shrinker, &[first, second], &[second, first]) {
                break;
            }
        }
    });
}

/// Proposes the case in which each span of `places` holds the choices of the matching span of `contents`.
fn rearrange(shrinker: &mut Shrinker, places: &[Span], contents: &[Span]) -> bool {
    let values = &shrinker.values;
    let mut script = Vec::new();
    let mut done = 0;
    for (place, content) in places.iter().zip(contents) {
        script.extend_from_slice(&values[done..place.start]);
        script.extend_from_slice(&values[content.start..content.end]);
        done = place.end;
    }
    script.extend_from_slice(&values[done..]);
    shrinker.accepts(&script)
}
