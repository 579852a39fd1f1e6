//! The expansion of `#[derive(Arbitrary)]`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Expr, Field, Fields, LitInt, Result, Type, Variant};

use crate::{argument_of, mentions};

/// The weight of a variant that recurses, if the user gave no weights. Other variants get 1, so trees tend to grow.
const BRANCH_WEIGHT: u32 = 2;

/// In an enum with more variants than this, each variant is made in a closure of its own. Without optimisation, a function's
/// stack frame has room for the values of all its branches, and a recursive enum has one frame for each level.
const MOST_INLINE_VARIANTS: usize = 4;

/// The generated bodies of the two methods of `Arbitrary`, for a type or for one variant.
struct Bodies {
    arbitrary: TokenStream,
    ends_within: TokenStream,
}

pub fn expand(mut item: DeriveInput) -> Result<TokenStream> {
    let name = item.ident.clone();
    if let Some(attribute) =
        item.attrs.iter().find(|attribute| attribute.path().is_ident("from") || attribute.path().is_ident("weight"))
    {
        return Err(Error::new_spanned(attribute, "`#[from]` goes on a field, and `#[weight]` on a variant"));
    }
    let mut drawn = Vec::new();
    let Bodies { arbitrary, ends_within } = match &item.data {
        Data::Struct(data) => construct(quote!(Self), &data.fields, &mut drawn)?,
        Data::Enum(data) => choose(&name, data.variants.iter().collect(), &mut drawn)?,
        Data::Union(data) => {
            return Err(Error::new_spanned(data.union_token, "`Arbitrary` cannot be derived for a union"));
        }
    };
    let makes_every_value = drawn.len() == field_count(&item.data);
    let bounds = crate::bounds::of(&item, &drawn)?;
    item.generics.make_where_clause().predicates.extend(bounds);
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    let (source, boxes) = (local("source"), local("boxes"));
    Ok(quote! {
        #[automatically_derived]
        impl #generics ::fitcheck::Arbitrary for #name #arguments #bounds {
            const IS_DERIVED: bool = #makes_every_value;

            fn arbitrary(#source: &mut ::fitcheck::Source) -> Self {
                #arbitrary
            }

            fn ends_within(#boxes: u32) -> bool {
                #ends_within
            }
        }
    })
}

fn field_count(data: &Data) -> usize {
    match data {
        Data::Struct(data) => data.fields.len(),
        Data::Enum(data) => data.variants.iter().map(|variant| variant.fields.len()).sum(),
        Data::Union(data) => data.fields.named.len(),
    }
}

/// Makes a name that the user's generator expressions cannot see. The leading underscore avoids a warning if the
/// name is unused.
fn local(name: &str) -> Ident {
    Ident::new(&format!("_{name}"), Span::mixed_site())
}

/// Generates the code for a struct or one variant. It adds to `drawn` each field type that must be `Arbitrary`.
fn construct(path: TokenStream, fields: &Fields, drawn: &mut Vec<Type>) -> Result<Bodies> {
    let (source, boxes) = (local("source"), local("boxes"));
    let mut values = Vec::new();
    let mut ends = vec![quote!(true)];
    for (Field { attrs, ty, .. }, member) in fields.iter().zip(fields.members()) {
        if let Some(weight) = attrs.iter().find(|attribute| attribute.path().is_ident("weight")) {
            return Err(Error::new_spanned(weight, "`#[weight]` goes on a variant, not on a field"));
        }
        let generator = match argument_of::<Expr>(attrs, "from")? {
            Some(generator) => {
                // The macro cannot see what the generator makes. So if the field's type might recurse, it is
                // assumed to need a box.
                if may_recurse(ty) {
                    ends.push(quote!(#boxes > 0));
                }
                quote_spanned!(generator.span()=> ::fitcheck::__private::generator_of::<#ty, _>(#generator))
            }
            None => {
                drawn.push(ty.clone());
                ends.push(quote_spanned!(ty.span()=> <#ty as ::fitcheck::Arbitrary>::ends_within(#boxes)));
                quote_spanned!(ty.span()=> ::fitcheck::any::<#ty>())
            }
        };
        values.push(quote_spanned!(ty.span()=> #member: ::fitcheck::Source::draw(#source, #generator)));
    }
    Ok(Bodies { arbitrary: quote!(#path { #(#values),* }), ends_within: quote!(#(#ends)&&*) })
}

/// Returns whether a type is generic and mentions one of the user's types, as `Box<Expr>` does.
fn may_recurse(ty: &Type) -> bool {
    let is_users = |word: &Ident| word.to_string().starts_with(char::is_uppercase) && !crate::bounds::is_standard(word);
    ty.to_token_stream().to_string().contains('<') && mentions(ty.to_token_stream(), &is_users)
}

/// Generates the code for an enum. It adds to `drawn` each field type that must be `Arbitrary`.
fn choose(name: &Ident, variants: Vec<&Variant>, drawn: &mut Vec<Type>) -> Result<Bodies> {
    let given = variants.iter().map(|variant| {
        argument_of::<LitInt>(&variant.attrs, "weight")?.map(|weight| weight.base10_parse::<u32>()).transpose()
    });
    let given = given.collect::<Result<Vec<_>>>()?;
    let mut weights = Vec::new();
    let mut values = Vec::new();
    let mut ends = Vec::new();
    for (Variant { attrs, ident, fields, .. }, weight) in
        variants.into_iter().zip(&given).filter(|(_, weight)| **weight != Some(0))
    {
        if let Some(from) = attrs.iter().find(|attribute| attribute.path().is_ident("from")) {
            return Err(Error::new_spanned(from, "`#[from]` goes on a field, not on a variant"));
        }
        let recurses = mentions(fields.to_token_stream(), &|word| word == name || word == "Self");
        weights.push(weight.unwrap_or(if recurses && given.iter().all(Option::is_none) { BRANCH_WEIGHT } else { 1 }));
        let bodies = construct(quote!(Self::#ident), fields, drawn)?;
        let value = bodies.arbitrary;
        values.push(if given.len() > MOST_INLINE_VARIANTS && !fields.is_empty() {
            quote!((|| #value)())
        } else {
            value
        });
        ends.push(bodies.ends_within);
    }
    if weights.is_empty() {
        return Err(Error::new_spanned(name, "`Arbitrary` needs a variant whose weight is above 0"));
    }
    let (source, boxes, index) = (local("source"), local("boxes"), local("index"));
    let indexes: Vec<usize> = (0..weights.len()).collect();
    let sums = indexes.iter().map(|&last| weights[..=last].iter().map(|&weight| weight as usize).sum::<usize>());
    let arbitrary = quote! {
        let ends_within = |#index: usize, #boxes: u32| match #index { #(#indexes => #ends,)* _ => false };
        match ::fitcheck::__private::variant(#source, ::core::stringify!(#name), &[#(#sums),*], ends_within) {
            #(#indexes => #values,)*
            _ => ::core::unreachable!(),
        }
    };
    Ok(Bodies { arbitrary, ends_within: quote!(#((#ends))||*) })
}
