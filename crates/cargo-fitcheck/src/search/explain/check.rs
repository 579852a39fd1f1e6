//! Checks drafts before they are shown as witnesses.
//!
//! A draft becomes a witness only if its test passes three checks:
//!
//! 1. In a woven build, it passes many times on the original, and fails on the mutant.
//! 2. It compiles in the mutant's file, with no complaint from the project's own lints.
//! 3. It passes on the source as the user wrote it, in several fresh processes.
//!
//! The third check is also made in the file's module of tests. A test that passes there too belongs there.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;
use fitcheck_judge::{Home, NoWitnessCause, Placement};
use fitcheck_sandbox::NoAnswer;
use fitcheck_sandbox::cancel::is_cancelled;
use fitcheck_source::mutate::{Catalog, MutantIndex};
use fitcheck_source::sources::FileId;
use fitcheck_source::syntax::{Span, free_name};
use fitcheck_source::test_code::defines_function;
use fitcheck_source::weave::{InjectedItem, Trigger};

use super::home::UnitTests;
use super::witness::Draft;
use super::{Explanation, Explanations, Witness, side_by_side, unexplained};
use crate::build::RuntimeChecks;
use crate::measure::harness::Arming;
use crate::pool::in_parallel;
use crate::search::calling::{
    Answer, BuildOutcome, CallLimits, CallProgram, Caller, Environment, Injection, ItemRole, Subject, registration,
};

/// A test is repeated on the original up to this many times. That exposes a result which is different once in a hundred
/// runs, such as one that depends on the order of a hash map.
const MOST_REPEATS: u64 = 400;
const LEAST_REPEATS: u64 = 4;
/// A test with many steps is repeated less often, so that all its repeats take about this many steps.
const STEPS_FOR_REPEATS: u64 = 200_000;
/// Half of the fresh processes have the user's environment variables, and half have none.
const FRESH_PROCESSES: usize = 6;
/// The tests are compiled up to this many times, because the errors of one round can hide further errors.
const LINT_ROUNDS: usize = 3;
/// Each test is also run under up to this many other mutants, so that a patch needs only a few tests to kill them all.
const MOST_OTHER_MUTANTS: usize = 48;

/// A test that is being checked. It stands for all the drafts in one file that have the same body.
#[derive(Clone)]
struct CandidateTest<'a> {
    file: FileId,
    /// The name of the test function, which no other function in the package has.
    name: String,
    drafts: Vec<&'a Draft>,
    /// The test is async, and the package writes such tests with `#[tokio::test]`.
    uses_tokio: bool,
    /// The lints for the test's `#[allow]`: the project warns of them, and the test breaks them.
    allowed_lints: BTreeSet<String>,
    /// Clippy has found that the value which the test drops has no destructor.
    has_needless_drop: bool,
    /// The mutants under which the test has failed.
    kills: Vec<MutantIndex>,
}

#[derive(PartialEq, Eq)]
enum TestResult {
    Passed,
    Failed,
    /// The call was cut short for a reason that would not apply under `cargo test`.
    Unknown,
}

impl CandidateTest<'_> {
    /// An ordinary function with this body. It polls an async body once, since the search has found that it never waits.
    fn function(&self, body: &str) -> String {
        if !self.drafts[0].is_async {
            return format!("fn {}() {{\n{body}}}\n", self.name);
        }
        let indented: String = body.lines().map(|line| format!("    {line}\n")).collect();
        let poll = "    let mut context = std::task::Context::from_waker(std::task::Waker::noop());\n    \
                    assert!(std::future::Future::poll(test, &mut context).is_ready());\n";
        format!("fn {}() {{\n    let test = std::pin::pin!(async {{\n{indented}    }});\n{poll}}}\n", self.name)
    }

    fn body(&self) -> String {
        self.without_needless_drop(&self.drafts[0].body)
    }

    fn without_needless_drop(&self, body: &str) -> String {
        body.split_inclusive('\n').filter(|line| !(self.has_needless_drop && line.starts_with("    drop("))).collect()
    }

    /// The body for the file's module of tests.
    fn body_among(&self, tests: &UnitTests) -> String {
        tests.import_for(&self.drafts[0].names).map(|import| format!("    {import}\n")).unwrap_or_default()
            + &self.body()
    }

    /// The function with its attributes, as the user will see it.
    fn source(&self, body: &str) -> String {
        let mut source = if self.uses_tokio { "#[tokio::test]\n" } else { "#[test]\n" }.to_owned();
        if let Some(message) = &self.drafts[0].expected_panic {
            source += &format!("#[should_panic(expected = {message:?})]\n");
        }
        if !self.allowed_lints.is_empty() {
            let lints: Vec<&str> = self.allowed_lints.iter().map(String::as_str).collect();
            source += &format!("#[allow({})]\n", lints.join(", "));
        }
        source + &if self.uses_tokio { format!("async fn {}() {{\n{body}}}\n", self.name) } else { self.function(body) }
    }

    fn home(&self, subject: &Subject) -> Option<Home> {
        let tests = UnitTests::of(subject.sources, self.file)?;
        let (file, module) = (subject.sources[tests.file].path.to_string(), tests.module(&self.drafts[0].names));
        Some(Home { file, module, test: self.source(&self.body_among(&tests)) })
    }

    fn at_end_of_file(&self, subject: &Subject, text: String) -> InjectedItem {
        InjectedItem { file: self.file, span: Span::empty(subject.sources[self.file].code.text().len()), text }
    }

    fn is_written_for(&self, mutant: MutantIndex) -> bool {
        self.drafts.iter().any(|draft| draft.mutant == mutant)
    }

    /// What the test harness would report if the test function ended in this way.
    fn result(&self, answer: &Answer) -> TestResult {
        match (answer, &self.drafts[0].expected_panic) {
            (Answer::Returned(_), None) => TestResult::Passed,
            (Answer::Panicked { message, .. }, Some(expected)) if message.contains(expected) => TestResult::Passed,
            (Answer::Returned(_) | Answer::Panicked { .. } | Answer::Endless | Answer::Silent(NoAnswer::Fault), _) => {
                TestResult::Failed
            }
            _ => TestResult::Unknown,
        }
    }

    fn log_dropped(&self, reason: &str) {
        log::debug!("The witness test `{}` is dropped, because {reason}.", self.name);
    }
}

/// An explanation for each draft's mutant: a witness if the draft passes the checks.
pub fn witnesses(subject: &Subject, catalog: &Catalog, drafts: &[Draft], jobs: usize) -> Result<Explanations> {
    let mutants: BTreeSet<MutantIndex> = drafts.iter().map(|draft| draft.mutant).collect();
    let mut explanations =
        unexplained(&mutants, NoWitnessCause::Unassertable, "a difference was found, but does not hold up as a test");
    let mut tests = distinct_tests(subject, catalog, drafts);
    tests.retain(|test| !subject.secrets.are_in(&test.source(&test.body())));
    let tests = keep_killing_tests(subject, tests, &mutants, jobs)?;
    let (compiling, steady) =
        side_by_side(|| keep_compiling_tests(subject, tests.clone()), || steady_on_plain_source(subject, &tests));
    let steady = steady?;
    for test in &compiling? {
        let Some(&is_steady_at_home) = steady.get(&(test.file, &test.name)) else { continue };
        let home = test.home(subject).filter(|_| is_steady_at_home);
        for draft in test.drafts.iter().filter(|draft| test.kills.contains(&draft.mutant)) {
            let witness = Witness {
                name: test.name.clone(),
                test: test.source(&test.body()),
                placement: home.clone().map_or(Placement::BesideCode, Placement::Home),
                outside_test: test.drafts[0]
                    .outside_body
                    .as_ref()
                    .map(|body| test.source(&test.without_needless_drop(body))),
                compares_debug_text: draft.compares_debug_text,
                uses_private: draft.outside_body.is_none(),
                sole_assertion: draft.sole_assertion.clone().filter(|_| test.allowed_lints.is_empty()).map(Box::new),
                strengthened_test: None,
                effect: draft.effect.clone(),
                kills: test.kills.clone(),
            };
            explanations.insert(draft.mutant, Explanation::Witness(witness));
        }
    }
    Ok(explanations)
}

/// Merges the drafts that are the same test, and gives each test a name that is free.
fn distinct_tests<'a>(subject: &Subject, catalog: &Catalog, drafts: &'a [Draft]) -> Vec<CandidateTest<'a>> {
    let mut groups: BTreeMap<_, Vec<&Draft>> = BTreeMap::new();
    for draft in drafts {
        groups.entry((catalog[draft.mutant].file, &draft.body, &draft.expected_panic)).or_default().push(draft);
    }
    let mut taken = HashSet::new();
    let mut tests = Vec::new();
    // A test may move to another file, so its name must be free in the whole package.
    let files = subject.sources.files.iter().filter(|file| file.path.starts_with(&subject.target.package_dir));
    let texts: Vec<&str> = files.map(|file| file.code.text()).collect();
    let has_tokio_tests = texts.iter().any(|text| text.contains("#[tokio::test"));
    for ((file, ..), drafts) in groups {
        let is_free = |name: &String| !taken.contains(name) && !texts.iter().any(|text| defines_function(text, name));
        let name = free_name(&drafts[0].name, "_case_", is_free);
        taken.insert(name.clone());
        let mut allowed_lints = BTreeSet::new();
        if drafts[0].uses_deprecated {
            allowed_lints.insert("deprecated".to_owned());
        }
        let uses_tokio = drafts[0].is_async && has_tokio_tests;
        tests.push(CandidateTest {
            file,
            name,
            drafts,
            uses_tokio,
            allowed_lints,
            has_needless_drop: false,
            kills: Vec::new(),
        });
    }
    tests
}

/// The items that register each test as an operation. A test's id is its position in `tests`.
fn as_operations(subject: &Subject, tests: &[CandidateTest]) -> Vec<Injection> {
    let register = |(id, test): (usize, &CandidateTest)| {
        let text = test.function(&test.body()) + &registration(id, "", &format!("|| {}()", test.name));
        Injection { role: ItemRole::WitnessTest(id), item: test.at_end_of_file(subject, text) }
    };
    tests.iter().enumerate().map(register).collect()
}

/// As [`as_operations`], but in each file's module of tests. The ids follow those of the other items.
fn as_operations_at_home(subject: &Subject, tests: &[CandidateTest]) -> Vec<Injection> {
    let register = |(id, test): (usize, &CandidateTest)| {
        let home = UnitTests::of(subject.sources, test.file)?;
        let mut text = test.function(&test.body_among(&home)) + &registration(id, "", &format!("|| {}()", test.name));
        if home.is_new() {
            text = format!("mod __fitcheck_home_{id} {{ use super::*; {text} }}");
        }
        let item = InjectedItem { file: home.file, span: Span::empty(home.inside.end), text };
        Some(Injection { role: ItemRole::WitnessTest(id), item })
    };
    (tests.len()..).zip(tests).filter_map(register).collect()
}

/// The program with `count` callers for it. Logs the reason if there are none.
fn start_callers(subject: &Subject, outcome: BuildOutcome, count: usize) -> Option<(CallProgram, Vec<Caller>)> {
    let error = match outcome {
        BuildOutcome::Built(program) => match Caller::start_many(subject, &program, CallLimits::CHECK, count) {
            Ok(callers) => return Some((program, callers)),
            Err(error) => format!("{error:#}"),
        },
        BuildOutcome::Failed(error) => error,
    };
    log::debug!(
        "The witnesses for `{}` are dropped, because the program that checks them fails: {error}",
        subject.target.name
    );
    None
}

/// Keeps the tests that pass on the woven original, and fail on a mutant that they were written for.
fn keep_killing_tests<'a>(
    subject: &Subject,
    mut tests: Vec<CandidateTest<'a>>,
    mutants: &BTreeSet<MutantIndex>,
    jobs: usize,
) -> Result<Vec<CandidateTest<'a>>> {
    if tests.is_empty() {
        return Ok(tests);
    }
    let outcome = subject.build(as_operations(subject, &tests), mutants, RuntimeChecks::AsInProfile)?;
    let Some((program, mut callers)) = start_callers(subject, outcome, jobs.min(tests.len())) else {
        return Ok(Vec::new());
    };
    let triggers: Vec<_> =
        mutants.iter().filter_map(|mutant| Some((*mutant, *program.woven.triggers.get(mutant)?))).collect();
    let has_statics = subject.api.graph.has_statics();
    let requests = callers[0].requests_by_id();
    let checked = in_parallel(&mut callers, requests, |caller, (id, request)| {
        Ok((id, KillCheck { caller, test: &tests[id], request: &request, has_statics }.kills(&triggers)))
    })?;
    for (id, kills) in checked {
        tests[id].kills = kills;
    }
    tests.retain(|test| test.kills.iter().any(|&mutant| test.is_written_for(mutant)));
    Ok(tests)
}

/// The tests that pass with nothing woven, in every one of several fresh processes, by their file and name. Each comes with
/// whether it also does so in its file's module of tests.
fn steady_on_plain_source<'t>(
    subject: &Subject,
    tests: &'t [CandidateTest],
) -> Result<HashMap<(FileId, &'t String), bool>> {
    if tests.is_empty() {
        return Ok(HashMap::new());
    }
    let outcome =
        subject.build_plain([as_operations(subject, tests), as_operations_at_home(subject, tests)].concat())?;
    let Some((_, mut callers)) = start_callers(subject, outcome, 1) else { return Ok(HashMap::new()) };
    let caller = &mut callers[0];
    let mut steady = caller.requests_by_id();
    for environment in [Environment::Inherited, Environment::Empty].into_iter().cycle().take(FRESH_PROCESSES) {
        caller.restart_with(environment);
        steady.retain(|(id, request)| {
            let test = &tests[id % tests.len()];
            let has_passed = test.result(&caller.ask(request, Arming::Off)) == TestResult::Passed;
            if !has_passed && *id < tests.len() {
                test.log_dropped("it does not pass on the plain source in a fresh process");
            }
            has_passed
        });
        // The order changes, so that no test can depend on a test that ran before it.
        steady.reverse();
    }
    let ids: HashSet<usize> = steady.into_iter().map(|(id, _)| id).collect();
    let steady_tests = tests.iter().enumerate().filter(|(id, _)| ids.contains(id));
    Ok(steady_tests.map(|(id, test)| ((test.file, &test.name), ids.contains(&(tests.len() + id)))).collect())
}

/// Adds an `#[allow]` to each test for the lints that it breaks. Drops each test that has any other error.
fn keep_compiling_tests<'a>(subject: &Subject, mut tests: Vec<CandidateTest<'a>>) -> Result<Vec<CandidateTest<'a>>> {
    for round in 1..=LINT_ROUNDS {
        if tests.is_empty() || is_cancelled() {
            break;
        }
        let woven = subject
            .plain_plan(tests.iter().map(|test| test.at_end_of_file(subject, test.source(&test.body()))).collect())
            .weave();
        let errors = subject.host.complaints(subject.sources, &woven)?;
        // A test may break one lint in several places, which counts as one fault.
        let faults: BTreeMap<(usize, Option<&str>), &str> = errors
            .iter()
            // The test will not stand after the module of tests, as it does here.
            .filter(|error| {
                error.code != "clippy::items_after_test_module" && error.code != "clippy::tests_outside_test_module"
            })
            .filter_map(|error| Some(((woven.injected_item_with(error)?, error.lint()), error.message.as_str())))
            .collect();
        if faults.is_empty() {
            break;
        }
        let mut hopeless = BTreeSet::new();
        for ((position, lint), message) in faults {
            let test = &mut tests[position];
            match lint {
                Some("clippy::drop_non_drop") => test.has_needless_drop = true,
                Some(lint) if round < LINT_ROUNDS && !test.allowed_lints.contains(lint) => {
                    test.allowed_lints.insert(lint.to_owned());
                }
                _ => {
                    test.log_dropped(&format!("it does not compile in its file: {message}"));
                    hopeless.insert(position);
                }
            }
        }
        for &position in hopeless.iter().rev() {
            tests.remove(position);
        }
        // An `#[allow]` can fail only where a lint is forbidden.
        let may_forbid =
            subject.host.forbids_lints() || subject.sources.iter().any(|(_, it)| it.code.text().contains("forbid("));
        if hopeless.is_empty() && !may_forbid {
            break;
        }
    }
    Ok(tests)
}

/// Runs one test in the woven build, to find the mutants that it kills.
struct KillCheck<'a> {
    caller: &'a mut Caller,
    test: &'a CandidateTest<'a>,
    request: &'a [u8],
    /// The crate has statics, so a call may leave something behind in the process.
    has_statics: bool,
}

impl KillCheck<'_> {
    /// The mutants under which the test fails. The list is empty unless the test passes reliably on the original.
    fn kills(mut self, mutants: &[(MutantIndex, Trigger)]) -> Vec<MutantIndex> {
        let test = self.test;
        self.discard_statics();
        let original = self.caller.trace(self.request);
        let repeats = (STEPS_FOR_REPEATS / original.steps.max(1)).clamp(LEAST_REPEATS, MOST_REPEATS);
        let is_reliable = test.result(&original.answer) == TestResult::Passed
            && !original.is_unsteady
            && (0..repeats).all(|_| test.result(&self.caller.ask(self.request, Arming::Off)) == TestResult::Passed);
        if !is_reliable {
            test.log_dropped("it does not pass reliably on the original code");
            return Vec::new();
        }

        let reached = mutants.iter().copied().filter(|&(_, trigger)| original.reaches(trigger));
        let (own, mut others): (Vec<_>, Vec<_>) = reached.partition(|&(mutant, _)| test.is_written_for(mutant));
        let mut kills = Vec::new();
        for (mutant, trigger) in own {
            if self.run_under(trigger) == TestResult::Failed && self.passes_control(trigger) {
                kills.push(mutant);
            }
        }
        if kills.is_empty() {
            test.log_dropped("it does not fail on the mutant that it was written for");
            return kills;
        }
        // With statics, each further mutant would need a new process, which costs too much.
        if self.has_statics {
            return kills;
        }
        others.sort_by_key(|(other, _)| other.0.abs_diff(test.drafts[0].mutant.0));
        for (other, trigger) in others.into_iter().take(MOST_OTHER_MUTANTS) {
            // The limit on steps is low here, so passing it does not show that the test would hang.
            let answer = self.caller.ask_mutant(self.request, trigger, original.steps);
            if answer != Answer::Endless && test.result(&answer) == TestResult::Failed && self.passes_control(trigger) {
                kills.push(other);
            }
        }
        kills
    }

    /// Makes sure that the next call does not see what an earlier call left in a static.
    fn discard_statics(&mut self) {
        if self.has_statics {
            self.caller.restart();
        }
    }

    fn run_under(&mut self, trigger: Trigger) -> TestResult {
        self.discard_statics();
        self.test.result(&self.caller.ask(self.request, Arming::Mutant(trigger)))
    }

    /// Whether the test passes on the unedited copy of the function, if the mutant is switched on as a copy.
    ///
    /// A copy stands on other lines than the original. The test must fail because of the edit, and not because of that.
    fn passes_control(&mut self, trigger: Trigger) -> bool {
        trigger.control().is_none_or(|control| self.run_under(control) == TestResult::Passed)
    }
}
