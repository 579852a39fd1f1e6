//! The one build that holds every switchable mutant.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use cargo_metadata::Artifact;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};

use super::cargo::{BuildArea, Compiled, Rejected};
use super::optimised::dependency_settings;
use super::shim::{Call, Flavour, Unit, kind, read_records};
use super::{Builder, Host, Optimised, Program, editions, inputs, loader};
use crate::error::bail_usage;
use crate::files::remove_all;
use crate::mutate::RegionIndex;
use crate::sandbox::{End, Job, Warden};
use crate::syntax::Span;
use crate::weave::{CompileError, ErrorSpan, Plan, Woven};
use crate::workspace::{Contents, Crate, Mirror, Sources};

pub struct WovenBuild<'a> {
    area: BuildArea<'a>,
    pub woven: Woven,
    pub programs: Vec<Program>,
    /// The marked regions that the compiler saw.
    pub compiled: HashSet<RegionIndex>,
    /// The files that it read. Those in the workspace may be named by their copies.
    pub inputs: BTreeSet<PathBuf>,
    artifacts: Vec<Artifact>,
    units: Vec<Unit>,
    rustdocs: Vec<Call>,
}

impl<'a> WovenBuild<'a> {
    /// Builds, and repairs the plan, until the compiler accepts it.
    pub fn new(builder: Builder<'a>, sources: &Sources, plan: &mut Plan) -> Result<Self> {
        let mut area = BuildArea::open(builder, "woven", Flavour::Woven, Warden::start(None)?)?;
        area.merges_doctests = !editions::may_show_drop_order(sources);
        // The records of an earlier run are gone, and it may have been optimised.
        area.touch_roots()?;
        // Macros and build scripts are pointed at the tree.
        builder.layout.tree.create()?;
        let mut is_sound = false;
        loop {
            let woven = plan.weave();
            let files = woven.files.iter().map(|(&id, file)| (sources[id].path.as_path(), file.text.as_str()));
            let files = files.collect();
            area.source.sync(&files)?;
            let Compiled { mut programs, mut rustdocs, artifacts, scripts } = match area.compile()? {
                Ok(compiled) => compiled,
                Err(rejected) if rejected.is_refusal() => {
                    let words = &rejected.outcome.stderr;
                    bail_usage!("{}", words.split_once("error: ").map_or(words.as_str(), |(_, rest)| rest).trim_end())
                }
                Err(rejected) => {
                    let errors: Vec<_> = rejected.errors.iter().map(|error| locate(error, sources)).collect();
                    // A build script may have written to the workspace.
                    if plan.repair(&woven, &errors) || area.source.sync(&files)? {
                        continue;
                    }
                    if !std::mem::replace(&mut is_sound, true) {
                        build_as_written(&mut area)?;
                    }
                    if plan.pin_all() || plan.unweave() {
                        continue;
                    }
                    return Err(our_fault(&rejected));
                }
            };
            let units: Vec<Unit> = read_records(&area.records, kind::UNITS)?.into_values().collect();
            if !units.iter().all(|unit| unit.checks_overflow) && plan.do_without_overflow_checks() {
                continue;
            }
            // A build script may have written to the workspace.
            builder.layout.tree.create()?;
            if !woven.documented.is_empty() {
                let copy = Mirror::new(builder.workspace, &area.dir().join("documented"), Contents::Links);
                copy.prepare()?;
                copy.sync(
                    &woven.documented.iter().map(|(&id, text)| (sources[id].path.as_path(), text.as_str())).collect(),
                )?;
                rustdocs.iter_mut().for_each(|rustdoc| rustdoc.dir = copy.locate(&rustdoc.dir));
            }
            match area.doctests(&rustdocs)? {
                Ok(doctests) => programs.extend(doctests),
                Err(_) if plan.repair_doctests() => continue,
                Err(broken) => {
                    return Err(anyhow!("the doctest `{}` fails without any mutant\n\n{}", broken.name, broken.output));
                }
            }
            if loader::is_self_contained(&artifacts, &scripts) && builder.toolchain.runner.is_empty() {
                loader::hasten(&mut programs);
            }
            let compiled = units.iter().flat_map(|unit| &unit.regions).copied().map(RegionIndex).collect();
            let inputs = inputs::files(builder.workspace.root(), &artifacts, &scripts);
            return Ok(Self { area, woven, programs, compiled, inputs, artifacts, units, rustdocs });
        }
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
        let Ok(doctests) = self.area.doctests(&self.rustdocs)? else { return Ok(false) };
        self.programs.retain(|program| !program.is_doctest());
        self.programs.extend(doctests);
        Ok(true)
    }

    /// A doctest that must not compile might fail to for its edition alone, and so miss a mutant.
    pub(super) fn lets_own_builds_merge(&self) -> bool {
        self.area.merges_doctests && !self.area.has_compile_fail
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
        self.area.touch_roots()?;
        let built = self.area.compile()?.map_err(|rejected| our_fault(&rejected))?;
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

/// Shows the user's own errors in the user's own text.
fn build_as_written(area: &mut BuildArea) -> Result<()> {
    let mut invocation = area.builder.cargo_test(&["--no-run", "--quiet"])?;
    // Cargo refuses the two together.
    invocation.args.retain(|arg| arg != "--doc");
    let outcome = area.warden.run(&Job { invocation, whole_output: true, ..Job::default() })?;
    match outcome.end {
        End::Exited(0) => Ok(()),
        _ => Err(anyhow!("the project does not build\n\n{}", outcome.stderr.trim_end())),
    }
}

fn our_fault(rejected: &Rejected) -> Error {
    let first = rejected.errors.iter().find_map(|error| error.rendered.as_deref()).unwrap_or_default();
    anyhow!("the project builds under cargo, but not under fitcheck\n\n{first}{}", rejected.outcome.stderr.trim_end())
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
