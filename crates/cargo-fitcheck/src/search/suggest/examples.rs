//! Pins each promised kill with an example, so that no promise rests on chance.

use std::collections::BTreeSet;

use fitcheck_source::api::Viewpoint;

use super::file::crate_path;
use super::functions::{Argument, Sort};
use super::trial::{Bench, Trial, fails};
use crate::measure::harness::Arming;
use crate::search::calling::{Answer, Head, Menu, Shape, Speller, Term, shrink};

/// Calls to spend on making one example smaller.
const SHRINK_CALLS: usize = 1500;

#[derive(Default)]
pub struct Pinned {
    /// Each is an attribute's list of arguments.
    pub examples: Vec<String>,
    pub imports: BTreeSet<String>,
    pub kills: BTreeSet<usize>,
}

/// As an example writes each argument, and the imports that this needs.
pub fn spell(menu: &Menu, crate_name: &str, arguments: &[Argument], case: &Term) -> Option<(Vec<String>, Vec<String>)> {
    let mut speller = Speller::new(menu, Viewpoint::Outside(crate_name), false);
    let mut one = |(argument, term): (&Argument, &Term)| {
        let value = match (&term.head, &menu.types[term.ty].shape) {
            (Head::Text(text), _) => format!("{text:?}"),
            (Head::List, &Shape::List { element, .. }) if argument.value.sort == Sort::List => {
                let items = term.parts.iter().map(|item| speller.term(item, element, false));
                format!("vec![{}]", items.collect::<Option<Vec<_>>>()?.join(", "))
            }
            _ => speller.term(term, term.ty, false)?,
        };
        let statements = std::mem::take(&mut speller.statements).join(" ");
        Some(if statements.is_empty() { value } else { format!("{{ {statements} {value} }}") })
    };
    Some((arguments.iter().zip(&case.parts).map(&mut one).collect::<Option<_>>()?, speller.imports()))
}

impl Bench<'_> {
    /// Each kill is confirmed by the checker, in a new process.
    pub fn pin(&mut self, trial: &Trial, mut open: BTreeSet<usize>) -> Pinned {
        let (menu, mut pinned) = (self.domain.menu, Pinned::default());
        let mut cases: Vec<&Term> = Vec::new();
        open.iter()
            .map(|target| &trial.kills[target])
            .for_each(|case| cases.extend((!cases.contains(&case)).then_some(case)));
        cases.sort_by_key(|case| case.size());
        let mut cases: Vec<(&Term, BTreeSet<usize>)> =
            cases.into_iter().map(|case| (case, self.killed_by(case, &open))).collect();
        while let Some(best) = (0..cases.len()).rev().max_by_key(|&at| cases[at].1.intersection(&open).count()) {
            let (case, kills) = cases.remove(best);
            let kills = &kills & &open;
            if kills.is_empty() {
                break;
            }
            let attempts = (SHRINK_CALLS / kills.len()).min(120);
            let case =
                shrink(menu, case.clone(), attempts, |it| it.head == case.head && self.killed_by(it, &kills) == kills);
            let mut fails_under = |arming| {
                self.checker.forget();
                fails(&self.checker.ask(&case.request(), arming))
            };
            let spelled = spell(menu, crate_path(self.subject.target), &trial.law.arguments, &case)
                .filter(|_| !fails_under(Arming::Off));
            let Some((values, imports)) = spelled else { continue };
            let kills: BTreeSet<usize> =
                kills.into_iter().filter(|&it| fails_under(Arming::Mutant(self.targets[it].trigger))).collect();
            if !kills.is_empty() {
                pinned.examples.push(values.join(", "));
                pinned.imports.extend(imports);
                open.retain(|target| !kills.contains(target));
                pinned.kills.extend(kills);
            }
        }
        pinned
    }

    pub(super) fn killed_by(&mut self, case: &Term, among: &BTreeSet<usize>) -> BTreeSet<usize> {
        let request = case.request();
        let Answer::Returned(_) = self.caller.ask(&request, Arming::Trace) else { return BTreeSet::new() };
        let (sites, steps) = (self.caller.reached(), self.caller.steps());
        let reached = among
            .iter()
            .map(|&at| (at, self.targets[at].trigger))
            .filter(|(_, it)| sites.binary_search(&it.reach.0).is_ok());
        reached
            .filter(|&(_, trigger)| fails(&self.caller.ask_mutant(&request, trigger, steps)))
            .map(|(at, _)| at)
            .collect()
    }
}
