//! Gives a test's literals other values, until some value in the test differs under a mutant.
//!
//! The search goes in rounds, in which each copy tries a few variations. A variation that reaches new code is varied further.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::syntax::Splice;
use fitcheck_source::weave::Trigger;
use fixedbitset::FixedBitSet;
use syn::Lit;

use super::copies::{Copies, TestCopy};
use super::runs::{CopyRun, Seen};
use super::verify::Proposal;
use super::{Open, ProgramSearch};
use crate::build::Program;
use crate::measure::harness::{Arming, Worker};
use crate::pool::in_parallel;
use crate::search::calling::{CallTable, Head, Literals, Term, TermGenerator, TypeId, shrink_arguments};
use crate::search::explain::naming::as_words;

const VARIATIONS_PER_ROUND: usize = 8;
/// A copy is given up after this many rounds in which it neither reaches new code nor finds a witness.
const MOST_BARREN_ROUNDS: usize = 12;
/// The whole search ends after this many rounds of copies without a witness.
const MOST_ROUNDS_WITHOUT_WITNESS: usize = 240;
/// The most variations that put a literal of the mutated code in place of one of the test's.
const MOST_PLANNED: usize = 32;
const MOST_VARIED_LITERALS: usize = 2;
/// A variation runs under this many of the mutants that it reaches, or under the second number if it reaches new code.
const MUTANTS_PER_VARIATION: usize = 2;
const MUTANTS_PER_NEW_VARIATION: usize = 12;
const SHRINK_ATTEMPTS: usize = 12;
/// Larger values would make tests that are slow, or hard to read.
const LARGEST_NUMBER: i128 = 100_000;
const LONGEST_TEXT: usize = 120;

/// The new values of some literals, by their indexes among the test's literals.
type Variation = BTreeMap<usize, Term>;

/// The search in one copy.
struct Varier<'a> {
    search: &'a ProgramSearch<'a>,
    program: &'a Program,
    copy: &'a TestCopy<'a>,
    generator: TermGenerator<'a>,
    /// The literals as they are written.
    written: Variation,
    /// The variations to try before any random one.
    planned: Vec<Variation>,
    /// The variations that have reached new code.
    kept: Vec<Variation>,
    reached: FixedBitSet,
    tries: HashMap<MutantIndex, usize>,
    barren_rounds: usize,
}

impl ProgramSearch<'_> {
    /// Proposes copies of tests with other literals. The mutants that they kill are no longer `open`.
    pub(super) fn vary_literals(
        &self,
        copies: &Copies,
        workers: &mut [Worker],
        open: &mut Open,
    ) -> Result<Vec<Proposal>> {
        let (sources, catalog) = (self.strengthener.sources, self.strengthener.catalog);
        let Some((_, api)) = self.apis.first() else { return Ok(Vec::new()) };
        let mut table = CallTable::read(api, "", "");
        let types = ["u32", "f64", "char", "&str", "bool"].map(|name| table.types.read(name));
        let tests = copies.all.iter().map(|(copy, _)| (&sources[copy.test.body.file].code, copy.test.function.span));
        let of_tests = Literals::of(tests);
        let of_targets = |(copy, _): &(TestCopy, Seen)| {
            let scopes = copy.test.targets.iter().map(|&mutant| &catalog[catalog[mutant].scope]);
            Literals::of(scopes.map(|scope| (&sources[scope.file].code, scope.span)))
        };
        let nearby: Vec<Literals> = copies.all.iter().map(of_targets).collect();

        let mut variers = Vec::new();
        for (((copy, seen), nearby), seed) in copies.all.iter().zip(&nearby).zip(0..) {
            let function = &copy.test.function;
            let term =
                |&literal: &usize| Some((literal, read_literal(function.text(function.literals[literal]), types)?));
            let mut generator = TermGenerator::new(&table, &of_tests, seed);
            generator.nearby_literals = nearby;
            let written: Variation = copy.literals.iter().filter_map(term).collect();
            let planned = planned_variations(&written, nearby, &mut generator.rng);
            variers.push(Varier {
                search: self,
                program: &copies.program,
                copy,
                generator,
                written,
                planned,
                kept: vec![Variation::new()],
                reached: seen.reached.clone(),
                tries: HashMap::new(),
                barren_rounds: 0,
            });
        }

        let (mut proposals, mut rounds_without_witness) = (Vec::new(), 0);
        loop {
            variers.retain(|varier| varier.is_promising(open));
            if variers.is_empty() || rounds_without_witness >= MOST_ROUNDS_WITHOUT_WITNESS || self.is_out_of_time() {
                return Ok(proposals);
            }
            rounds_without_witness += variers.len();
            for proposal in
                in_parallel(workers, &mut variers, |worker, it| it.round(worker, open))?.into_iter().flatten()
            {
                if proposal.mutants().any(|mutant| open.contains_key(&mutant)) {
                    open.retain(|open, _| proposal.mutants().all(|mutant| mutant != *open));
                    proposals.push(proposal);
                    rounds_without_witness = 0;
                }
            }
        }
    }
}

/// Variations that give one literal a value from the mutated code. Such values are often its boundaries, or its keywords.
fn planned_variations(written: &Variation, nearby: &Literals, rng: &mut fastrand::Rng) -> Vec<Variation> {
    let mut planned = Vec::new();
    for (&literal, old) in written {
        let heads: Vec<Head> = match old.head {
            Head::Integer(_) => nearby.integers.iter().copied().map(Head::Integer).collect(),
            Head::Float(_) => nearby.floats.iter().copied().map(Head::Float).collect(),
            Head::Char(_) => nearby.chars.iter().copied().map(Head::Char).collect(),
            Head::Text(_) => nearby.texts.iter().cloned().map(Head::Text).collect(),
            _ => Vec::new(),
        };
        let values = heads.into_iter().map(|head| Term::leaf(old.ty, head)).filter(|new| new != old && is_tame(new));
        planned.extend(values.map(|value| Variation::from([(literal, value)])));
    }
    rng.choose_multiple(planned, MOST_PLANNED)
}

impl Varier<'_> {
    fn is_promising(&self, open: &Open) -> bool {
        let has_target = self.copy.test.targets.iter().any(|target| open.contains_key(target));
        has_target
            && self.copy.test.may_be_varied
            && !self.written.is_empty()
            && self.barren_rounds < MOST_BARREN_ROUNDS
    }

    fn round(&mut self, worker: &mut Worker, open: &Open) -> Result<Vec<Proposal>> {
        let (mut open, mut proposals) = (open.clone(), Vec::new());
        self.barren_rounds += 1;
        for _ in (0..VARIATIONS_PER_ROUND).take_while(|_| !self.search.is_out_of_time()) {
            let Some(variation) = self.planned.pop().or_else(|| self.random_variation()) else { continue };
            let original = self.run(worker, &variation, Arming::Trace)?;
            if !original.is_harmless || original.sights.is_empty() {
                continue;
            }
            let is_new = !original.reached.is_subset(&self.reached);
            if is_new {
                self.reached.union_with(&original.reached);
                self.kept.push(variation.clone());
                self.barren_rounds = 0;
            }
            let mut reached = reached_by(&original, &open);
            reached.sort_by_key(|(mutant, _)| self.tries.get(mutant).copied());
            for (mutant, trigger) in
                reached.into_iter().take(if is_new { MUTANTS_PER_NEW_VARIATION } else { MUTANTS_PER_VARIATION })
            {
                *self.tries.entry(mutant).or_default() += 1;
                let mutated = self.run(worker, &variation, Arming::Mutant(trigger))?;
                if self.differing_view(&variation, &original, &mutated).is_some()
                    && let Some(proposal) = self.propose(worker, &variation, trigger, &open)?
                {
                    open.retain(|open, _| proposal.mutants().all(|mutant| mutant != *open));
                    proposals.push(proposal);
                    self.barren_rounds = 0;
                    break;
                }
            }
        }
        Ok(proposals)
    }

    fn random_variation(&mut self) -> Option<Variation> {
        let rng = &mut self.generator.rng;
        let mut variation = if rng.bool() { rng.choice(&self.kept)?.clone() } else { Variation::new() };
        let choices = if variation.len() < MOST_VARIED_LITERALS { &self.written } else { &variation };
        let literal = *rng.choice(choices.keys())?;
        let mut value = variation.get(&literal).unwrap_or(&self.written[&literal]).clone();
        if self.generator.chance(40) {
            value = self.generator.value(value.ty, 0)?;
        } else {
            self.generator.vary_one_node(std::slice::from_mut(&mut value));
        }
        let is_usable = value != self.written[&literal] && is_tame(&value);
        variation.insert(literal, value);
        is_usable.then_some(variation)
    }

    fn run(&self, worker: &mut Worker, variation: &Variation, arming: Arming) -> Result<Seen> {
        let literals: Vec<(usize, String)> =
            variation.iter().map(|(&literal, value)| (literal, plain_text(value))).collect();
        CopyRun { literals: &literals, ..self.copy.run(self.program, arming) }.run(worker)
    }

    fn splices(&self, variation: &Variation) -> Vec<Splice> {
        let function = &self.copy.test.function;
        let splice = |(&literal, value): (&usize, &Term)| {
            let span = function.literals[literal];
            Splice::replace(span, source_text(value, function.text(span)))
        };
        variation.iter().map(splice).collect()
    }

    /// The number of the earliest view that comes after the varied literals, differs, and can be asserted.
    fn differing_view(&self, variation: &Variation, original: &Seen, mutated: &Seen) -> Option<usize> {
        let (copy, splices) = (self.copy, self.splices(variation));
        let first_literal = splices.first()?.span;
        let mut views: Vec<_> = copy.views().filter(|&(number, _)| original.differs_from(mutated, number)).collect();
        views.retain(|(_, view)| {
            copy.test.function.can_end_at(copy.point(view)) && copy.point(view).statement.end > first_literal.start
        });
        // The value that the test itself checks there is the likeliest to be meaningful.
        views.sort_by_key(|(_, view)| (!copy.point(view).kind.is_assertion(), view.point));
        let can_assert =
            |number: &usize| self.search.assertion(copy, *number, &splices, (original, Some(mutated))).is_some();
        views.into_iter().map(|(number, _)| number).find(can_assert)
    }

    /// Simplifies a variation, and writes it as a copy of the test.
    fn propose(
        &self,
        worker: &mut Worker,
        variation: &Variation,
        trigger: Trigger,
        open: &Open,
    ) -> Result<Option<Proposal>> {
        let with_values =
            |values: &[Term]| variation.keys().copied().zip(values.iter().cloned()).collect::<Variation>();
        let mut compare = |variation: &Variation| {
            let original = self.run(worker, variation, Arming::Trace).ok().filter(|seen| seen.is_harmless)?;
            let mutated = self.run(worker, variation, Arming::Mutant(trigger)).ok()?;
            Some((self.differing_view(variation, &original, &mutated)?, original, mutated))
        };
        let still_differs = |values: &[Term]| values.iter().all(is_tame) && compare(&with_values(values)).is_some();
        let values = shrink_arguments(
            self.generator.table,
            variation.values().cloned().collect(),
            SHRINK_ATTEMPTS,
            still_differs,
        );
        let variation = with_values(&values);
        let Some((view, original, mutated)) = compare(&variation) else { return Ok(None) };

        let (copy, splices) = (self.copy, self.splices(&variation));
        let function = &copy.test.function;
        let Some(assertion) = self.search.assertion(copy, view, &splices, (&original, Some(&mutated))) else {
            return Ok(None);
        };
        let mut kills = Vec::new();
        let mut reached = reached_by(&original, open);
        reached.sort_by_key(|(_, other)| (other.site, other.choice) != (trigger.site, trigger.choice));
        for (mutant, other) in reached.into_iter().take(MUTANTS_PER_NEW_VARIATION) {
            let mutated = self.run(worker, &variation, Arming::Mutant(other))?;
            if original.differs_from(&mutated, view) {
                kills.push((mutant, assertion.effect(view, &original, &mutated, self.search.strengthener.secrets)));
            }
        }

        // One more line beside a similar assertion reads better than a copy of the test.
        let point = copy.point(copy.view(view));
        if function.is_independent_assertion(point) && splices.iter().all(|it| point.statement.contains(it.span)) {
            let edit = function.edit_after(point, &assertion.code);
            return Ok(Some(Proposal::added(self.search.strengthener, &copy.test, edit, &assertion.code, kills)));
        }

        let updated = |point: usize| {
            if original.sights.get(&point)?.text() == Some("true") {
                return Some(function.statement_at(&function.points[point], &splices));
            }
            let (whole, _) = copy.views().find(|(_, view)| view.point == point && view.look.is_whole())?;
            Some(self.search.assertion(copy, whole, &splices, (&original, None))?.code)
        };
        let words = as_words(&values.iter().map(plain_text).collect::<Vec<_>>().join(" "));
        // The test may be an earlier copy, whose number no longer holds.
        let stem = function.name().rsplit_once("_with_").filter(|(_, number)| number.parse::<u32>().is_ok());
        let name = format!(
            "{}_with_{}",
            stem.map_or(function.name(), |(stem, _)| stem),
            words.as_deref().unwrap_or("other_input")
        );
        let last = (point, assertion.code.as_str());
        let text = function.varied_copy(&name, &splices, last, updated);
        Ok(text.map(|text| Proposal::copied(self.search.strengthener, &copy.test, name, text, kills)))
    }
}

fn reached_by(original: &Seen, open: &Open) -> Vec<(MutantIndex, Trigger)> {
    open.iter()
        .filter(|(_, trigger)| original.reached.contains(trigger.reach.0))
        .map(|(&it, &trigger)| (it, trigger))
        .collect()
}

/// `types` are those for an integer, a float, a character, a text and a `bool`.
fn read_literal(source: &str, types: [TypeId; 5]) -> Option<Term> {
    let (ty, head) = match syn::parse_str(source).ok()? {
        Lit::Int(number) => (0, Head::Integer(number.base10_parse::<u32>().ok()?.into())),
        Lit::Float(number) => (1, Head::Float(number.base10_parse().ok()?)),
        Lit::Char(letter) => (2, Head::Char(letter.value())),
        Lit::Str(text) => (3, Head::Text(text.value())),
        Lit::Bool(value) => (4, Head::Variant(value.value.into())),
        _ => return None,
    };
    Some(Term::leaf(types[ty], head))
}

/// Whether a value is small, and could not lead out of a test's own folder if it were a path. The user will run the test
/// without a sandbox.
fn is_tame(value: &Term) -> bool {
    match &value.head {
        Head::Integer(number) => *number <= LARGEST_NUMBER,
        Head::Float(number) => number.is_sign_positive() && *number <= LARGEST_NUMBER as f64,
        Head::Text(text) => {
            let may_leave_folder =
                text.contains("..") || text.starts_with(['/', '\\', '~']) || text.trim_matches(['.', '/']).is_empty();
            text.len() <= LONGEST_TEXT && !may_leave_folder && !text.contains('\0')
        }
        _ => true,
    }
}

/// The value as `str::parse` reads it.
fn plain_text(value: &Term) -> String {
    match &value.head {
        Head::Integer(number) => number.to_string(),
        Head::Float(number) => format!("{number:?}"),
        Head::Char(letter) => letter.to_string(),
        Head::Text(text) => text.clone(),
        other => (*other == Head::Variant(1)).to_string(),
    }
}

/// The value as a literal, with the suffix of the literal that it replaces.
fn source_text(value: &Term, replaced: &str) -> String {
    match &value.head {
        Head::Char(letter) => format!("{letter:?}"),
        Head::Text(text) => format!("{text:?}"),
        _ => plain_text(value) + &syn::parse_str(replaced).map(|it: Lit| it.suffix().to_owned()).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::calling::Types;

    #[test]
    fn no_varied_text_could_be_a_path_out_of_the_tests_folder() {
        let ty = Types::new("").read("&str");
        let is_tame = |text: &str| is_tame(&Term::leaf(ty, Head::Text(text.to_owned())));
        assert!(["", ".", "./", "/etc", "~/a", "a/../..", "\\a"].iter().all(|text| !is_tame(text)));
        assert!(["a", "a/b.txt", "--flag"].iter().all(|text| is_tame(text)));
    }
}
