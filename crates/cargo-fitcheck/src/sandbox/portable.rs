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
