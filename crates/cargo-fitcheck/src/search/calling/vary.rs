//! Small changes to a term that has led somewhere.

use super::{EntryIndex, Generator, Head, Pick, Shape, Term};

const DEPTH: usize = 2;

impl Generator<'_> {
    pub fn vary(&mut self, term: &Term) -> Term {
        let mut term = term.clone();
        if self.chance(15) {
            let calls: Vec<&Term> = term.nodes().into_iter().filter(|node| node.call().is_some()).take(3).collect();
            let inner = calls[self.rng.usize(..calls.len())];
            term = inner.call().map_or(term.clone(), |(entry, _)| self.observe(entry, inner.parts.clone()));
        }
        for _ in 0..[1, 1, 1, 2, 2, 3, 5][self.rng.usize(..7)] {
            self.vary_within(&mut term, 1);
        }
        term
    }

    /// Changes one node, from the one of index `first` on.
    pub fn vary_within(&mut self, term: &mut Term, first: usize) {
        let nodes = term.nodes();
        if nodes.len() <= first {
            return;
        }
        // Most of what matters is in the leaves.
        let [a, b] = [(); 2].map(|()| self.rng.usize(first..nodes.len()));
        let index = if nodes[a].parts.is_empty() { a } else { b };
        let twins: Vec<&Term> =
            nodes[first..].iter().copied().filter(|it| it.ty == nodes[index].ty && *it != nodes[index]).collect();
        let changed = match self.rng.u8(..20) {
            0 | 1 => self.value(nodes[index].ty, DEPTH),
            2 if !twins.is_empty() => self.rng.choice(twins).cloned(),
            _ => self.changed(nodes[index].clone()),
        };
        changed.into_iter().for_each(|changed| *term.node_mut(index) = changed);
    }

    fn changed(&mut self, mut node: Term) -> Option<Term> {
        match (&mut node.head, &self.menu.types[node.ty].shape) {
            (Head::Integer(number), &Shape::Integer { min, max, .. }) => {
                let (other, sign) = (self.integer(0, max), if self.chance(50) { 1 } else { -1 });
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
                    1 => drop(node.parts.drain(stretch)),
                    2 => node.parts.extend_from_within(stretch),
                    _ => node.parts.insert(stretch.end, self.value(element, DEPTH)?),
                }
            }
            (Head::Call(..), _) if self.chance(70) => return self.transform(&node),
            _ => return self.value(node.ty, DEPTH),
        }
        Some(node)
    }

    /// One more method call on a value, or one fewer.
    fn transform(&mut self, value: &Term) -> Option<Term> {
        let menu = self.menu;
        if let Some(inner) = value.parts.iter().find(|part| part.ty == value.ty).filter(|_| self.chance(25)) {
            return Some(inner.clone());
        }
        let step = |&(entry, pick): &(EntryIndex, Pick)| {
            let at = menu[entry].parameters.iter().position(|kind| menu.types.pointee(kind.ty) == value.ty)?;
            self.allows(&menu[entry]).then_some((entry, pick, at))
        };
        let steps: Vec<_> = menu.producers(value.ty).iter().filter_map(step).collect();
        let Some((entry, pick, at)) = self.rng.choice(steps) else { return self.value(value.ty, DEPTH) };
        Some(menu.call(entry, pick, self.arguments(entry, Some((at, value)), DEPTH)?))
    }
}
