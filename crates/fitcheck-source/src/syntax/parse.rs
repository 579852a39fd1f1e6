//! Parses a file with `syn`, including the bodies of `macro_rules!` and the syntax of old editions.
//!
//! Whatever `syn` would refuse is first masked: it is overwritten by acceptable text of the same length. For example,
//! `$name` becomes `_name`. Every span therefore still points into the real file.

use std::collections::HashSet;

use cargo_metadata::Edition;

use super::code::without_preamble;
use super::{Code, Kind, Span};

/// The syntax tree of a file.
pub struct Parsed {
    pub file: syn::File,
    repetitions: Vec<Repetition>,
}

/// A `$( … ),*` in a macro.
struct Repetition {
    whole: Span,
    /// The text between the brackets.
    inner: Span,
}

impl Parsed {
    /// Whether `span` holds only a part of a macro repetition, and so cannot be edited or copied.
    pub fn cuts_repetition(&self, span: Span) -> bool {
        self.repetitions
            .iter()
            .any(|&Repetition { whole, inner }| span.overlaps(whole) && !span.contains(whole) && !inner.contains(span))
    }
}

/// Parses a file, or says on which line that fails. Call it inside [`super::with_deep_stack`].
///
/// The spans in the tree are valid only until this thread parses or tokenises another file.
pub fn parse(code: &Code, edition: Edition) -> Result<Parsed, String> {
    let mut mask = Mask(without_preamble(code.text()).into_owned());
    let repetitions = mask_macro_variables(code, &mut mask);
    mask_attributes_with_variables(code, &mut mask);
    for (at, word) in code.idents(code.whole()) {
        // `lazy_static!` declares its statics as `static ref`.
        if word == "ref" && code.word_before(at, 1) == "static" {
            mask.blank(code, [at]);
        }
        // Old editions allow a `#` right after a name, as in `quote!(#name#generics)`.
        if edition <= Edition::E2018 && code.word(at + 1) == "#" && code.span(at).end == code.span(at + 1).start {
            mask.write(code.span(at + 1), "@");
        }
    }
    proc_macro2::extra::invalidate_current_thread_spans();
    let file = syn::parse_str(&mask.0).or_else(|error| {
        if edition > Edition::E2018 {
            return Err(error);
        }
        mask_old_syntax(code, edition, &mut mask);
        syn::parse_str(&mask.0)
    });
    match file {
        Ok(file) => Ok(Parsed { file, repetitions }),
        Err(error) => Err(format!("line {}: {error}", error.span().start().line)),
    }
}

/// A copy of the file's text, in which parts are overwritten.
struct Mask(String);

impl Mask {
    /// Overwrites `span` with `text`, padded with spaces.
    fn write(&mut self, span: Span, text: &str) {
        self.0.replace_range(span.range(), &format!("{text:0$}", span.len()));
    }

    /// Overwrites the tokens at these indexes with spaces.
    fn blank(&mut self, code: &Code, tokens: impl IntoIterator<Item = usize>) {
        for at in tokens {
            self.write(code.span(at), "");
        }
    }
}

/// Masks each `$name`, and the brackets and separators of each `$(…),*`. Returns those repetitions.
fn mask_macro_variables(code: &Code, mask: &mut Mask) -> Vec<Repetition> {
    let mut repetitions = Vec::new();
    // A variable that stands for a visibility or an item is blanked, because a name could not stand in its place.
    let mut blanked = HashSet::new();
    let mut lifetimes = HashSet::new();
    for at in (0..code.tokens().len()).filter(|&at| code.word(at) == "$") {
        let (dollar, name) = (code.span(at), code.word(at + 1));
        match code.kind(at + 1) {
            Some(Kind::Open(close)) => {
                let Some(last) = (close + 1..close + 4).find(|&at| matches!(code.word(at), "*" | "+" | "?")) else {
                    continue;
                };
                // In `$(…)+*`, the plus is the separator.
                let last = last + usize::from(code.word(last) == "+" && matches!(code.word(last + 1), "*" | "+"));
                mask.blank(code, [at, at + 1]);
                mask.blank(code, close..=last);
                let inner = Span::new(code.span(at + 1).end, code.span(close).start);
                repetitions.push(Repetition { whole: dollar.to(code.span(last)), inner });
            }
            Some(Kind::Ident) => {
                match (code.word(at + 2), code.word(at + 3)) {
                    (":", "vis" | "item") => {
                        blanked.insert(name);
                    }
                    (":", "lifetime") => {
                        lifetimes.insert(name);
                    }
                    _ => {}
                }
                if blanked.contains(name) {
                    mask.blank(code, [at, at + 1]);
                } else {
                    mask.write(dollar, if lifetimes.contains(name) { "'" } else { "_" });
                }
            }
            _ => {}
        }
    }
    repetitions
}

/// Masks each attribute that holds a macro's variable. One such as `#[$name $($arguments)*]` would not parse, whatever
/// stood for its variables.
fn mask_attributes_with_variables(code: &Code, mask: &mut Mask) {
    for open in (0..code.tokens().len()).filter(|&at| code.word(at) == "[" && code.word_before(at, 1) == "#") {
        let inside = open + 1..code.skip(open) - 1;
        if inside.clone().any(|at| code.word(at) == "$") {
            mask.blank(code, inside.clone());
            mask.write(code.span(inside.start), "a");
        }
    }
}

/// Masks the names that later became keywords, and the signature in a `Box<Fn(A) -> B + Send>` without `dyn`.
fn mask_old_syntax(code: &Code, edition: Edition, mask: &mut Mask) {
    for (at, word) in code.idents(code.whole()) {
        let before = code.word_before(at, 1);
        let after_lifetime = code.word_before(at, 2) == "'";
        match word {
            "async" | "await" | "try" if edition == Edition::E2015 && code.word(at + 1) != "!" => {
                mask.write(code.span(at), &word.to_uppercase());
            }
            "Fn" | "FnMut" | "FnOnce"
                if code.word(at + 1) == "(" && (after_lifetime || matches!(before, "<" | "&" | "mut" | "=" | "(")) =>
            {
                mask.blank(code, at + 1..closure_signature_end(code, at + 1));
            }
            _ => {}
        }
    }
}

/// The index of the token after `(A) -> B`, whose bracket is at `open`.
fn closure_signature_end(code: &Code, open: usize) -> usize {
    let mut at = code.skip(open);
    if code.word(at) != "-" {
        return at;
    }
    at += 2;
    let mut angles = 0;
    loop {
        match code.word(at) {
            "<" => angles += 1,
            ">" if angles > 0 => angles -= 1,
            "," | "+" if angles > 0 => {}
            "" | ">" | "," | "+" | ";" | "=" | ")" | "]" | "{" | "}" => return at,
            _ => {}
        }
        at = code.skip(at);
    }
}
