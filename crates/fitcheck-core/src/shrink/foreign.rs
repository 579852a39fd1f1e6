//! The pass for values from another library's generator. It lets that library's shrinker take steps.

use super::{Reaction, Shrinker};
use crate::choice::Kind;

pub fn take_steps(shrinker: &mut Shrinker) {
    shrinker.each_choice(|shrinker, at, choice| {
        if choice.kind != Kind::Step || choice.value != 0 {
            return;
        }
        // After a success, the choice that ends the steps is the next one to be visited.
        for candidate in 1.. {
            let script = [&shrinker.values[..at], &[candidate], &shrinker.values[at..]].concat();
            let runs_before = shrinker.runs;
            match shrinker.attempt(&script, None) {
                Reaction::Passes if !shrinker.is_spent() => {}
                // An assumption has refused the candidate. If the property has not run, there is no such candidate.
                Reaction::Unfit if shrinker.runs > runs_before => {}
                _ => break,
            }
        }
    });
}
