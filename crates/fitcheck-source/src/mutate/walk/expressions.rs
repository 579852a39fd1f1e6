//! Statements, expressions and patterns.

use syn::visit::{self, Visit};
use syn::{Block, Expr, Pat, Stmt};

use super::{Closure, Walker};
use crate::mutate::operators::{Candidate, ON_EXPRESSIONS, Place, binds, idioms, logic, statements, values};
use crate::mutate::placement::is_constant;
use crate::mutate::{Arm, Lead, LeftOutCause, Noise, Operator, ScopeKind, Step, Switch, cfgs, macros};
use crate::syntax::Span;

/// Of a constant table with more entries, only the first, the middle and the last are mutated.
const LARGE_TABLE: usize = 8;
/// In tokens, from a call's bracket to the body of a closure among its arguments.
const LONGEST_CALL_HEAD: usize = 64;

/// Hands the children of an expression back to the walker. Types and patterns hold no run-time code.
struct Children<'w, 'a>(&'w mut Walker<'a>);

impl Visit<'_> for Children<'_, '_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.0.expr(expr);
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        self.0.node(Span::of(field), |walker, _| walker.expr(&field.expr));
    }

    fn visit_block(&mut self, block: &Block) {
        self.0.block(block, false, false);
    }

    fn visit_attribute(&mut self, _: &syn::Attribute) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
    fn visit_pat(&mut self, _: &Pat) {}
    fn visit_type(&mut self, _: &syn::Type) {}
}

impl Walker<'_> {
    /// `sealed`: the block's type is fixed by its place. `is_unit`: it gives no value.
    pub(super) fn block(&mut self, block: &Block, sealed: bool, is_unit: bool) {
        self.start_block(self.start_of(block), Span::of(block));
        self.statements(&block.stmts, sealed, is_unit);
    }

    pub(super) fn statements(&mut self, statements: &[Stmt], sealed: bool, is_unit: bool) {
        let (mut may_have_left, place) = (false, self.here.place);
        for (index, statement) in statements.iter().enumerate() {
            if let Stmt::Item(item) = statement {
                self.item(item);
                continue;
            }
            if let Some(needed) = index.checked_sub(1).and_then(|it| cfgs::needed_after(self.code, &statements[it])) {
                self.narrow_region(vec![format!("#[cfg({needed})]")]);
            }
            let span = Span::of(statement);
            let is_tail = index + 1 == statements.len() && !self.code.text()[span].ends_with(';');
            if let Some(last) = statements.last().filter(|_| may_have_left) {
                self.start_block(Lead::Before(span.start), span.to(Span::of(last)));
            }
            may_have_left =
                self.code.indexes(span).any(|at| matches!(self.code.word(at), "return" | "?" | "break" | "continue"));
            let outer = self.here.lead;
            if self.here.atom.is_none() {
                self.here.lead = Some(Lead::Before(span.start));
            }
            self.node(span, |walker, _| match statement {
                Stmt::Local(local) => walker.local(local, span),
                Stmt::Expr(expr, _) => {
                    // A macro whose whole body is one assignment may be used as an expression.
                    let ends_block =
                        || walker.is_assignment(expr) && !matches!(walker.scope_kind(), Some(ScopeKind::Fragment));
                    if !is_tail || is_unit || ends_block() {
                        walker.delete_statement(expr, span, is_tail);
                    }
                    if !is_tail || !walker.is_in_bare_block(span) {
                        walker.surroundings.end_temporaries_at(walker.bare_span(expr));
                    }
                    walker.expr_in_place(expr, sealed || is_unit || !is_tail);
                }
                Stmt::Macro(call) => {
                    if let Some(operator) = statements::macro_deletion(&call.mac).filter(|_| !is_tail) {
                        let deleted = Candidate::delete(operator, walker.code, span);
                        walker.record_noise(macros::noise(&macros::name(&call.mac)), deleted, Switch::Statement(span));
                    }
                    walker.surroundings.end_temporaries_at(Span::of(&call.mac));
                    walker.expression_macro(Span::of(&call.mac), &call.mac, !is_tail);
                }
                Stmt::Item(_) => {}
            });
            self.here.lead = outer;
        }
        self.here.place = place;
    }

    /// The temporaries of the last expression outlive a macro's body, and before edition 2024 also a bare block.
    fn is_in_bare_block(&self, tail: Span) -> bool {
        self.here.bare_block.is_some_and(|block| self.code.index_at(tail.end) + 1 == self.code.index_at(block.end))
    }

    fn local(&mut self, local: &syn::Local, span: Span) {
        let Some(init) = &local.init else { return };
        if let Pat::Wild(_) = local.pat {
            self.delete_statement(&init.expr, span, true);
        }
        self.surroundings.end_temporaries_at(self.bare_span(&init.expr));
        // In `let a: &T = &temporary();` a switch would cut the temporary's life short.
        let annotated = matches!(&local.pat, Pat::Type(typed) if !self.code.mentions(Span::of(&typed.ty), "_"));
        self.expr_in_place(&init.expr, annotated && !matches!(*init.expr, Expr::Reference(_)));
        if let Some((_, otherwise)) = &init.diverge {
            self.pattern(&local.pat, true, Switch::Function);
            self.expr(otherwise);
        }
    }

    fn delete_statement(&mut self, expr: &Expr, span: Span, gives_value: bool) {
        let Some(operator) = statements::deletion(expr, &self.here.locals, self.types) else { return };
        let deleted = Candidate::delete(operator, self.code, span);
        self.record_noise(statements::noise_of_call(expr), deleted, Switch::Statement(span));
        if let (Expr::Try(attempt), false) = (expr, gives_value) {
            let mut swallowed = idioms::swallow_error(self.code, attempt, self.bare_span(expr));
            // In a closure, the `?` may be all that gives the result its type.
            swallowed.removed = self.here.closure.map(|_| span);
            self.record_noise(self.here.in_fmt.then_some(Noise::FmtError), swallowed, Switch::Statement(span));
        }
    }

    fn is_assignment(&self, expr: &Expr) -> bool {
        statements::deletion(expr, &self.here.locals, self.types) == Some(Operator::DeleteAssignment)
    }

    fn record_noise(&mut self, noise: Option<Noise>, candidate: Candidate, switch: Switch) {
        self.with(|here| here.noise = here.noise.or(noise), |walker| walker.record(candidate, switch));
    }

    fn expr_in_place(&mut self, expr: &Expr, sealed: bool) {
        if sealed {
            self.surroundings.seal(self.bare_span(expr));
        }
        self.expr(expr);
    }

    pub(super) fn expr(&mut self, expr: &Expr) {
        self.visit(expr, false, |_, _| {});
    }

    /// Visits an expression. `also` records edits to it that only its parent can think of.
    fn visit(&mut self, expr: &Expr, prefers_lower: bool, also: impl FnOnce(&mut Self, Span)) {
        let span = self.bare_span(expr);
        self.surroundings.enter(expr, span);
        also(self, span);
        let (sealed, counts) = (self.surroundings.is_sealed(span), self.surroundings.is_counting(span));
        let place = Place { code: self.code, expr, span, prefers_lower, sealed, counts };
        for operator in ON_EXPRESSIONS {
            self.propose(operator(&place));
        }
        self.children(expr, span, sealed);
        self.surroundings.leave();
    }

    fn children(&mut self, expr: &Expr, span: Span, sealed: bool) {
        match expr {
            Expr::Array(array) => self.table(span, array.elems.iter().collect()),
            Expr::Repeat(repeat) => self.expr(&repeat.expr),
            Expr::Binary(binary) => {
                let needed_for_right = match binary.op {
                    syn::BinOp::And(_) => cfgs::needed_for(self.code, &binary.left, true),
                    syn::BinOp::Or(_) => cfgs::needed_for(self.code, &binary.left, false),
                    _ => None,
                };
                for (side, needed) in [(&*binary.left, None), (&*binary.right, needed_for_right)] {
                    let lower = logic::lowered_side(binary).is_some_and(|lowered| std::ptr::eq(lowered, side));
                    self.only_if(needed, |walker| walker.visit(side, lower, |_, _| {}));
                }
            }
            Expr::Range(range) => {
                let counts = self.surroundings.is_counting(span) || values::has_numeric_bound(range);
                for (bound, is_end) in [(&range.start, false), (&range.end, true)] {
                    let Some(bound) = bound else { continue };
                    // `..=` in place of `..` already moves the end up.
                    let lower = is_end && matches!(range.limits, syn::RangeLimits::HalfOpen(_));
                    self.visit(bound, lower, |walker, span| {
                        walker.propose(
                            values::range_bound(walker.code, bound, span, is_end)
                                .filter(|_| counts && (lower || !is_end)),
                        );
                    });
                }
            }
            Expr::If(branch) => {
                self.condition(&branch.cond, Operator::Condition, &[true, false]);
                let [for_then, for_else] = [true, false].map(|it| cfgs::needed_for(self.code, &branch.cond, it));
                self.only_if(for_then, |walker| {
                    walker.block(&branch.then_branch, sealed, branch.else_branch.is_none())
                });
                if let Some((_, otherwise)) = &branch.else_branch {
                    self.only_if(for_else, |walker| walker.expr_in_place(otherwise, sealed));
                }
            }
            Expr::Let(binding) => {
                self.pattern(&binding.pat, true, Switch::Function);
                self.expr(&binding.expr);
            }
            Expr::Match(choice) => {
                self.expr(&choice.expr);
                self.arms(&choice.arms, sealed);
            }
            Expr::While(repeat) => {
                self.condition(&repeat.cond, Operator::Condition, &[false]);
                self.loop_body(&repeat.body, &repeat.label, true, Step::Open);
            }
            Expr::ForLoop(repeat) => {
                self.expr(&repeat.expr);
                self.loop_body(&repeat.body, &repeat.label, true, Step::Iterated);
            }
            Expr::Loop(repeat) => {
                self.loop_body(&repeat.body, &repeat.label, statements::is_left_without_value(repeat), Step::Open);
            }
            Expr::Break(syn::ExprBreak { expr: None, label, .. }) | Expr::Continue(syn::ExprContinue { label, .. }) => {
                let is_named =
                    |own: &Option<syn::Label>| label.is_none() || own.as_ref().map(|own| &own.name) == label.as_ref();
                if let Some(&(_, may_break)) = self.here.loops.iter().rfind(|(own, _)| is_named(own)) {
                    self.propose(statements::swap_jump(self.code, expr, may_break));
                }
            }
            Expr::Return(syn::ExprReturn { expr: Some(value), .. }) => {
                self.expr_in_place(value, self.here.closure.is_none() && !self.here.infers_result);
            }
            Expr::Block(syn::ExprBlock { block, .. }) | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
                self.with(|here| here.bare_block = Some(span), |walker| walker.block(block, sealed, false));
            }
            Expr::Closure(closure) => self.deferred(Closure { span, is_move: closure.capture.is_some() }, |walker| {
                walker.closure_body(&closure.body)
            }),
            Expr::Async(future) => self.deferred(Closure { span, is_move: future.capture.is_some() }, |walker| {
                walker.block(&future.block, false, false)
            }),
            Expr::Const(_) => self.atom(span, expr),
            Expr::Reference(reference) if reference.mutability.is_none() && is_constant(&reference.expr) => {
                self.atom(span, expr)
            }
            Expr::Macro(call) => self.expression_macro(span, &call.mac, false),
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

    fn arguments<'e>(&mut self, arguments: impl IntoIterator<Item = &'e Expr>, noise: Option<Noise>) {
        self.with(
            |here| here.noise = here.noise.or(noise),
            |walker| arguments.into_iter().for_each(|argument| walker.element(argument)),
        );
    }

    /// An argument or an entry of an array, which may stand behind a `cfg`.
    fn element(&mut self, expr: &Expr) {
        self.node(Span::of(expr), |walker, _| walker.expr(expr));
    }

    pub(super) fn table(&mut self, span: Span, mut entries: Vec<&Expr>) {
        if entries.len() > LARGE_TABLE && entries.iter().all(|entry| is_constant(entry)) {
            entries = vec![entries[0], entries[entries.len() / 2], entries[entries.len() - 1]];
            self.leave_out(span, LeftOutCause::LargeTable);
        }
        entries.into_iter().for_each(|entry| self.element(entry));
    }

    fn atom(&mut self, span: Span, expr: &Expr) {
        self.with(|here| here.atom = here.atom.or(Some(span)), |walker| visit::visit_expr(&mut Children(walker), expr));
    }

    pub(super) fn condition(&mut self, condition: &Expr, operator: Operator, outcomes: &[bool]) {
        match condition {
            Expr::Binary(chain) if binds(condition) => {
                self.condition(&chain.left, operator, &[true]);
                self.condition(&chain.right, operator, &[true]);
            }
            Expr::Let(_) => self.expr(condition),
            _ => self.visit(condition, false, |walker, span| {
                walker.surroundings.seal(span);
                walker.surroundings.end_temporaries_at(span);
                walker.propose(logic::force(operator, walker.code, condition, span, outcomes));
            }),
        }
    }

    fn loop_body(&mut self, body: &Block, label: &Option<syn::Label>, may_break: bool, step: Step) {
        self.count_steps(self.start_of(body), step);
        let loops = self.here.loops.iter().cloned().chain([(label.clone(), may_break)]).collect();
        self.with(|here| here.loops = loops, |walker| walker.block(body, true, true));
    }

    fn start_of(&self, block: &Block) -> Lead {
        self.start_after(block.brace_token.span.open().into())
    }

    /// Visits a closure or an async block. Inside a constant, it is run-time code all the same.
    pub(super) fn deferred(&mut self, closure: Closure, visit: impl FnOnce(&mut Self)) {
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
        // A macro variable may stand for any run of tokens.
        if !matches!(start, Lead::Around(span) if self.code.text()[span].starts_with('$')) {
            self.count_steps(start, if self.makes_an_iterator(Span::of(body)) { Step::Source } else { Step::Iterated });
        }
        self.led_body(body, false);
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

    /// The body of a closure or of an arm, which need not be a block.
    pub(super) fn led_body(&mut self, body: &Expr, sealed: bool) {
        let span = self.bare_span(body);
        if !matches!(body, Expr::Block(_)) {
            self.start_block(Lead::Around(span), span);
        }
        self.surroundings.end_temporaries_at(span);
        self.with(
            |here| here.lead = if here.atom.is_none() { Some(Lead::Around(span)) } else { here.lead },
            |walker| {
                if walker.is_assignment(body) {
                    let mut deleted = Candidate::delete(Operator::DeleteAssignment, walker.code, span);
                    deleted.splices[0].text.push_str("()");
                    walker.record(deleted, Switch::Expression(span));
                }
                walker.expr_in_place(body, sealed);
            },
        );
    }

    fn arms(&mut self, arms: &[syn::Arm], sealed: bool) {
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
                        walker.record(statements::delete_arm(walker.code, pattern_span, span), switch)
                    }
                    None => {}
                }
                walker.pattern(pattern, has_fallback, switch);
                let body = walker.catalog.blocks.len();
                walker.led_body(&arm.body, sealed);
                // A pattern that never matched has not run.
                if let Some(block) = walker.catalog.blocks.get_mut(body).filter(|_| guard.is_none()) {
                    block.span.start = span.start;
                }
            });
        }
    }

    pub(super) fn pattern(&mut self, pattern: &Pat, may_shrink: bool, switch: Switch) {
        struct Ranges<'p>(Vec<&'p syn::PatRange>);
        impl<'p> Visit<'p> for Ranges<'p> {
            fn visit_expr_range(&mut self, range: &'p syn::PatRange) {
                self.0.push(range);
            }
        }
        let mut ranges = Ranges(Vec::new());
        ranges.visit_pat(pattern);
        for range in ranges.0 {
            values::pattern_bounds(self.code, range, may_shrink)
                .into_iter()
                .for_each(|candidate| self.record(candidate, switch));
        }
    }
}
