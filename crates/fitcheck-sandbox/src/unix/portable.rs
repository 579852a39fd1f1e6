//! A Unix other than Linux: tests run in the copy, in their own process group, under the clock.

use std::io;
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

/// A process that only polls takes less between two looks.
const LEAST_WORK: Duration = Duration::from_millis(1);

pub enum Watch {}

pub fn watch(_: Watching) -> Option<Watch> {
    None
}

pub struct Walls;

impl Walls {
    pub fn prepare(_: &Confinement) -> Self {
        Self
    }

    pub fn raise(self, confinement: &Confinement) -> anyhow::Result<()> {
        restrict(confinement)
    }
}

/// Only Linux has fork servers, which need this.
pub fn limit_stack(_process: Pid, _limit: Rlimit) {}

pub fn answer(watch: &Watch, _: &SharedPolicy) {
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

pub struct Family {
    /// At the last look.
    cpu: Duration,
}

impl Family {
    pub fn adopt() -> io::Result<Self> {
        Ok(Self { cpu: Duration::ZERO })
    }

    /// Where CPU time is not known, all time counts as sleep.
    pub fn sample(&mut self, group: Pid, _servers: &[Pid]) -> Sample {
        let sample = sample_group(group);
        Sample { asleep: std::mem::replace(&mut self.cpu, sample.cpu).abs_diff(sample.cpu) < LEAST_WORK, ..sample }
    }

    pub fn kill(&mut self, _servers: &[Pid]) -> bool {
        false
    }
}

pub fn stay_on_core(_index: usize) {}
