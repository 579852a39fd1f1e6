//! Puts simpler values first: `[1, 0]` to `[0, 1]`.

use super::Shrinker;
use crate::choice::{Role, Span};

/// How many of the values after it each one may change places with.
const REACH: usize = 8;

/// The children of one value, if they are of one type.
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

/// Any two values of one type, however far apart in a tree.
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
        others.into_iter().any(|second| rearrange(shrinker, &[first, second], &[second, first]));
    });
}

fn rearrange(shrinker: &mut Shrinker, places: &[Span], contents: &[Span]) -> bool {
    let (values, mut script, mut done) = (&shrinker.values, Vec::new(), 0);
    for (place, content) in places.iter().zip(contents) {
        script.extend_from_slice(&values[done..place.start]);
        script.extend_from_slice(&values[content.start..content.end]);
        done = place.end;
    }
    script.extend_from_slice(&values[done..]);
    shrinker.accepts(&script)
}
