//! Laws of functions.
//!
//! `cargo fitcheck` also compiles this file inside tested crates (see `LAW_FILES` in `lib.rs`). Keep its name, and
//! add no import from this crate: there, `crate::run` is a stand-in that has only `premise`.

use std::fmt::Debug;
use std::panic::Location;

use super::{alike, holds, same};
use crate::run::premise;

/// Asserts that `decode(encode(value))` equals `value`.
#[track_caller]
pub fn round_trip<T: Clone + PartialEq + Debug, U: Debug>(
    value: T,
    encode: impl FnOnce(T) -> U,
    decode: impl FnOnce(U) -> T,
) {
    try_round_trip(value, encode, |encoded| Ok::<T, ()>(decode(encoded)));
}

/// Like [`round_trip`], for a decoder that returns a `Result`. An `Err` for an encoded value breaks the law.
#[track_caller]
pub fn try_round_trip<T: Clone + PartialEq + Debug, U: Debug, E: Debug>(
    value: T,
    encode: impl FnOnce(T) -> U,
    decode: impl FnOnce(U) -> Result<T, E>,
) {
    let encoded = encode(value.clone());
    let shown = format!("{encoded:?}");
    let decoded = decode(encoded);
    let outcome: &dyn Debug = decoded.as_ref().map_or(&decoded, |value| value);
    let is_same = decoded.as_ref().is_ok_and(|decoded| alike(decoded, &value));
    holds(
        "round trip",
        is_same,
        &[("x", &value), ("encode(x)", &format_args!("{shown}")), ("decode(encode(x))", outcome)],
    );
}

/// Asserts the opposite direction of [`round_trip`]: if `decode` accepts `encoded`, then encoding the result gives
/// `encoded` again.
///
/// If the decoder accepts no input in a whole run, the run passes with a warning.
#[track_caller]
pub fn round_trip_back<U: Clone + PartialEq + Debug, T, E>(
    encoded: U,
    decode: impl FnOnce(U) -> Result<T, E>,
    encode: impl FnOnce(T) -> U,
) {
    let decoded = decode(encoded.clone());
    let place = Location::caller();
    premise(place, "", decoded.is_ok(), || {
        format!("`round_trip_back` at {place} checked nothing: its decoder accepted no input")
    });
    if let Ok(value) = decoded {
        same("round trip back", ("y", &encoded), ("encode(decode(y))", &encode(value)));
    }
}

/// Asserts that applying `f` twice gives the same as applying it once.
#[track_caller]
pub fn idempotent<T: Clone + PartialEq + Debug>(value: T, f: impl Fn(T) -> T) {
    let once = f(value);
    same("idempotence", ("f(x)", &once), ("f(f(x))", &f(once.clone())));
}

/// Asserts that applying `f` twice gives the original value.
#[track_caller]
pub fn involution<T: Clone + PartialEq + Debug>(value: T, f: impl Fn(T) -> T) {
    same("involution", ("x", &value), ("f(f(x))", &f(f(value.clone()))));
}

/// Asserts that the order of the operands does not matter: `op(a, b)` equals `op(b, a)`.
#[track_caller]
pub fn commutative<T: Clone, R: PartialEq + Debug>(a: T, b: T, op: impl Fn(T, T) -> R) {
    same("commutativity", ("op(a, b)", &op(a.clone(), b.clone())), ("op(b, a)", &op(b, a)));
}

/// Asserts that the order of two operations does not matter: `f(g(value))` equals `g(f(value))`.
#[track_caller]
pub fn commute<T: Clone + PartialEq + Debug>(value: T, f: impl Fn(T) -> T, g: impl Fn(T) -> T) {
    same("commuting operations", ("f(g(x))", &f(g(value.clone()))), ("g(f(x))", &g(f(value))));
}

/// Asserts that the grouping of three operands does not matter: `op(op(a, b), c)` equals `op(a, op(b, c))`.
#[track_caller]
pub fn associative<T: Clone + PartialEq + Debug>(a: T, b: T, c: T, op: impl Fn(T, T) -> T) {
    same(
        "associativity",
        ("op(op(a, b), c)", &op(op(a.clone(), b.clone()), c.clone())),
        ("op(a, op(b, c))", &op(a, op(b, c))),
    );
}

/// Asserts that `op(neutral, value)` and `op(value, neutral)` both equal `value`.
#[track_caller]
pub fn identity<T: Clone + PartialEq + Debug>(value: T, neutral: T, op: impl Fn(T, T) -> T) {
    same("left identity", ("x", &value), ("op(neutral, x)", &op(neutral.clone(), value.clone())));
    same("right identity", ("x", &value), ("op(x, neutral)", &op(value.clone(), neutral)));
}

/// Asserts that combining `value` with `invert(value)`, in either order, gives `neutral`.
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

/// Asserts that `f` does not change a measure of the value, such as its length, or whether a tree is balanced.
#[track_caller]
pub fn preserves<T, M: PartialEq + Debug>(value: T, f: impl FnOnce(T) -> T, measure: impl Fn(&T) -> M) {
    same("preserved invariant", ("measure(x)", &measure(&value)), ("measure(f(x))", &measure(&f(value))));
}

/// Asserts that the result for a whole follows from the results for its parts: `f(join(a, b))` equals
/// `combine(f(a), f(b))`.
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

/// Asserts that `f` gives the same result as a reference implementation.
#[track_caller]
pub fn agrees<T: Clone, R: PartialEq + Debug>(value: T, f: impl FnOnce(T) -> R, reference: impl FnOnce(T) -> R) {
    same("agreement", ("f(x)", &f(value.clone())), ("reference(x)", &reference(value)));
}
