//! What a supervisor is asked to run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Address, Effects};

/// The variables that name the temporary folder.
pub const TEMPORARY_VARIABLES: &[&str] = if cfg!(windows) { &["TMP", "TEMP"] } else { &["TMPDIR"] };

/// A program to start. It gets the command's environment, plus `env` and minus `unset`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Invocation {
    pub program: String,
    pub args: Vec<String>,
    pub dir: PathBuf,
    pub env: BTreeMap<String, String>,
    pub unset: Vec<String>,
    /// Whether the program contains the probe's fork server, which starts a job faster.
    pub can_fork: bool,
}

impl Invocation {
    /// A command with no input and with piped output. `temporary` becomes the program's temporary folder.
    pub(crate) fn command(&self, temporary: Option<&Path>) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).current_dir(&self.dir).envs(&self.env);
        for name in &self.unset {
            command.env_remove(name);
        }
        if let Some(folder) = temporary {
            for name in TEMPORARY_VARIABLES {
                command.env(name, folder);
            }
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

/// One run of a program. The job includes every process that the program starts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub invocation: Invocation,
    pub limits: Limits,
    pub rights: Rights,
    /// A text that stops the job as soon as it appears in the job's standard output.
    pub stop_at: Option<String>,
    /// Whether all output is kept. If not, only the end of long output is kept.
    pub whole_output: bool,
    /// Whether the files that the job creates or changes stay for the next job. They are undone by
    /// [`Supervisor::clean_up`](crate::Supervisor::clean_up), or after the next job that does not keep its files.
    pub keeps_files: bool,
    pub entropy: Entropy,
    /// The factor by which the stack of each main thread is enlarged, on systems that allow this. 0 counts as 1.
    pub stack_factor: u64,
}

/// What a job gets when it asks the system for random bytes.
///
/// Only a supervisor that watches system calls can supply fixed bytes. Under any other, the bytes are always real.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entropy {
    #[default]
    Real,
    /// One stream of bytes, made from this seed.
    Fixed(u64),
    /// A stream that starts again for each test, so that a test draws the same bytes whichever tests ran before it.
    /// The job must be a libtest program that runs one test at a time.
    FixedForEachTest(u64),
}

/// The most that a job's processes may use together. By default there is no limit.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub cpu: Duration,
    /// The time during which all of the job's threads are asleep. Unlike time by the clock, this does not grow when
    /// the machine is busy.
    pub idle: Duration,
    pub memory_bytes: u64,
    pub written_bytes: u64,
    /// The job is stopped as soon as all of its threads wait, and nothing is left that could wake one. Only a supervisor
    /// that watches system calls can tell that.
    pub stops_at_standstill: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            cpu: Duration::MAX,
            idle: Duration::MAX,
            memory_bytes: u64::MAX,
            written_bytes: u64::MAX,
            stops_at_standstill: false,
        }
    }
}

/// What one job may do, within its supervisor's confinement.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rights {
    /// Whether this job is the only one running. If so, it may use what jobs share: the copy of the workspace, fixed
    /// names in the system's temporary folder, fixed ports, and allowed servers.
    pub alone: bool,
    /// Whether this job is the only one that may use *fixed names*, which are fixed ports and fixed names in the system's
    /// temporary folder. Jobs that use none may be running. A job that is alone has this right anyway.
    pub has_fixed_names: bool,
    /// For a job with a mutant, what its tests did without the mutant. `None` for a job without a mutant.
    pub precedent: Option<Precedent>,
    /// Whether the job is known to start cargo. A supervisor sees that by itself only if it watches everything.
    pub starts_cargo: bool,
}

/// What some tests did without a mutant. With a mutant, they may do the same, but no more.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Precedent {
    /// The files in the system's temporary folders that the job may change, although they exist already.
    pub temporaries: BTreeSet<PathBuf>,
    /// The TCP addresses that the job may try to connect to, since nothing answers there.
    pub tried_addresses: BTreeSet<Address>,
}

impl Precedent {
    /// The precedent that is set by runs with these effects.
    pub fn of<'a>(all: impl IntoIterator<Item = &'a Effects>) -> Self {
        let mut precedent = Self::default();
        for effects in all {
            precedent.temporaries.extend(effects.temporaries.iter().cloned());
            precedent.tried_addresses.extend(effects.tried_addresses.iter().cloned());
        }
        precedent
    }
}
