//! The settings in `#[property(…)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, Meta, MetaNameValue, Result, Token};

const SETTINGS: [&str; 14] = [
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
    "failures",
    "save",
    "folder",
    "executor",
];

/// What the arguments of `#[property(…)]` ask for.
pub struct Settings {
    /// An expression that makes the `Runner`.
    pub runner: TokenStream,
    pub executor: Option<Expr>,
}

pub fn settings_of(settings: TokenStream) -> Result<Settings> {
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
    } else if matches!(name, "cases" | "seconds" | "timeout" | "failures") && value.to_token_stream().to_string() == "0"
    {
        Some(format!("`{name}` must be above 0"))
    } else {
        None
    }
}
