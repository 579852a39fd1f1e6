//! Handles Rust files that other files include.
//!
//! `include_str!("lib.rs")` must give the text that the user wrote, and not the woven text.

use std::collections::HashSet;

use camino::Utf8PathBuf;

use super::edits::Edit;
use crate::sources::{FileId, SourceFile, Sources};
use crate::syntax::Code;

/// The Rust files whose text `file` includes as data. Each comes as the token of its name, and its path.
fn quoted(file: &SourceFile) -> impl Iterator<Item = (usize, Utf8PathBuf)> {
    let code = &file.code;
    let calls = code.idents(code.whole()).filter(|&(_, word)| word == "include_str" || word == "include_bytes");
    calls.filter_map(|(at, _)| {
        let name = syn::parse_str::<syn::LitStr>(code.word(at + 3)).ok()?.value();
        name.ends_with(".rs").then(|| (at + 3, file.path.with_file_name("").join(name)))
    })
}

/// The edits that make each `include_str!` or `include_bytes!` of a Rust file read the user's own file.
pub fn point_at_originals(sources: &Sources, file: FileId) -> impl Iterator<Item = Edit> {
    let file = &sources[file];
    quoted(file).map(|(at, path)| Edit::replace(file.code.span(at), format!("{:?}", sources.root.join(path).as_str())))
}

/// The Rust files whose text some code includes as data. A benchmark does not count, since it often takes any large file as input.
pub fn quoted_files(sources: &Sources) -> HashSet<FileId> {
    sources
        .iter()
        .filter(|(_, file)| !file.is_only_in_benchmarks)
        .flat_map(|(_, file)| quoted(file))
        .filter_map(|(_, path)| sources.find(&path))
        .collect()
}

/// Whether a file has an unconditional `include!` of some crate's root file. It then gets that file's declaration of
/// the probe, and must not have a second one.
pub fn includes_root(sources: &Sources, file: &SourceFile) -> bool {
    let code = &file.code;
    let calls = code.outermost(code.whole()).filter(|&at| code.word(at) == "include" && !has_attribute(code, at));
    let mut names = calls.filter_map(|at| syn::parse_str::<syn::LitStr>(code.word(at + 3)).ok());
    names.any(|name| sources.find(&file.path.with_file_name(name.value())).is_some_and(|id| sources[id].root.is_some()))
}

/// Whether an outer attribute stands before the token. An inner attribute, as in `#![no_std]`, belongs to the file and
/// does not count.
fn has_attribute(code: &Code, at: usize) -> bool {
    let open = (0..at).rev().find(|&open| code.skip(open) == at && code.word(open) == "[");
    open.is_some_and(|open| code.word_before(open, 1) == "#")
}
