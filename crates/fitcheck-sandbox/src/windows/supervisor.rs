//! The supervisor on Windows, which runs jobs from the command's own process.

use std::io::{self, Read};
use std::os::windows::io::AsRawHandle;
use std::path::PathBuf;
use std::process::Child;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use windows_sys::Win32::System::Threading::WaitForSingleObject;

use super::job_object::JobObject;
use super::token;
use crate::cancel::{self, Cancelled, Registered};
use crate::files::empty_folder;
use crate::meter::{Meter, Sample, TICK};
use crate::output::Output;
use crate::{Activity, Confinement, Effects, Job, Outcome, ProcessEnd, Resource, ResourceUse};

/// Runs jobs one at a time, within their limits and its confinement.
///
/// While work is cancelled, each method fails with [`Cancelled`].
pub struct Supervisor {
    /// The jobs' private temporary folder. A supervisor without a confinement has none.
    temporary: Option<PathBuf>,
    /// Whether jobs get a restricted token. If that does not work, the self-test at the start of the run finds out.
    is_restricted: bool,
}

impl Supervisor {
    /// Starts a supervisor. Without a confinement, it only holds jobs to their limits and kills what they leave
    /// running.
    pub fn start(confinement: Option<&Confinement>) -> Result<Self> {
        cancel::check()?;
        let Some(confinement @ Confinement { private, shared, allowed, .. }) = confinement else {
            return Ok(Self { temporary: None, is_restricted: false });
        };
        empty_folder(&confinement.temporary_folder())?;
        let is_restricted = token::allow_writes(private).is_ok();
        for path in shared.iter().chain(allowed).filter(|path| is_restricted && path.exists()) {
            token::allow_writes(path).with_context(|| format!("could not let tests write to {}", path.display()))?;
        }
        Ok(Self { temporary: Some(confinement.temporary_folder()), is_restricted })
    }

    /// Runs a job to its end.
    pub fn run(&mut self, job: &Job) -> Result<Outcome> {
        cancel::check()?;
        let outcome = self.run_processes(job);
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

    /// Like [`Self::run`]. On Windows, a job always counts as awake, so `on_change` is never called.
    pub fn run_and_observe(&mut self, job: &Job, _on_change: impl FnMut(Activity)) -> Result<Outcome> {
        self.run(job)
    }

    /// Removes the temporary files of the jobs that had [`Job::keeps_files`].
    pub fn clean_up(&mut self) -> Result<()> {
        cancel::check()?;
        Ok(self.empty_temporary_folder()?)
    }

    fn empty_temporary_folder(&self) -> io::Result<()> {
        self.temporary.as_deref().map_or(Ok(()), empty_folder)
    }

    fn run_processes(&self, job: &Job) -> Result<Outcome> {
        let temporary = self.temporary.as_deref();
        let started = Instant::now();
        let restrict = |child: &Child| {
            if self.is_restricted {
                let _ = token::restrict(child);
            }
        };
        let (mut child, job_object) = JobObject::spawn(&mut job.invocation.command(temporary), None, restrict)?;
        let job_object = Registered::new(job_object);
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        std::thread::scope(|scope| {
            let stdout = scope.spawn(|| capture(stdout, job, job.stop_at.as_deref(), &job_object));
            let stderr = scope.spawn(|| capture(stderr, job, None, &job_object));
            let exceeded = supervise(&mut child, &job_object, Meter::new(job, temporary, started));
            let Sample { cpu, memory_bytes, written_bytes, .. } = job_object.sample();
            let usage =
                ResourceUse { wall: started.elapsed(), cpu, memory_bytes, written_bytes, ..ResourceUse::default() };
            job_object.end();
            let [stdout, stderr] =
                [stdout, stderr].map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            // A job that was cut short must not be taken for a result.
            job_object.check()?;
            let natural = ProcessEnd::Exited(child.wait()?.code().unwrap_or_default());
            let end = match exceeded? {
                Some(resource) => ProcessEnd::Exceeded(resource),
                None if stdout.has_stopped_job => ProcessEnd::Stopped,
                None => natural,
            };
            Ok(Outcome { end, stdout: stdout.text, stderr: stderr.text, usage, effects: Effects::default() })
        })
    }
}

/// Waits until the process has ended or has passed a limit. In the second case, returns the limit's resource.
fn supervise(child: &mut Child, job_object: &JobObject, mut meter: Meter) -> io::Result<Option<Resource>> {
    let mut previous_cpu = Duration::ZERO;
    loop {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(child.as_raw_handle(), TICK.as_millis() as u32) };
        if child.try_wait()?.is_some() {
            return Ok(None);
        }
        let sample = job_object.sample();
        let asleep = sample.cpu == previous_cpu;
        previous_cpu = sample.cpu;
        if let Some(resource) = meter.check(&Sample { asleep, ..sample }) {
            return Ok(Some(resource));
        }
    }
}

/// One of a job's two output streams, read to its end.
struct Captured {
    text: String,
    /// Whether the job was killed for printing its `stop_at` text to this stream.
    has_stopped_job: bool,
}

/// Reads a stream until it ends. If `stop_at` appears in the stream, the job is killed.
fn capture(pipe: Option<impl Read>, job: &Job, stop_at: Option<&str>, job_object: &JobObject) -> Captured {
    let mut output = Output::for_job(job);
    let mut buffer = [0; 8192];
    if let Some(mut pipe) = pipe {
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            output.buffer().extend(&buffer[..length]);
            if stop_at.is_some_and(|text| output.has_just_shown(text, length)) {
                job_object.kill();
                return Captured { text: output.into_text(), has_stopped_job: true };
            }
        }
    }
    Captured { text: output.into_text(), has_stopped_job: false }
}
