//! Runs one process safely. Each worker has a [`Supervisor`], which starts the worker's processes, stops
//! those that pass a limit, and kills all that they leave behind. It does so too when we vanish.

mod address;
mod call_process;
pub mod cancel;
pub mod files;
pub mod interrupt;
mod meter;
mod output;
mod proof;
mod scratch;
mod site;

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

pub use address::{Address, AllowedServer};
pub use call_process::{CallProcess, Isolation, NoAnswer};
pub use fitcheck_runtime::forks::SERVER_ARGUMENT;
pub use proof::{PROOF_ARGUMENT, try_the_walls};
pub use scratch::Scratch;
use serde::{Deserialize, Serialize};
pub use site::{Sandbox, UserPermissions};
#[cfg(unix)]
pub use system::{SUPERVISOR_ARGUMENT, serve};
pub use system::{Supervisor, can_confine_calls, stay_on_core, usable_memory};

/// The variables that name the temporary folder.
pub const TEMPORARY_VARIABLES: &[&str] = if cfg!(windows) { &["TMP", "TEMP"] } else { &["TMPDIR"] };

/// A program to start. Its environment is ours, with `env` on top and without `unset`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Invocation {
    pub program: String,
    pub args: Vec<String>,
    pub dir: PathBuf,
    pub env: BTreeMap<String, String>,
    pub unset: Vec<String>,
    /// The program has the probe's fork server.
    pub can_fork: bool,
}

impl Invocation {
    fn command(&self, temporary: Option<&Path>) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).current_dir(&self.dir).envs(&self.env);
        self.unset.iter().for_each(|name| _ = command.env_remove(name));
        command.envs(TEMPORARY_VARIABLES.iter().filter_map(|name| Some((name, temporary?))));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub invocation: Invocation,
    pub limits: Limits,
    pub rights: Rights,
    /// Ends the job as soon as its standard output holds this.
    pub stop_at: Option<String>,
    /// Otherwise only the end of long output is kept.
    pub whole_output: bool,
    /// What it creates or changes stays for the next job, until the supervisor is told to clean up.
    pub keeps_files: bool,
    pub entropy: Entropy,
    /// How many times the usual stack its main threads get, where the system lets us choose. 0 is as 1.
    pub stack_factor: u64,
}

/// What a job gets when it asks the system for random bytes. Only a watching supervisor can fix those.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entropy {
    #[default]
    Real,
    /// One stream from this seed.
    Fixed(u64),
    /// The stream starts again for each test, so that a test draws the same whichever tests ran before it.
    /// The job must be a libtest program that runs one test at a time.
    FixedForEachTest(u64),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub cpu: Duration,
    /// Time with every thread asleep. Unlike the clock, it does not run on while the machine is busy.
    pub idle: Duration,
    pub memory_bytes: u64,
    pub written_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { cpu: Duration::MAX, idle: Duration::MAX, memory_bytes: u64::MAX, written_bytes: u64::MAX }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rights {
    /// No other job is running, so it may use what jobs share: the copy of the tree, fixed names
    /// in the system's temporary folder, fixed ports, and allowed servers.
    pub alone: bool,
    /// `None` for unmutated code.
    pub precedent: Option<Precedent>,
    /// Only a supervisor that notes reads can see that for itself.
    pub starts_cargo: bool,
}

/// What a mutant's tests did without the mutant, and what the mutant may therefore do too.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Precedent {
    /// The existing temporary files that it may change.
    pub temporaries: BTreeSet<PathBuf>,
    /// The TCP addresses that it may try, since nothing answers there.
    pub tried_addresses: BTreeSet<Address>,
}

impl Precedent {
    pub fn of<'a>(all: impl IntoIterator<Item = &'a Effects>) -> Self {
        let mut precedent = Self::default();
        for effects in all {
            precedent.temporaries.extend(effects.temporaries.iter().cloned());
            precedent.tried_addresses.extend(effects.tried_addresses.iter().cloned());
        }
        precedent
    }
}

/// Where a supervisor's processes may write, and what they may contact. All paths are real paths.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Confinement {
    /// This supervisor's alone. Its folder `tmp` is emptied after each job.
    pub private: PathBuf,
    /// Ours, for one job at a time.
    pub shared: Vec<PathBuf>,
    /// The user's, by the user's leave, for one job at a time.
    pub allowed: Vec<PathBuf>,
    pub servers: Vec<AllowedServer>,
    /// Jobs do not disturb each other on those servers, and so need not take turns.
    pub has_server_per_job: bool,
    /// Build output. One job at a time may add files there, which are removed afterwards.
    pub extensible: Vec<PathBuf>,
    /// Never writable, even inside the system's temporary folder.
    pub protected: Vec<PathBuf>,
    /// When the run began. A temporary file that someone has written to since then is in use, and cannot be put back.
    pub since: Option<SystemTime>,
    /// What a job that starts cargo creates here is a cache, and stays.
    pub cargo_cache: Option<PathBuf>,
    /// A file for processes to inherit, and the descriptor to find it at.
    pub inherited: Option<(PathBuf, i32)>,
    pub watching: Watching,
}

/// Which system calls are paused until the supervisor has seen them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Watching {
    /// None, since a signal can interrupt a paused call. What would have needed a ruling is always refused.
    Nothing,
    #[default]
    Writes,
    /// Also what a job reads and starts, and the calls that the sandbox bars. That is slower.
    Everything,
}

/// What the system lets a supervisor enforce.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Protection {
    pub refuses_writes: bool,
    pub refuses_connections: bool,
    /// Without this, [`Effects`] stay empty and no job ends as [`ProcessEnd::NeedsTurn`].
    pub sees_effects: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProcessEnd {
    Exited(i32),
    Signalled(i32),
    Exceeded(Resource),
    /// At [`Job::stop_at`].
    Stopped,
    /// It reached for something shared without [`Rights::alone`].
    NeedsTurn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Resource {
    Steps,
    Cpu,
    Clock,
    Memory,
    Disk,
    Processes,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Steps => "taking too many steps",
            Self::Cpu => "computing too long",
            Self::Clock => "waiting too long",
            Self::Memory => "using too much memory",
            Self::Disk => "writing too much",
            Self::Processes => "starting too many processes",
        })
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ResourceUse {
    pub wall: Duration,
    pub cpu: Duration,
    pub memory_bytes: u64,
    pub written_bytes: u64,
}

impl ResourceUse {
    /// The larger of each measure.
    pub fn most(self, other: Self) -> Self {
        Self {
            wall: self.wall.max(other.wall),
            cpu: self.cpu.max(other.cpu),
            memory_bytes: self.memory_bytes.max(other.memory_bytes),
            written_bytes: self.written_bytes.max(other.written_bytes),
        }
    }
}

/// What a job did beyond its own memory and its private folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Effects {
    pub used_shared: bool,
    pub wrote_shared: bool,
    /// At its end, a file that it had created in a shared folder was still there.
    pub left_files: bool,
    /// How many entries it had left in its private folder, or had created in a temporary one.
    pub left_temporaries: usize,
    pub temporaries: BTreeSet<PathBuf>,
    pub refused: BTreeSet<Refusal>,
    /// What it opened, asked about or started, with [`Watching::Everything`]. Not its private folder. For a mutant,
    /// it leaves out what an earlier mutant read under the same supervisor.
    pub read: BTreeSet<PathBuf>,
    /// The same for folders that it only asked about, and did not list.
    pub found_folders: BTreeSet<PathBuf>,
    /// It contacted a server that the user has allowed.
    pub used_server: bool,
    /// It looked up a name, or tried an address at which a server could answer another time.
    pub used_network: bool,
    /// Someone else's servers, which the sandbox kept it from.
    pub refused_servers: BTreeSet<Address>,
    /// TCP addresses that it tried, where the sandbox could not see whether anything answers.
    pub tried_addresses: BTreeSet<Address>,
    /// It was refused a way to do I/O that cannot be watched, which is io_uring.
    pub was_unwatchable: bool,
    /// It ran cargo to do work, not just to query it.
    pub started_cargo: bool,
}

/// A system call that the sandbox did not let through.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Refusal {
    /// What it would have written to. Without a path, no flag allows the call.
    pub path: Option<PathBuf>,
    pub call: String,
}

impl Effects {
    pub fn merge(&mut self, other: Self) {
        self.used_shared |= other.used_shared;
        self.left_temporaries = self.left_temporaries.max(other.left_temporaries);
        self.left_files |= other.left_files;
        self.wrote_shared |= other.wrote_shared;
        self.temporaries.extend(other.temporaries);
        self.refused.extend(other.refused);
        self.read.extend(other.read);
        self.found_folders.extend(other.found_folders);
        self.refused_servers.extend(other.refused_servers);
        self.tried_addresses.extend(other.tried_addresses);
        self.used_network |= other.used_network;
        self.was_unwatchable |= other.was_unwatchable;
        self.used_server |= other.used_server;
        self.started_cargo |= other.started_cargo;
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub end: ProcessEnd,
    pub stdout: String,
    pub stderr: String,
    pub usage: ResourceUse,
    pub effects: Effects,
}
