//! Sources to test programs.
//!
//! Cargo runs on the user's real manifest, so that dependencies are reused. Shims point the
//! compiler at a copy of the source, and record each test program in place of running it.

mod arguments;
mod binaries;
mod cargo;
mod config;
mod doctests;
mod editions;
mod host;
mod inputs;
mod loader;
mod optimised;
mod options;
mod own;
mod plain;
mod redirect;
mod scripts;
mod shim;
mod toolchain;
mod woven;

pub use arguments::LONGEST_COMMAND_BYTES;
pub use binaries::Binaries;
use camino::Utf8PathBuf;
pub use cargo::Builder;
pub use doctests::{BrokenDoctest, Doctests};
use fitcheck_sandbox::Invocation;
pub use host::{CALLER_CRATE, Host, Product};
pub use optimised::Optimised;
pub use options::TestOptions;
pub use own::{OwnBuilder, Rebuilt};
pub use plain::{PlainBuild, PlainCargo};
pub use scripts::Script;
pub use shim::Shim;
pub use toolchain::Toolchain;
pub use woven::WovenBuild;

/// One thing that `cargo test` would start.
#[derive(Clone, Debug)]
pub struct Program {
    pub package: String,
    /// Its crate's first file, or the file that holds the doctest. Relative to the workspace root.
    pub file: Utf8PathBuf,
    pub kind: ProgramKind,
    /// With cargo's working folder and variables, moved to the copy of the tree.
    pub invocation: Invocation,
    /// It has its debug information, is started anew for each run, and gets the user's own settings for
    /// backtraces and stacks. That is slower, and is only for a suite that fails otherwise.
    pub is_faithful: bool,
    /// Where some of its tests are left out, the others, which then make up the whole program.
    pub kept_tests: Option<Vec<String>>,
    /// How many of the invocation's words are the user's runner.
    runner_words: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    /// It can list its tests, and run any of them.
    Libtest,
    /// `harness = false`: it can only be run whole.
    Custom,
    Doctest {
        name: String,
        should_panic: bool,
    },
}

impl Program {
    pub fn is_doctest(&self) -> bool {
        matches!(self.kind, ProgramKind::Doctest { .. })
    }

    fn doctest_name(&self) -> Option<&str> {
        if let ProgramKind::Doctest { name, .. } = &self.kind { Some(name) } else { None }
    }

    fn executable(&self) -> &str {
        self.runner_words.checked_sub(1).map_or(&self.invocation.program, |at| &self.invocation.args[at])
    }

    /// The `new` program, with what tracing the `old` one has shown.
    pub fn rebuilt(old: &Self, new: &Self) -> Self {
        Self { kind: old.kind.clone(), kept_tests: old.kept_tests.clone(), ..new.clone() }
    }

    /// Whether `other` is this program from another build.
    pub fn is_same(&self, other: &Self) -> bool {
        let same_test = self.kind == other.kind || !self.is_doctest() && !other.is_doctest();
        self.package == other.package && self.file == other.file && same_test
    }
}
