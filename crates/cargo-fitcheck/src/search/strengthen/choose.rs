//! Chooses the tests that are worth a copy.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use fitcheck_judge::TestIndex;
use fitcheck_source::mutate::{MutantIndex, ScopeIndex, ScopeKind};
use fitcheck_source::outline::{Body, BodyIndex};
use fitcheck_source::test_code::TestFunction;

use super::{Strengthener, Wanted};
use crate::build::ProgramKind;
use crate::measure::trace::{Part, Test};

/// A slower test would take the time of many others.
const SLOWEST_TEST: Duration = Duration::from_millis(300);
/// The most tests that are chosen for one mutant, and for one program.
const MOST_PER_MUTANT: usize = 4;
const MOST_PER_PROGRAM: usize = 60;
/// These functions give names in an order that depends on the file system.
const LISTERS: [&str; 3] = ["read_dir", "readdir", "getdents64"];

pub struct ChosenTest<'a> {
    pub index: TestIndex,
    /// The name that the test's program knows it by.
    pub name: &'a str,
    pub body: &'a Body,
    pub function: TestFunction<'a>,
    /// The mutants for which the test was chosen.
    pub targets: Vec<MutantIndex>,
    /// The test lists a folder, so its texts and lists are not fit for an assertion.
    pub lists_folder: bool,
    /// A copy with other literals may be tried and offered.
    pub may_be_varied: bool,
}

/// A test that may be copied, with the bodies that it enters.
pub struct Candidate<'a> {
    test: &'a Test,
    entered: BTreeSet<BodyIndex>,
    pub chosen: ChosenTest<'a>,
}

impl<'a> Strengthener<'a> {
    /// The tests by their program. For each mutant, they are the cheapest that reach it. Next come those that enter its
    /// function, where another literal may reach it, and then those that use its type, where a getter may.
    /// A mutant that has a new test as its witness gets only tests that reach it.
    pub(super) fn choose_tests(
        &self,
        mut candidates: Vec<Candidate<'a>>,
        Wanted { open, improvable }: &Wanted,
    ) -> BTreeMap<usize, Vec<ChosenTest<'a>>> {
        let catalog = self.catalog;
        let body_of = |scope: ScopeIndex| catalog.outline.body_at(catalog[scope].file, catalog[scope].span);
        let owner_of = |scope: ScopeIndex| match &catalog[scope].kind {
            ScopeKind::Function(function) => function.owner.as_deref(),
            _ => None,
        };
        let mut bodies_by_owner: HashMap<&str, Vec<BodyIndex>> = HashMap::new();
        for (owner, body) in catalog.each_scope().filter_map(|(scope, _)| Some((owner_of(scope)?, body_of(scope)?))) {
            bodies_by_owner.entry(owner).or_default().push(body);
        }

        for (&mutant, trigger) in open.iter().chain(improvable) {
            let scope = catalog[mutant].scope;
            let (own_body, siblings) = (body_of(scope), owner_of(scope).and_then(|owner| bodies_by_owner.get(owner)));
            let distance = |candidate: &Candidate| {
                let enters = |body: &BodyIndex| candidate.entered.contains(body);
                let ways = [
                    candidate.test.trace.reached.contains(trigger.reach.0),
                    own_body.as_ref().is_some_and(enters),
                    siblings.into_iter().flatten().any(enters),
                ];
                ways.iter().position(|&holds| holds).filter(|&way| way == 0 || open.contains_key(&mutant))
            };
            let near = candidates.iter().enumerate().filter_map(|(position, it)| Some((distance(it)?, position)));
            let mut near: Vec<(usize, usize)> = near.collect();
            // A test that is chosen already costs nothing more to compile.
            near.sort_by_key(|&(distance, position)| (distance, candidates[position].chosen.targets.is_empty()));
            for &(_, position) in near.iter().take(MOST_PER_MUTANT) {
                candidates[position].chosen.targets.push(mutant);
            }
        }
        candidates.retain(|candidate| !candidate.chosen.targets.is_empty());
        candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.chosen.targets.len()));
        let mut by_program: BTreeMap<usize, Vec<ChosenTest>> = BTreeMap::new();
        for Candidate { test, chosen, .. } in candidates {
            let tests = by_program.entry(test.program).or_default();
            if tests.len() < MOST_PER_PROGRAM {
                tests.push(chosen);
            }
        }
        by_program
    }

    /// The tests that are plain functions, and whose values do not depend on other tests. The cheapest come first.
    pub(super) fn candidates(&self) -> Vec<Candidate<'a>> {
        // A value in a test could be a secret in a form that no check recognises.
        if self.secrets.use_by_project.is_some() {
            return Vec::new();
        }
        let (outline, sources) = (&self.catalog.outline, self.sources);
        let unfit = self.plan.bodies_unfit_to_assert();
        let bodies_that_call = |functions: &[&str]| -> BTreeSet<BodyIndex> {
            let calls =
                |body: &Body| sources[body.file].code.idents(body.span).any(|(_, word)| functions.contains(&word));
            outline.each_body().filter(|(_, body)| calls(body)).map(|(index, _)| index).collect()
        };
        let (listing, naming_temporaries) = (bodies_that_call(&LISTERS), bodies_that_call(&["temp_dir"]));
        let candidate = |(index, test): (TestIndex, &'a Test)| {
            let Part::Named(name) = &test.part else { return None };
            let entries = test.trace.probe.entries.iter();
            let entered: BTreeSet<BodyIndex> = entries.filter_map(|&site| self.plan.sites.body_at(site)).collect();
            let body = self.body_of(test)?;
            if !self.may_copy(test, SLOWEST_TEST) || entered.iter().any(|it| unfit.contains(it)) {
                return None;
            }
            let function = TestFunction::read(&sources[body.file].code, body.span)?;
            let lists_folder = !entered.is_disjoint(&listing);
            // Under `cargo test` a copy runs beside its original, so the two must not use the same file or port.
            let effects = &test.trace.effects;
            let has_fixed_names =
                effects.used_shared || effects.bound_fixed_address || !entered.is_disjoint(&naming_temporaries);
            let may_be_varied = self.is_all_confined() && !has_fixed_names;
            let chosen = ChosenTest { index, name, body, function, targets: Vec::new(), lists_folder, may_be_varied };
            Some(Candidate { test, entered, chosen })
        };
        let mut candidates: Vec<Candidate> = self.suite.each_test().filter_map(candidate).collect();
        candidates.sort_by_key(|candidate| (candidate.test.trace.steps.max(1).ilog2(), candidate.chosen.name));
        candidates
    }

    /// Returns a test's function, unless its file may not be shown.
    pub(super) fn body_of(&self, test: &Test) -> Option<&'a Body> {
        let Part::Named(name) = &test.part else { return None };
        let own_name = name.rsplit("::").next()?;
        let entered = test.trace.probe.entries.iter().filter_map(|&site| self.plan.sites.body_at(site));
        let body =
            entered.map(|body| &self.catalog.outline[body]).find(|body| body.is_test && body.name == own_name)?;
        Some(body).filter(|body| !self.sources[body.file].is_private)
    }

    /// New inputs could lead a test to anything that the user has allowed.
    pub(super) fn is_all_confined(&self) -> bool {
        let permissions = &self.harness.sandbox.permissions;
        permissions.paths.is_empty() && permissions.servers.is_empty()
    }

    /// A copy must not reach anything that the sandbox does not restore, and its original must be reliable.
    pub(super) fn may_copy(&self, Test { program, trace, .. }: &Test, slowest: Duration) -> bool {
        let effects = &trace.effects;
        let may_write_outside = !self.harness.sandbox.permissions.paths.is_empty();
        let uses_outside = effects.used_server || effects.used_network || effects.used_shared && may_write_outside;
        let is_seen = self.harness.sandbox.protection.sees_effects && !trace.is_unwatched;
        let is_reliable = !trace.is_flaky && trace.seed == 0 && !trace.probe.reads_date;
        self.suite.programs[*program].kind == ProgramKind::Libtest
            && is_seen
            && is_reliable
            && !uses_outside
            && !trace.may_build_source()
            && trace.usage.wall < slowest
    }
}
