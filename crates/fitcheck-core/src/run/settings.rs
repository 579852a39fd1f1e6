//! Settings from the code and from the environment, and their defaults.

use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;
use std::sync::OnceLock;
use std::time::Duration;

use crate::choice::EnumerationLimit;
use crate::package;

const PREFIX: &str = "FITCHECK_";
const NAMES: [&str; 13] = [
    "CASES",
    "SEED",
    "SECONDS",
    "SIZE",
    "DISCARD_RATIO",
    "SHRINKS",
    "TIMEOUT",
    "VERBOSE",
    "REPLAY",
    "FAILURES",
    "SAVE",
    "FOLDER",
    "TYCHE",
];

/// The settings that one source gives: either the code or the environment. `None` means that the source leaves a
/// setting unset.
#[derive(Clone, Copy, Debug, Default)]
pub struct PartialSettings {
    pub cases: Option<u64>,
    pub seed: Option<u64>,
    pub seconds: Option<f64>,
    pub size: Option<usize>,
    pub discard_ratio: Option<u64>,
    pub shrinks: Option<u64>,
    pub exhaustive: Option<EnumerationLimit>,
    pub verbose: Option<bool>,
    pub timeout: Option<f64>,
    pub isolate: bool,
    pub failures: Option<usize>,
    pub save: Option<bool>,
    pub folder: Option<&'static str>,
}

/// The final settings of a run, with the defaults filled in.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub cases: u64,
    pub seed: u64,
    /// The time budget of the whole run.
    pub time: Option<Duration>,
    pub size: usize,
    /// The run's few long collections get up to this many times `size`.
    pub long_factor: usize,
    pub discard_ratio: u64,
    /// The most runs of the property while shrinking. With `None`, only the shrinker's limits on work and time
    /// apply.
    pub shrinks: Option<u64>,
    pub exhaustive: Option<EnumerationLimit>,
    pub verbose: bool,
    /// The time limit for one case.
    pub timeout: Duration,
    pub isolate: bool,
    /// How many distinct failures the run seeks.
    pub failures: usize,
    pub save: bool,
    /// The folder of saved failures, relative to the package's.
    pub folder: &'static str,
}

/// Returns the value of the variable `FITCHECK_<name>`, or `None` if that is unset or empty.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(format!("{PREFIX}{name}"))?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

fn read<T: FromStr>(name: &str, expected: &str, is_valid: fn(&T) -> bool) -> Result<Option<T>, String> {
    let Some(text) = variable(name) else { return Ok(None) };
    let value = text.replace('_', "").parse().ok().filter(is_valid);
    value.map(Some).ok_or_else(|| format!("{PREFIX}{name} must be {expected}, but is {text:?}"))
}

fn read_flag(name: &str) -> Result<Option<bool>, String> {
    let text = read(name, "1 or 0", |text: &String| ["1", "0", "true", "false"].contains(&text.as_str()))?;
    Ok(text.map(|text| text == "1" || text == "true"))
}

/// Fails if a variable's name looks like a misspelt setting, such as `FITCHECK_CASE`.
///
/// Other variables that start with `FITCHECK_` are allowed, because they may be the user's own.
fn refuse_misspellings() -> Result<(), String> {
    for (name, _) in std::env::vars_os() {
        let Some(name) = name.to_str().and_then(|name| name.strip_prefix(PREFIX)) else { continue };
        let is_near = |known: &&&str| {
            name != **known && name.starts_with(&known[..4]) && (known.contains('_') || !name.contains('_'))
        };
        if let Some(meant) = NAMES.iter().find(is_near) {
            return Err(format!("{PREFIX}{name} is no setting; did you mean {PREFIX}{meant}?"));
        }
    }
    Ok(())
}

impl PartialSettings {
    pub fn of_environment() -> Result<Self, String> {
        refuse_misspellings()?;
        static FOLDER: OnceLock<Option<String>> = OnceLock::new();
        Ok(Self {
            cases: read("CASES", "a whole number above 0", |&cases| cases > 0)?,
            seed: read("SEED", "a whole number below 2^64", |_| true)?,
            seconds: read("SECONDS", "a number above 0", |&seconds| seconds > 0.0)?,
            size: read("SIZE", "a whole number", |_| true)?,
            discard_ratio: read("DISCARD_RATIO", "a whole number", |_| true)?,
            shrinks: read("SHRINKS", "a whole number", |_| true)?,
            exhaustive: None,
            timeout: read("TIMEOUT", "a number above 0", |&seconds| seconds > 0.0)?,
            isolate: false,
            verbose: read_flag("VERBOSE")?,
            failures: read("FAILURES", "a whole number above 0", |&failures| failures > 0)?,
            save: read_flag("SAVE")?,
            folder: FOLDER.get_or_init(|| variable("FOLDER")).as_deref(),
        })
    }

    /// Combines two sources of settings. Where both give a setting, `self` wins.
    pub fn or(self, other: Self) -> Self {
        Self {
            cases: self.cases.or(other.cases),
            seed: self.seed.or(other.seed),
            seconds: self.seconds.or(other.seconds),
            size: self.size.or(other.size),
            discard_ratio: self.discard_ratio.or(other.discard_ratio),
            shrinks: self.shrinks.or(other.shrinks),
            exhaustive: self.exhaustive.or(other.exhaustive),
            verbose: self.verbose.or(other.verbose),
            timeout: self.timeout.or(other.timeout),
            isolate: self.isolate || other.isolate,
            failures: self.failures.or(other.failures),
            save: self.save.or(other.save),
            folder: self.folder.or(other.folder),
        }
    }

    /// Fills in the defaults.
    ///
    /// Under `cargo fitcheck` a verdict must repeat, so the default seed is fixed and there is no time budget.
    pub fn with_defaults(self) -> Settings {
        let is_fixed = package::is_being_mutated();
        let seconds = self.seconds.or((self.cases.is_none() && self.exhaustive.is_none()).then_some(5.0));
        Settings {
            cases: self.cases.unwrap_or(1000),
            seed: self.seed.unwrap_or_else(|| if is_fixed { 1 } else { RandomState::new().hash_one(0) }),
            time: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).filter(|_| !is_fixed),
            size: self.size.unwrap_or(100).min(u32::MAX as usize),
            long_factor: if self.size.is_some() { 1 } else { 10 },
            discard_ratio: self.discard_ratio.unwrap_or(20),
            shrinks: self.shrinks,
            exhaustive: self.exhaustive,
            verbose: self.verbose.unwrap_or(false),
            timeout: Duration::from_secs_f64(self.timeout.unwrap_or(if self.isolate { 5.0 } else { 10.0 }).min(1e9)),
            isolate: self.isolate,
            failures: self.failures.filter(|_| !is_fixed).unwrap_or(1),
            save: self.save.unwrap_or(true),
            folder: self.folder.unwrap_or("fitcheck-failures"),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::Runner;

    #[test]
    fn a_timeout_depends_on_isolation_unless_it_is_given() {
        let (plain, isolated) = (Runner::new(), Runner::new().isolate());
        let runners = [plain, isolated, isolated.timeout(0.5), plain.timeout(f64::INFINITY)];
        assert_eq!(runners.map(|runner| runner.0.with_defaults().timeout.as_secs_f64()), [10.0, 5.0, 0.5, 1e9]);
        assert!(std::panic::catch_unwind(|| Runner::new().timeout(0)).is_err());
    }
}
