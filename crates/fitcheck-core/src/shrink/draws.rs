//! The pass that deletes runs of consecutive draws.
//!
//! It is for hand-written generators. Their loops and recursion have no spans for elements, so the other passes
//! cannot delete from them.

use super::Shrinker;
use crate::choice::{Fence, Role, Span};

/// The most draws that one turn of a loop, or one small subtree, is assumed to make.
const LONGEST_RUN: usize = 10;
/// In a value with more draws than this, only short runs are tried.
const MANY_DRAWS: usize = 100;

pub fn runs(shrinker: &mut Shrinker) {
    shrinker.each_span(|shrinker, index, span| {
        let mut draws = shrinker.best.children(index);
        if !matches!(span.role, Role::Value(_)) || draws.len() < 3 {
            return;
        }
        for length in 1..=if draws.len() > MANY_DRAWS { 3 } else { LONGEST_RUN } {
            let mut at = 0;
            // How many runs of this length are deleted at once. The number doubles after each success.
            let mut turns = 1;
            while at + length <= draws.len() && !shrinker.is_spent() {
                let run = draws.get(at..at + turns * length);
                if run.is_some_and(|run| delete(shrinker, index, &draws[..at], run, turns)) {
                    draws = shrinker.best.children(index);
                    turns *= 2;
                } else if turns > 1 {
                    turns = 1;
                } else {
                    at += 1;
                }
            }
        }
    });
}

/// Tries to delete `run` from the span at `index`. `run` stands for `turns` turns of a loop, and `earlier` holds
/// the draws before it.
fn delete(shrinker: &mut Shrinker, index: usize, earlier: &[Span], run: &[Span], turns: usize) -> bool {
    let span = shrinker.best.spans[index];
    let run = run[0].start..run[run.len() - 1].end;
    let spliced = |filling: &[i128]| [&shrinker.values[..run.start], filling, &shrinker.values[run.end..]].concat();
    // The run is either dropped, or replaced by a 0. The 0 turns a subtree into a leaf.
    let mut scripts = vec![spliced(&[]), spliced(&[0])];
    // A loop's count must be lowered too. The count is probably one of the first two draws, or the draw just before
    // the run.
    let counts = earlier.iter().take(2).chain(earlier.iter().skip(2).last()).map(|draw| draw.start);
    for at in
        counts.filter(|&at| at < run.start && shrinker.number(at).is_some_and(|count| count.value >= turns as i128))
    {
        let mut script = spliced(&[]);
        script[at] -= turns as i128;
        scripts.push(script);
    }
    scripts.iter().any(|script| {
        let end = span.end + script.len() - shrinker.values.len();
        shrinker.accepts_shorter(script, Fence { span: index, end })
    })
}
