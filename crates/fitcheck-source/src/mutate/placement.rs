//! Chooses the expression to put a switch around, so that the woven copy means what the plain edit means.
//!
//! The edited expression itself is often too small. For example, all the arms of a switch must have one type, and
//! dropping `.rev()` changes a type.

use std::collections::HashSet;

use syn::Expr;

use super::operators::{Effect, binds};
use crate::syntax::Span;

/// Methods whose result has the same type whichever adaptors come before them, as `count` in `a.rev().count()`.
const CONSUMERS: [&str; 36] = [
    "all",
    "any",
    "collect",
    "contains",
    "count",
    "ends_with",
    "eq",
    "find",
    "find_map",
    "fold",
    "for_each",
    "is_empty",
    "is_none",
    "is_some",
    "is_some_and",
    "last",
    "len",
    "max",
    "max_by",
    "max_by_key",
    "min",
    "min_by",
    "min_by_key",
    "next",
    "nth",
    "parse",
    "position",
    "product",
    "push_str",
    "starts_with",
    "sum",
    "to_lowercase",
    "to_string",
    "to_uppercase",
    "to_vec",
    "extend",
];

/// Methods that take any kind of range, so that `a..b` may become `a..=b`.
const RANGE_TAKERS: [&str; 16] = [
    "chain",
    "copy_within",
    "drain",
    "extend",
    "extend_from_within",
    "gen_range",
    "get",
    "get_mut",
    "get_unchecked",
    "get_unchecked_mut",
    "random_range",
    "range",
    "replace_range",
    "slice",
    "splice",
    "zip",
];

/// The kinds of expression that matter when a switch is placed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Binary,
    Cast,
    Unary,
    Paren,
    Other,
}

/// The expressions around the one that is being visited, and what is known of their places.
#[derive(Default)]
pub struct Enclosing {
    /// The expression that is being visited and those around it, outermost first.
    stack: Vec<(Span, Shape)>,
    /// The expressions whose type cannot change with an edit inside them.
    fixed_type: HashSet<Span>,
    /// The expressions whose temporaries are dropped at their end, with or without a switch.
    temporary_scopes: HashSet<Span>,
    /// The ranges that stand where any kind of range would do.
    any_range: HashSet<Span>,
}

impl Enclosing {
    /// Starts the visit of an expression. [`Self::leave`] must end it.
    pub fn enter(&mut self, expr: &Expr, span: Span) {
        let slices = |expr: &Expr| matches!(expr, Expr::Index(index) if matches!(*index.index, Expr::Range(_)));
        let has_fixed_type = match expr {
            Expr::ForLoop(_) | Expr::While(_) => true,
            Expr::Reference(reference) => slices(&reference.expr),
            Expr::MethodCall(call) => CONSUMERS.iter().any(|name| call.method == name),
            _ => false,
        };
        if has_fixed_type {
            self.fix_type(span);
        }
        let range_places = match expr {
            Expr::ForLoop(repeat) => vec![&*repeat.expr],
            Expr::Index(index) => vec![&*index.index],
            Expr::MethodCall(call) if RANGE_TAKERS.iter().any(|name| call.method == name) => call.args.iter().collect(),
            Expr::MethodCall(call) => vec![&*call.receiver],
            Expr::Paren(inner) if self.takes_any_range(span) => vec![&*inner.expr],
            _ => Vec::new(),
        };
        let ranges = range_places.into_iter().filter(|inner| matches!(inner, Expr::Range(_) | Expr::Paren(_)));
        self.any_range.extend(ranges.map(Span::of));
        if let Expr::Binary(lazy @ syn::ExprBinary { op: syn::BinOp::And(_) | syn::BinOp::Or(_), .. }) = expr
            && !binds(expr)
        {
            self.temporary_scopes.extend([Span::of(&lazy.left), Span::of(&lazy.right)]);
        }
        let shape = match expr {
            Expr::Binary(_) => Shape::Binary,
            Expr::Cast(_) => Shape::Cast,
            Expr::Unary(unary) if !matches!(unary.op, syn::UnOp::Deref(_)) => Shape::Unary,
            Expr::Paren(_) => Shape::Paren,
            _ => Shape::Other,
        };
        self.stack.push((span, shape));
    }

    pub fn leave(&mut self) {
        self.stack.pop();
    }

    /// Notes that the place of the expression at `span` decides its type.
    pub fn fix_type(&mut self, span: Span) {
        self.fixed_type.insert(span);
    }

    pub fn has_fixed_type(&self, span: Span) -> bool {
        self.fixed_type.contains(&span)
    }

    /// Notes that the temporaries of the expression at `span` are dropped at its end.
    pub fn end_temporaries_at(&mut self, span: Span) {
        self.temporary_scopes.insert(span);
    }

    /// The smallest expression around `span`, or `span` itself, whose temporaries are dropped at its end.
    ///
    /// A switch drops its temporaries at its own end. If one may be a lock's guard, the switch must therefore reach as
    /// far as that temporary would have lived.
    pub fn covering_temporaries(&self, span: Span) -> Option<Span> {
        let outward = self.stack.iter().rev().map(|&(outer, _)| outer).filter(|outer| outer.contains(span));
        std::iter::once(span).chain(outward).find(|outer| self.temporary_scopes.contains(outer))
    }

    pub fn takes_any_range(&self, span: Span) -> bool {
        self.any_range.contains(&span)
    }

    /// The expression to switch for an edit to the one that is being visited. Returns `None` if no expression will do.
    pub fn anchor(&self, effect: Effect) -> Option<Span> {
        let mut outward = self.stack.iter().rev().copied();
        let (innermost, _) = outward.next()?;
        match effect {
            Effect::Regroups => Some(
                outward.take_while(|&(_, shape)| shape == Shape::Binary).last().map_or(innermost, |(span, _)| span),
            ),
            Effect::Retypes => outward.map(|(span, _)| span).find(|span| self.fixed_type.contains(span)),
            Effect::Literal => {
                // `-128i8` is one literal to the compiler, and `1e40 as f64` takes its type from the cast.
                let mut anchor = innermost;
                for (span, shape) in outward {
                    match shape {
                        Shape::Cast => return Some(span),
                        Shape::Unary => anchor = span,
                        Shape::Paren => {}
                        Shape::Binary | Shape::Other => break,
                    }
                }
                Some(anchor)
            }
            Effect::Local => Some(innermost),
        }
    }
}

/// Whether the compiler may give `&expr` the lifetime `'static`. A switch inside the expression would prevent that.
pub fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) => true,
        Expr::Path(path) => {
            path.path.segments.last().is_some_and(|last| last.ident.to_string().starts_with(char::is_uppercase))
        }
        Expr::Array(array) => array.elems.iter().all(is_constant),
        Expr::Tuple(tuple) => tuple.elems.iter().all(is_constant),
        Expr::Struct(value) => value.fields.iter().all(|field| is_constant(&field.expr)),
        Expr::Call(call) => is_constant(&call.func) && call.args.iter().all(is_constant),
        Expr::Binary(binary) => is_constant(&binary.left) && is_constant(&binary.right),
        Expr::Repeat(syn::ExprRepeat { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. })
        | Expr::Reference(syn::ExprReference { expr, .. }) => is_constant(expr),
        _ => false,
    }
}
