//! Rust files that others include. `include_str!` must give the text that the user wrote, not the woven one.

use std::collections::HashSet;

use camino::Utf8PathBuf;

use super::edits::Edit;
use crate::sources::{FileId, SourceFile, Sources};
use crate::syntax::Code;

/// The token and the path of each Rust file whose text `file` includes.
fn quoted(file: &SourceFile) -> impl Iterator<Item = (usize, Utf8PathBuf)> {
    let code = &file.code;
    let calls = code.idents(code.whole()).filter(|&(_, word)| word == "include_str" || word == "include_bytes");
    calls.filter_map(|(at, _)| {
        let name = syn::parse_str::<syn::LitStr>(code.word(at + 3)).ok()?.value();
        name.ends_with(".rs").then(|| (at + 3, file.path.with_file_name("").join(name)))
    })
}

pub fn of_originals(sources: &Sources, file: FileId) -> impl Iterator<Item = Edit> {
    let file = &sources[file];
    quoted(file).map(|(at, path)| Edit::replace(file.code.span(at), format!("{:?}", sources.root.join(path).as_str())))
}

pub fn quoted_files(sources: &Sources) -> HashSet<FileId> {
    sources.iter().flat_map(|(_, file)| quoted(file)).filter_map(|(_, path)| sources.find(&path)).collect()
}

/// Whether a file always includes the first file of a crate, and with it that file's declaration of the probe.
pub fn includes_root(sources: &Sources, file: &SourceFile) -> bool {
    let code = &file.code;
    let outermost = std::iter::successors(Some(0), |&at| Some(code.skip(at))).take_while(|&at| code.kind(at).is_some());
    let calls = outermost.filter(|&at| code.word(at) == "include" && !has_attribute(code, at));
    let mut names = calls.filter_map(|at| syn::parse_str::<syn::LitStr>(code.word(at + 3)).ok());
    names.any(|name| sources.find(&file.path.with_file_name(name.value())).is_some_and(|it| sources[it].root.is_some()))
}

/// An inner attribute, as in `#![no_std]`, is the file's own.
fn has_attribute(code: &Code, at: usize) -> bool {
    let open = (0..at).rev().find(|&open| code.skip(open) == at && code.word(open) == "[");
    open.is_some_and(|open| code.word_before(open, 1) == "#")
}
