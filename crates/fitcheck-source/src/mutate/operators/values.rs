//! The `values` family: literals, constants, and the bounds of ranges.

use syn::{Expr, Lit, LitInt, PatRange, RangeLimits};

use super::{Candidate, Direction, Effect, Subject, excerpt};
use crate::mutate::Operator;
use crate::mutate::types::{Ty, is_float, is_integer};
use crate::syntax::{Code, Span, Splice};

pub fn propose(subject: &Subject) -> Vec<Candidate> {
    let Expr::Lit(literal) = subject.expr else { return Vec::new() };
    let direction = match &literal.lit {
        Lit::Int(number) if number.base10_digits() == "1" => Direction::Down,
        _ => subject.direction,
    };
    let changed = match &literal.lit {
        Lit::Bool(flag) => Some((Operator::Bool, (!flag.value).to_string())),
        Lit::Str(text) => Some((Operator::String, if text.value().is_empty() { "\"x\"" } else { "\"\"" }.to_owned())),
        Lit::CStr(text) => {
            Some((Operator::String, if text.value().is_empty() { "c\"x\"" } else { "c\"\"" }.to_owned()))
        }
        Lit::ByteStr(bytes) => other_bytes(bytes.value()).map(|text| (Operator::String, text)),
        other => neighbour(other, direction).or_else(|| neighbour(other, direction.reversed())),
    };
    let Some((operator, text)) = changed else { return Vec::new() };
    vec![Candidate::replace(operator, subject.code, subject.span, &text).with(Effect::Literal)]
}

/// Moves a range's bound by one, as in `a + 1..b`. A bound that holds a literal or an operator has mutants already.
pub fn range_bound(code: &Code, bound: &Expr, span: Span, direction: Direction) -> Option<Candidate> {
    let plain = matches!(bound, Expr::Path(_) | Expr::Field(_) | Expr::Call(_) | Expr::MethodCall(_) | Expr::Cast(_));
    let change = if direction == Direction::Down { " - 1" } else { " + 1" };
    plain.then(|| append(Operator::RangeBound, code, span, change))
}

/// Whether a bound shows that the range is one of numbers. Another range may be of keys that have no arithmetic.
pub fn has_numeric_bound(range: &syn::ExprRange) -> bool {
    let is_numeric = |bound: &Expr| match bound {
        Expr::Lit(literal) => matches!(literal.lit, Lit::Int(_)),
        Expr::MethodCall(call) => call.method == "len",
        other => matches!(other, Expr::Binary(_) | Expr::Cast(_)),
    };
    range.start.iter().chain(&range.end).any(|bound| is_numeric(bound))
}

/// Adds one to a numeric constant, or subtracts one if its value names a `MAX`. This is for a constant whose value
/// holds nothing else to change.
pub fn constant(code: &Code, ty: &Ty, value: &Expr, span: Span) -> Option<Candidate> {
    let name = ty.name().filter(|name| is_integer(name) || is_float(name))?;
    let sign = if code.mentions(span, "MAX") { '-' } else { '+' };
    let change = format!(" {sign} {}", if is_float(name) { "1.0" } else { "1" });
    let plain = matches!(value, Expr::Path(_) | Expr::Call(_) | Expr::MethodCall(_) | Expr::Cast(_));
    plain.then(|| append(Operator::Constant, code, span, &change))
}

/// An edit that writes `change` after the expression at `span`.
fn append(operator: Operator, code: &Code, span: Span, change: &str) -> Candidate {
    let old = excerpt(code, span);
    // The empty first splice makes the mutant's span cover the expression.
    Candidate::new(
        operator,
        format!("`{old}` replaced by `{old}{change}`"),
        vec![Splice::insert(span.start, ""), Splice::insert(span.end, change)],
    )
}

/// Adds a character to the text of a format string, and keeps its placeholders.
pub fn format_string(code: &Code, span: Span) -> Option<Candidate> {
    let literal = &code.text()[span];
    let (prefix, rest) = literal.split_at(literal.find('"')? + 1);
    Some(Candidate::replace(Operator::String, code, span, &format!("{prefix}x{rest}")))
        .filter(|_| !literal.contains('\n'))
}

/// Whether a pattern may match fewer values after an edit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// Some other arm or an `else` takes the values that the pattern no longer matches.
    MayShrink,
    /// The `match` might no longer be exhaustive.
    MayOnlyGrow,
}

/// Moves each bound of a range pattern, such as `3..=5`, to its neighbour.
pub fn pattern_bounds(code: &Code, range: &PatRange, coverage: Coverage) -> Vec<Candidate> {
    let moved = |bound: &Option<Box<Expr>>, direction| {
        let Expr::Lit(literal) = bound.as_deref()? else { return None };
        let (_, text) = neighbour(&literal.lit, direction)?;
        Some(Candidate::replace(Operator::PatternBound, code, Span::of(literal), &text))
    };
    let text_of = |bound: &Option<Box<Expr>>| bound.as_ref().map(|bound| &code.text()[Span::of(bound)]);
    let mut candidates = Vec::new();
    // A range of one value would be empty if it shrank.
    if coverage == Coverage::MayShrink && text_of(&range.start) != text_of(&range.end) {
        candidates.extend(moved(&range.start, Direction::Up));
        if let RangeLimits::Closed(_) = range.limits {
            candidates.extend(moved(&range.end, Direction::Down));
        }
    }
    candidates.extend(moved(&range.end, Direction::Up));
    candidates
}

/// The literal for the next value in a direction, with its operator. Returns `None` if the literal's type may have no
/// such value.
fn neighbour(literal: &Lit, direction: Direction) -> Option<(Operator, String)> {
    match literal {
        Lit::Int(number) if is_float(number.suffix()) => next_float(number.base10_digits(), number.suffix(), direction),
        Lit::Float(number) => next_float(number.base10_digits(), number.suffix(), direction),
        Lit::Int(number) => Some((Operator::Integer, next_integer(number, direction)?)),
        Lit::Char(letter) => {
            let next = char::from_u32(u32::from(letter.value()).checked_add_signed(direction.step().into())?)?;
            Some((Operator::Char, format!("{next:?}")))
        }
        Lit::Byte(byte) => {
            Some((Operator::Char, format!("b'{}'", byte.value().checked_add_signed(direction.step())?.escape_ascii())))
        }
        _ => None,
    }
}

fn next_integer(number: &LitInt, direction: Direction) -> Option<String> {
    // In a pattern, the sign is part of the literal.
    if let Some(magnitude) = number.base10_digits().strip_prefix('-') {
        let next = (-magnitude.parse::<i128>().ok()?).checked_add(direction.step().into())?;
        return Some(format!("{next}{}", number.suffix()));
    }
    let value: u128 = number.base10_parse().ok()?;
    let top_of_a_type = [7, 8, 15, 16, 31, 32, 63, 64, 127].iter().any(|bits| value == (1 << bits) - 1);
    let next =
        value.checked_add_signed(direction.step().into()).filter(|_| direction == Direction::Down || !top_of_a_type)?;
    let digits = match number.to_string().get(..2) {
        Some("0x") => format!("{next:#X}"),
        Some("0o") => format!("{next:#o}"),
        Some("0b") => format!("{next:#b}"),
        _ => next.to_string(),
    };
    Some(digits + number.suffix())
}

fn next_float(digits: &str, suffix: &str, direction: Direction) -> Option<(Operator, String)> {
    let value: f64 = digits.parse().ok()?;
    let next = match direction {
        // For a large value, adding one would be lost in the rounding of an `f32`.
        _ if value >= 1e7 => value / 2.0,
        _ if value == 1.0 => 0.0,
        Direction::Down if value > 1.0 => value - 1.0,
        _ => value + 1.0,
    };
    // Rounding to fifteen digits hides the rounding error of the sum.
    let rounded: f64 = format!("{next:.14e}").parse().ok()?;
    Some((Operator::Float, format!("{rounded:?}{suffix}")))
}

/// A byte string with another last byte. Its length is part of its type, and so must stay the same.
fn other_bytes(mut bytes: Vec<u8>) -> Option<String> {
    let last = bytes.last_mut()?;
    *last = if *last == b'x' { b'y' } else { b'x' };
    Some(format!("b\"{}\"", bytes.escape_ascii()))
}
