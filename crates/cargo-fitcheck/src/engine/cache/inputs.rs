//! A digest of the workspace's files that the build and the tests read, beyond its source.

use std::collections::BTreeSet;
use std::path::Path;

use fitcheck_sandbox::files::real;

use crate::build::{Builder, WovenBuild};
use crate::measure::trace::Suite;

/// The digest is the same on each machine that has the same checkout, so it shows whether shards belong together.
pub fn digest_of_inputs(builder: Builder, suite: &Suite, build: &WovenBuild) -> String {
    let Builder { workspace, layout, toolchain, .. } = builder;
    let read = suite.tests.iter().flat_map(|test| &test.trace.effects.read);
    let read = read
        .filter_map(|path| path.strip_prefix(layout.tree.root()).ok())
        .filter(|path| !path.starts_with("target") && !path.starts_with(".git"));
    let manifests = workspace.members().iter().map(|package| package.manifest_path.as_std_path());
    let included = build.inputs.iter().flatten().filter_map(|path| real(path).ok()).filter(|path| {
        path.starts_with(workspace.root())
            && !path.starts_with(workspace.target_dir())
            && !path.starts_with(workspace.build_dir())
    });
    let included: Vec<_> = included.filter(|path| path.extension() != Some("rs".as_ref())).collect();
    let paths = read
        .chain(manifests)
        .chain(included.iter().map(AsRef::as_ref))
        .chain(["Cargo.toml", "Cargo.lock"].map(Path::new));
    let mut digest = blake3::Hasher::new();
    digest.update(toolchain.version.lines().next().unwrap_or_default().as_bytes());
    for path in paths.map(|path| workspace.root().as_std_path().join(path)).collect::<BTreeSet<_>>() {
        digest.update(&std::fs::read(path).unwrap_or_default());
    }
    digest.finalize().to_hex()[..16].to_owned()
}
