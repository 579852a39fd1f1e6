//! The parts of `.config/nextest.toml` that decide which tests run, and under what conditions.

use std::collections::BTreeMap;

use anyhow::Result;
use fitcheck_source::error::bail_usage;
use serde::Deserialize;
use toml::{Table, Value};

pub const DEFAULT_PROFILE: &str = "default";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct NextestConfig {
    profile: BTreeMap<String, Profile>,
    pub test_groups: BTreeMap<String, TestGroup>,
    scripts: Scripts,
    /// The setup scripts under `[script.NAME]`, where older versions of nextest have them.
    script: Table,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scripts {
    setup: Table,
}

/// A test group: a set of tests of which only so many may run at once.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct TestGroup {
    pub max_threads: Threads,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Profile {
    inherits: Option<String>,
    pub test_threads: Option<Threads>,
    pub overrides: Vec<Rule>,
    /// The rules that say which tests need which setup scripts.
    pub scripts: Vec<Rule>,
    /// The profile's own settings. They hold for each test unless an override says otherwise.
    #[serde(flatten)]
    pub defaults: Rule,
}

/// Settings for the tests that match `filter`, on the platforms that match `platform`. A missing key matches all.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Rule {
    pub filter: Option<String>,
    pub platform: Option<Platform>,
    pub default_filter: Option<String>,
    pub test_group: Option<String>,
    pub threads_required: Option<Threads>,
    /// The names of the setup scripts that the tests need.
    pub setup: Option<Words>,
    run_wrapper: Option<Value>,
    list_wrapper: Option<Value>,
    run_extra_args: Option<Value>,
}

/// The platforms to which a rule applies. Each is a triple or an expression such as `cfg(unix)`.
#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Platform {
    Target(String),
    Both { host: Option<String>, target: Option<String> },
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Threads {
    /// A number of threads. A negative number is taken from the number of cores: `-1` means all cores but one.
    Number(isize),
    /// A name such as `num-cpus`, which stands for the number of cores.
    All(#[expect(dead_code, reason = "each name means all cores")] String),
}

/// A value that may be written as one string or as a list of strings.
#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Words {
    One(String),
    Many(Vec<String>),
}

/// The table that defines one setup script.
#[derive(Deserialize)]
pub struct ScriptDefinition {
    pub command: ScriptCommand,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "kebab-case")]
pub enum ScriptCommand {
    Plain(Words),
    Detailed {
        command_line: Words,
        relative_to: Option<String>,
        #[serde(default)]
        env: BTreeMap<String, String>,
    },
}

impl NextestConfig {
    /// The profile of this name, followed by each profile that it inherits from. The default profile comes last.
    ///
    /// As in nextest, a default filter, overrides and scripts are inherited only from the default profile.
    pub fn profiles<'a>(&'a self, mut name: &'a str) -> Result<Vec<Profile>> {
        let mut chain: Vec<Profile> = Vec::new();
        while name != DEFAULT_PROFILE {
            let Some(profile) = self.profile.get(name) else { bail_usage!("nextest has no profile `{name}`") };
            if chain.len() == self.profile.len() {
                bail_usage!("nextest's profile `{name}` inherits from itself");
            }
            chain.push(profile.clone());
            name = profile.inherits.as_deref().unwrap_or(DEFAULT_PROFILE);
        }
        for parent in chain.iter_mut().skip(1) {
            parent.defaults.default_filter = None;
            parent.overrides.clear();
            parent.scripts.clear();
        }
        chain.extend(self.profile.get(DEFAULT_PROFILE).cloned());
        Ok(chain)
    }

    /// The setup scripts with their names, in the order in which nextest would run them.
    pub fn setup_scripts(&self) -> Result<Vec<(String, ScriptDefinition)>> {
        let read = |(name, table): (&String, &Value)| match table.clone().try_into() {
            Ok(script) => Ok((name.clone(), script)),
            Err(error) => bail_usage!("could not read nextest's setup script `{name}`: {error}"),
        };
        self.scripts.setup.iter().chain(&self.script).map(read).collect()
    }
}

impl Rule {
    /// The keys of this rule that fitcheck ignores, although they could change a test's result.
    pub fn unfollowed_keys(&self) -> impl Iterator<Item = &'static str> {
        let keys = [
            ("run-wrapper", &self.run_wrapper),
            ("list-wrapper", &self.list_wrapper),
            ("run-extra-args", &self.run_extra_args),
        ];
        keys.into_iter().filter(|(_, value)| value.is_some()).map(|(key, _)| key)
    }
}

impl Threads {
    pub fn count(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        match *self {
            Self::Number(number @ 1..) => number.unsigned_abs(),
            Self::Number(fewer) => cores.saturating_add_signed(fewer).max(1),
            Self::All(_) => cores,
        }
    }
}

impl Words {
    pub fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Many(names) => names,
        }
    }
}
