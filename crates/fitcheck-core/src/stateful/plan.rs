//! Generates a sequence of commands, by applying them to the model alone.

use super::commands::caught;
use super::{Machine, Steps};
use crate::choice::{Lengths, Sequence, Spelling};
use crate::generate::alternatives::by_weight;
use crate::generate::from_fn;
use crate::{Source, any};

impl<M, S> Machine<'_, M, S> {
    /// Draws some steps, and applies them to `model`. Also returns whether the model has panicked.
    ///
    /// A panic ends the sequence. Running the steps raises the same panic again, and it is then reported as their failure.
    pub(super) fn plan(&self, model: &mut M, source: &mut Source, lengths: Lengths) -> (Steps, bool) {
        let may_be_long = source.is_random && source.random.may_run_long && source.random.covers_bounds;
        let is_long = may_be_long && lengths.max == usize::MAX && source.random.rng.one_in(2);
        let used = self.used_kinds(source, is_long);
        let mut sequence = Sequence::start(source, lengths, Spelling::None);
        if is_long {
            // Some states, such as a full buffer, take hundreds of steps to reach.
            sequence.make_long(source);
        }
        let weights: Vec<u32> = used.iter().map(|&kind| self.commands[kind].weight).collect();
        let kinds = from_fn(|source: &mut Source| {
            source.pick(self.commands.len(), |source| used[by_weight(&mut source.random.rng, &weights)])
        });
        let mut steps = Steps::default();
        let mut has_panicked = false;
        while sequence.more(source) {
            if has_panicked {
                continue;
            }
            let drawn = source.draw(&kinds);
            let first = if used.contains(&drawn) { drawn } else { used[drawn % used.len()] };
            // If the user has set the number of steps, another command stands in for one that is not allowed.
            let tries = if self.lengths.is_some() { self.commands.len() } else { 1 };
            for index in (first..first + tries).map(|index| index % self.commands.len()) {
                let kind = &self.commands[index];
                match if kind.preconditions.is_empty() { Ok(true) } else { caught(|| kind.is_allowed(model)) } {
                    Ok(true) => {
                        let planned = kind.command.plan(model, source, steps.len() + 1);
                        has_panicked = planned.has_model_panicked;
                        steps.push(index, &kind.name, planned.arguments);
                    }
                    Ok(false) => continue,
                    Err(_) => (steps.undecided, has_panicked) = (Some(index), true),
                }
                break;
            }
        }
        (steps, has_panicked)
    }

    /// Chooses the kinds of command that a case may use.
    ///
    /// Half of the cases, and all long ones, leave some kinds out. That reaches states which a mix would not. For example, a
    /// queue fills up only if `pop` is rare.
    fn used_kinds(&self, source: &mut Source, is_long: bool) -> Vec<usize> {
        let mut flag = |odds_if_long| {
            if !is_long {
                return source.draw(any());
            }
            let flag = source.random.rng.one_in(odds_if_long);
            source.note(flag.into()) == 1
        };
        let is_picky = flag(1);
        let used: Vec<usize> = (0..self.commands.len()).filter(|_| !(flag(3) && is_picky)).collect();
        if used.is_empty() { (0..self.commands.len()).collect() } else { used }
    }
}
