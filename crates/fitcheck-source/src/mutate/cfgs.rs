//! Works out the `cfg` predicate under which some code can run, where no attribute says so.
//!
//! For example, the body of `if cfg!(windows) { … }` is compiled everywhere, but on Linux no test can reach it.

use proc_macro2::{Group, TokenStream, TokenTree};
use syn::{BinOp, Block, Expr, Stmt, UnOp};

use super::macros;
use super::salvage::braces;
use crate::syntax::{Code, Span};

/// The predicate that must hold for a condition with `cfg!` in it to have this outcome. Returns `None` if the outcome
/// is possible in any build.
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

/// The predicate that must hold for the code after a statement such as `if cfg!(windows) { return; }` to run.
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

/// The branches of a `cfg_if!` or a `cfg_select!`. Only the first branch whose predicate holds is compiled.
#[derive(Default)]
pub struct Branches {
    earlier: Vec<String>,
}

impl Branches {
    /// The predicate that must hold for the next branch to be compiled, given the branch's own. An `else` has none.
    pub fn next(&mut self, predicate: Option<String>) -> String {
        let own = predicate.unwrap_or("all()".to_owned());
        let needed = format!("all(not(any({})),{own})", self.earlier.join(","));
        self.earlier.push(own);
        needed
    }
}

/// The branches of a `cfg_if!`, each with the predicate that must hold for it to be compiled.
pub fn cfg_if_branches(code: &Code, tokens: TokenStream) -> Vec<(String, Group)> {
    let mut found = Vec::new();
    let mut branches = Branches::default();
    let mut predicate = None;
    for tree in tokens {
        if let Some(body) = braces(&tree) {
            found.push((branches.next(predicate.take()), body.clone()));
        } else if let TokenTree::Group(attribute) = tree {
            let arguments = attribute.stream().into_iter().last();
            predicate = arguments.map(|brackets| format!("all({})", inside(code, brackets.span().into())));
        }
    }
    found
}

/// The text between a pair of brackets.
fn inside(code: &Code, brackets: Span) -> String {
    code.one_line(Span::new(brackets.start + 1, brackets.end.max(brackets.start + 2) - 1), [])
}
