//! The commands that run the user's own `cargo test` in the test tree, with no shortcut.
//!
//! As in every other build of a mutant, lints only warn.

use anyhow::Result;
use camino::Utf8PathBuf;
use fitcheck_sandbox::{Invocation, Limits, Outcome, ProcessEnd};

use super::cargo::Messages;
use super::shim::{Shim, WRAPPER_VARIABLE};
use super::{BuildOutput, Builder};
use crate::project::{CargoOptions, valued_flags};

pub struct PlainCargo<'a> {
    builder: Builder<'a>,
    /// This folder is kept between runs, so that the dependencies are built only once.
    pub target_dir: Utf8PathBuf,
    wrapper: Utf8PathBuf,
}

pub enum PlainBuild {
    Built(BuildOutput),
    /// With the compiler's message.
    Failed(String),
}

impl<'a> PlainCargo<'a> {
    pub fn new(builder: Builder<'a>) -> Result<Self> {
        let target_dir = builder.layout.work().join("plain");
        Ok(Self { builder, wrapper: Shim::Lenient.install(&target_dir)?, target_dir })
    }

    /// The command that builds every test program except the doctests, and runs nothing.
    pub fn build(&self) -> Result<Invocation> {
        let mut invocation =
            self.cargo(&["test", "--no-run", "--message-format=json-diagnostic-short"], &self.options())?;
        // Cargo refuses this together with `--no-run`.
        invocation.args.retain(|arg| arg != "--doc");
        Ok(invocation)
    }

    /// The limits for a mutant's build, given the outcome of a build without any mutant.
    pub fn build_limits(unmutated: &Outcome) -> Limits {
        super::own::limits_after(unmutated.usage.cpu)
    }

    pub fn read_build(&self, outcome: &Outcome) -> Result<PlainBuild> {
        let Messages { errors, artifacts, .. } = Messages::parse(&outcome.stdout)?;
        let errors: Vec<_> = errors.iter().filter(|error| !error.spans.is_empty()).collect();
        Ok(if outcome.end == ProcessEnd::Exited(0) {
            PlainBuild::Built(BuildOutput::of(&artifacts, &self.target_dir))
        } else {
            let from_cargo = || outcome.stderr.lines().find_map(|line| line.strip_prefix("error: "));
            let words = errors.first().map(|error| error.message.as_str()).or_else(from_cargo);
            PlainBuild::Failed(words.unwrap_or("its build does not end within the limits").to_owned())
        })
    }

    /// The command that runs all the tests except those with the `skipped` names.
    pub fn test(&self, skipped: &[&str]) -> Result<Invocation> {
        let tests = self.builder.tests;
        let mut options = self.options();
        let mut invocation = if tests.uses_nextest() {
            let cargo_profile = options.profile.take();
            let mut invocation = self.cargo(&["nextest", "run"], &options)?;
            invocation.args.extend(valued_flags("cargo-profile", cargo_profile.as_slice()));
            invocation.args.extend(valued_flags("profile", tests.nextest_profile.as_slice()));
            invocation.args.extend(valued_flags("filterset", &tests.filterset));
            invocation
        } else {
            self.cargo(&["test"], &options)?
        };
        if !tests.has_doctests() && tests.target_arguments().is_empty() {
            invocation.args.push("--tests".to_owned());
        }
        invocation.args.push("--".to_owned());
        invocation.args.extend(tests.test_args.iter().cloned());
        // Rustdoc splits its arguments at spaces. The last word of a doctest's name is its line's number.
        let last_words: Vec<&str> = skipped.iter().filter_map(|name| name.rsplit(' ').next()).collect();
        if !skipped.is_empty() && last_words == skipped && tests.selecting_arguments().is_empty() {
            invocation.args.push("--exact".to_owned());
        }
        invocation.args.extend(last_words.into_iter().flat_map(|name| ["--skip", name]).map(str::to_owned));
        Ok(invocation)
    }

    fn options(&self) -> CargoOptions {
        let Builder { cargo, layout, .. } = self.builder;
        CargoOptions {
            manifest_path: cargo.manifest_path.as_ref().map(|path| layout.tree.locate(path)),
            ..cargo.clone()
        }
    }

    fn cargo(&self, command: &[&str], options: &CargoOptions) -> Result<Invocation> {
        let Builder { workspace, layout, toolchain, tests, .. } = self.builder;
        let mut args: Vec<String> = command.iter().map(|&word| word.to_owned()).collect();
        args.extend(options.test_arguments().into_iter().chain(tests.target_arguments()));
        args.push(format!("--target-dir={}", self.target_dir));
        if toolchain.has_build_dir && !self.target_dir.as_str().contains(['{', '}'])
            || workspace.build_dir() != workspace.target_dir()
        {
            args.push(format!("--config=build.build-dir={}", toml::Value::from(self.target_dir.as_str())));
        }
        args.push(format!("--config=build.rustc-workspace-wrapper={}", toml::Value::from(self.wrapper.as_str())));
        let here = Utf8PathBuf::try_from(std::env::current_dir()?)?;
        Ok(Invocation {
            program: toolchain.cargo.clone(),
            args,
            dir: layout.tree.locate(&here).into(),
            env: toolchain
                .workspace_wrapper
                .iter()
                .map(|wrapper| (WRAPPER_VARIABLE.to_owned(), wrapper.clone()))
                .collect(),
            unset: vec!["RUSTC_WORKSPACE_WRAPPER".to_owned()],
            can_fork: false,
        })
    }
}
