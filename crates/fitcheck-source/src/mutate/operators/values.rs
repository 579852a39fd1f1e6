//! Literals, constants and bounds.

use syn::{Expr, Lit, LitInt, PatRange, RangeLimits};

use super::{Candidate, Effect, Place, excerpt};
use crate::mutate::Operator;
use crate::mutate::types::{Ty, is_float, is_integer};
use crate::syntax::{Code, Span, Splice};

pub fn propose(place: &Place) -> Vec<Candidate> {
    let Expr::Lit(literal) = place.expr else { return Vec::new() };
    let step = match &literal.lit {
        Lit::Int(number) if place.prefers_lower || number.base10_digits() == "1" => Step::Down,
        _ if place.prefers_lower => Step::Down,
        _ => Step::Up,
    };
    let changed = match &literal.lit {
        Lit::Bool(flag) => Some((Operator::Bool, (!flag.value).to_string())),
        Lit::Str(text) => Some((Operator::String, if text.value().is_empty() { "\"x\"" } else { "\"\"" }.to_owned())),
        Lit::CStr(text) => {
            Some((Operator::String, if text.value().is_empty() { "c\"x\"" } else { "c\"\"" }.to_owned()))
        }
        Lit::ByteStr(bytes) => other_bytes(bytes.value()).map(|text| (Operator::String, text)),
        other => neighbour(other, step).or_else(|| neighbour(other, step.reversed())),
    };
    let candidate = |(operator, text): (Operator, String)| Candidate::replace(operator, place.code, place.span, &text);
    changed.map(candidate).map(|it| it.with(Effect::Literal)).into_iter().collect()
}

/// Moves a bound of a range inwards, where it holds no literal that moves already.
pub fn range_bound(code: &Code, bound: &Expr, span: Span, is_end: bool) -> Option<Candidate> {
    let plain = matches!(bound, Expr::Path(_) | Expr::Field(_) | Expr::Call(_) | Expr::MethodCall(_) | Expr::Cast(_));
    let change = if is_end { " - 1" } else { " + 1" };
    plain.then(|| append(Operator::RangeBound, code, span, change))
}

/// Other ranges may be of keys that have no arithmetic.
pub fn has_numeric_bound(range: &syn::ExprRange) -> bool {
    let is_numeric = |bound: &Expr| match bound {
        Expr::Lit(literal) => matches!(literal.lit, Lit::Int(_)),
        Expr::MethodCall(call) => call.method == "len",
        other => matches!(other, Expr::Binary(_) | Expr::Cast(_)),
    };
    range.start.iter().chain(&range.end).any(|bound| is_numeric(bound))
}

/// Changes a numeric constant whose value holds nothing else to change.
pub fn constant(code: &Code, ty: &Ty, value: &Expr, span: Span) -> Option<Candidate> {
    let name = ty.name().filter(|name| is_integer(name) || is_float(name))?;
    let sign = if code.mentions(span, "MAX") { '-' } else { '+' };
    let change = format!(" {sign} {}", if is_float(name) { "1.0" } else { "1" });
    let plain = matches!(value, Expr::Path(_) | Expr::Call(_) | Expr::MethodCall(_) | Expr::Cast(_));
    plain.then(|| append(Operator::Constant, code, span, &change))
}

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

/// Moves the bounds of a range pattern. Without a fallback arm, it may only grow.
pub fn pattern_bounds(code: &Code, range: &PatRange, may_shrink: bool) -> Vec<Candidate> {
    let moved = |bound: &Option<Box<Expr>>, step| {
        let Expr::Lit(literal) = bound.as_deref()? else { return None };
        let (_, text) = neighbour(&literal.lit, step)?;
        Some(Candidate::replace(Operator::PatternBound, code, Span::of(literal), &text))
    };
    let widened = moved(&range.end, Step::Up);
    let single = matches!((&range.start, &range.end), (Some(start), Some(end)) if code.text()[Span::of(start)] == code.text()[Span::of(end)]);
    if !may_shrink || single {
        return widened.into_iter().collect();
    }
    let narrowed = matches!(range.limits, RangeLimits::Closed(_)).then(|| moved(&range.end, Step::Down)).flatten();
    [moved(&range.start, Step::Up), narrowed, widened].into_iter().flatten().collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Up,
    Down,
}

impl Step {
    fn reversed(self) -> Self {
        if self == Self::Up { Self::Down } else { Self::Up }
    }

    fn size(self) -> i8 {
        if self == Self::Up { 1 } else { -1 }
    }
}

/// The next value, if the literal's type surely has one.
fn neighbour(literal: &Lit, step: Step) -> Option<(Operator, String)> {
    match literal {
        Lit::Int(number) if is_float(number.suffix()) => next_float(number.base10_digits(), number.suffix(), step),
        Lit::Float(number) => next_float(number.base10_digits(), number.suffix(), step),
        Lit::Int(number) => Some((Operator::Integer, next_integer(number, step)?)),
        Lit::Char(letter) => {
            let next = char::from_u32(u32::from(letter.value()).checked_add_signed(step.size().into())?)?;
            Some((Operator::Char, format!("{next:?}")))
        }
        Lit::Byte(byte) => {
            Some((Operator::Char, format!("b'{}'", byte.value().checked_add_signed(step.size())?.escape_ascii())))
        }
        _ => None,
    }
}

fn next_integer(number: &LitInt, step: Step) -> Option<String> {
    // In a pattern, the sign is part of the literal.
    if let Some(magnitude) = number.base10_digits().strip_prefix('-') {
        let next = (-magnitude.parse::<i128>().ok()?).checked_add(step.size().into())?;
        return Some(format!("{next}{}", number.suffix()));
    }
    let value: u128 = number.base10_parse().ok()?;
    let top_of_a_type = [7, 8, 15, 16, 31, 32, 63, 64, 127].iter().any(|bits| value == (1 << bits) - 1);
    let next = value.checked_add_signed(step.size().into()).filter(|_| step == Step::Down || !top_of_a_type)?;
    let digits = match number.to_string().get(..2) {
        Some("0x") => format!("{next:#X}"),
        Some("0o") => format!("{next:#o}"),
        Some("0b") => format!("{next:#b}"),
        _ => next.to_string(),
    };
    Some(digits + number.suffix())
}

fn next_float(digits: &str, suffix: &str, step: Step) -> Option<(Operator, String)> {
    let value: f64 = digits.parse().ok()?;
    let next = match step {
        // Adding one would be lost in the rounding of an `f32`.
        _ if value >= 1e7 => value / 2.0,
        _ if value == 1.0 => 0.0,
        Step::Down if value > 1.0 => value - 1.0,
        _ => value + 1.0,
    };
    // Fifteen digits hide the rounding error of the sum.
    let rounded: f64 = format!("{next:.14e}").parse().ok()?;
    Some((Operator::Float, format!("{rounded:?}{suffix}")))
}

/// A byte string's length is part of its type, so only its content changes.
fn other_bytes(mut bytes: Vec<u8>) -> Option<String> {
    let last = bytes.last_mut()?;
    *last = if *last == b'x' { b'y' } else { b'x' };
    Some(format!("b\"{}\"", bytes.escape_ascii()))
}
