//! The user's choice of tests.

use fitcheck_source::error::UsageError;

use crate::project::{switched_flags, valued_flags};

/// The test harness's options that take a value as the next argument.
const VALUED: [&str; 7] = ["--skip", "--test-threads", "--color", "--format", "--logfile", "--shuffle-seed", "-Z"];
const SELECTING: [&str; 4] = ["--skip", "--exact", "--ignored", "--include-ignored"];

/// The flags that `--doc` cannot go with.
const ALL_BUT_DOCTESTS: [&str; 11] =
    ["lib", "bin", "bins", "test", "tests", "example", "examples", "bench", "benches", "all_targets", "no_doc"];

/// Which tests count. The flags mean what they mean to `cargo test`.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Tests to run")]
pub struct TestOptions {
    /// Only the library's unit tests
    #[arg(long, global = true)]
    lib: bool,
    /// Only the unit tests of this binary
    #[arg(long, value_name = "NAME", global = true)]
    bin: Vec<String>,
    /// Only the unit tests of the binaries
    #[arg(long, global = true)]
    bins: bool,
    /// Only this integration test
    #[arg(long, value_name = "NAME", global = true)]
    test: Vec<String>,
    /// Only the unit tests and the integration tests
    #[arg(long, global = true)]
    tests: bool,
    /// Only the tests in this example
    #[arg(long, value_name = "NAME", global = true)]
    example: Vec<String>,
    /// Only the tests in the examples
    #[arg(long, global = true)]
    examples: bool,
    /// Only this benchmark, as a test
    #[arg(long, value_name = "NAME", global = true)]
    bench: Vec<String>,
    /// Only the benchmarks, as tests
    #[arg(long, global = true)]
    benches: bool,
    /// Every target, but no doctests
    #[arg(long, global = true)]
    all_targets: bool,
    /// Only the doctests
    #[arg(long, conflicts_with_all = ALL_BUT_DOCTESTS, global = true)]
    doc: bool,
    /// Leave out the doctests
    #[arg(long, global = true)]
    no_doc: bool,
    /// Go on without the tests that fail without any mutant
    #[arg(long, global = true)]
    pub skip_failing: bool,
    /// Run the tests as nextest would, following .config/nextest.toml
    #[arg(long, global = true)]
    nextest: bool,
    /// The same, with this profile of nextest's
    #[arg(short = 'P', long, value_name = "NAME", global = true)]
    pub nextest_profile: Option<String>,
    /// The same, with only the tests that match this filterset
    #[arg(short = 'E', long, value_name = "EXPR", global = true)]
    pub filterset: Vec<String>,
    /// Arguments for the test programs, such as a filter on names
    #[arg(last = true, value_name = "TEST ARGS")]
    pub test_args: Vec<String>,
}

impl TestOptions {
    /// Refuses arguments with which no test would run. The tests themselves refuse unknown ones.
    pub fn check(&self) -> Result<(), UsageError> {
        let shows_only =
            self.test_args.iter().find(|argument| ["--list", "--help", "-h", "--bench"].contains(&argument.as_str()));
        if let [dashes, flag, ..] = &self.test_args[..]
            && dashes == "--"
            && flag.starts_with('-')
        {
            return Err(UsageError(format!(
                "after `-- --`, the tests would take `{flag}` as a name; pass `--` only once"
            )));
        }
        if self.doc && self.uses_nextest() {
            return Err(UsageError("nextest runs no doctests, so `--doc` cannot go with it".to_owned()));
        }
        match (shows_only, self.test_args.last()) {
            (Some(flag), _) => Err(UsageError(format!("with `-- {flag}` no test would run"))),
            (_, Some(flag)) if VALUED.contains(&flag.as_str()) => Err(UsageError(format!("`-- {flag}` needs a value"))),
            _ => Ok(()),
        }
    }

    pub fn uses_nextest(&self) -> bool {
        self.nextest || self.nextest_profile.is_some() || !self.filterset.is_empty()
    }

    /// Whether a flag or an argument may leave tests out.
    pub fn is_narrowing(&self) -> bool {
        self.no_doc || !self.target_arguments().is_empty() || !self.selecting_arguments().is_empty()
    }

    /// Nextest runs no doctests.
    pub(super) fn has_doctests(&self) -> bool {
        !self.no_doc && !self.uses_nextest()
    }

    pub(super) fn runs_ignored(&self) -> bool {
        self.test_args.iter().any(|argument| argument == "--ignored" || argument == "--include-ignored")
    }

    pub(super) fn target_arguments(&self) -> Vec<String> {
        let switches = [
            ("lib", self.lib),
            ("bins", self.bins),
            ("tests", self.tests),
            ("examples", self.examples),
            ("benches", self.benches),
            ("all-targets", self.all_targets),
            ("doc", self.doc),
        ];
        let named = [("bin", &self.bin), ("test", &self.test), ("example", &self.example), ("bench", &self.bench)];
        [switched_flags(&switches), named.map(|(flag, names)| valued_flags(flag, names)).concat()].concat()
    }

    /// Rustdoc splits its arguments at spaces, which every doctest's name has. So where one is named
    /// exactly, rustdoc gets no filter, and [`Self::may_select_doctest`] applies it.
    fn names_doctests(&self) -> bool {
        self.test_args.iter().any(|argument| argument == "--exact")
            && self.test_args.iter().any(|argument| argument.contains(" - "))
    }

    pub(super) fn doctest_arguments(&self) -> Vec<String> {
        self.selecting_arguments()
            .into_iter()
            .filter(|argument| !self.names_doctests() || argument.ends_with("-ignored"))
            .collect()
    }

    pub(super) fn may_select_doctest(&self, name: &str) -> bool {
        let (mut wanted, mut skipped) = (Vec::new(), Vec::new());
        let mut arguments = self.selecting_arguments().into_iter();
        while let Some(argument) = arguments.next() {
            match argument.strip_prefix("--skip") {
                Some(value) => skipped.extend(value.strip_prefix('=').map(str::to_owned).or_else(|| arguments.next())),
                None => wanted.extend((!argument.starts_with('-')).then_some(argument)),
            }
        }
        let is_among = |names: &[String]| names.iter().any(|other| other == name);
        !self.names_doctests() || (wanted.is_empty() || is_among(&wanted)) && !is_among(&skipped)
    }

    /// The test arguments with which a program lists its tests in the usual form.
    pub fn listing_arguments(&self) -> Vec<String> {
        self.arguments_named(|name| !["-q", "--quiet", "--format"].contains(&name))
    }

    /// The test arguments that choose tests. The rest only change how tests are shown or spread.
    pub fn selecting_arguments(&self) -> Vec<String> {
        self.arguments_named(|name| !name.starts_with('-') || SELECTING.contains(&name))
    }

    /// Each comes with its value, if it takes one.
    fn arguments_named(&self, is_kept: impl Fn(&str) -> bool) -> Vec<String> {
        let mut kept = Vec::new();
        let mut arguments = self.test_args.iter();
        while let Some(argument) = arguments.next() {
            let value = VALUED.contains(&argument.as_str()).then(|| arguments.next()).flatten();
            let name = argument.split('=').next().unwrap_or_default();
            if is_kept(name) {
                kept.extend([argument].into_iter().chain(value).cloned());
            }
        }
        kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_arguments_that_choose_tests_are_kept() {
        let given = ["--test-threads", "4", "parse", "--skip", "slow", "--nocapture", "--ignored", "--format=terse"];
        let options = TestOptions { test_args: given.map(String::from).into(), ..TestOptions::default() };
        assert_eq!(options.selecting_arguments(), ["parse", "--skip", "slow", "--ignored"]);
    }
}
