//! Visits the calls and the definitions of macros.

use syn::{Expr, Lit, Macro};

use super::tokens::Reading;
use super::{Closure, Context, Walker};
use crate::mutate::macros::{self, Arguments, Position};
use crate::mutate::operators::values::{self, Coverage};
use crate::mutate::{Marker, Noise, Operator, ScopeKind, Switch, cfgs};
use crate::syntax::{Attributes, Span};

/// Whether a macro is called as a statement or as an expression. Only a statement can leave variables in its block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MacroUse {
    Statement,
    Expression,
}

impl Walker<'_> {
    /// Visits the body of each rule of a `macro_rules!`.
    pub(super) fn macro_definition(&mut self, span: Span, attributes: &Attributes, definition: &syn::ItemMacro) {
        // A macro that another macro defines is left out, because its variables belong to two sets of rules.
        if self.here.in_macro_rules {
            return self.unparsed(span);
        }
        let name = definition.ident.as_ref().map(|ident| format!("{ident}!")).unwrap_or_default();
        let marker = Some((Marker::Item(span.start), self.cfgs_of(attributes)));
        let is_given_owners = self.types.is_given_owners(name.trim_end_matches('!'));
        self.with(
            |here| {
                here.in_macro_rules = true;
                here.variables_make_owners = is_given_owners;
            },
            |walker| {
                walker.scope(&name, span, ScopeKind::Fragment, marker, |walker| {
                    for body in macros::bodies(definition.mac.tokens.clone()) {
                        walker.here.bare_block = Some(body.span().into());
                        walker.tokens(body.stream(), Reading::Code);
                    }
                });
            },
        );
    }

    /// Visits a macro that is called in the place of an item.
    pub(super) fn item_macro(&mut self, mac: &Macro, position: Position) {
        let name = macros::name(mac);
        if !macros::is_data(&name) && !macros::makes_tests(&name) {
            self.macro_body(mac, Reading::Items(position));
        }
    }

    /// Visits the tokens that a macro is called with.
    fn macro_body(&mut self, mac: &Macro, reading: Reading) {
        let name = macros::name(mac);
        let visit = |walker: &mut Self| match name.as_str() {
            "cfg_if" => {
                for (predicate, body) in cfgs::cfg_if_branches(walker.code, mac.tokens.clone()) {
                    walker.only_if(Some(predicate), |walker| walker.tokens(body.stream(), reading));
                }
            }
            "cfg_select" => walker.cfg_select(mac.tokens.clone(), reading),
            _ => walker.tokens(macros::tokens(mac), reading),
        };
        self.with(|here| here.lazy_statics = macros::has_lazy_statics(&name), visit);
    }

    /// Visits a macro inside a function that takes statements, arms or a language of its own, and not just expressions.
    fn macro_with_code(&mut self, span: Span, mac: &Macro, used_as: MacroUse) {
        let name = macros::name(mac);
        if macros::selects(&name) {
            self.macro_body(mac, Reading::Select);
        } else if macros::makes_stream(&name) {
            self.closure(Closure { span, is_move: true }, |walker| walker.macro_body(mac, Reading::Code));
        } else if macros::runs_its_code(&name) || macros::has_lazy_statics(&name) {
            self.macro_body(mac, Reading::Code);
        } else if self.runs_at_build_time {
            // In a proc macro, these tokens are most likely the code that it generates, and not code that it runs.
            self.unparsed(span);
        } else {
            let change = |here: &mut Context| {
                here.noise = here.noise.or(macros::noise(&name));
                here.atom = here.atom.or(Some(span));
                here.in_binding_macro |= used_as == MacroUse::Statement;
            };
            self.with(change, |walker| walker.macro_body(mac, Reading::Code));
        }
    }

    /// Visits a macro that is called inside a function or a constant.
    pub(super) fn expression_macro(&mut self, span: Span, mac: &Macro, used_as: MacroUse) {
        let name = macros::name(mac);
        if macros::is_data(&name) {
            return;
        }
        let Some(arguments) = macros::arguments(mac) else { return self.macro_with_code(span, mac, used_as) };
        let change = |here: &mut Context| {
            here.noise = here.noise.or(macros::noise(&name));
            here.atom = here.atom.or(Some(span).filter(|_| !macros::is_transparent(&name)));
            here.in_binding_macro |= used_as == MacroUse::Statement && macros::leaves_guard(&name);
        };
        self.with(change, |walker| match &arguments {
            Arguments::Expressions(arguments) if name == "vec" => walker.table(span, arguments.iter().collect()),
            Arguments::Expressions(arguments) => {
                for (index, argument) in arguments.iter().enumerate() {
                    walker.argument(span, &name, index, argument);
                }
            }
            Arguments::Matches(parts) => {
                let (value, pattern, guard) = &**parts;
                walker.expr(value);
                walker.pattern(pattern, Coverage::MayShrink, Switch::Expression(span));
                if let Some(guard) = guard {
                    walker.condition(guard, Operator::Guard, &[true, false]);
                }
            }
        });
    }

    /// Visits the argument at `index` of the macro `name`, whose whole call is at `invocation`.
    fn argument(&mut self, invocation: Span, name: &str, index: usize, argument: &Expr) {
        let is_message = macros::message_start(name).is_some_and(|start| index >= start);
        self.with(
            |here| here.noise = here.noise.or(is_message.then_some(Noise::PanicMessage)),
            |walker| match argument {
                // A string in a macro may be a format or a name, and not a value. It is edited only if it is a known
                // format, or an operand of `assert_eq!` or `assert_ne!`.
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
}
