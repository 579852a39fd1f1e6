//! Visits items: functions, constants, and the modules, `impl` blocks and traits that hold them.

use std::collections::HashMap;
use std::rc::Rc;

use syn::{Expr, FnArg, Generics, ImplItem, Item, ReturnType, Signature, TraitItem, Type};

use super::{Expected, Walker};
use crate::mutate::locals::Locals;
use crate::mutate::macros::{self, Position};
use crate::mutate::operators::{statements, values};
use crate::mutate::plain::PlainValues;
use crate::mutate::types::{Ty, last_name};
use crate::mutate::{
    Constant, ConstantItem, CopyObstacle, Function, Lead, LeftOutCause, MOST_FUNCTION_TOKENS, Marker, Operator,
    ScopeKind, Step, Switch,
};
use crate::syntax::{Attributes, Span};

/// The attributes that tie a static to its name or its address, so that no function can take its place.
const LINKAGE: [&str; 5] = ["no_mangle", "export_name", "link_section", "used", "global_allocator"];

/// The `impl` block or the trait that holds a function or a constant.
#[derive(Default)]
pub struct Parent {
    /// The name of the type or of the trait.
    name: Option<String>,
    /// The types that `Self` and `Self::Name` stand for.
    own_types: HashMap<String, Ty>,
    type_parameters: Vec<String>,
    /// Some bound names `Default`.
    default_bounds: bool,
    /// This is a trait, or an `impl` of a trait.
    is_trait: bool,
    /// The type that an `impl` block is for.
    self_type: Option<Span>,
    has_generics: bool,
}

/// The parts that a `const`, a `static` and an associated constant have in common.
struct ConstantSyntax<'a> {
    ident: &'a syn::Ident,
    ty: &'a Type,
    value: &'a Expr,
    /// The visibility for a function that takes the constant's place. It is `None` if no function could.
    visibility: Option<&'a syn::Visibility>,
    is_static: bool,
}

impl Walker<'_> {
    pub(super) fn item(&mut self, item: &Item) {
        if !matches!(
            item,
            Item::Fn(_)
                | Item::Const(_)
                | Item::Static(_)
                | Item::Impl(_)
                | Item::Trait(_)
                | Item::Mod(_)
                | Item::Macro(_)
        ) {
            return;
        }
        let span = Span::of(item);
        self.node(span, |walker, attributes| {
            walker.with(
                |here| here.parent = Rc::default(),
                |walker| match item {
                    Item::Fn(item) => walker.function(span, &item.sig, &item.block),
                    Item::Const(syn::ItemConst { ident, ty, expr: value, vis, .. }) => {
                        let syntax = ConstantSyntax { ident, ty, value, visibility: Some(vis), is_static: false };
                        walker.constant(span, attributes, &syntax);
                    }
                    Item::Static(syn::ItemStatic { ident, ty, expr: value, vis, mutability, .. }) => {
                        let visibility = matches!(mutability, syn::StaticMutability::None).then_some(vis);
                        walker.constant(
                            span,
                            attributes,
                            &ConstantSyntax { ident, ty, value, visibility, is_static: true },
                        );
                    }
                    Item::Impl(block) => walker.implementation(block, |walker| {
                        for member in &block.items {
                            walker.impl_item(member);
                        }
                    }),
                    Item::Trait(item) => walker.trait_definition(item),
                    Item::Mod(item) => walker.module(item),
                    Item::Macro(item) if item.ident.is_some() => walker.macro_definition(span, attributes, item),
                    Item::Macro(item) => walker.item_macro(&item.mac, Position::Item),
                    _ => {}
                },
            );
        });
    }

    fn module(&mut self, module: &syn::ItemMod) {
        let Some((braces, items)) = &module.content else { return };
        let inner = Attributes::inner(self.code, self.code.index_at(Span::from(braces.span.open()).end));
        if !inner.test_only {
            self.skips.note_attributes(Span::of(module), &inner);
            let name = module.ident.to_string();
            self.inside([&name, &name], Parent::default(), |walker| {
                for item in items {
                    walker.item(item);
                }
            });
        }
    }

    /// Enters an `impl` block, and calls `visit_members` there.
    pub(super) fn implementation(&mut self, block: &syn::ItemImpl, visit_members: impl FnOnce(&mut Self)) {
        let self_ty = Ty::of(&block.self_ty, self.code);
        let name = self_ty.name().map_or_else(|| self.code.one_line(Span::of(&block.self_ty), []), str::to_owned);
        let shown = match &block.trait_ {
            Some((path, _)) => format!("<{name} as {}>", last_name(path)),
            None => name.clone(),
        };
        let written_type = self.code.one_line(Span::of(&block.self_ty), []);
        let written = match &block.trait_ {
            Some((path, _)) => format!("<impl {} for {written_type}>", self.code.one_line(Span::of(path), [])),
            None => written_type,
        };
        let associated = block.items.iter().filter_map(|item| match item {
            ImplItem::Type(item) => Some((format!("Self::{}", item.ident), Ty::of(&item.ty, self.code))),
            _ => None,
        });
        let own_types = associated.chain([("Self".to_owned(), self_ty)]).collect();
        let parent = Parent {
            name: Some(name),
            own_types,
            is_trait: block.trait_.is_some(),
            self_type: Some(Span::of(&block.self_ty)),
            ..self.generics(&block.generics)
        };
        self.inside([&shown, &written], parent, visit_members);
    }

    pub(super) fn impl_item(&mut self, item: &ImplItem) {
        let span = Span::of(item);
        self.node(span, |walker, attributes| match item {
            ImplItem::Fn(item) => walker.function(span, &item.sig, &item.block),
            ImplItem::Const(syn::ImplItemConst { ident, ty, expr: value, vis, .. }) => {
                let visibility = (!walker.here.parent.is_trait).then_some(vis);
                walker.constant(span, attributes, &ConstantSyntax { ident, ty, value, visibility, is_static: false });
            }
            ImplItem::Macro(item) => walker.item_macro(&item.mac, Position::Impl),
            _ => {}
        });
    }

    fn trait_definition(&mut self, definition: &syn::ItemTrait) {
        let mut parent =
            Parent { name: Some(definition.ident.to_string()), is_trait: true, ..self.generics(&definition.generics) };
        parent.type_parameters.push("Self".to_owned());
        let name = definition.ident.to_string();
        self.inside([&name, &name], parent, |walker| {
            for item in &definition.items {
                let span = Span::of(item);
                walker.node(span, |walker, attributes| match item {
                    TraitItem::Fn(syn::TraitItemFn { sig, default: Some(body), .. }) => {
                        walker.function(span, sig, body)
                    }
                    TraitItem::Const(syn::TraitItemConst { ident, ty, default: Some((_, value)), .. }) => {
                        walker.constant(
                            span,
                            attributes,
                            &ConstantSyntax { ident, ty, value, visibility: None, is_static: false },
                        );
                    }
                    TraitItem::Macro(item) => walker.item_macro(&item.mac, Position::Impl),
                    _ => {}
                });
            }
        });
    }

    /// A [`Parent`] that has only these generic parameters, and no name.
    fn generics(&self, generics: &Generics) -> Parent {
        let bounds = [Span::of(generics), Span::of(&generics.where_clause)];
        Parent {
            type_parameters: generics.type_params().map(|parameter| parameter.ident.to_string()).collect(),
            default_bounds: bounds.iter().any(|&span| self.code.mentions(span, "Default")),
            has_generics: !generics.params.is_empty(),
            ..Parent::default()
        }
    }

    /// Calls `visit` inside a module, an `impl` block or a trait. `shown` is its name in reports, and `written` its
    /// name for cargo-mutants.
    fn inside(&mut self, [shown, written]: [&str; 2], parent: Parent, visit: impl FnOnce(&mut Self)) {
        let change = |here: &mut super::Context| {
            here.prefix = format!("{}{shown}::", here.prefix).into();
            here.written_prefix = format!("{}{written}::", here.written_prefix).into();
            here.parent = Rc::new(parent);
        };
        self.with(change, visit);
    }

    fn function(&mut self, span: Span, signature: &Signature, block: &syn::Block) {
        let code = self.code;
        if code.indexes(span).len() > MOST_FUNCTION_TOKENS {
            self.leave_out(span, LeftOutCause::LargeFunction);
            return;
        }
        let inner = Attributes::inner(code, code.index_at(Span::from(block.brace_token.span.open()).end));
        let body = Span::new(code.span(inner.end - 1).end, Span::from(block.brace_token.span.close()).start);
        let ident = code.text()[Span::from(signature.ident.span())].to_owned();
        let infers_result = code.mentions(Span::of(&signature.output), "impl");
        let holds_impl = block.stmts.iter().any(|statement| matches!(statement, syn::Stmt::Item(Item::Impl(_))));
        let function = Function {
            ident: ident.clone(),
            owner: self.here.parent.name.clone(),
            body,
            result: Span::of(&signature.output),
            const_keyword: signature.constness.map(|keyword| keyword.span.into()),
            copy_obstacle: if infers_result {
                Some(CopyObstacle::ReturnsImplTrait)
            } else {
                holds_impl.then_some(CopyObstacle::HoldsImplBlock)
            },
        };
        let start = Lead::Before(body.start);
        self.scope(
            &ident,
            span,
            ScopeKind::Function(function),
            Some((Marker::Statement(start), Vec::new())),
            |walker| {
                walker.here.locals = Rc::new(Locals::of(code, block));
                walker.here.infers_result = infers_result;
                walker.here.in_fmt = code.mentions(Span::of(signature), "Formatter");
                let owned = signature
                    .inputs
                    .iter()
                    .filter(|input| signature.constness.is_some() && walker.may_need_drop(input));
                walker.here.undroppable = owned.map(Span::of).collect();
                walker.here.plain_parameters =
                    signature.inputs.iter().filter(|input| !walker.may_need_drop(input)).map(Span::of).collect();
                walker.count_steps(
                    start,
                    if ident == "next" || ident == "next_back" { Step::Source } else { Step::Call },
                );
                walker.start_block(start, Span::from(signature.fn_token.span).to(span));
                let first = walker.catalog.mutants.len();
                walker.statements(&block.stmts, Expected::fixed_if(!infers_result));
                walker.replace_body(signature, block, first);
            },
        );
    }

    /// Whether a parameter may have a destructor.
    fn may_need_drop(&self, input: &FnArg) -> bool {
        let own = self.here.parent.own_types.get("Self");
        let ty = match input {
            FnArg::Receiver(receiver) if matches!(receiver.kind, syn::ReceiverKind::Reference(..)) => return false,
            FnArg::Receiver(_) => own.cloned(),
            FnArg::Typed(typed) => {
                let ty = Ty::of(&typed.ty, self.code);
                if ty.name() == Some("Self") { own.cloned() } else { Some(ty) }
            }
        };
        ty.is_none_or(|ty| !matches!(ty, Ty::Reference { .. }) && !self.types.is_copy(&ty, self.file))
    }

    /// Records the mutants that replace a function's whole body.
    /// The catalog's mutants from the index `first` on are those inside the body.
    fn replace_body(&mut self, signature: &Signature, block: &syn::Block, first: usize) {
        let (Some(head), Some(tail)) = (block.stmts.first(), block.stmts.last()) else { return };
        let span = Span::of(head).to(Span::of(tail));
        let ty = match &signature.output {
            ReturnType::Default => Ty::Tuple(Vec::new()),
            ReturnType::Type(_, ty) => Ty::of(ty, self.code),
        };
        let inside = &self.catalog.mutants[first..];
        let has_others = inside.iter().any(|mutant| mutant.noise.is_none());
        let receiver = signature.receiver();
        let borrows_self = receiver.is_some_and(|receiver| matches!(receiver.kind, syn::ReceiverKind::Reference(..)));

        let mut values = self.plain_values(signature, &ty);
        if !has_others && matches!(&ty, Ty::Opaque(name) if name.ends_with("Iterator")) {
            values.push("core::iter::empty()".to_owned());
        }
        // A builder's method can ignore its argument by returning `self`. Deleting an assignment does the same.
        let returns_self = ty.name() == Some("Self") || self.here.parent.own_types.get("Self") == Some(&ty);
        let is_builder = receiver.is_some() && !borrows_self && returns_self;
        if values.is_empty() && is_builder && !inside.iter().any(|mutant| mutant.operator == Operator::DeleteAssignment)
        {
            values.push("self".to_owned());
        }
        // Another mutant may already make the same edit: `true` for `false`, or the only statement deleted.
        let of_whole_body = inside.iter().filter(|mutant| mutant.span() == span);
        let existing: Vec<String> = of_whole_body.map(|mutant| mutant.replacement(self.code.text())).collect();
        values.retain(|value| {
            let plainly = if value == "()" { "" } else { value };
            self.code.text()[span] != **value && !existing.iter().any(|other| other.trim() == plainly)
        });

        let first_word = self.code.word(self.code.index_at(span.start));
        let diverges = ty == Ty::Never || macros::panics(first_word);
        // Constants may call a `const fn` that builds a value, and there a panic is a compile error.
        let may_be_evaluated = signature.constness.is_some() && !borrows_self;
        if values.is_empty() && !has_others && !diverges && !self.here.infers_result && !may_be_evaluated {
            self.record(statements::replace_body(Operator::BodyPanic, span, "panic!()"), Switch::Function);
        }
        for value in values {
            self.record(statements::replace_body(Operator::Body, span, &value), Switch::Function);
        }
    }

    /// Plain values of the type `ty`, which the function with this signature returns.
    fn plain_values(&self, signature: &Signature, ty: &Ty) -> Vec<String> {
        let parent = &self.here.parent;
        let own = self.generics(&signature.generics);
        let plain = PlainValues {
            types: self.types,
            file: self.file,
            own_types: &parent.own_types,
            type_parameters: &[&parent.type_parameters[..], &own.type_parameters].concat(),
            default_bounds: parent.default_bounds || own.default_bounds,
            is_const: signature.constness.is_some(),
            defines_default: signature.ident == "default",
        };
        plain.values(ty)
    }

    fn constant(&mut self, span: Span, attributes: &Attributes, syntax: &ConstantSyntax) {
        let code = self.code;
        let ident = Span::from(syntax.ident.span());
        let name = &code.text()[ident];
        let ty = Ty::of(syntax.ty, code);
        let value = self.bare_span(syntax.value);
        let replaceable = name != "_"
            && !self.here.lazy_statics
            && !self.here.in_macro_rules
            && !LINKAGE.iter().any(|word| code.mentions(span.to(ident), word));
        let item = syntax.visibility.filter(|_| replaceable).map(|visibility| ConstantItem {
            cfgs: attributes.cfgs.clone(),
            visibility: if matches!(visibility, syn::Visibility::Inherited) {
                Span::default()
            } else {
                Span::of(visibility)
            },
            is_static: syntax.is_static,
            self_type: self.here.parent.self_type,
            is_generic: self.here.parent.has_generics,
            is_copy: self
                .types
                .is_copy(self.here.parent.own_types.get(ty.name().unwrap_or_default()).unwrap_or(&ty), self.file),
        });
        let kind = if self.here.lazy_statics {
            ScopeKind::Fragment
        } else {
            ScopeKind::Constant(Constant {
                ident,
                owner: self.here.parent.name.clone(),
                ty: Span::of(syntax.ty),
                value,
                item,
                borrows: Vec::new(),
            })
        };
        self.scope(name, span, kind, Some((Marker::Statement(Lead::Around(value)), Vec::new())), |walker| {
            let first = walker.catalog.mutants.len();
            walker.enclosing.fix_type(value);
            walker.enclosing.end_temporaries_at(value);
            walker.expr(syntax.value);
            if walker.catalog.mutants.len() == first
                && let Some(candidate) = values::constant(code, &ty, syntax.value, value)
            {
                walker.record(candidate, Switch::Expression(value));
            }
        });
    }
}
