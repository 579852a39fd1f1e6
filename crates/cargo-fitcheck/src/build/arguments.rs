//! Reads and writes argument files.
//!
//! Rustc and rustdoc read the argument `@path` as the lines of that file. This gets round the limit that the operating
//! system sets on the length of a command.

use std::fs;
use std::io;

use camino::Utf8Path;

/// The longest command that is safe to start.
///
/// Windows allows 32,767 characters, including the quotes that are added to arguments. Linux allows at least 128 KiB.
pub const LONGEST_COMMAND_BYTES: usize = if cfg!(windows) { 24 << 10 } else { 96 << 10 };

/// Replaces each `@file` by the lines of that file.
///
/// A command that is recorded for later needs this, because cargo deletes its argument file when the tool ends.
pub fn expanded(args: impl IntoIterator<Item = String>) -> io::Result<Vec<String>> {
    let mut all = Vec::new();
    for arg in args {
        match arg.strip_prefix('@') {
            Some(file) => all.extend(fs::read_to_string(file)?.lines().map(str::to_owned)),
            None => all.push(arg),
        }
    }
    Ok(all)
}

/// Returns the arguments unchanged if they are short enough. Otherwise writes them to `file`, and returns `@file`.
pub fn shortened(args: &[String], file: &Utf8Path) -> io::Result<Vec<String>> {
    if args.iter().map(|arg| arg.len() + 1).sum::<usize>() <= LONGEST_COMMAND_BYTES {
        return Ok(args.to_vec());
    }
    fs::write(file, args.join("\n"))?;
    Ok(vec![format!("@{file}")])
}
