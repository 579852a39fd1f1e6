//! The macros of `fitcheck`. They only translate: the logic is in that crate.

mod bounds;
mod derive;
mod property;
#[cfg(test)]
mod tests;

use proc_macro::TokenStream;
use proc_macro2::{Ident, TokenTree};

/// Makes a function a test that must pass for every input.
///
/// ```text
/// #[property(cases = 10_000)]
/// #[example(17, "Ann")]
/// fn adults(#[from(generate::range(0..=130u8))] age: u8, name: &str) {
///     assert_eq!(Person::new(name, age).is_adult(), age >= 18);
/// }
/// ```
///
/// - Each argument gets its type's usual values, or those of the generator in its `#[from(…)]`.
///   It may be a reference, such as `&str` or `&[u8]`.
/// - The function returns `()`, a `bool` or a `Result`.
/// - Each `#[example(…)]` below the attribute gives arguments that are always tried, first.
/// - The settings are those of `Runner`: `cases`, `seed`, `seconds`, `size`, `discard_ratio`,
///   `shrinks`, `exhaustive`, `exhaustive_depth`, `timeout`, and `isolate`, which takes no value.
/// - An `async` function runs on `fitcheck::block_on`, or on the function that `executor = …` names.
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
/// - `#[weight(N)]` makes a variant N times as likely as one without. With 0 it is never made.
/// - `#[bound(T: Arbitrary + Ord)]` on the type takes the place of the inferred bounds.
/// - Shrinking prefers earlier variants, and those that do not recurse.
#[proc_macro_derive(Arbitrary, attributes(bound, from, weight))]
pub fn derive_arbitrary(item: TokenStream) -> TokenStream {
    syn::parse(item).and_then(derive::expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The argument of the one attribute of this name, if there is one.
fn argument_of<T: syn::parse::Parse>(attributes: &[syn::Attribute], name: &str) -> syn::Result<Option<T>> {
    let mut named = attributes.iter().filter(|attribute| attribute.path().is_ident(name));
    match (named.next(), named.next()) {
        (_, Some(second)) => Err(syn::Error::new_spanned(second, format!("only one `#[{name}]` is allowed here"))),
        (first, None) => first.map(syn::Attribute::parse_args).transpose(),
    }
}

fn mentions(tokens: proc_macro2::TokenStream, is_sought: &dyn Fn(&Ident) -> bool) -> bool {
    tokens.into_iter().any(|tree| match tree {
        TokenTree::Ident(word) => is_sought(&word),
        TokenTree::Group(group) => mentions(group.stream(), is_sought),
        _ => false,
    })
}
