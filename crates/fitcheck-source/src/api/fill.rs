//! Chooses simple types to stand for generic parameters, so that a generic function can be called.
//!
//! A wrong guess does no harm: the call then fails to compile, and is left out.

use std::collections::HashMap;

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{
    GenericArgument, GenericParam, Generics, PathArguments, ReturnType, Token, Type, TypeParamBound, WherePredicate,
};

use crate::syntax::words;

/// The type for a parameter whose bounds say nothing more. It has nearly every trait, and its literals need no suffix.
const PLAIN: &str = "i32";
/// The value for a const generic parameter.
const LENGTH: &str = "3";
/// A path to the standard library that also works in a `no_std` crate.
pub const STD: &str = "crate::__fitcheck_caller::std";
/// How deeply parameters are replaced. The type for one parameter may mention another, even in a circle.
const MAX_DEPTH: usize = 4;

/// A function that takes the name of one of the crate's own traits, and gives a type that implements it.
pub type Implementor<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A choice of type for each generic parameter of one function.
pub struct Fill<'a> {
    types: HashMap<String, String>,
    /// The parameters that stand for closures.
    closures: HashMap<String, Closure>,
    implementor: Implementor<'a>,
}

/// The signature that a bound such as `Fn(u8) -> bool` asks for.
#[derive(Clone)]
pub struct Closure {
    pub parameter_count: usize,
    pub result: Type,
}

impl Closure {
    fn new(parameter_count: usize, output: &ReturnType) -> Self {
        let result = match output {
            ReturnType::Default => syn::parse_quote!(()),
            ReturnType::Type(_, ty) => (**ty).clone(),
        };
        Self { parameter_count, result }
    }

    fn for_bounds<'b>(bounds: impl IntoIterator<Item = &'b TypeParamBound>) -> Option<Self> {
        bounds.into_iter().find_map(|bound| {
            let TypeParamBound::Trait(bound) = bound else { return None };
            let PathArguments::Parenthesized(signature) = &bound.path.segments.last()?.arguments else { return None };
            Some(Self::new(signature.inputs.len(), &signature.output))
        })
    }
}

impl<'a> Fill<'a> {
    /// Chooses types for all the parameters of these generics, such as those of an `impl` and of its method.
    pub fn of(all: &[&Generics], implementor: Implementor<'a>) -> Self {
        let mut fill = Self { types: HashMap::new(), closures: HashMap::new(), implementor };
        let bounded = bounded_types(all);
        for parameter in all.iter().flat_map(|generics| &generics.params) {
            let (name, ty) = match parameter {
                GenericParam::Lifetime(_) => continue,
                GenericParam::Const(parameter) => (&parameter.ident, LENGTH.to_owned()),
                GenericParam::Type(parameter) => {
                    let default = parameter.default.as_ref().map(|(_, ty)| text(ty));
                    // An `impl` does not repeat its type's defaults. By custom, an unbounded `S` or `KS` among several
                    // parameters is a hasher.
                    let hasher = matches!(parameter.ident.to_string().as_bytes(), [b'S'] | [_, b'S'])
                        .then(|| format!("{STD}::hash::RandomState"));
                    let bounds: Vec<_> = bounded
                        .iter()
                        .filter(|(ty, _)| parameter.ident == ty)
                        .flat_map(|&(_, bounds)| bounds)
                        .collect();
                    let hasher = hasher.filter(|_| bounds.is_empty() && all[0].type_params().count() > 1);
                    fill.closures
                        .extend(Closure::for_bounds(bounds.clone()).map(|it| (parameter.ident.to_string(), it)));
                    let may_be_unsized = bounds.iter().any(|bound| text(bound) == "? Sized");
                    let ty = fill.type_for_bounds(bounds).or(default).or(hasher).unwrap_or(PLAIN.to_owned());
                    (&parameter.ident, if may_be_unsized && ty == "&str" { "str".to_owned() } else { ty })
                }
            };
            fill.types.insert(name.to_string(), ty);
        }
        // A map is searched with a borrowed form of its key. The key's own type is one such form.
        for (key, borrowed) in keys_with_borrowed_forms(all) {
            if fill.types.get(&key) == Some(&borrowed) {
                fill.types.insert(key.clone(), PLAIN.to_owned());
            }
            if fill.types.contains_key(&key) && fill.types.contains_key(&borrowed) {
                fill.types.insert(borrowed, key);
            }
        }
        fill
    }

    pub fn with_self(mut self, ty: &str) -> Self {
        self.types.insert("Self".to_owned(), ty.to_owned());
        self
    }

    /// Has the parameters of a type such as `Stack<S>` stand for the `arguments`. Lifetimes do not count.
    pub fn with_arguments(mut self, generic_type: &Type, arguments: &[String]) -> Self {
        let Type::Path(path) = referent(generic_type) else { return self };
        let Some(PathArguments::AngleBracketed(list)) = path.path.segments.last().map(|last| &last.arguments) else {
            return self;
        };
        let parameters = list.args.iter().filter(|argument| !matches!(argument, GenericArgument::Lifetime(_)));
        for (parameter, argument) in parameters.zip(arguments) {
            if let Some(ty) = self.types.get_mut(&text(parameter)) {
                ty.clone_from(argument);
            }
        }
        self
    }

    /// The text such as `::<_, i32>` that a call needs after the name, if no argument shows some of the function's generic types.
    pub fn turbofish(&self, signature: &syn::Signature) -> String {
        // A bound such as `I: Iterator<Item = T>` or `F: Fn() -> T` shows `T`.
        let bounds = bounded_types(&[&signature.generics]).into_iter().map(|(_, bounds)| text(bounds) + " ");
        let shown: String = bounds.chain([text(&signature.inputs)]).collect();
        let argument = |parameter: &GenericParam| {
            let name = match parameter {
                GenericParam::Lifetime(_) => return None,
                GenericParam::Const(parameter) => parameter.ident.to_string(),
                GenericParam::Type(parameter) => parameter.ident.to_string(),
            };
            let is_shown = words(&shown).any(|word| word == name);
            Some(if is_shown { "_".to_owned() } else { self.apply(&name).replace(' ', "") })
        };
        let arguments: Vec<String> = signature.generics.params.iter().filter_map(argument).collect();
        if arguments.iter().all(|argument| argument == "_") {
            String::new()
        } else {
            format!("::<{}>", arguments.join(", "))
        }
    }

    /// The closure that a function's parameter takes, if it takes one.
    pub fn closure(&self, ty: &Type) -> Option<Closure> {
        match referent(ty) {
            Type::ImplTrait(opaque) => Closure::for_bounds(&opaque.bounds),
            Type::TraitObject(object) => Closure::for_bounds(&object.bounds),
            Type::FnPtr(pointer) => Some(Closure::new(pointer.inputs.len(), &pointer.output)),
            other => self.closures.get(&text(other)).cloned(),
        }
    }

    /// A type that meets the first of the bounds for which one is known.
    fn type_for_bounds<'b>(&self, bounds: impl IntoIterator<Item = &'b TypeParamBound>) -> Option<String> {
        // The type for `Seek` also meets the bounds that come with it.
        let mut bounds: Vec<&TypeParamBound> = bounds.into_iter().collect();
        bounds.sort_by_key(|bound| !text(bound).ends_with("Seek"));
        bounds.into_iter().find_map(|bound| {
            let TypeParamBound::Trait(bound) = bound else { return None };
            let last = bound.path.segments.last()?;
            let argument = match &last.arguments {
                PathArguments::AngleBracketed(list) => list.args.iter().find_map(|argument| match argument {
                    GenericArgument::Type(ty) | GenericArgument::AssocType(syn::AssocType { ty, .. }) => Some(ty),
                    _ => None,
                }),
                _ => None,
            };
            let inner = argument.map_or(PLAIN.to_owned(), |ty| self.written(ty));
            let name = last.ident.to_string();
            (self.implementor)(&name).or_else(|| {
                Some(match (name.as_str(), argument) {
                    ("AsRef" | "Into" | "Borrow", Some(Type::Slice(slice))) => {
                        format!("{STD}::vec::Vec<{}>", text(&slice.elem))
                    }
                    ("AsRef" | "Into" | "Borrow", _) if is_text(&inner) => "&str".to_owned(),
                    ("Into" | "Borrow" | "AsRef" | "TryInto", _) => inner,
                    ("IntoIterator", _) => format!("{STD}::vec::Vec<{inner}>"),
                    ("Iterator" | "DoubleEndedIterator" | "ExactSizeIterator", _) => {
                        format!("{STD}::vec::IntoIter<{inner}>")
                    }
                    ("RangeBounds", _) => format!("crate::__fitcheck_caller::AnyRange<{inner}>"),
                    ("BuildHasher", _) => format!("{STD}::hash::RandomState"),
                    ("Read" | "BufRead", _) => "&[u8]".to_owned(),
                    ("Seek", _) => format!("{STD}::io::Cursor<{STD}::vec::Vec<u8>>"),
                    ("Write", _) if text(&bound.path).contains("fmt") => format!("{STD}::string::String"),
                    ("Write", _) => format!("{STD}::vec::Vec<u8>"),
                    _ => return None,
                })
            })
        })
    }

    /// The type as text, with a concrete type in place of an `impl Trait`.
    fn written(&self, ty: &Type) -> String {
        match ty {
            Type::ImplTrait(opaque) => self.type_for_bounds(&opaque.bounds).unwrap_or(PLAIN.to_owned()),
            Type::Reference(to) => format!("&{} {}", text(&to.mutability), self.written(&to.elem)),
            other => text(other),
        }
    }

    /// The concrete type of a function's parameter. Returns `None` if the compiler can tell it from the function alone.
    pub fn parameter(&self, ty: &Type) -> Option<String> {
        let is_generic = |word: &str| word == "impl" || word != "Self" && self.types.contains_key(word);
        words(&text(ty)).any(is_generic).then(|| self.concrete(ty))
    }

    /// The type for a value that the call program makes. Such a value lasts for ever, so a result may borrow from it.
    pub fn concrete(&self, ty: &Type) -> String {
        // Only the compiler knows a type such as `S::Item`.
        let written = text(ty);
        let parts: Vec<&str> = written.split(' ').collect();
        if parts.windows(2).any(|pair| pair[1] == "::" && self.types.contains_key(pair[0])) {
            return "_".to_owned();
        }
        self.apply(&self.written(ty)).replace("& '_", "&").replace("'_", "'static").replace('&', "&'static ")
    }

    /// Replaces each generic parameter in `code` by its type, and each lifetime by `'_`.
    pub fn apply(&self, code: &str) -> String {
        self.substitute(code.parse().unwrap_or_default(), 0).to_string()
    }

    fn substitute(&self, tokens: TokenStream, depth: usize) -> TokenStream {
        let mut filled = TokenStream::new();
        let mut previous = String::new();
        for token in tokens {
            let word = if matches!(token, TokenTree::Group(_)) { String::new() } else { token.to_string() };
            filled.extend(match (&token, self.types.get(&word).filter(|_| depth < MAX_DEPTH)) {
                (TokenTree::Group(group), _) => {
                    Group::new(group.delimiter(), self.substitute(group.stream(), depth)).into_token_stream()
                }
                _ if previous == "'" => quote::quote!(_),
                (_, Some(ty)) => self.substitute(ty.parse().unwrap_or_default(), depth + 1),
                _ => token.into(),
            });
            previous = word;
        }
        filled
    }
}

/// Each type that the generics bound, as text, with its bounds.
fn bounded_types<'g>(all: &[&'g Generics]) -> Vec<(String, &'g Punctuated<TypeParamBound, Token![+]>)> {
    let inline = all.iter().flat_map(|generics| generics.type_params()).map(|it| (it.ident.to_string(), &it.bounds));
    let predicates = all.iter().flat_map(|generics| &generics.where_clause).flat_map(|clause| &clause.predicates);
    let in_clauses = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(clause) => Some((text(referent(&clause.bounded_ty)), &clause.bounds)),
        _ => None,
    });
    inline.chain(in_clauses).collect()
}

/// Each `K` and `Q` for which the generics have a bound such as `K: Borrow<Q>` or `Q: Equivalent<K>`.
fn keys_with_borrowed_forms(all: &[&Generics]) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    for (bounded, bounds) in bounded_types(all) {
        for bound in bounds.iter().map(text) {
            match words(&bound).collect::<Vec<_>>()[..] {
                [.., "Borrow", borrowed] => pairs.push((bounded.clone(), borrowed.to_owned())),
                [.., "Equivalent" | "Comparable", key] => pairs.push((key.to_owned(), bounded.clone())),
                _ => {}
            }
        }
    }
    pairs
}

fn is_text(ty: &str) -> bool {
    let name = ty.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
    ["str", "String", "Path", "PathBuf", "OsStr"].contains(&name.trim()) || ty.ends_with("str >")
}

/// The type behind a reference, or else the type itself.
pub fn referent(ty: &Type) -> &Type {
    if let Type::Reference(reference) = ty { &reference.elem } else { ty }
}

/// The tokens of a node as text, with spaces between them.
pub fn text(node: &impl ToTokens) -> String {
    node.to_token_stream().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(signature: &str) -> Vec<String> {
        let signature: syn::Signature = syn::parse_str(signature).unwrap();
        let fill = Fill::of(&[&signature.generics], &|name| (name == "Own").then(|| "Mine".to_owned()));
        let types = signature.inputs.iter().map(|input| match input {
            syn::FnArg::Typed(typed) => fill
                .parameter(&typed.ty)
                .unwrap_or("_".to_owned())
                .replace("'static", "")
                .replace(' ', "")
                .replace(STD, ""),
            syn::FnArg::Receiver(_) => unreachable!(),
        });
        types.collect()
    }

    #[test]
    fn bounds_choose_the_type() {
        assert_eq!(filled("fn f<T: Ord, U: Own>(a: &[T], b: U, c: u8)"), ["&[i32]", "Mine", "_"]);
        assert_eq!(filled("fn f(a: impl AsRef<str>, b: &mut impl io::Write)"), ["&str", "&mut::vec::Vec<u8>"]);
        assert_eq!(filled("fn f<'a, I, E>(a: &'a I) where &'a I: IntoIterator<Item = E>"), ["&::vec::Vec<i32>"]);
        assert_eq!(filled("fn f<P: AsRef<Path> + ?Sized, S: Own>(a: &'a P, b: S::Item)"), ["&str", "_"]);
    }
}
