//! How much a function's variables rely on later code for their types.
//!
//! A switch keeps deleted code in sight of type inference. Delete the only `push` to an
//! unannotated `Vec::new()`, and the woven function compiles although the edited one does not. Delete the
//! only use that makes a number a `u64`, and the edited function still compiles, but the number is an `i32`.

use std::collections::HashMap;

use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Lit, Pat};

use super::macros;
use crate::syntax::{Code, Span};

/// The types of these methods' results do not depend on a number's width.
const FIXED_RESULTS: [&str; 11] =
    ["len", "count", "contains", "is_empty", "is_some", "is_none", "any", "all", "position", "to_string", "capacity"];
/// These methods take the types of their results from their arguments.
const RESULTS_FROM_ARGUMENTS: [&str; 15] = [
    "and_then",
    "filter_map",
    "find_map",
    "flat_map",
    "fold",
    "map",
    "map_or",
    "map_or_else",
    "map_while",
    "ok_or",
    "scan",
    "then",
    "then_some",
    "try_fold",
    "zip",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reliance {
    /// The type is not written, though the initial value probably settles it. If not, the compiler will say so.
    Possible,
    /// The initial value leaves the type, or the width of a number in it, to the variable's uses.
    Likely,
}

#[derive(Debug, Default)]
pub struct Locals {
    reliance: HashMap<String, Reliance>,
    /// Declared without a value: assigning to them cannot be deleted.
    deferred: Vec<String>,
    /// The variables that start as a plain number, each with the uses that settle its width.
    numbers: HashMap<String, Vec<Span>>,
}

impl Locals {
    pub fn of(code: &Code, body: &syn::Block) -> Self {
        let mut locals = Self::default();
        locals.visit_block(body);
        let mut tokens = code.indexes(Span::of(body));
        while let Some(open) = tokens.find(|&at| code.opens_macro(at)) {
            locals.add_unparsed(code, code.span(open).to(code.span(code.skip(open) - 1)));
            tokens.start = code.skip(open);
        }
        locals
    }

    /// For code that is not a function's body.
    pub fn of_fragment(code: &Code, span: Span) -> Self {
        let mut locals = Self::default();
        locals.add_unparsed(code, span);
        locals
    }

    /// Goes by tokens: a variable without a type is open if its value names a plain number, or another open variable.
    fn add_unparsed(&mut self, code: &Code, span: Span) {
        for (at, keyword) in code.idents(span).filter(|&(_, word)| matches!(word, "let" | "for")) {
            let separator = code.next_of(at, &["=", "in", ":", ";"]);
            let end = if keyword == "for" { code.next_of(separator, &["{"]) } else { code.statement_end(separator) };
            let is_open = |at: usize| suffix_of(code.word(at)) == Some("") || self.is_open_variable(code.word(at));
            if matches!(code.word(separator), "=" | "in") && (separator..end).any(is_open) {
                let names = code.idents(code.span(at + 1).to(code.span(separator))).map(|(_, name)| name);
                for name in
                    names.filter(|&name| name.starts_with(char::is_lowercase) && !matches!(name, "mut" | "ref" | "in"))
                {
                    self.numbers.remove(name);
                    self.reliance.insert(name.to_owned(), Reliance::Likely);
                }
            }
        }
    }

    /// How much the types of variables may rely on the code in `span`.
    pub fn reliance_on(&self, code: &Code, span: Span) -> Option<Reliance> {
        let names: Vec<&str> = code
            .idents(span)
            .filter(|&(at, _)| code.word_before(at, 1) != "." || code.word_before(at, 2) == ".")
            .map(|(_, name)| name)
            .collect();
        let has_suffix = code.indexes(span).any(|at| suffix_of(code.word(at)).is_some_and(|it| !it.is_empty()));
        let reliance = |name: &&str| match self.numbers.get(*name) {
            // `count += 1` says nothing of a width.
            Some(_) if names.iter().all(|other| other == name) && !has_suffix => None,
            Some(ties) if ties.iter().any(|&tie| !span.contains(tie)) => Some(Reliance::Possible),
            _ => self.reliance.get(*name).copied(),
        };
        names.iter().filter_map(reliance).max()
    }

    pub fn is_declared_without_value(&self, name: &syn::Ident) -> bool {
        self.deferred.iter().any(|deferred| name == deferred)
    }

    /// Notes that `operand` gets its width here, if it is a variable that started as a plain number.
    fn tie(&mut self, operand: &Expr) {
        if let Expr::Path(path) = operand
            && let Some(ties) = path.path.get_ident().and_then(|name| self.numbers.get_mut(&name.to_string()))
        {
            ties.push(Span::of(operand));
        }
    }

    /// For each variable in a pattern. Of two variables with one name, the one that relies on more counts.
    fn bind(&mut self, pattern: &Pat, is_open: bool) {
        struct Names(Vec<String>);
        impl Visit<'_> for Names {
            fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
                self.0.push(binding.ident.to_string());
                visit::visit_pat_ident(self, binding);
            }

            fn visit_pat_type(&mut self, typed: &syn::PatType) {
                if has_hole(&typed.ty) {
                    self.visit_pat(&typed.pat);
                }
            }
        }
        let mut names = Names(Vec::new());
        names.visit_pat(pattern);
        let reliance = if is_open { Reliance::Likely } else { Reliance::Possible };
        for name in names.0.into_iter().filter(|name| !name.starts_with(char::is_uppercase)) {
            self.numbers.remove(&name);
            let entry = self.reliance.entry(name).or_insert(reliance);
            *entry = reliance.max(*entry);
        }
    }

    /// Whether the type of a value, or the width of a number in it, may be left to its uses.
    fn is_open(&self, value: &Expr) -> bool {
        let ends_open = |block: &syn::Block| match block.stmts.as_slice() {
            // The variables inside a block are not known yet, so its last one may be anything.
            [_, .., syn::Stmt::Expr(Expr::Path(_), None)] => true,
            [.., syn::Stmt::Expr(last, None)] => self.is_open(last),
            _ => false,
        };
        match value {
            Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => number.suffix().is_empty(),
            Expr::Lit(syn::ExprLit { lit: Lit::Float(number), .. }) => number.suffix().is_empty(),
            Expr::Path(path) => {
                path.path.get_ident().is_some_and(|name| name == "None" || self.is_open_variable(&name.to_string()))
            }
            Expr::Unary(syn::ExprUnary { expr, .. })
            | Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::Repeat(syn::ExprRepeat { expr, .. })
            | Expr::Try(syn::ExprTry { expr, .. })
            | Expr::Index(syn::ExprIndex { expr, .. })
            | Expr::Field(syn::ExprField { base: expr, .. }) => self.is_open(expr),
            Expr::Binary(binary) if is_shift(binary.op) => self.is_open(&binary.left),
            Expr::Binary(binary) => {
                is_arithmetic(binary.op) && self.is_open(&binary.left) && self.is_open(&binary.right)
            }
            Expr::Range(range) => range.start.iter().chain(&range.end).all(|bound| self.is_open(bound)),
            Expr::Array(array) => array.elems.iter().all(|element| self.is_open(element)),
            Expr::Tuple(tuple) => tuple.elems.iter().any(|element| self.is_open(element)),
            Expr::If(branch) => {
                ends_open(&branch.then_branch) || branch.else_branch.as_ref().is_some_and(|(_, it)| self.is_open(it))
            }
            Expr::Match(choice) => choice.arms.iter().any(|arm| self.is_open(&arm.body)),
            Expr::Block(syn::ExprBlock { block, .. }) | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => ends_open(block),
            Expr::Closure(closure) => {
                closure.inputs.iter().any(|input| !matches!(input, Pat::Type(_))) || self.is_open(&closure.body)
            }
            Expr::Macro(call) if macros::name(&call.mac) == "vec" => {
                let first = call.mac.parse_body_with(|input: syn::parse::ParseStream| {
                    let first: Expr = input.parse()?;
                    input.parse::<proc_macro2::TokenStream>().map(|_| first)
                });
                first.ok().is_none_or(|first| self.is_open(&first))
            }
            Expr::Call(call) => {
                let Expr::Path(function) = &*call.func else { return false };
                let is_capacity = function.path.segments.last().is_some_and(|it| it.ident == "with_capacity");
                // Any function may be generic over its argument's type.
                leaves_type_open(&function.path) || !is_capacity && call.args.iter().any(|it| self.is_open_argument(it))
            }
            Expr::MethodCall(call) => {
                let (name, has_types) = (call.method.to_string(), call.turbofish.is_some());
                let takes_open =
                    RESULTS_FROM_ARGUMENTS.contains(&&*name) && call.args.iter().any(|it| self.is_open_argument(it));
                !has_types && matches!(&*name, "collect" | "into" | "sum")
                    || takes_open
                    || !FIXED_RESULTS.contains(&&*name) && self.is_open(&call.receiver)
            }
            _ => false,
        }
    }

    /// A closure that is passed at once gets its parameters' types from the callee.
    fn is_open_argument(&self, argument: &Expr) -> bool {
        self.is_open(if let Expr::Closure(closure) = argument { &closure.body } else { argument })
    }

    fn is_open_variable(&self, name: &str) -> bool {
        self.reliance.get(name) == Some(&Reliance::Likely)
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
        visit::visit_local(self, local);
        let value = local.init.as_ref().map(|init| &*init.expr);
        let is_open = value.is_none_or(|value| self.is_open(value));
        let new_number = match (&local.pat, value) {
            (Pat::Ident(binding), Some(Expr::Lit(_))) if is_open => Some(binding.ident.to_string()),
            _ => None,
        };
        // The uses of two variables with one name cannot be told apart.
        let new_number = new_number.filter(|name| !self.reliance.contains_key(name));
        self.bind(&local.pat, is_open);
        self.numbers.extend(new_number.map(|name| (name, Vec::new())));
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Let(binding) => self.bind(&binding.pat, self.is_open(&binding.expr)),
            Expr::ForLoop(repeat) => self.bind(&repeat.pat, self.is_open(&repeat.expr)),
            Expr::Match(choice) => choice.arms.iter().for_each(|arm| self.bind(&arm.pat, self.is_open(&choice.expr))),
            Expr::Closure(closure) => closure.inputs.iter().for_each(|input| self.bind(input, false)),
            Expr::MethodCall(call)
                if self.is_open(&call.receiver)
                    || call.args.iter().any(|it| matches!(it, Expr::Lit(_)) && self.is_open(it)) =>
            {
                let closures =
                    call.args.iter().filter_map(|it| if let Expr::Closure(it) = it { Some(it) } else { None });
                closures.flat_map(|closure| &closure.inputs).for_each(|input| self.bind(input, true));
            }
            Expr::Index(index) => match &*index.index {
                Expr::Range(range) => range.start.iter().chain(&range.end).for_each(|bound| self.tie(bound)),
                single => self.tie(single),
            },
            Expr::Binary(binary) if is_shift(binary.op) => {}
            Expr::Binary(syn::ExprBinary { left, right, .. }) | Expr::Assign(syn::ExprAssign { left, right, .. }) => {
                for (operand, other) in [(left, right), (right, left)] {
                    if !self.is_open(other) {
                        self.tie(operand);
                    }
                }
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}

fn has_hole(ty: &syn::Type) -> bool {
    struct Hole(bool);
    impl Visit<'_> for Hole {
        fn visit_type_infer(&mut self, _: &syn::TypeInfer) {
            self.0 = true;
        }
    }
    let mut hole = Hole(false);
    hole.visit_type(ty);
    hole.0
}

/// `None` for a word that is not a number.
fn suffix_of(word: &str) -> Option<&str> {
    word.starts_with(|c: char| c.is_ascii_digit()).then(|| word.find(['u', 'i', 'f']).map_or("", |at| &word[at..]))
}

/// Its two operands may have different types.
fn is_shift(operator: BinOp) -> bool {
    matches!(operator, BinOp::Shl(_) | BinOp::Shr(_) | BinOp::ShlAssign(_) | BinOp::ShrAssign(_))
}

fn is_arithmetic(operator: BinOp) -> bool {
    use BinOp::{Add, BitAnd, BitOr, BitXor, Div, Mul, Rem, Sub};
    matches!(operator, Add(_) | Sub(_) | Mul(_) | Div(_) | Rem(_) | BitAnd(_) | BitOr(_) | BitXor(_))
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
