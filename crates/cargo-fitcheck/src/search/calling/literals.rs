//! Collects the literals in source code, as material for inputs.
//!
//! The literals in tests are often valid inputs, and the literals in a function are often its boundaries.

use std::collections::BTreeSet;

use fitcheck_source::syntax::{Code, Kind, Span};
use syn::Lit;

const LONGEST_TEXT: usize = 160;
/// The most literals that are taken from one stretch of source. The rest of a large table would add little.
const MOST_TOKENS: usize = 4000;

#[derive(Default)]
pub struct Literals {
    pub integers: Vec<i128>,
    pub floats: Vec<f64>,
    pub chars: Vec<char>,
    pub texts: Vec<String>,
}

impl Literals {
    /// The distinct literals in the stretches of source, and the quoted texts in their doc comments.
    pub fn of<'a>(stretches: impl IntoIterator<Item = (&'a Code, Span)>) -> Self {
        let mut words = BTreeSet::new();
        for (code, span) in stretches {
            let of_kind =
                |kind| code.indexes(span).filter(move |&at| code.kind(at) == Some(kind)).map(|at| code.word(at));
            words.extend(of_kind(Kind::Literal).take(MOST_TOKENS).map(str::to_owned));
            let quoted = of_kind(Kind::DocComment).flat_map(|line| line.split('"').skip(1).step_by(2));
            words.extend(quoted.map(|text| format!("\"{text}\"")));
        }
        let mut literals = Self::default();
        for literal in
            words.iter().filter(|word| word.len() <= LONGEST_TEXT).filter_map(|word| syn::parse_str(word).ok())
        {
            match literal {
                Lit::Int(number) => literals.integers.extend(number.base10_parse::<i128>()),
                Lit::Float(number) => literals.floats.extend(number.base10_parse::<f64>()),
                Lit::Char(letter) => literals.chars.push(letter.value()),
                Lit::Byte(byte) => {
                    literals.chars.push(byte.value().into());
                    literals.integers.push(byte.value().into());
                }
                Lit::Str(text) => literals.texts.push(text.value()),
                Lit::ByteStr(bytes) => literals.texts.push(bytes.value().into_iter().map(char::from).collect()),
                _ => {}
            }
        }
        // Each parse leaves a copy of its text in a table of this thread. This frees the copies.
        proc_macro2::extra::invalidate_current_thread_spans();
        literals
    }
}
