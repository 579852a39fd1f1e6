//! Finds the user's files that the compiler reads without telling cargo. A proc macro can read any file, and so can
//! a doctest's `include_str!`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use fitcheck_sandbox::files::real;
use fitcheck_sandbox::run_and_record_reads;

use super::{Flavour, Settings, exit_code, run_to_end};

const SYSTEM_FOLDERS: [&str; 10] =
    ["/dev", "/etc", "/lib", "/lib64", "/nix", "/proc", "/sys", "/usr/lib", "/usr/libexec", "/usr/share"];

/// Runs rustc or rustdoc. Also returns the paths that it read and that may be the user's, if those can be seen.
pub fn run_and_record(settings: &Settings, command: &mut Command) -> Result<(ExitCode, Option<BTreeSet<PathBuf>>)> {
    // A wrapper such as sccache has a server do the work. And a server that it starts must not stay watched.
    let has_wrapper = settings.wrapper.is_some() || settings.workspace_wrapper.is_some();
    if settings.flavour != Flavour::Woven || !settings.sees_reads || has_wrapper {
        return Ok((run_to_end(command)?, None));
    }
    let (status, mut reads) =
        run_and_record_reads(command).with_context(|| format!("could not run {:?}", command.get_program()))?;
    if let Some(reads) = &mut reads {
        reads.retain(|path| may_be_users(settings, path));
    }
    Ok((exit_code(status), reads))
}

fn may_be_users(settings: &Settings, path: &Path) -> bool {
    let is_source = path.extension() == Some("rs".as_ref());
    let is_output = |path: &Path| settings.outputs.iter().any(|output| path.starts_with(output));
    if path.starts_with(&settings.tree_root) {
        true
    } else if path.starts_with(&settings.source_root) {
        // Rustc looks for each module in two places, and lists the one that it finds.
        !is_source
    } else if is_output(path) || !path.starts_with(&settings.workspace_root) {
        // A macro may read a file beside the workspace. The copies have links to such files.
        is_data_file(path) && real(path).is_ok_and(|real| !is_output(&real))
    } else {
        let is_read_by_rustdoc = is_source && settings.doctests.is_some();
        // The linker looks for some of the system's libraries in the current folder first.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_missing_library = (name.starts_with("lib") || name.starts_with("ld-")) && !path.exists();
        !is_read_by_rustdoc && !is_missing_library
    }
}

/// Whether this is a file, and neither a program, a library, nor a part of the system.
fn is_data_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_library =
        name.contains(".so.") || [".so", ".rlib", ".rmeta", ".a", ".o"].iter().any(|end| name.ends_with(end));
    let is_program = path.parent().is_some_and(|folder| folder.ends_with("bin"));
    path.is_file() && !is_library && !is_program && !SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// Drops the reads that a dependency file has `listed`, under any name.
pub fn keep_unlisted(reads: &mut BTreeSet<PathBuf>, listed: impl Iterator<Item = Utf8PathBuf>) {
    if !reads.is_empty() {
        let listed: BTreeSet<PathBuf> = listed.filter_map(|path| real(path).ok()).collect();
        reads.retain(|path| !real(path).is_ok_and(|path| listed.contains(&path)));
    }
}
