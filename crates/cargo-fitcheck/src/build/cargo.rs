//! One run of `cargo test` with the shims in place.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use cargo_metadata::{Artifact, BuildScript, Message};
use fitcheck_sandbox::files::{portable, remove_all};
use fitcheck_sandbox::{Invocation, Job, Limits, Outcome, Precedent, ProcessEnd, Rights, Supervisor};
use fitcheck_source::sources::normalise;

use super::editions::SensitiveDoctests;
use super::redirect::Redirection;
use super::shim::{self, Flavour, SETTINGS_VARIABLE, Settings, ToolCall, Unit, kind, read_records, rebuild_variable};
use super::units::UnitRecords;
use super::{BuildOutput, Optimised, Program, ProgramKind, TestOptions, Toolchain};
use crate::project::{CargoOptions, Contents, Layout, Workspace, WorkspaceCopy};

/// Rustc prints this when a constant runs for too long. It would normally give up there, but the shim has turned lints
/// into warnings. If the user has set a level for this lint, rustc prints another note.
const ENDLESS_CONSTANT: &str = "(long_running_const_eval)]` on by default";

/// What every build of one run has in common.
#[derive(Clone, Copy)]
pub struct Builder<'a> {
    pub workspace: &'a Workspace,
    pub layout: &'a Layout,
    pub toolchain: &'a Toolchain,
    pub cargo: &'a CargoOptions,
    pub tests: &'a TestOptions,
    /// A folder for this run alone. It is private, because the shims' records hold the environment.
    pub scratch: &'a Utf8Path,
    /// The system can show which files a process reads.
    pub sees_reads: bool,
    /// Nothing that an earlier run has learned about the build is used.
    pub is_fresh: bool,
}

/// A copy of the source, and the folders that its builds use.
pub(super) struct BuildArea<'a> {
    pub builder: Builder<'a>,
    pub source: WorkspaceCopy,
    pub flavour: Flavour,
    /// Doctests are built as edition 2024, for which rustdoc makes one program of them all. That is much faster.
    pub merges_doctests: bool,
    /// The doctests that could tell the editions apart, and so keep their own.
    pub sensitive_doctests: SensitiveDoctests,
    pub has_compile_fail: bool,
    /// The names of the doctests that are known not to build, and are left out.
    pub excused_doctests: BTreeSet<String>,
    pub optimised: Optimised,
    /// The programs take no shortcut that a test could notice. See [`Program::is_faithful`].
    pub is_faithful: bool,
    /// The source has nothing woven into it, to show whether a failure is the weaving's fault.
    pub is_unwoven: bool,
    /// Only a woven build has these.
    pub units: Option<UnitRecords>,
    pub dependency_settings: BTreeSet<String>,
    pub limits: Limits,
    pub supervisor: Supervisor,
    /// The CPU time that the builds here have taken so far.
    pub cpu: Duration,
    /// The files of the last build.
    pub output: Arc<BuildOutput>,
    dir: Utf8PathBuf,
    pub records: Utf8PathBuf,
    pub redirection: Redirection,
}

pub(super) enum Compilation {
    Compiled(Compiled),
    Rejected(Box<Rejected>),
}

pub(super) struct Compiled {
    /// The test programs, except the doctests.
    pub programs: Vec<Program>,
    /// The call of rustdoc for each package that has doctests.
    pub rustdocs: Vec<ToolCall>,
    pub artifacts: Vec<Artifact>,
    pub scripts: Vec<BuildScript>,
}

pub(super) struct Rejected {
    pub errors: Vec<Diagnostic>,
    /// The first file of each crate that has errors.
    pub failed_crates: BTreeSet<Utf8PathBuf>,
    /// The crates that were built in spite of the errors.
    pub artifacts: Vec<Artifact>,
    pub outcome: Outcome,
}

/// The messages that cargo printed as JSON.
#[derive(Default)]
pub(super) struct Messages {
    pub errors: Vec<Diagnostic>,
    pub failed_crates: BTreeSet<Utf8PathBuf>,
    pub artifacts: Vec<Artifact>,
    pub scripts: Vec<BuildScript>,
}

impl Messages {
    pub fn parse(output: &str) -> Result<Self> {
        let mut messages = Self::default();
        for message in Message::parse_stream(output.as_bytes()) {
            match message? {
                Message::CompilerMessage(from_rustc) if from_rustc.message.level == DiagnosticLevel::Error => {
                    messages.failed_crates.insert(from_rustc.target.src_path);
                    messages.errors.push(from_rustc.message);
                }
                Message::CompilerArtifact(artifact) => messages.artifacts.push(artifact),
                Message::BuildScriptExecuted(script) => messages.scripts.push(script),
                _ => {}
            }
        }
        Ok(messages)
    }
}

impl Rejected {
    /// Cargo found fault with its arguments or its configuration, and built nothing.
    pub fn is_refusal(&self) -> bool {
        !self.outcome.stdout.contains("build-finished") && !self.outcome.stderr.contains("error: failed to")
    }

    /// The first error, in one line.
    pub fn summary(&self) -> String {
        let from_cargo = || self.outcome.stderr.lines().find_map(|line| line.strip_prefix("error: "));
        self.errors.first().map(|error| error.message.as_str()).or_else(from_cargo).unwrap_or("cargo failed").to_owned()
    }
}

impl<'a> BuildArea<'a> {
    pub fn open(builder: Builder<'a>, name: &str, flavour: Flavour, supervisor: Supervisor) -> Result<Self> {
        let Builder { workspace, layout, scratch, .. } = builder;
        let dir = layout.work().join(name);
        let source = WorkspaceCopy::new(workspace, &dir.join("source"), Contents::Links);
        source.prepare()?;
        let records = scratch.join(name);
        let redirection = Redirection::install(builder, &dir, &records)?;
        Ok(Self {
            builder,
            source,
            flavour,
            merges_doctests: true,
            sensitive_doctests: SensitiveDoctests::default(),
            has_compile_fail: false,
            excused_doctests: BTreeSet::new(),
            optimised: Optimised::Nothing,
            is_faithful: false,
            is_unwoven: false,
            units: (flavour == Flavour::Woven).then(|| UnitRecords::open(builder, &dir)).transpose()?,
            dependency_settings: BTreeSet::new(),
            limits: Limits::default(),
            supervisor,
            cpu: Duration::ZERO,
            output: Arc::default(),
            dir,
            records,
            redirection,
        })
    }

    pub fn dir(&self) -> &Utf8Path {
        &self.dir
    }

    pub fn rustdoc_shim(&self) -> &Utf8Path {
        &self.redirection.rustdoc_shim
    }

    /// The records of the crates that the last build has compiled or found fresh.
    pub fn units(&self, artifacts: &[Artifact]) -> Result<BTreeMap<String, Unit>> {
        let mut units = self.units.as_ref().map(UnitRecords::read).transpose()?.unwrap_or_default();
        let roots: BTreeSet<Utf8PathBuf> =
            artifacts.iter().map(|artifact| normalise(&self.source.locate(&artifact.target.src_path))).collect();
        units.retain(|_, unit| roots.contains(&normalise(&unit.call.dir.join(&unit.root))));
        Ok(units)
    }

    /// Runs cargo or rustdoc, with the settings that the shims will read. `doctests` is the folder that keeps their programs.
    pub fn run(&mut self, mut invocation: Invocation, doctests: Option<Utf8PathBuf>) -> Result<Outcome> {
        let Builder { workspace, layout, toolchain, .. } = self.builder;
        let stop_at = (self.flavour == Flavour::Plain && doctests.is_none()).then(|| ENDLESS_CONSTANT.to_owned());
        let targets = workspace.members().iter().flat_map(|package| &package.targets);
        let settings_file = self.records.join("settings");
        let mut ours = self.rebuild_variables();
        ours.insert(SETTINGS_VARIABLE.to_owned(), settings_file.to_string());
        let settings = Settings {
            flavour: self.flavour,
            opt_level: self.optimised.level(),
            keeps_debug_info: self.is_faithful,
            sees_reads: self.builder.sees_reads,
            // Each kind of build has its own state, since one kind would otherwise wipe out what the next can reuse.
            incremental: self.dir.join(format!(
                "incremental/{}{}",
                u8::from(self.is_unwoven),
                u8::from(self.is_faithful)
            )),
            units: self.units.as_ref().map(|units| units.folder.clone()).unwrap_or_default(),
            workspace_root: workspace.root().to_owned(),
            crate_roots: targets.map(|target| normalise(&target.src_path)).collect(),
            source_root: self.source.root().to_owned(),
            tree_root: layout.tree.root().to_owned(),
            outputs: [workspace.target_dir(), workspace.build_dir(), layout.work()].map(Utf8Path::to_owned).into(),
            target_tmp: layout.target_tmp(),
            probes: layout.work().join("probes"),
            wrapper: toolchain.wrapper.clone(),
            workspace_wrapper: toolchain.workspace_wrapper.clone(),
            rustdoc: toolchain.rustdoc.clone(),
            compiler_version: toolchain.version.clone(),
            inherited: shim::text_variables().chain(ours.clone()).collect(),
            records: self.records.clone(),
            doctests,
        };
        fs::write(&settings_file, serde_json::to_vec(&settings)?)?;
        invocation.env.extend(ours);
        // A confined build may run a mutant.
        let rights = Rights { alone: true, precedent: Some(Precedent::default()), ..Rights::default() };
        self.supervisor.run(&Job {
            invocation,
            limits: self.limits,
            rights,
            stop_at,
            whole_output: true,
            ..Job::default()
        })
    }

    /// Cargo builds the members again whenever these variables change.
    fn rebuild_variables(&self) -> BTreeMap<String, String> {
        let epoch = self.units.as_ref().map(|units| &units.epoch);
        let value = blake3::hash(format!("{:?}", (epoch, self.optimised.level(), self.is_faithful)).as_bytes());
        let members = self.builder.workspace.members().iter();
        members.map(|package| (rebuild_variable(&package.name), value.to_string())).collect()
    }

    /// Builds the targets that the user has chosen.
    pub fn compile(&mut self) -> Result<Compilation> {
        self.compile_targets(self.builder.tests.target_arguments())
    }

    /// `targets` are arguments such as `--lib`.
    pub fn compile_targets(&mut self, targets: Vec<String>) -> Result<Compilation> {
        self.output.mark_replaced();
        for kind in [kind::TESTS, kind::RUSTDOCS] {
            remove_all(self.records.join(kind).as_ref())?;
        }
        let extra = ["--message-format=json-diagnostic-short", "--color=never", "--no-fail-fast"];
        let mut invocation = self.builder.cargo_test(&extra, targets)?;
        // If a key is set twice, the later value counts. So our settings follow the user's.
        invocation.args.extend(self.redirection.arguments.iter().chain(&self.dependency_settings).cloned());
        invocation.unset.clone_from(&self.redirection.unset);
        let outcome = self.run(invocation, None)?;
        self.cpu += outcome.usage.cpu;
        let Messages { errors, failed_crates, artifacts, scripts } = Messages::parse(&outcome.stdout)?;
        if outcome.end != ProcessEnd::Exited(0) {
            return Ok(Compilation::Rejected(Box::new(Rejected { errors, failed_crates, artifacts, outcome })));
        }
        self.output = Arc::new(BuildOutput::of(&artifacts, &self.redirection.target_dir));
        let units = self.units(&artifacts)?;
        let calls = read_records::<ToolCall>(&self.records, kind::TESTS)?.into_values();
        let programs = calls.map(|call| self.program(call, &artifacts, &units)).collect::<Result<_>>()?;
        let rustdocs = read_records(&self.records, kind::RUSTDOCS)?.into_values();
        Ok(Compilation::Compiled(Compiled {
            programs,
            artifacts,
            scripts,
            rustdocs: rustdocs.filter(|_| self.builder.tests.has_doctests()).collect(),
        }))
    }

    fn program(&self, mut call: ToolCall, artifacts: &[Artifact], units: &BTreeMap<String, Unit>) -> Result<Program> {
        let workspace = self.builder.workspace;
        let built = Utf8PathBuf::from(call.args.first().context("cargo named no test program")?);
        let artifact = artifacts.iter().find(|artifact| artifact.executable.as_ref() == Some(&built));
        let target = &artifact.with_context(|| format!("cargo ran {built}, which it did not build"))?.target;
        // Tests look for the package's binaries beside their own folder.
        if let Ok(relative) = built.strip_prefix(&self.redirection.build_dir)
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
        // Under nextest, a harness of its own must take libtest's arguments too.
        let is_libtest = has_libtest || self.builder.tests.uses_nextest();
        Ok(self.program_of(call, file, if is_libtest { ProgramKind::Libtest } else { ProgramKind::Custom }))
    }

    pub fn program_of(&self, call: ToolCall, file: Utf8PathBuf, kind: ProgramKind) -> Program {
        let package = call.env.get("CARGO_PKG_NAME").cloned().or_else(|| std::env::var("CARGO_PKG_NAME").ok());
        let runner =
            call.target.and_then(|target| self.builder.toolchain.runners.get(&target)).map_or(&[][..], Vec::as_slice);
        let mut words = runner.iter().cloned().chain(call.args);
        let program = words.next().unwrap_or_default();
        let invocation =
            Invocation { program, args: words.collect(), dir: call.dir.into(), env: call.env, ..Invocation::default() };
        Program {
            package: package.unwrap_or_default(),
            file: portable(&file),
            kind,
            invocation,
            is_faithful: self.is_faithful,
            kept_tests: None,
            output: self.output.clone(),
            runner_words: runner.len(),
        }
    }
}

impl Builder<'_> {
    pub(super) fn cargo_test(&self, extra: &[&str], targets: Vec<String>) -> Result<Invocation> {
        let own = ["test"].iter().chain(extra).map(|&arg| arg.to_owned());
        Ok(Invocation {
            program: self.toolchain.cargo.clone(),
            args: own.chain(self.cargo.test_arguments()).chain(targets).collect(),
            dir: std::env::current_dir()?,
            ..Invocation::default()
        })
    }
}
