//! The `idioms` family: mistakes that are typical of code which uses Rust's standard library.

use syn::{Expr, ExprMethodCall, RangeLimits};

use super::{Candidate, Effect, Subject, excerpt};
use crate::mutate::Operator;
use crate::syntax::{Code, Span, Splice};

/// Pairs of methods that are swapped for each other. The number is the most arguments that the standard library's
/// methods take. A call with more arguments is some other method.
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

/// Methods whose call is dropped, each with its number of arguments.
const DROPPABLE: [(&str, usize); 5] = [("rev", 0), ("filter", 1), ("trim", 0), ("trim_start", 0), ("trim_end", 0)];

/// Methods that give an iterator. An iterator has a `last` but no `first`, so those two are not swapped there.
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

pub fn propose(subject: &Subject) -> Vec<Candidate> {
    let candidate = match subject.expr {
        Expr::MethodCall(call) => opposite_method(subject.code, call).or_else(|| drop_method(subject, call)),
        Expr::Call(call) if call.args.len() == 2 => opposite_function(subject.code, &call.func),
        Expr::Range(range) if range.end.is_some() && subject.takes_any_range => {
            let other = if matches!(range.limits, RangeLimits::Closed(_)) { ".." } else { "..=" };
            Some(
                Candidate::replace(Operator::RangeEnd, subject.code, Span::of(&range.limits), other)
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

/// Swaps `min(a, b)` and `max(a, b)`.
fn opposite_function(code: &Code, function: &Expr) -> Option<Candidate> {
    let Expr::Path(function) = function else { return None };
    let name = &function.path.segments.last()?.ident;
    let other = opposite(name, 0).filter(|other| matches!(*other, "min" | "max"))?;
    // A bare `min` has been imported, but `max` may not have been. `Ord::max` needs no import.
    let imported = |(at, word)| {
        word == other
            && (code.qualifier(at) == Some("cmp") && code.word(at + 1) == ";" || matches!(code.word(at + 1), "," | "}"))
    };
    let in_scope = function.path.segments.len() > 1 || code.idents(code.whole()).any(imported);
    let text = if in_scope { other.to_owned() } else { format!("Ord::{other}") };
    Some(Candidate::replace(Operator::SwapMethod, code, name.span().into(), &text))
}

fn drop_method(subject: &Subject, call: &ExprMethodCall) -> Option<Candidate> {
    DROPPABLE.iter().find(|&&(name, arguments)| call.method == name && call.args.len() == arguments)?;
    let span = Span::from(call.dot_token.span).to(subject.span);
    let description = format!("`{}` dropped", excerpt(subject.code, span));
    let candidate = Candidate::new(Operator::DropMethod, description, vec![Splice::delete(span)]).removing(span);
    Some(candidate.with(if subject.has_fixed_type { Effect::Local } else { Effect::Retypes }))
}
