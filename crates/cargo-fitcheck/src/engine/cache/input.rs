//! The things that a verdict can depend on, by names that are the same on any machine.

use std::collections::{BTreeMap, HashMap};

use camino::Utf8PathBuf;
use fitcheck_judge::{InputId, Inputs};
use fitcheck_source::digest::Digest;
use serde::{Deserialize, Serialize};

/// All paths are from the workspace's root.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Input {
    /// One body of the outline. The key tells it from others of its name.
    Function {
        file: Utf8PathBuf,
        name: String,
        key: Digest,
    },
    /// What a file has outside its bodies and its test code.
    Outline(Utf8PathBuf),
    /// The outlines of all the files of the crate with this root, test code included.
    Crate(Utf8PathBuf),
    /// All the functions that declare a constant.
    Constants,
    /// See [`InputId::ALL_TESTS`].
    AllTests,
    /// See [`InputId::WHOLE_SOURCE`].
    WholeSource,
    File(Utf8PathBuf, Access),
    /// A file that is named by an absolute path. Only the digest of that path is stored.
    OutsideFile(Digest, Access),
    /// The environment variable whose name has this hash.
    Variable(u32),
    AllVariables,
    /// A setting of the tools or of the machine, by the words that name it in a message.
    Setting(String),
    /// Something that only a build can show, by the words that name it in a message.
    OfBuild(String),
    /// Something that cannot be checked, and so counts as changed in every run. The text is a clause that says what.
    Unknowable(String),
}

impl Input {
    /// Whether this input stands for the contents of a file or a folder.
    pub fn is_contents(&self) -> bool {
        matches!(self, Self::File(_, Access::Read) | Self::OutsideFile(_, Access::Read))
    }
}

/// How a path was used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    /// The path was only found to be a folder. Its contents do not matter, and in a folder such as `/tmp` they always change.
    FoundFolder,
    Read,
}

/// The inputs that the store's facts rest on, each as it was when those facts were found.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct InputTable {
    /// An input without a digest counts as changed.
    pub entries: BTreeMap<InputId, (Input, Option<Digest>)>,
    /// The inputs on which every fact rests.
    pub shared: Inputs,
    #[serde(skip)]
    ids: HashMap<Input, InputId>,
}

impl InputTable {
    /// The id of an input. If the input is new, `digest` is called.
    pub fn id(&mut self, input: &Input, digest: impl FnOnce() -> Option<Digest>) -> InputId {
        if self.ids.len() != self.entries.len() {
            self.ids = self.entries.iter().map(|(&id, (input, _))| (input.clone(), id)).collect();
        }
        if let Some(&id) = self.ids.get(input) {
            return id;
        }
        let id = match input {
            Input::WholeSource => InputId::WHOLE_SOURCE,
            Input::AllTests => InputId::ALL_TESTS,
            _ => InputId(self.entries.keys().next_back().map_or(0, |last| last.0).max(InputId::ALL_TESTS.0) + 1),
        };
        self.entries.insert(id, (input.clone(), digest()));
        self.ids.insert(input.clone(), id);
        id
    }

    /// The inputs whose digests are not what `digest_now` gives.
    pub fn changed(&self, digest_now: impl Fn(&Input) -> Option<Digest>) -> Inputs {
        let has_changed = |(input, then): &(Input, Option<Digest>)| then.is_none() || digest_now(input) != *then;
        self.entries.iter().filter(|(_, entry)| has_changed(entry)).map(|(&id, _)| id).collect()
    }

    pub fn keep_only(&mut self, is_kept: impl Fn(InputId) -> bool) {
        self.entries.retain(|&id, _| is_kept(id));
        self.shared.retain(|&id| is_kept(id));
        self.ids.clear();
    }

    pub fn input(&self, id: InputId) -> &Input {
        &self.entries[&id].0
    }
}
