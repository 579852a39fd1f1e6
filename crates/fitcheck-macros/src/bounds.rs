//! The bounds that a derived `Arbitrary` needs.

use proc_macro2::Ident;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{DeriveInput, GenericArgument, PathArguments, Result, Token, Type, WherePredicate, parse_quote};

use crate::mentions;

/// Every cycle of types passes through one of these.
const POINTERS: [&str; 11] =
    ["Box", "Rc", "Arc", "Vec", "VecDeque", "LinkedList", "BinaryHeap", "BTreeSet", "BTreeMap", "HashSet", "HashMap"];
const WRAPPERS: [&str; 6] = ["Option", "Result", "Cell", "RefCell", "Mutex", "RwLock"];

pub fn is_standard(name: &Ident) -> bool {
    POINTERS.iter().chain(&WRAPPERS).chain(&["String"]).any(|known| name == known)
}

/// Those of `#[bound(…)]`, or else those that the `drawn` types call for.
pub fn of(item: &DeriveInput, drawn: &[Type]) -> Result<Vec<WherePredicate>> {
    if let Some(given) = item.attrs.iter().find(|attribute| attribute.path().is_ident("bound")) {
        return Ok(given
            .parse_args_with(Punctuated::<WherePredicate, Token![,]>::parse_terminated)?
            .into_iter()
            .collect());
    }
    let parameters = item.generics.type_params().map(|parameter| &parameter.ident).collect();
    let mut inference = Inference { name: &item.ident, parameters, bounds: Vec::new() };
    drawn.iter().for_each(|ty| inference.require(ty, false));
    Ok(inference.bounds)
}

struct Inference<'a> {
    name: &'a Ident,
    parameters: Vec<&'a Ident>,
    bounds: Vec<WherePredicate>,
}

impl Inference<'_> {
    /// A bound on a type that leads back to the one being derived would never be met. Behind a
    /// pointer any type might, so there the bounds go on its arguments.
    fn require(&mut self, ty: &Type, is_behind_pointer: bool) {
        if !mentions(ty.to_token_stream(), &|word| self.parameters.contains(&word)) {
            return;
        }
        match ty {
            Type::Path(path) if path.qself.is_none() && !self.parameters.contains(&&path.path.segments[0].ident) => {
                path.path.segments.last().into_iter().for_each(|last| self.require_named(ty, last, is_behind_pointer));
            }
            Type::Tuple(tuple) => tuple.elems.iter().for_each(|part| self.require(part, is_behind_pointer)),
            Type::Array(syn::TypeArray { elem, .. })
            | Type::Slice(syn::TypeSlice { elem, .. })
            | Type::Group(syn::TypeGroup { elem, .. })
            | Type::Paren(syn::TypeParen { elem, .. }) => self.require(elem, is_behind_pointer),
            _ => self.bounds.push(parse_quote!(#ty: ::fitcheck::Arbitrary)),
        }
    }

    fn require_named(&mut self, ty: &Type, last: &syn::PathSegment, is_behind_pointer: bool) {
        let PathArguments::AngleBracketed(list) = &last.arguments else { return };
        let arguments: Vec<&Type> = list
            .args
            .iter()
            .filter_map(|it| if let GenericArgument::Type(ty) = it { Some(ty) } else { None })
            .collect();
        let (name, recurses) =
            (last.ident.to_string(), mentions(ty.to_token_stream(), &|word| word == self.name || word == "Self"));
        match (name.as_str(), arguments.first()) {
            _ if name == "PhantomData" || last.ident == *self.name => return,
            ("BTreeSet" | "BTreeMap" | "BinaryHeap", Some(key)) => {
                self.bounds.push(parse_quote!(#key: ::core::cmp::Ord))
            }
            ("HashSet" | "HashMap", Some(key)) => {
                self.bounds.push(parse_quote!(#key: ::core::cmp::Eq + ::core::hash::Hash))
            }
            _ if is_standard(&last.ident) || recurses || is_behind_pointer && !name.starts_with("Range") => {}
            _ => return self.bounds.push(parse_quote!(#ty: ::fitcheck::Arbitrary)),
        }
        arguments
            .into_iter()
            .for_each(|inner| self.require(inner, is_behind_pointer || POINTERS.contains(&name.as_str())));
    }
}
