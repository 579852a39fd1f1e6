//! A Unix other than Linux: tests run in the copy, in their own process group, under the clock.

use std::io;
use std::path::PathBuf;

use super::process::Sample;
use super::warden::SharedPolicy;

pub enum Watch {}

pub fn watch(_note_reads: bool) -> Option<Watch> {
    None
}

pub fn answer(watch: &Watch, _: &SharedPolicy) {
    match *watch {}
}

pub fn restrict_writes(_writable: &[PathBuf]) -> anyhow::Result<bool> {
    Ok(false)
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

pub struct Family;

impl Family {
    pub fn adopt() -> io::Result<Self> {
        Ok(Self)
    }

    /// We cannot tell work from sleep, so all time counts against the idle limit.
    pub fn sample(&mut self) -> Sample {
        Sample { asleep: true, ..Sample::default() }
    }

    pub fn kill(&mut self) {}
}

pub fn stay_on_core(_index: usize) {}
