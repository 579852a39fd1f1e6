//! The expansion of `#[property]`.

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
    /// The argument's name or pattern, as reports show it.
    name: String,
    /// The variable that holds the argument's value in the generated code.
    variable: Ident,
    ty: Type,
    /// The generator in the argument's `#[from(…)]`.
    generator: Option<Expr>,
}

pub fn expand(settings: TokenStream, function: TokenStream) -> Result<TokenStream> {
    let mut function: ItemFn =
        syn::parse2(function).map_err(|error| Error::new(error.span(), "`#[property]` goes on a function"))?;
    check_signature(&function.sig)?;
    let Settings { runner, executor } = settings_of(settings)?;
    // Each call of the function is passed to `finish`, which runs the future if the function is async.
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
    // The function is renamed. Under its own name, it would hide a tested function of the same name.
    function.sig.ident = Ident::new("__property", name.span());

    let mut examples = Vec::new();
    let mut outer = Vec::new();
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

    // The generators are nested as pairs, `(a, (b, c))`, because a flat tuple could have at most 12.
    let generators = arguments.iter().rev().map(generator).reduce(|rest, first| quote!((#first, #rest)));
    let pattern = |prefix: TokenStream| {
        let variables = arguments.iter().rev().map(|Argument { variable, .. }| quote!(#prefix #variable));
        variables.reduce(|rest, first| quote!((#first, #rest)))
    };
    let borrowed = pattern(quote!());
    let owned = pattern(quote!(mut));
    let lines = lines(&arguments);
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
    if let Some(parameter) =
        signature.generics.params.iter().find(|parameter| !matches!(parameter, syn::GenericParam::Lifetime(_)))
    {
        refuse(parameter, "a property cannot be generic: name the types to test")
    } else if signature.inputs.is_empty() {
        refuse(&signature.ident, "a property needs an argument; without one, use `#[test]`")
    } else {
        Ok(())
    }
}

/// What the arguments of `#[property(…)]` ask for.
struct Settings {
    /// An expression that makes the `Runner`.
    runner: TokenStream,
    executor: Option<Expr>,
}

fn settings_of(settings: TokenStream) -> Result<Settings> {
    let malformed = |span| Error::new(span, "write settings as `name = value`, such as `cases = 100`");
    let settings =
        Punctuated::<Meta, Token![,]>::parse_terminated.parse2(settings).map_err(|error| malformed(error.span()))?;
    let mut runner = quote!(::fitcheck::Runner::new());
    let mut executor = None;
    let mut given = Vec::new();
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
        if let Some(complaint) = complaint_about(&name, value.as_ref(), &given) {
            return Err(Error::new_spanned(path, complaint));
        }
        if name == "executor" {
            executor = value;
        } else {
            runner.extend(quote!(.#path(#value)));
        }
        given.push(name);
    }
    Ok(Settings { runner, executor })
}

/// Returns what is wrong with a setting, if anything is. `given` holds the names of the settings before it.
fn complaint_about(name: &str, value: Option<&Expr>, given: &[String]) -> Option<String> {
    let is_exhaustive = |name: &str| name.starts_with("exhaustive");
    let excludes = |a: &str, b: &str| is_exhaustive(a) && (is_exhaustive(b) || b == "cases");
    if !SETTINGS.contains(&name) {
        Some(format!("`{name}` is no setting; there are {}", SETTINGS.join(", ")))
    } else if given.iter().any(|other| other == name) {
        Some(format!("`{name}` is set twice"))
    } else if let Some(other) = given.iter().find(|other| excludes(name, other) || excludes(other, name)) {
        Some(format!("`{name}` cannot be used with `{other}`"))
    } else if matches!(name, "cases" | "seconds" | "timeout") && value.to_token_stream().to_string() == "0" {
        Some(format!("`{name}` must be above 0"))
    } else {
        None
    }
}

/// Reads one argument of the function, and removes its `#[from]` attribute.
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
    // A type that came from a `macro_rules!` fragment is wrapped in an invisible group.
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

/// Returns the expression for an argument's generator. A reference gets the generator of its owned type.
fn generator(Argument { ty, generator, .. }: &Argument) -> TokenStream {
    let owned = match ty {
        Type::Reference(reference) => match &*reference.elem {
            Type::Slice(syn::TypeSlice { elem, .. }) => quote!(::std::vec::Vec<#elem>),
            Type::Path(path) if path.path.is_ident("str") => quote!(::std::string::String),
            Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == "Path") => {
                quote!(::std::path::PathBuf)
            }
            other => quote!(#other),
        },
        other => quote!(#other),
    };
    match (generator, ty) {
        (None, _) => quote_spanned!(ty.span()=> ::fitcheck::any::<#owned>()),
        (Some(generator), Type::Reference(_)) => quote!(#generator),
        // `generator_of` states the type. Otherwise the integer literals in the generator would default to `i32`.
        (Some(generator), _) => {
            quote_spanned!(generator.span()=> ::fitcheck::__private::generator_of::<#owned, _>(#generator))
        }
    }
}

/// Returns the expression that describes the arguments, as lines of `name = value`.
fn lines(arguments: &[Argument]) -> TokenStream {
    let pairs = arguments.iter().map(|Argument { name, variable, ty, .. }| {
        let mut variable = variable.clone();
        variable.set_span(variable.span().located_at(ty.span()));
        quote_spanned!(ty.span()=> (#name, &#variable))
    });
    quote!(::fitcheck::__private::Named(&[#(#pairs),*]).lines())
}

/// Returns the expression for one `#[example]`. A string literal is converted if its argument is owned, as a
/// `String` is.
fn example(attribute: &Attribute, arguments: &[Argument], finish: &TokenStream) -> Result<TokenStream> {
    let values = attribute.parse_args_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
    if values.len() != arguments.len() {
        let noun = if arguments.len() == 1 { "argument" } else { "arguments" };
        let message = format!("the property takes {} {noun}, but this example gives {}", arguments.len(), values.len());
        return Err(Error::new_spanned(attribute, message));
    }
    let bindings = arguments.iter().zip(values).map(|(Argument { variable, ty, .. }, value)| match &value {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(_), .. }) if !matches!(ty, Type::Reference(_)) => {
            quote_spanned!(value.span()=> let #variable: #ty = ::fitcheck::__private::convert::From::from(#value);)
        }
        _ => quote!(let #variable: #ty = #value;),
    });
    let variables = arguments.iter().map(|argument| &argument.variable);
    let lines = lines(arguments);
    Ok(quote! {
        ::fitcheck::__private::Example::new(|input| {
            #(#bindings)*
            *input = #lines;
            #finish(__property(#(#variables),*))
        })
    })
}
