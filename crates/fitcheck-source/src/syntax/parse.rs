//! Parses a file so that the bodies of `macro_rules!` and old editions parse too.
//!
//! What the parser would refuse is masked with text of the same length, so every span still
//! points into the real file.

use std::collections::HashSet;

use cargo_metadata::Edition;

use super::code::without_preamble;
use super::{Code, Kind, Span};

pub struct Parsed {
    pub file: syn::File,
    repetitions: Vec<Repetition>,
}

/// A `$( … ),*` in a macro.
struct Repetition {
    whole: Span,
    inner: Span,
}

impl Parsed {
    /// Whether `span` holds only a part of a macro repetition, and so cannot be edited or copied.
    pub fn cuts_repetition(&self, span: Span) -> bool {
        self.repetitions
            .iter()
            .any(|it| span.overlaps(it.whole) && !span.contains(it.whole) && !it.inner.contains(span))
    }
}

/// The spans of the result hold until this thread reads another file.
pub fn parse(code: &Code, edition: Edition) -> Result<Parsed, String> {
    let mut mask = Mask(without_preamble(code.text()).into_owned());
    let repetitions = mask_macro_variables(code, &mut mask);
    mask_attributes_with_variables(code, &mut mask);
    for (at, word) in code.idents(code.whole()) {
        // As in `lazy_static!`.
        if word == "ref" && code.word_before(at, 1) == "static" {
            mask.write(code.span(at), "");
        }
        // As in `quote!(#name#generics)`, which only old editions allow.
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

struct Mask(String);

impl Mask {
    fn write(&mut self, span: Span, text: &str) {
        self.0.replace_range(span.range(), &format!("{text:0$}", span.len()));
    }
}

fn mask_macro_variables(code: &Code, mask: &mut Mask) -> Vec<Repetition> {
    let mut repetitions = Vec::new();
    let (mut optional, mut lifetimes) = (HashSet::new(), HashSet::new());
    for at in (0..code.tokens().len()).filter(|&at| code.word(at) == "$") {
        let (dollar, name) = (code.span(at), code.word(at + 1));
        match code.kind(at + 1) {
            Some(Kind::Open(close)) => {
                let Some(last) = (close + 1..close + 4).find(|&at| matches!(code.word(at), "*" | "+" | "?")) else {
                    continue;
                };
                // In `$(…)+*`, the plus is the separator.
                let last = last + usize::from(code.word(last) == "+" && matches!(code.word(last + 1), "*" | "+"));
                [at, at + 1].into_iter().chain(close..=last).for_each(|at| mask.write(code.span(at), ""));
                let inner = Span::new(code.span(at + 1).end, code.span(close).start);
                repetitions.push(Repetition { whole: dollar.to(code.span(last)), inner });
            }
            Some(Kind::Ident) => {
                match (code.word(at + 2), code.word(at + 3)) {
                    (":", "vis" | "item") => drop(optional.insert(name)),
                    (":", "lifetime") => drop(lifetimes.insert(name)),
                    _ => {}
                }
                if optional.contains(name) {
                    mask.write(dollar, "");
                    mask.write(code.span(at + 1), "");
                } else {
                    mask.write(dollar, if lifetimes.contains(name) { "'" } else { "_" });
                }
            }
            _ => {}
        }
    }
    repetitions
}

/// `#[$name $($arguments)*]` is no attribute, whatever stands for its variables.
fn mask_attributes_with_variables(code: &Code, mask: &mut Mask) {
    for open in (0..code.tokens().len()).filter(|&at| code.word(at) == "[" && code.word_before(at, 1) == "#") {
        let inside = open + 1..code.skip(open) - 1;
        if inside.clone().any(|at| code.word(at) == "$") {
            inside.clone().for_each(|at| mask.write(code.span(at), ""));
            mask.write(code.span(inside.start), "a");
        }
    }
}

/// Names that later became keywords, and `Box<Fn(A) -> B + Send>` without `dyn`.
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
                (at + 1..closure_signature_end(code, at + 1)).for_each(|at| mask.write(code.span(at), ""));
            }
            _ => {}
        }
    }
}

/// The token after `(A) -> B`.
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
