//! Files of JSON whose first line is a checksum of the rest, so that a damaged file is never believed.

use std::fs;

use anyhow::Result;
use camino::Utf8Path;
use fitcheck_sandbox::files::write_whole;
use serde::de::DeserializeOwned;

/// Returns the checksum.
pub fn write(path: &Utf8Path, json: &str) -> Result<String> {
    let checksum = blake3::hash(json.as_bytes()).to_string();
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    write_whole(path, format!("{checksum}\n{json}"))?;
    Ok(checksum)
}

/// The checksum and the JSON of a file. The error completes "No verdict is reused, because …".
pub fn read_text(path: &Utf8Path) -> Result<(String, String), &'static str> {
    let bytes = fs::read(path).or(Err("no run with the same options is stored"))?;
    match String::from_utf8_lossy(&bytes).split_once('\n') {
        Some((checksum, json)) if checksum == blake3::hash(json.as_bytes()).to_string() => {
            Ok((checksum.into(), json.into()))
        }
        _ => Err("the cache is damaged"),
    }
}

pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T, &'static str> {
    serde_json::from_str(json).or(Err("the cache is from another version of fitcheck"))
}

pub fn read<T: DeserializeOwned>(path: &Utf8Path) -> Result<T, &'static str> {
    parse(&read_text(path)?.1)
}
