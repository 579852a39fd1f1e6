//! Visits blocks and their statements.

use syn::{Block, Expr, Pat, Stmt};

use super::invocations::MacroUse;
use super::{Expected, Walker};
use crate::mutate::operators::values::Coverage;
use crate::mutate::operators::{Candidate, idioms, statements};
use crate::mutate::{Lead, Noise, Operator, ScopeKind, Switch, cfgs, macros};
use crate::syntax::Span;

impl Walker<'_> {
    pub(super) fn block(&mut self, block: &Block, expected: Expected) {
        self.start_block(self.start_of(block), Span::of(block));
        self.statements(&block.stmts, expected);
    }

    /// Where a statement can be inserted at the start of a block.
    pub(super) fn start_of(&self, block: &Block) -> Lead {
        self.start_after(block.brace_token.span.open().into())
    }

    /// Visits the statements of a block. `expected` is what the block's place says about its value.
    pub(super) fn statements(&mut self, statements: &[Stmt], expected: Expected) {
        let outer_location = self.here.location;
        let mut may_have_left = false;
        for (index, statement) in statements.iter().enumerate() {
            if let Stmt::Item(item) = statement {
                self.item(item);
                continue;
            }
            if let Some(needed) = statements[..index].last().and_then(|last| cfgs::needed_after(self.code, last)) {
                self.narrow_region(vec![format!("#[cfg({needed})]")]);
            }
            let span = Span::of(statement);
            // After a statement that may jump away, the rest of the block does not always run.
            if may_have_left && let Some(last) = statements.last() {
                self.start_block(Lead::Before(span.start), span.to(Span::of(last)));
            }
            may_have_left =
                self.code.indexes(span).any(|at| matches!(self.code.word(at), "return" | "?" | "break" | "continue"));
            let is_tail = index + 1 == statements.len() && !self.code.text()[span].ends_with(';');
            let outer_lead = self.here.lead;
            if self.here.atom.is_none() {
                self.here.lead = Some(Lead::Before(span.start));
            }
            self.node(span, |walker, _| match statement {
                Stmt::Local(local) => walker.local(local, span),
                Stmt::Expr(expr, _) if is_tail => walker.tail_expression(expr, span, expected),
                Stmt::Expr(expr, _) => walker.expression_statement(expr, span),
                Stmt::Macro(call) if is_tail => walker.macro_statement(&call.mac, span, MacroUse::Expression),
                Stmt::Macro(call) => walker.macro_statement(&call.mac, span, MacroUse::Statement),
                Stmt::Item(_) => {}
            });
            self.here.lead = outer_lead;
        }
        self.here.location = outer_location;
    }

    fn local(&mut self, local: &syn::Local, span: Span) {
        let Some(init) = &local.init else { return };
        if let Pat::Wild(_) = local.pat {
            self.delete_statement(&init.expr, span);
        }
        self.enclosing.end_temporaries_at(self.bare_span(&init.expr));
        let is_annotated = matches!(&local.pat, Pat::Type(typed) if !self.code.mentions(Span::of(&typed.ty), "_"));
        // In `let a: &T = &temporary();`, a switch around the value would cut the temporary's life short.
        let is_reference = matches!(*init.expr, Expr::Reference(_));
        self.expr_as(&init.expr, Expected::fixed_if(is_annotated && !is_reference));
        if let Some((_, otherwise)) = &init.diverge {
            self.pattern(&local.pat, Coverage::MayShrink, Switch::Function);
            self.expr(otherwise);
        }
    }

    /// Visits an expression whose value is not used.
    fn expression_statement(&mut self, expr: &Expr, span: Span) {
        if self.delete_statement(expr, span)
            && let Expr::Try(attempt) = expr
        {
            let mut swallowed = idioms::swallow_error(self.code, attempt, self.bare_span(expr));
            // In a closure, the `?` may be all that gives the result its type.
            swallowed.removed = self.here.closure.map(|_| span);
            self.record_as_noise(self.here.in_fmt.then_some(Noise::FmtError), swallowed, Switch::Statement(span));
        }
        self.enclosing.end_temporaries_at(self.bare_span(expr));
        self.expr_as(expr, Expected::FixedType);
    }

    /// Visits the last expression of a block, which gives the block its value.
    fn tail_expression(&mut self, expr: &Expr, span: Span, expected: Expected) {
        // A macro whose whole body is one assignment may be used as an expression, so that assignment must stay.
        let is_spare_assignment =
            || self.is_assignment(expr) && !matches!(self.scope_kind(), Some(ScopeKind::Fragment));
        if expected == Expected::Unit || is_spare_assignment() {
            self.delete_statement(expr, span);
        }
        // The tail's temporaries outlive a macro's body, and before edition 2024 they also outlive a bare block.
        let ends_block = |block: Span| self.code.index_at(span.end) + 1 == self.code.index_at(block.end);
        if !self.here.bare_block.is_some_and(ends_block) {
            self.enclosing.end_temporaries_at(self.bare_span(expr));
        }
        self.expr_as(expr, expected);
    }

    fn macro_statement(&mut self, mac: &syn::Macro, span: Span, used_as: MacroUse) {
        if used_as == MacroUse::Statement
            && let Some(operator) = statements::macro_deletion(mac)
        {
            let deleted = Candidate::delete(operator, self.code, span);
            self.record_as_noise(macros::noise(&macros::name(mac)), deleted, Switch::Statement(span));
        }
        self.enclosing.end_temporaries_at(Span::of(mac));
        self.expression_macro(Span::of(mac), mac, used_as);
    }

    /// Records the deletion of the statement at `span`, which evaluates `expr`. Returns false if it cannot be deleted.
    fn delete_statement(&mut self, expr: &Expr, span: Span) -> bool {
        let Some(operator) = statements::deletion(expr, &self.here.locals, self.types) else { return false };
        let deleted = Candidate::delete(operator, self.code, span);
        self.record_as_noise(statements::noise_of_call(expr), deleted, Switch::Statement(span));
        true
    }

    /// Whether an expression is an assignment that can be deleted.
    pub(super) fn is_assignment(&self, expr: &Expr) -> bool {
        statements::deletion(expr, &self.here.locals, self.types) == Some(Operator::DeleteAssignment)
    }

    /// Records an edit, which is also noise of this kind if one is given.
    fn record_as_noise(&mut self, noise: Option<Noise>, candidate: Candidate, switch: Switch) {
        self.with(|here| here.noise = here.noise.or(noise), |walker| walker.record(candidate, switch));
    }
}
