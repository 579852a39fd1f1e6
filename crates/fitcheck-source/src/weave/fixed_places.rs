//! Finds the *fixed places* of a file, where the name of a constant cannot be turned into a call.
//!
//! Those are patterns, types, and the code that the compiler evaluates.

use crate::mutate::only_evaluates;
use crate::syntax::{Code, Kind, Span};

/// The fixed places of a file. They may overlap.
///
/// `is_rewritable` says whether the `const` or `static` at a token starts an item that weaving may turn into a
/// function. The value of such an item is not a fixed place.
pub fn fixed_places(code: &Code, is_rewritable: impl Fn(usize) -> bool) -> Vec<Span> {
    let until = |at: usize, end: usize| code.span(at).to(code.span(end));
    let braced = |start: usize| until(start, code.skip(code.next_of(start, &["{", ";"])) - 1);
    let mut places = Vec::new();
    for (at, token) in code.tokens().iter().enumerate() {
        let before = code.word_before(at, 1);
        let next = code.word(at + 1);
        match (token.kind, code.word(at)) {
            (Kind::Ident, "const" | "static")
                if is_rewritable(at) || matches!(before, "*" | "'" | "raw") || next == "ref" => {}
            // A const generic parameter.
            (Kind::Ident, "const") if matches!(before, "<" | ",") => places.push(code.span(at + 1)),
            (Kind::Ident, "const") if matches!(next, "{" | "fn" | "unsafe" | "extern") => places.push(braced(at)),
            (Kind::Ident, "const" | "static") => places.push(until(at, code.statement_end(at))),
            (Kind::Ident, "enum") => {
                // A variant's name is not a fixed place, since a constant may have that name too.
                let mut start = at;
                for variant in variants_after(code, at) {
                    places.push(until(start, variant - 1));
                    start = variant + 1;
                }
                places.push(code.span(start).to(braced(at)));
            }
            (Kind::Ident, "let") => places.push(until(at, pattern_end(code, at))),
            (Kind::Ident, "matches") if next == "!" => {
                let comma = code.next_of(at + 3, &[","]);
                places.push(until(comma, code.next_of(comma, &["if"])));
            }
            (Kind::Ident, _) if names_a_type(code, at) => places.push(token.span),
            // The length in `[value; length]`.
            (Kind::Open(close), "[") => places.push(until(code.statement_end(at + 1), close)),
            (Kind::Open(_), "{") => places.extend(arm_patterns(code, at + 1)),
            _ => {}
        }
    }
    places
}

/// The tokens that declare the names of the variants of all enums in a file.
pub fn variant_names(code: &Code) -> impl Iterator<Item = usize> {
    code.idents(code.whole()).filter(|&(_, word)| word == "enum").flat_map(|(at, _)| variants_after(code, at))
}

/// The tokens that declare the names of one enum's variants. `keyword` is its `enum`.
fn variants_after(code: &Code, keyword: usize) -> Vec<usize> {
    let open = code.next_of(keyword, &["{", ";"]);
    let mut variants = Vec::new();
    let mut is_name_next = true;
    let mut at = open + 1;
    while code.word(open) == "{" && !matches!(code.kind(at), None | Some(Kind::Close)) {
        if is_name_next && code.kind(at) == Some(Kind::Ident) {
            variants.push(at);
            is_name_next = false;
        }
        is_name_next |= code.word(at) == ",";
        at = code.skip(at);
    }
    variants
}

/// The arguments of each macro in `span` that may show its arguments as text. For example, `assert!` does so when it
/// has no message.
pub fn quoting_macros(code: &Code, span: Span) -> Vec<Span> {
    let is_call = |&open: &usize| {
        let is_named = code.kind(open.wrapping_sub(2)) == Some(Kind::Ident);
        let is_negation = matches!(code.word_before(open, 2), "if" | "while" | "return" | "match" | "in" | "break");
        code.opens_macro(open) && code.word_before(open, 1) == "!" && is_named && !is_negation
    };
    let may_quote = |&open: &usize| {
        let comma = code.next_of(open + 1, &[","]);
        let has_second = code.word(comma) == "," && comma + 2 < code.skip(open);
        !only_evaluates(code.word_before(open, 2), if has_second { 2 } else { 1 })
    };
    let calls = code.indexes(span).filter(is_call).filter(may_quote);
    calls.map(|open| code.group_span(open)).collect()
}

/// The `=` or `;` that ends the pattern of a `let`. The `=` of a `..=` does not end it.
fn pattern_end(code: &Code, start: usize) -> usize {
    let end = code.next_of(start, &["=", ";"]);
    if code.word(end) == "=" && code.word_before(end, 1) == "." && end + 1 < code.tokens().len() {
        return pattern_end(code, end + 1);
    }
    end
}

/// The patterns of the arms in a pair of braces, without their guards. `first` is the token after the opening brace.
fn arm_patterns(code: &Code, first: usize) -> Vec<Span> {
    let mut patterns = Vec::new();
    let mut start = first;
    let mut at = first;
    while !matches!(code.kind(at), None | Some(Kind::Close)) {
        let mut next = code.skip(at);
        if code.word(at) == "=" && code.word(at + 1) == ">" {
            patterns.push(code.span(start).to(code.span(code.next_of(start, &["if"]).min(at))));
            next = if code.word(at + 2) == "{" { code.skip(at + 2) } else { at + 2 };
            start = next;
        } else if code.word(at) == "," {
            start = next;
        }
        at = next;
    }
    patterns
}

/// Whether the name at a token declares a type or is a generic argument. Either may have the name of a constant.
fn names_a_type(code: &Code, at: usize) -> bool {
    let before = code.word_before(at, 1);
    let next = code.word(at + 1);
    let is_in_generics = matches!(before, "<" | ",") && matches!(next, ">" | ":") && code.word(at + 2) != "=";
    let is_capitalised = code.word(at).starts_with(char::is_uppercase);
    is_capitalised && (is_in_generics || matches!(before, "struct" | "type" | "trait"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fixed_names(text: &str) -> String {
        let code = Code::new(text.to_owned()).unwrap();
        let names =
            fixed_places(&code, |_| false).into_iter().flat_map(|place| code.idents(place).map(|(_, name)| name));
        names.filter(|name| name.len() == 1 && name.starts_with(char::is_uppercase)).collect()
    }

    #[test]
    fn patterns_are_fixed_but_guards_and_bodies_are_not() {
        assert_eq!(fixed_names("match X { Some(A) | B if Y => { Z } Point { x: C } => Z, 0..=D => Z }"), "ABCD");
        assert_eq!(fixed_names("if let 0..=A = X { matches!(Y, [B, _] if Z) }"), "AB");
    }

    #[test]
    fn all_of_an_enum_but_the_names_of_its_variants_is_fixed() {
        assert_eq!(fixed_names("enum Kind { X = A, #[doc = B] Y([u8; 2], C), /** Z */ Z }"), "ABC");
    }

    #[test]
    fn lengths_and_generic_arguments_are_fixed() {
        assert_eq!(fixed_names("f::<A>([X; B], Y < Z, Z >= X); const { C }"), "ABC");
    }
}
