//! A digest of the workspace's files that the build and the tests read, beyond its source.

use std::collections::BTreeSet;
use std::path::PathBuf;

use fitcheck_sandbox::files::real;

use crate::build::{Builder, WovenBuild};
use crate::measure::trace::Suite;

/// The digest is the same on each machine that has the same checkout, so it shows whether shards belong together.
pub fn digest_of_inputs(builder: Builder, suite: &Suite, build: &WovenBuild) -> String {
    let Builder { workspace, layout, toolchain, .. } = builder;
    let root = workspace.root().as_std_path();
    let mut files: BTreeSet<PathBuf> = [root.join("Cargo.toml"), root.join("Cargo.lock")].into();
    files.extend(workspace.members().iter().map(|package| package.manifest_path.clone().into()));

    for read in suite.tests.iter().flat_map(|test| &test.trace.effects.read) {
        if let Ok(path) = read.strip_prefix(layout.tree.root())
            && !path.starts_with("target")
            && !path.starts_with(".git")
        {
            files.insert(root.join(path));
        }
    }
    for path in build.inputs.files().iter().flatten().filter_map(|path| real(path).ok()) {
        let is_output = path.starts_with(workspace.target_dir()) || path.starts_with(workspace.build_dir());
        let is_source = path.extension() == Some("rs".as_ref());
        if path.starts_with(root) && !is_output && !is_source {
            files.insert(path);
        }
    }

    let mut digest = blake3::Hasher::new();
    digest.update(toolchain.version.lines().next().unwrap_or_default().as_bytes());
    for file in files {
        digest.update(&std::fs::read(file).unwrap_or_default());
    }
    digest.finalize().to_hex()[..16].to_owned()
}
