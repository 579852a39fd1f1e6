//! The rules that hold for all jobs of one supervisor.

use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::AllowedServer;

/// Where a supervisor's jobs may write, and what they may contact. No path here may go through a symbolic link.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Confinement {
    /// A folder that only this supervisor uses. It holds the [temporary folder](Self::temporary_folder).
    pub private: PathBuf,
    /// Folders of fitcheck's own that all supervisors share. A job may write there only while it runs alone.
    pub shared: Vec<PathBuf>,
    /// The user's paths that were given with `--allow-write`. A job may write there only while it runs alone.
    pub allowed: Vec<PathBuf>,
    /// The servers that were given with `--allow-connect`.
    pub servers: Vec<AllowedServer>,
    /// Whether jobs can use those servers without disturbing each other. If not, a job must run alone to use them.
    pub has_server_per_job: bool,
    /// Folders of build output. A job that runs alone may add files there, and those files are removed afterwards.
    pub extensible: Vec<PathBuf>,
    /// Folders that do not become writable by being inside one of the system's temporary folders.
    pub protected: Vec<PathBuf>,
    /// The time at which the run began. A temporary file that was modified later is in use by some other program. Jobs
    /// may not change that file, because restoring it could undo the other program's writes.
    pub since: Option<SystemTime>,
    /// A folder in which jobs that start cargo may leave files, so that the next build is faster.
    pub cargo_cache: Option<PathBuf>,
    /// A file that each job inherits open, and the descriptor at which the job finds it.
    pub inherited: Option<(PathBuf, i32)>,
    /// Jobs get a network with nothing but a loopback of their own, if the system allows that. They can then bind fixed
    /// ports without running alone.
    pub has_own_network: bool,
    pub watching: Watching,
}

impl Confinement {
    /// The jobs' temporary folder, which is emptied after each job.
    pub fn temporary_folder(&self) -> PathBuf {
        self.private.join("tmp")
    }
}

/// Which system calls of a job are paused until the supervisor has ruled on them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Watching {
    /// No call is paused. Whatever would have needed a ruling is always refused. This is for systems that cannot pause
    /// calls, and for tests that get many signals, since a signal can interrupt a paused call.
    Nothing,
    /// Writes, uses of sockets, and requests for random bytes.
    #[default]
    Writes,
    /// Also reads, starts of programs, and calls that the kernel will deny anyway. This is slower.
    Everything,
}

/// What a supervisor can enforce on this system.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Protection {
    pub refuses_writes: bool,
    pub refuses_connections: bool,
    /// Whether a supervisor can watch system calls. If not, [`Effects`](crate::Effects) shows none of a job's reads,
    /// writes and connections, and no job ends as [`ProcessEnd::NeedsTurn`](crate::ProcessEnd::NeedsTurn).
    pub sees_effects: bool,
}
