//! The large numbers that a test's code names. A loop that looks endless may only be counting up to one of them.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use fitcheck_judge::TestIndex;
use fitcheck_source::mutate::Catalog;
use fitcheck_source::sources::{FileId, Sources};
use fitcheck_source::syntax::{Code, Kind, Span, words};
use fitcheck_source::weave::Sites;

use crate::measure::trace::{Part, Suite};

/// The numbers that are taken for counts. A loop of fewer turns fits the usual limit on steps, and a loop of more turns
/// cannot end within a second.
const COUNTS: RangeInclusive<f64> = 5e4..=5e8;

/// The largest count that each piece of code names. Code that names no count has no entry.
pub struct LargeNumbers {
    /// The count of each mutated function, listed under the site of each of the function's blocks.
    of_functions: Vec<(usize, u64)>,
    /// The count of the rest of each file, which holds the file's tests and doctests.
    of_tests: HashMap<FileId, u64>,
}

impl LargeNumbers {
    pub fn of(sources: &Sources, catalog: &Catalog, sites: &Sites) -> Self {
        let mut constants: HashMap<&str, u64> = HashMap::new();
        for code in sources.iter().map(|(_, file)| &file.code) {
            let is_item = |&(at, word): &(usize, &str)| matches!(word, "const" | "static") && code.word(at + 2) == ":";
            for (at, _) in code.idents(code.whole()).filter(is_item) {
                let count = (at..code.statement_end(at)).filter_map(|at| count_at(code, at)).max();
                if let Some(count) = count {
                    constants.insert(code.word(at + 1), count);
                }
            }
        }
        let mut by_scope = HashMap::new();
        let mut of_tests = HashMap::new();
        for (id, file) in sources.iter() {
            let code = &file.code;
            let count = |at: usize| count_at(code, at).or_else(|| constants.get(code.word(at)).copied());
            for (at, count) in (0..code.tokens().len()).filter_map(|at| Some((at, count(at)?))) {
                let place = Span::empty(code.span(at).start);
                let is_doc = code.kind(at) == Some(Kind::DocComment);
                let scope =
                    catalog.each_scope().rfind(|(_, scope)| scope.file == id && !is_doc && scope.span.contains(place));
                let largest = match scope {
                    Some((scope, _)) => by_scope.entry(scope).or_insert(0),
                    None => of_tests.entry(id).or_insert(0),
                };
                *largest = count.max(*largest);
            }
        }
        let blocks = catalog.each_block();
        let of_functions =
            blocks.filter_map(|(index, block)| Some((sites.block(index).0, *by_scope.get(&block.scope)?)));
        Self { of_functions: of_functions.collect(), of_tests }
    }

    /// The largest count in a test's own file, and in the functions that the test reaches.
    pub fn largest_in(&self, test: TestIndex, suite: &Suite, sources: &Sources) -> Option<u64> {
        let program = &suite.programs[suite[test].program];
        let reached = &suite[test].trace.reached;
        let holds_test = |file: FileId| match &suite[test].part {
            Part::Named(name) => {
                let own_name = name.rsplit("::").next().unwrap_or(name);
                fitcheck_source::test_code::defines_function(sources[file].code.text(), own_name)
            }
            Part::Whole { .. } => sources[file].path == program.file,
        };
        let in_functions =
            self.of_functions.iter().filter(|(site, _)| reached.contains(*site)).map(|&(_, count)| count);
        let in_test = self.of_tests.iter().filter(|&(&file, _)| holds_test(file)).map(|(_, &count)| count);
        in_functions.chain(in_test).max()
    }
}

/// The count that starts at a token: `5_000_000`, `5e6`, `1 << 22`, `10u32.pow(7)` or `2000 * 2000`.
fn count_at(code: &Code, at: usize) -> Option<u64> {
    let value = match code.kind(at)? {
        Kind::DocComment => {
            words(code.word(at)).filter_map(number).filter(|value| COUNTS.contains(value)).reduce(f64::max)?
        }
        Kind::Literal => {
            let first = number(code.word(at))?;
            let operand = |distance: usize| number(code.word(at + distance));
            let combined = match (code.word(at + 1), code.word(at + 2)) {
                ("<", "<") => operand(3).map(|shift| first * shift.exp2()),
                (".", "pow") => operand(4).map(|power| first.powf(power)),
                ("*", _) => operand(2).map(|factor| first * factor),
                _ => None,
            };
            combined.unwrap_or(first)
        }
        _ => return None,
    };
    COUNTS.contains(&value).then_some(value as u64)
}

/// Reads a decimal literal. A hexadecimal one is ignored, since it is far more often a mask or a code point than a count.
fn number(literal: &str) -> Option<f64> {
    let digits = literal.split(['u', 'i', 'f']).next()?;
    digits.starts_with(|c: char| c.is_ascii_digit()).then(|| digits.replace('_', "").parse().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_read_in_their_usual_spellings() {
        let count = |text: &str| count_at(&Code::new(text.to_owned()).unwrap(), 0);
        for text in ["4_000_000", "4000000usize", "4e6", "2000 * 2_000", "/// let n = 4_000_000;\nfn f() {}"] {
            assert_eq!(count(text), Some(4_000_000), "{text}");
        }
        assert_eq!(["1 << 22", "2u32.pow(22)"].map(count), [Some(1 << 22); 2]);
        assert_eq!(["1000", "1_000_000_000", "0x10FFFF", "\"4000000\""].map(count), [None; 4]);
    }
}
