//! Visits expressions and patterns.

use syn::visit::{self, Visit};
use syn::{Block, Expr, Pat};

use super::invocations::MacroUse;
use super::{Closure, Expected, Loop, Walker};
use crate::mutate::operators::values::Coverage;
use crate::mutate::operators::{Candidate, Direction, ON_EXPRESSIONS, Subject, binds, logic, statements, values};
use crate::mutate::placement::is_constant;
use crate::mutate::{Arm, Lead, LeftOutCause, Noise, Operator, ScopeKind, Step, Switch, cfgs, equivalence};
use crate::syntax::Span;

/// In a table with more constant entries than this, only the first, the middle and the last are mutated.
const LARGE_TABLE: usize = 8;
/// How many tokens are searched, back from a closure's body, for the call that the closure is passed to.
const LONGEST_CALL_HEAD: usize = 64;

/// Hands the parts of an expression back to the walker. It passes over types and patterns, which hold no run-time code.
struct Children<'w, 'a>(&'w mut Walker<'a>);

impl Visit<'_> for Children<'_, '_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.0.expr(expr);
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        self.0.node(Span::of(field), |walker, _| walker.expr(&field.expr));
    }

    fn visit_block(&mut self, block: &Block) {
        self.0.block(block, Expected::AnyType);
    }

    fn visit_attribute(&mut self, _: &syn::Attribute) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
    fn visit_pat(&mut self, _: &Pat) {}
    fn visit_type(&mut self, _: &syn::Type) {}
}

/// Whether an expression gives a new value, and does not name a place that exists already.
fn makes_temporary(expr: &Expr) -> bool {
    match expr {
        Expr::Paren(inner) => makes_temporary(&inner.expr),
        Expr::Unary(unary) => !matches!(unary.op, syn::UnOp::Deref(_)),
        Expr::Path(_) | Expr::Field(_) | Expr::Index(_) | Expr::Lit(_) | Expr::Macro(_) => false,
        _ => true,
    }
}

impl Loop {
    /// A loop with this label, which a `break` without a value can leave.
    fn new(label: &Option<syn::Label>) -> Self {
        Self { label: label.as_ref().map(|label| label.name.clone()), may_break: true }
    }
}

impl Walker<'_> {
    /// Visits an expression whose place says nothing about its type.
    pub(super) fn expr(&mut self, expr: &Expr) {
        self.visit(expr, Direction::Up, |_, _| {});
    }

    /// Visits an expression whose place says this much about its type.
    pub(super) fn expr_as(&mut self, expr: &Expr, expected: Expected) {
        if expected != Expected::AnyType {
            self.enclosing.fix_type(self.bare_span(expr));
        }
        self.expr(expr);
    }

    /// Asks each operator for its edits to an expression, and then visits the expression's parts.
    ///
    /// `direction` is the way in which to move a literal. `also` is called first, with the expression's span.
    /// It records the edits that depend on the expression's parent, such as forcing a condition to `true`.
    fn visit(&mut self, expr: &Expr, direction: Direction, also: impl FnOnce(&mut Self, Span)) {
        let span = self.bare_span(expr);
        self.enclosing.enter(expr, span);
        also(self, span);
        let has_fixed_type = self.enclosing.has_fixed_type(span);
        let takes_any_range = self.enclosing.takes_any_range(span);
        let subject = Subject { code: self.code, expr, span, direction, has_fixed_type, takes_any_range };
        for operator in ON_EXPRESSIONS {
            self.propose(operator(&subject));
        }
        self.children(expr, span, Expected::fixed_if(has_fixed_type));
        self.enclosing.leave();
    }

    /// Visits the parts of an expression.
    fn children(&mut self, expr: &Expr, span: Span, expected: Expected) {
        self.note_borrow(expr, span);
        match expr {
            Expr::Array(array) => self.table(span, array.elems.iter().collect()),
            Expr::Repeat(repeat) => self.expr(&repeat.expr),
            Expr::Binary(binary) => self.operands(binary),
            Expr::Range(range) => self.bounds(range, span),
            Expr::If(branch) => self.branches(branch, expected),
            Expr::Let(binding) => {
                self.pattern(&binding.pat, Coverage::MayShrink, Switch::Function);
                self.expr(&binding.expr);
            }
            Expr::Match(choice) => {
                self.expr(&choice.expr);
                self.arms(&choice.arms, expected);
            }
            Expr::While(repeat) => {
                self.condition(&repeat.cond, Operator::Condition, &[false]);
                self.loop_body(&repeat.body, Loop::new(&repeat.label), Step::Open);
            }
            Expr::ForLoop(repeat) => {
                self.expr(&repeat.expr);
                self.loop_body(&repeat.body, Loop::new(&repeat.label), Step::Iterated);
            }
            Expr::Loop(repeat) => {
                let this = Loop { may_break: statements::is_left_without_value(repeat), ..Loop::new(&repeat.label) };
                self.loop_body(&repeat.body, this, Step::Open);
            }
            Expr::Break(syn::ExprBreak { expr: None, label, .. }) | Expr::Continue(syn::ExprContinue { label, .. }) => {
                if let Some(target) = self.here.loops.iter().rfind(|outer| label.is_none() || outer.label == *label) {
                    self.propose(statements::swap_jump(self.code, expr, target.may_break));
                }
            }
            Expr::Return(syn::ExprReturn { expr: Some(value), .. }) => {
                self.expr_as(value, Expected::fixed_if(self.here.closure.is_none() && !self.here.infers_result));
            }
            Expr::Block(syn::ExprBlock { block, .. }) | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
                self.with(|here| here.bare_block = Some(span), |walker| walker.block(block, expected));
            }
            Expr::Closure(closure) => self.closure(Closure { span, is_move: closure.capture.is_some() }, |walker| {
                walker.closure_body(&closure.body)
            }),
            Expr::Async(future) => self.closure(Closure { span, is_move: future.capture.is_some() }, |walker| {
                walker.block(&future.block, Expected::AnyType)
            }),
            Expr::Const(_) => self.atom(span, expr),
            Expr::Reference(reference) if reference.mutability.is_none() && is_constant(&reference.expr) => {
                self.atom(span, expr)
            }
            Expr::Macro(call) => self.expression_macro(span, &call.mac, MacroUse::Expression),
            Expr::Struct(value) => {
                self.propose(statements::delete_fields(self.code, value));
                visit::visit_expr(&mut Children(self), expr);
            }
            Expr::MethodCall(call) => {
                self.expr(&call.receiver);
                let is_message = call.method == "expect" || call.method == "expect_err";
                self.arguments(
                    &call.args,
                    is_message.then_some(Noise::PanicMessage).or(statements::noise_of_call(expr)),
                );
            }
            Expr::Call(call) => {
                self.expr(&call.func);
                self.arguments(&call.args, statements::noise_of_call(expr));
            }
            _ => visit::visit_expr(&mut Children(self), expr),
        }
    }

    /// If the expression borrows a temporary in a constant's value, notes that in the constant.
    fn note_borrow(&mut self, expr: &Expr, span: Span) {
        if let Expr::Reference(syn::ExprReference { mutability: None, expr: operand, .. }) = expr
            && makes_temporary(operand)
            && self.here.closure.is_none()
            && let Some((scope, _)) = self.here.location
            && let ScopeKind::Constant(constant) = &mut self.catalog.scopes[scope.0].kind
        {
            constant.borrows.push(span);
        }
    }

    fn operands(&mut self, binary: &syn::ExprBinary) {
        // In `cfg!(unix) && a`, only some builds ever evaluate `a`.
        let needed_for_right = match binary.op {
            syn::BinOp::And(_) => cfgs::needed_for(self.code, &binary.left, true),
            syn::BinOp::Or(_) => cfgs::needed_for(self.code, &binary.left, false),
            _ => None,
        };
        for (side, needed) in [(&*binary.left, None), (&*binary.right, needed_for_right)] {
            let is_lowered = logic::lowered_side(binary).is_some_and(|lowered| std::ptr::eq(lowered, side));
            let direction = if is_lowered { Direction::Down } else { Direction::Up };
            self.only_if(needed, |walker| walker.visit(side, direction, |_, _| {}));
        }
    }

    /// Visits the bounds of a range, and moves them inwards if they are numbers.
    fn bounds(&mut self, range: &syn::ExprRange, span: Span) {
        let is_numeric = self.enclosing.takes_any_range(span) || values::has_numeric_bound(range);
        let visit_and_move = |walker: &mut Self, bound: &Expr, direction: Direction| {
            walker.visit(bound, direction, |walker, span| {
                if is_numeric {
                    walker.propose(values::range_bound(walker.code, bound, span, direction));
                }
            });
        };
        if let Some(start) = &range.start {
            visit_and_move(self, start, Direction::Up);
        }
        // Swapping `..` and `..=` already moves an open end up, and a closed end down.
        match (&range.end, range.limits) {
            (Some(end), syn::RangeLimits::HalfOpen(_)) => visit_and_move(self, end, Direction::Down),
            (Some(end), syn::RangeLimits::Closed(_)) => self.expr(end),
            (None, _) => {}
        }
    }

    fn branches(&mut self, branch: &syn::ExprIf, expected: Expected) {
        self.condition(&branch.cond, Operator::Condition, &[true, false]);
        let [for_then, for_else] = [true, false].map(|outcome| cfgs::needed_for(self.code, &branch.cond, outcome));
        let then_expected = if branch.else_branch.is_none() { Expected::Unit } else { expected };
        self.only_if(for_then, |walker| walker.block(&branch.then_branch, then_expected));
        if let Some((_, otherwise)) = &branch.else_branch {
            self.only_if(for_else, |walker| walker.expr_as(otherwise, expected));
        }
    }

    /// Visits the arguments of a call, which are noise of this kind if one is given.
    fn arguments<'e>(&mut self, arguments: impl IntoIterator<Item = &'e Expr>, noise: Option<Noise>) {
        self.with(
            |here| here.noise = here.noise.or(noise),
            |walker| {
                for argument in arguments {
                    walker.element(argument);
                }
            },
        );
    }

    /// Visits an argument or an entry of an array, which may have a `#[cfg]` of its own.
    fn element(&mut self, expr: &Expr) {
        self.node(Span::of(expr), |walker, _| walker.expr(expr));
    }

    /// Visits the entries of an array or of a `vec!`. In a large table of constants, only the first, the middle and the
    /// last entry are mutated.
    pub(super) fn table(&mut self, span: Span, mut entries: Vec<&Expr>) {
        if entries.len() > LARGE_TABLE && entries.iter().all(|entry| is_constant(entry)) {
            entries = vec![entries[0], entries[entries.len() / 2], entries[entries.len() - 1]];
            self.leave_out(span, LeftOutCause::LargeTable);
        }
        for entry in entries {
            self.element(entry);
        }
    }

    /// Visits the parts of an expression that must be copied whole, with nothing woven into it.
    fn atom(&mut self, span: Span, expr: &Expr) {
        self.with(|here| here.atom = here.atom.or(Some(span)), |walker| visit::visit_expr(&mut Children(walker), expr));
    }

    /// Visits a condition or a guard, and forces it to each of `outcomes`.
    ///
    /// A chain with a `let` cannot be replaced as a whole, because it binds variables. Its other parts are forced to
    /// `true`.
    pub(super) fn condition(&mut self, condition: &Expr, operator: Operator, outcomes: &[bool]) {
        match condition {
            Expr::Binary(chain) if binds(condition) => {
                self.condition(&chain.left, operator, &[true]);
                self.condition(&chain.right, operator, &[true]);
            }
            Expr::Let(_) => self.expr(condition),
            _ => self.visit(condition, Direction::Up, |walker, span| {
                walker.enclosing.fix_type(span);
                walker.enclosing.end_temporaries_at(span);
                walker.propose(logic::force(operator, walker.code, condition, span, outcomes));
            }),
        }
    }

    fn loop_body(&mut self, body: &Block, this: Loop, step: Step) {
        self.count_steps(self.start_of(body), step);
        let loops = self.here.loops.iter().cloned().chain([this]).collect();
        self.with(|here| here.loops = loops, |walker| walker.block(body, Expected::Unit));
    }

    /// Visits a closure or an async block. Its code runs at run time even inside a constant, so there it gets a scope
    /// of its own.
    pub(super) fn closure(&mut self, closure: Closure, visit: impl FnOnce(&mut Self)) {
        let inside = |walker: &mut Self| walker.with(|here| here.closure = Some(closure), visit);
        match self.scope_kind() {
            Some(ScopeKind::Constant(_)) => self.scope("", closure.span, ScopeKind::Fragment, None, inside),
            _ => inside(self),
        }
    }

    fn closure_body(&mut self, body: &Expr) {
        let start = match body {
            Expr::Block(block) => self.start_of(&block.block),
            other => Lead::Around(Span::of(other)),
        };
        // A macro's variable may stand for any run of tokens, so it cannot safely be wrapped.
        if !matches!(start, Lead::Around(span) if self.code.text()[span].starts_with('$')) {
            self.count_steps(start, if self.makes_an_iterator(Span::of(body)) { Step::Source } else { Step::Iterated });
        }
        self.arm_or_closure_body(body, Expected::AnyType);
    }

    /// Whether a closure's body stands in a call such as `iter::from_fn(…)`.
    fn makes_an_iterator(&self, body: Span) -> bool {
        let start = self.code.index_at(body.start);
        let call = (0..start)
            .rev()
            .take(LONGEST_CALL_HEAD)
            .find(|&at| self.code.word(at) == "(" && self.code.skip(at) > start);
        call.is_some_and(|at| {
            matches!(self.code.word_before(at, 1), "from_fn" | "successors" | "repeat_with" | "unfold")
        })
    }

    /// Visits the body of an arm or of a closure, which need not be a block.
    pub(super) fn arm_or_closure_body(&mut self, body: &Expr, expected: Expected) {
        let span = self.bare_span(body);
        if !matches!(body, Expr::Block(_)) {
            self.start_block(Lead::Around(span), span);
        }
        self.enclosing.end_temporaries_at(span);
        self.with(
            |here| here.lead = if here.atom.is_none() { Some(Lead::Around(span)) } else { here.lead },
            |walker| {
                if walker.is_assignment(body) {
                    let mut deleted = Candidate::delete(Operator::DeleteAssignment, walker.code, span);
                    deleted.splices[0].text.push_str("()");
                    walker.record(deleted, Switch::Expression(span));
                }
                walker.expr_as(body, expected);
            },
        );
    }

    fn arms(&mut self, arms: &[syn::Arm], expected: Expected) {
        let takes_all = |arm: &syn::Arm| {
            arm.attrs.is_empty()
                && match &arm.pat {
                    Pat::Ident(binding) => {
                        binding.subpat.is_none()
                            && binding.ident.to_string().starts_with(|c: char| c.is_lowercase() || c == '_')
                    }
                    other => matches!(other, Pat::Wild(_)),
                }
        };
        let fallback = arms.iter().position(takes_all);
        for (index, arm) in arms.iter().enumerate() {
            let span = Span::of(arm);
            self.node(span, |walker, _| {
                let (pattern, guard) = match &arm.pat {
                    Pat::Guard(guarded) => (&*guarded.pat, Some(&*guarded.guard)),
                    plain => (plain, None),
                };
                let has_fallback = fallback.is_some_and(|fallback| index < fallback) || guard.is_some();
                let pattern_span = Span::of(pattern);
                let switch =
                    Switch::Arm(Arm { span, pattern_end: pattern_span.end, guard: guard.map(Span::of), has_fallback });
                match guard {
                    Some(guard) => walker.condition(guard, Operator::Guard, &[true, false]),
                    None if has_fallback => {
                        let deletion = statements::delete_arm(walker.code, pattern_span, span);
                        // A closure captures only what its patterns read, so a lost arm can change when a value is dropped.
                        let equivalence = equivalence::of_deleted_arm(walker.code, &arms[index..]);
                        let equivalence = equivalence.filter(|_| walker.here.closure.is_none());
                        walker.record(Candidate { equivalence, ..deletion }, switch);
                    }
                    None => {}
                }
                walker.pattern(pattern, if has_fallback { Coverage::MayShrink } else { Coverage::MayOnlyGrow }, switch);
                let body = walker.catalog.blocks.len();
                walker.arm_or_closure_body(&arm.body, expected);
                // The block includes the arm's pattern, so that a pattern which never matched counts as not covered.
                if let Some(block) = walker.catalog.blocks.get_mut(body).filter(|_| guard.is_none()) {
                    block.span.start = span.start;
                }
            });
        }
    }

    /// Moves the bounds of each range in a pattern. Each of those mutants gets `switch`.
    pub(super) fn pattern(&mut self, pattern: &Pat, coverage: Coverage, switch: Switch) {
        struct Ranges<'p>(Vec<&'p syn::PatRange>);
        impl<'p> Visit<'p> for Ranges<'p> {
            fn visit_expr_range(&mut self, range: &'p syn::PatRange) {
                self.0.push(range);
            }
        }
        let mut ranges = Ranges(Vec::new());
        ranges.visit_pat(pattern);
        for range in ranges.0 {
            for candidate in values::pattern_bounds(self.code, range, coverage) {
                self.record(candidate, switch);
            }
        }
    }
}
