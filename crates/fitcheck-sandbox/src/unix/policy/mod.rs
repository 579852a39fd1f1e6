//! The policy: decides what a confined job may do, and records what the job did.
//!
//! The policy gets each paused system call as one or more [`Attempt`]s, and gives a [`Ruling`] on each.

mod network;
mod writes;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use network::{JobSockets, Peer, is_served};
#[cfg(target_os = "linux")]
pub use writes::DEVICES;

use super::undo::Backups;
use crate::{Address, Confinement, Effects, Entropy, Job, Refusal, Rights, Watching};

/// The first arguments with which cargo only answers a question, and builds nothing.
const CARGO_QUESTIONS: [&str; 6] = ["metadata", "locate-project", "version", "--version", "-V", "-vV"];
/// The most refusals that are recorded for one job. That is enough for an error message.
const MAX_REFUSALS: usize = 8;
/// Files in cargo's home that cargo tries to lock. Cargo works without the locks, so these refusals are not recorded.
const CARGO_LOCKS: [&str; 3] = [".package-cache", ".package-cache-mutate", ".global-cache"];
/// The folders in which the kernel shows its own state. Reads there are not recorded.
const KERNEL_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];

/// Something that a job is trying to do.
#[derive(Debug)]
pub enum Attempt {
    /// The job creates, changes or removes what is at this real path.
    Write {
        path: PathBuf,
        exists: bool,
    },
    /// The job renames something. This attempt follows a `Write` for each of the two paths.
    Moved {
        from: PathBuf,
        to: PathBuf,
    },
    /// The job reads a file, asks about a file, or lists a folder.
    Read(PathBuf),
    /// The job asks about a folder that exists, without listing it.
    FindFolder(PathBuf),
    /// The job starts a program.
    Start {
        program: PathBuf,
        first_argument: String,
    },
    /// The job uses the socket with this inode. The socket is thereby known to be the job's own.
    UseSocket(u64),
    Bind(Address),
    /// The job connects to an address, or sends a datagram there.
    Contact(Address, Peer),
    /// The job starts something that may wake it later, and that `/proc` does not show: a timer that sends a signal, or
    /// a build tool's talk with a server.
    ExpectEvent,
    /// The job sets up a way to do I/O that the supervisor cannot watch.
    Unwatchable,
    /// The job makes a call that might write, and the supervisor cannot read the call's arguments.
    Unreadable,
    /// The job makes a call that the kernel denies to a confined process, or starts a program that will not get its
    /// privileges. The policy only records this.
    Barred,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    Allow,
    /// The call fails with "permission denied".
    Refuse,
    /// The call fails as it would if no server were there.
    RefuseContact,
    /// The call fails, and the job is stopped. The call would be allowed if the job ran alone.
    NeedsTurn,
}

#[derive(Default)]
pub struct Policy {
    pub confinement: Confinement,
    /// The system's temporary folders.
    pub temporary: Vec<PathBuf>,
    pub job: JobRecord,
}

/// What the current job may do, and what it has done so far.
#[derive(Default)]
pub struct JobRecord {
    pub rights: Rights,
    pub effects: Effects,
    /// The paths that the job has created. They are removed afterwards, so that each job starts from the same state.
    pub created: BTreeSet<PathBuf>,
    /// Whether some attempt was ruled [`Ruling::NeedsTurn`].
    pub needs_turn: bool,
    /// Backups of the existing temporary files that the job has changed. They are restored afterwards.
    pub backups: Backups,
    pub sockets: JobSockets,
    /// Whether the job has set a timer or contacted someone else, so that it may be woken from outside.
    pub expects_outside_event: bool,
    pub entropy: Entropy,
    pub draws: Draws,
}

/// A job's position in its stream of random bytes.
#[derive(Default)]
pub struct Draws {
    /// The number of requests that were answered since the stream started.
    pub count: u64,
    /// The thread of the test for which the stream last started again.
    pub test_thread: Option<i32>,
}

/// The real paths of the folders in which any program may create temporary files.
pub fn system_temporary_folders() -> Vec<PathBuf> {
    let usual = ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from);
    usual.iter().chain([&std::env::temp_dir()]).filter_map(|folder| folder.canonicalize().ok()).collect()
}

fn is_under<'a>(path: &Path, folders: impl IntoIterator<Item = &'a PathBuf>) -> bool {
    folders.into_iter().any(|folder| path.starts_with(folder))
}

impl Policy {
    /// Starts a new record for `job`.
    pub fn begin_job(&mut self, job: &Job) {
        // If the previous job kept its files, they must still be undone later.
        let JobRecord { created, backups, .. } = std::mem::take(&mut self.job);
        self.job =
            JobRecord { rights: job.rights.clone(), entropy: job.entropy, created, backups, ..JobRecord::default() };
    }

    /// Takes the effects of the job that has just ended.
    pub fn take_effects(&mut self) -> Effects {
        let mut effects = std::mem::take(&mut self.job.effects);
        effects.used_network |= self.job.sockets.has_missed_a_server();
        effects
    }

    /// Rules on an attempt, and records it. `call` is the name of the system call.
    pub fn rule(&mut self, call: &str, attempt: Attempt) -> Ruling {
        let ruling = match attempt {
            Attempt::Write { path, exists } => self.write(call, path, exists),
            Attempt::Moved { from, to } => self.moved(call, from, &to),
            Attempt::Read(path) if path.starts_with("/proc") && path.ends_with("environ") => {
                self.job.effects.read_environment = true;
                Ruling::Allow
            }
            Attempt::Read(path) | Attempt::FindFolder(path) if self.is_short_lived(&path) => Ruling::Allow,
            Attempt::Read(path) => {
                self.job.effects.read.insert(path);
                Ruling::Allow
            }
            Attempt::FindFolder(path) => {
                self.job.effects.found_folders.insert(path);
                Ruling::Allow
            }
            Attempt::Start { program, first_argument } => {
                if program.ends_with("cargo") && !CARGO_QUESTIONS.contains(&first_argument.as_str()) {
                    self.job.effects.started_cargo = true;
                }
                self.job.effects.started.insert(program.clone());
                self.rule(call, Attempt::Read(program))
            }
            Attempt::UseSocket(inode) => {
                self.job.sockets.inodes.insert(inode);
                Ruling::Allow
            }
            Attempt::Bind(address) => self.bind(address),
            Attempt::Contact(address, peer) => self.contact(address, peer),
            Attempt::ExpectEvent => {
                self.job.expects_outside_event = true;
                Ruling::Allow
            }
            Attempt::Unreadable => self.refuse(call, None),
            Attempt::Unwatchable => {
                self.job.effects.was_unwatchable = true;
                self.refuse(call, None)
            }
            Attempt::Barred => {
                self.record_refusal(call, None);
                Ruling::Allow
            }
        };
        self.job.needs_turn |= ruling == Ruling::NeedsTurn;
        ruling
    }

    /// Whether something other than the job's own threads might wake the job, going by the calls that it has made.
    pub fn may_be_woken_from_outside(&self) -> bool {
        // Through a file that both can write to, another process can share memory with the job.
        let may_share_memory = !self.job.effects.temporaries.is_empty()
            || self.job.effects.used_shared && !self.confinement.allowed.is_empty();
        self.confinement.watching == Watching::Nothing || self.job.expects_outside_event || may_share_memory
    }

    /// Whether the contents of this path do not outlast the job, so that a read of it is not worth recording.
    fn is_short_lived(&self, path: &Path) -> bool {
        path.starts_with(&self.confinement.private) || KERNEL_FOLDERS.iter().any(|folder| path.starts_with(folder))
    }

    /// Rules on the use of something that all jobs share. Only a job that runs alone may use it.
    fn use_shared(&mut self) -> Ruling {
        self.job.effects.used_shared = true;
        self.job.effects.must_run_alone = true;
        if self.job.rights.alone { Ruling::Allow } else { Ruling::NeedsTurn }
    }

    /// Rules on the use of a fixed port, or of a fixed name in the system's temporary folder.
    fn use_fixed_name(&mut self) -> Ruling {
        self.job.effects.used_shared = true;
        if self.may_use_fixed_names() { Ruling::Allow } else { Ruling::NeedsTurn }
    }

    fn may_use_fixed_names(&self) -> bool {
        self.job.rights.alone || self.job.rights.has_fixed_names
    }

    fn refuse(&mut self, call: &str, path: Option<PathBuf>) -> Ruling {
        self.record_refusal(call, path);
        Ruling::Refuse
    }

    fn record_refusal(&mut self, call: &str, path: Option<PathBuf>) {
        let is_harmless = path.as_ref().is_some_and(|path| CARGO_LOCKS.iter().any(|name| path.ends_with(name)));
        if self.job.effects.refused.len() < MAX_REFUSALS && !is_harmless {
            self.job.effects.refused.insert(Refusal { path, call: call.to_owned() });
        }
    }
}

/// A policy for tests, whose project lies inside the system's temporary folder.
#[cfg(test)]
fn example_policy(rights: Rights) -> Policy {
    let confinement = Confinement {
        private: "/tmp/ours/0".into(),
        shared: vec!["/tmp/home/project/target/tree".into()],
        allowed: vec!["/data".into()],
        extensible: vec!["/tmp/home/project/target".into()],
        protected: vec!["/tmp/home/project".into()],
        ..Confinement::default()
    };
    let job = JobRecord { rights, ..JobRecord::default() };
    Policy { confinement, temporary: vec!["/tmp".into()], job }
}
