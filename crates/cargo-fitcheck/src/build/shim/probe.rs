//! Compiles the probe and the coverage probe with the user's own compiler.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_runtime::{COVERAGE_FILES, PROBE_FILES, ROOT_FILE};
use fitcheck_source::weave::PROBE_CRATE;

/// The text of this very file, which holds the compiler's flags. The text is part of the library's name, so that a
/// version of fitcheck with other flags does not reuse a library that an earlier version left.
const RECIPE: &str = include_str!("probe.rs");

/// A digest that changes with the probe's source, with the way in which the probe is compiled, and with `salt`.
pub fn digest(salt: &str) -> String {
    let source: String = PROBE_FILES.iter().chain(COVERAGE_FILES).map(|&(_, text)| text).collect();
    blake3::hash((source + RECIPE + salt).as_bytes()).to_hex()[..16].to_owned()
}

#[derive(Clone, Copy)]
pub enum Probe {
    /// The library that woven code calls.
    Woven,
    /// The object file that a program for fuzzing is linked with.
    Coverage,
}

/// Returns the path of the probe for this compiler and target. The first call compiles it, into the folder `probes`.
pub fn compiled(
    probe: Probe,
    compiler: &str,
    version: &str,
    target: Option<&str>,
    probes: &Utf8Path,
) -> Result<Utf8PathBuf> {
    let digest = digest(&format!("{version}{target:?}"));
    let (library, files, flags): (_, _, &[&str]) = match probe {
        Probe::Woven => (probes.join(format!("lib{PROBE_CRATE}-{digest}.rlib")), PROBE_FILES, &[]),
        Probe::Coverage => (probes.join(format!("coverage-{digest}.o")), COVERAGE_FILES, &["--emit=obj"]),
    };
    fs::create_dir_all(probes)?;
    // Cargo starts several compilers at once, and the shim of each comes here.
    let lock = fs::File::create(probes.join("lock"))?;
    lock.lock()?;
    if library.exists() {
        return Ok(library);
    }
    let dir = tempfile::tempdir_in(probes)?;
    for (name, text) in files {
        fs::write(dir.path().join(name), text)?;
    }
    let built = dir.path().join("probe.rlib");
    let mut command = Command::new(compiler);
    command
        .arg(dir.path().join(ROOT_FILE))
        .args(["--crate-name", PROBE_CRATE, "--crate-type=rlib", "--edition=2024", "--cap-lints=allow"])
        .args(["-Copt-level=2", "-Ccodegen-units=1", &format!("-Cmetadata={digest}")])
        .args(flags);
    // Crates that were built against an earlier copy of the library must accept this copy, so it may hold no path.
    for folder in [std::env::current_dir()?.as_path(), dir.path()] {
        command.arg(format!("--remap-path-prefix={}=", folder.display()));
    }
    if let Some(target) = target {
        command.arg(format!("--target={target}"));
    }
    let output = command.arg("-o").arg(&built).output().with_context(|| format!("could not run {compiler}"))?;
    ensure!(output.status.success(), "could not compile the probe:\n{}", String::from_utf8_lossy(&output.stderr));
    fs::rename(built, &library)?;
    Ok(library)
}

/// Copies the probe's library into a woven crate's output folder.
///
/// When rustc compiles a user of that crate, it searches that folder for the crate's own dependencies. This works in
/// any layout of cargo's folders. It also works for doctests and for packages outside the workspace, which do not pass
/// through the shim.
pub fn place_beside_crate(library: &Utf8Path, out_dir: &Utf8Path) -> Result<()> {
    let placed = out_dir.join(library.file_name().unwrap_or_default());
    if !placed.exists() {
        let draft = tempfile::NamedTempFile::new_in(out_dir)?;
        fs::copy(library, &draft)?;
        draft.persist(&placed).with_context(|| format!("could not write {placed}"))?;
    }
    Ok(())
}
