//! Finds an `#[example]` for each kill that a property promises, so that no promise depends on the random cases.

use std::collections::BTreeSet;

use fitcheck_matrix::GreedyCover;

use super::file::crate_path;
use super::functions::{Argument, TypeClass};
use super::runner::{LawRunner, fails};
use super::trial::LawTrial;
use crate::measure::harness::Arming;
use crate::search::calling::{
    CallInput, CallTable, Head, LawCase, RustWriter, Shape, Term, TypeContext, shrink_arguments,
};

/// The number of calls for shrinking one example. Each attempt takes a call for each mutant that the example must kill.
const SHRINK_CALLS: usize = 1500;
const MOST_SHRINK_ATTEMPTS: usize = 120;

/// A chosen law with its examples.
pub struct Property<'a> {
    pub trial: &'a LawTrial<'a>,
    pub examples: Vec<WrittenCase>,
    /// The targets that the examples are confirmed to kill.
    pub kills: BTreeSet<usize>,
}

/// A case as source code.
pub struct WrittenCase {
    /// An expression for each argument.
    pub values: Vec<String>,
    pub imports: Vec<String>,
}

impl WrittenCase {
    /// `None` if the case uses an item that another crate cannot name.
    pub fn new(table: &CallTable, crate_name: &str, arguments: &[Argument], case: &LawCase) -> Option<Self> {
        let mut writer = RustWriter::outside(table, crate_name);
        let write = |(argument, term): (&Argument, &Term)| {
            // A property takes a `String` or a `Vec`, even where the term has a borrowed type.
            let value = match (&term.head, &table.types[term.ty].shape) {
                (Head::Text(text), _) => format!("{text:?}"),
                (Head::List, &Shape::List { element, .. }) if argument.ty.class == TypeClass::List => {
                    let items = term.parts.iter().map(|item| writer.term(item, element, TypeContext::Known));
                    format!("vec![{}]", items.collect::<Option<Vec<_>>>()?.join(", "))
                }
                _ => writer.term(term, term.ty, TypeContext::Known)?,
            };
            let statements = std::mem::take(&mut writer.statements).join(" ");
            Some(if statements.is_empty() { value } else { format!("{{ {statements} {value} }}") })
        };
        let values = arguments.iter().zip(&case.arguments).map(write).collect::<Option<_>>()?;
        Some(Self { values, imports: writer.imports() })
    }
}

impl LawRunner<'_> {
    /// Finds a few small cases of the law that together kill the `targets`. A kill that cannot be confirmed is left
    /// out.
    pub fn find_examples<'a>(&mut self, trial: &'a LawTrial<'a>, targets: &BTreeSet<usize>) -> Property<'a> {
        let mut cases: Vec<&LawCase> = Vec::new();
        for case in targets.iter().map(|target| &trial.kills[target]) {
            if !cases.contains(&case) {
                cases.push(case);
            }
        }
        // Of two cases that kill equally many, the cover takes the earlier one.
        cases.sort_by_key(|case| case.size());
        let mut cover = GreedyCover::new(cases.iter().map(|case| self.killed_by(case, targets)));

        let mut property = Property { trial, examples: Vec::new(), kills: BTreeSet::new() };
        while let Some(chosen) = cover.take_largest() {
            let case = self.shrink_example(trial, cases[chosen.index], &chosen.added);
            if let Some(example) = WrittenCase::new(
                self.context.table,
                crate_path(self.context.subject.target),
                &trial.law.arguments,
                &case,
            ) {
                let confirmed = self.confirmed_kills(&case, &chosen.added);
                if !confirmed.is_empty() {
                    property.examples.push(example);
                    property.kills.extend(confirmed);
                }
            }
            for &unconfirmed in chosen.added.difference(&property.kills) {
                cover.uncover(unconfirmed);
            }
        }
        if property.kills.len() < targets.len() {
            let (name, kills, found) = (&trial.law.name, property.kills.len(), targets.len());
            log::debug!(
                "The law `{name}` promises only {kills} of its {found} kills, because no example confirms the others."
            );
        }
        property
    }

    fn shrink_example(&mut self, trial: &LawTrial, case: &LawCase, kills: &BTreeSet<usize>) -> LawCase {
        let attempts = (SHRINK_CALLS / kills.len()).min(MOST_SHRINK_ATTEMPTS);
        let arguments = shrink_arguments(self.context.table, case.arguments.clone(), attempts, |arguments| {
            self.killed_by(&trial.compiled.case(arguments.to_vec()), kills) == *kills
        });
        trial.compiled.case(arguments)
    }

    /// The `targets` that the case kills under a real test's limits. Each run is in a new process.
    fn confirmed_kills(&mut self, case: &LawCase, targets: &BTreeSet<usize>) -> BTreeSet<usize> {
        let request = case.request();
        let mut fails_under = |arming| {
            self.checker.restart();
            fails(&self.checker.ask(&request, arming))
        };
        if fails_under(Arming::Off) {
            return BTreeSet::new();
        }
        targets
            .iter()
            .copied()
            .filter(|&target| fails_under(Arming::Mutant(self.context.targets[target].trigger)))
            .collect()
    }
}
