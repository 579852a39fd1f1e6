//! The digests of the environment's variables.

use std::collections::{BTreeMap, HashMap};

use fitcheck_runtime::shared_memory::variable_hash;
use fitcheck_sandbox::TEMPORARY_VARIABLES;
use fitcheck_source::digest::Digest;

use super::places::Places;

/// A shell, a terminal, an editor or a CI service sets the variables whose names start like this anew for each command or
/// each job. They count as a change only for a test that asks for one by its name.
const INCIDENTAL: [&str; 33] = [
    "ACTIONS_",
    "BITBUCKET_",
    "BUILDKITE_",
    "BUILD_",
    "CIRCLE_",
    "CI_",
    "COLUMNS",
    "GITHUB_",
    "GITLAB_",
    "HOSTNAME",
    "INVOCATION_ID",
    "JOB_",
    "JOURNAL_STREAM",
    "LINES",
    "NVIM",
    "OLDPWD",
    "PWD",
    "RUNNER_",
    "RUST_RECURSION_COUNT",
    "SHLVL",
    "SSH_",
    "SYSTEMD_EXEC_PID",
    "SYSTEM_",
    "TERM_SESSION_ID",
    "TMUX",
    "TRAVIS_",
    "VSCODE_",
    "WINDOWID",
    "XDG_SESSION_",
    "ZELLIJ",
    "AGENT_",
    "ImageVersion",
    "_",
];

pub struct Variables {
    /// The name and the digest of each variable, by the hash of its name.
    by_hash: HashMap<u32, (String, Digest)>,
    /// The digest of all the variables that are not incidental.
    pub all: Digest,
}

impl Variables {
    /// `is_in_source` says whether the source has a variable's name, which then is not incidental.
    pub fn of_process(places: &Places, is_in_source: impl Fn(&str) -> bool) -> Self {
        let mut by_hash: HashMap<u32, (String, Digest)> = HashMap::new();
        let mut lasting = Vec::new();
        for (name, value) in std::env::vars_os().collect::<BTreeMap<_, _>>() {
            let hash = variable_hash(name.as_encoded_bytes());
            let name = name.to_string_lossy().into_owned();
            // Tests get a temporary folder of their own.
            if TEMPORARY_VARIABLES.contains(&name.as_str()) {
                continue;
            }
            let digest =
                value.to_str().map_or_else(|| Digest::of(&value), |text| Digest::of(places.without_own_paths(text)));
            let is_incidental =
                INCIDENTAL.iter().any(|start| name.starts_with(start)) && (name == "_" || !is_in_source(&name));
            if !is_incidental {
                lasting.push((hash, digest));
            }
            // Two names may have one hash.
            let entry = by_hash.entry(hash).or_insert((name, Digest::default()));
            entry.1 = Digest::of((entry.1, digest));
        }
        Self { by_hash, all: Digest::of(lasting) }
    }

    pub fn digest(&self, hash: u32) -> Digest {
        self.by_hash.get(&hash).map_or(Digest::default(), |&(_, digest)| digest)
    }

    /// The name of a variable, if it is set.
    pub fn name(&self, hash: u32) -> Option<&str> {
        self.by_hash.get(&hash).map(|(name, _)| name.as_str())
    }
}
