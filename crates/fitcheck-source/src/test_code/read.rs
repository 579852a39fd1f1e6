//! Finds a test's points and literals.

use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, Lit, Pat, Stmt, Token};

use super::{Binding, Point, PointKind, Statement, TestFunction};
use crate::syntax::{Code, Span};

/// A longer test is not read. Its copies would take long to compile.
const MOST_TOKENS: usize = 1500;
/// The methods with which an assertion checks only a part of a value.
const WEAK_CHECKS: [&str; 6] = ["is_ok", "is_err", "is_some", "contains", "starts_with", "ends_with"];

impl<'a> TestFunction<'a> {
    /// Reads the function at `span`. Returns `None` if it takes arguments, must panic, or is too long.
    pub fn read(code: &'a Code, span: Span) -> Option<Self> {
        if code.indexes(span).len() > MOST_TOKENS || code.mentions(span, "should_panic") {
            return None;
        }
        let function: syn::ItemFn = syn::parse_str(&code.text()[span]).ok()?;
        let has_inner_attribute = function.attrs.iter().any(|it| matches!(it.style, syn::AttrStyle::Inner(_)));
        if !function.sig.inputs.is_empty() || has_inner_attribute {
            return None;
        }
        let mut reader =
            Reader { code, start: span.start, variables: Vec::new(), points: Vec::new(), literals: Vec::new() };
        reader.visit_block(&function.block);
        reader.literals.sort();
        let statement = |statement: &Stmt| Statement { span: reader.span(statement), bindings: bindings(statement) };
        let block = reader.span(&function.block);
        Some(Self {
            code,
            span,
            name: reader.span(&function.sig.ident),
            body: Span::new(block.start + 1, block.end - 1),
            statements: function.block.stmts.iter().map(statement).collect(),
            returns_result: matches!(function.sig.output, syn::ReturnType::Type(..)),
            points: reader.points,
            literals: reader.literals,
        })
    }
}

struct Reader<'a> {
    code: &'a Code,
    /// The function is parsed by itself, so each span must be moved by its start.
    start: usize,
    /// The variables in scope that have not been given away.
    variables: Vec<Binding>,
    points: Vec<Point>,
    literals: Vec<Span>,
}

impl Visit<'_> for Reader<'_> {
    fn visit_block(&mut self, block: &syn::Block) {
        let outer: Vec<String> = self.variables.iter().map(|variable| variable.name.clone()).collect();
        let can_be_followed = |statement: &&Stmt| match statement {
            Stmt::Item(_) => false,
            Stmt::Expr(Expr::Return(_) | Expr::Break(_) | Expr::Continue(_), _) => false,
            Stmt::Expr(_, None) => block.stmts.last().is_some_and(|last| !std::ptr::eq(last, *statement)),
            _ => self.code.text()[self.span(statement)].ends_with(';'),
        };
        let followed: Vec<Span> = block.stmts.iter().filter(can_be_followed).map(|it| self.span(it)).collect();
        for statement in &block.stmts {
            let span = self.span(statement);
            // An attribute, such as a `cfg`, would not cover the code that is added.
            if matches!(statement, Stmt::Item(_)) || self.code.text()[span].starts_with('#') {
                continue;
            }
            let is_assertion = self.statement(statement, span);
            let declared = bindings(statement);
            let code = self.code;
            self.variables.retain(|variable| {
                let is_shadowed = declared.iter().any(|new| new.name == variable.name);
                !is_shadowed && (is_assertion || !gives_away(code, span, &variable.name))
            });
            self.variables.extend(declared.iter().filter(|new| !new.name.starts_with('_')).cloned());
            for variable in self.variables.iter().filter(|_| followed.contains(&span)) {
                let is_declared = declared.iter().any(|new| new.name == variable.name);
                let may_have_changed = is_declared || !is_assertion || variable.is_mutable;
                // A value can also change through a handle, so each variable is seen once more where its scope ends.
                let is_last_sight = followed.last() == Some(&span) && !outer.contains(&variable.name);
                if code.mentions(span, &variable.name) && may_have_changed || is_last_sight {
                    self.points.push(Point { statement: span, kind: PointKind::Variable(variable.name.clone()) });
                }
            }
        }
        self.variables.retain(|variable| outer.contains(&variable.name));
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Lit(literal) => {
                if matches!(literal.lit, Lit::Int(_) | Lit::Float(_) | Lit::Str(_) | Lit::Char(_) | Lit::Bool(_)) {
                    self.literals.push(self.span(literal));
                }
            }
            Expr::Repeat(repeat) => self.visit_expr(&repeat.expr),
            Expr::MethodCall(call) if call.method == "expect" || call.method == "expect_err" => {
                self.visit_expr(&call.receiver);
            }
            Expr::Macro(call) if call.mac.path.is_ident("vec") => {
                arguments(&call.mac).iter().for_each(|argument| self.visit_expr(argument));
            }
            Expr::Const(_) => {}
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_attribute(&mut self, _: &syn::Attribute) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
    fn visit_pat(&mut self, _: &Pat) {}
    fn visit_type(&mut self, _: &syn::Type) {}
}

impl Reader<'_> {
    fn span(&self, node: &impl Spanned) -> Span {
        Span::of(node).moved(self.start)
    }

    /// Visits a statement, and adds the point of the statement itself. Returns whether it is an assertion.
    fn statement(&mut self, statement: &Stmt, span: Span) -> bool {
        let is_call = |expr: &Expr| matches!(expr, Expr::Call(_) | Expr::MethodCall(_) | Expr::Try(_) | Expr::Await(_));
        let kind = match statement {
            Stmt::Macro(syn::StmtMacro { mac, .. }) | Stmt::Expr(Expr::Macro(syn::ExprMacro { mac, .. }), _) => {
                self.assertion(mac)
            }
            Stmt::Expr(chain, Some(_)) if command_in(chain).is_some() => command_in(chain).map(|command| {
                self.visit_expr(command);
                PointKind::Command(self.span(command))
            }),
            _ => {
                visit::visit_stmt(self, statement);
                let dropped = match statement {
                    Stmt::Expr(expr, Some(_)) => Some(expr),
                    Stmt::Local(syn::Local { pat: Pat::Wild(_), init: Some(init), .. }) => Some(&*init.expr),
                    _ => None,
                };
                dropped.filter(|expr| is_call(expr)).map(|expr| PointKind::Dropped(self.span(expr)))
            }
        };
        let is_assertion = kind.as_ref().is_some_and(PointKind::is_assertion);
        self.points.extend(kind.map(|kind| Point { statement: span, kind }));
        is_assertion
    }

    /// The point of an assertion. Only the code that gives the checked value is visited, since the rest is no input.
    fn assertion(&mut self, call: &syn::Macro) -> Option<PointKind> {
        let name = call.path.segments.last()?.ident.to_string();
        let arguments = arguments(call);
        let (kind, checked) = match (name.as_str(), &arguments[..]) {
            // An assertion with a message is never replaced, since the message would be lost.
            ("assert", [condition @ Expr::MethodCall(check)])
                if WEAK_CHECKS.iter().any(|name| check.method == name) && !matches!(*check.receiver, Expr::Path(_)) =>
            {
                let subject = self.span(&check.receiver);
                (PointKind::Weak { subject, condition: self.span(condition) }, &*check.receiver)
            }
            ("assert", [condition, ..]) => (PointKind::Condition(self.span(condition)), condition),
            ("assert_eq" | "assert_ne", [left, right, ..]) => {
                let is_reversed = !self.computes(left) && self.computes(right);
                let (actual, expected) = if is_reversed { (right, left) } else { (left, right) };
                let is_equality = name == "assert_eq";
                (
                    PointKind::Comparison { actual: self.span(actual), expected: self.span(expected), is_equality },
                    actual,
                )
            }
            _ => return None,
        };
        self.visit_expr(checked);
        Some(kind)
    }

    /// Whether an expression uses a variable, a function or a method. `Some(vec![1])` does not.
    fn computes(&self, expr: &Expr) -> bool {
        let is_plain = |word: &str| word.starts_with(char::is_uppercase) || matches!(word, "vec" | "true" | "false");
        self.code.idents(self.span(expr)).any(|(_, word)| !is_plain(word) && word != "expected")
    }
}

/// The start of a chain of calls, up to its `.assert()`.
fn command_in(chain: &Expr) -> Option<&Expr> {
    let Expr::MethodCall(call) = chain else { return None };
    let is_start_of_checks = call.method == "assert" && call.args.is_empty();
    if is_start_of_checks { Some(chain) } else { command_in(&call.receiver) }
}

/// A macro's arguments, or none if they are not a list of expressions.
fn arguments(call: &syn::Macro) -> Vec<Expr> {
    call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).into_iter().flatten().collect()
}

fn bindings(statement: &Stmt) -> Vec<Binding> {
    struct Bindings(Vec<Binding>);
    impl Visit<'_> for Bindings {
        fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
            self.0.push(Binding { name: pattern.ident.to_string(), is_mutable: pattern.mutability.is_some() });
        }
    }
    let mut bindings = Bindings(Vec::new());
    if let Stmt::Local(local) = statement {
        bindings.visit_pat(&local.pat);
    }
    bindings.0
}

/// Whether a statement passes a variable on by value, or calls a method that seems to consume it. A wrong guess costs only
/// an error of the compiler, or a point.
fn gives_away(code: &Code, statement: Span, variable: &str) -> bool {
    code.idents(statement).filter(|&(_, word)| word == variable).any(|(at, _)| {
        let stands_alone = matches!(code.word_before(at, 1), "(" | "," | "=" | "in")
            && matches!(code.word(at + 1), ")" | "," | ";" | "{");
        let method = if code.word(at + 1) == "." { code.word(at + 2) } else { "" };
        stands_alone || method.starts_with("into") || method.starts_with("unwrap")
    })
}
