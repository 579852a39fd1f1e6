//! The project as it is in this run: the digest of any input, and the inputs that a test or a build has used.

use std::cell::{Ref, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use fitcheck_runtime::shared_memory::variable_hash;
use fitcheck_sandbox::{Effects, usable_memory};
use fitcheck_source::digest::Digest;
use fitcheck_source::outline::BodyIndex;
use fitcheck_source::weave::Woven;

use super::input::{Access, Input};
use super::places::Places;
use super::receipt::Receipt;
use super::run_start::RunStart;
use super::source;
use super::test_keys::TestKeys;
use super::variables::Variables;
use crate::build::{Builder, Program, ProgramKind, WovenBuild, probe_digest};
use crate::engine::Discovery;
use crate::measure::harness::ProbeRecord;
use crate::measure::trace::{Part, Trace};

/// A timeout for using too much memory depends on this setting.
pub const MEMORY: &str = "the machine's memory";

pub struct Survey<'a> {
    pub discovery: &'a Discovery,
    builder: Builder<'a>,
    pub places: Places<'a>,
    pub test_keys: TestKeys<'a>,
    pub(super) start: RunStart,
    variables: Variables,
    /// The settings on which every verdict depends.
    settings: Vec<Input>,
    /// The digests that have been worked out so far.
    digests: RefCell<HashMap<Input, Digest>>,
    /// The receipt of this run's build, or until then that of an earlier build which would still be the same.
    receipt: RefCell<Option<Receipt>>,
    /// The input for each path that a test has used.
    inputs_by_path: RefCell<HashMap<(PathBuf, Access), Option<Input>>>,
    /// The path of each [`Input::OutsideFile`], as far as this machine knows it.
    pub outside_paths: RefCell<HashMap<Digest, PathBuf>>,
}

impl<'a> Survey<'a> {
    /// `reports` are the files that the run will write.
    pub fn new(discovery: &'a Discovery, builder: Builder<'a>, reports: &[Utf8PathBuf]) -> Self {
        let Discovery { sources, catalog, .. } = discovery;
        let places = Places::new(builder, reports);
        let test_keys = TestKeys::new(sources, &catalog.outline.macros);
        let variables =
            Variables::of_process(&places, |name| sources.iter().any(|(_, file)| file.code.text().contains(name)));
        let mut digests = source::digests(sources, &catalog.outline, test_keys.digest_of_all_doctests());
        // An own build shows neither the functions that it enters nor the files that those include.
        let included = catalog.outline.bodies.iter().flat_map(|body| &body.included_data);
        let included: Vec<Digest> =
            included.map(|path| places.digest(sources.root.join(path).as_ref(), Access::Read)).collect();
        digests.entry(Input::WholeSource).and_modify(|digest| *digest = Digest::of((*digest, included)));

        let mut settings = Vec::new();
        let own_version = ("the version of fitcheck", probe_digest(env!("CARGO_PKG_VERSION")));
        for (name, value) in builder.toolchain.settings().into_iter().chain([own_version]) {
            settings.push(Input::Setting(name.to_owned()));
            digests.insert(Input::Setting(name.to_owned()), Digest::of(places.without_own_paths(&value)));
        }
        digests.insert(Input::Setting(MEMORY.to_owned()), Digest::of(usable_memory()));
        digests.insert(Input::AllVariables, variables.all);
        Self {
            discovery,
            builder,
            places,
            test_keys,
            start: RunStart::new(discovery),
            variables,
            settings,
            digests: RefCell::new(digests),
            receipt: RefCell::default(),
            inputs_by_path: RefCell::default(),
            outside_paths: RefCell::default(),
        }
    }

    pub fn lock_file(&self) -> Utf8PathBuf {
        let configured = self.builder.toolchain.config.command(&["resolver", "lockfile-path"]);
        self.builder.workspace.root().join(configured.map_or("Cargo.lock".to_owned(), |words| words.join(" ")))
    }

    pub fn receipt(&self) -> Ref<'_, Option<Receipt>> {
        self.receipt.borrow()
    }

    pub fn set_receipt(&self, receipt: Receipt) {
        self.receipt.replace(Some(receipt));
    }

    pub fn take_in_build(&self, build: &WovenBuild) {
        self.set_receipt(Receipt::of(build, self.discovery, &self.places, &self.lock_file()));
    }

    /// The digest that an input has now. There is none if the input is gone, if it cannot be checked, or if it has changed
    /// during this run.
    pub fn digest(&self, input: &Input) -> Option<Digest> {
        if input.is_contents() && self.start.was_written_or_removed(&self.path_of(input)?) {
            return None;
        }
        if let Some(&digest) = self.digests.borrow().get(input) {
            return Some(digest);
        }
        match input {
            Input::File(_, access) | Input::OutsideFile(_, access) => {
                let digest = self.places.digest(&self.path_of(input)?, *access);
                self.digests.borrow_mut().insert(input.clone(), digest);
                Some(digest)
            }
            Input::Variable(hash) => Some(self.variables.digest(*hash)),
            Input::OfBuild(words) => self.receipt().as_ref()?.digests.get(words).copied(),
            // The files of a crate outside the workspace's folder are inputs of the build.
            Input::Crate(_) => Some(Digest::default()),
            _ => None,
        }
    }

    /// One digest for several inputs, if each has one.
    pub fn digest_of_all(&self, mut inputs: Vec<Input>) -> Option<Digest> {
        inputs.sort();
        inputs.dedup();
        let digests: Option<Vec<_>> = inputs.iter().map(|input| Some((input, self.digest(input)?))).collect();
        digests.map(Digest::of)
    }

    pub fn path_of(&self, input: &Input) -> Option<PathBuf> {
        match input {
            Input::File(path, _) => Some(self.builder.workspace.root().join(path).into()),
            Input::OutsideFile(name, _) => self.outside_paths.borrow().get(name).cloned(),
            _ => None,
        }
    }

    /// A clause that says that an input has changed.
    pub fn describe_change(&self, input: &Input) -> String {
        let subject = match input {
            Input::Function { file, name, .. } => format!("the function `{name}` in {file}"),
            Input::Outline(file) => format!("code outside the function bodies of {file}"),
            Input::Crate(root) => format!("code outside the function bodies of the crate {root} or of its tests"),
            Input::Constants => "a function that declares a constant".to_owned(),
            Input::AllTests => "some test".to_owned(),
            Input::WholeSource => "the source".to_owned(),
            Input::File(path, _) => path.to_string(),
            Input::OutsideFile(..) => match self.path_of(input) {
                Some(path) => path.display().to_string(),
                None => {
                    return "it rests on a file outside the project, whose path this machine does not know".to_owned();
                }
            },
            Input::Variable(hash) => match self.variables.name(*hash) {
                Some(name) => format!("the environment variable {name}"),
                None => return "an environment variable is no longer set".to_owned(),
            },
            Input::AllVariables => "the environment, all of which a test may read,".to_owned(),
            Input::Setting(words) | Input::OfBuild(words) => words.clone(),
            Input::Unknowable(clause) => return format!("in the last run, {clause}"),
        };
        format!("{subject} has changed")
    }

    /// All that the build depends on, apart from the source. [`Self::take_in_build`] must have been called.
    pub fn inputs_of_build(&self) -> Vec<Input> {
        let mut inputs = self.settings.clone();
        if let Some(Receipt { digests, variables, .. }) = &*self.receipt() {
            inputs.extend(digests.keys().cloned().map(Input::OfBuild));
            // Cargo sets these itself, from the manifests.
            let given = variables.iter().filter(|name| !name.starts_with("CARGO") && *name != "OUT_DIR");
            inputs.extend(given.map(|name| Input::Variable(variable_hash(name.as_bytes()))));
        }
        inputs
    }

    /// The inputs on which every test of a build depends.
    pub fn shared_inputs(&self, woven: &Woven) -> Vec<Input> {
        let mut inputs = self.inputs_of_build();
        inputs.extend(source::shared_outlines(&self.discovery.sources));
        inputs.extend(woven.unmarked_bodies.iter().flat_map(|&body| self.inputs_of_body(body)));
        inputs
    }

    pub fn inputs_of_body(&self, body: BodyIndex) -> Vec<Input> {
        source::of_body(&self.discovery.sources, &self.discovery.catalog.outline[body])
    }

    /// The files in and beside the workspace that these paths of the tests stand for.
    pub fn near_files<'p>(&self, used: impl IntoIterator<Item = &'p PathBuf>) -> Vec<PathBuf> {
        let inputs = used.into_iter().filter_map(|path| self.input_for(path, Access::Read));
        inputs.filter(|input| matches!(input, Input::File(..))).filter_map(|input| self.path_of(&input)).collect()
    }

    /// All that a test uses without any mutant, beyond the shared inputs.
    pub fn inputs_of_test(&self, program: &Program, part: &Part, trace: &Trace, woven: &Woven) -> Vec<Input> {
        let bodies = trace.probe.entries.iter().filter_map(|&entry| woven.sites.body_at(entry));
        let mut inputs: Vec<Input> = bodies.flat_map(|body| self.inputs_of_body(body)).collect();
        inputs.extend(self.inputs_beyond_source(&trace.probe, &trace.effects, trace.is_unwatched));
        if !program.is_doctest() {
            inputs.push(Input::Crate(program.file.clone()));
        }
        if program.kind == ProgramKind::Libtest && part.is_whole() {
            inputs.push(Input::AllTests);
        }
        inputs
    }

    /// All that some runs have used, apart from the functions that they entered.
    pub fn inputs_beyond_source(&self, probe: &ProbeRecord, effects: &Effects, is_unwatched: bool) -> Vec<Input> {
        let mut inputs: Vec<Input> = probe.variables.iter().copied().map(Input::Variable).collect();
        inputs.extend(effects.read.iter().filter_map(|path| self.input_for(path, Access::Read)));
        inputs.extend(effects.found_folders.iter().filter_map(|path| self.input_for(path, Access::FoundFolder)));
        // Only the workspace's own programs have the probe.
        let has_unprobed_process = effects.started.iter().any(|program| !self.places.is_built(program));
        if probe.may_read_any_variable || effects.read_environment || has_unprobed_process {
            inputs.push(Input::AllVariables);
        }
        if effects.started.iter().any(|program| program.parent().is_some_and(|folder| folder.ends_with("examples"))) {
            inputs.extend(source::examples(&self.discovery.sources));
        }
        inputs.extend(effects.started_cargo.then_some(Input::WholeSource));
        let unknowable = [
            (probe.reads_date, "a test asks for the date"),
            (effects.used_server || effects.used_network, "a test uses the network"),
            (is_unwatched, "the files that a test reads cannot be seen"),
        ];
        inputs.extend(
            unknowable.iter().filter(|(holds, _)| *holds).map(|(_, clause)| Input::Unknowable((*clause).to_owned())),
        );
        inputs
    }

    fn input_for(&self, used: &Path, access: Access) -> Option<Input> {
        let mut known = self.inputs_by_path.borrow_mut();
        let input = known.entry((used.to_owned(), access)).or_insert_with(|| {
            let (input, path) = self.places.input(used, access)?;
            if let Input::OutsideFile(name, _) = input {
                self.outside_paths.borrow_mut().insert(name, path);
            }
            Some(input)
        });
        input.clone()
    }
}
