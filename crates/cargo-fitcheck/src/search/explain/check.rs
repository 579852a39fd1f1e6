//! No test is shown until it has failed on the mutant, has been compiled where it will stand with the project's own
//! lints, and has passed on the plain source in several fresh processes.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use fitcheck_sandbox::NoAnswer;
use fitcheck_source::mutate::{Catalog, MutantIndex};
use fitcheck_source::sources::FileId;
use fitcheck_source::syntax::Span;
use fitcheck_source::weave::{InjectedItem, Trigger};

use super::witness::Draft;
use super::{Explanation, Explanations, Witness, unexplained};
use crate::measure::harness::Arming;
use crate::pool::each_on_a_thread;
use crate::search::calling::{Answer, Caller, Care, Program, Subject, Term};

/// A test runs on the original this often, as far as [`REPEATED_STEPS`] allow. That shows a result which is
/// different once in a hundred times, such as one that depends on the order of a hash map.
const MOST_PASSES: u64 = 400;
const LEAST_PASSES: u64 = 4;
const REPEATED_STEPS: u64 = 200_000;
/// Every other one has the user's variables.
const FRESH_PROCESSES: usize = 6;
/// The errors of one round can hide those of the next.
const LINT_ROUNDS: usize = 3;
/// Each test is also tried on this many other mutants, so that few tests can stand for all.
const MOST_OTHERS: usize = 48;

#[derive(Clone)]
struct Test<'a> {
    file: FileId,
    name: String,
    /// All have the same body.
    drafts: Vec<&'a Draft>,
    /// The project denies these lints, and the test needs leave to break them.
    lints: BTreeSet<String>,
    /// The mutants on which it has been seen to fail.
    kills: Vec<MutantIndex>,
}

impl Test<'_> {
    fn function(&self) -> String {
        format!("fn {}() {{\n{}}}\n", self.name, self.drafts[0].body)
    }

    fn text(&self) -> String {
        let attribute =
            self.drafts[0].expected_panic.as_ref().map(|text| format!("#[should_panic(expected = {text:?})]\n"));
        let lints: Vec<&str> = self.lints.iter().map(String::as_str).collect();
        let leave = if lints.is_empty() { String::new() } else { format!("#[allow({})]\n", lints.join(", ")) };
        format!("#[test]\n{}{leave}{}", attribute.unwrap_or_default(), self.function())
    }

    fn inject(&self, subject: &Subject, text: String) -> InjectedItem {
        InjectedItem { file: self.file, span: Span::empty(subject.sources[self.file].code.text().len()), text }
    }

    /// `None` if the answer shows neither.
    fn passes(&self, answer: &Answer) -> Option<bool> {
        match (answer, &self.drafts[0].expected_panic) {
            (Answer::Returned(_), expected) => Some(expected.is_none()),
            (Answer::Panicked { message, .. }, expected) => {
                Some(expected.as_ref().is_some_and(|text| message.contains(text)))
            }
            (Answer::Endless | Answer::Silent(NoAnswer::Fault), _) => Some(false),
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
        let lints = drafts[0].uses_deprecated.then(|| "deprecated".to_owned()).into_iter().collect();
        Test {
            file,
            name: fitcheck_source::syntax::free_name(wish, "_case_", is_free),
            drafts,
            lints,
            kills: Vec::new(),
        }
    };
    alike.into_iter().map(test).collect()
}

pub fn witnesses(subject: &Subject, catalog: &Catalog, drafts: Vec<Draft>, jobs: usize) -> Result<Explanations> {
    let mutants: Vec<MutantIndex> = drafts.iter().map(|draft| draft.mutant).collect();
    let mut explanations = unexplained(&mutants, "a difference was found, but does not hold up as a test");
    let mut tests = distinct(subject, catalog, &drafts);
    tests.retain(|test| !subject.secrets.are_in(&test.text()));
    let tests = keep_killing(subject, tests, &mutants, jobs)?;
    let (linted, steady) = std::thread::scope(|scope| {
        let steady = scope.spawn(|| steady_on_plain_source(subject, &tests));
        (lint(subject, tests.clone()), steady.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let steady = steady?;
    for test in linted?.iter().filter(|test| steady.contains(&(test.file, &test.name))) {
        for draft in test.drafts.iter().filter(|draft| test.kills.contains(&draft.mutant)) {
            let (name, effect, kills) = (test.name.clone(), draft.effect.clone(), test.kills.clone());
            explanations.insert(draft.mutant, Explanation::Witness(Witness { name, test: test.text(), effect, kills }));
        }
    }
    Ok(explanations)
}

/// Each test as an operation whose id is the test's place.
fn as_operations(subject: &Subject, tests: &[Test]) -> Vec<InjectedItem> {
    let guest = |(id, test): (usize, &Test)| {
        test.inject(subject, test.function() + &Program::registration(id, "", &format!("|| {}()", test.name)))
    };
    tests.iter().enumerate().map(guest).collect()
}

/// The place of each test that has compiled, with the request that runs it.
fn requests(caller: &Caller) -> Vec<(usize, Vec<u8>)> {
    let ids = caller.listing.lines().filter_map(|line| line.split('\t').next()?.parse().ok());
    ids.enumerate().map(|(place, id)| (id, Term::request_for(place))).collect()
}

/// The tests that pass on the woven original, and fail on a mutant that they were written for.
fn keep_killing<'a>(
    subject: &Subject,
    mut tests: Vec<Test<'a>>,
    mutants: &[MutantIndex],
    jobs: usize,
) -> Result<Vec<Test<'a>>> {
    if tests.is_empty() {
        return Ok(tests);
    }
    let built = subject.build(as_operations(subject, &tests), |mutant| mutants.contains(&mutant), false)?;
    let Ok(program) = built else { return Ok(Vec::new()) };
    let triggers: Vec<_> =
        mutants.iter().filter_map(|mutant| Some((*mutant, *program.woven.triggers.get(mutant)?))).collect();
    let jobs = jobs.min(tests.len());
    let checked = each_on_a_thread(0..jobs, |job| {
        let Ok(caller) = Caller::start(subject, &program, Care::Check) else { return Vec::new() };
        let share = requests(&caller).into_iter().skip(job).step_by(jobs);
        let mut checker = Checker { caller, triggers: &triggers, has_statics: subject.api.graph.has_statics() };
        share.map(|(id, request)| (id, checker.kills(&tests[id], &request))).collect()
    });
    checked.into_iter().flatten().for_each(|(id, kills)| tests[id].kills = kills);
    tests.retain(|test| test.drafts.iter().any(|draft| test.kills.contains(&draft.mutant)));
    Ok(tests)
}

/// The files and names of the tests that pass with nothing woven, in each of several processes.
fn steady_on_plain_source<'t>(subject: &Subject, tests: &'t [Test]) -> Result<HashSet<(FileId, &'t String)>> {
    if tests.is_empty() {
        return Ok(HashSet::new());
    }
    let built = subject.build_plain(as_operations(subject, tests))?;
    let Some(mut caller) = built.ok().and_then(|program| Caller::start(subject, &program, Care::Check).ok()) else {
        return Ok(HashSet::new());
    };
    let mut steady = requests(&caller);
    for round in 0..FRESH_PROCESSES {
        caller.start_afresh(round % 2 == 0);
        steady.retain(|(id, request)| tests[*id].passes(&caller.ask(request, Arming::Off)) == Some(true));
        // No test may rest on one that ran before it.
        steady.reverse();
    }
    Ok(steady.into_iter().map(|(id, _)| (tests[id].file, &tests[id].name)).collect())
}

/// Gives each test leave to break the lints that the project denies. A test that still has errors is dropped.
fn lint<'a>(subject: &Subject, mut tests: Vec<Test<'a>>) -> Result<Vec<Test<'a>>> {
    for round in 1..=LINT_ROUNDS {
        if tests.is_empty() {
            break;
        }
        let woven = subject.plain_plan(tests.iter().map(|test| test.inject(subject, test.text())).collect()).weave();
        let errors = subject.host.errors_in_tests(subject.sources, &woven)?;
        let faults: BTreeSet<(usize, Option<&str>)> =
            errors.iter().filter_map(|it| Some((woven.injected_item_with(it)?, it.lint()))).collect();
        if faults.is_empty() {
            break;
        }
        let mut hopeless = BTreeSet::new();
        for (at, lint) in faults {
            if round == LINT_ROUNDS || !lint.is_some_and(|lint| tests[at].lints.insert(lint.to_owned())) {
                hopeless.insert(at);
            }
        }
        tests = tests.into_iter().enumerate().filter(|(at, _)| !hopeless.contains(at)).map(|(_, test)| test).collect();
    }
    Ok(tests)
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

    fn kills(&mut self, test: &Test, request: &[u8]) -> Vec<MutantIndex> {
        if self.passes(test, request, Arming::Trace) != Some(true) {
            return Vec::new();
        }
        let (sites, steps) = (self.caller.reached(), self.caller.steps());
        let passes = (REPEATED_STEPS / steps.max(1)).clamp(LEAST_PASSES, MOST_PASSES);
        if self.caller.is_unsteady(&sites)
            || (0..passes).any(|_| test.passes(&self.caller.ask(request, Arming::Off)) != Some(true))
        {
            return Vec::new();
        }
        let reached = self.triggers.iter().filter(|(_, trigger)| sites.binary_search(&trigger.reach.0).is_ok());
        let (own, mut others): (Vec<_>, Vec<_>) =
            reached.partition(|(mutant, _)| test.drafts.iter().any(|it| it.mutant == *mutant));
        let own = own.into_iter().filter(|(_, trigger)| {
            self.passes(test, request, Arming::Mutant(*trigger)) == Some(false)
                && self.passes_control(test, request, *trigger)
        });
        let mut kills: Vec<MutantIndex> = own.map(|(mutant, _)| mutant).collect();
        others.sort_by_key(|(other, _)| other.0.abs_diff(test.drafts[0].mutant.0));
        for (other, trigger) in others.into_iter().take(if self.has_statics { 0 } else { MOST_OTHERS }) {
            let answer = self.caller.ask_mutant(request, trigger, steps);
            if answer != Answer::Endless
                && test.passes(&answer) == Some(false)
                && self.passes_control(test, request, trigger)
            {
                kills.push(other);
            }
        }
        kills
    }

    /// The failure must come from the edit, and not from the line on which its copy stands.
    fn passes_control(&mut self, test: &Test, request: &[u8], trigger: Trigger) -> bool {
        trigger.control().is_none_or(|control| self.passes(test, request, Arming::Mutant(control)) == Some(true))
    }
}
