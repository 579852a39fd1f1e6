//! One run of `cargo test` with the shims in place.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use cargo_metadata::{Artifact, BuildScript, Message};

use super::shim::{self, Call, Flavour, SETTINGS_VARIABLE, Settings, Shim, Unit, kind, read_records};
use super::{Optimised, Program, ProgramKind, TestOptions, Toolchain};
use crate::files::{link_program, portable, remove_all};
use crate::sandbox::{End, Invocation, Job, Limits, Outcome, Rights, TEMPORARY_VARIABLES, Warden};
use crate::workspace::{CargoOptions, Contents, Layout, Mirror, Workspace, normalise};

/// Where rustc prints this, it would have given up, had we not capped its lints. A level that the user set prints another note.
const ENDLESS_CONSTANT: &str = "(long_running_const_eval)]` on by default";

/// What every build of one run has in common.
#[derive(Clone, Copy)]
pub struct Builder<'a> {
    pub workspace: &'a Workspace,
    pub layout: &'a Layout,
    pub toolchain: &'a Toolchain,
    pub cargo: &'a CargoOptions,
    pub tests: &'a TestOptions,
    /// Private, because records hold the environment.
    pub scratch: &'a Utf8Path,
}

/// A copy of the source, and the folders that its builds use.
pub(super) struct BuildArea<'a> {
    pub builder: Builder<'a>,
    pub source: Mirror,
    pub flavour: Flavour,
    /// Doctests are tried in edition 2024 first, for which rustdoc builds one program in place of one each.
    pub merges_doctests: bool,
    pub has_compile_fail: bool,
    pub optimised: Optimised,
    pub dependency_settings: BTreeSet<String>,
    pub limits: Limits,
    pub warden: Warden,
    /// What its builds have taken so far.
    pub cpu: Duration,
    dir: Utf8PathBuf,
    build_dir: Utf8PathBuf,
    pub records: Utf8PathBuf,
    overrides: BTreeMap<String, String>,
}

pub(super) struct Compiled {
    pub programs: Vec<Program>,
    /// One for each package with doctests.
    pub rustdocs: Vec<Call>,
    pub artifacts: Vec<Artifact>,
    pub scripts: Vec<BuildScript>,
}

pub(super) struct Rejected {
    pub errors: Vec<Diagnostic>,
    pub outcome: Outcome,
}

impl Rejected {
    /// Cargo found fault with its arguments or its configuration, and built nothing.
    pub fn is_refusal(&self) -> bool {
        !self.outcome.stdout.contains("build-finished") && !self.outcome.stderr.contains("error: failed to")
    }

    /// One line on the first error.
    pub fn summary(&self) -> String {
        let from_cargo = || self.outcome.stderr.lines().find_map(|line| line.strip_prefix("error: "));
        self.errors.first().map(|error| error.message.as_str()).or_else(from_cargo).unwrap_or("cargo failed").to_owned()
    }
}

impl<'a> BuildArea<'a> {
    pub fn open(builder: Builder<'a>, name: &str, flavour: Flavour, warden: Warden) -> Result<Self> {
        let Builder { workspace, layout, toolchain, scratch, .. } = builder;
        let dir = layout.work().join(name);
        let source = Mirror::new(workspace, &dir.join("source"), Contents::Links);
        source.prepare()?;
        let records = scratch.join(name);
        let runner = Shim::Runner.install(&records)?;
        ensure!(
            !runner.as_str().contains(char::is_whitespace),
            "cargo cannot start {runner}: set {} to a folder with no space in its path",
            TEMPORARY_VARIABLES[0]
        );
        // Cargo keeps what it builds through each wrapper apart, by the wrapper's path.
        let wrapper = Shim::Rustc.install(&dir.join(shim::probe_digest(env!("CARGO_PKG_VERSION"))))?;
        let build_dir =
            if workspace.has_fixed_output_names() { dir.join("target") } else { workspace.build_dir().to_owned() };
        let overrides = [
            ("RUSTC_WORKSPACE_WRAPPER", wrapper),
            ("RUSTDOC", Shim::Rustdoc.install(&records)?),
            // Our programs must not replace the user's, but their dependencies are the same.
            ("CARGO_TARGET_DIR", dir.join("target")),
            ("CARGO_BUILD_BUILD_DIR", build_dir.clone()),
            (SETTINGS_VARIABLE, records.join("settings")),
        ];
        let runner_variable =
            |triple: &String| format!("CARGO_TARGET_{}_RUNNER", triple.to_uppercase().replace(['-', '.'], "_"));
        let runners = toolchain.triples.iter().map(|triple| (runner_variable(triple), runner.to_string()));
        let overrides =
            overrides.into_iter().map(|(name, path)| (name.to_owned(), path.into())).chain(runners).collect();
        Ok(Self {
            builder,
            source,
            flavour,
            merges_doctests: true,
            has_compile_fail: false,
            optimised: Optimised::Nothing,
            dependency_settings: BTreeSet::new(),
            limits: Limits::default(),
            warden,
            cpu: Duration::ZERO,
            dir,
            build_dir,
            records,
            overrides,
        })
    }

    pub fn dir(&self) -> &Utf8Path {
        &self.dir
    }

    /// Runs a tool that will start shims.
    pub fn run(&mut self, mut invocation: Invocation, doctests: Option<Utf8PathBuf>) -> Result<Outcome> {
        let Builder { workspace, layout, toolchain, .. } = self.builder;
        let stop_at = (self.flavour == Flavour::Plain && doctests.is_none()).then(|| ENDLESS_CONSTANT.to_owned());
        let targets = workspace.members().iter().flat_map(|package| &package.targets);
        let settings = Settings {
            flavour: self.flavour,
            opt_level: self.optimised.level(),
            workspace_root: workspace.root().to_owned(),
            crate_roots: targets.map(|target| normalise(&target.src_path)).collect(),
            source_root: self.source.root().to_owned(),
            tree_root: layout.tree.root().to_owned(),
            outputs: [workspace.target_dir(), workspace.build_dir(), layout.work()].map(Utf8Path::to_owned).into(),
            target_tmp: layout.target_tmp(),
            wrapper: toolchain.workspace_wrapper.clone(),
            compiler_version: toolchain.version.clone(),
            inherited: shim::text_variables().chain(self.overrides.clone()).collect(),
            records: self.records.clone(),
            doctests,
        };
        fs::write(&self.overrides[SETTINGS_VARIABLE], serde_json::to_vec(&settings)?)?;
        invocation.env.extend(self.overrides.clone());
        let rights = Rights { alone: true, ..Rights::default() };
        self.warden.run(&Job { invocation, limits: self.limits, rights, stop_at, whole_output: true })
    }

    /// Makes cargo build the selected packages again, though their source is as it was.
    pub fn touch_roots(&self) -> Result<()> {
        let workspace = self.builder.workspace;
        let selected = workspace.members().iter().filter(|package| workspace.is_selected(package));
        for target in selected.flat_map(|package| &package.targets).filter(|target| !target.is_custom_build()) {
            self.source.touch(&normalise(&target.src_path))?;
        }
        Ok(())
    }

    pub fn compile(&mut self) -> Result<Result<Compiled, Rejected>> {
        [kind::TESTS, kind::RUSTDOCS].iter().try_for_each(|kind| remove_all(self.records.join(kind).as_ref()))?;
        let extra = ["--message-format=json-diagnostic-short", "--color=never", "--no-fail-fast"];
        let settings = self.dependency_settings.iter().map(String::as_str);
        let outcome =
            self.run(self.builder.cargo_test(&extra.into_iter().chain(settings).collect::<Vec<_>>())?, None)?;
        self.cpu += outcome.usage.cpu;
        let (mut errors, mut artifacts, mut scripts) = (Vec::new(), Vec::new(), Vec::new());
        for message in Message::parse_stream(outcome.stdout.as_bytes()) {
            match message? {
                Message::CompilerMessage(it) if it.message.level == DiagnosticLevel::Error => errors.push(it.message),
                Message::CompilerArtifact(artifact) => artifacts.push(artifact),
                Message::BuildScriptExecuted(script) => scripts.push(script),
                _ => {}
            }
        }
        if outcome.end != End::Exited(0) {
            return Ok(Err(Rejected { errors, outcome }));
        }
        self.show_binaries(&artifacts)?;
        let units = read_records::<Unit>(&self.records, kind::UNITS)?;
        let calls = read_records::<Call>(&self.records, kind::TESTS)?.into_values();
        let programs = calls.map(|call| self.program(call, &artifacts, &units)).collect::<Result<_>>()?;
        let rustdocs = read_records(&self.records, kind::RUSTDOCS)?.into_values();
        Ok(Ok(Compiled {
            programs,
            artifacts,
            scripts,
            rustdocs: rustdocs.filter(|_| !self.builder.tests.no_doc).collect(),
        }))
    }

    /// For tests that start `target/debug/name`.
    fn show_binaries(&self, artifacts: &[Artifact]) -> Result<()> {
        let ours = self.dir.join("target");
        for built in artifacts.iter().filter(|it| !it.profile.test).filter_map(|it| it.executable.as_ref()) {
            let Ok(relative) = built.strip_prefix(&ours) else { continue };
            let shown = self.builder.layout.tree.root().join("target").join(relative);
            fs::create_dir_all(shown.parent().unwrap_or(&shown))?;
            remove_all(shown.as_ref()).and_then(|()| link_program(built.as_ref(), shown.as_ref()))?;
        }
        Ok(())
    }

    fn program(&self, mut call: Call, artifacts: &[Artifact], units: &BTreeMap<String, Unit>) -> Result<Program> {
        let workspace = self.builder.workspace;
        let built = Utf8PathBuf::from(call.args.first().context("cargo named no test program")?);
        let artifact = artifacts.iter().find(|artifact| artifact.executable.as_ref() == Some(&built));
        let target = &artifact.with_context(|| format!("cargo ran {built}, which it did not build"))?.target;
        // Tests look for the package's binaries beside their own folder.
        if let Ok(relative) = built.strip_prefix(&self.build_dir)
            && !built.starts_with(&self.dir)
        {
            let placed = self.dir.join("target").join(relative);
            fs::create_dir_all(placed.parent().unwrap_or(&placed))?;
            remove_all(placed.as_ref())?;
            fs::hard_link(&built, &placed)
                .or_else(|_| fs::copy(&built, &placed).map(drop))
                .with_context(|| format!("could not copy {built}"))?;
            call.args[0] = placed.into();
        }
        let has_libtest = units.get(built.file_stem().unwrap_or_default()).is_some_and(|unit| unit.has_libtest);
        let file = normalise(&target.src_path);
        let file = file.strip_prefix(workspace.root()).unwrap_or(&file).to_owned();
        Ok(self.builder.program(call, file, if has_libtest { ProgramKind::Libtest } else { ProgramKind::Custom }))
    }
}

impl Builder<'_> {
    pub(super) fn cargo_test(&self, extra: &[&str]) -> Result<Invocation> {
        let own = ["test"].iter().chain(extra).map(|&arg| arg.to_owned());
        Ok(Invocation {
            program: self.toolchain.cargo.clone(),
            args: own.chain(self.cargo.arguments()).chain(self.tests.target_arguments()).collect(),
            dir: std::env::current_dir()?,
            ..Invocation::default()
        })
    }

    pub(super) fn program(&self, call: Call, file: Utf8PathBuf, kind: ProgramKind) -> Program {
        let package = call.env.get("CARGO_PKG_NAME").cloned().or_else(|| std::env::var("CARGO_PKG_NAME").ok());
        let mut words = self.toolchain.runner.iter().cloned().chain(call.args);
        let program = words.next().unwrap_or_default();
        let invocation =
            Invocation { program, args: words.collect(), dir: call.dir.into(), env: call.env, ..Invocation::default() };
        Program {
            package: package.unwrap_or_default(),
            file: portable(&file),
            kind,
            invocation,
            runner_words: self.toolchain.runner.len(),
        }
    }
}
