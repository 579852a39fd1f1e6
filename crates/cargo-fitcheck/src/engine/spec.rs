//! The stages of `cargo fitcheck spec`: hook the functions, survey the tests, and judge wrong functions.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, anyhow, bail};
use fitcheck::__private::report_of;
use fitcheck::spec::Report;
use fitcheck_sandbox::cancel;
use fitcheck_source::error::bail_usage;
use fitcheck_source::hook::{Target, function_of};
use fitcheck_source::mutate::{Catalog, ScopeIndex};
use fitcheck_source::weave::Woven;

use super::Discovery;
use super::stages::Stages;
use crate::pool::in_parallel;
use crate::search::driving::tests_of;
use crate::search::hooked::HookedBuild;
use crate::search::spec::{Surveyed, Verdict, calls, changes, in_turns, is_beyond_properties, judge, points, survey};
use crate::text::{count, nearest};

impl Stages<'_> {
    pub(super) fn spec(&self, names: &[String]) -> Result<Report> {
        let Discovery { sources, catalog, .. } = &**self.discovery;
        let mut scopes = names.iter().map(|name| self.function_named(name)).collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        scopes.retain(|&scope| seen.insert(scope));
        self.engine.ensure_safe_to_run(self.observer)?;
        self.observer.stage("Building", &format!("the tests, with a hook in {}", count(scopes.len(), "function")));
        let targets: Vec<Target> = scopes.iter().map(|&scope| Target { scope, mutants: Vec::new() }).collect();
        let build = HookedBuild::new(self.builder, sources, catalog, &targets)?
            .map_err(|errors| anyhow!("the tests do not build with a hook in those functions\n\n{errors}"))?;

        self.observer.stage("Tracing", "which tests call what");
        let harness = self.harness()?;
        let mut workers = harness.workers(self.engine.options.jobs, &Woven::default())?;
        let tests = tests_of(&mut workers[0], build.programs.iter())?;
        let surveyed = survey(&mut workers, tests)?;
        self.add_secrets_in(surveyed.iter().flat_map(|test| &test.read));
        let (mut wrong, mut untried) = (Vec::new(), Vec::new());
        for (function, &scope) in scopes.iter().enumerate() {
            let (name, points) = (&catalog[scope].name, points(&surveyed, function));
            let unchangeable: BTreeSet<&String> =
                calls(&surveyed, function).filter_map(|call| call.unchangeable.as_ref()).collect();
            if calls(&surveyed, function).next().is_none() {
                bail!(
                    "no test calls `{name}`\n\nnote: a call does not count if its arguments have a very long `Debug` text"
                );
            } else if points.is_empty() {
                bail!("nothing that `{name}` gives can be changed; see the types that docs/specs.md lists");
            }
            untried.extend(unchangeable.iter().map(|ty| format!("other values of `{ty}` in what `{name}` gives")));
            let left_out = build.outputs[function].left_out.iter();
            untried.extend(left_out.map(|argument| {
                format!("what `{name}` leaves in `{argument}`, which its result or its body may still borrow")
            }));
            wrong.extend(points.into_iter().flat_map(|call| changes(call).map(move |change| (call, change))));
        }

        self.observer.stage(
            "Testing",
            &format!("up to {} against {}", count(wrong.len(), "wrong result"), count(surveyed.len(), "test")),
        );
        let (observer, total) = (self.observer, wrong.len());
        let verdicts = in_parallel(&mut workers, wrong, |worker, (call, change)| {
            cancel::check()?;
            judge(worker, &build, &surveyed, call, change).inspect(|_| observer.advance(total))
        })?;
        cancel::check()?;
        let mut verdicts: Vec<_> = verdicts.into_iter().flatten().collect();
        let mut seen = HashSet::new();
        verdicts.retain(|verdict| seen.insert((verdict.point.clone(), verdict.difference.clone())));
        if verdicts.is_empty() {
            bail!("no change to what those functions give shows in its `Debug` text");
        }
        verdicts.sort_by_key(|verdict| verdict.point.input.len() + verdict.difference.len());
        // Only the first survivors are shown, and those should not all be the same change.
        let kind = |verdict: &Verdict| (verdict.point.function, verdict.change, verdict.killers.is_empty());
        let verdicts = in_turns(verdicts, kind, |_| 0);

        let secrets = self.secrets();
        let mutants = verdicts.into_iter().map(|verdict| {
            let name = &catalog[scopes[verdict.point.function]].name;
            let mut text = match &secrets.use_by_project {
                Some(cause) => format!("`{name}` could give another result, which is not shown because {cause}"),
                None => {
                    secrets.redact_fragments(&format!("`{name}({})` could {}", verdict.point.input, verdict.difference))
                }
            };
            if is_beyond_properties(&surveyed, &verdict.point) {
                text += " (no property's cases made this call)";
            }
            (text, verdict.killers)
        });
        let cases = surveyed.iter().map(|test| test.cases).max().unwrap_or(0).max(1);
        Ok(report_of(names_of(&surveyed), mutants.collect(), untried, cases as usize))
    }

    /// Finds the one function that has this name, such as `sort`, `Set::insert` or `src/set.rs:Set::insert`.
    fn function_named(&self, wanted: &str) -> Result<ScopeIndex> {
        let Discovery { sources, catalog, .. } = &**self.discovery;
        let in_full = |scope: ScopeIndex| format!("{}:{}", sources[catalog[scope].file].path, catalog[scope].name);
        let named = |is_meant: &dyn Fn(ScopeIndex) -> bool| {
            functions(catalog).filter(|&scope| is_meant(scope)).collect::<Vec<_>>()
        };
        let mut found = named(&|scope| catalog[scope].name == wanted || in_full(scope) == wanted);
        if found.is_empty() {
            found = named(&|scope| catalog[scope].name.ends_with(&format!("::{wanted}")));
        }
        let nearest = || nearest(wanted, functions(catalog).map(|scope| catalog[scope].name.as_str()));
        match found[..] {
            [only] => Ok(only),
            [] => bail_usage!(
                "there is no function `{wanted}` outside tests and macros; write it as `name` or `Type::name`{}",
                nearest().map(|name| format!(", such as `{name}`")).unwrap_or_default()
            ),
            _ => bail_usage!(
                "several functions are named `{wanted}`; choose one of {}",
                found.into_iter().map(in_full).collect::<Vec<_>>().join(", ")
            ),
        }
    }
}

fn functions(catalog: &Catalog) -> impl Iterator<Item = ScopeIndex> {
    catalog.each_scope().map(|(scope, _)| scope).filter(|&scope| function_of(catalog, scope).is_some())
}

/// Returns each test's name, with its file if another test has the same name.
fn names_of(all: &[Surveyed]) -> Vec<String> {
    let name = |Surveyed { test, .. }: &Surveyed| match all.iter().filter(|other| other.test.name == test.name).count()
    {
        1 => test.name.clone(),
        _ => format!("{} in {}", test.name, test.program.file),
    };
    all.iter().map(name).collect()
}
