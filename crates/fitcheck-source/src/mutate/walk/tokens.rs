//! Visits the tokens inside a macro, as far as they are plain Rust.

use proc_macro2::{Group, TokenStream, TokenTree};
use syn::Stmt;

use super::{Expected, Walker};
use crate::mutate::cfgs::Branches;
use crate::mutate::macros::{Contents, Position};
use crate::mutate::salvage::{self, Chunk};
use crate::mutate::{Lead, LeftOutCause, Marker, Operator, ScopeKind, Step};
use crate::syntax::{Attributes, Kind, Span};

/// What to look for among a macro's tokens.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// Only items and the bodies of functions are visited, because nothing says how the macro runs any other code.
    Items(Position),
    /// Statements and expressions are visited too.
    Code,
    /// The tokens are the arms of a `select!`, whose heads hold futures and conditions.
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
            (Contents::Methods(methods), _) => {
                for method in &methods {
                    self.impl_item(method);
                }
            }
            (Contents::Statements(statements), Reading::Items(_)) => self.items_among(&statements),
            (Contents::Statements(statements), _) => self.statements(&statements, Expected::AnyType),
            (Contents::Unparsed, _) => self.unparsed(span),
        }
    }

    /// Visits the items among the statements, and leaves out the rest.
    fn items_among(&mut self, statements: &[Stmt]) {
        for statement in statements {
            match statement {
                Stmt::Item(item) => self.item(item),
                Stmt::Macro(call) => {
                    self.node(Span::of(call), |walker, _| walker.item_macro(&call.mac, Position::Item))
                }
                Stmt::Expr(syn::Expr::Block(inner), _) => self.items_among(&inner.block.stmts),
                other => self.unparsed(Span::of(other)),
            }
        }
    }

    /// Visits a pair of brackets, and the tokens before them that are not plain Rust.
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
                walker.unparsed_head(head);
                walker.tokens(body.stream(), if reading == Reading::Select { Reading::Code } else { reading });
            }
        });
    }

    /// Visits a function whose signature is not plain Rust. Whatever the macro makes of that, the braces hold the
    /// function's body.
    fn function_with_any_head(&mut self, name: Span, span: Span, body: &Group) {
        let code = self.code;
        let start = self.start_after(body.span_open().into());
        let marker = Some((Marker::Statement(start), Vec::new()));
        self.scope(&code.text()[name], span, ScopeKind::Fragment, marker, |walker| {
            walker.count_steps(start, Step::Call);
            walker.start_block(start, body.span().into());
            walker.tokens(body.stream(), Reading::Code);
        });
    }

    /// Where a statement can be inserted after an opening brace, and after any inner attributes.
    pub(super) fn start_after(&self, brace: Span) -> Lead {
        let first = Attributes::inner(self.code, self.code.index_at(brace.end)).end;
        Lead::Before(self.code.span(first - 1).end)
    }

    /// Visits `head => body`.
    fn macro_arm(&mut self, head: &[TokenTree], body: &[TokenTree], reading: Reading) {
        let Some(body_span) = salvage::span_of(body) else { return };
        let head_span = salvage::span_of(head);
        self.node(head_span.map_or(body_span, |head| head.to(body_span)), |walker, _| {
            match salvage::select_head(head) {
                (Some(future), condition) if reading == Reading::Select => {
                    walker.expr(&future);
                    if let Some(condition) = &condition {
                        walker.condition(condition, Operator::Guard, &[true, false]);
                    }
                }
                _ => walker.unparsed_head(head),
            }
            let reading = if reading == Reading::Select { Reading::Code } else { reading };
            match salvage::expression(body).filter(|_| reading == Reading::Code) {
                Some(handler) => walker.arm_or_closure_body(&handler, Expected::AnyType),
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

    /// Visits the arms of a `cfg_select!`. The head of each is a `cfg` predicate, or `_`.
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

    fn unparsed_head(&mut self, head: &[TokenTree]) {
        if let Some(span) = salvage::span_of(head) {
            self.unparsed(span);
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
