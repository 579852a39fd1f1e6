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
use crate::weave::Guest;
use crate::workspace::FileId;

const PASSES: usize = 4;
/// Each test is also tried on this many other mutants, so that few tests can stand for all.
const MOST_OTHERS: usize = 48;
/// Enough to tell those that end quickly from those that are not worth the wait.
const OTHERS_STEP_LIMIT: u64 = 200_000;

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
        format!("#[test]\n{}{}", attribute.unwrap_or_default(), self.function())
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
        let mut names = std::iter::once(wish.clone()).chain((2..).map(|number| format!("{wish}_case_{number}")));
        let name =
            names.find(|name| !code.text().contains(&format!("fn {name}(")) && taken.insert((file, name.clone())));
        Test { file, name: name.unwrap_or_default(), drafts }
    };
    alike.into_iter().map(test).collect()
}

pub fn witnesses(subject: &Subject, catalog: &Catalog, drafts: Vec<Draft>) -> Result<Explanations> {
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
    let Some((mut caller, program)) =
        built.ok().and_then(|it| Some((Caller::start(subject, &it, Care::Check).ok()?, it)))
    else {
        return Ok(explanations);
    };
    let ids: Vec<usize> = caller.listing.lines().filter_map(|line| line.split('\t').next()?.parse().ok()).collect();
    let step_limit = caller.step_limit;
    for (place, test) in ids.into_iter().map(|id| &tests[id]).enumerate() {
        let request = Term::request_for(place);
        let passes = |caller: &mut Caller, arming| {
            // A test must not rest on what an earlier call left behind.
            if subject.api.graph.has_state() {
                caller.forget();
            }
            test.passes(&caller.ask(&request, arming))
        };
        if !(0..PASSES).all(|_| passes(&mut caller, Arming::Trace) == Some(true)) {
            continue;
        }
        let reached = caller.reached();
        let trigger = |mutant| {
            program.woven.triggers.get(mutant).filter(|it| reached.binary_search(&it.reach.0).is_ok()).copied()
        };
        let mut own = test.drafts.clone();
        own.retain(|draft| {
            trigger(&draft.mutant).is_some_and(|it| passes(&mut caller, Arming::Mutant(it)) == Some(false))
        });
        let mut kills: Vec<MutantIndex> = own.iter().map(|draft| draft.mutant).collect();
        let mut others: Vec<_> =
            mutants.iter().filter(|it| !kills.contains(it)).filter_map(|it| Some((*it, trigger(it)?))).collect();
        others.sort_by_key(|(other, _)| other.0.abs_diff(test.drafts[0].mutant.0));
        caller.step_limit = OTHERS_STEP_LIMIT;
        for (other, trigger) in others.into_iter().take(MOST_OTHERS) {
            let answer = caller.ask(&request, Arming::Mutant(trigger));
            kills.extend((answer != Answer::Endless && test.passes(&answer) == Some(false)).then_some(other));
        }
        caller.step_limit = step_limit;
        for draft in own {
            let witness = Witness {
                name: test.name.clone(),
                test: test.text(),
                effect: draft.effect.clone(),
                kills: kills.clone(),
            };
            explanations.insert(draft.mutant, Explanation::Witness(witness));
        }
    }
    Ok(explanations)
}
