//! Follows nextest's configuration: which tests run, which must run alone, and what is set up for them.
//!
//! Nextest itself is never started. fitcheck runs the tests, and gives them the conditions that nextest would.

mod config;
mod filtersets;
mod scripts;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use config::{DEFAULT_PROFILE, NextestConfig, Platform, Profile, Rule, Threads};
use filtersets::{FiltersetParser, GroupOfTest, TestBinary, test_binaries};
use guppy::graph::PackageGraph;
use nextest_filtering::{CompiledExpr, EvalContext, FiltersetKind, TestQuery};
use nextest_metadata::{GLOBAL_TEST_GROUP, TestCaseName};
use scripts::SetupScript;

use crate::build::{Builder, Program, Toolchain};
use crate::project::read_optional_toml;

/// The settings of one nextest profile, in a form that answers questions about single tests.
pub struct Nextest {
    /// The test programs, by the name of their package and the path of their first file.
    binaries: HashMap<(String, Utf8PathBuf), TestBinary>,
    default_filter: CompiledExpr,
    /// The filtersets from the command line. If there are any, a test must match one of them and the default filter.
    filtersets: Vec<CompiledExpr>,
    /// The rules for this platform, each with its filterset. For each setting, the first rule that matches a test wins.
    rules: Vec<(CompiledExpr, Rule)>,
    /// The test groups that allow fewer threads than fitcheck has workers. Each test of such a group runs alone.
    narrow_groups: BTreeSet<String>,
    /// The profile allows fewer threads than fitcheck has workers, so every test runs alone.
    is_serial: bool,
    scripts: Vec<SetupScript>,
    /// The variables that nextest gives to every process.
    common_variables: BTreeMap<String, String>,
    /// The keys in the configuration that fitcheck ignores, although they could change a test's result.
    pub unfollowed_keys: BTreeSet<&'static str>,
}

impl Nextest {
    /// Reads the workspace's configuration. `jobs` is the number of fitcheck's workers.
    pub fn load(builder: Builder, jobs: usize) -> Result<Self> {
        let Builder { workspace, layout, toolchain, cargo, tests, .. } = builder;
        let config: NextestConfig = read_optional_toml(&workspace.root().join(".config/nextest.toml"))?;
        let chosen = tests.nextest_profile.clone().or_else(|| std::env::var("NEXTEST_PROFILE").ok());
        let profile_name = chosen.unwrap_or(DEFAULT_PROFILE.to_owned());
        let profiles = config.profiles(&profile_name)?;

        let graph = PackageGraph::from_json(toolchain.resolve(cargo)?).context("could not read cargo's metadata")?;
        let parser = FiltersetParser::new(&graph, &config);
        let rules = rules_of(&profiles, &parser, toolchain)?;
        let default_filter = rules.iter().find_map(|(_, rule)| rule.default_filter.as_deref());
        let default_filter = parser.parse_or_all(default_filter, FiltersetKind::DefaultFilter)?;
        let filtersets = tests.filterset.iter().map(|text| parser.parse(text, FiltersetKind::Test));

        let is_narrow = |threads: &Threads| threads.count() < jobs;
        let narrow_groups = config.test_groups.iter().filter(|(_, group)| is_narrow(&group.max_threads));
        let scripts = (config.setup_scripts()?.into_iter())
            .map(|(name, script)| SetupScript::new(name, script, workspace, toolchain.config.variables()));
        Ok(Self {
            binaries: test_binaries(workspace),
            default_filter,
            filtersets: filtersets.collect::<Result<_>>()?,
            narrow_groups: narrow_groups.map(|(name, _)| name.clone()).collect(),
            is_serial: profiles.iter().find_map(|profile| profile.test_threads.as_ref()).is_some_and(is_narrow),
            scripts: scripts.collect::<Result<_>>()?,
            common_variables: common_variables(&profile_name, jobs, layout.tree.root()),
            unfollowed_keys: rules.iter().flat_map(|(_, rule)| rule.unfollowed_keys()).collect(),
            rules,
        })
    }

    fn binary(&self, program: &Program) -> Option<&TestBinary> {
        self.binaries.get(&(program.package.clone(), program.file.clone()))
    }

    fn matches(&self, filter: &CompiledExpr, program: &Program, test: &str) -> bool {
        let Some(binary) = self.binary(program) else { return false };
        let query = TestQuery { binary_query: binary.query(), test_name: &TestCaseName::new(test) };
        let context = EvalContext { default_filter: &self.default_filter };
        if filter.has_group_matchers() {
            filter.matches_test_with_groups(&query, &context, &GroupOfTest(self.group(program, test)))
        } else {
            filter.matches_test(&query, &context)
        }
    }

    fn rules_for(&self, program: &Program, test: &str) -> Vec<&Rule> {
        self.rules.iter().filter(|(filter, _)| self.matches(filter, program, test)).map(|(_, rule)| rule).collect()
    }

    /// The name of a test's group. A test that no rule puts in a group is in nextest's global group.
    fn group(&self, program: &Program, test: &str) -> &str {
        let rules = self.rules_for(program, test);
        rules.into_iter().find_map(|rule| rule.test_group.as_deref()).unwrap_or(GLOBAL_TEST_GROUP)
    }

    fn scripts_for(&self, program: &Program, test: &str) -> Vec<&SetupScript> {
        let rules = self.rules_for(program, test);
        let names: Vec<&String> = rules.iter().flat_map(|rule| &rule.setup).flat_map(|setup| setup.names()).collect();
        self.scripts.iter().filter(|script| names.contains(&&script.name)).collect()
    }

    /// Whether nextest would run this test.
    pub fn selects(&self, program: &Program, test: &str) -> bool {
        self.matches(&self.default_filter, program, test)
            && (self.filtersets.is_empty() || self.filtersets.iter().any(|filter| self.matches(filter, program, test)))
    }

    /// Whether the configuration limits what may run beside this test. fitcheck then runs no other test beside it.
    pub fn must_run_alone(&self, program: &Program, test: &str) -> bool {
        let required = self.rules_for(program, test).into_iter().find_map(|rule| rule.threads_required.as_ref());
        self.is_serial
            || self.narrow_groups.contains(self.group(program, test))
            || required.is_some_and(|threads| threads.count() > 1)
    }

    /// Runs the setup scripts that these tests need and that have not run yet. Returns whether it ran any.
    pub fn run_setup_scripts(&self, tests: &[(&Program, &str)], scratch: &Utf8Path) -> Result<bool> {
        let needed = tests.iter().flat_map(|(program, test)| self.scripts_for(program, test));
        let due: BTreeSet<&String> = needed.filter(|script| !script.has_run()).map(|script| &script.name).collect();
        for script in self.scripts.iter().filter(|script| due.contains(&script.name)) {
            script.run(&self.common_variables, scratch)?;
        }
        Ok(!due.is_empty())
    }

    pub fn has_scripts(&self) -> bool {
        !self.scripts.is_empty()
    }

    /// Whether any setup script has run. If so, no verdict can be reused,
    /// because fitcheck does not see what a script reads.
    pub fn has_run_scripts(&self) -> bool {
        self.scripts.iter().any(SetupScript::has_run)
    }

    /// The variables that nextest would give to a test program.
    ///
    /// `test` is the one test that the program is to run, if there is just one. `slot` is the worker's number.
    pub fn variables(&self, program: &Program, test: Option<&str>, slot: usize) -> BTreeMap<String, String> {
        let mut variables = self.common_variables.clone();
        let mut set = |name: &str, value: &str| {
            variables.insert(name.to_owned(), value.to_owned());
        };
        for (name, path) in &program.invocation.env {
            if let Some(binary) = name.strip_prefix("CARGO_BIN_EXE_") {
                set(&format!("NEXTEST_BIN_EXE_{binary}"), path);
                set(&format!("NEXTEST_BIN_EXE_{}", binary.replace('-', "_")), path);
            }
        }
        let binary = self.binary(program).map_or("", |binary| binary.id.as_str());
        set("NEXTEST_BINARY_ID", binary);
        let Some(test) = test else { return variables };

        let group = self.group(program, test);
        let slot = slot.to_string();
        // A test of a narrow group runs alone, so it always has the group's first slot.
        let group_slot = if self.narrow_groups.contains(group) { "0" } else { &slot };
        set("NEXTEST_TEST_NAME", test);
        set("NEXTEST_ATTEMPT_ID", &format!("{}:{binary}${test}", self.common_variables["NEXTEST_RUN_ID"]));
        set("NEXTEST_TEST_GROUP", group);
        set("NEXTEST_TEST_GLOBAL_SLOT", &slot);
        set("NEXTEST_TEST_GROUP_SLOT", if group == GLOBAL_TEST_GROUP { "none" } else { group_slot });
        for exported in self.scripts_for(program, test).into_iter().filter_map(|script| script.exported.get()) {
            variables.extend(exported.clone());
        }
        variables
    }
}

/// The rules of the profiles that apply to this platform, by priority: all overrides first, and then the defaults.
fn rules_of(
    profiles: &[Profile],
    parser: &FiltersetParser,
    toolchain: &Toolchain,
) -> Result<Vec<(CompiledExpr, Rule)>> {
    let overrides = profiles.iter().flat_map(|profile| profile.overrides.iter().chain(&profile.scripts));
    let defaults = profiles.iter().map(|profile| &profile.defaults);
    let mut rules = Vec::new();
    for rule in overrides.chain(defaults) {
        if is_for_this_platform(rule, toolchain)? {
            rules.push((parser.parse_or_all(rule.filter.as_deref(), FiltersetKind::OverrideFilter)?, rule.clone()));
        }
    }
    Ok(rules)
}

fn is_for_this_platform(rule: &Rule, toolchain: &Toolchain) -> Result<bool> {
    let (host, target) = match &rule.platform {
        None => (None, None),
        Some(Platform::Target(target)) => (None, Some(target)),
        Some(Platform::Both { host, target }) => (host.as_ref(), target.as_ref()),
    };
    let matches = |actual: &str, wanted: Option<&String>| match wanted {
        Some(platform) => toolchain.is_platform(actual, platform),
        None => Ok(true),
    };
    Ok(matches(&toolchain.host, host)? && matches(&toolchain.targets[0], target)?)
}

/// The variables that nextest gives to every process. `root` is the root of the tests' copy of the workspace.
fn common_variables(profile: &str, jobs: usize, root: &Utf8Path) -> BTreeMap<String, String> {
    let variables = [
        ("NEXTEST", "1"),
        ("NEXTEST_RUN_ID", &run_id()),
        ("NEXTEST_PROFILE", profile),
        ("NEXTEST_EXECUTION_MODE", "process-per-test"),
        ("NEXTEST_TEST_THREADS", &jobs.to_string()),
        ("NEXTEST_WORKSPACE_ROOT", root.as_str()),
        ("NEXTEST_ATTEMPT", "1"),
        ("NEXTEST_TOTAL_ATTEMPTS", "1"),
        ("NEXTEST_STRESS_CURRENT", "none"),
        ("NEXTEST_STRESS_TOTAL", "none"),
    ];
    variables.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// An id for this run. Like nextest's own, it has the form of a random UUID.
fn run_id() -> String {
    let digits = |count| (0..count).map(|_| fastrand::digit(16)).collect::<String>();
    format!("{}-{}-4{}-8{}-{}", digits(8), digits(4), digits(3), digits(3), digits(12))
}
