//! The one build that holds every switchable mutant.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Error, Result, anyhow, ensure};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use cargo_metadata::{Artifact, BuildScript};
use fitcheck_sandbox::files::remove_all;
use fitcheck_sandbox::{Job, ProcessEnd, Supervisor};
use fitcheck_source::error::bail_usage;
use fitcheck_source::mutate::RegionIndex;
use fitcheck_source::sources::{Crate, Sources};
use fitcheck_source::syntax::Span;
use fitcheck_source::weave::{CompileError, ErrorSpan, Plan, Woven};

use super::cargo::{BuildArea, Compiled, Rejected};
use super::editions::SensitiveDoctests;
use super::optimised::dependency_settings;
use super::shim::{Call, Flavour, Unit, kind, read_records};
use super::{Binaries, BrokenDoctest, Builder, Doctests, Host, Optimised, Program, Script, inputs, loader, scripts};
use crate::project::{Contents, WorkspaceCopy};

pub struct WovenBuild<'a> {
    area: BuildArea<'a>,
    sources: &'a Sources,
    pub woven: Woven,
    pub programs: Vec<Program>,
    pub binaries: Binaries,
    pub broken_doctests: Vec<BrokenDoctest>,
    /// The regions that some build has shown not to be compiled.
    pub absent: HashSet<RegionIndex>,
    /// The files that it read, if those are known. Those in the workspace may be named by their copies.
    pub inputs: Option<BTreeSet<PathBuf>>,
    artifacts: Vec<Artifact>,
    scripts: Vec<BuildScript>,
    units: Vec<Unit>,
    rustdocs: Vec<Call>,
}

/// The compiler's words on a build whose errors could not be traced to anything woven.
pub struct Unbuilt(pub String);

impl<'a> WovenBuild<'a> {
    /// It holds nothing until [`Self::build`] has succeeded.
    pub fn open(builder: Builder<'a>, sources: &'a Sources) -> Result<Self> {
        let mut area = BuildArea::open(builder, "woven", Flavour::Woven, Supervisor::start(None)?)?;
        area.sensitive_doctests = SensitiveDoctests::of(sources);
        // Macros and build scripts are pointed at the tree.
        builder.layout.tree.create()?;
        let (woven, programs, broken_doctests, absent, inputs, artifacts, units, rustdocs) = Default::default();
        let (binaries, scripts) = Default::default();
        Ok(Self {
            area,
            sources,
            woven,
            programs,
            binaries,
            broken_doctests,
            absent,
            inputs,
            artifacts,
            scripts,
            units,
            rustdocs,
        })
    }

    /// Builds, and repairs the plan, until the compiler accepts it or nothing is left to repair.
    pub fn build(&mut self, plan: &mut Plan, doctests: Doctests) -> Result<Result<(), Unbuilt>> {
        let (builder, sources) = (self.area.builder, self.sources);
        loop {
            let woven = plan.weave();
            let files = woven.files.iter().map(|(&id, file)| (sources[id].path.as_path(), file.text.as_str()));
            let files = files.collect();
            self.area.source.sync(&files)?;
            let Compiled { programs, binaries, rustdocs, artifacts, scripts } = match self.area.compile()? {
                Ok(compiled) => compiled,
                Err(rejected) if rejected.is_refusal() => {
                    let words = &rejected.outcome.stderr;
                    bail_usage!("{}", words.split_once("error: ").map_or(words.as_str(), |(_, rest)| rest).trim_end())
                }
                Err(rejected) => {
                    let errors: Vec<_> = rejected.errors.iter().map(|error| locate(error, sources)).collect();
                    // A build script may have written to the workspace.
                    if plan.repair(&woven, &errors) || self.area.source.sync(&files)? {
                        continue;
                    }
                    return Ok(Err(Unbuilt::of(&rejected)));
                }
            };
            self.units = read_records(&self.area.records, kind::UNITS)?.into_values().collect();
            if !self.units.iter().all(|unit| unit.checks_overflow) && plan.do_without_overflow_checks() {
                continue;
            }
            // A build script may have written to the workspace.
            builder.layout.tree.create()?;
            (self.woven, self.programs, self.rustdocs) = (woven, programs, rustdocs);
            self.point_rustdoc_at_changed_docs()?;
            self.build_doctests(doctests)?;
            if !self.broken_doctests.is_empty() && plan.repair_doctests() {
                continue;
            }
            if loader::is_self_contained(&artifacts, &scripts) {
                loader::enable_fast_start(&mut self.programs);
            }
            let seen: HashSet<usize> = self.units.iter().flat_map(|unit| &unit.regions).copied().collect();
            self.absent.extend(plan.marked_regions().filter(|region| !seen.contains(&region.0)));
            self.inputs = inputs::files(builder.workspace.root(), &artifacts, &scripts);
            (self.artifacts, self.scripts, self.binaries) = (artifacts, scripts, binaries);
            return Ok(Ok(()));
        }
    }

    fn point_rustdoc_at_changed_docs(&mut self) -> Result<()> {
        if !self.woven.documented.is_empty() {
            let copy =
                WorkspaceCopy::new(self.area.builder.workspace, &self.area.dir().join("documented"), Contents::Links);
            copy.prepare()?;
            let files =
                self.woven.documented.iter().map(|(&id, text)| (self.sources[id].path.as_path(), text.as_str()));
            copy.sync(&files.collect())?;
            self.rustdocs.iter_mut().for_each(|rustdoc| rustdoc.dir = copy.locate(&rustdoc.dir));
        }
        Ok(())
    }

    fn build_doctests(&mut self, wanted: Doctests) -> Result<()> {
        let built = self.area.doctests(&self.rustdocs, wanted)?;
        self.programs.retain(|program| !program.is_doctest());
        self.programs.extend(built.programs);
        self.broken_doctests = built.broken;
        Ok(())
    }

    /// Fails with the user's own errors in the user's own text, if plain cargo cannot build the project either.
    pub fn ensure_project_builds(&mut self) -> Result<()> {
        let builder = self.area.builder;
        let target_dir = format!("--target-dir={}", builder.workspace.target_dir());
        let mut invocation = builder.cargo_test(&["--no-run", "--quiet", &target_dir])?;
        // Cargo refuses the two together.
        invocation.args.retain(|arg| arg != "--doc");
        let outcome = self.area.supervisor.run(&Job { invocation, whole_output: true, ..Job::default() })?;
        ensure!(outcome.end == ProcessEnd::Exited(0), "the project does not build\n\n{}", outcome.stderr.trim_end());
        Ok(())
    }

    /// From the next build on. See [`Program::is_faithful`].
    pub fn set_faithful(&mut self, is_faithful: bool) {
        self.area.is_faithful = is_faithful;
    }

    pub fn is_faithful(&self) -> bool {
        self.area.is_faithful
    }

    /// From the next build on, and in own builds, the doctest of this name is left out.
    pub fn excuse_doctest(&mut self, name: &str) {
        self.area.excused_doctests.insert(name.to_owned());
    }

    /// Compiles one crate again, as this build did: with `cfg(test)` if that is preferred and was done.
    pub fn host(&self, subject: &Crate, prefers_tests: bool) -> Option<Host<'a>> {
        let root = self.area.source.root().join(&subject.root);
        let units = self.units.iter().filter(|unit| unit.root == root);
        let unit = units.max_by_key(|unit| unit.has_libtest == prefers_tests)?;
        Some(Host::new(self.area.builder, unit, self.area.source.root()))
    }

    /// Builds the doctests one by one, in their own edition. Returns false if they were built so already.
    pub fn separate_doctests(&mut self) -> Result<bool> {
        if !std::mem::take(&mut self.area.merges_doctests) || !self.programs.iter().any(Program::is_doctest) {
            return Ok(false);
        }
        self.build_doctests(Doctests::All)?;
        Ok(true)
    }

    /// Has own builds make their programs as this build does.
    pub(super) fn pass_on_settings(&self, own: &mut BuildArea) {
        // A doctest that must not compile might fail to for its edition alone, and so miss a mutant.
        own.merges_doctests = self.area.merges_doctests && !self.area.has_compile_fail;
        own.sensitive_doctests.clone_from(&self.area.sensitive_doctests);
        own.is_faithful = self.area.is_faithful;
        own.excused_doctests.clone_from(&self.area.excused_doctests);
    }

    /// The build scripts that cargo would run again after an edit to one of these files. `out_dir` is for their output.
    pub fn scripts_watching(&self, files: &BTreeSet<PathBuf>, out_dir: &Path) -> Result<Vec<Script>> {
        scripts::watching(self.area.builder, &self.artifacts, &self.scripts, files, out_dir)
    }

    /// The files that build scripts have generated and the build has read, and the variables that the scripts set.
    pub fn generated(&self) -> (Vec<&PathBuf>, Vec<&(String, String)>) {
        let is_generated = |path: &&PathBuf| self.scripts.iter().any(|script| path.starts_with(&script.out_dir));
        (
            self.inputs.iter().flatten().filter(is_generated).collect(),
            self.scripts.iter().flat_map(|it| &it.env).collect(),
        )
    }

    /// The files that it compiled in, other than manifests and Rust source, by their paths in the user's project.
    pub fn included(&self) -> Vec<PathBuf> {
        let Builder { layout, workspace, .. } = self.area.builder;
        let is_data = |path: &&PathBuf| path.extension() != Some("rs".as_ref()) && !path.ends_with("Cargo.toml");
        let real =
            self.inputs.iter().flatten().filter(is_data).filter_map(|path| fitcheck_sandbox::files::real(path).ok());
        real.map(|path| layout.tree.original_of(&path))
            .filter(|path| !path.starts_with(workspace.build_dir()))
            .collect()
    }

    pub fn optimised(&self) -> Optimised {
        self.area.optimised
    }

    /// What the workspace's own crates took, once and unoptimised.
    pub fn compile_time(&self) -> Duration {
        self.units.iter().map(|unit| unit.time).sum()
    }

    /// No build of one mutant should take much longer.
    pub fn cpu(&self) -> Duration {
        self.area.cpu
    }

    /// Replaces the programs by others of this kind, at the same paths. Doctests stay as they are.
    pub fn rebuild(&mut self, optimised: Optimised) -> Result<()> {
        self.area.optimised = optimised;
        self.area.dependency_settings = match optimised {
            Optimised::Everything => dependency_settings(&self.artifacts, &self.programs),
            _ => BTreeSet::new(),
        };
        let built = self.area.compile()?.map_err(|rejected| Unbuilt::of(&rejected).into_error())?;
        // Other dependencies give a program another name.
        for new in &built.programs {
            let old = self.programs.iter().find(|old| !old.is_doctest() && old.is_same(new)).unwrap_or(new);
            let [new, old] = [new, old].map(Program::executable);
            if new != old {
                remove_all(old.as_ref()).and_then(|()| std::fs::copy(new, old))?;
            }
        }
        Ok(())
    }
}

impl Unbuilt {
    fn of(rejected: &Rejected) -> Self {
        let first = rejected.errors.iter().find_map(|error| error.rendered.as_deref()).unwrap_or_default();
        Self(format!("{first}{}", rejected.outcome.stderr.trim_end()))
    }

    pub fn into_error(self) -> Error {
        anyhow!("the project builds under cargo, but not under fitcheck\n\n{}", self.0)
    }
}

pub(super) fn locate(error: &Diagnostic, sources: &Sources) -> CompileError {
    let mut own: Vec<&DiagnosticSpan> = error.spans.iter().collect();
    own.sort_by_key(|span| !span.is_primary);
    let notes = error.children.iter().flat_map(|note| &note.spans).map(|span| (span, false));
    let spans = own.into_iter().map(|span| (span, span.is_primary)).chain(notes).flat_map(|(span, is_primary)| {
        // An error inside a macro may be the fault of any of the calls that led there.
        let calls = std::iter::successors(Some(span), |span| span.expansion.as_ref().map(|it| &it.span));
        calls.filter_map(move |span| {
            let bytes = Span::new(span.byte_start as usize, span.byte_end as usize);
            Some(ErrorSpan { file: sources.find(span.file_name.as_str().into())?, span: bytes, is_primary })
        })
    });
    let code = error.code.as_ref().map(|code| code.code.clone()).unwrap_or_default();
    CompileError { code, message: error.message.clone(), spans: spans.collect() }
}
