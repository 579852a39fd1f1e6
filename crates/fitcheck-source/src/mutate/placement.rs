//! Chooses the expression to switch, so that the woven copy means what the plain edit means.

use std::collections::HashSet;

use syn::Expr;

use super::operators::{Effect, binds};
use super::types::Types;
use crate::syntax::{Code, Kind, Span};

/// Methods whose result has the same type whichever adaptors come before them.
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

/// The standard library's calls whose results have no destructor of their own.
const PLAIN_RESULTS: [&str; 29] = [
    "Some",
    "abs",
    "as_bytes",
    "as_deref",
    "as_mut",
    "as_mut_ptr",
    "as_ptr",
    "as_ref",
    "as_secs",
    "as_slice",
    "as_str",
    "bytes",
    "chars",
    "contains",
    "count",
    "ends_with",
    "enumerate",
    "filter",
    "first",
    "iter",
    "last",
    "len",
    "map",
    "max",
    "min",
    "pow",
    "rev",
    "starts_with",
    "zip",
];

/// Methods that take any kind of range.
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Binary,
    Cast,
    Unary,
    Paren,
    Other,
}

/// The expressions around the one being visited, outermost first.
#[derive(Default)]
pub struct Surroundings {
    stack: Vec<(Span, Shape)>,
    /// Expressions whose type cannot change with an edit inside them.
    sealed: HashSet<Span>,
    /// Expressions at whose end their temporaries are dropped in any case.
    temporary_scopes: HashSet<Span>,
    /// Places that take any kind of range.
    counting: HashSet<Span>,
}

impl Surroundings {
    pub fn enter(&mut self, expr: &Expr, span: Span) {
        let slices = |expr: &Expr| matches!(expr, Expr::Index(index) if matches!(*index.index, Expr::Range(_)));
        let sealed = match expr {
            Expr::ForLoop(_) | Expr::While(_) => true,
            Expr::Reference(reference) => slices(&reference.expr),
            Expr::MethodCall(call) => CONSUMERS.iter().any(|name| call.method == name),
            _ => false,
        };
        if sealed {
            self.seal(span);
        }
        let counted = match expr {
            Expr::ForLoop(repeat) => vec![&*repeat.expr],
            Expr::Index(index) => vec![&*index.index],
            Expr::MethodCall(call) if RANGE_TAKERS.iter().any(|name| call.method == name) => call.args.iter().collect(),
            Expr::MethodCall(call) => vec![&*call.receiver],
            Expr::Paren(inner) if self.is_counting(span) => vec![&*inner.expr],
            _ => Vec::new(),
        };
        self.counting
            .extend(counted.into_iter().filter(|it| matches!(it, Expr::Range(_) | Expr::Paren(_))).map(Span::of));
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

    pub fn seal(&mut self, span: Span) {
        self.sealed.insert(span);
    }

    pub fn is_sealed(&self, span: Span) -> bool {
        self.sealed.contains(&span)
    }

    pub fn end_temporaries_at(&mut self, span: Span) {
        self.temporary_scopes.insert(span);
    }

    /// A switch drops its temporaries at its own end. Where one may be a guard, the switch must
    /// reach as far as the temporary would have lived.
    pub fn covering_temporaries(&self, span: Span) -> Option<Span> {
        let outward = self.stack.iter().rev().map(|&(outer, _)| outer).filter(|outer| outer.contains(span));
        std::iter::once(span).chain(outward).find(|outer| self.temporary_scopes.contains(outer))
    }

    pub fn is_counting(&self, span: Span) -> bool {
        self.counting.contains(&span)
    }

    /// The expression to switch for an edit to the innermost one.
    pub fn anchor(&self, effect: Effect) -> Option<Span> {
        let mut outward = self.stack.iter().rev().copied();
        let (innermost, _) = outward.next()?;
        match effect {
            Effect::Regroups => {
                Some(outward.take_while(|&(_, shape)| shape == Shape::Binary).last().map_or(innermost, |it| it.0))
            }
            Effect::Retypes => outward.map(|(span, _)| span).find(|span| self.sealed.contains(span)),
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

/// Whether the result of some call in `span` may be used by reference, and have a destructor.
pub fn may_borrow_temporary(code: &Code, types: &Types, span: Span) -> bool {
    let borrows_operands = code.indexes(span).any(|at| matches!(code.word(at), "*" | "&" | "=" | "<" | ">" | "!"));
    code.indexes(span).any(|at| {
        may_call_for_owner(code, types, at) && (borrows_operands || matches!(code.word(code.skip(at)), "." | "[" | "?"))
    })
}

/// The names of the macros whose arguments, somewhere in `code`, may make a value with a destructor.
pub fn macros_given_owners<'a>(code: &'a Code, types: &Types) -> impl Iterator<Item = &'a str> {
    let has_owner = |open: usize| (open + 1..code.skip(open)).any(|at| may_call_for_owner(code, types, at));
    let invocations = code.indexes(code.whole()).filter(move |&open| code.opens_macro(open) && has_owner(open));
    invocations.map(|open| code.word_before(open, 2))
}

/// Whether the bracket at `at` belongs to a call whose result may have a destructor.
fn may_call_for_owner(code: &Code, types: &Types, at: usize) -> bool {
    let callee = code.word_before(at, 1);
    let is_call = matches!(code.word(at), "(" | "{")
        && (code.kind(at - 1) == Some(Kind::Ident) || matches!(callee, ">" | "!" | ")"));
    let is_plain = || {
        PLAIN_RESULTS.contains(&callee)
            || ["is_", "trim", "wrapping_", "checked_", "saturating_"].iter().any(|it| callee.starts_with(it))
    };
    is_call && (!is_plain() || types.may_return_owner(callee))
}

/// Whether `&expr` may be promoted to `'static`, which a switch inside it would prevent.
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
