//! The steps of the woven build that run the workspace's own code, each as a command that can be repeated.
//!
//! Proc macros and build scripts are woven like any other code. Repeating a step with a mutant switched on shows whether
//! that mutant would change the build, at a fraction of the build's cost.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Artifact, BuildScript};
use fitcheck_sandbox::Invocation;

use super::cargo::BuildArea;
use super::inputs::printed_by;
use super::shim::{ToolCall, Unit};
use super::{Program, ProgramKind, scripts};

/// This stands for the folder to which a step writes, until the step is given to a worker.
const OUTPUT_FOLDER: &str = "{fitcheck-output}";
/// The flags by which cargo tells rustc what to make, and how to report. Each has a value.
const OUTPUT_FLAGS: [&str; 4] = ["--emit", "--out-dir", "--json", "--error-format"];
/// The flags by which cargo has rustdoc start each doctest through fitcheck's shim. Each has a value.
const RUNNER_FLAGS: [&str; 2] = ["--test-runtool", "--test-runtool-arg"];

pub struct BuildStep {
    /// What the step builds, for messages.
    pub name: String,
    pub kind: StepKind,
    invocation: Invocation,
}

pub enum StepKind {
    /// A run of rustc on the user's own source, which may call the workspace's proc macros.
    Compile {
        /// Other crates are compiled against this one.
        is_library: bool,
        /// The time that the woven build took for this crate.
        time: Duration,
    },
    /// A run of rustdoc that builds and runs one package's doctests.
    Doctests,
    /// A run of a build script, with what the script made in the woven build.
    Script { printed: String, out_dir: Utf8PathBuf },
}

/// How much of a step's work is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Rustc may stop once it has expanded the macros.
    Expansion,
    Whole,
}

impl BuildStep {
    /// The step as a program that writes its results to `folder`.
    pub fn program(&self, folder: &Path, depth: Depth) -> Program {
        let mut invocation = self.invocation.clone();
        if let StepKind::Compile { .. } = self.kind {
            // Equal object code gives an equal program, so nothing needs to be linked.
            let products = if depth == Depth::Expansion { "dep-info" } else { "obj,metadata" };
            invocation.args.push(format!("--emit={products}"));
        }
        for word in invocation.args.iter_mut().chain(invocation.env.values_mut()) {
            *word = word.replace(OUTPUT_FOLDER, &folder.to_string_lossy());
        }
        // The variable names a job server that ended with cargo.
        invocation.env.remove("CARGO_MAKEFLAGS");
        Program {
            package: String::new(),
            file: Utf8PathBuf::new(),
            kind: ProgramKind::BuildStep,
            invocation,
            is_faithful: true,
            kept_tests: None,
            output: Arc::default(),
            runner_words: 0,
        }
    }
}

impl BuildArea<'_> {
    pub(super) fn compile_step(&self, unit: &Unit) -> BuildStep {
        let (woven_root, plain_root) = (self.source.root(), self.builder.layout.tree.root());
        let plain = unit.call.args[1..].iter().map(|arg| arg.replace(woven_root.as_str(), plain_root.as_str()));
        let mut args = without_flags(plain, &OUTPUT_FLAGS);
        args.extend(["--error-format=json", "-Ccodegen-units=1", "--out-dir", OUTPUT_FOLDER].map(str::to_owned));
        let is_library = args.windows(2).any(|pair| pair[0] == "--crate-type" && pair[1] != "bin");
        BuildStep {
            name: unit.root.strip_prefix(woven_root).unwrap_or(&unit.root).to_string(),
            kind: StepKind::Compile { is_library, time: unit.time },
            invocation: Invocation {
                program: unit.call.args[0].clone(),
                args,
                dir: unit.call.dir.clone().into(),
                env: unit.call.env.clone(),
                ..Invocation::default()
            },
        }
    }

    pub(super) fn doctests_step(&self, rustdoc: &ToolCall) -> BuildStep {
        let call = self.quickest_faithful_call(rustdoc);
        let mut args = without_flags(call.args.into_iter(), &RUNNER_FLAGS);
        if let Some(flag) = args.iter().position(|arg| arg == "--test-run-directory") {
            args[flag + 1] = self.builder.layout.tree.locate(Utf8Path::new(&args[flag + 1])).into();
        }
        let test_arguments = self.builder.tests.doctest_arguments().into_iter().chain(["--test-threads=1".to_owned()]);
        args.extend(test_arguments.map(|arg| format!("--test-args={arg}")));
        args.extend(super::shim::STRIP.map(str::to_owned));
        let program = self.builder.toolchain.rustdoc.clone();
        BuildStep {
            name: format!("the doctests of {}", call.env.get("CARGO_PKG_NAME").map_or("a package", String::as_str)),
            kind: StepKind::Doctests,
            invocation: Invocation { program, args, dir: call.dir.into(), env: call.env, ..Invocation::default() },
        }
    }

    /// A step for each member's build script that may run woven code.
    pub(super) fn script_steps(
        &self,
        artifacts: &[Artifact],
        runs: &[BuildScript],
        units: &[Unit],
    ) -> Result<Vec<BuildStep>> {
        let workspace = self.builder.workspace;
        let woven_roots: BTreeSet<PathBuf> =
            units.iter().filter(|unit| !unit.regions.is_empty()).map(|unit| unit.root.clone().into()).collect();
        let mut steps = Vec::new();
        for run in runs {
            let is_script = |it: &&Artifact| it.package_id == run.package_id && it.target.is_custom_build();
            let package = workspace.members().iter().find(|package| package.id == run.package_id);
            let (Some(package), Some(artifact)) = (package, artifacts.iter().find(is_script)) else { continue };
            let is_woven = woven_roots.contains(self.source.locate(&artifact.target.src_path).as_std_path());
            if is_woven || workspace.has_members_in_script(package) {
                steps.push(BuildStep {
                    name: format!("the build script of {}", package.name),
                    kind: StepKind::Script {
                        printed: printed_by(run).unwrap_or_default(),
                        out_dir: run.out_dir.clone(),
                    },
                    invocation: scripts::invocation(self.builder, package, artifact, OUTPUT_FOLDER.as_ref())?,
                });
            }
        }
        Ok(steps)
    }
}

/// Drops some flags, each with its value. The value may be the next argument, or follow a `=`.
fn without_flags(mut args: impl Iterator<Item = String>, flags: &[&str]) -> Vec<String> {
    let mut kept = Vec::new();
    while let Some(arg) = args.next() {
        if flags.contains(&arg.as_str()) {
            args.next();
        } else if !arg.split_once('=').is_some_and(|(flag, _)| flags.contains(&flag)) {
            kept.push(arg);
        }
    }
    kept
}
