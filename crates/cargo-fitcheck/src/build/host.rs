//! Compiles one crate with injected items in it. This calls rustc directly, with the arguments that cargo gave rustc.

use std::env::consts::{EXE_EXTENSION, EXE_SUFFIX};
use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use fitcheck_runtime::{CALLER_FILES, ROOT_FILE};
use fitcheck_sandbox::{Invocation, Job, Limits, Outcome, ProcessEnd, Supervisor};
use fitcheck_source::sources::Sources;
use fitcheck_source::weave::{CompileError, PROBE_CRATE, Plan, Woven};

use super::Builder;
use super::arguments::shortened;
use super::shim::{ToolCall, Unit};
use super::woven::locate;
use crate::project::{Contents, WorkspaceCopy};

/// The name under which the tested crate sees the caller's library.
pub const CALLER_CRATE: &str = "__fitcheck_caller";
const LONGEST_BUILD: Duration = Duration::from_secs(600);
/// The flags by which cargo tells rustc what to make and how to report. Each has a value. Each product sets its own.
const REPLACED_FLAGS: [&str; 5] = ["--emit", "--out-dir", "--crate-type", "--json", "--error-format"];
/// The beginnings of the `-C` options that are dropped from cargo's arguments.
const REPLACED_OPTIONS: [&str; 4] = ["extra-filename=", "lto", "opt-level=", "codegen-units="];

/// What a [`Host`] compiles its crate into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    /// A program that serves calls.
    Caller,
    /// Optimised LLVM IR of the exported functions. Functions that turn out identical are merged.
    OptimisedCode,
    /// Only the errors and warnings about the crate and its tests, with the project's own lints. They are clippy's, if that
    /// is installed.
    Diagnostics,
    /// A test program.
    Tests,
}

impl Product {
    /// The name of the product's own folder, inside fitcheck's working folder.
    fn folder_name(self) -> &'static str {
        match self {
            Self::Caller => "calls",
            Self::OptimisedCode => "proofs",
            Self::Diagnostics => "lints",
            Self::Tests => "strengthened",
        }
    }

    /// The flags that make rustc produce this product.
    fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Caller => &["--crate-type=bin", "-Cpanic=unwind"],
            Self::Diagnostics => &["--test", "--emit=metadata", "--cap-lints=warn"],
            Self::Tests => &["--test"],
            // Linking dead code keeps every static visible to other crates. The optimiser would otherwise drop a static
            // that only tests read, or assume the value of a static that only tests write.
            Self::OptimisedCode => &[
                "--crate-type=cdylib",
                "--emit=llvm-ir",
                "-Copt-level=1",
                "-Cpasses=mergefunc",
                "-Ccodegen-units=1",
                "-Clink-dead-code",
            ],
        }
    }
}

/// Whether a build has overflow checks and debug assertions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RuntimeChecks {
    /// Both are on, whatever the project's profile says.
    All,
    AsInProfile,
}

pub enum HostOutcome {
    /// The path of the product, and the source that it was made from.
    Built { path: Utf8PathBuf, woven: Box<Woven> },
    /// The crate does not compile, even without the injected items. With the compiler's first message.
    Rejected(String),
}

/// The folders and arguments for one product. They are prepared once, since a repair compiles the product again.
struct Compiler {
    program: String,
    dir: Utf8PathBuf,
    source: WorkspaceCopy,
    output: Utf8PathBuf,
    supervisor: Supervisor,
    args: Vec<String>,
}

/// A crate into which items can be injected.
pub struct Host<'a> {
    builder: Builder<'a>,
    /// The call by which cargo compiled the crate.
    call: ToolCall,
    /// The root of the copy of the workspace that the call's arguments refer to.
    source_root: Utf8PathBuf,
}

impl<'a> Host<'a> {
    pub(super) fn new(builder: Builder<'a>, unit: &Unit, source_root: &Utf8Path) -> Self {
        Self { builder, call: unit.call.clone(), source_root: source_root.to_owned() }
    }

    /// How to start a built program: in the folder and with the variables that a test of the crate would get.
    pub fn invocation(&self, program: Utf8PathBuf) -> Invocation {
        let dir = self.call.env.get("CARGO_MANIFEST_DIR").map_or(self.call.dir.as_str(), String::as_str).into();
        Invocation { program: program.into(), dir, env: self.call.env.clone(), ..Invocation::default() }
    }

    /// Compiles the product. Injected items that do not compile are dropped from `plan`.
    pub fn build(
        &self,
        sources: &Sources,
        plan: &mut Plan,
        product: Product,
        checks: RuntimeChecks,
    ) -> Result<HostOutcome> {
        let mut compiler = self.prepare(product, checks)?;
        loop {
            let woven = plan.weave();
            let (outcome, errors) = self.compile(&mut compiler, sources, &woven)?;
            match outcome.end {
                ProcessEnd::Exited(0) => {
                    return Ok(HostOutcome::Built { path: compiler.output, woven: Box::new(woven) });
                }
                ProcessEnd::Exceeded(_) => return Ok(HostOutcome::Rejected("it takes too long".to_owned())),
                _ if plan.repair(&woven, &errors) => {}
                _ => {
                    return Ok(HostOutcome::Rejected(
                        errors.into_iter().next().map_or(outcome.stderr, |error| error.message),
                    ));
                }
            }
        }
    }

    /// The errors and the warnings about the crate and its tests, given the source `woven`.
    pub fn complaints(&self, sources: &Sources, woven: &Woven) -> Result<Vec<CompileError>> {
        let mut compiler = self.prepare(Product::Diagnostics, RuntimeChecks::AsInProfile)?;
        let clippy = Utf8Path::new(&compiler.program).with_file_name(format!("clippy-driver{EXE_SUFFIX}"));
        if clippy.is_absolute() && clippy.is_file() {
            compiler.program = clippy.into();
        }
        Ok(self.compile(&mut compiler, sources, woven)?.1)
    }

    /// Whether some lint is forbidden by a flag, so that no attribute can allow it.
    pub fn forbids_lints(&self) -> bool {
        self.call.args.iter().any(|arg| arg.starts_with("--forbid") || arg.starts_with("-F"))
    }

    /// Builds the crate's test program from the source `woven`, and puts it at `path`. The inner error lists the compiler's.
    pub fn build_tests(
        &self,
        sources: &Sources,
        woven: &Woven,
        path: &Utf8Path,
    ) -> Result<Result<(), Vec<CompileError>>> {
        let mut compiler = self.prepare(Product::Tests, RuntimeChecks::AsInProfile)?;
        compiler.args.push(format!("-Cincremental={}", compiler.dir.join("incremental")));
        let (outcome, errors) = self.compile(&mut compiler, sources, woven)?;
        if outcome.end != ProcessEnd::Exited(0) {
            return Ok(Err(errors));
        }
        fs::rename(&compiler.output, path)?;
        Ok(Ok(()))
    }

    fn prepare(&self, product: Product, checks: RuntimeChecks) -> Result<Compiler> {
        let Builder { workspace, layout, .. } = self.builder;
        let dir = layout.work().join(product.folder_name());
        let source = WorkspaceCopy::new(workspace, &dir.join("source"), Contents::Links);
        source.prepare()?;
        let output = dir.join("output").with_extension(EXE_EXTENSION);
        let mut supervisor = Supervisor::start(None)?;
        let mut args = self.arguments(source.root(), product);
        if matches!(product, Product::Caller | Product::Tests) {
            let library = self.caller_library(&mut supervisor, &layout.work().join(Product::Caller.folder_name()))?;
            args.push(format!("--extern={CALLER_CRATE}={library}"));
        }
        if checks == RuntimeChecks::All {
            args.extend(["-Cdebug-assertions=on", "-Coverflow-checks=on"].map(str::to_owned));
        }
        args.extend(["-o".to_owned(), output.to_string()]);
        Ok(Compiler { program: self.call.args[0].clone(), dir, source, output, supervisor, args })
    }

    fn compile(
        &self,
        compiler: &mut Compiler,
        sources: &Sources,
        woven: &Woven,
    ) -> Result<(Outcome, Vec<CompileError>)> {
        let files = woven.files.iter().map(|(&id, file)| (sources[id].path.as_path(), file.text.as_str()));
        compiler.source.sync(&files.collect())?;
        let outcome = self.run(&compiler.program, &mut compiler.supervisor, &compiler.dir, &compiler.args)?;
        let messages = outcome.stderr.lines().filter_map(|line| serde_json::from_str::<Diagnostic>(line).ok());
        // Warnings come only for diagnostics, since the other products have all lints turned off.
        let is_lint = |message: &Diagnostic| message.level == DiagnosticLevel::Warning && message.code.is_some();
        let errors = messages.filter(|message| message.level == DiagnosticLevel::Error || is_lint(message));
        let errors = errors.map(|error| locate(&error, sources)).collect();
        Ok((outcome, errors))
    }

    /// Cargo's arguments for rustc, changed to make `product` from the copy of the workspace at `source_root`.
    fn arguments(&self, source_root: &Utf8Path, product: Product) -> Vec<String> {
        let mut given =
            self.call.args[1..].iter().map(|arg| arg.replace(self.source_root.as_str(), source_root.as_str()));
        let mut args = Vec::new();
        let mut is_optimised = false;
        while let Some(arg) = given.next() {
            let arg = if arg == "-C" { format!("-C{}", given.next().unwrap_or_default()) } else { arg };
            let option = arg.strip_prefix("-C").unwrap_or_default();
            is_optimised |= option.starts_with("opt-level=") && option != "opt-level=0";
            if REPLACED_FLAGS.contains(&arg.as_str()) {
                given.next();
            } else if product == Product::Diagnostics && arg == "--cap-lints=allow"
                || product.flags().contains(&"--test") && arg == "--test"
            {
                continue;
            } else if arg == "--test" {
                // Without `--test`, rustc leaves out the `#[test]` functions, which saves most of the time.
                args.push("--cfg=test".to_owned());
            } else if !REPLACED_FLAGS.iter().any(|flag| arg.starts_with(&format!("{flag}=")))
                && !REPLACED_OPTIONS.iter().any(|name| option.starts_with(name))
            {
                // Cargo gives a library only the `.rmeta` files of its dependencies, but a program also needs their
                // `.rlib` files. Both are passed, since an `.rlib` need not hold the metadata.
                let code = arg.strip_suffix(".rmeta").map(|stem| format!("--extern={stem}.rlib"));
                args.push(arg);
                if let Some(code) = code {
                    args.push(code);
                }
            }
        }
        // The dropped `opt-level` set the default for debug assertions. This flag restores that default. It comes
        // first, so that the profile's own flag overrides it.
        args.insert(0, format!("-Cdebug-assertions={}", if is_optimised { "off" } else { "on" }));
        args.extend(product.flags().iter().map(|&flag| flag.to_owned()));
        args.push("--error-format=json".to_owned());
        args
    }

    /// Returns the path of the caller's library. The library is compiled into `dir`, unless it is there already.
    fn caller_library(&self, supervisor: &mut Supervisor, dir: &Utf8Path) -> Result<Utf8PathBuf> {
        let given = &self.call.args;
        let probe = given.iter().filter(|arg| arg.starts_with(&format!("--extern={PROBE_CRATE}=")));
        let target = given.windows(2).filter(|pair| pair[0] == "--target").flatten();
        let mut args: Vec<String> = probe.chain(target).cloned().collect();
        let files = [CALLER_FILES, &fitcheck::__private::LAW_FILES].concat();
        let digest = blake3::hash(format!("{files:?}{args:?}").as_bytes()).to_hex();
        let library = dir.join(format!("lib{CALLER_CRATE}-{}.rlib", &digest[..16]));
        if library.exists() {
            return Ok(library);
        }
        fs::create_dir_all(dir)?;
        for (name, text) in files {
            fs::write(dir.join(name), text)?;
        }
        let root = dir.join(ROOT_FILE);
        let draft = dir.join("draft.rlib");
        let flags = ["--crate-name", CALLER_CRATE, "--crate-type=rlib", "--edition=2024", "--cap-lints=allow"];
        args.extend(flags.map(str::to_owned));
        args.extend([root.as_str(), "-Cdebug-assertions=off", "-o", draft.as_str()].map(str::to_owned));
        let outcome = self.run(&given[0], supervisor, dir, &args)?;
        ensure!(outcome.end == ProcessEnd::Exited(0), "could not compile the caller:\n{}", outcome.stderr);
        fs::rename(draft, &library)?;
        Ok(library)
    }

    /// Runs a compiler in cargo's folder and with cargo's variables. If `args` are too long for a
    /// command line, they are written to a file in `dir`.
    fn run(&self, compiler: &str, supervisor: &mut Supervisor, dir: &Utf8Path, args: &[String]) -> Result<Outcome> {
        let invocation = Invocation {
            program: compiler.to_owned(),
            args: shortened(args, &dir.join("arguments"))?,
            dir: self.call.dir.clone().into(),
            env: self.call.env.clone(),
            // The variable names a job server that ended with cargo.
            unset: vec!["CARGO_MAKEFLAGS".to_owned()],
            can_fork: false,
        };
        let limits = Limits { cpu: LONGEST_BUILD, ..Limits::default() };
        supervisor.run(&Job { invocation, limits, whole_output: true, ..Job::default() })
    }
}
