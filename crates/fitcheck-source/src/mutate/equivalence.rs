//! Rules by which the syntax alone shows that an edit changes nothing. They also hold in generic, async and very long functions.
//!
//! A rule takes a mutant out of the score. So it may miss an equivalent mutant, but must never be wrong.

use syn::{BinOp, Expr, ExprBinary, Lit, Pat, Stmt, Type};

use super::types::is_integer;
use crate::syntax::{Code, Span};

/// The reason why an edit changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Equivalence {
    NeutralOperand,
    SameArm,
}

impl Equivalence {
    pub fn reason(self) -> &'static str {
        match self {
            Self::NeutralOperand => "both operators leave the integer as it is",
            Self::SameArm => "the arm `_` does the same",
        }
    }
}

/// For the edit that swaps an operator with its opposite, as in `1 << 0` or `x as u32 * 1`.
///
/// The left side must be an integer for certain, since another type may give its operators any meaning.
pub fn of_opposite_operator(binary: &ExprBinary) -> Option<Equivalence> {
    let neutral = match binary.op {
        BinOp::Add(_) | BinOp::Sub(_) | BinOp::Shl(_) | BinOp::Shr(_) => "0",
        BinOp::Mul(_) | BinOp::Div(_) => "1",
        _ => return None,
    };
    let Expr::Lit(syn::ExprLit { lit: Lit::Int(right), .. }) = &*binary.right else { return None };
    (right.base10_digits() == neutral && is_surely_integer(&binary.left)).then_some(Equivalence::NeutralOperand)
}

fn is_surely_integer(expr: &Expr) -> bool {
    match expr {
        Expr::Paren(inner) => is_surely_integer(&inner.expr),
        // `1f32` is an integer to the parser.
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => {
            number.suffix().is_empty() || is_integer(number.suffix())
        }
        Expr::Cast(cast) => {
            matches!(&*cast.ty, Type::Path(ty) if ty.path.get_ident().is_some_and(|name| is_integer(&name.to_string())))
        }
        _ => false,
    }
}

/// For the edit that deletes the first of these arms. Each arm up to the next `_` must have the same plain body.
pub fn of_deleted_arm(code: &Code, arms: &[syn::Arm]) -> Option<Equivalence> {
    let takers = &arms[..=arms.iter().position(|arm| matches!(arm.pat, Pat::Wild(_)))?];
    let words = |arm: &syn::Arm| code.indexes(Span::of(&arm.body)).map(|at| code.word(at)).collect::<Vec<_>>();
    let does_the_same = |arm: &syn::Arm| {
        let has_metavariable = code.text()[Span::of(arm)].contains('$');
        arm.attrs.is_empty() && !has_metavariable && only_tests(&arm.pat) && words(arm) == words(&arms[0])
    };
    (is_plain(&arms[0].body) && takers.iter().all(does_the_same)).then_some(Equivalence::SameArm)
}

/// Whether a pattern binds nothing and runs nothing. A binding may move a value, which is then dropped sooner.
fn only_tests(pattern: &Pat) -> bool {
    match pattern {
        Pat::Wild(_) | Pat::Rest(_) | Pat::Lit(_) | Pat::Range(_) | Pat::Path(_) => true,
        Pat::Ident(name) => name.ident == "None" && name.subpat.is_none(),
        Pat::Or(choice) => choice.cases.iter().all(only_tests),
        Pat::Tuple(tuple) => tuple.elems.iter().all(only_tests),
        Pat::TupleStruct(tuple) => tuple.elems.iter().all(only_tests),
        Pat::Slice(slice) => slice.elems.iter().all(only_tests),
        Pat::Struct(value) => value.fields.iter().all(|field| only_tests(&field.pat)),
        _ => false,
    }
}

/// Whether an expression does the same wherever it stands. A call or a macro could tell its own line.
fn is_plain(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) | Expr::Path(_) | Expr::Continue(_) => true,
        Expr::Return(syn::ExprReturn { expr: value, .. }) | Expr::Break(syn::ExprBreak { expr: value, .. }) => {
            value.as_deref().is_none_or(is_plain)
        }
        Expr::Tuple(tuple) => tuple.elems.iter().all(is_plain),
        Expr::Call(call) => {
            let is_variant = |path: &syn::Path| ["Some", "Ok", "Err"].iter().any(|name| path.is_ident(name));
            matches!(&*call.func, Expr::Path(callee) if is_variant(&callee.path)) && call.args.iter().all(is_plain)
        }
        Expr::Block(block) => block.block.stmts.iter().all(|it| matches!(it, Stmt::Expr(expr, _) if is_plain(expr))),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::mutate::find;
    use crate::sources::Sources;

    fn equivalent_edits(body: &str) -> usize {
        let catalog = find(&Sources::of_text(&format!("fn f<T>(t: T) -> R {{ {body} }}"))).unwrap();
        catalog.mutants.iter().filter(|mutant| mutant.equivalence.is_some()).count()
    }

    #[test]
    fn a_neutral_operand_counts_only_beside_a_certain_integer() {
        for body in ["1 << 0", "(a as u32) >> 0x00", "a as u8 * 1", "7u8 - 0"] {
            assert_eq!(equivalent_edits(body), 1, "{body}");
        }
        for body in ["t << 0", "0 - 1", "0 - a as u8", "1 % 1", "1 << 1", "a as f32 + 0f32", "0f32 - 0f32", "1 & 0"] {
            assert_eq!(equivalent_edits(body), 0, "{body}");
        }
    }

    #[test]
    fn a_deleted_arm_counts_only_if_all_that_could_take_its_values_do_the_same() {
        let count = |arms: &str| equivalent_edits(&format!("match g() {{ {arms} }}"));
        assert_eq!(count("A::B(_) | A::C => None, [] => None, _ => None"), 2);
        assert_eq!(count("'a' => {} 'b' => { return Err(E::F); } _ => { return Err(E::F); }"), 1);
        let others = [
            "1 => 0, 0..5 => 1, _ => 0",
            "1 => 0, n if h(n) => 0, _ => 0",
            "Some(a) => a, _ => a",
            "Some(_kept) => {} _ => {}",
            "1 => line!(), _ => line!()",
            "1 => caller(), _ => caller()",
            "1 => n, n => n",
        ];
        for arms in others {
            assert_eq!(count(arms), 0, "{arms}");
        }
        // A closure captures only what its patterns read.
        assert_eq!(equivalent_edits("move || match t { None => 0, _ => 0 }"), 0);
    }
}
