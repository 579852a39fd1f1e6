//! What the source alone tells about types, so that we propose few edits that do not compile.

use std::collections::{HashMap, HashSet};

use syn::visit::{self, Visit};
use syn::{Attribute, GenericArgument, Generics, PathArguments, Type, TypeParamBound};

use super::macros::{self, Contents, Position};
use crate::sources::FileId;
use crate::syntax::{Code, Span};

/// A type as it is written.
#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    Named {
        path: String,
        name: String,
        args: Vec<Ty>,
    },
    Reference {
        mutable: bool,
        to: Box<Ty>,
    },
    Slice,
    Array {
        element: Box<Ty>,
        length: String,
    },
    Tuple(Vec<Ty>),
    Pointer {
        mutable: bool,
    },
    /// `impl Trait`, with the name of its first trait.
    Opaque(String),
    Never,
    Unknown,
}

impl Ty {
    pub fn of(ty: &Type, code: &Code) -> Self {
        let boxed = |ty| Box::new(Self::of(ty, code));
        match ty {
            Type::Path(ty) if ty.qself.is_none() => {
                let Some(last) = ty.path.segments.last() else { return Self::Unknown };
                let name = Span::from(last.ident.span());
                let args = match &last.arguments {
                    PathArguments::AngleBracketed(list) => (list.args.iter())
                        .filter_map(
                            |arg| if let GenericArgument::Type(ty) = arg { Some(Self::of(ty, code)) } else { None },
                        )
                        .collect(),
                    _ => Vec::new(),
                };
                Self::Named { path: code.one_line(Span::of(ty).to(name), []), name: code.text()[name].to_owned(), args }
            }
            Type::Reference(ty) => Self::Reference { mutable: ty.mutability.is_some(), to: boxed(&ty.elem) },
            Type::Slice(_) => Self::Slice,
            Type::Array(ty) => Self::Array { element: boxed(&ty.elem), length: code.one_line(Span::of(&ty.len), []) },
            Type::Tuple(ty) => Self::Tuple(ty.elems.iter().map(|ty| Self::of(ty, code)).collect()),
            Type::Ptr(ty) => Self::Pointer { mutable: matches!(ty.mutability, syn::PointerMutability::Mut(_)) },
            Type::ImplTrait(ty) => match ty.bounds.first() {
                Some(TypeParamBound::Trait(bound)) => Self::Opaque(last_name(&bound.path)),
                _ => Self::Opaque(String::new()),
            },
            Type::Paren(ty) => Self::of(&ty.elem, code),
            Type::Never(_) => Self::Never,
            _ => Self::Unknown,
        }
    }

    pub fn name(&self) -> Option<&str> {
        if let Self::Named { name, .. } = self { Some(name) } else { None }
    }
}

pub fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

pub fn is_integer(name: &str) -> bool {
    name.strip_prefix(['i', 'u']).is_some_and(|width| matches!(width, "8" | "16" | "32" | "64" | "128" | "size"))
}

pub fn is_float(name: &str) -> bool {
    matches!(name, "f32" | "f64")
}

#[derive(Debug, Default)]
pub struct Definition {
    pub parameters: Vec<String>,
    pub unit_variants: Vec<String>,
    pub alias_of: Option<Ty>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Implemented {
    /// Only where its type parameters meet some bounds.
    WithBounds,
    Always,
}

/// Types are known by their bare names. Where a name is defined twice, the file that asks decides.
#[derive(Debug, Default)]
pub struct Types {
    definitions: HashMap<String, Vec<(FileId, Definition)>>,
    /// By trait and type; `&T` is a type of its own.
    impls: HashMap<(String, String), Vec<(FileId, Implemented)>>,
    diverging_functions: HashSet<String>,
    /// The names of the workspace's functions whose results may have a destructor.
    owning_functions: HashSet<String>,
    /// The names of the macros whose arguments may make a value with a destructor.
    pub macros_given_owners: HashSet<String>,
}

impl Types {
    pub fn learn(&mut self, file: FileId, code: &Code, syntax: &syn::File) {
        Learner { types: self, file, code }.visit_file(syntax);
    }

    /// Goes by tokens, and so also sees into macros and into packages that are not mutated.
    pub fn learn_results(&mut self, code: &Code) {
        for (at, _) in code.idents(code.whole()).filter(|&(_, word)| word == "fn") {
            let end = code.next_of(at, &["{", ";", "where"]);
            let Some(arrow) = (at..end).rfind(|&at| code.word(at) == ">" && code.word_before(at, 1) == "-") else {
                continue;
            };
            let is_plain = |at: usize| {
                let word = code.word(at);
                !word.starts_with(char::is_alphabetic)
                    || is_integer(word)
                    || is_float(word)
                    || matches!(word, "bool" | "char" | "Option")
            };
            // Whatever follows a `&` is only borrowed.
            if !(arrow + 1..end).take_while(|&at| code.word(at) != "&").all(is_plain) {
                self.owning_functions.insert(code.word(at + 1).to_owned());
            }
        }
    }

    pub fn may_return_owner(&self, function: &str) -> bool {
        self.owning_functions.contains(function)
    }

    pub fn definitions(&self, name: &str, from: FileId) -> Vec<&Definition> {
        let all = self.definitions.get(name).map_or(&[][..], Vec::as_slice);
        let local = all.iter().any(|&(file, _)| file == from);
        all.iter().filter(|&&(file, _)| !local || file == from).map(|(_, definition)| definition).collect()
    }

    pub fn implements(&self, name: &str, trait_name: &str, from: FileId) -> Option<Implemented> {
        let impls = self.impls.get(&(trait_name.to_owned(), name.to_owned()))?;
        let defined = self.definitions.get(name.trim_start_matches('&')).map_or(0, Vec::len);
        let relevant = impls.iter().filter(|&&(file, _)| file == from || impls.len() >= defined);
        relevant.map(|&(_, implemented)| implemented).min()
    }

    pub fn is_copy(&self, ty: &Ty, from: FileId) -> bool {
        match ty {
            Ty::Named { name, args, .. } => {
                let known = is_integer(name)
                    || is_float(name)
                    || matches!(name.as_str(), "bool" | "char" | "Option" | "Duration");
                (known || self.implements(name, "Copy", from).is_some())
                    && args.iter().all(|arg| self.is_copy(arg, from))
            }
            Ty::Reference { mutable, .. } => !mutable,
            Ty::Array { element, .. } => self.is_copy(element, from),
            Ty::Tuple(parts) => parts.iter().all(|part| self.is_copy(part, from)),
            Ty::Pointer { .. } | Ty::Never => true,
            Ty::Slice | Ty::Opaque(_) | Ty::Unknown => false,
        }
    }

    pub fn diverges(&self, function: &str) -> bool {
        matches!(
            function,
            "exit" | "abort" | "unreachable_unchecked" | "resume_unwind" | "panic_any" | "handle_alloc_error"
        ) || self.diverging_functions.contains(function)
    }
}

struct Learner<'a> {
    types: &'a mut Types,
    file: FileId,
    code: &'a Code,
}

impl Learner<'_> {
    fn define(&mut self, name: &syn::Ident, attrs: &[Attribute], generics: &Generics, definition: Definition) {
        let parameters: Vec<String> = generics.type_params().map(|parameter| parameter.ident.to_string()).collect();
        let implemented = if parameters.is_empty() { Implemented::Always } else { Implemented::WithBounds };
        for derive in attrs.iter().filter(|attr| attr.path().is_ident("derive")) {
            for (_, trait_name) in self.code.idents(Span::of(derive)) {
                self.implement(trait_name, name.to_string(), implemented);
            }
        }
        self.types
            .definitions
            .entry(name.to_string())
            .or_default()
            .push((self.file, Definition { parameters, ..definition }));
    }

    fn implement(&mut self, trait_name: &str, name: String, implemented: Implemented) {
        if matches!(trait_name, "Default" | "Copy") {
            self.types.impls.entry((trait_name.to_owned(), name)).or_default().push((self.file, implemented));
        }
    }
}

impl Visit<'_> for Learner<'_> {
    fn visit_item_struct(&mut self, item: &syn::ItemStruct) {
        self.define(&item.ident, &item.attrs, &item.generics, Definition::default());
    }

    fn visit_item_enum(&mut self, item: &syn::ItemEnum) {
        let always_there = |variant: &&syn::Variant| !variant.attrs.iter().any(|attr| attr.path().is_ident("cfg"));
        let units =
            item.variants.iter().filter(|variant| matches!(variant.fields, syn::Fields::Unit)).filter(always_there);
        let unit_variants = units.map(|variant| variant.ident.to_string()).collect();
        self.define(&item.ident, &item.attrs, &item.generics, Definition { unit_variants, ..Definition::default() });
    }

    fn visit_item_type(&mut self, item: &syn::ItemType) {
        let alias_of = Some(Ty::of(&item.ty, self.code));
        self.define(&item.ident, &[], &item.generics, Definition { alias_of, ..Definition::default() });
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        let name = match Ty::of(&item.self_ty, self.code) {
            Ty::Reference { mutable: false, to } => to.name().map(|name| format!("&{name}")),
            ty => ty.name().map(str::to_owned),
        };
        if let (Some((path, _)), Some(name)) = (&item.trait_, name) {
            let bounded =
                item.generics.where_clause.is_some() || item.generics.type_params().any(|it| !it.bounds.is_empty());
            self.implement(&last_name(path), name, if bounded { Implemented::WithBounds } else { Implemented::Always });
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_signature(&mut self, signature: &syn::Signature) {
        if matches!(&signature.output, syn::ReturnType::Type(_, ty) if matches!(**ty, Type::Never(_))) {
            self.types.diverging_functions.insert(signature.ident.to_string());
        }
    }

    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        if let Contents::Statements(statements) = macros::code(macros::tokens(&item.mac), Position::Item) {
            statements.iter().for_each(|statement| self.visit_stmt(statement));
        }
    }
}
