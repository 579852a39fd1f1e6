//! The `statements` family: deleted statements, arms and fields, swapped `break` and `continue`, and replaced bodies.

use syn::Expr;
use syn::visit::{self, Visit};

use super::{Candidate, excerpt, is_assignment};
use crate::mutate::locals::Locals;
use crate::mutate::salvage::{self, Chunk};
use crate::mutate::types::{Types, last_name};
use crate::mutate::{Noise, Operator, macros};
use crate::syntax::{Code, Span, Splice};

/// The operator that deletes the statement `expr`. Returns `None` unless the statement is there for its effect, and the
/// code is likely to compile without it.
pub fn deletion(expr: &Expr, locals: &Locals, types: &Types) -> Option<Operator> {
    let initialises = |target: &Expr| {
        let Expr::Path(variable) = target else { return false };
        variable.path.get_ident().is_some_and(|name| locals.is_declared_without_value(name))
    };
    match expr {
        Expr::Assign(assign) => {
            let first_value = match &*assign.left {
                Expr::Tuple(tuple) => tuple.elems.iter().any(initialises),
                target => initialises(target),
            };
            (!first_value).then_some(Operator::DeleteAssignment)
        }
        Expr::Binary(binary) => is_assignment(&binary.op).then_some(Operator::DeleteAssignment),
        Expr::Call(_) | Expr::MethodCall(_) => {
            callee(expr).is_none_or(|name| !types.diverges(&name)).then_some(Operator::DeleteCall)
        }
        Expr::Try(syn::ExprTry { expr, .. }) | Expr::Await(syn::ExprAwait { base: expr, .. }) => {
            deletion(expr, locals, types)
        }
        Expr::Macro(call) => macro_deletion(&call.mac),
        _ => None,
    }
}

/// The operator that deletes a macro's call. Only macros that print, log or check are deleted, and `try!`. Any other
/// may declare names or leave the function.
pub fn macro_deletion(mac: &syn::Macro) -> Option<Operator> {
    let name = macros::name(mac);
    (macros::prints(&name) || macros::noise(&name).is_some() || name == "try").then_some(Operator::DeleteCall)
}

/// The kind of noise that a call and its arguments are, if any.
pub fn noise_of_call(expr: &Expr) -> Option<Noise> {
    match callee(expr)?.as_str() {
        "with_capacity" | "reserve" | "reserve_exact" | "shrink_to" | "shrink_to_fit" => Some(Noise::Capacity),
        _ => None,
    }
}

/// The last name of the function or method that `expr` calls.
fn callee(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Call(call) => match &*call.func {
            Expr::Path(function) => Some(last_name(&function.path)),
            _ => None,
        },
        Expr::MethodCall(call) => Some(call.method.to_string()),
        _ => None,
    }
}

pub fn delete_arm(code: &Code, pattern: Span, arm: Span) -> Candidate {
    Candidate::new(
        Operator::DeleteArm,
        format!("match arm `{}` deleted", excerpt(code, pattern)),
        vec![Splice::delete(arm)],
    )
    .removing(arm)
}

/// The edits that delete each field of `Point { x: 1, ..base }`, so that its value comes from the base.
pub fn delete_fields(code: &Code, value: &syn::ExprStruct) -> Vec<Candidate> {
    // A base such as `*self` is passed over, because no field can be moved out of it.
    let has_base = value.rest.as_ref().is_some_and(|base| !matches!(**base, Expr::Unary(_)));
    let fields = value.fields.pairs().filter(|field| has_base && field.value().attrs.is_empty());
    fields.map(|field| Candidate::delete(Operator::DeleteField, code, Span::of(&field))).collect()
}

/// Swaps `break` and `continue`. `may_break` says whether the loop in question can be left without a value.
pub fn swap_jump(code: &Code, expr: &Expr, may_break: bool) -> Option<Candidate> {
    let (keyword, other) = match expr {
        Expr::Break(jump) if jump.expr.is_none() => (jump.break_token.span, "continue"),
        Expr::Continue(jump) if may_break => (jump.continue_token.span, "break"),
        _ => return None,
    };
    Some(Candidate::replace(Operator::BreakContinue, code, keyword.into(), other))
}

/// Whether some `break` without a value leaves the loop. If none does, the loop gives a value or never ends, and a new
/// bare `break` would not fit its type.
pub fn is_left_without_value(repeat: &syn::ExprLoop) -> bool {
    struct Breaks<'a> {
        label: Option<&'a syn::Lifetime>,
        depth: usize,
        found: bool,
    }
    impl Visit<'_> for Breaks<'_> {
        fn visit_expr(&mut self, expr: &Expr) {
            if let Expr::Break(syn::ExprBreak { expr: None, label, .. }) = expr {
                self.found |= if label.is_some() { label.as_ref() == self.label } else { self.depth == 0 };
            }
            let nests = usize::from(matches!(expr, Expr::Loop(_) | Expr::While(_) | Expr::ForLoop(_)));
            self.depth += nests;
            visit::visit_expr(self, expr);
            self.depth -= nests;
        }

        /// Looks into the arms of a `select!`, which is often all that a loop holds.
        fn visit_macro(&mut self, mac: &syn::Macro) {
            if !macros::selects(&macros::name(mac)) {
                return;
            }
            for chunk in salvage::chunks(mac.tokens.clone(), macros::Position::Item) {
                if let Chunk::Arm { body, .. } = chunk
                    && let Some(handler) = salvage::expression(&body)
                {
                    self.visit_expr(&handler);
                }
            }
        }
    }
    let mut breaks = Breaks { label: repeat.label.as_ref().map(|label| &label.name), depth: 0, found: false };
    breaks.visit_block(&repeat.body);
    breaks.found
}

pub fn replace_body(operator: Operator, statements: Span, value: &str) -> Candidate {
    Candidate::new(operator, format!("body replaced by `{value}`"), vec![Splice::replace(statements, value)])
}
