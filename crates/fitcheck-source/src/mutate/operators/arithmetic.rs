//! The `math` family: arithmetic, bitwise operators, shifts and compound assignments.

use syn::{BinOp, Expr, Lit, UnOp};

use super::{Candidate, Effect, Subject, drop_prefix, swap};
use crate::mutate::{Operator, equivalence, macros};

pub fn propose(subject: &Subject) -> Vec<Candidate> {
    match subject.expr {
        Expr::Binary(binary) if !is_text(&binary.left) && !is_text(&binary.right) => {
            let (operator, new) = match binary.op {
                BinOp::Add(_) => (Operator::Arithmetic, "-"),
                BinOp::Sub(_) => (Operator::Arithmetic, "+"),
                BinOp::Mul(_) | BinOp::Rem(_) => (Operator::Arithmetic, "/"),
                BinOp::Div(_) => (Operator::Arithmetic, "*"),
                BinOp::BitAnd(_) | BinOp::BitXor(_) => (Operator::Bitwise, "|"),
                BinOp::BitOr(_) => (Operator::Bitwise, "&"),
                BinOp::Shl(_) => (Operator::Shift, ">>"),
                BinOp::Shr(_) => (Operator::Shift, "<<"),
                BinOp::AddAssign(_) => (Operator::AssignOp, "-="),
                BinOp::SubAssign(_) => (Operator::AssignOp, "+="),
                BinOp::MulAssign(_) | BinOp::RemAssign(_) => (Operator::AssignOp, "/="),
                BinOp::DivAssign(_) => (Operator::AssignOp, "*="),
                BinOp::BitAndAssign(_) | BinOp::BitXorAssign(_) => (Operator::AssignOp, "|="),
                BinOp::BitOrAssign(_) => (Operator::AssignOp, "&="),
                BinOp::ShlAssign(_) => (Operator::AssignOp, ">>="),
                BinOp::ShrAssign(_) => (Operator::AssignOp, "<<="),
                _ => return Vec::new(),
            };
            let effect = if operator == Operator::Bitwise { Effect::Regroups } else { Effect::Local };
            let equivalence = equivalence::of_opposite_operator(binary);
            vec![Candidate { equivalence, ..swap(operator, subject.code, binary, new).with(effect) }]
        }
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            vec![drop_prefix(Operator::DropMinus, subject, unary)]
        }
        _ => Vec::new(),
    }
}

/// Whether an operand looks like a string. Strings can be added but not subtracted, so their `+` is left alone.
fn is_text(operand: &Expr) -> bool {
    match operand {
        Expr::Lit(literal) => matches!(literal.lit, Lit::Str(_)),
        Expr::Reference(reference) => is_text(&reference.expr) || matches!(*reference.expr, Expr::Index(_)),
        Expr::MethodCall(call) => ["to_string", "as_str", "repeat", "join"].iter().any(|name| call.method == name),
        Expr::Macro(call) => macros::name(&call.mac) == "format",
        Expr::Binary(binary) => matches!(binary.op, BinOp::Add(_)) && (is_text(&binary.left) || is_text(&binary.right)),
        _ => false,
    }
}
