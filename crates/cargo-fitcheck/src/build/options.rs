//! The user's choice of tests.

use crate::error::Usage;

/// The test harness's options that take a value as the next argument.
const VALUED: [&str; 7] = ["--skip", "--test-threads", "--color", "--format", "--logfile", "--shuffle-seed", "-Z"];
const SELECTING: [&str; 4] = ["--skip", "--exact", "--ignored", "--include-ignored"];

/// Which tests count. The flags mean what they mean to `cargo test`.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Tests to run")]
pub struct TestOptions {
    /// Only the library's unit tests
    #[arg(long, global = true)]
    pub lib: bool,
    /// Only the unit tests of the binaries
    #[arg(long, global = true)]
    pub bins: bool,
    /// Only this integration test
    #[arg(long, value_name = "NAME", global = true)]
    pub test: Vec<String>,
    /// Only the doctests
    #[arg(long, conflicts_with_all = ["lib", "bins", "test", "no_doc"], global = true)]
    pub doc: bool,
    /// Leave out the doctests
    #[arg(long, global = true)]
    pub no_doc: bool,
    /// Arguments for the test programs, such as a filter on names
    #[arg(last = true, value_name = "TEST ARGS")]
    pub test_args: Vec<String>,
}

impl TestOptions {
    /// Refuses arguments with which no test would run. The tests themselves refuse unknown ones.
    pub fn check(&self) -> Result<(), Usage> {
        let shows_only =
            self.test_args.iter().find(|argument| ["--list", "--help", "-h", "--bench"].contains(&argument.as_str()));
        match (shows_only, self.test_args.last()) {
            (Some(flag), _) => Err(Usage(format!("with `-- {flag}` no test would run"))),
            (_, Some(flag)) if VALUED.contains(&flag.as_str()) => Err(Usage(format!("`-- {flag}` needs a value"))),
            _ => Ok(()),
        }
    }

    pub(super) fn target_arguments(&self) -> Vec<String> {
        let switches = [("--lib", self.lib), ("--bins", self.bins), ("--doc", self.doc)];
        let switches = switches.into_iter().filter(|&(_, on)| on).map(|(flag, _)| flag.to_owned());
        switches.chain(self.test.iter().map(|name| format!("--test={name}"))).collect()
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

    /// The test arguments that choose tests. The rest only change how tests are shown or spread.
    pub fn selecting_arguments(&self) -> Vec<String> {
        let mut kept = Vec::new();
        let mut arguments = self.test_args.iter();
        while let Some(argument) = arguments.next() {
            let value = VALUED.contains(&argument.as_str()).then(|| arguments.next()).flatten();
            let name = argument.split('=').next().unwrap_or_default();
            if !name.starts_with('-') || SELECTING.contains(&name) {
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
