//! The test programs that a build has made.

use std::ops::Deref;
use std::sync::Arc;

use camino::Utf8PathBuf;
use fitcheck_sandbox::Invocation;

use super::BuildOutput;

/// The programs of one build. A set never changes: another build gives another set.
#[derive(Clone, Default)]
pub struct ProgramSet(Arc<[Program]>);

/// One program that `cargo test` would start.
#[derive(Clone, Debug)]
pub struct Program {
    pub package: String,
    /// The first file of the program's crate, or the file that holds the doctest. Relative to the workspace root.
    pub file: Utf8PathBuf,
    pub kind: ProgramKind,
    /// How to start the program. Cargo's working folder and variables are moved to the test tree.
    pub invocation: Invocation,
    /// The program takes no shortcut that a test could notice. It keeps its debug information, is started anew for each
    /// run, and gets the user's own settings for backtraces and stacks. That is slower, so it is only for a suite that
    /// fails otherwise.
    pub is_faithful: bool,
    /// Set if some of the program's tests are left out. These tests then make up the whole program.
    pub kept_tests: Option<Vec<String>>,
    /// The build that made the program.
    pub output: Arc<BuildOutput>,
    /// How many words at the start of the invocation are the user's runner.
    pub(super) runner_words: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    /// The program has Rust's built-in harness, so it can list its tests and run any of them.
    Libtest,
    /// The program has a harness of its own, so it can only be run whole.
    Custom,
    Doctest {
        name: String,
        should_panic: bool,
    },
    /// The program is no test, but a [step of the build](super::BuildStep).
    BuildStep,
}

impl From<Vec<Program>> for ProgramSet {
    fn from(programs: Vec<Program>) -> Self {
        Self(programs.into())
    }
}

impl Deref for ProgramSet {
    type Target = [Program];

    fn deref(&self) -> &[Program] {
        &self.0
    }
}

impl ProgramSet {
    /// For each of the `traced` programs of another build, finds the same program in this set. The result keeps what
    /// tracing has shown about the program.
    pub fn counterparts(&self, traced: &[Program]) -> Vec<Option<Program>> {
        let mut unmatched: Vec<&Program> = self.iter().collect();
        let counterpart = |old: &Program| {
            let position = unmatched.iter().position(|new| new.is_same(old))?;
            let mut program = unmatched.remove(position).clone();
            program.set_kind(old.kind.clone());
            program.kept_tests.clone_from(&old.kept_tests);
            Some(program)
        };
        traced.iter().map(counterpart).collect()
    }
}

impl Program {
    pub fn is_doctest(&self) -> bool {
        self.doctest_name().is_some()
    }

    pub fn set_kind(&mut self, kind: ProgramKind) {
        // A harness of its own may read its arguments without `std`, which a fork server cannot change.
        self.invocation.can_fork &= kind != ProgramKind::Custom;
        self.kind = kind;
    }

    pub(super) fn doctest_name(&self) -> Option<&str> {
        if let ProgramKind::Doctest { name, .. } = &self.kind { Some(name) } else { None }
    }

    /// The same program, but started from another file.
    pub fn with_executable(&self, path: &str) -> Self {
        let mut program = self.clone();
        *match self.runner_words {
            0 => &mut program.invocation.program,
            words => &mut program.invocation.args[words - 1],
        } = path.to_owned();
        program
    }

    pub fn executable(&self) -> &str {
        match self.runner_words {
            0 => &self.invocation.program,
            words => &self.invocation.args[words - 1],
        }
    }

    /// Whether the program's file has this text in it.
    pub fn holds(&self, text: &str) -> bool {
        memchr::memmem::find(&std::fs::read(self.executable()).unwrap_or_default(), text.as_bytes()).is_some()
    }

    /// Whether `other` is this program, from any build.
    pub fn is_same(&self, other: &Self) -> bool {
        let is_same_test = self.kind == other.kind || !self.is_doctest() && !other.is_doctest();
        self.package == other.package && self.file == other.file && is_same_test
    }
}
