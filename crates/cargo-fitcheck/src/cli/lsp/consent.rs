//! Remembers for which projects the user has turned the server on.
//!
//! The record is kept in the user's own folders and not in the project, so that a project cannot turn the server on itself.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use camino::Utf8Path;
use fitcheck_sandbox::files::remove_all;

pub fn is_given(project: &Utf8Path) -> bool {
    file_for(project).is_some_and(|file| file.exists())
}

pub fn set(project: &Utf8Path, is_given: bool) -> Result<()> {
    let file = file_for(project).context("there is no folder for the user's settings")?;
    let result = if is_given {
        fs::create_dir_all(file.parent().unwrap_or(&file)).and_then(|()| fs::write(&file, project.as_str()))
    } else {
        remove_all(&file)
    };
    result.with_context(|| format!("could not write {}", file.display()))
}

fn file_for(project: &Utf8Path) -> Option<PathBuf> {
    let folder = dirs::state_dir().or_else(dirs::data_local_dir)?;
    Some(folder.join("fitcheck/enabled").join(&blake3::hash(project.as_str().as_bytes()).to_hex()[..16]))
}
