//! Compiles the probe with the user's own compiler.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use crate::weave::PROBE_CRATE;

const FILES: [(&str, &str); 6] = [
    ("forks.rs", include_str!("../../../probe/forks.rs")),
    ("server.rs", include_str!("../../../probe/server.rs")),
    ("lib.rs", include_str!("../../../probe/lib.rs")),
    ("board.rs", include_str!("../../../probe/board.rs")),
    ("unix.rs", include_str!("../../../probe/unix.rs")),
    ("windows.rs", include_str!("../../../probe/windows.rs")),
];

/// Changes with the probe's source and with `salt`.
pub fn digest(salt: &str) -> String {
    blake3::hash((FILES.map(|(_, text)| text).concat() + salt).as_bytes()).to_hex()[..16].to_owned()
}

/// It goes in `deps`, where doctests and other packages that depend on a member will look for it.
pub fn library(compiler: &str, version: &str, target: Option<&str>, deps: &Utf8Path) -> Result<Utf8PathBuf> {
    let digest = digest(&format!("{version}{target:?}"));
    let library = deps.join(format!("lib{PROBE_CRATE}-{digest}.rlib"));
    // Cargo starts several compilers at once.
    let lock = fs::File::create(deps.join(format!("{PROBE_CRATE}.lock")))?;
    lock.lock()?;
    if library.exists() {
        return Ok(library);
    }
    let dir = tempfile::tempdir_in(deps)?;
    FILES.iter().try_for_each(|(name, text)| fs::write(dir.path().join(name), text))?;
    let built = dir.path().join("probe.rlib");
    let output = Command::new(compiler)
        .arg(dir.path().join("lib.rs"))
        .args(["--crate-name", PROBE_CRATE, "--crate-type=rlib", "--edition=2024", "--cap-lints=allow"])
        .args(["-Copt-level=2", "-Ccodegen-units=1", &format!("-Cmetadata={digest}")])
        .args(target.map(|target| format!("--target={target}")))
        .arg("-o")
        .arg(&built)
        .output()
        .with_context(|| format!("could not run {compiler}"))?;
    ensure!(output.status.success(), "could not compile the probe:\n{}", String::from_utf8_lossy(&output.stderr));
    fs::rename(built, &library)?;
    Ok(library)
}
