//! The digests of the environment's variables.

use std::collections::{BTreeMap, HashMap};

use fitcheck_runtime::shared_memory::variable_hash;
use fitcheck_sandbox::TEMPORARY_VARIABLES;
use fitcheck_source::digest::Digest;

use super::places::Places;

/// A shell, a terminal or an editor sets these variables anew for each command.
const OF_SESSION: [&str; 16] = [
    "_",
    "COLUMNS",
    "HOSTNAME",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "LINES",
    "NVIM",
    "OLDPWD",
    "PWD",
    "RUST_RECURSION_COUNT",
    "SHLVL",
    "SYSTEMD_EXEC_PID",
    "TERM_SESSION_ID",
    "TMUX",
    "TMUX_PANE",
    "WINDOWID",
];

/// Each row has a variable that shows that some service is in use, and the starts of the names that the service sets anew
/// for each job or each session.
const OF_SERVICES: [(&str, &[&str]); 12] = [
    ("BITBUCKET_BUILD_NUMBER", &["BITBUCKET_"]),
    ("BUILDKITE", &["BUILDKITE_"]),
    ("CIRCLECI", &["CIRCLE_"]),
    ("GITHUB_ACTIONS", &["ACTIONS_", "GITHUB_", "ImageVersion", "RUNNER_"]),
    ("GITLAB_CI", &["CI_", "GITLAB_"]),
    ("JENKINS_URL", &["BUILD_", "JOB_"]),
    ("SSH_CONNECTION", &["SSH_"]),
    ("TERM_PROGRAM", &["VSCODE_"]),
    ("TF_BUILD", &["AGENT_", "BUILD_", "ImageVersion", "SYSTEM_"]),
    ("TRAVIS", &["TRAVIS_"]),
    ("XDG_SESSION_ID", &["XDG_SESSION_"]),
    ("ZELLIJ", &["ZELLIJ"]),
];

pub struct Variables {
    /// The name and the digest of each variable, by the hash of its name.
    by_hash: HashMap<u32, (String, Digest)>,
    /// The digest of all the variables that are not *incidental*. One that a shell or a service sets anew each time counts
    /// as a change only for a test that asks for it by its name.
    pub all: Digest,
}

impl Variables {
    /// `is_in_source` says whether the source has some text. A variable is not incidental if the source has its name, or
    /// has a string that is the start of its name.
    pub fn of_process(places: &Places, is_in_source: impl Fn(&str) -> bool) -> Self {
        let mut by_hash: HashMap<u32, (String, Digest)> = HashMap::new();
        let mut lasting = Vec::new();
        let services = OF_SERVICES.iter().filter(|(marker, _)| std::env::var_os(marker).is_some());
        let mut starts: Vec<&str> = services.flat_map(|(_, starts)| *starts).copied().collect();
        starts.retain(|start| !is_in_source(&format!("\"{start}\"")));
        for (name, value) in std::env::vars_os().collect::<BTreeMap<_, _>>() {
            let hash = variable_hash(name.as_encoded_bytes());
            let name = name.to_string_lossy().into_owned();
            // Tests get a temporary folder of their own.
            if TEMPORARY_VARIABLES.contains(&name.as_str()) {
                continue;
            }
            let digest =
                value.to_str().map_or_else(|| Digest::of(&value), |text| Digest::of(places.without_own_paths(text)));
            let is_of_session_or_service =
                OF_SESSION.contains(&name.as_str()) || starts.iter().any(|start| name.starts_with(start));
            let is_incidental = name == "_" || is_of_session_or_service && !is_in_source(&name);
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
