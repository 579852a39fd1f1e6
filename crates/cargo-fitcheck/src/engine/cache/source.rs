//! The inputs that the source consists of, with their digests.

use std::collections::HashMap;

use camino::Utf8Path;
use fitcheck_source::digest::Digest;
use fitcheck_source::outline::{Body, Outline, OutlinePart};
use fitcheck_source::sources::{Sources, Target, TargetKind};

use super::input::{Access, Input};

/// The digest of each input that depends on nothing but the text of the source.
pub fn digests(sources: &Sources, outline: &Outline, doctests: Digest) -> HashMap<Input, Digest> {
    let texts: Vec<_> = sources.iter().map(|(_, file)| (&file.path, file.code.text())).collect();
    let roots: Vec<_> = sources.targets.iter().map(|target| &target.root).collect();
    let whole = Digest::of((texts, roots, &sources.included_docs));
    let of_part = |part: &OutlinePart| Digest::of((part.digest, part.sees_positions.then_some(whole)));
    let of_bodies = |is_meant: fn(&Body) -> bool| {
        let bodies = outline.bodies.iter().filter(|body| is_meant(body));
        Digest::of(bodies.map(|body| (&sources[body.file].path, body.key, body.digest)).collect::<Vec<_>>())
    };

    let mut digests =
        HashMap::from([(Input::WholeSource, whole), (Input::Constants, of_bodies(|body| body.declares_constants))]);
    digests.extend(outline.bodies.iter().map(|body| (function(sources, body), body.digest)));
    for ((_, file), parts) in sources.iter().zip(&outline.files) {
        digests.insert(Input::Outline(file.path.clone()), of_part(&parts.product));
    }
    let mut all_crates = Vec::new();
    for Target { root, files, .. } in &sources.targets {
        let ids = files.iter().filter_map(|file| sources.find(&file.path));
        let parts = ids
            .map(|id| (&sources[id].path, of_part(&outline.files[id.0].product), of_part(&outline.files[id.0].tests)));
        let digest = Digest::of(parts.collect::<Vec<_>>());
        digests.insert(Input::Crate(root.clone()), digest);
        all_crates.push(digest);
    }
    // A test's own constant may use a constant in any test code.
    digests.entry(Input::Constants).and_modify(|digest| *digest = Digest::of((*digest, &all_crates)));
    digests.insert(Input::AllTests, Digest::of((of_bodies(|body| body.is_test), all_crates, doctests)));
    digests
}

pub fn function(sources: &Sources, body: &Body) -> Input {
    Input::Function { file: sources[body.file].path.clone(), name: body.name.clone(), key: body.key }
}

/// All that a run depends on because it has entered a function.
pub fn of_body(sources: &Sources, body: &Body) -> Vec<Input> {
    let mut inputs = vec![function(sources, body)];
    inputs.extend(body.included_data.iter().map(|path| Input::File(path.clone(), Access::Read)));
    inputs.extend(body.sees_positions.then_some(Input::WholeSource));
    inputs
}

/// The outlines that any test may depend on.
pub fn shared_outlines(sources: &Sources) -> impl Iterator<Item = Input> {
    let files =
        sources.targets.iter().filter(|target| target.kind == TargetKind::Shared).flat_map(|target| &target.files);
    files.filter(|file| !file.is_test_only).map(|file| Input::Outline(file.path.clone()))
}

pub fn examples(sources: &Sources) -> impl Iterator<Item = Input> {
    let examples = sources.targets.iter().filter(|target| target.kind == TargetKind::Example);
    examples.map(|target| Input::Crate(target.root.clone()))
}

/// Whether a file that the compiler reads matters only to doctests, or only to the runs that enter certain functions.
pub fn is_included_only_locally(outline: &Outline, path: &Utf8Path) -> bool {
    let is_in = |paths: &[camino::Utf8PathBuf]| paths.iter().any(|included| included == path);
    let is_known = outline.files.iter().any(|file| is_in(&file.included_docs))
        || outline.bodies.iter().any(|body| is_in(&body.included_data));
    is_known && !outline.files.iter().any(|file| file.includes_unknown_file || is_in(&file.included_data))
}

/// The names of the variables that the source may read while it is compiled: those in `env!`, and those that code which
/// runs during the build has as strings.
pub fn variables_at_build_time(sources: &Sources) -> impl Iterator<Item = &str> {
    sources.iter().flat_map(|(_, file)| {
        let pieces: Vec<&str> = file.code.text().split('"').collect();
        let is_name = |text: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        };
        let names = pieces
            .windows(2)
            .filter(|pair| pair[0].trim_end().ends_with("env!(") || file.runs_at_build_time && is_name(pair[1]));
        names.map(|pair| pair[1]).collect::<Vec<_>>()
    })
}
