//! No test is shown until it has been compiled where it will stand, has passed on the original, and has
//! failed on the mutant.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::witness::Draft;
use super::{Explanation, Explanations, Witness, unexplained};
use crate::calling::{Answer, Caller, Care, Program, Subject, Term};
use crate::harness::Arming;
use crate::mutate::{Catalog, MutantIndex};
use crate::sandbox::Silence;
use crate::syntax::Span;
use crate::threads::each_on_a_thread;
use crate::weave::{Guest, Trigger};
use crate::workspace::FileId;

const PASSES: usize = 4;
/// Each test is also tried on this many other mutants, so that few tests can stand for all.
const MOST_OTHERS: usize = 48;

struct Test<'a> {
    file: FileId,
    name: String,
    /// All have the same body.
    drafts: Vec<&'a Draft>,
}

impl Test<'_> {
    fn function(&self) -> String {
        format!("fn {}() {{\n{}}}\n", self.name, self.drafts[0].body)
    }

    fn text(&self) -> String {
        let attribute =
            self.drafts[0].expected_panic.as_ref().map(|text| format!("#[should_panic(expected = {text:?})]\n"));
        let leave = if self.drafts[0].uses_deprecated { "#[allow(deprecated)]\n" } else { "" };
        format!("#[test]\n{}{leave}{}", attribute.unwrap_or_default(), self.function())
    }

    /// `None` if the answer shows neither.
    fn passes(&self, answer: &Answer) -> Option<bool> {
        match (answer, &self.drafts[0].expected_panic) {
            (Answer::Returned(_), expected) => Some(expected.is_none()),
            (Answer::Panicked { message, .. }, expected) => {
                Some(expected.as_ref().is_some_and(|text| message.contains(text)))
            }
            (Answer::Endless | Answer::Silent(Silence::Fault), _) => Some(false),
            _ => None,
        }
    }
}

fn distinct<'a>(subject: &Subject, catalog: &Catalog, drafts: &'a [Draft]) -> Vec<Test<'a>> {
    let mut alike: BTreeMap<_, Vec<&Draft>> = BTreeMap::new();
    for draft in drafts {
        alike.entry((catalog[draft.mutant].file, &draft.body, &draft.expected_panic)).or_default().push(draft);
    }
    let mut taken = HashSet::new();
    let test = |((file, ..), drafts): ((FileId, _, _), Vec<&'a Draft>)| {
        let (wish, code) = (&drafts[0].name, &subject.sources[file].code);
        let is_free =
            |name: &String| !code.text().contains(&format!("fn {name}(")) && taken.insert((file, name.clone()));
        Test { file, name: crate::syntax::free_name(wish, "_case_", is_free), drafts }
    };
    alike.into_iter().map(test).collect()
}

pub fn witnesses(subject: &Subject, catalog: &Catalog, drafts: Vec<Draft>, jobs: usize) -> Result<Explanations> {
    let mutants: Vec<MutantIndex> = drafts.iter().map(|draft| draft.mutant).collect();
    let mut explanations = unexplained(&mutants, "a difference was found, but does not hold up as a test");
    let tests = distinct(subject, catalog, &drafts);
    let guest = |(id, test): (usize, &Test)| Guest {
        file: test.file,
        span: Span::empty(subject.sources[test.file].code.text().len()),
        text: test.function() + &Program::registration(id, "", &format!("|| {}()", test.name)),
    };
    if tests.is_empty() {
        return Ok(explanations);
    }
    let built =
        subject.build(tests.iter().enumerate().map(guest).collect(), |mutant| mutants.contains(&mutant), false)?;
    let Ok(program) = built else { return Ok(explanations) };
    let triggers: Vec<_> =
        mutants.iter().filter_map(|mutant| Some((*mutant, *program.woven.triggers.get(mutant)?))).collect();
    let jobs = jobs.min(tests.len());
    let checked = each_on_a_thread(0..jobs, |job| {
        let Ok(caller) = Caller::start(subject, &program, Care::Check) else { return Vec::new() };
        let ids: Vec<usize> = caller.listing.lines().filter_map(|line| line.split('\t').next()?.parse().ok()).collect();
        let mut checker = Checker { caller, triggers: &triggers, has_statics: subject.api.graph.has_statics() };
        let share = ids.into_iter().enumerate().skip(job).step_by(jobs);
        share.flat_map(|(place, id)| checker.check(&tests[id], &Term::request_for(place))).collect()
    });
    explanations.extend(checked.into_iter().flatten());
    Ok(explanations)
}

struct Checker<'a> {
    caller: Caller,
    triggers: &'a [(MutantIndex, Trigger)],
    has_statics: bool,
}

impl Checker<'_> {
    fn passes(&mut self, test: &Test, request: &[u8], arming: Arming) -> Option<bool> {
        // A test must not rest on what an earlier call left behind.
        if self.has_statics {
            self.caller.forget();
        }
        test.passes(&self.caller.ask(request, arming))
    }

    fn check(&mut self, test: &Test, request: &[u8]) -> Vec<(MutantIndex, Explanation)> {
        if !(0..PASSES).all(|_| self.passes(test, request, Arming::Trace) == Some(true)) {
            return Vec::new();
        }
        let (sites, steps) = (self.caller.reached(), self.caller.steps());
        if self.caller.is_unsteady(&sites) {
            return Vec::new();
        }
        let reached = self.triggers.iter().filter(|(_, trigger)| sites.binary_search(&trigger.reach.0).is_ok());
        let (own, mut others): (Vec<_>, Vec<_>) =
            reached.partition(|(mutant, _)| test.drafts.iter().any(|it| it.mutant == *mutant));
        let own =
            own.into_iter().filter(|(_, trigger)| self.passes(test, request, Arming::Mutant(*trigger)) == Some(false));
        let mut kills: Vec<MutantIndex> = own.map(|(mutant, _)| mutant).collect();
        let drafts: Vec<_> = test.drafts.iter().filter(|draft| kills.contains(&draft.mutant)).collect();
        others.sort_by_key(|(other, _)| other.0.abs_diff(test.drafts[0].mutant.0));
        for (other, trigger) in others.into_iter().take(if self.has_statics { 0 } else { MOST_OTHERS }) {
            let answer = self.caller.ask_mutant(request, trigger, steps);
            kills.extend((answer != Answer::Endless && test.passes(&answer) == Some(false)).then_some(other));
        }
        let witness = |effect: &String| Witness {
            name: test.name.clone(),
            test: test.text(),
            effect: effect.clone(),
            kills: kills.clone(),
        };
        drafts.into_iter().map(|draft| (draft.mutant, Explanation::Witness(witness(&draft.effect)))).collect()
    }
}
