//! Keeps the records of the woven build's crates from one run to the next, so that cargo need not build a crate again
//! only to have it recorded.
//!
//! The shim writes a crate's record whenever it compiles the crate. So each crate that cargo finds fresh has a true record,
//! provided that cargo builds them all again when the records are lost. The *epoch* sees to that.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_sandbox::files::{empty_folder, write_whole};
use fitcheck_source::digest::Digest;

use super::Builder;
use super::shim::Unit;

/// The file that holds the digest of the set-up, and then the epoch.
const EPOCH_FILE: &str = "epoch.txt";

pub(super) struct UnitRecords {
    pub folder: Utf8PathBuf,
    /// A text that changes whenever the folder is emptied. Cargo builds the members again when it changes.
    pub epoch: String,
}

impl UnitRecords {
    /// `dir` is the build's own folder, which is kept between runs.
    pub fn open(builder: Builder, dir: &Utf8Path) -> Result<Self> {
        let Builder { workspace, toolchain, cargo, tests, scratch, .. } = builder;
        // A record holds the variables from cargo's configuration, which may be secrets.
        let may_last = toolchain.config.variables().is_empty();
        let folder = if may_last { dir.join("units") } else { scratch.join("units") };

        // With another set-up, cargo gives the crates other names, and the old records would be mistaken for theirs.
        let manifests = workspace.members().iter().map(|package| package.manifest_path.clone());
        let files = manifests.chain(["Cargo.toml", "Cargo.lock"].map(|name| workspace.root().join(name)));
        let contents: Vec<_> = files.map(|path| fs::read(path).ok()).collect();
        let Digest(setup) =
            Digest::of((contents, toolchain.settings(), cargo.test_arguments(), tests.target_arguments()));
        let stored = fs::read_to_string(folder.join(EPOCH_FILE)).unwrap_or_default();
        if let Some(epoch) = stored.strip_prefix(&format!("{setup} ")).filter(|_| !builder.is_fresh) {
            return Ok(Self { epoch: epoch.to_owned(), folder });
        }
        let epoch = fastrand::u64(..).to_string();
        empty_folder(folder.as_ref())?;
        write_whole(&folder.join(EPOCH_FILE), format!("{setup} {epoch}"))?;
        Ok(Self { folder, epoch })
    }

    /// The records, by the names of rustc's outputs. Some may be of crates that the workspace no longer has.
    pub fn read(&self) -> Result<BTreeMap<String, Unit>> {
        let mut units = BTreeMap::new();
        for entry in self.folder.read_dir_utf8()? {
            let entry = entry?;
            if entry.path().extension().is_none() {
                units.insert(entry.file_name().to_owned(), serde_json::from_slice(&fs::read(entry.path())?)?);
            }
        }
        Ok(units)
    }
}
