//! Proposes to add the assertion of a made-up witness to one of the user's tests, if that test is a list of similar assertions.
//!
//! One more line in such a list is easier to accept than a new test.

use std::collections::{BTreeMap, BTreeSet};

use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::syntax::{Code, Span, words};
use fitcheck_source::test_code::Point;
use regex::{Captures, Regex};

use super::Strengthener;
use super::choose::ChosenTest;
use super::verify::Proposal;
use crate::search::calling::snake_case;
use crate::search::explain::{Explanation, Explanations, SoleAssertion, Witness};

/// Each proposal is compiled as a whole copy of its test, so their number has a limit.
const MOST_PER_PROGRAM: usize = 80;
/// Two assertions are similar if they call the same function, and share this percentage of their names.
const LEAST_SHARED_PERCENT: usize = 30;
/// A test with this many similar assertions is a list of cases, whatever its name is.
const LEAST_CASES: usize = 4;
/// The words of a test's name that do not narrow what the test is about.
const GENERAL_WORDS: [&str; 11] =
    ["test", "tests", "it", "works", "basic", "basics", "simple", "smoke", "misc", "examples", "cases"];
/// The words by which an assertion expects a failure.
const FAILURE_WORDS: [&str; 5] = ["Err", "is_err", "unwrap_err", "None", "is_none"];

impl<'a> Strengthener<'a> {
    /// The proposals by their program. The witnesses that kill the most mutants come first.
    pub(super) fn joins(
        &self,
        explanations: &Explanations,
        tests: &[&ChosenTest<'a>],
    ) -> BTreeMap<usize, Vec<Proposal>> {
        let mut by_name: BTreeMap<&str, (MutantIndex, &Witness, &SoleAssertion)> = BTreeMap::new();
        for (&mutant, explanation) in explanations {
            if let Explanation::Witness(witness) = explanation
                && let Some(assertion) = &witness.sole_assertion
            {
                by_name.entry(&witness.name).or_insert((mutant, witness, assertion));
            }
        }
        let mut witnesses: Vec<_> = by_name.into_values().collect();
        witnesses.sort_by_key(|(_, witness, _)| std::cmp::Reverse(witness.kills.len()));

        let mut proposals: BTreeMap<usize, Vec<Proposal>> = BTreeMap::new();
        for (mutant, witness, assertion) in witnesses {
            let neighbours = tests.iter().filter_map(|&test| {
                let (similarity, point) = most_similar(test, assertion)?;
                Some((similarity, test, point, self.code_for(test, mutant, assertion)?))
            });
            let Some((_, test, point, code)) = neighbours.max_by_key(|neighbour| neighbour.0) else { continue };
            let of_program = proposals.entry(self.suite[test.index].program).or_default();
            if of_program.len() < MOST_PER_PROGRAM {
                of_program.push(Proposal::joined(self, test, point, &code, witness));
            }
        }
        proposals
    }

    /// The assertion as the test would spell it. `None` if the test belongs to another package, or cannot see all that it uses.
    fn code_for(&self, test: &ChosenTest, mutant: MutantIndex, assertion: &SoleAssertion) -> Option<String> {
        let (file, program) = (self.catalog[mutant].file, &self.suite.programs[self.suite[test.index].program]);
        let tested = &self.sources.crates[self.sources[file].home.as_ref()?.0];
        match &assertion.outside {
            _ if program.package != tested.package => None,
            Some(outside) => {
                let root = if program.file == tested.root { "crate" } else { &tested.name };
                Some(with_paths_of(
                    outside,
                    (&tested.name, root),
                    &self.sources[test.body.file].code,
                    test.function.span,
                ))
            }
            None => (test.body.file == file).then(|| assertion.inside.clone()),
        }
    }
}

/// The test's assertion that is most like the new one, with the percentage of words that the two share. `None` unless the new
/// assertion belongs in the test, because the test has several of its kind, or is named for the function alone.
fn most_similar<'t>(test: &'t ChosenTest, new: &SoleAssertion) -> Option<(usize, &'t Point)> {
    let function = &test.function;
    let new_words = names_in(&new.inside);
    let expects_failure = |words: &BTreeSet<&str>| FAILURE_WORDS.iter().any(|word| words.contains(word));
    let mut similar = Vec::new();
    for point in &function.points {
        let text = function.text(point.statement);
        if text.contains(&new.function) && function.is_independent_assertion(point) && !function.uses_variable(point) {
            let words = names_in(text);
            let share = 100 * words.intersection(&new_words).count() / words.union(&new_words).count();
            if words.contains(new.function.as_str()) && share >= LEAST_SHARED_PERCENT {
                similar.push((expects_failure(&words) == expects_failure(&new_words), share, point));
            }
        }
    }
    let own_words = snake_case(&new.inside);
    let is_general = |word: &str| {
        GENERAL_WORDS.contains(&word) || own_words.split(|c: char| !c.is_alphabetic()).any(|it| it == word)
    };
    let has_general_name = function.name().split('_').all(is_general);
    let alike = similar.iter().filter(|(has_same_outcome, ..)| *has_same_outcome).count();
    let (_, share, point) =
        similar.into_iter().max_by_key(|&(has_same_outcome, share, _)| (has_same_outcome, share))?;
    (has_general_name || alike >= LEAST_CASES).then_some((share + if has_general_name { 100 } else { 0 }, point))
}

/// The names in some code, without the words in its strings and without the first parts of its paths.
fn names_in(code: &str) -> BTreeSet<&str> {
    let Ok(tokens) = Code::new(code.to_owned()) else { return BTreeSet::new() };
    let is_module = |at: usize| tokens.word(at + 1) == ":" && tokens.word(at).starts_with(char::is_lowercase);
    let names = tokens.idents(tokens.whole()).filter(|&(at, _)| !is_module(at));
    names.flat_map(|(at, _)| words(&code[tokens.span(at)])).collect()
}

/// The code, in which each item of the crate is named as the test names it, or else as the rest of its file does.
/// Any other path starts with `root`.
fn with_paths_of(code: &str, (crate_name, root): (&str, &str), file: &Code, test: Span) -> String {
    let pattern = format!(r#""(?:[^"\\]|\\.)*"|\b{crate_name}((?:::[a-z_0-9]+)*)::(\w+)"#);
    let path_or_string = Regex::new(&pattern).expect("a crate's name is a word");
    let respell = |found: &Captures| {
        let (Some(modules), Some(name)) = (found.get(1), found.get(2)) else { return found[0].to_owned() };
        let is_use = |&(at, word): &(usize, &str)| word == name.as_str() && file.word_before(at, 1) != ".";
        match file.idents(test).find(is_use) {
            Some((at, _)) => {
                let start = std::iter::successors(Some(at), |&at| file.qualifier(at).map(|_| at - 3)).last();
                file.text()[file.span(start.unwrap_or(at)).to(file.span(at))].to_owned()
            }
            None if root == "crate" && file.mentions(file.whole(), name.as_str()) => name.as_str().to_owned(),
            None if imports(file, name.as_str()) => name.as_str().to_owned(),
            None => format!("{root}{}::{}", modules.as_str(), name.as_str()),
        }
    };
    path_or_string.replace_all(code, respell).into_owned()
}

/// Whether a `use` of the file's own module names the item.
fn imports(file: &Code, name: &str) -> bool {
    let mut imports = file.outermost(file.whole()).filter(|&at| file.word(at) == "use");
    imports.any(|at| (at..file.statement_end(at)).any(|at| file.word(at) == name && file.word(at + 1) != "as"))
}

#[test]
fn items_are_named_as_the_test_names_them_and_strings_stay_as_they_are() {
    let file = Code::new("use it::B; fn t() { text::f(1) }".to_owned()).unwrap();
    let code = with_paths_of(r#"it::text::f(it::B::new("it::f"), it::c::D)"#, ("it", "it"), &file, file.whole());
    assert_eq!(code, r#"text::f(it::B::new("it::f"), it::c::D)"#);
}
