//! What is known of common macros, by their names: how to parse their arguments, and what they do with them.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Block, Expr, ImplItem, Macro, Pat, Stmt, Token};

use super::Noise;

/// The arguments of a macro that is called like a function.
pub enum Arguments {
    Expressions(Vec<Expr>),
    /// The value, the pattern and the guard of `matches!(value, pattern if guard)`.
    Matches(Box<(Expr, Pat, Option<Expr>)>),
}

/// The result of parsing a macro's tokens as code.
pub enum Contents {
    /// Statements, which may be items.
    Statements(Vec<Stmt>),
    Methods(Vec<ImplItem>),
    Unparsed,
}

/// Where a macro is called: in a module, or in an `impl` block or a trait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Item,
    Impl,
}

/// The last segment of the macro's path.
pub fn name(mac: &Macro) -> String {
    mac.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

/// The arguments of a macro that is called like a function. Returns `None` if the macro takes anything else.
pub fn arguments(mac: &Macro) -> Option<Arguments> {
    match name(mac).as_str() {
        name if runs_its_code(name) || has_lazy_statics(name) => None,
        "matches" => mac.parse_body_with(matches).ok(),
        _ => mac.parse_body_with(expressions).ok(),
    }
}

/// The tokens that a macro is called with, made ready to be parsed as statements.
pub fn tokens(mac: &Macro) -> TokenStream {
    if name(mac) == "thread_local" { with_semicolon(mac.tokens.clone()) } else { mac.tokens.clone() }
}

/// The brackets around the body of each rule of a `macro_rules!`.
pub fn bodies(tokens: TokenStream) -> impl Iterator<Item = proc_macro2::Group> {
    let mut after_arrow = false;
    tokens.into_iter().filter_map(move |tree| {
        let is_body = after_arrow;
        after_arrow = matches!(&tree, TokenTree::Punct(punct) if punct.as_char() == '>');
        match tree {
            TokenTree::Group(group) if is_body => Some(group),
            _ => None,
        }
    })
}

/// Parses a macro's tokens as statements or as methods.
pub fn code(tokens: TokenStream, position: Position) -> Contents {
    let methods = || all::<ImplItem>.parse2(tokens.clone()).map(Contents::Methods);
    let statements = || Block::parse_within.parse2(tokens.clone()).map(Contents::Statements);
    let parsed = if position == Position::Impl { methods() } else { statements().or_else(|_| methods()) };
    parsed.unwrap_or(Contents::Unparsed)
}

/// Adds a last `;` if that is missing. `thread_local!` lets its last static go without one.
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
        // A `;` may follow the first argument, as in `vec![value; count]`.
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

/// Whether the macro's arguments are not run-time code, because the compiler reads them or they are only quoted.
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

/// Whether the macro, when called as an item, makes tests or their inputs.
pub fn makes_tests(name: &str) -> bool {
    matches!(name, "quickcheck" | "proptest" | "prop_compose" | "fuzz_target" | "test_suite" | "cfg_test")
}

/// Whether the statics inside the macro get their values at run time.
pub fn has_lazy_statics(name: &str) -> bool {
    matches!(name, "thread_local" | "lazy_static")
}

/// Whether the macro waits for the first of several futures or channels, and then runs the arm that belongs to it.
pub fn selects(name: &str) -> bool {
    matches!(name, "select" | "select_biased")
}

/// Whether the statements inside the macro become the body of an async block.
pub fn makes_stream(name: &str) -> bool {
    matches!(name, "stream" | "try_stream")
}

/// Whether the statements and arms inside the macro become code just as they are written, so that switches can stand
/// among them.
pub fn runs_its_code(name: &str) -> bool {
    selects(name) || makes_stream(name) || matches!(name, "cfg_if" | "cfg_select")
}

/// Whether the macro, as a statement, leaves a value in its block whose destructor runs the arguments. `defer!` does
/// so.
pub fn leaves_guard(name: &str) -> bool {
    name.split('_').any(|word| matches!(word, "defer" | "guard"))
}

/// Whether the text of the macro's arguments is sure not to show in any value or in a panic's message.
///
/// For example, `assert!(a)` quotes its argument in the message, but `assert!(a, "why")` does not.
pub fn only_evaluates(name: &str, argument_count: usize) -> bool {
    let has_message = argument_count > 1;
    is_transparent(name)
        || runs_its_code(name)
        || panics(name)
        || noise(name) == Some(Noise::Logging)
        || matches!(name, "matches" | "bail" | "anyhow" | "format_err" | "debug_assert_eq" | "debug_assert_ne")
        || matches!(name, "assert" | "debug_assert" | "ensure") && has_message
}

/// Whether the macro only evaluates its arguments, so that a switch can stand among them. Any other macro may quote
/// their text or match on it, so its whole call is copied.
pub fn is_transparent(name: &str) -> bool {
    prints(name) || matches!(name, "vec" | "format" | "format_args" | "try" | "assert_eq" | "assert_ne" | "ready")
}

pub fn prints(name: &str) -> bool {
    matches!(name, "print" | "println" | "eprint" | "eprintln" | "write" | "writeln")
}

pub fn panics(name: &str) -> bool {
    matches!(name, "panic" | "unreachable" | "todo" | "unimplemented")
}

/// The index of the format string among the arguments, for a macro that produces text.
pub fn format_argument(name: &str) -> Option<usize> {
    (prints(name) || name == "format").then(|| usize::from(name.starts_with("write")))
}

/// The kind of noise that a whole call of the macro is, if any.
pub fn noise(name: &str) -> Option<Noise> {
    match name {
        "trace" | "debug" | "info" | "warn" | "error" | "log" | "event" | "span" | "dbg" => Some(Noise::Logging),
        _ if name.ends_with("_span") => Some(Noise::Logging),
        _ => name.starts_with("debug_assert").then_some(Noise::DebugAssert),
    }
}

/// The index of the first argument that only makes the text of a panic.
pub fn message_start(name: &str) -> Option<usize> {
    match name {
        "assert" => Some(1),
        "assert_eq" | "assert_ne" => Some(2),
        _ => panics(name).then_some(0),
    }
}
