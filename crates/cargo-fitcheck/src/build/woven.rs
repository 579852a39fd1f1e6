//! The one build that holds every switchable mutant.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use camino::Utf8Path;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use cargo_metadata::{Artifact, BuildScript};
use fitcheck_sandbox::{Job, ProcessEnd, Supervisor};
use fitcheck_source::error::bail_usage;
use fitcheck_source::mutate::RegionIndex;
use fitcheck_source::sources::Sources;
use fitcheck_source::syntax::Span;
use fitcheck_source::weave::{CompileError, ErrorSpan, LONG_EVALUATION_LINT, Plan, Woven};

use super::backdated;
use super::cargo::{BuildArea, Compilation, Compiled, Rejected};
use super::editions::SensitiveDoctests;
use super::optimised::dependency_settings;
use super::shim::{Flavour, ToolCall, Unit, kind, read_records};
use super::{
    BrokenDoctest, BuildInputs, BuildStep, Builder, Doctests, Host, Optimised, Program, ProgramSet, WatchingScript,
    loader, scripts,
};
use crate::project::{Contents, WorkspaceCopy};

pub struct WovenBuild<'a> {
    area: BuildArea<'a>,
    sources: &'a Sources,
    pub woven: Woven,
    pub programs: ProgramSet,
    pub broken_doctests: Vec<BrokenDoctest>,
    /// The regions that some build has shown not to be compiled.
    pub absent: HashSet<RegionIndex>,
    pub inputs: BuildInputs,
    artifacts: Vec<Artifact>,
    scripts: Vec<BuildScript>,
    units: Vec<Unit>,
    rustdocs: Vec<ToolCall>,
}

pub enum WovenOutcome {
    Built,
    /// The build fails, and no repair of the plan is left to try. With the compiler's output.
    Rejected(String),
}

impl<'a> WovenBuild<'a> {
    /// The result holds no programs until [`Self::build`] has succeeded.
    pub fn open(builder: Builder<'a>, sources: &'a Sources) -> Result<Self> {
        let mut area = BuildArea::open(builder, "woven", Flavour::Woven, Supervisor::start(None)?)?;
        backdated::discard_stale_builds(builder, &area.redirection)?;
        area.sensitive_doctests = SensitiveDoctests::of(sources);
        // Macros and build scripts get the path of the tests' copy, so that copy must exist before the build.
        builder.layout.tree.create()?;
        Ok(Self {
            area,
            sources,
            woven: Woven::default(),
            programs: ProgramSet::default(),
            broken_doctests: Vec::new(),
            absent: HashSet::new(),
            inputs: BuildInputs::default(),
            artifacts: Vec::new(),
            scripts: Vec::new(),
            units: Vec::new(),
            rustdocs: Vec::new(),
        })
    }

    /// Builds, and repairs the plan, until the compiler accepts it or nothing is left to repair.
    pub fn build(&mut self, plan: &mut Plan, doctests: Doctests) -> Result<WovenOutcome> {
        let builder = self.area.builder;
        let sources = self.sources;
        self.area.is_unwoven = plan.pieces().is_empty();
        loop {
            let woven = plan.weave();
            let files = woven.files.iter().map(|(&id, file)| (sources[id].path.as_path(), file.text.as_str()));
            let files = files.collect();
            self.area.source.sync(&files)?;
            let Compiled { programs, rustdocs, artifacts, scripts } = match self.area.compile()? {
                Compilation::Compiled(compiled) => compiled,
                Compilation::Rejected(rejected) if rejected.is_refusal() => {
                    let words = &rejected.outcome.stderr;
                    bail_usage!("{}", words.split_once("error: ").map_or(words.as_str(), |(_, rest)| rest).trim_end())
                }
                Compilation::Rejected(rejected) => {
                    let errors: Vec<_> = rejected.errors.iter().map(|error| locate(error, sources)).collect();
                    // A build script may have changed the woven copy. If `sync` had to restore it, try again.
                    if plan.repair(&woven, &errors) || self.area.source.sync(&files)? {
                        continue;
                    }
                    return Ok(WovenOutcome::Rejected(compiler_output(&rejected)));
                }
            };
            self.units = self.area.units(&artifacts)?.into_values().collect();
            if self.why_constants_need_compiler().is_some_and(|cause| plan.leave_constants_to_compiler(cause)) {
                continue;
            }
            if plan.do_without_evaluation(&self.regions_outside_tests(plan)) {
                continue;
            }
            // A build script may have written to the workspace, so the tests' copy is brought up to date.
            builder.layout.tree.create()?;
            self.woven = woven;
            self.rustdocs = rustdocs;
            self.point_rustdoc_at_changed_docs()?;
            let programs = self.with_doctests(programs, doctests)?;
            if !self.broken_doctests.is_empty() && plan.repair_doctests() {
                continue;
            }
            let seen: HashSet<usize> = self.units.iter().flat_map(|unit| &unit.regions).copied().collect();
            self.absent.extend(plan.marked_regions().filter(|region| !seen.contains(&plan.sites.region(*region))));
            self.inputs = BuildInputs::of(builder.workspace.root(), &artifacts, &scripts);
            let files = self.inputs.compiled.iter().chain(self.inputs.watched.iter().flatten());
            backdated::record(builder, files.map(|path| self.original_of(path)), &artifacts)?;
            self.artifacts = artifacts;
            self.scripts = scripts;
            self.programs = self.seal(programs);
            return Ok(WovenOutcome::Built);
        }
    }

    /// Why evaluating a constant at run time would not show what rustc does with it, if the last build's flags say so.
    fn why_constants_need_compiler(&self) -> Option<&'static str> {
        let mut flags = self.units.iter().flat_map(|unit| &unit.call.args);
        if !self.units.iter().all(|unit| unit.checks_overflow) {
            Some("the build has no overflow checks, so only the compiler would see an overflow")
        } else if flags.any(|flag| flag.replace('-', "_").contains(LONG_EVALUATION_LINT)) {
            Some("the build may let constants run for longer than usual")
        } else {
            None
        }
    }

    /// The regions that the last build compiled, but not into a crate with libtest's harness.
    fn regions_outside_tests(&self, plan: &Plan) -> HashSet<RegionIndex> {
        let numbers = |has_libtest: bool| -> HashSet<usize> {
            let units = self.units.iter().filter(|unit| unit.has_libtest == has_libtest);
            units.flat_map(|unit| &unit.regions).copied().collect()
        };
        let outside = &numbers(false) - &numbers(true);
        plan.marked_regions().filter(|&region| outside.contains(&plan.sites.region(region))).collect()
    }

    /// The project's files that macros have read without telling cargo, as the user's project has them. `None` if the
    /// system does not show that.
    pub fn read_by_macros(&self) -> Option<BTreeSet<PathBuf>> {
        let reads: Option<Vec<_>> = self.units.iter().map(|unit| unit.hidden_reads.as_ref()).collect();
        Some(reads?.into_iter().flatten().map(|path| self.original_of(path)).collect())
    }

    /// As [`Self::read_by_macros`], but for all that rustdoc has read apart from the source.
    pub fn read_by_rustdoc(&self) -> Option<BTreeSet<PathBuf>> {
        let records = read_records::<Option<BTreeSet<PathBuf>>>(&self.area.records, kind::RUSTDOC_READS).ok()?;
        let reads: Option<Vec<_>> = records.into_values().collect();
        Some(reads?.iter().flatten().map(|path| self.original_of(path)).collect())
    }

    /// Turns a path in one of the copies of the workspace into the user's path that it stands for.
    pub fn original_of(&self, path: &Path) -> PathBuf {
        let in_copy =
            if path.starts_with(self.area.source.base()) { &self.area.source } else { &self.area.builder.layout.tree };
        in_copy.original_of(path)
    }

    /// How many libraries from a registry or from git the test programs link.
    pub fn linked_dependency_count(&self) -> usize {
        dependency_settings(&self.artifacts, &self.programs).len()
    }

    pub fn scripts(&self) -> &[BuildScript] {
        &self.scripts
    }

    /// If weaving has changed any doctest, makes rustdoc read a copy of the source that holds those changes.
    fn point_rustdoc_at_changed_docs(&mut self) -> Result<()> {
        if !self.woven.doctest_files.is_empty() {
            let copy =
                WorkspaceCopy::new(self.area.builder.workspace, &self.area.dir().join("documented"), Contents::Links);
            copy.prepare()?;
            let files =
                self.woven.doctest_files.iter().map(|(&id, text)| (self.sources[id].path.as_path(), text.as_str()));
            copy.sync(&files.collect())?;
            for rustdoc in &mut self.rustdocs {
                rustdoc.dir = copy.locate(&rustdoc.dir);
            }
        }
        Ok(())
    }

    /// Builds the `wanted` doctests, and puts them in place of any doctests among the `programs`.
    fn with_doctests(&mut self, mut programs: Vec<Program>, wanted: Doctests) -> Result<Vec<Program>> {
        let built = self.area.doctests(&self.rustdocs, wanted)?;
        programs.retain(|program| !program.is_doctest());
        programs.extend(built.programs);
        self.broken_doctests = built.broken;
        Ok(programs)
    }

    /// Lets the programs start by forking, where that is safe, and freezes the list of programs.
    fn seal(&self, mut programs: Vec<Program>) -> ProgramSet {
        if loader::is_self_contained(&self.artifacts, &self.scripts) {
            loader::enable_fast_start(&mut programs);
        }
        programs.into()
    }

    /// Runs plain cargo on the user's own source. If that fails too, its errors are the ones to show.
    pub fn ensure_project_builds(&mut self) -> Result<()> {
        let builder = self.area.builder;
        let target_dir = format!("--target-dir={}", builder.workspace.target_dir());
        let mut invocation =
            builder.cargo_test(&["--no-run", "--quiet", &target_dir], builder.tests.target_arguments())?;
        // Cargo refuses `--doc` together with `--no-run`.
        invocation.args.retain(|arg| arg != "--doc");
        let outcome = self.area.supervisor.run(&Job { invocation, whole_output: true, ..Job::default() })?;
        ensure!(outcome.end == ProcessEnd::Exited(0), "the project does not build\n\n{}", outcome.stderr.trim_end());
        Ok(())
    }

    /// Takes effect in the next build. See [`Program::is_faithful`].
    pub fn set_faithful(&mut self, is_faithful: bool) {
        self.area.is_faithful = is_faithful;
    }

    pub fn is_faithful(&self) -> bool {
        self.area.is_faithful
    }

    /// Leaves the doctest of this name out of the next build, and out of own builds.
    pub fn excuse_doctest(&mut self, name: &str) {
        self.area.excused_doctests.insert(name.to_owned());
    }

    /// A way to compile one crate again as this build did. If this build compiled the crate both with and without its
    /// unit tests, `prefers_tests` chooses between the two. `root` is the crate's first file.
    pub fn host(&self, root: &Utf8Path, prefers_tests: bool) -> Option<Host<'a>> {
        let root = self.area.source.root().join(root);
        let units = self.units.iter().filter(|unit| unit.root == root);
        let unit = units.max_by_key(|unit| unit.has_libtest == prefers_tests)?;
        Some(Host::new(self.area.builder, unit, self.area.source.root()))
    }

    /// Builds the doctests one by one, in their own edition. Returns false if they were already built in that way.
    pub fn separate_doctests(&mut self) -> Result<bool> {
        if !std::mem::take(&mut self.area.merges_doctests) || !self.programs.iter().any(Program::is_doctest) {
            return Ok(false);
        }
        self.programs = self.with_doctests(self.programs.to_vec(), Doctests::All)?.into();
        Ok(true)
    }

    /// Copies settings to the area of own builds, so that their programs are made in the same way as this build's.
    pub(super) fn pass_on_settings(&self, own: &mut BuildArea) {
        // Merging changes the doctests' edition. A `compile_fail` doctest might be rejected for that reason alone. It
        // would then pass even with a mutant that lets it compile.
        own.merges_doctests = self.area.merges_doctests && !self.area.has_compile_fail;
        own.sensitive_doctests.clone_from(&self.area.sensitive_doctests);
        own.is_faithful = self.area.is_faithful;
        own.excused_doctests.clone_from(&self.area.excused_doctests);
    }

    /// The build scripts that cargo would run again after an edit to one of these files. `out_dir` is for their output.
    pub fn scripts_watching(&self, files: &BTreeSet<PathBuf>, out_dir: &Path) -> Result<Vec<WatchingScript>> {
        scripts::watching(self.area.builder, &self.artifacts, &self.scripts, files, out_dir)
    }

    /// The steps of this build in which a woven proc macro or build script may have run.
    pub fn steps(&self) -> Result<Vec<BuildStep>> {
        let mut steps = self.area.script_steps(&self.artifacts, &self.scripts, &self.units)?;
        if !self.area.builder.workspace.macro_members().is_empty() {
            steps.extend(self.units.iter().map(|unit| self.area.compile_step(unit)));
            steps.extend(self.rustdocs.iter().map(|rustdoc| self.area.doctests_step(rustdoc)));
        }
        Ok(steps)
    }

    /// The files that build scripts have generated and the build has read, and the variables that the scripts set.
    pub fn generated(&self) -> (Vec<&PathBuf>, Vec<&(String, String)>) {
        let is_generated = |path: &&PathBuf| self.scripts.iter().any(|script| path.starts_with(&script.out_dir));
        (
            self.inputs.compiled.iter().filter(is_generated).collect(),
            self.scripts.iter().flat_map(|script| &script.env).collect(),
        )
    }

    /// The files that the build compiled in, other than manifests and Rust source, by their paths in the user's project.
    pub fn included(&self) -> Vec<PathBuf> {
        let Builder { layout, workspace, .. } = self.area.builder;
        let is_data = |path: &&PathBuf| path.extension() != Some("rs".as_ref()) && !path.ends_with("Cargo.toml");
        let files = self.inputs.compiled.iter().chain(self.inputs.watched.iter().flatten());
        let real = files.filter(is_data).filter_map(|path| fitcheck_sandbox::files::real(path).ok());
        real.map(|path| layout.tree.original_of(&path))
            .filter(|path| !path.starts_with(workspace.build_dir()))
            .collect()
    }

    pub fn optimised(&self) -> Optimised {
        self.area.optimised
    }

    /// The time that the compiler took for the workspace's own crates, in one unoptimised build.
    pub fn compile_time(&self) -> Duration {
        self.units.iter().map(|unit| unit.time).sum()
    }

    /// The CPU time of all the woven builds so far. The build of a single mutant should not take much longer.
    pub fn cpu(&self) -> Duration {
        self.area.cpu
    }

    /// Builds the same source again at another level of optimisation. The doctests are not built again.
    pub fn rebuild(&mut self, optimised: Optimised) -> Result<()> {
        self.area.optimised = optimised;
        self.area.dependency_settings = match optimised {
            Optimised::Everything => dependency_settings(&self.artifacts, &self.programs),
            _ => BTreeSet::new(),
        };
        let mut programs = match self.area.compile()? {
            Compilation::Compiled(compiled) => self.seal(compiled.programs).to_vec(),
            Compilation::Rejected(rejected) => {
                bail!("the woven code no longer builds\n\n{}", compiler_output(&rejected))
            }
        };
        for doctest in self.programs.iter().filter(|program| program.is_doctest()) {
            programs.push(Program { output: self.area.output.clone(), ..doctest.clone() });
        }
        self.programs = programs.into();
        Ok(())
    }
}

fn compiler_output(rejected: &Rejected) -> String {
    let first_error = rejected.errors.iter().find_map(|error| error.rendered.as_deref()).unwrap_or_default();
    format!("{first_error}{}", rejected.outcome.stderr.trim_end())
}

/// Translates a compiler's error into places in the woven files.
pub(super) fn locate(error: &Diagnostic, sources: &Sources) -> CompileError {
    let mut own: Vec<&DiagnosticSpan> = error.spans.iter().collect();
    own.sort_by_key(|span| !span.is_primary);
    let notes = error.children.iter().flat_map(|note| &note.spans).map(|span| (span, false));
    let spans = own.into_iter().map(|span| (span, span.is_primary)).chain(notes).flat_map(|(span, is_primary)| {
        // An error inside a macro may be the fault of any of the calls that led there.
        let calls = std::iter::successors(Some(span), |span| span.expansion.as_ref().map(|expansion| &expansion.span));
        calls.filter_map(move |span| {
            let bytes = Span::new(span.byte_start as usize, span.byte_end as usize);
            Some(ErrorSpan { file: sources.find(span.file_name.as_str().into())?, span: bytes, is_primary })
        })
    });
    let code = error.code.as_ref().map(|code| code.code.clone()).unwrap_or_default();
    CompileError { code, message: error.message.clone(), spans: spans.collect() }
}
