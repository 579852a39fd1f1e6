//! Guesses from the source alone what types and functions can do.
//!
//! Most guesses only serve to propose few edits that do not compile, and the compiler corrects a wrong one. The guesses
//! about destructors are not checked: see [`PLAIN_RESULTS`].

use std::collections::{HashMap, HashSet};

use syn::visit::{self, Visit};
use syn::{Attribute, GenericArgument, Generics, PathArguments, Type, TypeParamBound};

use super::macros::{self, Contents, Position};
use crate::sources::{FileId, Role, Sources};
use crate::syntax::{Code, Kind, Span, parse};

/// Functions and methods of the standard library whose results have no destructor of their own.
///
/// Any call with one of these names is taken for such a one, unless the workspace defines a function of that name
/// which returns something else. If a dependency's `iter` returns a guard, a switch may drop that guard too soon.
const PLAIN_RESULTS: [&str; 29] = [
    "Some",
    "abs",
    "as_bytes",
    "as_deref",
    "as_mut",
    "as_mut_ptr",
    "as_ptr",
    "as_ref",
    "as_secs",
    "as_slice",
    "as_str",
    "bytes",
    "chars",
    "contains",
    "count",
    "ends_with",
    "enumerate",
    "filter",
    "first",
    "iter",
    "last",
    "len",
    "map",
    "max",
    "min",
    "pow",
    "rev",
    "starts_with",
    "zip",
];
/// The starts of the names of more such functions.
const PLAIN_RESULT_PREFIXES: [&str; 5] = ["is_", "trim", "wrapping_", "checked_", "saturating_"];

/// A type as it is written, reduced to what the operators need.
#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    Named {
        /// The path as it is written, without the type arguments.
        path: String,
        /// The last segment of the path.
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
    /// An `impl Trait`, with the name of its first trait.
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

/// The last segment of a path, such as `new` in `Vec::new`.
pub fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

pub fn is_integer(name: &str) -> bool {
    name.strip_prefix(['i', 'u']).is_some_and(|width| matches!(width, "8" | "16" | "32" | "64" | "128" | "size"))
}

pub fn is_float(name: &str) -> bool {
    matches!(name, "f32" | "f64")
}

/// What is known of a struct, an enum or a type alias of the workspace.
#[derive(Debug, Default)]
pub struct Definition {
    /// The names of its type parameters.
    pub parameters: Vec<String>,
    /// The variants of an enum that have no fields and exist in every build.
    pub unit_variants: Vec<String>,
    pub alias_of: Option<Ty>,
}

/// When a type implements a trait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Implemented {
    /// The type has the trait only if its type parameters meet some bounds.
    WithBounds,
    Always,
}

/// What is known of the workspace's types, functions and macros, each by its bare name.
///
/// An *owner* here is a value that may have a destructor, such as a lock's guard.
#[derive(Debug, Default)]
pub struct Types {
    definitions: HashMap<String, Vec<(FileId, Definition)>>,
    /// The implementations of `Default` and `Copy`, by the names of the trait and the type. `&T` is a type of its own.
    impls: HashMap<(String, String), Vec<(FileId, Implemented)>>,
    /// The names of the functions that return `!`.
    diverging_functions: HashSet<String>,
    /// The names of the functions that may return an owner.
    owning_functions: HashSet<String>,
    /// The names of the `macro_rules!` whose arguments may make an owner.
    macros_given_owners: HashSet<String>,
}

impl Types {
    /// Reads all the files of a workspace. Call it inside [`crate::syntax::with_deep_stack`].
    pub fn of(sources: &Sources) -> Self {
        let mut types = Self::default();
        for (_, file) in sources.iter() {
            types.learn_results(&file.code);
        }
        types.learn_macro_arguments(sources);
        for (id, file) in sources.iter().filter(|(_, file)| file.role == Role::Product) {
            if let Ok(parsed) = parse(&file.code, file.edition) {
                Learner { types: &mut types, file: id, code: &file.code }.visit_file(&parsed.file);
            }
        }
        types
    }

    /// Finds the functions of a file that may return an owner. This reads tokens, and so also sees into macros.
    fn learn_results(&mut self, code: &Code) {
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

    /// Finds the workspace's `macro_rules!` whose arguments, in some call, may make an owner.
    /// [`Self::learn_results`] must have seen every file first.
    fn learn_macro_arguments(&mut self, sources: &Sources) {
        let files = || sources.iter().map(|(_, file)| &file.code);
        let mut undecided = HashSet::new();
        for code in files() {
            let definitions = code.idents(code.whole()).filter(|&(_, word)| word == "macro_rules");
            undecided.extend(definitions.map(|(at, _)| code.word(at + 2)));
        }
        for code in files() {
            for open in code.indexes(code.whole()).filter(|&open| code.opens_macro(open)) {
                let name = code.word_before(open, 2);
                if undecided.contains(name) && (open + 1..code.skip(open)).any(|at| self.may_call_for_owner(code, at)) {
                    undecided.remove(name);
                    self.macros_given_owners.insert(name.to_owned());
                }
            }
        }
    }

    /// Whether the variables of the `macro_rules!` with this name may stand for code that makes an owner.
    pub fn is_given_owners(&self, macro_name: &str) -> bool {
        self.macros_given_owners.contains(macro_name)
    }

    /// Whether some call in `span` may make an owner that is then used by reference, as in `lock().len()`.
    /// Such a temporary lives to the end of its statement.
    pub fn may_borrow_temporary(&self, code: &Code, span: Span) -> bool {
        let borrows_operands = code.indexes(span).any(|at| matches!(code.word(at), "*" | "&" | "=" | "<" | ">" | "!"));
        code.indexes(span).any(|at| {
            self.may_call_for_owner(code, at)
                && (borrows_operands || matches!(code.word(code.skip(at)), "." | "[" | "?"))
        })
    }

    /// Whether the token is the bracket of a call, a macro or a struct literal whose result may be an owner.
    fn may_call_for_owner(&self, code: &Code, at: usize) -> bool {
        let callee = code.word_before(at, 1);
        let is_call = matches!(code.word(at), "(" | "{")
            && (code.kind(at - 1) == Some(Kind::Ident) || matches!(callee, ">" | "!" | ")"));
        let is_plain =
            || PLAIN_RESULTS.contains(&callee) || PLAIN_RESULT_PREFIXES.iter().any(|prefix| callee.starts_with(prefix));
        is_call && (!is_plain() || self.owning_functions.contains(callee))
    }

    /// The definitions that `name` may mean in the file `from`. If that file defines the name itself, only its own
    /// count.
    pub fn definitions(&self, name: &str, from: FileId) -> Vec<&Definition> {
        let all = self.definitions.get(name).map_or(&[][..], Vec::as_slice);
        let local = all.iter().any(|&(file, _)| file == from);
        all.iter().filter(|&&(file, _)| !local || file == from).map(|(_, definition)| definition).collect()
    }

    /// Whether the type that `name` means in the file `from` implements a trait.
    ///
    /// If several types have that name, an `impl` in another file counts only if there are enough for all of them.
    pub fn implements(&self, name: &str, trait_name: &str, from: FileId) -> Option<Implemented> {
        let impls = self.impls.get(&(trait_name.to_owned(), name.to_owned()))?;
        let defined = self.definitions.get(name.trim_start_matches('&')).map_or(0, Vec::len);
        let relevant = impls.iter().filter(|&&(file, _)| file == from || impls.len() >= defined);
        relevant.map(|&(_, implemented)| implemented).min()
    }

    /// Whether a type, as written in the file `from`, is known to be `Copy`.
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

    /// Whether a function of this name never returns.
    pub fn diverges(&self, function: &str) -> bool {
        matches!(
            function,
            "exit" | "abort" | "unreachable_unchecked" | "resume_unwind" | "panic_any" | "handle_alloc_error"
        ) || self.diverging_functions.contains(function)
    }
}

/// Adds the definitions of one file to the [`Types`].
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
            let bounded = item.generics.where_clause.is_some()
                || item.generics.type_params().any(|parameter| !parameter.bounds.is_empty());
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
            for statement in &statements {
                self.visit_stmt(statement);
            }
        }
    }
}
