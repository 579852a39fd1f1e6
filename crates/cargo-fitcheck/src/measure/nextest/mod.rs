//! Follows nextest's configuration: which tests run, which take turns, and what is set up for them.

mod config;
mod scripts;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Target;
use config::{Config, DEFAULT_PROFILE, Platform, Rule, Threads};
use fitcheck_source::error::bail_usage;
use fitcheck_source::sources::normalise;
use guppy::PackageId;
use guppy::graph::PackageGraph;
use guppy::graph::cargo::BuildPlatform;
use nextest_filtering::{
    BinaryQuery, CompiledExpr, EvalContext, Filterset, FiltersetKind, GroupLookup, KnownGroups, NameMatcher,
    ParseContext, TestQuery,
};
use nextest_metadata::{GLOBAL_TEST_GROUP, RustBinaryId, RustTestBinaryKind, TestCaseName};
use scripts::SetupScript;

use crate::build::{Builder, Program, Toolchain};
use crate::project::Workspace;

pub struct Nextest {
    /// By their packages and their first files.
    binaries: HashMap<(String, Utf8PathBuf), Binary>,
    default_filter: CompiledExpr,
    /// From the command line. They narrow the default filter.
    filtersets: Vec<CompiledExpr>,
    /// Those for this platform, the most specific first.
    rules: Vec<(CompiledExpr, Rule)>,
    /// The groups whose tests cannot run on all of our workers at once.
    narrow_groups: BTreeSet<String>,
    is_serial: bool,
    scripts: Vec<SetupScript>,
    common_variables: BTreeMap<String, String>,
    pub unfollowed_keys: BTreeSet<&'static str>,
}

/// A test program, as filtersets know it.
struct Binary {
    package: PackageId,
    id: RustBinaryId,
    name: String,
    kind: RustTestBinaryKind,
}

impl Nextest {
    pub fn load(builder: Builder, jobs: usize) -> Result<Self> {
        let Builder { workspace, layout, toolchain, cargo, tests, .. } = builder;
        let config = Config::read(&workspace.root().join(".config/nextest.toml"))?;
        let chosen = tests.nextest_profile.clone().or_else(|| std::env::var("NEXTEST_PROFILE").ok());
        let name = chosen.unwrap_or(DEFAULT_PROFILE.to_owned());
        let profiles = config.profiles(&name)?;

        let graph = PackageGraph::from_json(toolchain.resolve(cargo)?).context("could not read cargo's metadata")?;
        let context = ParseContext::new(&graph);
        let groups = KnownGroups::Known { custom_groups: config.test_groups.keys().cloned().collect() };
        let compile = |text: &String, kind| match Filterset::parse(text.clone(), &context, kind, &groups) {
            Ok(filterset) => anyhow::Ok(filterset.compiled),
            Err(failure) => {
                let causes: Vec<String> = failure.errors.iter().map(ToString::to_string).collect();
                bail_usage!("could not read the filterset `{text}`: {}", causes.join("; "))
            }
        };
        let specific = profiles.iter().flat_map(|profile| profile.overrides.iter().chain(&profile.scripts));
        let mut rules = Vec::new();
        for rule in specific.chain(profiles.iter().map(|profile| &profile.own)) {
            if is_for_this_platform(rule, toolchain)? {
                let filter = rule.filter.as_ref().map(|text| compile(text, FiltersetKind::OverrideFilter));
                rules.push((filter.transpose()?.unwrap_or(CompiledExpr::ALL), rule.clone()));
            }
        }
        let default_filter = rules.iter().find_map(|(_, rule)| rule.default_filter.as_ref());
        let default_filter = default_filter.map(|text| compile(text, FiltersetKind::DefaultFilter)).transpose()?;

        let is_narrow = |threads: &Threads| threads.count() < jobs;
        let narrow_groups = config.test_groups.iter().filter(|(_, group)| is_narrow(&group.max_threads));
        let script = |(name, script)| SetupScript::new(name, script, workspace, toolchain.config.variables());
        let scripts = config.setup_scripts()?.into_iter().map(script);
        let common_variables = [
            ("NEXTEST", "1".to_owned()),
            ("NEXTEST_RUN_ID", run_id()),
            ("NEXTEST_PROFILE", name.clone()),
            ("NEXTEST_EXECUTION_MODE", "process-per-test".to_owned()),
            ("NEXTEST_TEST_THREADS", jobs.to_string()),
            ("NEXTEST_WORKSPACE_ROOT", layout.tree.root().to_string()),
            ("NEXTEST_ATTEMPT", "1".to_owned()),
            ("NEXTEST_TOTAL_ATTEMPTS", "1".to_owned()),
            ("NEXTEST_STRESS_CURRENT", "none".to_owned()),
            ("NEXTEST_STRESS_TOTAL", "none".to_owned()),
        ];
        Ok(Self {
            binaries: binaries(workspace),
            default_filter: default_filter.unwrap_or(CompiledExpr::ALL),
            filtersets: tests.filterset.iter().map(|text| compile(text, FiltersetKind::Test)).collect::<Result<_>>()?,
            narrow_groups: narrow_groups.map(|(name, _)| name.clone()).collect(),
            is_serial: profiles.iter().find_map(|profile| profile.test_threads.as_ref()).is_some_and(is_narrow),
            scripts: scripts.collect::<Result<_>>()?,
            common_variables: common_variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            unfollowed_keys: rules.iter().flat_map(|(_, rule)| rule.unfollowed_keys()).collect(),
            rules,
        })
    }

    fn binary(&self, program: &Program) -> Option<&Binary> {
        self.binaries.get(&(program.package.clone(), program.file.clone()))
    }

    fn matches(&self, filter: &CompiledExpr, program: &Program, test: &str) -> bool {
        let Some(Binary { package, id, name, kind }) = self.binary(program) else { return false };
        let is_for_host = *kind == RustTestBinaryKind::PROC_MACRO;
        let platform = if is_for_host { BuildPlatform::Host } else { BuildPlatform::Target };
        let binary_query = BinaryQuery { package_id: package, binary_id: id, binary_name: name, kind, platform };
        let query = TestQuery { binary_query, test_name: &TestCaseName::new(test) };
        let context = EvalContext { default_filter: &self.default_filter };
        if filter.has_group_matchers() {
            filter.matches_test_with_groups(&query, &context, &InGroup(self.group(program, test)))
        } else {
            filter.matches_test(&query, &context)
        }
    }

    fn rules_for(&self, program: &Program, test: &str) -> Vec<&Rule> {
        self.rules.iter().filter(|(filter, _)| self.matches(filter, program, test)).map(|(_, rule)| rule).collect()
    }

    fn group(&self, program: &Program, test: &str) -> &str {
        self.rules_for(program, test)
            .into_iter()
            .find_map(|rule| rule.test_group.as_deref())
            .unwrap_or(GLOBAL_TEST_GROUP)
    }

    fn scripts_for(&self, program: &Program, test: &str) -> Vec<&SetupScript> {
        let rules = self.rules_for(program, test);
        let names: Vec<&String> = rules.iter().flat_map(|rule| &rule.setup).flat_map(|it| it.names()).collect();
        self.scripts.iter().filter(|script| names.contains(&&script.name)).collect()
    }

    pub fn selects(&self, program: &Program, test: &str) -> bool {
        self.matches(&self.default_filter, program, test)
            && (self.filtersets.is_empty() || self.filtersets.iter().any(|filter| self.matches(filter, program, test)))
    }

    pub fn must_run_alone(&self, program: &Program, test: &str) -> bool {
        let required = self.rules_for(program, test).into_iter().find_map(|rule| rule.threads_required.as_ref());
        self.is_serial
            || self.narrow_groups.contains(self.group(program, test))
            || required.is_some_and(|threads| threads.count() > 1)
    }

    /// Runs the scripts that these tests need and that have not run yet, and says whether there were any.
    pub fn run_setup_scripts(&self, tests: &[(&Program, &str)], scratch: &Utf8Path) -> Result<bool> {
        let needed = tests.iter().flat_map(|(program, test)| self.scripts_for(program, test));
        let due: BTreeSet<&String> = needed.filter(|it| it.exported.get().is_none()).map(|it| &it.name).collect();
        for script in self.scripts.iter().filter(|script| due.contains(&script.name)) {
            script.run(&self.common_variables, scratch)?;
        }
        Ok(!due.is_empty())
    }

    /// Nobody sees what such a script reads, so its tests' verdicts cannot be reused.
    pub fn has_run_scripts(&self) -> bool {
        self.scripts.iter().any(|script| script.exported.get().is_some())
    }

    /// What nextest tells a program. `test` is the one that it runs, if any, and `slot` the worker's number.
    pub fn variables(&self, program: &Program, test: Option<&str>, slot: usize) -> BTreeMap<String, String> {
        let mut variables = self.common_variables.clone();
        let mut set = |name: &str, value: &str| _ = variables.insert(name.to_owned(), value.to_owned());
        for (name, path) in &program.invocation.env {
            if let Some(binary) = name.strip_prefix("CARGO_BIN_EXE_") {
                set(&format!("NEXTEST_BIN_EXE_{binary}"), path);
                set(&format!("NEXTEST_BIN_EXE_{}", binary.replace('-', "_")), path);
            }
        }
        let binary = self.binary(program).map_or("", |binary| binary.id.as_str());
        set("NEXTEST_BINARY_ID", binary);
        if let Some(test) = test {
            let (group, slot) = (self.group(program, test), slot.to_string());
            let group_slot = if self.narrow_groups.contains(group) { "0" } else { &slot };
            set("NEXTEST_TEST_NAME", test);
            set("NEXTEST_ATTEMPT_ID", &format!("{}:{binary}${test}", self.common_variables["NEXTEST_RUN_ID"]));
            set("NEXTEST_TEST_GROUP", group);
            set("NEXTEST_TEST_GLOBAL_SLOT", &slot);
            set("NEXTEST_TEST_GROUP_SLOT", if group == GLOBAL_TEST_GROUP { "none" } else { group_slot });
            let exported = self.scripts_for(program, test).into_iter().filter_map(|script| script.exported.get());
            exported.flatten().for_each(|(name, value)| set(name, value));
        }
        variables
    }
}

/// Answers `group(…)` for a test of this group.
#[derive(Debug)]
struct InGroup<'a>(&'a str);

impl GroupLookup for InGroup<'_> {
    fn is_member_test(&self, _: &TestQuery<'_>, matcher: &NameMatcher) -> bool {
        matcher.is_match(self.0)
    }
}

fn is_for_this_platform(rule: &Rule, toolchain: &Toolchain) -> Result<bool> {
    let (host, target) = match &rule.platform {
        None => (None, None),
        Some(Platform::Target(target)) => (None, Some(target)),
        Some(Platform::Both { host, target }) => (host.as_ref(), target.as_ref()),
    };
    let is = |actual: &str, wanted: Option<&String>| wanted.map_or(Ok(true), |it| toolchain.is_platform(actual, it));
    Ok(is(&toolchain.host, host)? && is(&toolchain.targets[0], target)?)
}

fn binaries(workspace: &Workspace) -> HashMap<(String, Utf8PathBuf), Binary> {
    let mut binaries = HashMap::new();
    for package in workspace.members() {
        for target in &package.targets {
            let (file, kind) = (normalise(&target.src_path), kind_of(target));
            let file = file.strip_prefix(workspace.root()).unwrap_or(&file).to_owned();
            let id = RustBinaryId::from_parts(&package.name, &kind, &target.name);
            let binary =
                Binary { package: PackageId::new(package.id.repr.as_str()), id, name: target.name.clone(), kind };
            binaries.insert((package.name.to_string(), file), binary);
        }
    }
    binaries
}

fn kind_of(target: &Target) -> RustTestBinaryKind {
    let kinds = [
        (target.is_test(), RustTestBinaryKind::TEST),
        (target.is_bin(), RustTestBinaryKind::BIN),
        (target.is_bench(), RustTestBinaryKind::BENCH),
        (target.is_example(), RustTestBinaryKind::EXAMPLE),
        (target.is_proc_macro(), RustTestBinaryKind::PROC_MACRO),
    ];
    kinds.into_iter().find(|(is_it, _)| *is_it).map_or(RustTestBinaryKind::LIB, |(_, kind)| kind)
}

/// In the form of a random UUID.
fn run_id() -> String {
    let digits = |count| (0..count).map(|_| fastrand::digit(16)).collect::<String>();
    format!("{}-{}-4{}-8{}-{}", digits(8), digits(4), digits(3), digits(3), digits(12))
}
