//! What a supervisor reports about a job.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Address;

/// The result of a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub end: ProcessEnd,
    pub stdout: String,
    pub stderr: String,
    pub usage: ResourceUse,
    pub effects: Effects,
}

/// How a job's first process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProcessEnd {
    Exited(i32),
    Signalled(i32),
    /// The job was stopped for passing its limit on this resource.
    Exceeded(Resource),
    /// The job was stopped because it printed [`Job::stop_at`](crate::Job::stop_at).
    Stopped,
    /// The job was stopped because it tried to use something shared while other jobs might be running. It must run
    /// again with [`Rights::alone`](crate::Rights::alone).
    NeedsTurn,
}

/// Something that a job can use too much of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Resource {
    /// The probe counts steps and enforces their limit. A supervisor never reports this resource itself.
    Steps,
    Cpu,
    Clock,
    /// The job was blocked for good. See [`Limits::stops_at_standstill`](crate::Limits::stops_at_standstill).
    Blocked,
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
            Self::Blocked => "waiting for something that can no longer happen",
            Self::Memory => "using too much memory",
            Self::Disk => "writing too much",
            Self::Processes => "starting too many processes",
        })
    }
}

/// Whether a running job needs a core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activity {
    Awake,
    Asleep { memory_bytes: u64 },
}

/// What a job has used.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ResourceUse {
    pub wall: Duration,
    pub cpu: Duration,
    /// The part of `cpu` that was spent in the kernel, as far as the system tells.
    pub kernel_cpu: Duration,
    pub memory_bytes: u64,
    pub written_bytes: u64,
    /// At some moment, the job seemed to be blocked for good.
    pub stood_still: bool,
}

impl ResourceUse {
    /// The larger value of each measure.
    pub fn most(self, other: Self) -> Self {
        Self {
            wall: self.wall.max(other.wall),
            cpu: self.cpu.max(other.cpu),
            kernel_cpu: self.kernel_cpu.max(other.kernel_cpu),
            memory_bytes: self.memory_bytes.max(other.memory_bytes),
            written_bytes: self.written_bytes.max(other.written_bytes),
            stood_still: self.stood_still || other.stood_still,
        }
    }
}

/// What a job did outside its own memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Effects {
    /// The job used, or tried to use, something that jobs share.
    pub used_shared: bool,
    /// Some of that was more than a [fixed name](crate::Rights::has_fixed_names), so the job must run alone.
    pub must_run_alone: bool,
    /// The job bound a fixed port, or another address that is no file.
    pub bound_fixed_address: bool,
    /// The job wrote to a shared folder, or added a file to the build output.
    pub wrote_shared: bool,
    /// A file that the job created in a shared folder was still there when the job ended.
    pub left_files: bool,
    /// The number of files and folders that the job left in its private temporary folder, plus those that it created
    /// and left anywhere else outside the shared folders.
    pub left_temporaries: usize,
    /// The paths in the system's temporary folders that the job wrote to.
    pub temporaries: BTreeSet<PathBuf>,
    /// The first few system calls that were refused.
    pub refused: BTreeSet<Refusal>,
    /// The paths that the job opened, asked about or started, apart from those in its private folder. They are recorded
    /// only with [`Watching::Everything`](crate::Watching::Everything).
    pub read: BTreeSet<PathBuf>,
    /// The folders that the job asked about without listing them. They are recorded only when reads are.
    pub found_folders: BTreeSet<PathBuf>,
    /// The programs that the job started or tried to start. They are recorded only when reads are.
    pub started: BTreeSet<PathBuf>,
    /// The job read some process's environment through `/proc`.
    pub read_environment: bool,
    /// The job contacted a server that the user has allowed.
    pub used_server: bool,
    /// The job looked up a name, or tried an address at which a server might answer another time.
    pub used_network: bool,
    /// The servers that the job was kept from, because it had not started them and the user had not allowed them.
    pub refused_servers: BTreeSet<Address>,
    /// The TCP addresses that the job tried, and at which the supervisor could not see whether a server answers.
    pub tried_addresses: BTreeSet<Address>,
    /// The job tried to use io_uring. That was refused, because a supervisor cannot watch I/O that goes that way.
    pub was_unwatchable: bool,
    /// The job ran cargo to do work, not just to query it.
    pub started_cargo: bool,
}

impl Effects {
    /// Adds the effects of another job.
    pub fn merge(&mut self, other: Self) {
        self.used_shared |= other.used_shared;
        self.must_run_alone |= other.must_run_alone;
        self.bound_fixed_address |= other.bound_fixed_address;
        self.left_temporaries = self.left_temporaries.max(other.left_temporaries);
        self.left_files |= other.left_files;
        self.wrote_shared |= other.wrote_shared;
        self.temporaries.extend(other.temporaries);
        self.refused.extend(other.refused);
        self.read.extend(other.read);
        self.found_folders.extend(other.found_folders);
        self.started.extend(other.started);
        self.read_environment |= other.read_environment;
        self.refused_servers.extend(other.refused_servers);
        self.tried_addresses.extend(other.tried_addresses);
        self.used_network |= other.used_network;
        self.was_unwatchable |= other.was_unwatchable;
        self.used_server |= other.used_server;
        self.started_cargo |= other.started_cargo;
    }
}

/// A system call that the sandbox did not let through.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Refusal {
    /// The path that the call would have written to. If there is no path, no flag can allow the call.
    pub path: Option<PathBuf>,
    /// The name of the system call.
    pub call: String,
}
