//! How much a function's variables rely on later code for their types.
//!
//! A switch keeps deleted code in sight of type inference. Delete the only `push` to an
//! unannotated `Vec::new()`, and the woven function compiles although the edited one does not.

use std::collections::HashMap;

use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Lit, Pat};

use super::macros;
use crate::syntax::{Code, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reliance {
    /// The type is not written, though the initial value probably settles it.
    Possible,
    /// A number whose width comes from its uses.
    Width,
    /// The initial value plainly leaves the type open.
    Likely,
}

#[derive(Debug, Default)]
pub struct Locals {
    reliance: HashMap<String, Reliance>,
    /// Declared without a value: assigning to them cannot be deleted.
    deferred: Vec<String>,
    ties: Vec<Tie>,
}

/// A use that gives a number its width: as an index, as an argument, or beside another value.
#[derive(Debug)]
struct Tie {
    name: String,
    at: Span,
    /// The other value, if it is a variable.
    to: Option<String>,
}

impl Locals {
    pub fn of(body: &syn::Block) -> Self {
        let mut locals = Self::default();
        locals.visit_block(body);
        locals
    }

    /// How much the types of variables may rely on the code in `span`.
    pub fn reliance_on(&self, code: &Code, span: Span) -> Option<Reliance> {
        let names: Vec<&str> = code
            .idents(span)
            .filter(|&(at, _)| code.word_before(at, 1) != "." || code.word_before(at, 2) == ".")
            .map(|(_, name)| name)
            .collect();
        let is_open = |name: &String| self.reliance.get(name) == Some(&Reliance::Width);
        let is_tied = |name: &str| {
            let mut ties = self.ties.iter().filter(|tie| tie.name == name && !span.contains(tie.at));
            ties.any(|tie| !tie.to.as_ref().is_some_and(is_open))
        };
        let reliance = |name: &&str| match self.reliance.get(*name)? {
            // `count += 1` says nothing of a width.
            Reliance::Width if names.iter().all(|other| other == name) => None,
            Reliance::Width if is_tied(name) => Some(Reliance::Possible),
            &other => Some(other),
        };
        names.iter().filter_map(reliance).max()
    }

    pub fn is_deferred(&self, name: &syn::Ident) -> bool {
        self.deferred.iter().any(|deferred| name == deferred)
    }

    fn tie(&mut self, operand: &Expr, to: Option<&Expr>) {
        let variable = |expr: &Expr| {
            if let Expr::Path(path) = expr { path.path.get_ident().map(ToString::to_string) } else { None }
        };
        if let Some(name) = variable(operand)
            .filter(|_| !matches!(to, Some(Expr::Lit(_) | Expr::Binary(_) | Expr::Unary(_) | Expr::Paren(_))))
        {
            self.ties.push(Tie { name, at: Span::of(operand), to: to.and_then(variable) });
        }
    }

    fn note(&mut self, name: &syn::Ident, reliance: Reliance) {
        let entry = self.reliance.entry(name.to_string()).or_insert(reliance);
        *entry = reliance.max(*entry);
    }
}

impl Visit<'_> for Locals {
    fn visit_local(&mut self, local: &syn::Local) {
        let pattern = if let Pat::Type(typed) = &local.pat { &*typed.pat } else { &local.pat };
        match (pattern, &local.init) {
            (Pat::Ident(binding), None) => self.deferred.push(binding.ident.to_string()),
            (Pat::Tuple(tuple), None) => self.deferred.extend(tuple.elems.iter().filter_map(|part| match part {
                Pat::Ident(binding) => Some(binding.ident.to_string()),
                _ => None,
            })),
            _ => {}
        }
        if let (Pat::Ident(binding), Some(init)) = (&local.pat, &local.init) {
            self.note(&binding.ident, reliance_of(&init.expr));
        }
        visit::visit_local(self, local);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Index(index) => match &*index.index {
                Expr::Range(range) => range.start.iter().chain(&range.end).for_each(|bound| self.tie(bound, None)),
                single => self.tie(single, None),
            },
            Expr::Call(syn::ExprCall { args, .. }) | Expr::MethodCall(syn::ExprMethodCall { args, .. }) => {
                args.iter().for_each(|argument| self.tie(argument, None));
            }
            Expr::Binary(syn::ExprBinary {
                op: BinOp::Shl(_) | BinOp::Shr(_) | BinOp::ShlAssign(_) | BinOp::ShrAssign(_),
                ..
            }) => {}
            Expr::Binary(syn::ExprBinary { left, right, .. }) | Expr::Assign(syn::ExprAssign { left, right, .. }) => {
                self.tie(left, Some(right));
                self.tie(right, Some(left));
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_pat_type(&mut self, typed: &syn::PatType) {
        struct Hole(bool);
        impl Visit<'_> for Hole {
            fn visit_type_infer(&mut self, _: &syn::TypeInfer) {
                self.0 = true;
            }
        }
        let mut hole = Hole(false);
        hole.visit_type(&typed.ty);
        if hole.0 {
            self.visit_pat(&typed.pat);
        }
    }

    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        if !binding.ident.to_string().starts_with(char::is_uppercase) {
            self.note(&binding.ident, Reliance::Possible);
        }
        visit::visit_pat_ident(self, binding);
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}

fn reliance_of(value: &Expr) -> Reliance {
    let open = match value {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(number) if number.suffix().is_empty() => return Reliance::Width,
            Lit::Float(number) if number.suffix().is_empty() => return Reliance::Width,
            _ => false,
        },
        Expr::Unary(unary) => return reliance_of(&unary.expr),
        Expr::Path(path) => path.path.is_ident("None"),
        Expr::Macro(call) => macros::name(&call.mac) == "vec" && call.mac.tokens.is_empty(),
        Expr::Closure(closure) => closure.inputs.iter().any(|input| !matches!(input, Pat::Type(_))),
        Expr::Call(call) => matches!(&*call.func, Expr::Path(function) if leaves_type_open(&function.path)),
        Expr::MethodCall(call) => {
            call.turbofish.is_none() && matches!(call.method.to_string().as_str(), "collect" | "into" | "sum")
        }
        _ => false,
    };
    if open { Reliance::Likely } else { Reliance::Possible }
}

fn leaves_type_open(function: &syn::Path) -> bool {
    let names: Vec<String> = function.segments.iter().map(|segment| segment.ident.to_string()).collect();
    let generic =
        |name: &str| ["Vec", "Deque", "Map", "Set", "Heap", "List", "Default"].iter().any(|end| name.ends_with(end));
    function.segments.iter().all(|segment| segment.arguments.is_none())
        && match names.as_slice() {
            [.., owner, constructor] => {
                generic(owner) && matches!(constructor.as_str(), "new" | "default" | "with_capacity")
            }
            [variant] => matches!(variant.as_str(), "Ok" | "Err"),
            [] => false,
        }
}
