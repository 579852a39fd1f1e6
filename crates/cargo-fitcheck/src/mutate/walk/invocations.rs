//! Macro invocations and definitions.

use syn::{Expr, Lit, Macro, Stmt};

use super::Walker;
use crate::mutate::macros::{self, Contents, Position};
use crate::mutate::operators::values;
use crate::mutate::{LeftOutCause, Marker, Noise, Operator, ScopeKind, Switch};
use crate::syntax::{Attributes, Kind, Span};

impl Walker<'_> {
    pub(super) fn macro_definition(&mut self, span: Span, attributes: &Attributes, definition: &syn::ItemMacro) {
        // A macro that defines a macro: its variables belong to two matchers.
        if self.here.in_macro_rules {
            return self.unparsed(span);
        }
        let name = definition.ident.as_ref().map(|ident| format!("{ident}!")).unwrap_or_default();
        let marker = Some((Marker::Item(span.start), &attributes.cfgs[..]));
        self.with(
            |here| here.in_macro_rules = true,
            |walker| {
                walker.scope(&name, span, ScopeKind::Fragment, marker, |walker| {
                    for body in macros::bodies(definition.mac.tokens.clone()) {
                        match macros::code(body.stream(), Position::Item) {
                            Contents::Statements(statements) => walker.statements(&statements, false, false),
                            other => walker.items_in(other, body.span().into()),
                        }
                    }
                });
            },
        );
    }

    pub(super) fn item_macro(&mut self, span: Span, mac: &Macro, position: Position) {
        let name = macros::name(mac);
        if macros::is_compile_time(&name) {
            return;
        }
        self.with(
            |here| here.lazy_statics = matches!(name.as_str(), "thread_local" | "lazy_static"),
            |walker| {
                if name == "cfg_if" {
                    macros::bodies(mac.tokens.clone())
                        .for_each(|body| walker.items_in(macros::code(body.stream(), position), body.span().into()));
                } else {
                    walker.items_in(macros::contents(mac, position), span);
                }
            },
        );
    }

    /// Only items are visited, since nothing says how the macro runs anything else.
    fn items_in(&mut self, contents: Contents, span: Span) {
        match contents {
            Contents::Statements(statements) => {
                for statement in &statements {
                    match statement {
                        Stmt::Item(item) => self.item(item),
                        Stmt::Macro(call) => self.node(Span::of(call), |walker, _| {
                            walker.item_macro(Span::of(call), &call.mac, Position::Item);
                        }),
                        other => self.unparsed(Span::of(other)),
                    }
                }
            }
            Contents::Methods(methods) => methods.iter().for_each(|method| self.impl_item(method)),
            _ => self.unparsed(span),
        }
    }

    pub(super) fn expression_macro(&mut self, span: Span, mac: &Macro) {
        let name = macros::name(mac);
        if macros::is_compile_time(&name) {
            return;
        }
        let arguments = match macros::contents(mac, Position::Expression) {
            Contents::Expressions(arguments) => Ok(arguments),
            Contents::Matches(parts) => Err(parts),
            _ => return self.item_macro(span, mac, Position::Item),
        };
        let change = |here: &mut super::Context| {
            here.noise = here.noise.or(macros::noise(&name));
            here.atom = here.atom.or(Some(span).filter(|_| !macros::is_transparent(&name)));
        };
        self.with(change, |walker| match &arguments {
            Ok(arguments) if name == "vec" => walker.table(span, arguments.iter().collect()),
            Ok(arguments) => {
                arguments.iter().enumerate().for_each(|(index, argument)| walker.argument(span, &name, index, argument))
            }
            Err(parts) => {
                let (value, pattern, guard) = &**parts;
                walker.expr(value);
                walker.pattern(pattern, true, Switch::Expression(span));
                guard.iter().for_each(|guard| walker.condition(guard, Operator::Guard, &[true, false]));
            }
        });
    }

    fn argument(&mut self, invocation: Span, name: &str, index: usize, argument: &Expr) {
        let is_message = macros::message_start(name).is_some_and(|start| index >= start);
        self.with(
            |here| here.noise = here.noise.or(is_message.then_some(Noise::PanicMessage)),
            |walker| match argument {
                // In a macro that we do not know, a string may be a format or a name.
                Expr::Lit(literal)
                    if matches!(literal.lit, Lit::Str(_))
                        && (is_message || !matches!(name, "assert_eq" | "assert_ne")) =>
                {
                    let is_format =
                        macros::format_argument(name) == Some(index) || macros::message_start(name) == Some(index);
                    if let Some(candidate) = values::format_string(walker.code, Span::of(literal)).filter(|_| is_format)
                    {
                        walker.record(candidate, Switch::Expression(invocation));
                    }
                }
                Expr::Assign(named) => walker.expr(&named.right),
                other => walker.expr(other),
            },
        );
    }

    /// Counts a piece of a macro as left out, if it could hold anything to mutate.
    fn unparsed(&mut self, span: Span) {
        let code = self.code;
        let is_code = |at: usize| {
            code.kind(at) == Some(Kind::Literal) || matches!(code.word(at), "fn" | "if" | "match" | "." | "+" | "%")
        };
        if self.here.noise.is_none() && code.indexes(span).any(is_code) && !code.mentions(span, "test") {
            self.leave_out(span, LeftOutCause::UnparsedMacro);
        }
    }
}
