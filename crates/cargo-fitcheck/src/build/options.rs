//! The user's choice of tests.

use fitcheck_source::error::UsageError;

use crate::project::{switched_flags, valued_flags};

/// The test harness's options that take a value as the next argument.
const OPTIONS_WITH_VALUE: [&str; 7] =
    ["--skip", "--test-threads", "--color", "--format", "--logfile", "--shuffle-seed", "-Z"];
/// The test harness's options that choose which tests run.
const SELECTING_OPTIONS: [&str; 4] = ["--skip", "--exact", "--ignored", "--include-ignored"];

/// The flags that conflict with `--doc`.
const ALL_BUT_DOCTESTS: [&str; 11] =
    ["lib", "bin", "bins", "test", "tests", "example", "examples", "bench", "benches", "all_targets", "no_doc"];

/// Which tests count. A flag that `cargo test` also has means the same here as it does there.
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
    /// Run the tests as nextest would, with this nextest profile
    #[arg(short = 'P', long, value_name = "NAME", global = true)]
    pub nextest_profile: Option<String>,
    /// Run the tests as nextest would, but only those that match this filterset
    #[arg(short = 'E', long, value_name = "EXPR", global = true)]
    pub filterset: Vec<String>,
    /// Arguments for the test programs, such as a filter on names
    #[arg(last = true, value_name = "TEST ARGS")]
    pub test_args: Vec<String>,
}

impl TestOptions {
    /// Refuses arguments with which no test would run. Unknown arguments are left for the test programs to refuse.
    pub fn check(&self) -> Result<(), UsageError> {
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
        let runs_no_test = |argument: &&String| ["--list", "--help", "-h", "--bench"].contains(&argument.as_str());
        if let Some(flag) = self.test_args.iter().find(runs_no_test) {
            return Err(UsageError(format!("with `-- {flag}` no test would run")));
        }
        if let Some(flag) = self.test_args.last()
            && OPTIONS_WITH_VALUE.contains(&flag.as_str())
        {
            return Err(UsageError(format!("`-- {flag}` needs a value")));
        }
        Ok(())
    }

    pub fn uses_nextest(&self) -> bool {
        self.nextest || self.nextest_profile.is_some() || !self.filterset.is_empty()
    }

    /// Whether a flag or an argument may leave tests out.
    pub fn is_narrowing(&self) -> bool {
        self.no_doc || !self.target_arguments().is_empty() || !self.selecting_arguments().is_empty()
    }

    pub fn runs_benchmarks(&self) -> bool {
        self.benches || self.all_targets || !self.bench.is_empty()
    }

    /// Whether doctests may run at all. Nextest runs none.
    pub(super) fn has_doctests(&self) -> bool {
        !self.no_doc && !self.uses_nextest()
    }

    pub(super) fn runs_ignored(&self) -> bool {
        self.test_args.iter().any(|argument| argument == "--ignored" || argument == "--include-ignored")
    }

    /// The arguments for `cargo test` that choose targets, such as `--lib`.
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

    /// Whether the user names a doctest exactly, as in `-- --exact "src/lib.rs - f (line 3)"`.
    ///
    /// Rustdoc cannot apply that filter, because it splits its arguments at spaces, and every doctest's name has
    /// spaces. So rustdoc then gets no filter on names, and [`Self::may_select_doctest`] applies the filter afterwards.
    fn names_a_doctest_exactly(&self) -> bool {
        self.test_args.iter().any(|argument| argument == "--exact")
            && self.test_args.iter().any(|argument| argument.contains(" - "))
    }

    /// The test arguments with which rustdoc chooses its doctests.
    pub(super) fn doctest_arguments(&self) -> Vec<String> {
        let mut arguments = self.selecting_arguments();
        if self.names_a_doctest_exactly() {
            // Only `--ignored` and `--include-ignored` stay.
            arguments.retain(|argument| argument.ends_with("-ignored"));
        }
        arguments
    }

    /// Whether a doctest that rustdoc has built also passes the exact filters that rustdoc could not apply.
    pub(super) fn may_select_doctest(&self, name: &str) -> bool {
        if !self.names_a_doctest_exactly() {
            return true;
        }
        let mut wanted = Vec::new();
        let mut skipped = Vec::new();
        let mut arguments = self.selecting_arguments().into_iter();
        while let Some(argument) = arguments.next() {
            if let Some(value) = argument.strip_prefix("--skip=") {
                skipped.push(value.to_owned());
            } else if argument == "--skip" {
                skipped.extend(arguments.next());
            } else if !argument.starts_with('-') {
                wanted.push(argument);
            }
        }
        let is_among = |names: &[String]| names.iter().any(|other| other == name);
        (wanted.is_empty() || is_among(&wanted)) && !is_among(&skipped)
    }

    /// The test arguments to pass along with `--list`. They leave out the options that would change the list's format.
    pub fn listing_arguments(&self) -> Vec<String> {
        self.arguments_named(|name| !["-q", "--quiet", "--format"].contains(&name))
    }

    /// The test arguments that choose tests. The other arguments only change the output, the order or the threads.
    pub fn selecting_arguments(&self) -> Vec<String> {
        self.arguments_named(|name| !name.starts_with('-') || SELECTING_OPTIONS.contains(&name))
    }

    /// The test arguments whose names pass `is_kept`. An option that takes a value is kept or dropped with its value.
    fn arguments_named(&self, is_kept: impl Fn(&str) -> bool) -> Vec<String> {
        let mut kept = Vec::new();
        let mut arguments = self.test_args.iter();
        while let Some(argument) = arguments.next() {
            let value = if OPTIONS_WITH_VALUE.contains(&argument.as_str()) { arguments.next() } else { None };
            let name = argument.split('=').next().unwrap_or_default();
            if is_kept(name) {
                kept.push(argument.clone());
                kept.extend(value.cloned());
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
