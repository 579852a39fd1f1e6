//! Works out the `where` bounds that a derived `Arbitrary` needs.

use proc_macro2::Ident;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{DeriveInput, GenericArgument, PathArguments, Result, Token, Type, WherePredicate, parse_quote};

use crate::mentions;

/// The standard types that hold their contents behind a pointer. A recursive type is assumed to recurse through one
/// of these.
const POINTERS: [&str; 11] =
    ["Box", "Rc", "Arc", "Vec", "VecDeque", "LinkedList", "BinaryHeap", "BTreeSet", "BTreeMap", "HashSet", "HashMap"];
/// The standard types that hold their contents inline.
const WRAPPERS: [&str; 6] = ["Option", "Result", "Cell", "RefCell", "Mutex", "RwLock"];

pub fn is_standard(name: &Ident) -> bool {
    POINTERS.iter().chain(&WRAPPERS).chain(&["String"]).any(|known| name == known)
}

/// Returns the bounds given in `#[bound(…)]`. Without that attribute, it infers them from the `drawn` types: those
/// of the fields that have no `#[from]`.
pub fn of(item: &DeriveInput, drawn: &[Type]) -> Result<Vec<WherePredicate>> {
    if let Some(given) = item.attrs.iter().find(|attribute| attribute.path().is_ident("bound")) {
        return Ok(given
            .parse_args_with(Punctuated::<WherePredicate, Token![,]>::parse_terminated)?
            .into_iter()
            .collect());
    }
    let parameters = item.generics.type_params().map(|parameter| &parameter.ident).collect();
    let mut inference = Inference { name: &item.ident, parameters, bounds: Vec::new() };
    for ty in drawn {
        inference.require(ty, Storage::Inline);
    }
    Ok(inference.bounds)
}

/// Where a value lies within the type that is being derived.
#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Inline,
    BehindPointer,
}

struct Inference<'a> {
    name: &'a Ident,
    parameters: Vec<&'a Ident>,
    bounds: Vec<WherePredicate>,
}

impl Inference<'_> {
    /// Adds the bounds under which `ty` is `Arbitrary`.
    ///
    /// If `ty` leads back to the type that is being derived, the compiler could never prove `ty: Arbitrary`. Any
    /// type behind a pointer might lead back, so there the bounds go on the type's arguments instead.
    fn require(&mut self, ty: &Type, storage: Storage) {
        if !mentions(ty.to_token_stream(), &|word| self.parameters.contains(&word)) {
            return;
        }
        match ty {
            Type::Path(path) if path.qself.is_none() && !self.parameters.contains(&&path.path.segments[0].ident) => {
                if let Some(last) = path.path.segments.last() {
                    self.require_named(ty, last, storage);
                }
            }
            Type::Tuple(tuple) => {
                for part in &tuple.elems {
                    self.require(part, storage);
                }
            }
            Type::Array(syn::TypeArray { elem, .. })
            | Type::Slice(syn::TypeSlice { elem, .. })
            | Type::Group(syn::TypeGroup { elem, .. })
            | Type::Paren(syn::TypeParen { elem, .. }) => self.require(elem, storage),
            _ => self.bounds.push(parse_quote!(#ty: ::fitcheck::Arbitrary)),
        }
    }

    /// Does the work of [`Self::require`] for a type such as `Vec<T>`. `last` is the last segment of its path.
    fn require_named(&mut self, ty: &Type, last: &syn::PathSegment, storage: Storage) {
        let PathArguments::AngleBracketed(list) = &last.arguments else { return };
        let arguments: Vec<&Type> = list
            .args
            .iter()
            .filter_map(|argument| if let GenericArgument::Type(ty) = argument { Some(ty) } else { None })
            .collect();
        let name = last.ident.to_string();
        let recurses = mentions(ty.to_token_stream(), &|word| word == self.name || word == "Self");
        match (name.as_str(), arguments.first()) {
            _ if name == "PhantomData" || last.ident == *self.name => return,
            ("BTreeSet" | "BTreeMap" | "BinaryHeap", Some(key)) => {
                self.bounds.push(parse_quote!(#key: ::core::cmp::Ord))
            }
            ("HashSet" | "HashMap", Some(key)) => {
                self.bounds.push(parse_quote!(#key: ::core::cmp::Eq + ::core::hash::Hash))
            }
            // A range needs more of its argument than `Arbitrary`, so its bound stays on the whole type.
            _ if is_standard(&last.ident)
                || recurses
                || storage == Storage::BehindPointer && !name.starts_with("Range") => {}
            _ => {
                self.bounds.push(parse_quote!(#ty: ::fitcheck::Arbitrary));
                return;
            }
        }
        let storage = if POINTERS.contains(&name.as_str()) { Storage::BehindPointer } else { storage };
        for argument in arguments {
            self.require(argument, storage);
        }
    }
}
