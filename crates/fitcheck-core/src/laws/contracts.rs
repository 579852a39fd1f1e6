//! The laws that the standard library's traits require of their implementations.
//!
//! `cargo fitcheck` also compiles this file inside tested crates (see `LAW_FILES` in `lib.rs`). Keep its name, and
//! add no import from this crate, because the rest of the library does not exist there.

use std::cmp::Ordering;
use std::fmt::{Debug, Display};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::str::FromStr;

use super::{alike, holds, same};

/// [`size_hint`] takes at most this many items, in case the iterator is endless.
const MOST_ITEMS: usize = 10_000;

/// Three values that are often equal or nearly equal, as the input for [`eq`], [`ord`] and [`hash`]. See
/// [`related`](crate::generate::related).
#[derive(Clone, Debug)]
pub struct Related<T>(pub [T; 3]);

impl<T> Related<T> {
    fn pairs(&self) -> impl Iterator<Item = (&T, &T)> {
        self.0.iter().flat_map(|a| self.0.iter().map(move |b| (a, b)))
    }

    fn triples(&self) -> impl Iterator<Item = (&T, &T, &T)> {
        self.pairs().flat_map(|(a, b)| self.0.iter().map(move |c| (a, b, c)))
    }
}

/// Asserts that `==` is reflexive, symmetric and transitive, and that `!=` is its opposite.
#[track_caller]
pub fn eq<T: Eq + Debug>(values: Related<T>) {
    check_eq(&values);
}

#[track_caller]
fn check_eq<T: Eq + Debug>(values: &Related<T>) {
    for a in &values.0 {
        holds("reflexive ==", a.eq(a), &[("a", a), ("a == a", &false)]);
    }
    for (a, b) in values.pairs() {
        holds("symmetric ==", a.eq(b) == b.eq(a), &[("a", a), ("b", b), ("a == b", &a.eq(b)), ("b == a", &b.eq(a))]);
        holds("!= is not ==", a.eq(b) != a.ne(b), &[("a", a), ("b", b), ("a == b", &a.eq(b)), ("a != b", &a.ne(b))]);
    }
    for (a, b, c) in values.triples().filter(|(a, b, c)| a == b && b == c) {
        holds("transitive ==", a == c, &[("a", a), ("b", b), ("c", c), ("a == b == c", &true), ("a == c", &false)]);
    }
}

/// Asserts [`eq`], and that `cmp` is a total order that agrees with `==`, `partial_cmp` and the comparison
/// operators.
#[track_caller]
pub fn ord<T: Ord + Debug>(values: Related<T>) {
    check_eq(&values);
    for (a, b) in values.pairs() {
        let order = a.cmp(b);
        let operators = [a < b, a <= b, a > b, a >= b];
        let checks: [(&str, bool, (&str, &dyn Debug)); 4] = [
            ("cmp agrees with ==", order.is_eq() == (a == b), ("a == b", &(a == b))),
            ("antisymmetric cmp", b.cmp(a) == order.reverse(), ("b.cmp(a)", &b.cmp(a))),
            ("cmp agrees with partial_cmp", a.partial_cmp(b) == Some(order), ("a.partial_cmp(b)", &a.partial_cmp(b))),
            (
                "cmp agrees with <",
                operators == [Ordering::is_lt, Ordering::is_le, Ordering::is_gt, Ordering::is_ge].map(|is| is(order)),
                ("<, <=, >, >=", &operators),
            ),
        ];
        for (law, condition, other_side) in checks {
            holds(law, condition, &[("a", a), ("b", b), ("a.cmp(b)", &order), other_side]);
        }
    }
    for (a, b, c) in values.triples().filter(|(a, b, c)| a <= b && b <= c) {
        holds("transitive <=", a <= c, &[("a", a), ("b", b), ("c", c), ("a <= b <= c", &true), ("a <= c", &false)]);
    }
}

/// Asserts [`eq`], and that equal values have equal hashes.
#[track_caller]
pub fn hash<T: Eq + Hash + Debug>(values: Related<T>) {
    check_eq(&values);
    let hash = |value: &T| {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        hasher.finish()
    };
    for (a, b) in values.pairs().filter(|(a, b)| a == b) {
        holds(
            "Hash agrees with ==",
            hash(a) == hash(b),
            &[("a", a), ("b", b), ("a == b", &true), ("hash(a)", &hash(a)), ("hash(b)", &hash(b))],
        );
    }
}

/// Asserts that `value.clone()` equals `value`, and that `other` does after `other.clone_from(&value)`.
#[track_caller]
pub fn clone<T: Clone + PartialEq + Debug>(value: T, mut other: T) {
    same("Clone", ("x", &value), ("x.clone()", &value.clone()));
    other.clone_from(&value);
    same("clone_from", ("x", &value), ("y after y.clone_from(&x)", &other));
}

/// Asserts that `FromStr` reads back the value that `Display` writes.
#[track_caller]
pub fn display_from_str<T: Display + FromStr<Err: Debug> + PartialEq + Debug>(value: T) {
    let text = value.to_string();
    let parsed = text.parse::<T>();
    let is_same = parsed.as_ref().is_ok_and(|parsed| alike(parsed, &value));
    holds(
        "Display and FromStr",
        is_same,
        &[("x", &value), ("x.to_string()", &text), ("x.to_string().parse()", &parsed)],
    );
}

/// Asserts that before each item, the iterator's `size_hint` correctly bounds the number of items left.
#[track_caller]
pub fn size_hint(iterator: impl IntoIterator) {
    let mut iterator = iterator.into_iter();
    let mut hints = vec![iterator.size_hint()];
    while hints.len() <= MOST_ITEMS && iterator.next().is_some() {
        hints.push(iterator.size_hint());
    }
    for (taken, hint @ (least, most)) in hints.iter().enumerate() {
        let left = hints.len() - 1 - taken;
        let has_ended = hints.len() <= MOST_ITEMS;
        let is_within = (*least <= left || !has_ended) && most.is_none_or(|most| left <= most);
        holds("size_hint", is_within, &[("items taken", &taken), ("size_hint()", hint), ("items left", &left)]);
    }
}

/// Asserts that writing the value as JSON and reading it back gives an equal value. This needs the `serde` feature.
#[cfg(feature = "serde")]
#[track_caller]
pub fn serde<T: ::serde::Serialize + ::serde::de::DeserializeOwned + PartialEq + Debug>(value: T) {
    let text = serde_json::to_string(&value);
    let read = text.as_ref().ok().map(|text| serde_json::from_str::<T>(text));
    let is_same = matches!(&read, Some(Ok(read)) if alike(read, &value));
    holds("serde round trip", is_same, &[("x", &value), ("written", &text), ("read back", &read)]);
}
