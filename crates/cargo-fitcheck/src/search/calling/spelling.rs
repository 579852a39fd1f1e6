//! Spells literals and names, and puts parentheses around expressions that need them.

use super::{StdType, Type, TypeContext};

/// The bytes as a literal such as `b"ab"`, if all are text. A single byte counts only if it is a sign or a letter.
pub fn byte_string(bytes: &[u8]) -> Option<String> {
    let is_text = match bytes {
        [] => false,
        [only] => only.is_ascii_punctuation() || only.is_ascii_alphabetic(),
        _ => bytes.iter().all(|byte| matches!(byte, 9 | 10 | 13 | 32..127)),
    };
    is_text.then(|| format!("b{:?}", String::from_utf8_lossy(bytes)))
}

/// Whether the word can name a variable or a function in every edition. `gen` is a keyword since edition 2024.
pub fn is_identifier(word: &str) -> bool {
    syn::parse_str::<syn::Ident>(word).is_ok() && word != "gen"
}

/// Whether the expression is a binary operation, a range, a cast or a block.
fn is_compound(text: &str) -> bool {
    use syn::Expr;
    matches!(syn::parse_str(text), Ok(Expr::Binary(_) | Expr::Range(_) | Expr::Cast(_) | Expr::Block(_)))
}

/// The expression, in parentheses if it needs them to be the operand of an operator.
pub(super) fn operand(text: String) -> String {
    if is_compound(&text) { format!("({text})") } else { text }
}

/// The expression, in parentheses if it needs them before a dot.
pub fn receiver(text: &str) -> String {
    if text.starts_with(['-', '!', '&']) { format!("({text})") } else { operand(text.to_owned()) }
}

/// An argument as the receiver of a method. A method call borrows its receiver without being told to.
pub(super) fn unborrowed_receiver(argument: &str) -> String {
    receiver(argument.trim_start_matches("&mut ").trim_start_matches('&'))
}

/// The number, with its digits in groups of three if there are more than five.
pub(super) fn with_underscores(number: i128) -> String {
    let digits = number.unsigned_abs().to_string();
    let groups: Vec<_> =
        digits.as_bytes().rchunks(if digits.len() > 5 { 3 } else { 5 }).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if number < 0 { "-" } else { "" }, groups.join("_"))
}

pub(super) fn float(number: f64, ty: &Type, context: TypeContext) -> String {
    let is_f32 = ty.is(StdType::F32);
    let text = if is_f32 { format!("{:?}", number as f32) } else { format!("{number:?}") };
    match text.as_str() {
        "NaN" => format!("{}::NAN", ty.name),
        "inf" => format!("{}::INFINITY", ty.name),
        "-inf" => format!("{}::NEG_INFINITY", ty.name),
        _ if is_f32 && context == TypeContext::Unknown => text + "f32",
        _ => text,
    }
}

/// The name in lower case, with an underscore before each capital that follows a small letter or a digit.
///
/// Other characters stay as they are, so a name that is in snake case already, such as `r#type` or `_private`, is kept.
pub fn snake_case(name: &str) -> String {
    let mut marked = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_uppercase() && (previous.is_lowercase() || previous.is_numeric()) {
            marked.push('_');
        }
        marked.push(letter);
        previous = letter;
    }
    marked.to_lowercase()
}
