//! The build scripts that an edit to the source would run again, and how to run one ourselves to see what it reads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::{Artifact, BuildScript, Package};
use cargo_platform::Cfg;
use fitcheck_sandbox::Invocation;
use fitcheck_source::sources::normalise;

use super::Builder;
use super::inputs::printed_by;

pub struct Script {
    /// In the tests' copy, with about the variables that cargo would set.
    pub invocation: Invocation,
    /// The source files whose change would run it again.
    pub watched: BTreeSet<PathBuf>,
}

pub(super) fn watching(
    builder: Builder,
    artifacts: &[Artifact],
    runs: &[BuildScript],
    files: &BTreeSet<PathBuf>,
    out_dir: &Path,
) -> Result<Vec<Script>> {
    let mut scripts = Vec::new();
    for artifact in artifacts.iter().filter(|artifact| artifact.target.is_custom_build()) {
        let package = builder.workspace.members().iter().find(|package| package.id == artifact.package_id);
        let run = runs.iter().find(|run| run.package_id == artifact.package_id);
        let (Some(package), Some(run), Some(program)) = (package, run, artifact.filenames.first()) else { continue };
        let folder = package.manifest_path.parent().unwrap_or(&package.manifest_path);
        let output = printed_by(run).unwrap_or_default();
        let named =
            output.lines().filter_map(|line| Some(normalise(&folder.join(line.split_once(":rerun-if-changed=")?.1))));
        // A script that names nothing to watch runs again after any change in its package.
        let places = if output.contains(":rerun-if-") { named.collect() } else { vec![folder.to_owned()] };
        let watched: BTreeSet<PathBuf> =
            files.iter().filter(|file| places.iter().any(|place| file.starts_with(place))).cloned().collect();
        if !watched.is_empty() {
            let mut env = variables(builder, package, artifact)?;
            env.insert("OUT_DIR".to_owned(), out_dir.display().to_string());
            let dir = builder.layout.tree.locate(folder).into();
            let invocation = Invocation { program: program.to_string(), dir, env, ..Invocation::default() };
            scripts.push(Script { invocation, watched });
        }
    }
    Ok(scripts)
}

/// Those that scripts commonly need.
fn variables(builder: Builder, package: &Package, artifact: &Artifact) -> Result<BTreeMap<String, String>> {
    let Builder { toolchain, layout, .. } = builder;
    let (manifest, version) = (layout.tree.locate(&package.manifest_path), &package.version);
    let plain = [
        ("CARGO", toolchain.cargo.clone()),
        ("CARGO_MANIFEST_DIR", manifest.parent().unwrap_or(&manifest).to_string()),
        ("CARGO_MANIFEST_PATH", manifest.to_string()),
        ("CARGO_PKG_NAME", package.name.to_string()),
        ("CARGO_PKG_VERSION", version.to_string()),
        ("CARGO_PKG_VERSION_MAJOR", version.major.to_string()),
        ("CARGO_PKG_VERSION_MINOR", version.minor.to_string()),
        ("CARGO_PKG_VERSION_PATCH", version.patch.to_string()),
        ("CARGO_ENCODED_RUSTFLAGS", String::new()),
        ("RUSTC", toolchain.rustc.clone()),
        ("RUSTDOC", toolchain.rustdoc.clone()),
        ("HOST", toolchain.host.clone()),
        ("TARGET", toolchain.targets[0].clone()),
        ("PROFILE", "debug".to_owned()),
        ("OPT_LEVEL", "0".to_owned()),
        ("DEBUG", "false".to_owned()),
        ("NUM_JOBS", "1".to_owned()),
    ];
    let mut variables = BTreeMap::from(plain.map(|(name, value)| (name.to_owned(), value)));
    let name = |prefix: &str, name: &str| format!("{prefix}{}", name.to_uppercase().replace('-', "_"));
    variables.extend(artifact.features.iter().map(|feature| (name("CARGO_FEATURE_", feature), "1".to_owned())));
    for cfg in toolchain.cfgs(&toolchain.targets[0])? {
        let (key, value) = match cfg {
            Cfg::Name(key) => (key, String::new()),
            Cfg::KeyPair(key, value) => (key, value),
        };
        let entry = variables.entry(name("CARGO_CFG_", key.as_str()));
        entry.and_modify(|values| *values += &format!(",{value}")).or_insert(value);
    }
    Ok(variables)
}
