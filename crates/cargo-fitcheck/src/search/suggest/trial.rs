//! What is known about one law while it is being tested.

use std::collections::{BTreeMap, HashMap};

use super::domain::Domain;
use super::law::Law;
use super::recipe::{InputRange, Recipe};
use crate::search::calling::{Answer, Corpus, LawCase, LawId, Literals, Subject, Term};

/// A law is vacuous if fewer than one in this many of its generated cases meet its premises.
const VACUOUS_RATIO: usize = 20;
/// A law's corpus keeps every case until it has this many.
const LEAST_CORPUS: usize = 8;

/// A law that is in the call program, and whose arguments can be generated.
pub struct CompiledLaw<'a> {
    pub id: LawId,
    law: &'a Law,
    /// The literals in the functions that the law is about.
    pub literals: Literals,
    plain_recipes: Vec<Recipe<'a>>,
    full_recipes: Vec<Recipe<'a>>,
}

impl<'a> CompiledLaw<'a> {
    /// `None` if one of the law's arguments cannot be generated.
    pub fn new(id: LawId, law: &'a Law, subject: &Subject, domain: &Domain<'a>) -> Option<Self> {
        let functions = subject.api.functions.iter().filter(|function| law.subjects.contains(&function.name));
        Some(Self {
            id,
            law,
            plain_recipes: domain.recipes(&law.arguments, InputRange::Plain)?,
            full_recipes: domain.recipes(&law.arguments, InputRange::Full)?,
            literals: Literals::of(
                functions.map(|function| (&subject.sources[function.place.file].code, function.span)),
            ),
        })
    }

    /// A recipe for each of the law's arguments.
    pub fn recipes(&self, range: InputRange) -> &[Recipe<'a>] {
        match range {
            InputRange::Plain => &self.plain_recipes,
            InputRange::Full => &self.full_recipes,
        }
    }

    pub fn case(&self, arguments: Vec<Term>) -> LawCase {
        LawCase { law: self.id, arguments }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LawStatus {
    /// No case on the current range has refuted the law.
    Holds,
    False,
    /// The law needs files, sockets, programs or private values.
    Forbidden,
    Slow,
}

/// An input that refutes a law which was probably meant to hold. It may show a bug.
pub struct Counterexample {
    pub case: LawCase,
    pub answer: Answer,
}

pub struct LawTrial<'a> {
    pub law: &'a Law,
    pub compiled: &'a CompiledLaw<'a>,
    /// The range on which the law is being tested. It starts as the full range, and may narrow once.
    pub range: InputRange,
    pub status: LawStatus,
    pub counterexample: Option<Counterexample>,
    /// The law has failed on a case once, and then passed on the same case.
    pub has_wavered: bool,
    /// The number of cases on the current range.
    pub cases: usize,
    /// The number of further cases that the hunt for bugs has run.
    pub hunted_cases: usize,
    /// How many of the former cases came straight from the recipes, without changes.
    pub generated_cases: usize,
    /// How many of the generated cases met the law's premises.
    pub cases_meeting_premises: usize,
    /// The targets that the law kills, each with a case that shows it.
    pub kills: BTreeMap<usize, LawCase>,
    /// For each target, the number of cases that have run under its mutant.
    pub tries: HashMap<usize, u32>,
    pub corpus: Corpus<LawCase>,
}

impl<'a> LawTrial<'a> {
    pub fn new(compiled: &'a CompiledLaw<'a>) -> Self {
        Self {
            law: compiled.law,
            compiled,
            range: InputRange::Full,
            status: LawStatus::Holds,
            counterexample: None,
            has_wavered: false,
            cases: 0,
            hunted_cases: 0,
            generated_cases: 0,
            cases_meeting_premises: 0,
            kills: BTreeMap::new(),
            tries: HashMap::new(),
            corpus: Corpus::new(LEAST_CORPUS),
        }
    }

    /// The recipes for the law's arguments on the current range.
    pub fn recipes(&self) -> &'a [Recipe<'a>] {
        self.compiled.recipes(self.range)
    }

    /// Starts again on the plain range. A law that is on the plain range already gets the status `otherwise`.
    pub fn narrow_or(&mut self, otherwise: LawStatus) {
        if self.range == InputRange::Plain {
            self.status = otherwise;
        }
        self.range = InputRange::Plain;
        self.cases = 0;
        self.generated_cases = 0;
        self.cases_meeting_premises = 0;
    }

    /// Whether so few cases meet the law's premises that its passing says nothing.
    pub fn is_vacuous(&self) -> bool {
        self.cases_meeting_premises == 0 || self.cases_meeting_premises < self.generated_cases / VACUOUS_RATIO
    }

    pub fn holds(&self) -> bool {
        self.status == LawStatus::Holds && !self.is_vacuous()
    }

    pub fn tries_of(&self, target: usize) -> u32 {
        self.tries.get(&target).copied().unwrap_or_default()
    }
}
