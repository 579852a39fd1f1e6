//! Runs jobs from this process.

use std::io::{self, Read};
use std::os::windows::io::AsRawHandle;
use std::path::PathBuf;
use std::process::Child;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use windows_sys::Win32::System::Threading::WaitForSingleObject;

use super::family::Family;
use super::token;
use crate::cancel::{self, Cancelled, Registered};
use crate::files::empty_folder;
use crate::meter::{Meter, Sample, TICK};
use crate::output::Output;
use crate::{Confinement, Effects, Job, Outcome, ProcessEnd, Resource, ResourceUse};

pub struct Supervisor {
    temporary: Option<PathBuf>,
    /// Its jobs get a restricted token. Where that fails, the proof at the start of the run shows it.
    is_restricted: bool,
}

impl Supervisor {
    pub fn start(confinement: Option<&Confinement>) -> Result<Self> {
        cancel::check()?;
        let Some(Confinement { private, shared, allowed, .. }) = confinement else {
            return Ok(Self { temporary: None, is_restricted: false });
        };
        empty_folder(&private.join("tmp"))?;
        let is_restricted = token::allow_writes(private).is_ok();
        for path in shared.iter().chain(allowed).filter(|path| is_restricted && path.exists()) {
            token::allow_writes(path).with_context(|| format!("could not let tests write to {}", path.display()))?;
        }
        Ok(Self { temporary: Some(private.join("tmp")), is_restricted })
    }

    pub fn run(&mut self, job: &Job) -> Result<Outcome> {
        cancel::check()?;
        let outcome = self.attempt(job);
        if outcome.as_ref().is_err_and(anyhow::Error::is::<Cancelled>) {
            let _ = self.empty_temporary_folder();
        }
        let mut outcome = outcome.with_context(|| format!("could not run {}", job.invocation.program))?;
        outcome.effects.left_temporaries = self.temporary.iter().flat_map(std::fs::read_dir).flatten().count();
        if !job.keeps_files {
            self.empty_temporary_folder()?;
        }
        Ok(outcome)
    }

    /// After jobs that have kept their files.
    pub fn clean_up(&mut self) -> Result<()> {
        cancel::check()?;
        Ok(self.empty_temporary_folder()?)
    }

    fn empty_temporary_folder(&self) -> io::Result<()> {
        self.temporary.as_deref().map_or(Ok(()), empty_folder)
    }

    fn attempt(&self, job: &Job) -> Result<Outcome> {
        let temporary = self.temporary.as_deref();
        let started = Instant::now();
        let restrict = |child: &Child| {
            if self.is_restricted {
                let _ = token::restrict(child);
            }
        };
        let (mut child, family) = Family::spawn(&mut job.invocation.command(temporary), None, restrict)?;
        let family = Registered::new(family);
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        std::thread::scope(|scope| {
            let stdout = scope.spawn(|| capture(stdout, job, job.stop_at.as_deref(), &family));
            let stderr = scope.spawn(|| capture(stderr, job, None, &family));
            let exceeded = supervise(&mut child, &family, Meter::new(job, temporary, started));
            let Sample { cpu, memory_bytes, written_bytes, .. } = family.sample();
            let usage = ResourceUse { wall: started.elapsed(), cpu, memory_bytes, written_bytes };
            family.end();
            let [(stdout, was_stopped), (stderr, _)] =
                [stdout, stderr].map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            // A job that was cut short must not be taken for a result.
            family.check()?;
            let natural = ProcessEnd::Exited(child.wait()?.code().unwrap_or_default());
            let end = exceeded?.map_or(if was_stopped { ProcessEnd::Stopped } else { natural }, ProcessEnd::Exceeded);
            Ok(Outcome { end, stdout, stderr, usage, effects: Effects::default() })
        })
    }
}

/// Returns when the process has ended, or has passed a limit.
fn supervise(child: &mut Child, family: &Family, mut meter: Meter) -> io::Result<Option<Resource>> {
    let mut cpu = Duration::ZERO;
    loop {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(child.as_raw_handle(), TICK.as_millis() as u32) };
        if child.try_wait()?.is_some() {
            return Ok(None);
        }
        let sample = family.sample();
        let asleep = std::mem::replace(&mut cpu, sample.cpu) == sample.cpu;
        if let Some(resource) = meter.check(&Sample { asleep, ..sample }) {
            return Ok(Some(resource));
        }
    }
}

/// The text, and whether the job was killed for printing `stop_at`.
fn capture(mut pipe: Option<impl Read>, job: &Job, stop_at: Option<&str>, family: &Family) -> (String, bool) {
    let (mut output, mut buffer) = (Output::new(job.whole_output), [0; 8192]);
    while let Some(Ok(length @ 1..)) = pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) {
        output.room().extend(&buffer[..length]);
        if stop_at.is_some_and(|text| output.holds(text, length)) {
            family.kill();
            return (output.into_text(), true);
        }
    }
    (output.into_text(), false)
}
