//! Deletes runs of draws in a hand-written generator, whose loops and recursion show no structure.

use super::Shrinker;
use crate::choice::{Fence, Role, Span};

/// The most draws that one turn of a loop, or one small subtree, is taken to make.
const LONGEST_RUN: usize = 10;
/// Among more draws than this, only short runs are tried.
const MANY_DRAWS: usize = 100;

pub fn runs(shrinker: &mut Shrinker) {
    shrinker.each_span(|shrinker, index, span| {
        let mut draws = shrinker.best.children(index);
        if !matches!(span.role, Role::Value(_)) || draws.len() < 3 {
            return;
        }
        for length in 1..=if draws.len() > MANY_DRAWS { 3 } else { LONGEST_RUN } {
            let (mut at, mut turns) = (0, 1);
            while at + length <= draws.len() && !shrinker.is_spent() {
                let run = draws.get(at..at + turns * length);
                if run.is_some_and(|run| delete(shrinker, index, &draws[..at], run, turns)) {
                    (draws, turns) = (shrinker.best.children(index), 2 * turns);
                } else {
                    (at, turns) = (at + usize::from(turns == 1), 1);
                }
            }
        }
    });
}

fn delete(shrinker: &mut Shrinker, index: usize, earlier: &[Span], run: &[Span], turns: usize) -> bool {
    let (span, run) = (shrinker.best.spans[index], run[0].start..run[run.len() - 1].end);
    let spliced = |filling: &[i128]| [&shrinker.values[..run.start], filling, &shrinker.values[run.end..]].concat();
    // A subtree may give way to a leaf.
    let mut scripts = vec![spliced(&[]), spliced(&[0])];
    // A loop's count was drawn before it: among the first draws, or just now.
    let counts = earlier.iter().take(2).chain(earlier.iter().skip(2).last()).map(|draw| draw.start);
    for at in
        counts.filter(|&at| at < run.start && shrinker.number(at).is_some_and(|count| count.value >= turns as i128))
    {
        scripts.push(spliced(&[]));
        scripts.last_mut().into_iter().for_each(|script| script[at] -= turns as i128);
    }
    scripts.iter().any(|script| {
        let end = span.end + script.len() - shrinker.values.len();
        shrinker.accepts_shorter(script, Fence { span: index, end })
    })
}
