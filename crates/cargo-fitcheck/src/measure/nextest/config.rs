//! The parts of `.config/nextest.toml` that decide which tests run, and in what surroundings.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::Utf8Path;
use fitcheck_source::error::{UsageError, bail_usage};
use serde::Deserialize;
use toml::{Table, Value};

pub const DEFAULT_PROFILE: &str = "default";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Config {
    profile: BTreeMap<String, Profile>,
    pub test_groups: BTreeMap<String, Group>,
    scripts: Scripts,
    /// Where older versions of nextest have the setup scripts.
    script: Table,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scripts {
    setup: Table,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Group {
    pub max_threads: Threads,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Profile {
    inherits: Option<String>,
    pub test_threads: Option<Threads>,
    pub overrides: Vec<Rule>,
    pub scripts: Vec<Rule>,
    /// What holds for the tests that no override names.
    #[serde(flatten)]
    pub own: Rule,
}

/// Settings for the tests that match a filterset, on a platform.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Rule {
    pub filter: Option<String>,
    pub platform: Option<Platform>,
    pub default_filter: Option<String>,
    pub test_group: Option<String>,
    pub threads_required: Option<Threads>,
    pub setup: Option<Words>,
    run_wrapper: Option<Value>,
    list_wrapper: Option<Value>,
    run_extra_args: Option<Value>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Platform {
    Target(String),
    Both { host: Option<String>, target: Option<String> },
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Threads {
    /// A negative number counts down from the number of cores.
    Number(isize),
    /// Such as `num-cpus`.
    All(#[expect(dead_code, reason = "each name means all cores")] String),
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Words {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
pub struct Script {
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

impl Config {
    /// A workspace without the file has nextest's defaults.
    pub fn read(path: &Utf8Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self::default());
        }
        let read = || anyhow::Ok(toml::from_str(&std::fs::read_to_string(path)?)?);
        Ok(read().map_err(|error| UsageError(format!("could not read {path}: {error}")))?)
    }

    /// The profile of this name, and then those that it inherits from.
    ///
    /// As in nextest, only the default profile hands down its default filter, its overrides and its scripts.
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
            parent.own.default_filter = None;
            parent.overrides.clear();
            parent.scripts.clear();
        }
        chain.extend(self.profile.get(DEFAULT_PROFILE).cloned());
        Ok(chain)
    }

    /// With their names, in the order in which they run.
    pub fn setup_scripts(&self) -> Result<Vec<(String, Script)>> {
        let read = |(name, table): (&String, &Value)| match table.clone().try_into() {
            Ok(script) => Ok((name.clone(), script)),
            Err(error) => bail_usage!("could not read nextest's setup script `{name}`: {error}"),
        };
        self.scripts.setup.iter().chain(&self.script).map(read).collect()
    }
}

impl Rule {
    /// Its keys that could change a test's result, and that we do not follow.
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
