//! The sandbox on a Unix other than Linux.
//!
//! No system call is watched here. Each job has its own process group, and a time limit. On macOS, Seatbelt also
//! restricts writes and connections, and a job's CPU time and memory are measured.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, Rlimit};

use super::supervisor::SharedPolicy;
use crate::meter::Sample;
use crate::{Confinement, Watching};

#[cfg(target_os = "macos")]
#[path = "macos.rs"]
mod macos;
#[cfg(target_os = "macos")]
use macos::{restrict, sample_group};

/// A job that uses less CPU time than this between two samples counts as asleep. It may only be polling.
const LEAST_WORK: Duration = Duration::from_millis(1);

/// This type has no values, because system calls cannot be watched here.
pub enum Watch {}

pub fn watch(_: Watching) -> Option<Watch> {
    None
}

/// The rules that the kernel enforces.
pub struct Restrictions;

impl Restrictions {
    pub fn prepare(confinement: &mut Confinement) -> Self {
        confinement.has_own_network = false;
        Self
    }

    pub fn apply(self, confinement: &Confinement) -> anyhow::Result<()> {
        restrict(confinement)
    }
}

/// Does nothing. Only fork servers need this function, and only Linux has fork servers.
pub fn limit_stack(_process: Pid, _limit: Rlimit) {}

pub fn rule_on_calls(watch: &Watch, _: &SharedPolicy) {
    match *watch {}
}

#[cfg(not(target_os = "macos"))]
fn restrict(_: &Confinement) -> anyhow::Result<()> {
    Ok(())
}

#[cfg(not(target_os = "macos"))]
fn sample_group(_group: Pid) -> Sample {
    Sample::default()
}

pub fn can_confine_calls() -> bool {
    false
}

pub fn filter_for_calls(_process: u32, _channel: i32) -> Vec<u8> {
    Vec::new()
}

pub fn cap_memory(_process: &std::process::Child, _bytes: u64) -> io::Result<()> {
    Ok(())
}

/// A job's processes, which are known only by their process group.
pub struct ProcessTree {
    /// The CPU time in the previous sample.
    cpu: Duration,
}

impl ProcessTree {
    /// Adopts nothing, since only Linux lets a process adopt orphans.
    pub fn adopt_orphans() -> io::Result<Self> {
        Ok(Self { cpu: Duration::ZERO })
    }

    /// Measures a process group. On a system that does not report CPU time, the job always counts as asleep.
    pub fn sample(&mut self, group: Pid, _fork_servers: &[Pid]) -> Sample {
        let sample = sample_group(group);
        let asleep = self.cpu.abs_diff(sample.cpu) < LEAST_WORK;
        self.cpu = sample.cpu;
        Sample { asleep, ..sample }
    }

    /// Kills nothing, since a process that has left its group cannot be found.
    pub fn kill_all_but(&mut self, _fork_servers: &[Pid]) -> bool {
        false
    }
}

pub fn stay_on_core(_index: usize) {}

/// Runs the command to its end. This system does not show which files it reads.
pub fn run_and_record_reads(command: &mut Command) -> io::Result<(ExitStatus, Option<BTreeSet<PathBuf>>)> {
    Ok((command.status()?, None))
}
