//! The tokens inside a macro, as far as they are plain Rust.

use proc_macro2::{Group, TokenStream, TokenTree};
use syn::Stmt;

use super::Walker;
use crate::mutate::cfgs::Branches;
use crate::mutate::macros::{Contents, Position};
use crate::mutate::salvage::{self, Chunk};
use crate::mutate::{Lead, LeftOutCause, Marker, Operator, ScopeKind};
use crate::syntax::{Attributes, Kind, Span};

/// What is looked for among the tokens.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// Only items and the bodies of functions, since nothing says how the macro runs anything else.
    Items(Position),
    /// Statements and expressions too.
    Code,
    /// The arms of a `select!`, whose heads hold futures and conditions.
    Select,
}

impl Walker<'_> {
    pub(super) fn tokens(&mut self, tokens: TokenStream, reading: Reading) {
        let position = if let Reading::Items(position) = reading { position } else { Position::Item };
        for chunk in salvage::chunks(tokens, position) {
            match chunk {
                Chunk::Plain(contents, span) => self.plain(contents, span, reading),
                Chunk::Braced { head, body } => self.braced(&head, &body, reading),
                Chunk::Arm { head, body } => self.macro_arm(&head, &body, reading),
                Chunk::Unparsed(span) => self.unparsed(span),
            }
        }
    }

    fn plain(&mut self, contents: Contents, span: Span, reading: Reading) {
        match (contents, reading) {
            (Contents::Methods(methods), _) => methods.iter().for_each(|method| self.impl_item(method)),
            (Contents::Statements(statements), Reading::Items(_)) => {
                statements.iter().for_each(|it| self.item_among(it))
            }
            (Contents::Statements(statements), _) => self.statements(&statements, false, false),
            (Contents::Unparsed, _) => self.unparsed(span),
        }
    }

    fn item_among(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Item(item) => self.item(item),
            Stmt::Macro(call) => self.node(Span::of(call), |walker, _| walker.item_macro(&call.mac, Position::Item)),
            Stmt::Expr(syn::Expr::Block(inner), _) => inner.block.stmts.iter().for_each(|it| self.item_among(it)),
            other => self.unparsed(Span::of(other)),
        }
    }

    fn braced(&mut self, head: &[TokenTree], body: &Group, reading: Reading) {
        let head_span = salvage::span_of(head);
        let span = head_span.map_or(body.span().into(), |head| head.to(body.span().into()));
        let is_block = body.delimiter() == proc_macro2::Delimiter::Brace;
        self.node(span, |walker, _| {
            if let Some(name) = salvage::function_name(head).filter(|_| is_block) {
                walker.function_with_any_head(name, span, body);
            } else if let Some(block) = salvage::implementation(head) {
                walker.implementation(&block, |walker| walker.tokens(body.stream(), Reading::Items(Position::Impl)));
            } else {
                head_span.into_iter().for_each(|head| walker.unparsed(head));
                walker.tokens(body.stream(), if reading == Reading::Select { Reading::Code } else { reading });
            }
        });
    }

    /// Whatever the macro makes of the signature, the braces are the body of a function.
    fn function_with_any_head(&mut self, name: Span, span: Span, body: &Group) {
        let (code, start) = (self.code, self.start_after(body.span_open().into()));
        let marker = Some((Marker::Statement(start), Vec::new()));
        self.scope(&code.text()[name], span, ScopeKind::Fragment, marker, |walker| {
            walker.count_steps(start, crate::mutate::Step::Call);
            walker.start_block(start, body.span().into());
            walker.tokens(body.stream(), Reading::Code);
        });
    }

    /// Where the first statement after an opening brace goes.
    pub(super) fn start_after(&self, brace: Span) -> Lead {
        let first = Attributes::inner(self.code, self.code.index_at(brace.end)).end;
        Lead::Before(self.code.span(first - 1).end)
    }

    fn macro_arm(&mut self, head: &[TokenTree], body: &[TokenTree], reading: Reading) {
        let Some(body_span) = salvage::span_of(body) else { return };
        let head_span = salvage::span_of(head);
        self.node(head_span.map_or(body_span, |head| head.to(body_span)), |walker, _| {
            match salvage::select_head(head) {
                (Some(future), condition) if reading == Reading::Select => {
                    walker.expr(&future);
                    condition.iter().for_each(|it| walker.condition(it, Operator::Guard, &[true, false]));
                }
                _ => head_span.into_iter().for_each(|head| walker.unparsed(head)),
            }
            let reading = if reading == Reading::Select { Reading::Code } else { reading };
            match salvage::expression(body).filter(|_| reading == Reading::Code) {
                Some(handler) => walker.led_body(&handler, false),
                None => walker.arm_tokens(body, reading),
            }
        });
    }

    fn arm_tokens(&mut self, body: &[TokenTree], reading: Reading) {
        match body {
            [TokenTree::Group(braces)] => self.tokens(braces.stream(), reading),
            _ => self.tokens(body.iter().cloned().collect(), reading),
        }
    }

    /// Each arm's head is a `cfg` predicate, or `_`.
    pub(super) fn cfg_select(&mut self, tokens: TokenStream, reading: Reading) {
        let mut branches = Branches::default();
        for chunk in salvage::chunks(tokens, Position::Item) {
            if let Chunk::Arm { head, body } = chunk {
                let predicate = salvage::span_of(&head).map(|span| self.code.one_line(span, []));
                let needed = branches.next(predicate.filter(|text| text != "_"));
                self.only_if(Some(needed), |walker| walker.arm_tokens(&body, reading));
            }
        }
    }

    /// Counts a piece of a macro as left out, if it could hold anything to mutate.
    pub(super) fn unparsed(&mut self, span: Span) {
        let code = self.code;
        let first = Attributes::outer(code, code.index_at(span.start)).end;
        let span = Span::new(code.span(first).start.min(span.end), span.end);
        let is_code = |at: usize| {
            code.kind(at) == Some(Kind::Literal) || matches!(code.word(at), "if" | "match" | "while" | "." | "+" | "%")
        };
        if self.here.noise.is_none() && code.indexes(span).any(is_code) && !code.mentions(span, "test") {
            self.leave_out(span, LeftOutCause::UnparsedMacro);
        }
    }
}
