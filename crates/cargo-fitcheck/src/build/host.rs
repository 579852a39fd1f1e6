//! Compiles one crate with guests in it, straight with rustc and the arguments that cargo gave it.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use fitcheck_runtime::CALLER_FILES;
use fitcheck_sandbox::{Invocation, Job, Limits, Outcome, ProcessEnd, Supervisor};
use fitcheck_source::sources::Sources;
use fitcheck_source::weave::{CompileError, PROBE_CRATE, Plan, Woven};

use super::Builder;
use super::arguments::shortened;
use super::shim::{Call, Unit};
use super::woven::locate;
use crate::project::{Contents, WorkspaceCopy};

pub const CALLER_CRATE: &str = "__fitcheck_caller";
const LONGEST_BUILD: Duration = Duration::from_secs(600);
/// Cargo's flags that say what to make and how to report. Each has a value.
const REPLACED_FLAGS: [&str; 5] = ["--emit", "--out-dir", "--crate-type", "--json", "--error-format"];
const REPLACED_OPTIONS: [&str; 4] = ["extra-filename=", "lto", "opt-level=", "codegen-units="];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    /// A program that serves calls.
    Caller,
    /// Optimised LLVM IR of the exported functions, with identical ones merged.
    OptimisedCode,
    /// Nothing but the verdict of the compiler on the unit tests, with the project's own lints.
    Diagnostics,
}

/// What it takes to compile one product, again and again.
struct Compiler {
    dir: Utf8PathBuf,
    source: WorkspaceCopy,
    output: Utf8PathBuf,
    supervisor: Supervisor,
    args: Vec<String>,
}

pub struct Host<'a> {
    builder: Builder<'a>,
    call: Call,
    /// The copy of the source that the call names.
    source_root: Utf8PathBuf,
}

impl<'a> Host<'a> {
    pub(super) fn new(builder: Builder<'a>, unit: &Unit, source_root: &Utf8Path) -> Self {
        Self { builder, call: unit.call.clone(), source_root: source_root.to_owned() }
    }

    /// How to start what was built, as a test of the crate would be.
    pub fn invocation(&self, program: Utf8PathBuf) -> Invocation {
        let dir = self.call.env.get("CARGO_MANIFEST_DIR").map_or(self.call.dir.as_str(), String::as_str).into();
        Invocation { program: program.into(), dir, env: self.call.env.clone(), ..Invocation::default() }
    }

    /// Leaves out the guests that do not compile. The inner error is the compiler's word on the rest.
    /// `all_checks` turns on overflow checks and debug assertions, whatever the profile says.
    pub fn build(
        &self,
        sources: &Sources,
        plan: &mut Plan,
        product: Product,
        all_checks: bool,
    ) -> Result<Result<(Utf8PathBuf, Woven), String>> {
        let mut compiler = self.prepare(product, all_checks)?;
        loop {
            let woven = plan.weave();
            let (outcome, errors) = self.compile(&mut compiler, sources, &woven)?;
            match outcome.end {
                ProcessEnd::Exited(0) => return Ok(Ok((compiler.output, woven))),
                ProcessEnd::Exceeded(_) => return Ok(Err("it takes too long".to_owned())),
                _ if plan.repair(&woven, &errors) => {}
                _ => return Ok(Err(errors.into_iter().next().map_or(outcome.stderr, |error| error.message))),
            }
        }
    }

    /// The errors that the project's own unit tests would have with this source.
    pub fn errors_in_tests(&self, sources: &Sources, woven: &Woven) -> Result<Vec<CompileError>> {
        Ok(self.compile(&mut self.prepare(Product::Diagnostics, false)?, sources, woven)?.1)
    }

    fn prepare(&self, product: Product, all_checks: bool) -> Result<Compiler> {
        let Builder { workspace, layout, .. } = self.builder;
        let dir = layout.work().join(match product {
            Product::Caller => "calls",
            Product::OptimisedCode => "proofs",
            Product::Diagnostics => "lints",
        });
        let source = WorkspaceCopy::new(workspace, &dir.join("source"), Contents::Links);
        source.prepare()?;
        let output = dir.join("output").with_extension(std::env::consts::EXE_EXTENSION);
        let mut supervisor = Supervisor::start(None)?;
        let mut args = self.arguments(source.root(), product);
        if product == Product::Caller {
            args.push(format!("--extern={CALLER_CRATE}={}", self.caller_library(&mut supervisor, &dir)?));
        }
        if all_checks {
            args.extend(["-Cdebug-assertions=on", "-Coverflow-checks=on"].map(str::to_owned));
        }
        args.extend(["-o".to_owned(), output.to_string()]);
        Ok(Compiler { dir, source, output, supervisor, args })
    }

    fn compile(
        &self,
        compiler: &mut Compiler,
        sources: &Sources,
        woven: &Woven,
    ) -> Result<(Outcome, Vec<CompileError>)> {
        let files = woven.files.iter().map(|(&id, it)| (sources[id].path.as_path(), it.text.as_str()));
        compiler.source.sync(&files.collect())?;
        let outcome = self.rustc(&mut compiler.supervisor, &compiler.dir, &compiler.args)?;
        let messages = outcome.stderr.lines().filter_map(|line| serde_json::from_str::<Diagnostic>(line).ok());
        let errors = messages.filter(|message| message.level == DiagnosticLevel::Error);
        let errors = errors.map(|error| locate(&error, sources)).collect();
        Ok((outcome, errors))
    }

    fn arguments(&self, source_root: &Utf8Path, product: Product) -> Vec<String> {
        let mut given =
            self.call.args[1..].iter().map(|arg| arg.replace(self.source_root.as_str(), source_root.as_str()));
        let (mut args, mut is_optimised) = (Vec::new(), false);
        while let Some(arg) = given.next() {
            let arg = if arg == "-C" { format!("-C{}", given.next().unwrap_or_default()) } else { arg };
            let option = arg.strip_prefix("-C").unwrap_or_default();
            is_optimised |= option.starts_with("opt-level=") && option != "opt-level=0";
            if REPLACED_FLAGS.contains(&arg.as_str()) {
                given.next();
            } else if product == Product::Diagnostics && (arg == "--test" || arg == "--cap-lints=allow") {
                continue;
            } else if arg == "--test" {
                // The `#[test]` functions then drop out, which saves most of the time.
                args.push("--cfg=test".to_owned());
            } else if !REPLACED_FLAGS.iter().any(|flag| arg.starts_with(&format!("{flag}=")))
                && !REPLACED_OPTIONS.iter().any(|name| option.starts_with(name))
            {
                // Cargo gives a library only the metadata of its dependencies, but a program needs their code.
                // The metadata stays, since the code's file need not hold it too.
                let code = arg.strip_suffix(".rmeta").map(|stem| format!("--extern={stem}.rlib"));
                args.extend([arg].into_iter().chain(code));
            }
        }
        // The level gives the default for debug assertions, which the profile's own flag overrides.
        args.insert(0, format!("-Cdebug-assertions={}", if is_optimised { "off" } else { "on" }));
        let own: &[&str] = match product {
            Product::Caller => &["--crate-type=bin", "-Cpanic=unwind"],
            Product::Diagnostics => &["--test", "--emit=metadata"],
            // Linking dead code keeps every static in sight of other crates. The optimiser would otherwise
            // drop one that only tests read, or fix the value of one that only tests write.
            Product::OptimisedCode => &[
                "--crate-type=cdylib",
                "--emit=llvm-ir",
                "-Copt-level=1",
                "-Cpasses=mergefunc",
                "-Ccodegen-units=1",
                "-Clink-dead-code",
            ],
        };
        args.extend(own.iter().chain(&["--error-format=json"]).map(|&arg| arg.to_owned()));
        args
    }

    fn caller_library(&self, supervisor: &mut Supervisor, dir: &Utf8Path) -> Result<Utf8PathBuf> {
        let given = &self.call.args;
        let probe = given.iter().filter(|arg| arg.starts_with(&format!("--extern={PROBE_CRATE}=")));
        let target = given.windows(2).filter(|pair| pair[0] == "--target").flatten();
        let mut args: Vec<String> = probe.chain(target).cloned().collect();
        let files = [CALLER_FILES, fitcheck::__private::LAW_FILES].concat();
        let digest = blake3::hash(format!("{files:?}{args:?}").as_bytes()).to_hex();
        let library = dir.join(format!("lib{CALLER_CRATE}-{}.rlib", &digest[..16]));
        if !library.exists() {
            files.iter().try_for_each(|(name, text)| fs::write(dir.join(name), text))?;
            let (root, draft) = (dir.join(CALLER_FILES[0].0), dir.join("draft.rlib"));
            let fixed = ["--crate-name", CALLER_CRATE, "--crate-type=rlib", "--edition=2024", "--cap-lints=allow"];
            args.extend(
                fixed
                    .into_iter()
                    .chain([root.as_str(), "-Cdebug-assertions=off", "-o", draft.as_str()])
                    .map(str::to_owned),
            );
            let outcome = self.rustc(supervisor, dir, &args)?;
            ensure!(outcome.end == ProcessEnd::Exited(0), "could not compile the caller:\n{}", outcome.stderr);
            fs::rename(draft, &library)?;
        }
        Ok(library)
    }

    fn rustc(&self, supervisor: &mut Supervisor, dir: &Utf8Path, args: &[String]) -> Result<Outcome> {
        let args = shortened(args, &dir.join("arguments"))?;
        let Call { args: given, dir, env, .. } = self.call.clone();
        let program = given[0].clone();
        let invocation = Invocation {
            program,
            args,
            dir: dir.into(),
            env,
            unset: vec!["CARGO_MAKEFLAGS".to_owned()],
            can_fork: false,
        };
        let limits = Limits { cpu: LONGEST_BUILD, ..Limits::default() };
        supervisor.run(&Job { invocation, limits, whole_output: true, ..Job::default() })
    }
}
