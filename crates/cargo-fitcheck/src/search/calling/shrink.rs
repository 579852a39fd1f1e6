//! Simplifies an input for as long as it keeps some quality, such as telling a mutant from the original.

use fitcheck_sandbox::cancel::is_cancelled;

use super::term::{node_mut, size_of_all};
use super::{CallInput, CallTable, Head, Shape, StdType, Term, nodes_of};

const LONGEST_KEPT_TEXT: usize = 32;
const ATTEMPTS_AT_ORDINARY_VALUES: usize = 12;

/// Simplifies a list of arguments. `keeps_quality` is asked at most `attempts` times.
pub fn shrink_arguments(
    table: &CallTable,
    arguments: Vec<Term>,
    attempts: usize,
    keeps_quality: impl FnMut(&[Term]) -> bool,
) -> Vec<Term> {
    let mut shrinker = Shrinker {
        table,
        best: arguments,
        is_one_call: false,
        known_texts: &[],
        keeps_quality,
        attempts_left: attempts,
    };
    shrinker.run();
    shrinker.best
}

/// Simplifies a call, for a person to read. The result is a call too: the same one with simpler arguments, or one from inside
/// the arguments. A short text among the `known_texts` stays as it is, since it means something to the reader.
pub fn shrink_call(
    table: &CallTable,
    call: Term,
    known_texts: &[String],
    attempts: usize,
    mut keeps_quality: impl FnMut(&Term) -> bool,
) -> Term {
    let keeps_quality = |terms: &[Term]| keeps_quality(&terms[0]);
    let mut shrinker =
        Shrinker { table, best: vec![call], is_one_call: true, known_texts, keeps_quality, attempts_left: attempts };
    shrinker.run();
    shrinker.attempts_left = attempts.min(ATTEMPTS_AT_ORDINARY_VALUES);
    shrinker.for_each_node(Shrinker::make_ordinary);
    shrinker.best.remove(0)
}

struct Shrinker<'a, F> {
    table: &'a CallTable<'a>,
    /// The simplest terms so far that have the quality.
    best: Vec<Term>,
    /// `best` is a single call, which must stay a call.
    is_one_call: bool,
    known_texts: &'a [String],
    keeps_quality: F,
    attempts_left: usize,
}

impl<F: FnMut(&[Term]) -> bool> Shrinker<'_, F> {
    fn run(&mut self) {
        loop {
            let size_before = size_of_all(&self.best);
            if self.is_one_call {
                self.try_inner_calls();
            }
            // Parts are removed first, because each part that remains costs many attempts to simplify.
            self.for_each_node(Self::replace_twins);
            self.for_each_node(Self::remove_parts);
            self.for_each_node(Self::simplify_literal);
            if size_of_all(&self.best) >= size_before || self.attempts_left == 0 {
                return;
            }
        }
    }

    fn for_each_node(&mut self, simplify: fn(&mut Self, usize, Term)) {
        let mut position = usize::from(self.is_one_call);
        while self.attempts_left > 0
            && !is_cancelled()
            && let Some(&node) = nodes_of(&self.best).get(position)
        {
            let is_kept =
                |text: &String| (1..=LONGEST_KEPT_TEXT).contains(&text.len()) && self.known_texts.contains(text);
            if !matches!(&node.head, Head::Text(text) if is_kept(text)) {
                let node = node.clone();
                simplify(self, position, node);
            }
            // The bytes of a slice have been simplified together, as a text.
            let simplified = nodes_of(&self.best)[position];
            position += 1 + self.bytes_of(simplified).map_or(0, |bytes| bytes.len());
        }
    }

    /// The bytes of a term that is a literal for a `&[u8]`. Such a slice mostly holds text.
    fn bytes_of(&self, node: &Term) -> Option<Vec<u8>> {
        let ty = &self.table.types[node.ty];
        let Shape::List { element, .. } = ty.shape else { return None };
        let is_byte_slice = node.head == Head::List && ty.is(StdType::Ref) && self.table.types[element].is(StdType::U8);
        self.table.bytes(&node.parts).filter(|_| is_byte_slice)
    }

    /// Makes each byte a simple letter, or else a small number.
    fn simplify_bytes(&mut self, position: usize, bytes: &[u8], node: &Term) {
        for (index, (&byte, item)) in bytes.iter().zip(&node.parts).enumerate() {
            let mut try_byte =
                |other: i128| self.try_replacing(position + 1 + index, Term::leaf(item.ty, Head::Integer(other)));
            let is_text = byte.is_ascii_graphic() || byte.is_ascii_whitespace();
            let mut letters = simpler_letters(byte.into()).filter(char::is_ascii);
            if !letters.any(|letter| try_byte(u32::from(letter).into())) && !is_text && byte != 0 && !try_byte(0) {
                simplify_integer(byte.into(), try_byte);
            }
        }
    }

    /// Puts `node` at this position among the nodes of `best`, if the quality is kept. Returns whether it did.
    fn try_replacing(&mut self, position: usize, node: Term) -> bool {
        if *node_mut(&mut self.best, position) == node {
            return false;
        }
        let mut candidate = self.best.clone();
        *node_mut(&mut candidate, position) = node;
        self.try_candidate(candidate)
    }

    fn try_candidate(&mut self, candidate: Vec<Term>) -> bool {
        if self.attempts_left == 0 {
            return false;
        }
        self.attempts_left -= 1;
        let is_kept = (self.keeps_quality)(&candidate);
        if is_kept {
            self.best = candidate;
        }
        is_kept
    }

    /// Replaces a long text and all its twins by one letter. Texts that have to stay equal cannot shrink one by one.
    fn replace_twins(&mut self, _position: usize, node: Term) {
        let nodes = nodes_of(&self.best);
        let twins: Vec<usize> = (0..nodes.len()).filter(|&position| nodes[position].head == node.head).collect();
        if twins.len() > 1 && matches!(&node.head, Head::Text(text) if text.len() > 1) {
            let mut candidate = self.best.clone();
            for position in twins {
                node_mut(&mut candidate, position).head = Head::Text("a".to_owned());
            }
            self.try_candidate(candidate);
        }
    }

    /// Tries each call inside the arguments in place of the whole call, the innermost first.
    fn try_inner_calls(&mut self) {
        let arguments = self.best[0].parts.clone();
        for inner in nodes_of(&arguments).into_iter().rev() {
            if inner.call().is_some() && self.try_replacing(0, inner.clone()) {
                return;
            }
        }
    }

    /// Replaces the node by a smaller term of its type, or else removes letters or items from it.
    fn remove_parts(&mut self, position: usize, node: Term) {
        let inner_of_same_type = nodes_of(&node.parts).into_iter().filter(|inner| inner.ty == node.ty).rev().cloned();
        for other in self.table.simplest(node.ty).into_iter().chain(inner_of_same_type) {
            if other.size() < node.size() && self.try_replacing(position, other) {
                return;
            }
        }
        let ty = node.ty;
        match (&node.head, &self.table.types[ty].shape) {
            (Head::Text(text), _) => {
                self.remove_runs(position, text.chars().collect(), |chars| {
                    Term::leaf(ty, Head::Text(chars.iter().collect()))
                });
            }
            (Head::List, Shape::List { length: None, .. }) => {
                self.remove_runs(position, node.parts, |parts| Term { ty, head: Head::List, parts: parts.to_vec() });
            }
            _ => {}
        }
    }

    /// Tries to remove each half of the items, then each quarter, and so on down to single items.
    fn remove_runs<T: Clone>(&mut self, position: usize, mut items: Vec<T>, make_node: impl Fn(&[T]) -> Term) {
        let mut length = items.len() / 2;
        while length > 0 {
            let mut start = 0;
            while start < items.len() {
                let rest = [&items[..start], &items[items.len().min(start + length)..]].concat();
                if self.try_replacing(position, make_node(&rest)) {
                    items = rest;
                } else {
                    start += length;
                }
            }
            length /= 2;
        }
    }

    /// Replaces a zero, an empty text or an empty list by a small value that the terms do not have yet. The test then shows
    /// what goes where.
    fn make_ordinary(&mut self, position: usize, node: Term) {
        // An empty `Vec<u8>` is mostly a buffer to write to.
        if let Shape::List { element, length: None, .. } = self.table.types[node.ty].shape
            && node.parts.is_empty()
            && !self.table.types.is_bytes(node.ty)
            && let Some(mut item) = self.table.simplest(element).filter(|item| item.call().is_none())
        {
            if self.bytes_of(&node).is_some() {
                item.head = Head::Integer(b'a'.into());
            }
            self.try_replacing(position, Term { parts: vec![item], ..node });
            return;
        }
        let is_new = |head: &Head| nodes_of(&self.best).iter().all(|other| other.head != *head);
        let ordinary = match (&node.head, &self.table.types[node.ty]) {
            (Head::Integer(0), ty) if !ty.is(StdType::Nanoseconds) => (1..10).map(Head::Integer).find(is_new),
            (Head::Text(text), _) if text.is_empty() => ('a'..='z').map(|it| Head::Text(it.into())).find(is_new),
            _ => None,
        };
        if let Some(head) = ordinary {
            self.try_replacing(position, Term::leaf(node.ty, head));
        }
    }

    fn simplify_literal(&mut self, position: usize, node: Term) {
        if let Some(bytes) = self.bytes_of(&node) {
            return self.simplify_bytes(position, &bytes, &node);
        }
        let mut try_literal = |head| self.try_replacing(position, Term::leaf(node.ty, head));
        match node.head {
            Head::Integer(number) => simplify_integer(number, |other| try_literal(Head::Integer(other))),
            Head::Float(number) if number != 0.0 => {
                for other in [1.0, 2.0, 0.5, 10.0, number.trunc(), (number * 10.0).round() / 10.0] {
                    if other == number || try_literal(Head::Float(other)) {
                        break;
                    }
                }
            }
            Head::Char(letter) => {
                for other in simpler_letters(letter) {
                    if try_literal(Head::Char(other)) {
                        break;
                    }
                }
            }
            Head::Text(text) => simplify_text(text, |other| try_literal(Head::Text(other.to_owned()))),
            _ => {}
        }
    }
}

fn simplify_integer(number: i128, mut try_number: impl FnMut(i128) -> bool) {
    if matches!(number, 0 | 1) || try_number(1) || number == -1 {
        return;
    }
    // A boundary often needs its exact value. If none of these works, a binary search would be wasted.
    let mut probes = [2, 10, number / 2, number - number.signum()].into_iter();
    let Some(mut accepted) = probes.find(|&other| other.abs() < number.saturating_abs() && try_number(other)) else {
        return;
    };
    let mut rejected = 0;
    while accepted.abs_diff(rejected) > 1 {
        let middle = accepted.midpoint(rejected);
        if try_number(middle) {
            accepted = middle;
        } else {
            rejected = middle;
        }
    }
}

/// Replaces all occurrences of a letter together, because equal letters often have to stay equal.
fn simplify_text(mut text: String, mut try_text: impl FnMut(&str) -> bool) {
    let mut letters: Vec<char> = text.chars().collect();
    letters.sort_unstable();
    letters.dedup();
    for letter in letters {
        let mut candidates = simpler_letters(letter).map(|other| text.replace(letter, other.encode_utf8(&mut [0; 4])));
        if let Some(simpler) = candidates.find(|candidate| try_text(candidate)) {
            text = simpler;
        }
    }
}

/// The letters to try in place of this one, the simplest first.
fn simpler_letters(letter: char) -> impl Iterator<Item = char> {
    let others = match letter {
        '0'..='9' => "01",
        _ if letter.is_ascii_punctuation() || letter == ' ' => "a",
        _ if letter.is_ascii() => "abc",
        _ => "abé",
    };
    others.chars().take_while(move |&other| other != letter)
}
