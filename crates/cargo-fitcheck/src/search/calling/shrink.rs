//! Simplifies a term for as long as it keeps some quality.

use super::{Head, Menu, Shape, Term};

struct Shrinker<'a, F> {
    menu: &'a Menu<'a>,
    best: Term,
    holds: F,
    attempts_left: usize,
}

/// The root stays a call.
pub fn shrink(menu: &Menu, term: Term, attempts: usize, holds: impl FnMut(&Term) -> bool) -> Term {
    let mut shrinker = Shrinker { menu, best: term, holds, attempts_left: attempts };
    loop {
        let before = shrinker.best.clone();
        let calls = before.nodes().into_iter().skip(1).filter(|node| node.call().is_some());
        calls.rev().any(|call| shrinker.accepts(0, call.clone()));
        // Parts go first, since each that is left costs many attempts.
        for pass in [Shrinker::remove_parts, Shrinker::simplify_leaf] {
            let mut index = 1;
            while shrinker.attempts_left > 0
                && let Some(&node) = shrinker.best.nodes().get(index)
            {
                let node = node.clone();
                pass(&mut shrinker, index, node);
                index += 1;
            }
        }
        if shrinker.best.size() >= before.size() || shrinker.attempts_left == 0 {
            return shrinker.best;
        }
    }
}

impl<F: FnMut(&Term) -> bool> Shrinker<'_, F> {
    fn accepts(&mut self, index: usize, node: Term) -> bool {
        let mut term = self.best.clone();
        if self.attempts_left == 0 || std::mem::replace(term.node_mut(index), node) == *term.node_mut(index) {
            return false;
        }
        self.attempts_left -= 1;
        (self.holds)(&term).then(|| self.best = term).is_some()
    }

    fn remove_parts(&mut self, index: usize, node: Term) {
        let twins = node.nodes().into_iter().skip(1).filter(|inner| inner.ty == node.ty).rev().cloned();
        let mut smaller =
            self.menu.simplest(node.ty).into_iter().chain(twins).filter(|other| other.size() < node.size());
        if smaller.any(|other| self.accepts(index, other)) {
            return;
        }
        match (&node.head, &self.menu.types[node.ty].shape) {
            (Head::Text(text), _) => {
                self.remove_runs(index, text.chars().collect(), |chars| {
                    Term::leaf(node.ty, Head::Text(chars.iter().collect()))
                });
            }
            (Head::List, Shape::List { length: None, .. }) => {
                self.remove_runs(index, node.parts, |parts| Term {
                    ty: node.ty,
                    head: Head::List,
                    parts: parts.to_vec(),
                });
            }
            _ => {}
        }
    }

    fn remove_runs<T: Clone>(&mut self, index: usize, mut items: Vec<T>, make: impl Fn(&[T]) -> Term) {
        let mut length = items.len() / 2;
        while length > 0 {
            let mut start = 0;
            while start < items.len() {
                let rest = [&items[..start], &items[items.len().min(start + length)..]].concat();
                if self.accepts(index, make(&rest)) {
                    items = rest;
                } else {
                    start += length;
                }
            }
            length /= 2;
        }
    }

    fn simplify_leaf(&mut self, index: usize, node: Term) {
        let mut accepts = |head| self.accepts(index, Term::leaf(node.ty, head));
        match node.head {
            Head::Integer(0 | 1) => {}
            Head::Integer(number) if accepts(Head::Integer(1)) || number == -1 => {}
            Head::Integer(number) => {
                // A boundary often sits on its very value, and then there is nothing to search.
                let (mut rejected, mut accepted) = (0, number);
                let is_loose = [2, 10, number / 2, number - number.signum()].into_iter().any(|other| {
                    other.abs() < number.saturating_abs()
                        && accepts(Head::Integer(other)).then(|| accepted = other).is_some()
                });
                while is_loose && accepted.abs_diff(rejected) > 1 {
                    let middle = accepted.midpoint(rejected);
                    *(if accepts(Head::Integer(middle)) { &mut accepted } else { &mut rejected }) = middle;
                }
            }
            Head::Float(number) => {
                let plainer = [1.0, 2.0, 0.5, 10.0, number.trunc(), (number * 10.0).round() / 10.0];
                _ = plainer
                    .into_iter()
                    .take_while(|&other| other != number && number != 0.0)
                    .any(|other| accepts(Head::Float(other)));
            }
            Head::Char(letter) => _ = plainer(letter).any(|other| accepts(Head::Char(other))),
            Head::Text(mut text) => {
                // Equal letters often have to stay equal, and different ones different.
                let mut letters: Vec<char> = text.chars().collect();
                letters.sort_unstable();
                letters.dedup();
                for letter in letters {
                    let mut others = plainer(letter).map(|other| text.replace(letter, other.encode_utf8(&mut [0; 4])));
                    text = others.find(|other| accepts(Head::Text(other.clone()))).unwrap_or(text.clone());
                }
            }
            _ => {}
        }
    }
}

fn plainer(letter: char) -> impl Iterator<Item = char> {
    let others = match letter {
        '0'..='9' => "01",
        _ if letter.is_ascii_punctuation() || letter == ' ' => "a",
        _ if letter.is_ascii() => "abc",
        _ => "abé",
    };
    others.chars().take_while(move |&other| other != letter)
}
