//! What we know of macros: how to parse their arguments, and what they do with them.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Block, Expr, ImplItem, Macro, Pat, Stmt, Token};

use super::Noise;

pub enum Arguments {
    Expressions(Vec<Expr>),
    /// `matches!(value, pattern if guard)`.
    Matches(Box<(Expr, Pat, Option<Expr>)>),
}

pub enum Contents {
    /// Items are statements too.
    Statements(Vec<Stmt>),
    Methods(Vec<ImplItem>),
    Unparsed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Item,
    Impl,
}

pub fn name(mac: &Macro) -> String {
    mac.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

/// The arguments of a macro that is called like a function. `None` if it takes anything else.
pub fn arguments(mac: &Macro) -> Option<Arguments> {
    match name(mac).as_str() {
        name if runs_its_code(name) || has_lazy_statics(name) => None,
        "matches" => mac.parse_body_with(matches).ok(),
        _ => mac.parse_body_with(expressions).ok(),
    }
}

pub fn tokens(mac: &Macro) -> TokenStream {
    if name(mac) == "thread_local" { with_semicolon(mac.tokens.clone()) } else { mac.tokens.clone() }
}

/// The brackets around the body of each rule of a `macro_rules!`.
pub fn bodies(tokens: TokenStream) -> impl Iterator<Item = proc_macro2::Group> {
    let mut after_arrow = false;
    tokens.into_iter().filter_map(move |tree| {
        let is_body = std::mem::replace(&mut after_arrow, matches!(&tree, TokenTree::Punct(it) if it.as_char() == '>'));
        match tree {
            TokenTree::Group(group) if is_body => Some(group),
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

fn expressions(input: ParseStream) -> syn::Result<Arguments> {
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
    Ok(Arguments::Expressions(found))
}

fn matches(input: ParseStream) -> syn::Result<Arguments> {
    let value = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
    input.parse::<Option<Token![,]>>()?;
    Ok(Arguments::Matches(Box::new((value, pattern, guard))))
}

/// The arguments are not run-time code: the compiler reads them, or they are only quoted.
pub fn is_data(name: &str) -> bool {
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
        || matches!(name.trim_start_matches("parse_"), "quote" | "quote_spanned" | "quote_expr" | "quote_block")
}

/// In the place of an item, it makes tests or their inputs.
pub fn makes_tests(name: &str) -> bool {
    matches!(name, "quickcheck" | "proptest" | "prop_compose" | "fuzz_target" | "test_suite" | "cfg_test")
}

/// Its statics get their values at run time.
pub fn has_lazy_statics(name: &str) -> bool {
    matches!(name, "thread_local" | "lazy_static")
}

/// It waits for the first of several futures or channels, and runs that one's arm.
pub fn selects(name: &str) -> bool {
    matches!(name, "select" | "select_biased")
}

/// Its statements are the body of an async block.
pub fn makes_stream(name: &str) -> bool {
    matches!(name, "stream" | "try_stream")
}

/// The statements and arms in it become code as they are written, so switches can stand among them.
pub fn runs_its_code(name: &str) -> bool {
    selects(name) || makes_stream(name) || matches!(name, "cfg_if" | "cfg_select")
}

/// As a statement, it leaves a value in its block, whose destructor runs the arguments.
pub fn leaves_guard(name: &str) -> bool {
    name.split('_').any(|word| matches!(word, "defer" | "guard"))
}

/// Whether the text of its arguments is sure to show in no value and in no panic's message.
pub fn only_evaluates(name: &str, argument_count: usize) -> bool {
    let has_message = argument_count > 1;
    is_transparent(name)
        || runs_its_code(name)
        || panics(name)
        || noise(name) == Some(Noise::Logging)
        || matches!(name, "matches" | "bail" | "anyhow" | "format_err" | "debug_assert_eq" | "debug_assert_ne")
        || matches!(name, "assert" | "debug_assert" | "ensure") && has_message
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
