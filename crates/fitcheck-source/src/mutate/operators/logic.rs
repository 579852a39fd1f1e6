//! The `logic` family: comparisons, `&&` and `||`, `!`, and conditions.

use syn::{BinOp, Expr, UnOp};

use super::{Candidate, Effect, Subject, binds, drop_prefix, swap};
use crate::mutate::Operator;
use crate::syntax::{Code, Span};

pub fn propose(subject: &Subject) -> Vec<Candidate> {
    match subject.expr {
        Expr::Binary(binary) => {
            let to = |operator, new| swap(operator, subject.code, binary, new);
            match binary.op {
                BinOp::Lt(_) => vec![to(Operator::Boundary, "<="), to(Operator::Negation, ">=")],
                BinOp::Le(_) => vec![to(Operator::Boundary, "<"), to(Operator::Negation, ">")],
                BinOp::Gt(_) => vec![to(Operator::Boundary, ">="), to(Operator::Negation, "<=")],
                BinOp::Ge(_) => vec![to(Operator::Boundary, ">"), to(Operator::Negation, "<")],
                BinOp::Eq(_) => vec![to(Operator::Negation, "!=")],
                BinOp::Ne(_) => vec![to(Operator::Negation, "==")],
                BinOp::And(_) if !binds(subject.expr) => vec![to(Operator::AndOr, "||").with(Effect::Regroups)],
                BinOp::Or(_) => vec![to(Operator::AndOr, "&&").with(Effect::Regroups)],
                _ => Vec::new(),
            }
        }
        Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => vec![drop_prefix(Operator::DropNot, subject, unary)],
        _ => Vec::new(),
    }
}

/// The side of a comparison on which a literal should move down, because the boundary mutant already acts as moving
/// that side up.
pub fn lowered_side(binary: &syn::ExprBinary) -> Option<&Expr> {
    match binary.op {
        BinOp::Lt(_) | BinOp::Ge(_) => Some(&binary.right),
        BinOp::Gt(_) | BinOp::Le(_) => Some(&binary.left),
        _ => None,
    }
}

/// The edits that force a condition or a guard to each of `outcomes`. A literal, or a condition with `cfg!`, is left
/// alone.
pub fn force(operator: Operator, code: &Code, condition: &Expr, span: Span, outcomes: &[bool]) -> Vec<Candidate> {
    if matches!(condition, Expr::Lit(_)) || code.mentions(span, "cfg") {
        return Vec::new();
    }
    let forced = |outcome: &bool| {
        let mut candidate = Candidate::replace(operator, code, span, &outcome.to_string()).removing(span);
        // `if(a)` must not become `iftrue`.
        if code.text()[..span.start].ends_with(char::is_alphanumeric) {
            candidate.splices[0].text.insert(0, ' ');
        }
        candidate
    };
    outcomes.iter().map(forced).collect()
}
