//! Strings and bytes that match a regular expression.

use std::panic::Location;
use std::rc::Rc;

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::{Lengths, Ranged, from_fn};
use crate::choice::{Discard, Sequence, Spelling};
use crate::{Generator, Source};

/// Generates strings that match `pattern` from start to end. The pattern has the syntax of the `regex` crate. This
/// needs the `regex` feature.
///
/// ```
/// use fitcheck::{for_all, generate};
///
/// for_all(generate::regex(r"[a-z]{1,8}@[a-z]+\.(com|org)"), |address| address.contains('@'));
/// ```
///
/// # Panics
///
/// If the pattern is not valid, or matches nothing.
#[track_caller]
pub fn regex(pattern: &str) -> impl Generator<Value = String> + Clone + use<> {
    matching(pattern, Alphabet::Text).map(|bytes| String::from_utf8(bytes).expect("the pattern matches only UTF-8"))
}

/// Like [`regex`], but generates bytes, which need not be UTF-8. As in `regex::bytes`, `(?-u)` lets a pattern name any byte.
///
/// ```
/// use fitcheck::{for_all, generate};
///
/// for_all(generate::regex_bytes(r"(?-u)\xFF[\x00-\xFF]{2}"), |bytes| bytes.len() == 3 && bytes[0] == 0xFF);
/// ```
///
/// # Panics
///
/// If the pattern is not valid, or matches nothing.
#[track_caller]
pub fn regex_bytes(pattern: &str) -> impl Generator<Value = Vec<u8>> + Clone + use<> {
    matching(pattern, Alphabet::Bytes)
}

#[derive(PartialEq)]
enum Alphabet {
    Text,
    Bytes,
}

#[track_caller]
fn matching(pattern: &str, alphabet: Alphabet) -> impl Generator<Value = Vec<u8>> + Clone + use<> {
    let parse = |is_utf8| ParserBuilder::new().utf8(is_utf8).build().parse(pattern).map_err(|error| error.to_string());
    let hir = match parse(alphabet == Alphabet::Text) {
        Ok(hir) if can_match(&hir) => Rc::new(hir),
        Ok(_) => panic!("generate::regex: no string matches {pattern:?}"),
        Err(error) if parse(false).is_ok() => {
            panic!("generate::regex: {error}\nhelp: `generate::regex_bytes` makes bytes")
        }
        Err(error) => panic!("generate::regex: {error}"),
    };
    let place = Location::caller();
    let draft = from_fn(move |source: &mut Source| {
        let mut draft = Draft::default();
        draft.extend(&hir, source);
        draft
    });
    from_fn(move |source: &mut Source| {
        source.draw_accepted(&draft, Draft::holds).unwrap_or_else(|| Discard::Filter(place).raise()).text
    })
}

fn can_match(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Class(class) => !class.is_empty(),
        HirKind::Repetition(repeat) => repeat.min == 0 || can_match(&repeat.sub),
        HirKind::Capture(group) => can_match(&group.sub),
        HirKind::Concat(parts) => parts.iter().all(can_match),
        HirKind::Alternation(options) => options.iter().any(can_match),
        HirKind::Empty | HirKind::Literal(_) | HirKind::Look(_) => true,
    }
}

/// A string that is being built, and that may yet break one of the pattern's anchors or word boundaries.
#[derive(Default)]
struct Draft {
    text: Vec<u8>,
    /// Each anchor or word boundary, with its position in `text`. These can be checked only once the text is
    /// complete.
    looks: Vec<(usize, Look)>,
}

impl Draft {
    fn extend(&mut self, hir: &Hir, source: &mut Source) {
        match hir.kind() {
            HirKind::Empty => {}
            HirKind::Literal(literal) => self.text.extend_from_slice(&literal.0),
            HirKind::Class(Class::Unicode(class)) => {
                let letter = letter(class.ranges(), |range| (range.start(), range.end()), source);
                self.text.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
            }
            HirKind::Class(Class::Bytes(class)) => {
                self.text
                    .push(letter(class.ranges(), |range| (range.start().into(), range.end().into()), source) as u8);
            }
            HirKind::Look(look) => self.looks.push((self.text.len(), *look)),
            HirKind::Repetition(repeat) if can_match(&repeat.sub) => {
                let lengths =
                    Lengths { min: repeat.min as usize, max: repeat.max.map_or(usize::MAX, |max| max as usize) };
                let mut sequence = Sequence::start(source, lengths, Spelling::None);
                while sequence.more(source) {
                    self.extend(&repeat.sub, source);
                }
            }
            HirKind::Repetition(_) => {}
            HirKind::Capture(group) => self.extend(&group.sub, source),
            HirKind::Concat(parts) => {
                for part in parts {
                    self.extend(part, source);
                }
            }
            HirKind::Alternation(options) => {
                let options: Vec<&Hir> = options.iter().filter(|option| can_match(option)).collect();
                let index = source.pick(options.len(), |source| source.random.rng.below(options.len()));
                self.extend(options[index], source);
            }
        }
    }

    /// Returns whether the text satisfies every anchor and word boundary.
    fn holds(&self) -> bool {
        self.looks.iter().all(|&(at, look)| {
            let [before, after] = [&self.text[..at], &self.text[at..]].map(String::from_utf8_lossy);
            look_holds(look, before.chars().next_back(), after.chars().next())
        })
    }
}

/// Draws a char from one of a class's ranges.
fn letter<R>(ranges: &[R], ends: fn(&R) -> (char, char), source: &mut Source) -> char {
    // A class such as `\w` has hundreds of ranges, and only the first few are ASCII. So those get half of the draws.
    let index = source.pick(ranges.len(), |source| {
        let reach = if source.random.rng.one_in(2) { ranges.len().min(4) } else { ranges.len() };
        source.random.rng.below(reach)
    });
    let (min, max) = ends(&ranges[index]);
    char::between(source, min, max)
}

fn look_holds(look: Look, before: Option<char>, after: Option<char>) -> bool {
    use Look::*;
    let is_ascii = matches!(
        look,
        WordAscii | WordAsciiNegate | WordStartAscii | WordEndAscii | WordStartHalfAscii | WordEndHalfAscii
    );
    let is_word = |letter: char| regex_syntax::is_word_character(letter) && (letter.is_ascii() || !is_ascii);
    let (follows_word, precedes_word) = (before.is_some_and(is_word), after.is_some_and(is_word));
    let splits_crlf = (before, after) == (Some('\r'), Some('\n'));
    match look {
        Start => before.is_none(),
        End => after.is_none(),
        StartLF => matches!(before, None | Some('\n')),
        EndLF => matches!(after, None | Some('\n')),
        StartCRLF => matches!(before, None | Some('\n' | '\r')) && !splits_crlf,
        EndCRLF => matches!(after, None | Some('\n' | '\r')) && !splits_crlf,
        WordAscii | WordUnicode => follows_word != precedes_word,
        WordAsciiNegate | WordUnicodeNegate => follows_word == precedes_word,
        WordStartAscii | WordStartUnicode => !follows_word && precedes_word,
        WordEndAscii | WordEndUnicode => follows_word && !precedes_word,
        WordStartHalfAscii | WordStartHalfUnicode => !follows_word,
        WordEndHalfAscii | WordEndHalfUnicode => !precedes_word,
    }
}
