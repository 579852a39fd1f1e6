//! `#[property]`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, Expr, FnArg, Ident, ItemFn, Lit, Meta, MetaNameValue, Pat, Result, Signature, Token, Type,
};

const SETTINGS: [&str; 11] = [
    "cases",
    "seed",
    "seconds",
    "size",
    "discard_ratio",
    "shrinks",
    "exhaustive",
    "exhaustive_depth",
    "timeout",
    "isolate",
    "executor",
];

struct Argument {
    /// As reports show it.
    name: String,
    variable: Ident,
    ty: Type,
    generator: Option<Expr>,
}

pub fn expand(settings: TokenStream, function: TokenStream) -> Result<TokenStream> {
    let mut function: ItemFn =
        syn::parse2(function).map_err(|error| Error::new(error.span(), "`#[property]` goes on a function"))?;
    check_signature(&function.sig)?;
    let (runner, executor) = runner(settings)?;
    // What each call of the function is wrapped in.
    let finish = match (function.sig.asyncness, executor) {
        (Some(_), executor) => executor.map_or(quote!(::fitcheck::block_on), |executor| quote!((#executor))),
        (None, Some(executor)) => return Err(Error::new_spanned(executor, "only an `async` property has an executor")),
        (None, None) => quote!(::core::convert::identity),
    };
    let arguments = function
        .sig
        .inputs
        .iter_mut()
        .enumerate()
        .map(|(at, input)| argument(at, input))
        .collect::<Result<Vec<_>>>()?;
    let name = function.sig.ident.clone();
    // Under its own name, it would hide a function of that name that it tests.
    function.sig.ident = Ident::new("__property", name.span());

    let (mut examples, mut outer) = (Vec::new(), Vec::new());
    for attribute in std::mem::take(&mut function.attrs) {
        if attribute.path().is_ident("example") {
            examples.push(example(&attribute, &arguments, &finish)?);
        } else if attribute.path().is_ident("test") {
            return Err(Error::new_spanned(attribute, "`#[property]` makes a test already: remove `#[test]`"));
        } else if matches!(attribute.style, syn::AttrStyle::Inner(_)) {
            function.attrs.push(attribute);
        } else {
            outer.push(attribute);
        }
    }

    // Nested pairs have no limit on their number.
    let generators = arguments.iter().rev().map(generator).reduce(|rest, first| quote!((#first, #rest)));
    let pattern = |prefix: TokenStream| {
        let variables = arguments.iter().rev().map(|Argument { variable, .. }| quote!(#prefix #variable));
        variables.reduce(|rest, first| quote!((#first, #rest)))
    };
    let (borrowed, owned, lines) = (pattern(quote!()), pattern(quote!(mut)), lines(&arguments));
    let passed = arguments.iter().map(|Argument { variable, ty, generator, .. }| {
        let mut variable = variable.clone();
        variable.set_span(variable.span().located_at(generator.as_ref().map_or(ty.span(), Spanned::span)));
        match ty {
            Type::Reference(syn::TypeReference { mutability, .. }) => {
                quote_spanned!(variable.span()=> &#mutability #variable)
            }
            _ => quote!(#variable),
        }
    });
    let run = quote_spanned!(function.sig.output.span()=> ::fitcheck::__private::run_property);
    Ok(quote! {
        #[::core::prelude::v1::test]
        #(#outer)*
        fn #name() {
            #function
            #run(
                #runner,
                ::core::concat!(::core::module_path!(), "::", ::core::stringify!(#name)),
                ::std::vec![#(#examples),*],
                #generators,
                |#borrowed| #lines,
                #[allow(unused_mut)] |#owned| #finish(__property(#(#passed),*)),
            );
        }
    })
}

fn check_signature(signature: &Signature) -> Result<()> {
    let refuse = |tokens: &dyn ToTokens, message| Err(Error::new_spanned(tokens, message));
    if let Some(parameter) = signature.generics.params.iter().find(|it| !matches!(it, syn::GenericParam::Lifetime(_))) {
        refuse(parameter, "a property cannot be generic: name the types to test")
    } else if signature.inputs.is_empty() {
        refuse(&signature.ident, "a property needs an argument; without one, use `#[test]`")
    } else {
        Ok(())
    }
}

/// The runner, and any executor.
fn runner(settings: TokenStream) -> Result<(TokenStream, Option<Expr>)> {
    let malformed = |span| Error::new(span, "write settings as `name = value`, such as `cases = 100`");
    let settings =
        Punctuated::<Meta, Token![,]>::parse_terminated.parse2(settings).map_err(|error| malformed(error.span()))?;
    let (mut runner, mut executor, mut given) = (quote!(::fitcheck::Runner::new()), None, Vec::new());
    for setting in settings {
        let (path, value) = match setting {
            Meta::NameValue(MetaNameValue { path, .. }) if path.is_ident("isolate") => {
                return Err(Error::new_spanned(path, "`isolate` takes no value"));
            }
            Meta::NameValue(MetaNameValue { path, value, .. }) => (path, Some(value)),
            Meta::Path(path) if path.is_ident("isolate") => (path, None),
            other => return Err(malformed(other.span())),
        };
        let name = path.to_token_stream().to_string();
        let is_exhaustive = |name: &str| name.starts_with("exhaustive");
        let clashes = |other: &&String| {
            [(&name, *other), (*other, &name)]
                .iter()
                .any(|(a, b)| is_exhaustive(a) && (is_exhaustive(b) || *b == "cases"))
        };
        let complaint = if !SETTINGS.contains(&name.as_str()) {
            format!("`{name}` is no setting; there are {}", SETTINGS.join(", "))
        } else if given.contains(&name) {
            format!("`{name}` is set twice")
        } else if let Some(other) = given.iter().find(clashes) {
            format!("`{name}` cannot be used with `{other}`")
        } else if matches!(name.as_str(), "cases" | "seconds" | "timeout") && value.to_token_stream().to_string() == "0"
        {
            format!("`{name}` must be above 0")
        } else {
            if name == "executor" {
                executor = value;
            } else {
                runner.extend(quote!(.#path(#value)));
            }
            given.push(name);
            continue;
        };
        return Err(Error::new_spanned(path, complaint));
    }
    Ok((runner, executor))
}

fn argument(position: usize, input: &mut FnArg) -> Result<Argument> {
    let FnArg::Typed(typed) = input else { return Err(Error::new_spanned(input, "a property cannot take `self`")) };
    if let Type::ImplTrait(ty) = &*typed.ty {
        return Err(Error::new_spanned(ty, "a property cannot be generic: name the type to test"));
    }
    let generator = crate::argument_of(&typed.attrs, "from")?;
    typed.attrs.retain(|attribute| !attribute.path().is_ident("from"));
    let name = match &*typed.pat {
        Pat::Ident(binding) => binding.ident.to_string(),
        pattern => pattern.to_token_stream().to_string().replace(" ,", ",").replace("mut ", ""),
    };
    let mut ty = &*typed.ty;
    // A type from `macro_rules!` comes wrapped.
    while let Type::Group(group) = ty {
        ty = &group.elem;
    }
    Ok(Argument {
        name,
        variable: format_ident!("argument{position}", span = Span::mixed_site()),
        ty: ty.clone(),
        generator,
    })
}

fn generator(Argument { ty, generator, .. }: &Argument) -> TokenStream {
    let owned = match ty {
        Type::Reference(reference) => match &*reference.elem {
            Type::Slice(syn::TypeSlice { elem, .. }) => quote!(::std::vec::Vec<#elem>),
            Type::Path(path) if path.path.is_ident("str") => quote!(::std::string::String),
            Type::Path(path) if path.path.segments.last().is_some_and(|it| it.ident == "Path") => {
                quote!(::std::path::PathBuf)
            }
            other => quote!(#other),
        },
        other => quote!(#other),
    };
    match (generator, ty) {
        (None, _) => quote_spanned!(ty.span()=> ::fitcheck::any::<#owned>()),
        (Some(generator), Type::Reference(_)) => quote!(#generator),
        // The type must be known before the generator's literals fall back to `i32`.
        (Some(generator), _) => {
            quote_spanned!(generator.span()=> ::fitcheck::__private::generator_of::<#owned, _>(#generator))
        }
    }
}

fn lines(arguments: &[Argument]) -> TokenStream {
    let pairs = arguments.iter().map(|Argument { name, variable, ty, .. }| {
        let mut variable = variable.clone();
        variable.set_span(variable.span().located_at(ty.span()));
        quote_spanned!(ty.span()=> (#name, &#variable))
    });
    quote!(::fitcheck::__private::Named(&[#(#pairs),*]).lines())
}

fn example(attribute: &Attribute, arguments: &[Argument], finish: &TokenStream) -> Result<TokenStream> {
    let values = attribute.parse_args_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
    if values.len() != arguments.len() {
        let message = format!("the property takes {}, but this example gives {}", arguments.len(), values.len());
        return Err(Error::new_spanned(
            attribute,
            message.replacen(',', if arguments.len() == 1 { " argument," } else { " arguments," }, 1),
        ));
    }
    let bindings = arguments.iter().zip(values).map(|(Argument { variable, ty, .. }, value)| match &value {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(_), .. }) if !matches!(ty, Type::Reference(_)) => {
            quote_spanned!(value.span()=> let #variable: #ty = ::fitcheck::__private::convert::From::from(#value);)
        }
        _ => quote!(let #variable: #ty = #value;),
    });
    let (variables, lines) = (arguments.iter().map(|argument| &argument.variable), lines(arguments));
    Ok(quote! {
        ::fitcheck::__private::Example::new(|input| {
            #(#bindings)*
            *input = #lines;
            #finish(__property(#(#variables),*))
        })
    })
}
