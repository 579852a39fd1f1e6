//! Makes a test program start faster, if it loads no shared library that the build made or found.

use std::collections::BTreeMap;

use cargo_metadata::{Artifact, BuildScript, CrateType};
use fitcheck_sandbox::FORK_SERVER_ARGUMENT;
use memchr::memmem::find;

use super::{Program, ProgramKind};

/// The variable that lists the folders in which the dynamic loader looks for shared libraries.
const SEARCH_PATH: &str = "LD_LIBRARY_PATH";

/// Whether a build is made of statically linked Rust alone.
///
/// That means that no crate is a shared library, and that no build script links a library or sets the loader's path.
pub fn is_self_contained(artifacts: &[Artifact], scripts: &[BuildScript]) -> bool {
    let is_shared = |kind: &CrateType| matches!(kind, CrateType::DyLib | CrateType::CDyLib);
    !artifacts.iter().any(|artifact| artifact.target.crate_types.iter().any(is_shared))
        && scripts.iter().all(|script| script.linked_paths.is_empty() && script.linked_libs.is_empty())
        && !scripts.iter().flat_map(|script| &script.env).any(|(name, _)| name == SEARCH_PATH)
}

/// Takes two shortcuts for the programs of a [self-contained](is_self_contained) build.
///
/// - The program runs without cargo's additions to the loader's path. Cargo adds four folders, and the loader tries
///   some twenty places in each, which is a sixth of a short test's time. Only a program that links to the shared
///   `std` needs those folders.
/// - The program is started once and then forked for each run, if it holds the probe's fork server.
///
/// A program that has a runner, or that must be [faithful](Program::is_faithful), takes neither shortcut.
pub fn enable_fast_start(programs: &mut [Program]) {
    // Merged doctests share one executable, which is read only once.
    let mut inspected = BTreeMap::new();
    for program in programs.iter_mut().filter(|program| program.runner_words == 0 && !program.is_faithful) {
        let path = program.invocation.program.clone();
        let executable = inspected.entry(path).or_insert_with_key(|path| Executable::inspect(path));
        if executable.is_static_elf {
            program.invocation.env.remove(SEARCH_PATH);
            // A forked process gets its arguments through `std`, and a custom harness may read them in another way.
            program.invocation.can_fork = executable.has_fork_server && program.kind != ProgramKind::Custom;
        }
    }
}

/// What the bytes of an executable show.
struct Executable {
    /// The file is in the ELF format, and names no shared library of Rust's own.
    is_static_elf: bool,
    has_fork_server: bool,
}

impl Executable {
    fn inspect(path: &str) -> Self {
        let bytes = std::fs::read(path).unwrap_or_default();
        let holds = |text: &[u8]| find(&bytes, text).is_some();
        let is_static_elf = bytes.starts_with(b"\x7fELF") && !holds(b"libstd-") && !holds(b"librustc_driver-");
        if !is_static_elf {
            log::debug!("{path} is started anew for each run, because it is not an ELF program with `std` linked in.");
        }
        Self { is_static_elf, has_fork_server: holds(FORK_SERVER_ARGUMENT.to_bytes()) }
    }
}
