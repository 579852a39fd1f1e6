//! `#[derive(Arbitrary)]`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Expr, Field, Fields, LitInt, Result, Type, Variant};

use crate::{argument_of, mentions};

/// Without weights of the user's, a variant that recurses is this much likelier, so that trees grow.
const BRANCH_WEIGHT: u32 = 2;

pub fn expand(mut item: DeriveInput) -> Result<TokenStream> {
    let name = item.ident.clone();
    if let Some(attribute) = item.attrs.iter().find(|it| it.path().is_ident("from") || it.path().is_ident("weight")) {
        return Err(Error::new_spanned(attribute, "`#[from]` goes on a field, and `#[weight]` on a variant"));
    }
    let mut drawn = Vec::new();
    let (arbitrary, ends_within) = match &item.data {
        Data::Struct(data) => construct(quote!(Self), &data.fields, &mut drawn)?,
        Data::Enum(data) => choose(&name, data.variants.iter().collect(), &mut drawn)?,
        Data::Union(data) => {
            return Err(Error::new_spanned(data.union_token, "`Arbitrary` cannot be derived for a union"));
        }
    };
    let bounds = crate::bounds::of(&item, &drawn)?;
    item.generics.make_where_clause().predicates.extend(bounds);
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    let (source, boxes) = (local("source"), local("boxes"));
    Ok(quote! {
        #[automatically_derived]
        impl #generics ::fitcheck::Arbitrary for #name #arguments #bounds {
            fn arbitrary(#source: &mut ::fitcheck::Source) -> Self {
                #arbitrary
            }

            fn ends_within(#boxes: u32) -> bool {
                #ends_within
            }
        }
    })
}

/// A name that the user's generators cannot see. The underscore keeps it from being reported as unused.
fn local(name: &str) -> Ident {
    Ident::new(&format!("_{name}"), Span::mixed_site())
}

/// The bodies of `arbitrary` and of `ends_within`. `drawn` gains the types that must be `Arbitrary`.
fn construct(path: TokenStream, fields: &Fields, drawn: &mut Vec<Type>) -> Result<(TokenStream, TokenStream)> {
    let (source, boxes) = (local("source"), local("boxes"));
    let (mut values, mut ends) = (Vec::new(), vec![quote!(true)]);
    for (Field { attrs, ty, .. }, member) in fields.iter().zip(fields.members()) {
        if let Some(weight) = attrs.iter().find(|attribute| attribute.path().is_ident("weight")) {
            return Err(Error::new_spanned(weight, "`#[weight]` goes on a variant, not on a field"));
        }
        let generator = match argument_of::<Expr>(attrs, "from")? {
            Some(generator) => {
                // Nothing tells whether the generator can end, so a field that might recurse is taken to.
                ends.extend(may_recurse(ty).then(|| quote!(#boxes > 0)));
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
    Ok((quote!(#path { #(#values),* }), quote!(#(#ends)&&*)))
}

/// Whether it holds a type of the user's inside another.
fn may_recurse(ty: &Type) -> bool {
    let is_users = |word: &Ident| word.to_string().starts_with(char::is_uppercase) && !crate::bounds::is_standard(word);
    ty.to_token_stream().to_string().contains('<') && mentions(ty.to_token_stream(), &is_users)
}

fn choose(name: &Ident, variants: Vec<&Variant>, drawn: &mut Vec<Type>) -> Result<(TokenStream, TokenStream)> {
    let given = variants
        .iter()
        .map(|variant| argument_of::<LitInt>(&variant.attrs, "weight")?.map(|it| it.base10_parse::<u32>()).transpose());
    let given = given.collect::<Result<Vec<_>>>()?;
    let (mut weights, mut values, mut ends) = (Vec::new(), Vec::new(), Vec::new());
    for (Variant { attrs, ident, fields, .. }, weight) in
        variants.into_iter().zip(&given).filter(|(_, weight)| **weight != Some(0))
    {
        if let Some(from) = attrs.iter().find(|attribute| attribute.path().is_ident("from")) {
            return Err(Error::new_spanned(from, "`#[from]` goes on a field, not on a variant"));
        }
        let recurses = mentions(fields.to_token_stream(), &|word| word == name || word == "Self");
        weights.push(weight.unwrap_or(if recurses && given.iter().all(Option::is_none) { BRANCH_WEIGHT } else { 1 }));
        let (value, end) = construct(quote!(Self::#ident), fields, drawn)?;
        values.push(value);
        ends.push(end);
    }
    if weights.is_empty() {
        return Err(Error::new_spanned(name, "`Arbitrary` needs a variant whose weight is above 0"));
    }
    let (source, boxes, index) = (local("source"), local("boxes"), local("index"));
    let indexes: Vec<usize> = (0..weights.len()).collect();
    let arbitrary = quote! {
        let ends_within = |#index: usize, #boxes: u32| match #index { #(#indexes => #ends,)* _ => false };
        match ::fitcheck::__private::variant(#source, ::core::stringify!(#name), &[#(#weights),*], ends_within) {
            #(#indexes => #values,)*
            _ => ::core::unreachable!(),
        }
    };
    Ok((arbitrary, quote!(#((#ends))||*)))
}
