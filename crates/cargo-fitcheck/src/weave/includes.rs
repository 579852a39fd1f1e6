//! `include_str!` of a Rust file must give the text that the user wrote, not the woven one.

use std::collections::HashSet;

use camino::Utf8PathBuf;

use super::edits::Edit;
use crate::workspace::{FileId, SourceFile, Sources};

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
