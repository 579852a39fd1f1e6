//! The macros of `fitcheck`. They only expand to calls into that crate, which holds all the logic.

mod argument;
mod bounds;
mod derive;
mod property;
mod settings;
#[cfg(test)]
mod tests;

use proc_macro::TokenStream;
use proc_macro2::{Ident, TokenTree};

/// Turns a function into a test that must pass for every input.
///
/// ```text
/// #[property(cases = 10_000)]
/// #[example(17, "Ann")]
/// fn adults(#[from(generate::range(0..=130u8))] age: u8, name: &str) {
///     assert_eq!(Person::new(name, age).is_adult(), age >= 18);
/// }
/// ```
///
/// - Each argument gets values from its type's default generator, or from the generator in its `#[from(…)]`. An
///   argument may be a reference, such as `&str` or `&[u8]`, or a function, such as `impl Fn(u8) -> bool`.
/// - A `#[from(…)]` may use the arguments before it, and lets its argument's type be `_`.
/// - The function returns `()`, a `bool` or a `Result`. A panic, `false` or an `Err` is a failure.
/// - Each `#[example(…)]` gives arguments that are tried before any others. It must stand below `#[property]`.
/// - The settings are those of `Runner`: `cases`, `seed`, `seconds`, `size`, `discard_ratio`, `shrinks`,
///   `exhaustive`, `exhaustive_depth`, `timeout`, `failures`, `save`, `folder` and `isolate`. `isolate` takes no value.
/// - An `async` function runs on `fitcheck::block_on`, or on the function that `executor = …` names. With
///   `#[tokio::test]` beside this attribute, each case gets the runtime that that attribute describes.
#[proc_macro_attribute]
pub fn property(settings: TokenStream, function: TokenStream) -> TokenStream {
    property::expand(settings.into(), function.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Implements `Arbitrary` for a struct or an enum, which may be generic or recursive.
///
/// ```text
/// #[derive(Debug, Arbitrary)]
/// enum Expr<T> {
///     #[weight(3)]
///     Leaf(T),
///     Power(Box<Expr<T>>, #[from(generate::range(2..=9))] u8),
/// }
/// ```
///
/// - `#[from(…)]` gives a field its own generator.
/// - `#[weight(N)]` makes a variant N times as likely as a variant without a weight. A variant of weight 0 is never
///   made.
/// - `#[bound(T: Arbitrary + Ord)]` on the type replaces the inferred bounds.
/// - Shrinking prefers earlier variants, and variants that do not recurse.
#[proc_macro_derive(Arbitrary, attributes(bound, from, weight))]
pub fn derive_arbitrary(item: TokenStream) -> TokenStream {
    syn::parse(item).and_then(derive::expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Parses the argument of the attribute that has this name, if there is one. A second such attribute is an error.
fn argument_of<T: syn::parse::Parse>(attributes: &[syn::Attribute], name: &str) -> syn::Result<Option<T>> {
    let mut named = attributes.iter().filter(|attribute| attribute.path().is_ident(name));
    match (named.next(), named.next()) {
        (_, Some(second)) => Err(syn::Error::new_spanned(second, format!("only one `#[{name}]` is allowed here"))),
        (first, None) => first.map(syn::Attribute::parse_args).transpose(),
    }
}

/// Returns whether the tokens hold, at any depth, an identifier that `is_sought` accepts.
fn mentions(tokens: proc_macro2::TokenStream, is_sought: &dyn Fn(&Ident) -> bool) -> bool {
    tokens.into_iter().any(|tree| match tree {
        TokenTree::Ident(word) => is_sought(&word),
        TokenTree::Group(group) => mentions(group.stream(), is_sought),
        _ => false,
    })
}
