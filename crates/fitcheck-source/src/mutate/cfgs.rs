//! The `cfg` predicates under which code can run at all, where no attribute says so.

use proc_macro2::{Group, TokenStream, TokenTree};
use syn::{BinOp, Block, Expr, Stmt, UnOp};

use super::macros;
use super::salvage::braces;
use crate::syntax::{Code, Span};

/// What must hold for a condition with `cfg!` in it to have this outcome. `None` if any build may see it.
pub fn needed_for(code: &Code, condition: &Expr, outcome: bool) -> Option<String> {
    match condition {
        Expr::Macro(call) if macros::name(&call.mac) == "cfg" => {
            let predicate = format!("all({})", inside(code, call.mac.delimiter.span().join().into()));
            Some(if outcome { predicate } else { format!("not({predicate})") })
        }
        Expr::Paren(inner) => needed_for(code, &inner.expr, outcome),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => needed_for(code, &unary.expr, !outcome),
        Expr::Binary(binary) if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) => {
            let needs_both_sides = matches!(binary.op, BinOp::And(_)) == outcome;
            match [&binary.left, &binary.right].map(|side| needed_for(code, side, outcome)) {
                [Some(left), Some(right)] => {
                    Some(format!("{}({left},{right})", if needs_both_sides { "all" } else { "any" }))
                }
                [left, right] => left.or(right).filter(|_| needs_both_sides),
            }
        }
        _ => None,
    }
}

/// What must hold for the code after a statement to run, as after `if cfg!(windows) { return; }`.
pub fn needed_after(code: &Code, statement: &Stmt) -> Option<String> {
    let leaves = |block: &Block| {
        matches!(block.stmts.last(), Some(Stmt::Expr(Expr::Return(_) | Expr::Break(_) | Expr::Continue(_), _)))
    };
    match statement {
        Stmt::Expr(Expr::If(branch), _) if branch.attrs.is_empty() && leaves(&branch.then_branch) => {
            needed_for(code, &branch.cond, false)
        }
        _ => None,
    }
}

/// Of several branches, the first whose predicate holds is compiled.
#[derive(Default)]
pub struct Branches {
    earlier: Vec<String>,
}

impl Branches {
    /// What must hold for the next branch to be compiled. An `else` has no predicate.
    pub fn next(&mut self, predicate: Option<String>) -> String {
        let own = predicate.unwrap_or("all()".to_owned());
        let needed = format!("all(not(any({})),{own})", self.earlier.join(","));
        self.earlier.push(own);
        needed
    }
}

/// The branches of a `cfg_if!`, each with what must hold for it.
pub fn cfg_if_branches(code: &Code, tokens: TokenStream) -> Vec<(String, Group)> {
    let (mut found, mut branches, mut predicate) = (Vec::new(), Branches::default(), None);
    for tree in tokens {
        if let Some(body) = braces(&tree) {
            found.push((branches.next(predicate.take()), body.clone()));
        } else if let TokenTree::Group(attribute) = tree {
            let arguments = attribute.stream().into_iter().last();
            predicate = arguments.map(|it| format!("all({})", inside(code, it.span().into())));
        }
    }
    found
}

/// The text between a pair of brackets.
fn inside(code: &Code, brackets: Span) -> String {
    code.one_line(Span::new(brackets.start + 1, brackets.end.max(brackets.start + 2) - 1), [])
}
