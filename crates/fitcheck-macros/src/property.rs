//! The expansion of `#[property]`.

use proc_macro2::{Group, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, Ident, Lit, Result, ReturnType, Signature, Token, Type, Visibility};

use crate::argument::Argument;
use crate::settings::{Settings, settings_of};

/// A function whose body is not parsed. An error in the body is then the compiler's alone, and editors can complete in it.
struct Function {
    attributes: Vec<Attribute>,
    signature: Signature,
    body: Group,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        input.parse::<Visibility>()?;
        Ok(Self { attributes, signature: input.parse()?, body: input.parse()? })
    }
}

pub fn expand(settings: TokenStream, function: TokenStream) -> Result<TokenStream> {
    let Function { mut attributes, mut signature, body } =
        syn::parse2(function).map_err(|error| Error::new(error.span(), "`#[property]` goes on a function"))?;
    // An attribute such as `#[tokio::test]` must expand first. It then wraps the body, so that each case gets a runtime.
    let is_runtimes = |attribute: &Attribute| {
        is_test(attribute) && attribute.path().get_ident().is_none() && !is_builtin_test(attribute)
    };
    if let Some(at) = attributes.iter().position(is_runtimes).filter(|_| signature.asyncness.is_some()) {
        let runtime = attributes.remove(at);
        return Ok(quote!(#runtime #[::fitcheck::property(#settings)] #(#attributes)* #signature #body));
    }
    check_signature(&signature)?;
    let Settings { mut runner, executor } = settings_of(settings)?;
    // Each call of the function is passed to `finish`, which runs the future if the function is async.
    let finish = match (signature.asyncness, executor) {
        (Some(_), executor) => executor.map_or(quote!(::fitcheck::block_on), |executor| quote!((#executor))),
        (None, Some(executor)) => return Err(Error::new_spanned(executor, "only an `async` property has an executor")),
        (None, None) => quote!(::core::convert::identity),
    };
    let arguments = read_arguments(&mut signature)?;
    let name = signature.ident.clone();
    // The function is renamed. Under its own name, it would hide a tested function of the same name.
    signature.ident = Ident::new("__property", name.span());

    let mut examples = Vec::new();
    let mut outer = Vec::new();
    for attribute in attributes {
        if attribute.path().is_ident("example") {
            examples.push(example(&attribute, &arguments, &finish)?);
        } else if attribute.path().is_ident("test") {
            return Err(Error::new_spanned(attribute, "`#[property]` makes a test already: remove `#[test]`"));
        } else if attribute.path().is_ident("should_panic") {
            runner.extend(quote!(.save(false)));
            outer.push(attribute);
        } else if !is_builtin_test(&attribute) {
            outer.push(attribute);
        }
    }

    let generator = generator(&arguments);
    let borrowed = nested(arguments.iter().map(|Argument { variable, .. }| quote!(#variable)));
    let owned = nested(arguments.iter().map(|Argument { variable, .. }| quote!(mut #variable)));
    let lines = lines(&arguments);
    let passed = arguments.iter().map(Argument::passed);
    let (function, call) = if arguments.iter().any(Argument::is_inferred) {
        (quote!(), inline_call(&signature, &body, &arguments, &finish))
    } else {
        (quote!(#signature #body), quote!(#finish(__property(#(#passed),*))))
    };
    let run = quote_spanned!(signature.output.span()=> ::fitcheck::__private::run_property);
    Ok(quote! {
        #[::core::prelude::v1::test]
        #(#outer)*
        fn #name() {
            #function
            #run(
                #runner,
                ::core::concat!(::core::module_path!(), "::", ::core::stringify!(#name)),
                ::std::vec![#(#examples),*],
                #generator,
                |#borrowed| #lines,
                #[allow(unused_mut)] |#owned| #call,
            );
        }
    })
}

fn is_test(attribute: &Attribute) -> bool {
    attribute.path().segments.last().is_some_and(|last| last.ident == "test")
}

/// Returns whether this is `#[test]` by its full path, as other macros write it.
fn is_builtin_test(attribute: &Attribute) -> bool {
    is_test(attribute) && attribute.path().segments.iter().any(|segment| segment.ident == "prelude")
}

fn check_signature(signature: &Signature) -> Result<()> {
    let refuse = |tokens: &dyn ToTokens, message| Err(Error::new_spanned(tokens, message));
    if let Some(parameter) =
        signature.generics.params.iter().find(|parameter| !matches!(parameter, syn::GenericParam::Lifetime(_)))
    {
        refuse(parameter, "a property cannot be generic: name the types to test")
    } else if signature.inputs.is_empty() {
        refuse(
            &signature.ident,
            "a property needs an argument; without one, use `#[test]`, and with rstest, call `fitcheck::check` in the test",
        )
    } else {
        Ok(())
    }
}

/// Reads the arguments. An error holds the complaint about each of them.
fn read_arguments(signature: &mut Signature) -> Result<Vec<Argument>> {
    let results: Vec<_> =
        signature.inputs.iter_mut().enumerate().map(|(at, input)| Argument::read(at, input)).collect();
    let error = results.iter().filter_map(|result| result.as_ref().err().cloned()).reduce(|mut all, next| {
        all.combine(next);
        all
    });
    error.map_or_else(|| results.into_iter().collect(), Err)
}

/// Nests items as pairs, `(a, (b, c))`. A flat tuple of generators could have at most 12.
fn nested(items: impl DoubleEndedIterator<Item = TokenStream>) -> Option<TokenStream> {
    items.rev().reduce(|rest, first| quote!((#first, #rest)))
}

/// Returns the generator of all arguments. The generator of an argument that uses earlier ones is made anew for each case.
fn generator(arguments: &[Argument]) -> Option<TokenStream> {
    let source = Ident::new("source", Span::mixed_site());
    let (mut made_once, mut draws) = (Vec::new(), Vec::new());
    for (position, argument) in arguments.iter().enumerate() {
        let (variable, generator) = (&argument.variable, argument.generator());
        let (names, earlier): (Vec<_>, Vec<_>) = arguments[..position]
            .iter()
            .filter_map(|earlier| Some((argument.use_of(earlier)?, &earlier.variable)))
            .unzip();
        if names.is_empty() {
            let name = format_ident!("generator{position}", span = Span::mixed_site());
            made_once.push(quote!(let #name = #generator;));
            draws.push(quote!(let #variable = #source.draw(&#name);));
        } else {
            // If the earlier value's type is not `Clone`, the call copies the reference.
            draws.push(quote! {
                let #variable = {
                    #(#[allow(unused_variables, noop_method_call)] let #names = (&#earlier).clone();)*
                    let #variable = #source.draw(#generator);
                    #variable
                };
            });
        }
    }
    if made_once.len() == arguments.len() {
        return nested(arguments.iter().map(Argument::generator));
    }
    let all = nested(arguments.iter().map(|Argument { variable, .. }| quote!(#variable)));
    Some(
        quote!({ #(#made_once)* ::fitcheck::generate::from_fn(move |#source: &mut ::fitcheck::Source| { #(#draws)* #all }) }),
    )
}

/// Returns an expression that runs the body in place. A function of its own could not leave an argument's type out.
fn inline_call(signature: &Signature, body: &Group, arguments: &[Argument], finish: &TokenStream) -> TokenStream {
    let bindings = arguments.iter().map(|argument| {
        let (Argument { pattern, ty, .. }, passed) = (argument, argument.passed());
        if matches!(ty, Type::ImplTrait(_)) {
            quote!(let #pattern = #passed;)
        } else {
            quote!(let #pattern: #ty = #passed;)
        }
    });
    let output = if let ReturnType::Type(_, ty) = &signature.output { quote!(#ty) } else { quote!(()) };
    let closure = signature.asyncness.map_or(quote!(move), |_| quote!(async move));
    quote!(#finish((#closure || -> #output { #(#bindings)* #body })()))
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
    if let Some(Argument { ty, .. }) = arguments.iter().find(|argument| argument.is_inferred()) {
        return Err(Error::new_spanned(ty, "a property with an `#[example]` must name the type of each argument"));
    } else if values.len() != arguments.len() {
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
