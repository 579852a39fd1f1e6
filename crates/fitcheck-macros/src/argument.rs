//! One argument of a property: where its values come from, and how the function receives them.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Error, Expr, FnArg, GenericArgument, Ident, Lit, ParenthesizedGenericArguments, Pat, PathArguments, Result,
    ReturnType, Type, TypeParamBound,
};

/// The generators and methods whose last argument is a function. A name there is no earlier argument of the property.
const TAKE_FUNCTIONS: [&str; 6] = ["from_fn", "recursive", "map", "flat_map", "filter", "filter_map"];

pub struct Argument {
    /// The argument's name or pattern, as reports show it.
    pub name: String,
    pub pattern: Pat,
    /// The variable that holds the argument's value in the generated code.
    pub variable: Ident,
    pub ty: Type,
    /// The generator in the argument's `#[from(…)]`.
    from: Option<Expr>,
}

impl Argument {
    /// Reads one argument of the function, and removes its `#[from]` attribute.
    pub fn read(position: usize, input: &mut FnArg) -> Result<Self> {
        let FnArg::Typed(typed) = input else { return Err(Error::new_spanned(input, "a property cannot take `self`")) };
        let ty = ungrouped(&typed.ty);
        let from = crate::argument_of(&typed.attrs, "from")?;
        match (ty, &from) {
            (Type::ImplTrait(_), _) if function_signature(ty).is_none() => {
                return Err(Error::new_spanned(ty, "a property cannot be generic: name the type to test"));
            }
            (Type::Infer(_), None) => {
                return Err(Error::new_spanned(ty, "only an argument with `#[from(…)]` can leave its type out"));
            }
            (_, Some(range @ Expr::Range(_))) => {
                return Err(Error::new_spanned(range, "a range is no generator: write `fitcheck::generate::range(…)`"));
            }
            (_, Some(text @ Expr::Lit(syn::ExprLit { lit: Lit::Str(_), .. }))) => {
                return Err(Error::new_spanned(text, "a string is no generator: write `fitcheck::generate::regex(…)`"));
            }
            _ => {}
        }
        let name = match &*typed.pat {
            Pat::Ident(binding) => binding.ident.to_string(),
            pattern => pattern.to_token_stream().to_string().replace(" ,", ",").replace("mut ", ""),
        };
        let variable = format_ident!("argument{position}", span = Span::mixed_site());
        let argument = Self { name, pattern: (*typed.pat).clone(), variable, ty: ty.clone(), from };
        typed.attrs.retain(|attribute| !attribute.path().is_ident("from"));
        Ok(argument)
    }

    /// Returns whether the argument's type is `_`, or a reference to that.
    pub fn is_inferred(&self) -> bool {
        match &self.ty {
            Type::Reference(reference) => matches!(*reference.elem, Type::Infer(_)),
            ty => matches!(ty, Type::Infer(_)),
        }
    }

    /// Returns the name of an earlier argument, if this argument's generator uses it.
    pub fn use_of<'e>(&self, earlier: &'e Self) -> Option<&'e Ident> {
        let Pat::Ident(binding) = &earlier.pattern else { return None };
        uses_variable(self.from.to_token_stream(), &binding.ident).then_some(&binding.ident)
    }

    /// Returns the expression for the argument's generator. A reference gets the generator of its owned type.
    pub fn generator(&self) -> TokenStream {
        let owned = match (&self.ty, function_signature(&self.ty)) {
            (_, Some(signature)) => match &signature.output {
                ReturnType::Type(_, result) => quote!(::fitcheck::generate::FnTable<#result>),
                ReturnType::Default => quote!(::fitcheck::generate::FnTable<()>),
            },
            (Type::Reference(reference), _) => match &*reference.elem {
                Type::Slice(syn::TypeSlice { elem, .. }) => quote!(::std::vec::Vec<#elem>),
                Type::Path(path) if path.path.is_ident("str") => quote!(::std::string::String),
                Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == "Path") => {
                    quote!(::std::path::PathBuf)
                }
                other => quote!(#other),
            },
            (other, _) => quote!(#other),
        };
        match (&self.from, &self.ty) {
            (None, ty) => quote_spanned!(ty.span()=> ::fitcheck::any::<#owned>()),
            (Some(generator), Type::Reference(_)) => quote!(#generator),
            // `generator_of` states the type. Otherwise the integer literals in the generator would default to `i32`.
            (Some(generator), _) => {
                quote_spanned!(generator.span()=> ::fitcheck::__private::generator_of::<#owned, _>(#generator))
            }
        }
    }

    /// Returns the expression that passes the generated value to the function.
    pub fn passed(&self) -> TokenStream {
        let mut variable = self.variable.clone();
        variable.set_span(variable.span().located_at(self.from.as_ref().map_or(self.ty.span(), Spanned::span)));
        let value = match function_signature(&self.ty) {
            Some(ParenthesizedGenericArguments { inputs, .. }) => {
                let names: Vec<Ident> =
                    (0..inputs.len()).map(|at| format_ident!("input{at}", span = Span::mixed_site())).collect();
                let key = if let [only] = &names[..] { quote!(#only) } else { quote!((#(#names),*)) };
                let types = inputs.iter();
                quote!((move |#(#names: #types),*| #variable.call(#key)))
            }
            None => quote!(#variable),
        };
        match &self.ty {
            Type::Reference(syn::TypeReference { mutability, .. }) => {
                quote_spanned!(variable.span()=> &#mutability #value)
            }
            Type::Path(_) if function_signature(&self.ty).is_some() => quote!(::std::boxed::Box::new #value),
            _ => value,
        }
    }
}

/// Looks inside brackets, and inside the invisible group around a type that came from a `macro_rules!` fragment.
fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(brackets) => ungrouped(&brackets.elem),
        other => other,
    }
}

/// Returns the signature in a type such as `impl Fn(u8) -> bool`, `&dyn Fn(u8) -> bool` or `Box<dyn Fn(u8) -> bool>`.
fn function_signature(ty: &Type) -> Option<&ParenthesizedGenericArguments> {
    let bounds = match ungrouped(ty) {
        Type::ImplTrait(ty) => &ty.bounds,
        Type::TraitObject(ty) => &ty.bounds,
        Type::Reference(reference) => return function_signature(&reference.elem),
        Type::Path(path) => {
            let last = path.path.segments.last().filter(|last| last.ident == "Box")?;
            let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
            let GenericArgument::Type(inner) = arguments.args.first()? else { return None };
            return function_signature(inner);
        }
        _ => return None,
    };
    bounds.iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        if let PathArguments::Parenthesized(signature) = &bound.path.segments.last()?.arguments {
            Some(signature)
        } else {
            None
        }
    })
}

/// Returns whether the tokens use this name as a variable, and not as a function, a method, a field or a part of a path.
fn uses_variable(tokens: TokenStream, name: &Ident) -> bool {
    let trees: Vec<TokenTree> = tokens.into_iter().collect();
    let is_mark =
        |at: usize, mark: char| matches!(trees.get(at), Some(TokenTree::Punct(punct)) if punct.as_char() == mark);
    trees.iter().enumerate().any(|(at, tree)| match tree {
        TokenTree::Group(group) => {
            let takes_function = matches!(trees.get(at.wrapping_sub(1)), Some(TokenTree::Ident(word)) if TAKE_FUNCTIONS.iter().any(|it| word == it));
            let mut inside: Vec<TokenTree> = group.stream().into_iter().collect();
            if takes_function && matches!(&inside[..], [_] | [.., TokenTree::Punct(_), _] if !group.to_string().contains('|')) {
                inside.pop();
            }
            uses_variable(inside.into_iter().collect(), name)
        }
        TokenTree::Ident(word) if word == name => {
            let (before, earlier) = (at.wrapping_sub(1), at.wrapping_sub(2));
            let is_member = is_mark(before, '.') && !is_mark(earlier, '.') || is_mark(before, ':') && is_mark(earlier, ':');
            let is_called = matches!(trees.get(at + 1), Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis);
            !(is_member || is_called || is_mark(at + 1, ':') || is_mark(at + 1, '!') && !is_mark(at + 2, '='))
        }
        _ => false,
    })
}
