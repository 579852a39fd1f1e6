//! Guesses how much a function's variables rely on later code for their types.
//!
//! A switch keeps deleted code in sight of type inference, so the woven function can differ from the plain edit. If the
//! only `push` to an unannotated `Vec::new()` is deleted, the woven function compiles, but the edited one does not. If
//! the only use that makes a number a `u64` is deleted, both compile, but in the edited function the number is an
//! `i32`.
//!
//! A value or a variable is called *open* here if its type, or the width of a number in it, may be left to its uses.
//! Removing a use of an open variable needs a copy of the whole function.
//!
//! The compiler does not check these guesses. If an open number is missed, its mutant runs with the original's width.

use std::collections::HashMap;

use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Lit, Pat};

use super::macros;
use crate::syntax::{Code, Span};

/// Methods whose result has the same type whatever the type of their receiver is.
const FIXED_RESULTS: [&str; 11] =
    ["len", "count", "contains", "is_empty", "is_some", "is_none", "any", "all", "position", "to_string", "capacity"];
/// Methods whose result takes its type from their arguments.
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

/// How likely a variable is to get its type from its uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reliance {
    /// The type is not written, but the initial value probably settles it. The woven code makes the compiler check
    /// that.
    Possible,
    /// The variable is open: its initial value leaves the type, or the width of a number in it, to its uses.
    Likely,
}

/// What is known of the variables of one function. Variables are known by name alone.
#[derive(Debug, Default)]
pub struct Locals {
    /// The variables whose type is not written in full.
    reliance: HashMap<String, Reliance>,
    /// The variables that are declared as in `let a;`. An assignment to one cannot be deleted.
    declared_without_value: Vec<String>,
    /// The variables that start as a number without a suffix, each with the uses that settle its width.
    numbers: HashMap<String, Vec<Span>>,
}

impl Locals {
    pub fn of(code: &Code, body: &syn::Block) -> Self {
        let mut locals = Self::default();
        locals.visit_block(body);
        let mut tokens = code.indexes(Span::of(body));
        while let Some(open) = tokens.find(|&at| code.opens_macro(at)) {
            locals.add_unparsed(code, code.group_span(open));
            tokens.start = code.skip(open);
        }
        locals
    }

    /// The variables of code that is not the body of a function, such as the body of a macro.
    pub fn of_fragment(code: &Code, span: Span) -> Self {
        let mut locals = Self::default();
        locals.add_unparsed(code, span);
        locals
    }

    /// Finds open variables in code that is known only as tokens. A variable without a type is open if its value holds
    /// a number without a suffix, or another open variable.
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

    /// How much the type of some variable may rely on the code in `span`. Returns `None` if no type can.
    pub fn reliance_on(&self, code: &Code, span: Span) -> Option<Reliance> {
        let names: Vec<&str> = code
            .idents(span)
            .filter(|&(at, _)| code.word_before(at, 1) != "." || code.word_before(at, 2) == ".")
            .map(|(_, name)| name)
            .collect();
        let has_suffix = code.indexes(span).any(|at| suffix_of(code.word(at)).is_some_and(|suffix| !suffix.is_empty()));
        let reliance = |name: &&str| match self.numbers.get(*name) {
            // A statement such as `count += 1` says nothing about the width of `count`.
            Some(_) if names.iter().all(|other| other == name) && !has_suffix => None,
            Some(settling_uses) if settling_uses.iter().any(|&used| !span.contains(used)) => Some(Reliance::Possible),
            _ => self.reliance.get(*name).copied(),
        };
        names.iter().filter_map(reliance).max()
    }

    pub fn is_declared_without_value(&self, name: &syn::Ident) -> bool {
        self.declared_without_value.iter().any(|declared_without_value| name == declared_without_value)
    }

    /// Notes that this use of `operand` settles its width, if it is a variable that started as a number without a
    /// suffix.
    fn note_width_from(&mut self, operand: &Expr) {
        if let Expr::Path(path) = operand
            && let Some(settling_uses) = path.path.get_ident().and_then(|name| self.numbers.get_mut(&name.to_string()))
        {
            settling_uses.push(Span::of(operand));
        }
    }

    /// How much the variables that are bound to `value` rely on their uses.
    fn reliance_for(&self, value: &Expr) -> Reliance {
        if self.is_open(value) { Reliance::Likely } else { Reliance::Possible }
    }

    /// Records each variable in a pattern, unless its type is written in full.
    /// Of two variables with one name, the greater reliance counts.
    fn bind(&mut self, pattern: &Pat, reliance: Reliance) {
        struct Bindings(Vec<String>);
        impl Visit<'_> for Bindings {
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
        let mut names = Bindings(Vec::new());
        names.visit_pat(pattern);
        for name in names.0.into_iter().filter(|name| !name.starts_with(char::is_uppercase)) {
            self.numbers.remove(&name);
            let entry = self.reliance.entry(name).or_insert(reliance);
            *entry = reliance.max(*entry);
        }
    }

    /// Whether the type of a value, or the width of a number in it, may be left to its uses.
    fn is_open(&self, value: &Expr) -> bool {
        let ends_open = |block: &syn::Block| match block.stmts.as_slice() {
            // The variables inside a block are not known yet, so a block that ends in one may be open.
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
                ends_open(&branch.then_branch)
                    || branch.else_branch.as_ref().is_some_and(|(_, otherwise)| self.is_open(otherwise))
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
                let is_capacity = function.path.segments.last().is_some_and(|last| last.ident == "with_capacity");
                // Any function may be generic over its argument's type.
                leaves_type_open(&function.path)
                    || !is_capacity && call.args.iter().any(|argument| self.is_open_argument(argument))
            }
            Expr::MethodCall(call) => {
                let name = call.method.to_string();
                let takes_open = RESULTS_FROM_ARGUMENTS.contains(&&*name)
                    && call.args.iter().any(|argument| self.is_open_argument(argument));
                call.turbofish.is_none() && matches!(&*name, "collect" | "into" | "sum")
                    || takes_open
                    || !FIXED_RESULTS.contains(&&*name) && self.is_open(&call.receiver)
            }
            _ => false,
        }
    }

    /// Whether an argument is open. A closure that is passed directly gets the types of its parameters from the callee,
    /// so only its body counts.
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
        if local.init.is_none() {
            let parts = if let Pat::Tuple(tuple) = pattern { tuple.elems.iter().collect() } else { vec![pattern] };
            for part in parts {
                if let Pat::Ident(binding) = part {
                    self.declared_without_value.push(binding.ident.to_string());
                }
            }
        }
        visit::visit_local(self, local);
        let value = local.init.as_ref().map(|init| &*init.expr);
        let reliance = value.map_or(Reliance::Likely, |value| self.reliance_for(value));
        let new_number = match (&local.pat, value, reliance) {
            (Pat::Ident(binding), Some(Expr::Lit(_)), Reliance::Likely) => Some(binding.ident.to_string()),
            _ => None,
        };
        // The uses of two variables with one name cannot be told apart.
        let new_number = new_number.filter(|name| !self.reliance.contains_key(name));
        self.bind(&local.pat, reliance);
        if let Some(name) = new_number {
            self.numbers.insert(name, Vec::new());
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let is_open_number = |argument: &Expr| matches!(argument, Expr::Lit(_)) && self.is_open(argument);
        match expr {
            Expr::Let(binding) => self.bind(&binding.pat, self.reliance_for(&binding.expr)),
            Expr::ForLoop(repeat) => self.bind(&repeat.pat, self.reliance_for(&repeat.expr)),
            Expr::Match(choice) => {
                for arm in &choice.arms {
                    self.bind(&arm.pat, self.reliance_for(&choice.expr));
                }
            }
            Expr::Closure(closure) => {
                for input in &closure.inputs {
                    self.bind(input, Reliance::Possible);
                }
            }
            // In `(0..9).map(|a| …)` or `fold(0, |sum, a| …)`, the closure's parameters are open too.
            Expr::MethodCall(call) if self.is_open(&call.receiver) || call.args.iter().any(is_open_number) => {
                for argument in &call.args {
                    let Expr::Closure(closure) = argument else { continue };
                    for input in &closure.inputs {
                        self.bind(input, Reliance::Likely);
                    }
                }
            }
            Expr::Index(index) => match &*index.index {
                Expr::Range(range) => {
                    for bound in range.start.iter().chain(&range.end) {
                        self.note_width_from(bound);
                    }
                }
                single => self.note_width_from(single),
            },
            Expr::Binary(binary) if is_shift(binary.op) => {}
            Expr::Binary(syn::ExprBinary { left, right, .. }) | Expr::Assign(syn::ExprAssign { left, right, .. }) => {
                for (operand, other) in [(left, right), (right, left)] {
                    if !self.is_open(other) {
                        self.note_width_from(operand);
                    }
                }
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    /// An inner item has variables of its own, and is passed over.
    fn visit_item(&mut self, _: &syn::Item) {}
}

/// Whether a type has a `_` in it.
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

/// The suffix of a number, such as `u8`, or `""` if it has none. Returns `None` if the word is not a number.
fn suffix_of(word: &str) -> Option<&str> {
    word.starts_with(|c: char| c.is_ascii_digit()).then(|| word.find(['u', 'i', 'f']).map_or("", |at| &word[at..]))
}

/// Whether the operator is a shift. The two operands of a shift may have different types.
fn is_shift(operator: BinOp) -> bool {
    matches!(operator, BinOp::Shl(_) | BinOp::Shr(_) | BinOp::ShlAssign(_) | BinOp::ShrAssign(_))
}

fn is_arithmetic(operator: BinOp) -> bool {
    use BinOp::{Add, BitAnd, BitOr, BitXor, Div, Mul, Rem, Sub};
    matches!(operator, Add(_) | Sub(_) | Mul(_) | Div(_) | Rem(_) | BitAnd(_) | BitOr(_) | BitXor(_))
}

/// Whether a function such as `Vec::new` or `Ok` gives a value whose type arguments come from its uses.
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
