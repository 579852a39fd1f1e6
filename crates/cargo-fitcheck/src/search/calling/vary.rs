//! Makes small random changes to terms.

use super::term::node_mut;
use super::{CallableIndex, Head, Pick, Shape, Term, TermGenerator, nodes_of};

/// How deeply calls may nest in a value that is made up for a change.
const DEPTH: usize = 2;

impl TermGenerator<'_> {
    /// The call with a few changes to its arguments. Sometimes the new term also shows another effect of the call.
    pub fn vary_call(&mut self, call: &Term) -> Term {
        let mut varied = call.clone();
        if self.chance(15) {
            let outer_calls: Vec<&Term> =
                call.nodes().into_iter().filter(|node| node.call().is_some()).take(3).collect();
            if let Some(chosen) = self.rng.choice(outer_calls)
                && let Some((callable, _)) = chosen.call()
            {
                varied = self.observe(callable, chosen.parts.clone());
            }
        }
        for _ in 0..[1, 1, 1, 2, 2, 3, 5][self.rng.usize(..7)] {
            self.vary_one_node(&mut varied.parts);
        }
        varied
    }

    /// Changes one random node anywhere in the terms.
    pub fn vary_one_node(&mut self, terms: &mut [Term]) {
        let nodes = nodes_of(terms);
        if nodes.is_empty() {
            return;
        }
        // Leaves matter most, so they get two chances to be chosen.
        let (first, second) = (self.rng.usize(..nodes.len()), self.rng.usize(..nodes.len()));
        let position = if nodes[first].parts.is_empty() { first } else { second };
        let node = nodes[position];
        let others_of_same_type: Vec<&Term> =
            nodes.iter().copied().filter(|&other| other.ty == node.ty && other != node).collect();
        let replacement = match self.rng.u8(..20) {
            0 | 1 => self.value(node.ty, DEPTH),
            2 if !others_of_same_type.is_empty() => self.rng.choice(others_of_same_type).cloned(),
            _ => self.changed(node.clone()),
        };
        if let Some(replacement) = replacement {
            *node_mut(terms, position) = replacement;
        }
    }

    /// The node with one small change.
    fn changed(&mut self, mut node: Term) -> Option<Term> {
        match (&mut node.head, &self.table.types[node.ty].shape) {
            (Head::Integer(number), &Shape::Integer { min, max, .. }) => {
                let other = self.integer(0, max);
                let sign = if self.chance(50) { 1 } else { -1 };
                let changed = match self.rng.u8(..10) {
                    0..3 => number.saturating_add(sign),
                    3 | 4 => number.saturating_add(sign * other),
                    5 => number.saturating_mul(other),
                    6 => *number / 2,
                    7 => *number - *number % other.max(1),
                    _ => self.integer(min, max),
                };
                *number = changed.clamp(min, max);
            }
            (Head::Float(number), _) => {
                *number =
                    [*number + 1.0, *number - 1.0, *number / 2.0, *number * 2.0, self.float()][self.rng.usize(..5)];
            }
            (Head::Text(text), _) => *text = self.vary_text(text),
            (Head::List, &Shape::List { element, length, .. }) => {
                let stretch = self.stretch(node.parts.len());
                match self.rng.u8(..if length.is_some() { 1 } else { 5 }) {
                    0 => node.parts[stretch].reverse(),
                    1 => {
                        node.parts.drain(stretch);
                    }
                    2 => node.parts.extend_from_within(stretch),
                    _ => node.parts.insert(stretch.end, self.value(element, DEPTH)?),
                }
            }
            (Head::Call(..), _) if self.chance(70) => return self.add_or_remove_call(&node),
            _ => return self.value(node.ty, DEPTH),
        }
        Some(node)
    }

    /// Adds a call that takes the value and gives another of its type, or removes the outermost call of that kind.
    fn add_or_remove_call(&mut self, value: &Term) -> Option<Term> {
        let table = self.table;
        if let Some(inner) = value.parts.iter().find(|part| part.ty == value.ty)
            && self.chance(25)
        {
            return Some(inner.clone());
        }
        let step = |&(callable, pick): &(CallableIndex, Pick)| {
            let position = table[callable]
                .parameters
                .iter()
                .position(|parameter| table.types.pointee(parameter.ty) == value.ty)?;
            self.may_call(&table[callable]).then_some((callable, pick, position))
        };
        let steps: Vec<_> = table.producers(value.ty).iter().filter_map(step).collect();
        let Some((callable, pick, position)) = self.rng.choice(steps) else { return self.value(value.ty, DEPTH) };
        Some(table.call(callable, pick, self.arguments(callable, Some((position, value)), DEPTH)?))
    }
}
