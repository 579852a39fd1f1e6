//! Laws of functions.

use std::fmt::Debug;
use std::panic::Location;

use super::{alike, holds, same};
use crate::run::premise;

/// Decoding an encoded value gives it back.
#[track_caller]
pub fn round_trip<T: Clone + PartialEq + Debug, U: Debug>(
    value: T,
    encode: impl FnOnce(T) -> U,
    decode: impl FnOnce(U) -> T,
) {
    try_round_trip(value, encode, |encoded| Ok::<T, ()>(decode(encoded)));
}

/// Like [`round_trip`], for a decoder that may refuse. Refusing an encoded value breaks the law.
#[track_caller]
pub fn try_round_trip<T: Clone + PartialEq + Debug, U: Debug, E: Debug>(
    value: T,
    encode: impl FnOnce(T) -> U,
    decode: impl FnOnce(U) -> Result<T, E>,
) {
    let encoded = encode(value.clone());
    let (shown, decoded) = (format!("{encoded:?}"), decode(encoded));
    let outcome: &dyn Debug = decoded.as_ref().map_or(&decoded, |value| value);
    let facts = [("x", &value as &dyn Debug), ("encode(x)", &format_args!("{shown}")), ("decode(encode(x))", outcome)];
    holds("round trip", decoded.as_ref().is_ok_and(|decoded| alike(decoded, &value)), &facts);
}

/// The other direction: whatever the decoder accepts encodes to the same again. A run in which it
/// accepts nothing ends with a warning.
#[track_caller]
pub fn round_trip_back<U: Clone + PartialEq + Debug, T, E>(
    encoded: U,
    decode: impl FnOnce(U) -> Result<T, E>,
    encode: impl FnOnce(T) -> U,
) {
    let (decoded, place) = (decode(encoded.clone()), Location::caller());
    premise(place, "", decoded.is_ok(), || {
        format!("`round_trip_back` at {place} checked nothing: its decoder accepted no input")
    });
    if let Ok(value) = decoded {
        same("round trip back", ("y", &encoded), ("encode(decode(y))", &encode(value)));
    }
}

/// Doing it twice is the same as once.
#[track_caller]
pub fn idempotent<T: Clone + PartialEq + Debug>(value: T, f: impl Fn(T) -> T) {
    let once = f(value);
    same("idempotence", ("f(x)", &once), ("f(f(x))", &f(once.clone())));
}

/// Doing it twice gives the start again.
#[track_caller]
pub fn involution<T: Clone + PartialEq + Debug>(value: T, f: impl Fn(T) -> T) {
    same("involution", ("x", &value), ("f(f(x))", &f(f(value.clone()))));
}

/// The order of the operands does not matter.
#[track_caller]
pub fn commutative<T: Clone, R: PartialEq + Debug>(a: T, b: T, op: impl Fn(T, T) -> R) {
    same("commutativity", ("op(a, b)", &op(a.clone(), b.clone())), ("op(b, a)", &op(b, a)));
}

/// The order of two operations does not matter.
#[track_caller]
pub fn commute<T: Clone + PartialEq + Debug>(value: T, f: impl Fn(T) -> T, g: impl Fn(T) -> T) {
    same("commuting operations", ("f(g(x))", &f(g(value.clone()))), ("g(f(x))", &g(f(value))));
}

/// The grouping of three operands does not matter.
#[track_caller]
pub fn associative<T: Clone + PartialEq + Debug>(a: T, b: T, c: T, op: impl Fn(T, T) -> T) {
    same(
        "associativity",
        ("op(op(a, b), c)", &op(op(a.clone(), b.clone()), c.clone())),
        ("op(a, op(b, c))", &op(a, op(b, c))),
    );
}

/// `neutral` changes nothing, on either side.
#[track_caller]
pub fn identity<T: Clone + PartialEq + Debug>(value: T, neutral: T, op: impl Fn(T, T) -> T) {
    same("left identity", ("x", &value), ("op(neutral, x)", &op(neutral.clone(), value.clone())));
    same("right identity", ("x", &value), ("op(x, neutral)", &op(value.clone(), neutral)));
}

/// A value and its inverse give `neutral`, in either order.
#[track_caller]
pub fn inverse<T: Clone + PartialEq + Debug>(
    value: T,
    neutral: T,
    op: impl Fn(T, T) -> T,
    invert: impl FnOnce(T) -> T,
) {
    let inverse = invert(value.clone());
    same("right inverse", ("neutral", &neutral), ("op(x, invert(x))", &op(value.clone(), inverse.clone())));
    same("left inverse", ("neutral", &neutral), ("op(invert(x), x)", &op(inverse, value)));
}

/// `f` leaves a measure as it was, such as the length, or whether a tree is balanced.
#[track_caller]
pub fn preserves<T, M: PartialEq + Debug>(value: T, f: impl FnOnce(T) -> T, measure: impl Fn(&T) -> M) {
    same("preserved invariant", ("measure(x)", &measure(&value)), ("measure(f(x))", &measure(&f(value))));
}

/// The result for a whole follows from those for its parts.
///
/// ```
/// let sum = |xs: Vec<u8>| xs.into_iter().map(u64::from).sum::<u64>();
/// fitcheck::check(|a, b| fitcheck::laws::induction(a, b, |a, b| [a, b].concat(), sum, |a, b| a + b));
/// ```
#[track_caller]
pub fn induction<T: Clone, R: PartialEq + Debug>(
    a: T,
    b: T,
    join: impl FnOnce(T, T) -> T,
    f: impl Fn(T) -> R,
    combine: impl FnOnce(R, R) -> R,
) {
    same("induction", ("f(join(a, b))", &f(join(a.clone(), b.clone()))), ("combine(f(a), f(b))", &combine(f(a), f(b))));
}

/// `f` gives what a reference implementation gives.
#[track_caller]
pub fn agrees<T: Clone, R: PartialEq + Debug>(value: T, f: impl FnOnce(T) -> R, reference: impl FnOnce(T) -> R) {
    same("agreement", ("f(x)", &f(value.clone())), ("reference(x)", &reference(value)));
}
