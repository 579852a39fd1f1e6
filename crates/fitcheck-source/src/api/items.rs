//! Gathers a crate's types and functions, file by file.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use syn::{Generics, ImplItem, Item, Signature, TraitItem, UseTree, Visibility};

use super::fill::text;
use super::names::{Import, joined};
use super::{Access, Names, Path, Place, Space};
use crate::sources::FileId;
use crate::syntax::{Attributes, Code, Kind, Span, words};

/// The items of one crate, outside its test code.
///
/// They hold syntax from files that were parsed earlier. The spans in that syntax are no longer valid, and must not be
/// read.
#[derive(Default)]
pub struct Items {
    pub names: Names,
    pub types: Vec<TypeItem>,
    pub functions: Vec<FunctionItem>,
    pub impls: Vec<Rc<ImplHead>>,
    pub main: Vec<(FileId, Span)>,
    /// The last names of the types and functions that are deprecated.
    pub deprecated: HashSet<String>,
    /// The name of each type alias, with the type that it stands for.
    aliases: Vec<(String, String)>,
    /// For some generic types, by their last names, the arguments that the crate's tests give them.
    pub arguments_in_tests: HashMap<String, Vec<String>>,
}

/// A struct or an enum.
pub struct TypeItem {
    pub place: Place,
    pub path: Path,
    pub generics: Generics,
    pub derives: Vec<String>,
    /// The variants of an enum. A struct has one variant, without a name.
    pub variants: Vec<Variant>,
}

pub struct Variant {
    pub name: Option<String>,
    pub cfgs: String,
    pub fields: syn::Fields,
    /// The variant cannot be built reliably: other crates may not build it, or its fields differ between builds.
    pub is_open: bool,
}

pub struct FunctionItem {
    pub place: Place,
    pub span: Span,
    pub access: Access,
    pub signature: Signature,
    pub container: Container,
    pub docs: String,
    /// The function may ask a formatter for an option, such as the width.
    pub reads_format_options: bool,
}

/// What holds a function.
pub enum Container {
    None,
    Impl(Rc<ImplHead>),
    /// The function is a default method of this trait.
    Trait(Path),
}

/// An `impl` block, without its functions.
pub struct ImplHead {
    pub place: Place,
    pub generics: Generics,
    pub self_type: syn::Type,
    pub of_trait: Option<syn::Path>,
    pub associated_types: Vec<(String, syn::Type)>,
}

pub fn access(visibility: &Visibility) -> Access {
    match visibility {
        Visibility::Public(_) => Access::Public,
        Visibility::Restricted(within) if within.path.is_ident("crate") => Access::Crate,
        _ => Access::Module,
    }
}

/// The attributes and doc comments before an item, and the place for items that refer to it.
struct Preamble<'a> {
    code: &'a Code,
    span: Span,
    place: Place,
}

impl<'a> Preamble<'a> {
    /// Reads what stands before `item`. Returns `None` if the item is test code.
    fn of(code: &'a Code, item: Span, outer: &Place) -> Option<Self> {
        let attributes = Attributes::outer(code, code.index_at(item.start));
        let cfgs = attributes.cfgs.iter().fold(outer.cfgs.clone(), |all, &cfg| all + &code.one_line(cfg, []));
        let span = Span::new(item.start, code.span(attributes.end).start);
        (!attributes.test_only).then(|| Self { code, span, place: Place { cfgs, ..outer.clone() } })
    }

    /// From where the item is meant to be used. An item with `#[doc(hidden)]` is not meant for other crates.
    fn access(&self, visibility: &Visibility) -> Access {
        access(visibility).min(if self.code.mentions(self.span, "hidden") { Access::Crate } else { Access::Public })
    }

    fn docs(&self) -> String {
        let comments = self.code.indexes(self.span).filter(|&at| self.code.kind(at) == Some(Kind::DocComment));
        let words = comments.flat_map(|at| self.code.word(at).trim_start_matches('/').split_whitespace());
        words.collect::<Vec<_>>().join(" ").to_lowercase()
    }
}

impl Items {
    pub fn collect(&mut self, code: &Code, items: &[Item], place: &Place) {
        for item in items {
            if let Some(preamble) = Preamble::of(code, Span::of(item), place) {
                self.item(item, &preamble);
            }
        }
    }

    /// See [`super::Api::unordered_types`].
    pub fn unordered_types(&self) -> HashSet<String> {
        let of_type = |item: &TypeItem| {
            let fields: String = item.variants.iter().map(|variant| text(&variant.fields) + " ").collect();
            (item.path[item.path.len() - 1].clone(), fields)
        };
        let definitions: Vec<(String, String)> = self.types.iter().map(of_type).chain(self.aliases.clone()).collect();
        let mut unordered = HashSet::new();
        loop {
            let known = unordered.len();
            for (name, definition) in &definitions {
                let is_hashed = |word: &str| word.ends_with("HashMap") || word.ends_with("HashSet");
                if words(definition).any(|word| is_hashed(word) || unordered.contains(word)) {
                    unordered.insert(name.clone());
                }
            }
            if unordered.len() == known {
                return unordered;
            }
        }
    }

    fn item(&mut self, item: &Item, preamble: &Preamble) {
        let Preamble { code, place, .. } = preamble;
        if let Item::Struct(syn::ItemStruct { ident, .. }) | Item::Enum(syn::ItemEnum { ident, .. }) = item
            && code.mentions(Span::of(item), "deprecated")
        {
            self.deprecated.insert(ident.to_string());
        }
        let mut declare = |ident: &syn::Ident, space, visibility| {
            let path = joined(&place.module, &ident.to_string());
            self.names.declare(path.clone(), space, preamble.access(visibility));
            path
        };
        match item {
            Item::Fn(item) if item.sig.ident == "main" && place.module.is_empty() => {
                self.main.push((place.file, item.sig.ident.span().into()));
            }
            Item::Fn(item) => {
                declare(&item.sig.ident, Space::Values, &item.vis);
                self.function(preamble, &item.sig, &item.block, preamble.access(&item.vis), Container::None);
            }
            Item::Mod(item) => {
                let module = declare(&item.ident, Space::Types, &item.vis);
                if let Some((braces, items)) = &item.content {
                    let at = Span::from(braces.span.close()).start;
                    self.collect(code, items, &Place { file: place.file, at, module, cfgs: String::new() });
                }
            }
            Item::Struct(item) => {
                let path = declare(&item.ident, Space::Types, &item.vis);
                let is_open =
                    code.mentions(preamble.span, "non_exhaustive") || code.mentions(Span::of(&item.fields), "cfg");
                let only = Variant { name: None, cfgs: String::new(), fields: item.fields.clone(), is_open };
                self.define(preamble, path, &item.generics, vec![only]);
            }
            Item::Enum(item) => {
                let path = declare(&item.ident, Space::Types, &item.vis);
                let variant = |variant: &syn::Variant| {
                    let own = Preamble::of(code, Span::of(variant), place)?;
                    let is_open = ["non_exhaustive", "hidden"].iter().any(|word| code.mentions(own.span, word));
                    let name = Some(variant.ident.to_string());
                    Some(Variant { name, cfgs: own.place.cfgs, fields: variant.fields.clone(), is_open })
                };
                self.define(preamble, path, &item.generics, item.variants.iter().filter_map(variant).collect());
            }
            Item::Type(item) => {
                declare(&item.ident, Space::Types, &item.vis);
                self.aliases.push((item.ident.to_string(), text(&item.ty)));
            }
            Item::Trait(item) => {
                let path = declare(&item.ident, Space::Types, &item.vis);
                for member in &item.items {
                    if let TraitItem::Fn(syn::TraitItemFn { sig, default: Some(body), .. }) = member
                        && let Some(own) = Preamble::of(code, Span::of(member), place)
                    {
                        self.function(&own, sig, body, Access::Public, Container::Trait(path.clone()));
                    }
                }
            }
            Item::Impl(item) => self.implementation(item, preamble),
            Item::Use(item) => self.imports(&item.tree, Vec::new(), preamble.access(&item.vis), &place.module),
            _ => {}
        }
    }

    fn define(&mut self, preamble: &Preamble, path: Path, generics: &Generics, variants: Vec<Variant>) {
        let code = preamble.code;
        let lists = code.idents(preamble.span).filter(|&(at, word)| word == "derive" && code.word_before(at, 1) == "[");
        let derives =
            lists.flat_map(|(at, _)| (at + 1..code.skip(at + 1)).map(|at| code.word(at).to_owned())).collect();
        self.types.push(TypeItem {
            place: preamble.place.clone(),
            path,
            generics: generics.clone(),
            derives,
            variants,
        });
    }

    fn implementation(&mut self, block: &syn::ItemImpl, preamble: &Preamble) {
        let associated = |item: &ImplItem| match item {
            ImplItem::Type(item) => Some((item.ident.to_string(), item.ty.clone())),
            _ => None,
        };
        let head = Rc::new(ImplHead {
            place: preamble.place.clone(),
            generics: block.generics.clone(),
            self_type: (*block.self_ty).clone(),
            of_trait: block.trait_.as_ref().map(|(path, _)| path.clone()),
            associated_types: block.items.iter().filter_map(associated).collect(),
        });
        for member in &block.items {
            if let ImplItem::Fn(function) = member
                && let Some(own) = Preamble::of(preamble.code, Span::of(member), &preamble.place)
            {
                let access = if head.of_trait.is_some() { Access::Public } else { own.access(&function.vis) };
                self.function(&own, &function.sig, &function.block, access, Container::Impl(Rc::clone(&head)));
            }
        }
        self.impls.push(head);
    }

    fn function(
        &mut self,
        preamble: &Preamble,
        signature: &Signature,
        body: &syn::Block,
        access: Access,
        container: Container,
    ) {
        if preamble.code.mentions(preamble.span, "deprecated") {
            self.deprecated.insert(signature.ident.to_string());
        }
        let span = Span::from(signature.ident.span()).to(body.brace_token.span.close().into());
        let options = ["width", "precision", "alternate", "pad", "align", "fill"];
        self.functions.push(FunctionItem {
            place: preamble.place.clone(),
            span,
            access,
            signature: signature.clone(),
            container,
            docs: preamble.docs(),
            reads_format_options: preamble.code.idents(span).any(|(_, word)| options.contains(&word)),
        });
    }

    /// Records the imports of a `use` tree. `target` is the path that stands before the tree.
    fn imports(&mut self, tree: &UseTree, mut target: Vec<String>, access: Access, module: &Path) {
        let name = match tree {
            UseTree::Path(step) => {
                return self.imports(&step.tree, joined(&target, &step.ident.to_string()), access, module);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.imports(tree, target.clone(), access, module);
                }
                return;
            }
            UseTree::Glob(_) => None,
            UseTree::Name(last) if last.ident == "self" => target.last().cloned(),
            UseTree::Name(syn::UseName { ident: name @ ident })
            | UseTree::Rename(syn::UseRename { ident, rename: name, .. }) => {
                target.push(ident.to_string());
                Some(name.to_string())
            }
        };
        self.names.import(module, Import { name, target, is_public: access == Access::Public });
    }
}
