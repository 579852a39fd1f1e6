//! What a build has shown about its inputs, and which files would have to change for the next build to show otherwise.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use camino::Utf8Path;
use fitcheck_source::digest::Digest;
use fitcheck_source::sources::normalise;
use serde::{Deserialize, Serialize};

use super::input::Access;
use super::places::Places;
use super::source;
use crate::build::WovenBuild;
use crate::engine::Discovery;
use crate::project::walk;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Receipt {
    /// The digest of each [`Input::OfBuild`](super::Input::OfBuild), by its words.
    pub digests: BTreeMap<String, Digest>,
    /// The names of the variables that the build reads.
    pub variables: BTreeSet<String>,
    /// The digests hold for as long as the source and these files stay as they were.
    pub files: Vec<(PathBuf, Digest)>,
}

impl Receipt {
    pub fn of(build: &WovenBuild, discovery: &Discovery, places: &Places, lock_file: &Utf8Path) -> Self {
        let Discovery { workspace, sources, catalog, .. } = discovery;
        let inputs = &build.inputs;
        let contents_of = |folder: &Path| {
            let entries = walk(folder, workspace.bulky()).filter(|entry| entry.tool_folder.is_none());
            entries.map(|entry| entry.path).filter(|path| !places.is_output(path)).collect::<Vec<_>>()
        };
        let relative = |path: &Path| normalise(Utf8Path::new(&places.relative(path).to_string_lossy()));
        let is_source = |path: &Path| sources.find(&relative(path)).is_some();
        let is_beyond_source = |path: &PathBuf| !is_source(path) && !places.is_built(path);

        // Where the compiler's reads cannot be seen, it may have read any file, if it has the means.
        let may_hide_reads =
            inputs.has_proc_macro || catalog.outline.files.iter().any(|file| file.includes_unknown_file);
        let unless_unseen = |reads: Option<BTreeSet<PathBuf>>| {
            let any_file =
                || contents_of(workspace.root().as_ref()).into_iter().filter(|path| may_hide_reads && !is_source(path));
            let mut reads = reads.unwrap_or_else(|| any_file().filter(|path| path.is_file()).collect());
            reads.retain(|path| places.input(path, Access::Read).is_some());
            reads
        };
        let read_by_macros = unless_unseen(build.read_by_macros());
        let of_nextest = workspace.root().join(".config/nextest.toml").into();
        let compiled = inputs.compiled.iter().map(|path| build.original_of(path)).chain([of_nextest]);
        let compiled: BTreeSet<PathBuf> =
            compiled.chain(unless_unseen(build.read_by_rustdoc())).filter(is_beyond_source).collect();

        let mut digests = BTreeMap::from([("a dependency".to_owned(), Digest::of(&inputs.dependencies))]);
        let mut add = |words: String, digest: Digest| {
            let entry = digests.entry(words).or_default();
            *entry = Digest::of((*entry, digest));
        };
        let is_local = |path: &Path| source::is_included_only_locally(&catalog.outline, &relative(path));
        for path in compiled.iter().filter(|path| !is_local(path)).chain(&read_by_macros) {
            if path.starts_with(workspace.root()) {
                add(relative(path).into(), places.digest(path, Access::Read));
            } else if path.exists() {
                add("a file that the build reads outside the workspace".to_owned(), places.digest(path, Access::Read));
            }
        }
        // Scripts end in any order.
        let mut outputs: Vec<Digest> = build.scripts().iter().map(|script| digest_of_output(script, places)).collect();
        outputs.sort();
        add("the output of a build script".to_owned(), Digest::of(outputs));

        let in_packages = inputs
            .watched_packages
            .iter()
            .flat_map(|folder| contents_of(folder.as_ref()).into_iter().chain([folder.into()]));
        let watched = inputs.watched.iter().flatten().cloned().chain(in_packages).filter(is_beyond_source);
        let files: BTreeSet<PathBuf> =
            compiled.into_iter().chain(read_by_macros).chain(watched).chain([lock_file.into()]).collect();
        let in_source = source::variables_at_build_time(sources).map(str::to_owned);
        Self {
            digests,
            variables: inputs.variables.iter().cloned().chain(in_source).collect(),
            files: files.into_iter().map(|path| (path.clone(), places.digest(&path, Access::Read))).collect(),
        }
    }

    /// The first file that is not as it was.
    pub fn changed_file(&self, places: &Places) -> Option<&Path> {
        self.files
            .iter()
            .find(|(path, then)| places.digest(path, Access::Read) != *then)
            .map(|(path, _)| path.as_path())
    }
}

/// The files that a script has generated count only for a package on a path. Any other package is fixed by its id.
fn digest_of_output(script: &cargo_metadata::BuildScript, places: &Places) -> Digest {
    let without_paths = |text: &str| places.without_own_paths(&text.replace(script.out_dir.as_str(), ""));
    let variables: Vec<_> = script.env.iter().map(|(name, value)| (name, without_paths(value))).collect();
    let mut files = Vec::new();
    if script.package_id.repr.starts_with("path+") {
        for entry in walk(script.out_dir.as_ref(), &[]).filter(|entry| entry.metadata.is_file()) {
            files.push((without_paths(&entry.path.to_string_lossy()), places.digest(&entry.path, Access::Read)));
        }
    }
    Digest::of((&script.cfgs, &script.linked_libs, variables, files))
}
