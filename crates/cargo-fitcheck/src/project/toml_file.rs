//! Reads a configuration file that a project may or may not have.

use camino::Utf8Path;
use fitcheck_source::error::UsageError;
use serde::de::DeserializeOwned;

/// Reads a TOML file. A missing file gives the default value, but an unreadable or malformed file is an error.
pub fn read_optional_toml<T: DeserializeOwned + Default>(path: &Utf8Path) -> Result<T, UsageError> {
    if !path.exists() {
        return Ok(T::default());
    }
    log::debug!("Settings are read from {path}.");
    let read = || anyhow::Ok(toml::from_str(&std::fs::read_to_string(path)?)?);
    read().map_err(|error| UsageError(format!("could not read {path}: {error}")))
}
