//! Items: functions, constants, and what holds them.

use std::collections::HashMap;
use std::rc::Rc;

use syn::{Expr, FnArg, Generics, ImplItem, Item, ReturnType, Signature, TraitItem, Type};

use super::Walker;
use crate::mutate::locals::Locals;
use crate::mutate::macros::Position;
use crate::mutate::operators::{statements, values};
use crate::mutate::plain::Plain;
use crate::mutate::types::{Ty, last_name};
use crate::mutate::{Constant, ConstantItem, CopyObstacle, Function, Lead, Marker, Operator, ScopeKind, Step, Switch};
use crate::syntax::{Attributes, Span};

/// Attributes that tie a static to its name.
const LINKAGE: [&str; 5] = ["no_mangle", "export_name", "link_section", "used", "global_allocator"];

/// The `impl` or trait that a function is in.
#[derive(Default)]
pub struct Owner {
    name: Option<String>,
    /// What `Self` and `Self::Name` stand for.
    own_types: HashMap<String, Ty>,
    type_parameters: Vec<String>,
    default_bounds: bool,
    is_trait: bool,
}

struct ConstantSyntax<'a> {
    ident: &'a syn::Ident,
    ty: &'a Type,
    value: &'a Expr,
    /// `None` where no function could take its place.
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
                |here| here.owner = Rc::default(),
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
                    Item::Impl(block) => {
                        walker.implementation(block, |walker| block.items.iter().for_each(|it| walker.impl_item(it)))
                    }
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
            self.owned_by([&name, &name], Owner::default(), |walker| items.iter().for_each(|item| walker.item(item)));
        }
    }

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
        let owner = Owner {
            name: Some(name),
            own_types,
            is_trait: block.trait_.is_some(),
            ..self.generic_owner(&block.generics)
        };
        self.owned_by([&shown, &written], owner, visit_members);
    }

    pub(super) fn impl_item(&mut self, item: &ImplItem) {
        let span = Span::of(item);
        self.node(span, |walker, attributes| match item {
            ImplItem::Fn(item) => walker.function(span, &item.sig, &item.block),
            ImplItem::Const(syn::ImplItemConst { ident, ty, expr: value, vis, .. }) => {
                let visibility = (!walker.here.owner.is_trait).then_some(vis);
                walker.constant(span, attributes, &ConstantSyntax { ident, ty, value, visibility, is_static: false });
            }
            ImplItem::Macro(item) => walker.item_macro(&item.mac, Position::Impl),
            _ => {}
        });
    }

    fn trait_definition(&mut self, definition: &syn::ItemTrait) {
        let mut owner = Owner {
            name: Some(definition.ident.to_string()),
            is_trait: true,
            ..self.generic_owner(&definition.generics)
        };
        owner.type_parameters.push("Self".to_owned());
        let name = definition.ident.to_string();
        self.owned_by([&name, &name], owner, |walker| {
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

    fn generic_owner(&self, generics: &Generics) -> Owner {
        let bounds = [Span::of(generics), Span::of(&generics.where_clause)];
        Owner {
            type_parameters: generics.type_params().map(|parameter| parameter.ident.to_string()).collect(),
            default_bounds: bounds.iter().any(|&span| self.code.mentions(span, "Default")),
            ..Owner::default()
        }
    }

    /// The names are the owner's in our reports, and in those of cargo-mutants.
    fn owned_by(&mut self, [shown, written]: [&str; 2], owner: Owner, visit: impl FnOnce(&mut Self)) {
        let change = |here: &mut super::Context| {
            here.prefix = format!("{}{shown}::", here.prefix).into();
            here.written_prefix = format!("{}{written}::", here.written_prefix).into();
            here.owner = Rc::new(owner);
        };
        self.with(change, visit);
    }

    fn function(&mut self, span: Span, signature: &Signature, block: &syn::Block) {
        let code = self.code;
        let inner = Attributes::inner(code, code.index_at(Span::from(block.brace_token.span.open()).end));
        let body = Span::new(code.span(inner.end - 1).end, Span::from(block.brace_token.span.close()).start);
        let ident = code.text()[Span::from(signature.ident.span())].to_owned();
        let infers_result = code.mentions(Span::of(&signature.output), "impl");
        let holds_impl = block.stmts.iter().any(|statement| matches!(statement, syn::Stmt::Item(Item::Impl(_))));
        let function = Function {
            ident: ident.clone(),
            owner: self.here.owner.name.clone(),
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
                walker.statements(&block.stmts, !infers_result, false);
                walker.replace_body(signature, block, first);
            },
        );
    }

    fn may_need_drop(&self, input: &FnArg) -> bool {
        let own = self.here.owner.own_types.get("Self");
        let ty = match input {
            FnArg::Receiver(receiver) if matches!(receiver.kind, syn::ReceiverKind::Reference(..)) => return false,
            FnArg::Receiver(_) => own.cloned(),
            FnArg::Typed(typed) => Some(Ty::of(&typed.ty, self.code))
                .and_then(|ty| if ty.name() == Some("Self") { own.cloned() } else { Some(ty) }),
        };
        ty.is_none_or(|ty| !matches!(ty, Ty::Reference { .. }) && !self.types.is_copy(&ty, self.file))
    }

    /// The mutants from `first` on are those inside the body.
    fn replace_body(&mut self, signature: &Signature, block: &syn::Block, first: usize) {
        let (Some(head), Some(tail)) = (block.stmts.first(), block.stmts.last()) else { return };
        let span = Span::of(head).to(Span::of(tail));
        let ty = match &signature.output {
            ReturnType::Default => Ty::Tuple(Vec::new()),
            ReturnType::Type(_, ty) => Ty::of(ty, self.code),
        };
        let (owner, own) = (Rc::clone(&self.here.owner), self.generic_owner(&signature.generics));
        let plain = Plain {
            types: self.types,
            file: self.file,
            own_types: &owner.own_types,
            type_parameters: &[&owner.type_parameters[..], &own.type_parameters].concat(),
            default_bounds: owner.default_bounds || own.default_bounds,
            is_const: signature.constness.is_some(),
            defines_default: signature.ident == "default",
        };
        let inside = &self.catalog.mutants[first..];
        let has_others = inside.iter().any(|mutant| mutant.noise.is_none());
        // Another mutant may already be this one: `true` for `false`, or the only statement deleted.
        let whole: Vec<String> = inside
            .iter()
            .filter(|mutant| mutant.span() == span)
            .map(|mutant| mutant.replacement(self.code.text()))
            .collect();
        let is_new = |value: &String| {
            let plainly = if value == "()" { "" } else { value };
            self.code.text()[span] != **value && !whole.iter().any(|other| other.trim() == plainly)
        };
        let mut values = plain.values(&ty);
        if !has_others && matches!(&ty, Ty::Opaque(name) if name.ends_with("Iterator")) {
            values.push("core::iter::empty()".to_owned());
        }
        let receiver = signature.receiver().map(|receiver| matches!(receiver.kind, syn::ReceiverKind::Reference(..)));
        let (borrows_self, takes_self) = (receiver == Some(true), receiver == Some(false));
        let deletes_assignment = inside.iter().any(|mutant| mutant.operator == Operator::DeleteAssignment);
        // A builder that ignores its argument.
        if values.is_empty()
            && takes_self
            && !deletes_assignment
            && (ty.name() == Some("Self") || owner.own_types.get("Self") == Some(&ty))
        {
            values.push("self".to_owned());
        }
        values.retain(is_new);
        let diverges = ty == Ty::Never
            || ["panic", "unreachable", "todo", "unimplemented"]
                .contains(&self.code.word(self.code.index_at(span.start)));
        // In a constructor that constants call, a panic is a compile error.
        let may_be_evaluated = plain.is_const && !borrows_self;
        if values.is_empty() && !has_others && !diverges && !self.here.infers_result && !may_be_evaluated {
            self.record(statements::replace_body(Operator::BodyPanic, span, "panic!()"), Switch::Function);
        }
        for value in values {
            self.record(statements::replace_body(Operator::Body, span, &value), Switch::Function);
        }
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
            is_copy: self
                .types
                .is_copy(self.here.owner.own_types.get(ty.name().unwrap_or_default()).unwrap_or(&ty), self.file),
        });
        let kind = if self.here.lazy_statics {
            ScopeKind::Fragment
        } else {
            ScopeKind::Constant(Constant {
                ident,
                owner: self.here.owner.name.clone(),
                ty: Span::of(syntax.ty),
                value,
                item,
            })
        };
        self.scope(name, span, kind, Some((Marker::Statement(Lead::Around(value)), Vec::new())), |walker| {
            let first = walker.catalog.mutants.len();
            walker.surroundings.seal(value);
            walker.surroundings.end_temporaries_at(value);
            walker.expr(syntax.value);
            if walker.catalog.mutants.len() == first
                && let Some(candidate) = values::constant(code, &ty, syntax.value, value)
            {
                walker.record(candidate, Switch::Expression(value));
            }
        });
    }
}
