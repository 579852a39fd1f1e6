//! Makes a test program start sooner, where it is made of Rust alone.

use std::collections::BTreeMap;

use cargo_metadata::{Artifact, BuildScript, CrateType};
use fitcheck_sandbox::SERVER_ARGUMENT;
use memchr::memmem::find;

use super::{Program, ProgramKind};

const SEARCH_PATH: &str = "LD_LIBRARY_PATH";

pub fn is_self_contained(artifacts: &[Artifact], scripts: &[BuildScript]) -> bool {
    let is_shared = |kind: &CrateType| matches!(kind, CrateType::DyLib | CrateType::CDyLib);
    !artifacts.iter().any(|it| it.target.crate_types.iter().any(is_shared))
        && scripts.iter().all(|it| it.linked_paths.is_empty() && it.linked_libs.is_empty())
        && !scripts.iter().flat_map(|it| &it.env).any(|(name, _)| name == SEARCH_PATH)
}

/// Cargo adds four folders to the loader's path, and the loader tries some twenty places in each. That is
/// a sixth of a short test's time. Only what is linked with the shared `std` needs them.
pub fn enable_fast_start(programs: &mut [Program]) {
    let inspect = |path: &String| {
        let bytes = std::fs::read(path).unwrap_or_default();
        let holds = |text: &[u8]| find(&bytes, text).is_some();
        let is_static = bytes.starts_with(b"\x7fELF") && !holds(b"libstd-") && !holds(b"librustc_driver-");
        (is_static, holds(SERVER_ARGUMENT.to_bytes()))
    };
    let mut known = BTreeMap::new();
    for Program { invocation, kind, .. } in programs.iter_mut().filter(|it| it.runner_words == 0 && !it.is_faithful) {
        if let (true, has_server) = *known.entry(invocation.program.clone()).or_insert_with_key(inspect) {
            invocation.env.remove(SEARCH_PATH);
            // A harness of its own may read its arguments without `std`.
            invocation.can_fork = has_server && *kind != ProgramKind::Custom;
        }
    }
}
