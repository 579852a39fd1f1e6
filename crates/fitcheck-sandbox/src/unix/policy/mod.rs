//! Decides what a confined job may do, and notes what it did.

mod network;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use network::{Peer, Sockets, is_served};

use super::undo::Backups;
use crate::{Address, Confinement, Effects, Entropy, Refusal, Rights};

const CARGO_QUESTIONS: [&str; 6] = ["metadata", "locate-project", "version", "--version", "-V", "-vV"];
/// Enough to name in a message.
const MAX_REFUSALS: usize = 8;
/// Cargo tries to lock these files of its own, and does without.
const CARGO_LOCKS: [&str; 3] = [".package-cache", ".package-cache-mutate", ".global-cache"];
/// Writing to these changes nothing that lasts.
pub const DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"];

#[derive(Debug)]
pub enum Attempt {
    /// Creates, changes or removes something, by its real path.
    Write {
        path: PathBuf,
        exists: bool,
    },
    /// Follows the writes of a rename.
    Moved {
        from: PathBuf,
        to: PathBuf,
    },
    Read(PathBuf),
    /// Asks about a folder that exists, without listing it.
    FindFolder(PathBuf),
    /// A program, with its first argument.
    Start(PathBuf, String),
    /// Uses the socket with this inode, which is thereby known to be the job's own.
    Own(u64),
    Bind(Address),
    /// Connects, or sends a datagram.
    Contact(Address, Peer),
    /// Sets up a way to do I/O that we cannot watch.
    Unwatchable,
    /// May write, but its arguments cannot be read.
    Unreadable,
    /// The kernel denies it to a confined process, or grants it no privilege. It is only noted.
    Barred,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    Allow,
    Refuse,
    /// The call fails as it would if no server were there.
    RefuseContact,
    NeedsTurn,
}

#[derive(Default)]
pub struct Policy {
    pub confinement: Confinement,
    /// The system's temporary folders.
    pub temporary: Vec<PathBuf>,
    pub job: Record,
    /// What earlier mutants have read, and so need not be told again.
    pub told: BTreeSet<PathBuf>,
}

/// One job's rights and doings.
#[derive(Default)]
pub struct Record {
    pub rights: Rights,
    pub effects: Effects,
    /// To be removed afterwards, so that each job starts from the same state.
    pub created: BTreeSet<PathBuf>,
    pub needs_turn: bool,
    /// Of the existing temporary files that it changes, to be put back afterwards.
    pub backups: Backups,
    pub sockets: Sockets,
    pub entropy: Entropy,
    pub draws: Draws,
}

/// How far a job has come in its stream of random bytes.
#[derive(Default)]
pub struct Draws {
    pub count: u64,
    /// The thread of the test for which the stream last started again.
    pub test_thread: Option<i32>,
}

pub fn temporary_folders() -> Vec<PathBuf> {
    let usual = ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from);
    usual.iter().chain([&std::env::temp_dir()]).filter_map(|folder| folder.canonicalize().ok()).collect()
}

fn is_under<'a>(path: &Path, folders: impl IntoIterator<Item = &'a PathBuf>) -> bool {
    folders.into_iter().any(|folder| path.starts_with(folder))
}

impl Policy {
    fn holds_protected(&self, folder: &Path) -> bool {
        self.confinement.protected.iter().any(|protected| protected.starts_with(folder))
    }

    /// `call` is the name of the system call.
    pub fn rule(&mut self, call: &str, attempt: Attempt) -> Ruling {
        let ruling = match attempt {
            Attempt::Write { path, exists } => self.write(call, path, exists),
            Attempt::Moved { from, to } => self.moved(call, from, &to),
            Attempt::Read(path) | Attempt::FindFolder(path) if self.is_fleeting(&path) => Ruling::Allow,
            Attempt::Read(path) => {
                self.job.effects.read.insert(path);
                Ruling::Allow
            }
            Attempt::FindFolder(path) => {
                self.job.effects.found_folders.insert(path);
                Ruling::Allow
            }
            Attempt::Start(program, argument) => {
                self.job.effects.started_cargo |= program.ends_with("cargo") && !CARGO_QUESTIONS.contains(&&*argument);
                self.rule(call, Attempt::Read(program))
            }
            Attempt::Own(inode) => {
                self.job.sockets.inodes.insert(inode);
                Ruling::Allow
            }
            Attempt::Bind(address) => self.bind(address),
            Attempt::Contact(address, peer) => self.contact(address, peer),
            Attempt::Unreadable => {
                self.note_refusal(call, None);
                Ruling::Refuse
            }
            Attempt::Unwatchable => {
                self.job.effects.was_unwatchable = true;
                self.note_refusal(call, None);
                Ruling::Refuse
            }
            Attempt::Barred => {
                self.note_refusal(call, None);
                Ruling::Allow
            }
        };
        self.job.needs_turn |= ruling == Ruling::NeedsTurn;
        ruling
    }

    fn is_fleeting(&self, path: &Path) -> bool {
        path.starts_with(&self.confinement.private) || ["/proc", "/sys", "/dev"].iter().any(|it| path.starts_with(it))
    }

    fn moved(&mut self, call: &str, from: PathBuf, to: &Path) -> Ruling {
        if is_under(&from, &self.confinement.allowed) {
            // What was the user's before the job is not ours to clear away.
            self.job.created.retain(|created| !to.starts_with(created));
        } else if self.job.backups.has_folder(&from) && !is_under(&from, &self.job.created) {
            // A folder's backup does not hold its files.
            self.note_refusal(call, Some(from));
            return Ruling::Refuse;
        }
        Ruling::Allow
    }

    fn share(&mut self) -> Ruling {
        self.job.effects.used_shared = true;
        if self.job.rights.alone { Ruling::Allow } else { Ruling::NeedsTurn }
    }

    fn note_refusal(&mut self, call: &str, path: Option<PathBuf>) {
        let is_harmless = path.as_ref().is_some_and(|path| CARGO_LOCKS.iter().any(|name| path.ends_with(name)));
        if self.job.effects.refused.len() < MAX_REFUSALS && !is_harmless {
            self.job.effects.refused.insert(Refusal { path, call: call.to_owned() });
        }
    }

    fn write(&mut self, call: &str, path: PathBuf, exists: bool) -> Ruling {
        let Confinement { private, shared, allowed, extensible, protected, since, .. } = &self.confinement;
        let is_protected = is_under(&path, protected) || self.holds_protected(&path);
        let is_temporary = is_under(&path, &self.temporary) && !is_protected;
        let is_ours = is_under(&path, &self.job.created);
        let has_precedent = self.job.rights.precedent.as_ref().is_none_or(|it| it.temporaries.contains(&path));
        let needs_backup = is_temporary && exists && !is_ours;
        let backup_folder = private.join("backups");
        if path.starts_with(private) || DEVICES.iter().any(|device| path.starts_with(device)) {
            return Ruling::Allow;
        } else if is_under(&path, shared) {
            self.job.effects.wrote_shared = true;
        } else if is_under(&path, allowed) {
            return self.share();
        } else if is_under(&path, extensible) && (!exists || is_ours) {
            self.job.effects.wrote_shared = true;
        } else if is_temporary && (!needs_backup || has_precedent) {
            if needs_backup && self.job.rights.alone && self.job.backups.save(&path, &backup_folder, *since).is_err() {
                self.note_refusal(call, Some(path));
                return Ruling::Refuse;
            }
            if !is_ours {
                self.job.effects.temporaries.insert(path.clone());
            }
        } else {
            self.note_refusal(call, Some(path));
            return Ruling::Refuse;
        }
        let ruling = self.share();
        let is_cache = (self.job.rights.starts_cargo || self.job.effects.started_cargo)
            && is_under(&path, &self.confinement.cargo_cache);
        if ruling == Ruling::Allow && !exists && !is_ours && !is_cache {
            self.job.created.insert(path);
        }
        ruling
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn policy(rights: Rights) -> Policy {
        let confinement = Confinement {
            private: "/tmp/ours/0".into(),
            shared: vec!["/tmp/home/project/target/tree".into()],
            allowed: vec!["/data".into()],
            extensible: vec!["/tmp/home/project/target".into()],
            protected: vec!["/tmp/home/project".into()],
            ..Confinement::default()
        };
        let job = Record { rights, ..Record::default() };
        Policy { confinement, temporary: vec!["/tmp".into()], job, ..Policy::default() }
    }

    fn write(policy: &mut Policy, path: &str, exists: bool) -> Ruling {
        policy.rule("open", Attempt::Write { path: path.into(), exists })
    }

    #[test]
    fn a_project_inside_the_temporary_folder_stays_protected() {
        let mut policy = policy(Rights { alone: true, ..Rights::default() });
        for path in ["/tmp/home/project/src/lib.rs", "/tmp/home/project", "/tmp/home", "/etc/passwd"] {
            assert_eq!(write(&mut policy, path, true), Ruling::Refuse, "{path}");
        }
        assert_eq!(write(&mut policy, "/tmp/home/project/new", false), Ruling::Refuse);
        assert_eq!(write(&mut policy, "/tmp/home/project/target/tree/a", true), Ruling::Allow);
    }

    #[test]
    fn a_mutant_changes_only_temporary_files_that_its_tests_use_or_that_it_made() {
        let precedent = crate::Precedent { temporaries: ["/tmp/fixed".into()].into(), ..Default::default() };
        let mut policy = policy(Rights { alone: true, precedent: Some(precedent), starts_cargo: false });
        assert_eq!(write(&mut policy, "/tmp/someone-elses", true), Ruling::Refuse);
        assert_eq!(write(&mut policy, "/tmp/fixed", true), Ruling::Allow);
        assert_eq!(write(&mut policy, "/tmp/fixed/inner", true), Ruling::Refuse);
        assert_eq!(write(&mut policy, "/tmp/new", false), Ruling::Allow);
        assert_eq!(write(&mut policy, "/tmp/new", true), Ruling::Allow);
        assert_eq!(policy.job.created, ["/tmp/new".into()].into());
    }

    #[test]
    fn build_output_may_gain_files_but_keeps_those_that_it_has() {
        let mut policy = policy(Rights { alone: true, ..Rights::default() });
        assert_eq!(write(&mut policy, "/tmp/home/project/target/debug/app", true), Ruling::Refuse);
        assert_eq!(write(&mut policy, "/tmp/home/project/target/debug/scratch", false), Ruling::Allow);
        assert_eq!(write(&mut policy, "/tmp/home/project/target/debug/scratch/a", true), Ruling::Allow);
        assert_eq!(policy.job.created, ["/tmp/home/project/target/debug/scratch".into()].into());
    }

    #[test]
    fn an_allowed_file_that_was_only_renamed_is_not_cleared_away() {
        let mut policy = policy(Rights { alone: true, ..Rights::default() });
        write(&mut policy, "/tmp/config.bak", false);
        policy.rule("rename", Attempt::Moved { from: "/data/config".into(), to: "/tmp/config.bak".into() });
        assert!(policy.job.created.is_empty());
    }

    #[test]
    fn shared_things_need_a_turn_alone() {
        let mut policy = policy(Rights::default());
        assert_eq!(write(&mut policy, "/tmp/ours/0/tmp/a", false), Ruling::Allow);
        for path in ["/tmp/fixed", "/data/a", "/tmp/home/project/target/tree/a"] {
            assert_eq!(write(&mut policy, path, false), Ruling::NeedsTurn, "{path}");
        }
    }
}
