//! Tells the cache what a run's facts rest on, and has it drop the earlier facts that no longer hold.

use std::collections::HashMap;

use fitcheck_judge::{Basis, Explanation, Inputs, Placement, Response, TestIndex, TestKind, TestRecord, TestResult};
use fitcheck_sandbox::Resource;
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::syntax::Code;
use fitcheck_source::test_code::defines_function;
use fitcheck_source::weave::{Site, Woven};

use super::cache::{Cache, Input, MEMORY};
use super::passing_build::PassingBuild;
use super::stages::Stages;
use super::{Discovery, RunState};
use crate::measure::execute::Reply;
use crate::measure::harness::{Footprint, Harness};
use crate::measure::nextest::Nextest;
use crate::measure::trace::{Suite, Test};
use crate::search::strengthen::locate;

impl Stages<'_> {
    /// Forgets the stored facts that the changes since the last run concern, and gives the store the traced tests.
    pub(super) fn update_store(&self, state: &mut RunState, passing: &PassingBuild, harness: &Harness, suite: &Suite) {
        let RunState { store, cache: Some(cache), .. } = state else { return };
        let (survey, woven) = (&self.survey, &passing.build.woven);
        // This comes first, since it shows the survey where the files outside the project are.
        let of_test =
            |test: &Test| survey.inputs_of_test(&suite.programs[test.program], &test.part, &test.trace, woven);
        let inputs_of_tests: Vec<Vec<Input>> = suite.tests.iter().map(of_test).collect();
        cache.forget_what_changed(store, survey);

        cache.share(survey, survey.shared_inputs(woven));
        cache.check_files_of_build(survey);
        if !harness.sandbox.protection.sees_effects {
            cache.forbid_reuse(survey, "the files that tests read cannot be seen");
        } else if harness.nextest.as_ref().is_some_and(Nextest::has_run_scripts) {
            cache.forbid_reuse(survey, "a setup script of nextest ran");
        } else if passing.build.inputs.watched.is_none() {
            cache.forbid_reuse(survey, "the files that a build script watches are not known");
        }

        let mut records = Vec::new();
        for ((test, key), inputs) in suite.tests.iter().zip(survey.test_keys.of_suite(suite)).zip(inputs_of_tests) {
            records.push(TestRecord {
                key,
                name: test.part.name(&suite.programs[test.program]),
                duration: test.trace.usage.wall,
                is_whole_program: suite.kind_of(test) == TestKind::WholeProgram,
                is_flaky: test.trace.is_flaky,
                varies: test.trace.varies,
                steps: test.trace.steps,
                inputs: self.ids(cache, inputs),
            });
        }
        for mutant in store.set_tests(records) {
            log::debug!(
                "The verdict on {mutant} is not reused, because a test is gone, is now flaky, or acts differently"
            );
        }
    }

    /// Forgets the witnesses whose test has been edited or reformatted, and those whose name the user has taken.
    pub(super) fn forget_misplaced_witnesses(&self, state: &mut RunState) {
        let Discovery { sources, catalog, mutants_by_key, .. } = &**self.discovery;
        let code_of = |path: &str| sources.find(path.into()).map(|file| &sources[file].code);
        state.store.forget_explanations(|mutant, explanation, _| {
            let (Explanation::Witness(witness), Some(&mutant)) = (explanation, mutants_by_key.get(mutant)) else {
                return false;
            };
            let is_taken = |code: &Code| defines(code, &witness.name);
            let is_taken_beside_code = || is_taken(&sources[catalog[mutant].file].code);
            match &witness.placement {
                Placement::BesideCode => is_taken_beside_code(),
                Placement::Home(home) => code_of(&home.file).is_none_or(is_taken) || is_taken_beside_code(),
                Placement::Edit(edit) => {
                    let is_copy = defines_function(&witness.test, &witness.name);
                    let is_gone = locate(sources, &catalog.outline.bodies, edit).is_none();
                    is_gone || is_copy && code_of(&edit.file).is_none_or(is_taken)
                }
            }
        });
    }

    /// The ids of some inputs. The name of a missing file is not stored if it shows a secret.
    fn ids(&self, cache: &mut Cache, inputs: Vec<Input>) -> Inputs {
        let secrets = self.secrets();
        let without_secret = |input: Input| match self.survey.path_of(&input) {
            Some(path) if secrets.are_in(&path.to_string_lossy()) && !path.exists() => {
                Input::Unknowable("a test looked for a file whose name shows a secret".to_owned())
            }
            _ => input,
        };
        cache.ids(&self.survey, inputs.into_iter().map(without_secret))
    }

    /// What any verdict on a mutant rests on: its own function, and the `further` inputs.
    pub(super) fn inputs_of_mutant(&self, state: &mut RunState, mutant: MutantIndex, further: Option<Input>) -> Inputs {
        let catalog = &self.discovery.catalog;
        let body = catalog.outline.body_at(catalog[mutant].file, catalog[mutant].span());
        // Only the function's own text decides what the edit is. The rest matters only to a test that enters the function.
        let function = body.and_then(|body| self.survey.inputs_of_body(body).into_iter().next());
        let inputs = function.into_iter().chain(further);
        state.cache.as_mut().map(|cache| cache.ids(&self.survey, inputs)).unwrap_or_default()
    }
}

fn defines(code: &Code, function: &str) -> bool {
    code.idents(code.whole()).any(|(at, word)| word == function && code.word_before(at, 1) == "fn")
}

/// Works out what each of the workers' replies rests on.
pub(super) struct ReplyBases<'a> {
    stages: &'a Stages<'a>,
    woven: &'a Woven,
    /// The inputs that come with each function, by its entry.
    by_entry: HashMap<Site, Inputs>,
}

impl<'a> ReplyBases<'a> {
    pub fn new(stages: &'a Stages<'a>, woven: &'a Woven) -> Self {
        Self { stages, woven, by_entry: HashMap::new() }
    }

    pub fn of(&mut self, reply: &Reply, state: &mut RunState) -> Basis {
        let RunState { store, cache: Some(cache), .. } = state else { return Basis::default() };
        let (survey, Footprint { probe, effects, is_unwatched }) = (&self.stages.survey, &reply.footprint);
        let mut beyond_source = survey.inputs_beyond_source(probe, effects, *is_unwatched);
        if matches!(&reply.response, Response::Ran(seen) if seen.result == TestResult::Exceeded(Resource::Memory)) {
            beyond_source.push(Input::Setting(MEMORY.to_owned()));
        }
        let mut inputs = self.stages.ids(cache, beyond_source);
        for &entry in &probe.entries {
            if let Some(body) = self.woven.sites.body_at(entry) {
                let of_body =
                    self.by_entry.entry(entry).or_insert_with(|| cache.ids(survey, survey.inputs_of_body(body)));
                inputs.extend(of_body.iter());
            }
        }
        inputs.retain(|input| !reply.tests.iter().any(|test: &TestIndex| store.tests()[test.0].inputs.contains(input)));
        Basis { tests: reply.tests.clone(), inputs }
    }
}
