//! Slips that are particular to Rust's standard library.

use syn::{Expr, ExprMethodCall, RangeLimits};

use super::{Candidate, Effect, Place, excerpt};
use crate::mutate::Operator;
use crate::syntax::{Code, Span, Splice};

/// Each with the most arguments that the standard library's method takes.
const OPPOSITES: [(&str, &str, usize); 9] = [
    ("min", "max", 1),
    ("min_by", "max_by", 1),
    ("min_by_key", "max_by_key", 1),
    ("any", "all", 1),
    ("first", "last", 0),
    ("first_mut", "last_mut", 0),
    ("is_some", "is_none", 0),
    ("is_ok", "is_err", 0),
    ("starts_with", "ends_with", 1),
];

/// Each with its number of arguments.
const DROPPABLE: [(&str, usize); 5] = [("rev", 0), ("filter", 1), ("trim", 0), ("trim_start", 0), ("trim_end", 0)];

/// Methods that give an iterator, which has a `last` but no `first`.
const ITERATORS: [&str; 20] = [
    "iter",
    "iter_mut",
    "into_iter",
    "chars",
    "char_indices",
    "bytes",
    "lines",
    "split",
    "split_whitespace",
    "map",
    "filter",
    "filter_map",
    "take",
    "take_while",
    "skip",
    "zip",
    "enumerate",
    "keys",
    "values",
    "components",
];

pub fn propose(place: &Place) -> Vec<Candidate> {
    let candidate = match place.expr {
        Expr::MethodCall(call) => opposite_method(place.code, call).or_else(|| drop_method(place, call)),
        Expr::Call(call) if call.args.len() == 2 => opposite_function(place.code, &call.func),
        Expr::Range(range) if range.end.is_some() && place.counts => {
            let other = if matches!(range.limits, RangeLimits::Closed(_)) { ".." } else { "..=" };
            Some(
                Candidate::replace(Operator::RangeEnd, place.code, Span::of(&range.limits), other)
                    .with(Effect::Retypes),
            )
        }
        _ => None,
    };
    candidate.into_iter().collect()
}

/// Turns the statement `attempt()?;` into `let _ = attempt();`.
pub fn swallow_error(code: &Code, attempt: &syn::ExprTry, span: Span) -> Candidate {
    let splices = vec![Splice::insert(span.start, "let _ = "), Splice::delete(attempt.question_token.span.into())];
    Candidate::new(Operator::SwallowError, format!("the error of `{}` ignored", excerpt(code, span)), splices)
}

fn opposite(name: &syn::Ident, arguments: usize) -> Option<&'static str> {
    let pair = OPPOSITES.iter().find(|&&(one, other, most)| (name == one || name == other) && arguments <= most)?;
    Some(if name == pair.0 { pair.1 } else { pair.0 })
}

fn opposite_method(code: &Code, call: &ExprMethodCall) -> Option<Candidate> {
    let other = opposite(&call.method, call.args.len())?;
    let on_iterator =
        matches!(&*call.receiver, Expr::MethodCall(before) if ITERATORS.iter().any(|name| before.method == name));
    (other != "first" || !on_iterator)
        .then(|| Candidate::replace(Operator::SwapMethod, code, call.method.span().into(), other))
}

fn opposite_function(code: &Code, function: &Expr) -> Option<Candidate> {
    let Expr::Path(function) = function else { return None };
    let name = &function.path.segments.last()?.ident;
    let other = opposite(name, 0).filter(|other| matches!(*other, "min" | "max"))?;
    // A bare `min` was imported, and `max` may not be.
    let imported = |(at, word)| {
        word == other
            && (code.qualifier(at) == Some("cmp") && code.word(at + 1) == ";" || matches!(code.word(at + 1), "," | "}"))
    };
    let in_scope = function.path.segments.len() > 1 || code.idents(code.whole()).any(imported);
    let text = if in_scope { other.to_owned() } else { format!("Ord::{other}") };
    Some(Candidate::replace(Operator::SwapMethod, code, name.span().into(), &text))
}

fn drop_method(place: &Place, call: &ExprMethodCall) -> Option<Candidate> {
    DROPPABLE.iter().find(|&&(name, arguments)| call.method == name && call.args.len() == arguments)?;
    let span = Span::from(call.dot_token.span).to(place.span);
    let description = format!("`{}` dropped", excerpt(place.code, span));
    let candidate = Candidate::new(Operator::DropMethod, description, vec![Splice::delete(span)]).removing(span);
    Some(candidate.with(if place.sealed { Effect::Local } else { Effect::Retypes }))
}
