//! Runs one process safely. All platform code lives here.
//!
//! Each worker has a *warden*: a second copy of this program that confines itself once, starts
//! the worker's processes, stops those that pass a limit, and kills all that they leave behind.
//! It does so too when we vanish, however that happens.

mod cell;
mod interrupt;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux shows what a job attempts"))]
mod policy;
mod process;
mod warden;

#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(target_os = "linux"))]
#[path = "portable.rs"]
mod platform;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::{BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use cell::{Cell, Isolation, Silence, can_confine_calls};
pub use interrupt::Scratch;
pub use platform::stay_on_core;
pub use process::physical_memory;
pub use warden::serve;

/// The first argument that makes this program a warden.
pub const WARDEN_ARGUMENT: &str = "--fitcheck-warden";

/// A program to start. Its environment is ours, with `env` on top and without `unset`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Invocation {
    pub program: String,
    pub args: Vec<String>,
    pub dir: PathBuf,
    pub env: BTreeMap<String, String>,
    pub unset: Vec<String>,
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
    /// in the system's temporary folder, and fixed ports.
    pub alone: bool,
    /// `None` for unmutated code. A mutant may change only these of the temporary files that exist.
    pub known_temporaries: Option<BTreeSet<PathBuf>>,
    /// Only a warden that notes reads can see that for itself.
    pub starts_cargo: bool,
}

/// Where a warden's processes may write. All paths are real paths.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Confinement {
    /// This warden's alone. Its folder `tmp` is emptied after each job.
    pub private: PathBuf,
    /// Ours, for one job at a time.
    pub shared: Vec<PathBuf>,
    /// The user's, by the user's leave, for one job at a time.
    pub allowed: Vec<PathBuf>,
    /// Never writable, even inside the system's temporary folder.
    pub protected: Vec<PathBuf>,
    /// What a job that starts cargo creates here is a cache, and stays.
    pub cargo_cache: Option<PathBuf>,
    /// A file for processes to inherit, and the descriptor to find it at.
    pub inherited: Option<(PathBuf, i32)>,
    pub note_reads: bool,
}

/// What the system lets a warden enforce.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Protection {
    pub refuses_writes: bool,
    /// Without this, [`Effects`] stay empty and no job ends as [`End::NeedsTurn`].
    pub sees_effects: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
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
pub struct Usage {
    pub wall: Duration,
    pub cpu: Duration,
    pub memory_bytes: u64,
    pub written_bytes: u64,
}

impl Usage {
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
    pub temporaries: BTreeSet<PathBuf>,
    pub refused: BTreeSet<PathBuf>,
    /// What it opened, tried to open or started, with [`Confinement::note_reads`]. Not its private folder.
    pub read: BTreeSet<PathBuf>,
    /// It connected to a port that it had not opened itself.
    pub used_server: bool,
    /// For more than a question.
    pub started_cargo: bool,
}

impl Effects {
    pub fn merge(&mut self, other: Self) {
        self.used_shared |= other.used_shared;
        self.wrote_shared |= other.wrote_shared;
        self.temporaries.extend(other.temporaries);
        self.refused.extend(other.refused);
        self.read.extend(other.read);
        self.used_server |= other.used_server;
        self.started_cargo |= other.started_cargo;
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub end: End,
    pub stdout: String,
    pub stderr: String,
    pub usage: Usage,
    pub effects: Effects,
}

pub struct Warden {
    process: Child,
    channel: BufReader<UnixStream>,
    pub protection: Protection,
}

impl Warden {
    /// Without a confinement, jobs are only limited and cleaned up after.
    pub fn start(confinement: Option<&Confinement>) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let process = Command::new(std::env::current_exe()?)
            .arg(WARDEN_ARGUMENT)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn()
            .context("could not start a sandbox")?;
        interrupt::register(process.id(), ours.try_clone()?);
        let mut warden = Self { process, channel: BufReader::new(ours), protection: Protection::default() };
        warden.protection = warden.ask(&confinement)?;
        Ok(warden)
    }

    pub fn run(&mut self, job: &Job) -> Result<Outcome> {
        self.ask(job).with_context(|| format!("could not run {}", job.invocation.program))
    }

    fn ask<T: DeserializeOwned>(&mut self, question: &impl Serialize) -> Result<T> {
        let answer =
            send(self.channel.get_ref(), question).and_then(|()| receive::<Result<T, String>>(&mut self.channel));
        interrupt::wait_if_interrupted();
        answer?.context("the sandbox ended unexpectedly")?.map_err(anyhow::Error::msg)
    }
}

impl Drop for Warden {
    fn drop(&mut self) {
        let _ = self.channel.get_ref().shutdown(Shutdown::Write);
        let _ = self.process.wait();
        interrupt::unregister(self.process.id());
    }
}

fn send(mut channel: &UnixStream, message: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(channel.write_all(&line)?)
}

/// `None` once the other side has gone.
fn receive<T: DeserializeOwned>(channel: &mut impl BufRead) -> Result<Option<T>> {
    let mut line = String::new();
    Ok(if channel.read_line(&mut line)? == 0 { None } else { Some(serde_json::from_str(&line)?) })
}
