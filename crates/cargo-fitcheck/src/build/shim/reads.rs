//! Finds the project's files that the compiler reads without telling cargo. A proc macro can read any file, and so can
//! a doctest's `include_str!`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use fitcheck_sandbox::files::real;
use fitcheck_sandbox::run_and_record_reads;

use super::{Flavour, Settings, exit_code, run_to_end};

/// Runs rustc or rustdoc. Also returns the paths that it read in or around the project, if those can be seen.
pub fn run_and_record(settings: &Settings, command: &mut Command) -> Result<(ExitCode, Option<BTreeSet<PathBuf>>)> {
    // A wrapper such as sccache has a server do the work. And a server that it starts must not stay watched.
    let has_wrapper = settings.wrapper.is_some() || settings.workspace_wrapper.is_some();
    if settings.flavour != Flavour::Woven || !settings.sees_reads || has_wrapper {
        return Ok((run_to_end(command)?, None));
    }
    let (status, mut reads) =
        run_and_record_reads(command).with_context(|| format!("could not run {:?}", command.get_program()))?;
    if let Some(reads) = &mut reads {
        reads.retain(|path| is_in_project(settings, path));
    }
    Ok((exit_code(status), reads))
}

fn is_in_project(settings: &Settings, path: &Path) -> bool {
    let is_source = path.extension() == Some("rs".as_ref());
    if path.starts_with(&settings.tree_root) {
        true
    } else if path.starts_with(&settings.source_root) {
        // Rustc looks for each module in two places, and lists the one that it finds.
        !is_source
    } else {
        let is_output = settings.outputs.iter().any(|output| path.starts_with(output));
        let is_read_by_rustdoc = is_source && settings.doctests.is_some();
        // The linker looks for some of the system's libraries in the current folder first.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_missing_library = (name.starts_with("lib") || name.starts_with("ld-")) && !path.exists();
        path.starts_with(&settings.workspace_root) && !is_output && !is_read_by_rustdoc && !is_missing_library
    }
}

/// Drops the reads that a dependency file has `listed`, under any name.
pub fn keep_unlisted(reads: &mut BTreeSet<PathBuf>, listed: impl Iterator<Item = Utf8PathBuf>) {
    if !reads.is_empty() {
        let listed: BTreeSet<PathBuf> = listed.filter_map(|path| real(path).ok()).collect();
        reads.retain(|path| !real(path).is_ok_and(|path| listed.contains(&path)));
    }
}
