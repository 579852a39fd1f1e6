//! Compiles the probe with the user's own compiler.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_runtime::PROBE_FILES;
use fitcheck_source::weave::PROBE_CRATE;

/// This very file. Other flags make another library, which must not take the name of one that an earlier version left.
const RECIPE: &str = include_str!("probe.rs");

/// Changes with the probe's source, with the way in which it is compiled, and with `salt`.
pub fn digest(salt: &str) -> String {
    blake3::hash((PROBE_FILES.map(|(_, text)| text).concat() + RECIPE + salt).as_bytes()).to_hex()[..16].to_owned()
}

/// The probe for this compiler and target. It is compiled once, into the folder `probes`.
pub fn library(compiler: &str, version: &str, target: Option<&str>, probes: &Utf8Path) -> Result<Utf8PathBuf> {
    let digest = digest(&format!("{version}{target:?}"));
    let library = probes.join(format!("lib{PROBE_CRATE}-{digest}.rlib"));
    // Cargo starts several compilers at once.
    fs::create_dir_all(probes)?;
    let lock = fs::File::create(probes.join("lock"))?;
    lock.lock()?;
    if library.exists() {
        return Ok(library);
    }
    let dir = tempfile::tempdir_in(probes)?;
    PROBE_FILES.iter().try_for_each(|(name, text)| fs::write(dir.path().join(name), text))?;
    let built = dir.path().join("probe.rlib");
    let output = Command::new(compiler)
        .arg(dir.path().join("lib.rs"))
        .args(["--crate-name", PROBE_CRATE, "--crate-type=rlib", "--edition=2024", "--cap-lints=allow"])
        .args(["-Copt-level=2", "-Ccodegen-units=1", &format!("-Cmetadata={digest}")])
        // Crates that were built with an earlier copy must accept this one, so it holds no path.
        .args(
            [std::env::current_dir()?.as_path(), dir.path()].map(|it| format!("--remap-path-prefix={}=", it.display())),
        )
        .args(target.map(|target| format!("--target={target}")))
        .arg("-o")
        .arg(&built)
        .output()
        .with_context(|| format!("could not run {compiler}"))?;
    ensure!(output.status.success(), "could not compile the probe:\n{}", String::from_utf8_lossy(&output.stderr));
    fs::rename(built, &library)?;
    Ok(library)
}

/// Whoever uses a crate searches that crate's folder for what it depends on. That holds in any layout of
/// cargo's folders, and also for doctests and for outside packages, which do not pass through our shim.
pub fn place_beside_crate(library: &Utf8Path, out_dir: &Utf8Path) -> Result<()> {
    let placed = out_dir.join(library.file_name().unwrap_or_default());
    if !placed.exists() {
        let draft = tempfile::NamedTempFile::new_in(out_dir)?;
        fs::copy(library, &draft)?;
        draft.persist(&placed).with_context(|| format!("could not write {placed}"))?;
    }
    Ok(())
}
