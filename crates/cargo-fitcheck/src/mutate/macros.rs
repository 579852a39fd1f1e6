//! What we know of macros: how to parse their arguments, and what they do with them.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Block, Expr, ImplItem, Macro, Pat, Stmt, Token};

use super::Noise;

pub enum Contents {
    Expressions(Vec<Expr>),
    /// `matches!(value, pattern if guard)`.
    Matches(Box<(Expr, Pat, Option<Expr>)>),
    /// Items are statements too.
    Statements(Vec<Stmt>),
    Methods(Vec<ImplItem>),
    Unparsed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Expression,
    Item,
    Impl,
}

pub fn name(mac: &Macro) -> String {
    mac.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

pub fn contents(mac: &Macro, position: Position) -> Contents {
    let arguments = match name(mac).as_str() {
        "thread_local" => Some(code(with_semicolon(mac.tokens.clone()), Position::Item)),
        _ if position != Position::Expression => None,
        "matches" => mac.parse_body_with(matches).ok(),
        _ => mac.parse_body_with(expressions).ok(),
    };
    arguments.unwrap_or_else(|| code(mac.tokens.clone(), position))
}

/// The braces of each rule of a `macro_rules!`, or of each branch of a `cfg_if!`.
pub fn bodies(tokens: TokenStream) -> impl Iterator<Item = proc_macro2::Group> {
    let mut after_arrow = false;
    tokens.into_iter().filter_map(move |tree| {
        let is_body = std::mem::replace(&mut after_arrow, matches!(&tree, TokenTree::Punct(it) if it.as_char() == '>'));
        match tree {
            TokenTree::Group(group) if is_body || group.delimiter() == proc_macro2::Delimiter::Brace => Some(group),
            _ => None,
        }
    })
}

pub fn code(tokens: TokenStream, position: Position) -> Contents {
    let methods = || all::<ImplItem>.parse2(tokens.clone()).map(Contents::Methods);
    let statements = || Block::parse_within.parse2(tokens.clone()).map(Contents::Statements);
    let parsed = if position == Position::Impl { methods() } else { statements().or_else(|_| methods()) };
    parsed.unwrap_or(Contents::Unparsed)
}

/// `thread_local!` lets its last static go without one.
fn with_semicolon(mut tokens: TokenStream) -> TokenStream {
    if let Some(last) = tokens.clone().into_iter().last().filter(|last| last.to_string() != ";") {
        let mut semicolon = proc_macro2::Punct::new(';', proc_macro2::Spacing::Alone);
        semicolon.set_span(last.span());
        tokens.extend([TokenTree::Punct(semicolon)]);
    }
    tokens
}

fn all<T: Parse>(input: ParseStream) -> syn::Result<Vec<T>> {
    std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse())).collect()
}

fn expressions(input: ParseStream) -> syn::Result<Contents> {
    let mut found = Vec::new();
    while !input.is_empty() {
        found.push(input.parse()?);
        // `vec![value; count]`
        if found.len() == 1 && input.parse::<Option<Token![;]>>()?.is_some() {
            found.push(input.parse()?);
        } else if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(Contents::Expressions(found))
}

fn matches(input: ParseStream) -> syn::Result<Contents> {
    let value = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
    input.parse::<Option<Token![,]>>()?;
    Ok(Contents::Matches(Box::new((value, pattern, guard))))
}

/// The arguments are not run-time code.
pub fn is_compile_time(name: &str) -> bool {
    matches!(
        name,
        "cfg"
            | "env"
            | "option_env"
            | "concat"
            | "stringify"
            | "include"
            | "include_str"
            | "include_bytes"
            | "compile_error"
            | "asm"
            | "global_asm"
            | "naked_asm"
            | "offset_of"
    ) || name.ends_with("_feature_detected")
}

/// The arguments are only evaluated, so a switch can stand among them. Any other macro may quote
/// or match on their text, and is copied whole.
pub fn is_transparent(name: &str) -> bool {
    prints(name) || matches!(name, "vec" | "format" | "format_args" | "try" | "assert_eq" | "assert_ne" | "ready")
}

pub fn prints(name: &str) -> bool {
    matches!(name, "print" | "println" | "eprint" | "eprintln" | "write" | "writeln")
}

pub fn panics(name: &str) -> bool {
    matches!(name, "panic" | "unreachable" | "todo" | "unimplemented")
}

/// The index of the format string, for macros that produce text.
pub fn format_argument(name: &str) -> Option<usize> {
    (prints(name) || name == "format").then(|| usize::from(name.starts_with("write")))
}

/// The noise that a whole invocation is.
pub fn noise(name: &str) -> Option<Noise> {
    match name {
        "trace" | "debug" | "info" | "warn" | "error" | "log" | "event" | "span" | "dbg" => Some(Noise::Logging),
        _ if name.ends_with("_span") => Some(Noise::Logging),
        _ => name.starts_with("debug_assert").then_some(Noise::DebugAssert),
    }
}

/// The index of the first argument that only makes a panic's text.
pub fn message_start(name: &str) -> Option<usize> {
    match name {
        "assert" => Some(1),
        "assert_eq" | "assert_ne" => Some(2),
        _ => panics(name).then_some(0),
    }
}
