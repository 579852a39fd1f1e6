//! Spares a test program the search for libraries that it does not need.

use std::collections::BTreeMap;

use cargo_metadata::{Artifact, BuildScript, CrateType};

use super::Program;

const SEARCH_PATH: &str = "LD_LIBRARY_PATH";

/// Cargo adds four folders to the loader's path, and the loader tries some twenty places in each. That is
/// a sixth of a short test's time. Only shared libraries, and what is linked with the shared `std`, need them.
pub fn needs_cargos_folders(artifacts: &[Artifact], scripts: &[BuildScript]) -> bool {
    let is_shared = |kind: &CrateType| matches!(kind, CrateType::DyLib | CrateType::CDyLib);
    artifacts.iter().any(|it| it.target.crate_types.iter().any(is_shared))
        || scripts.iter().any(|it| !it.linked_paths.is_empty())
}

pub fn shorten_search(program: &mut Program, known: &mut BTreeMap<String, bool>) {
    let path = &program.invocation.program;
    let is_static = |path: &String| {
        std::fs::read(path).is_ok_and(|bytes| {
            bytes.starts_with(b"\x7fELF")
                && ["libstd-", "librustc_driver-"]
                    .iter()
                    .all(|name| memchr::memmem::find(&bytes, name.as_bytes()).is_none())
        })
    };
    if *known.entry(path.clone()).or_insert_with_key(is_static) {
        program.invocation.env.remove(SEARCH_PATH);
    }
}
