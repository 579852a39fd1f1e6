//! Runs one job in the supervisor: starts its process, holds it to its limits, and leaves nothing of it running.

#![allow(unsafe_code, reason = "system calls that no safe wrapper offers")]

use std::fs::File;
use std::io::{self, Read};
use std::mem::discriminant;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio};
use rustix::process::{self, Pid, Rlimit, Signal, WaitOptions};

use super::client::{Report, send};
use super::fork_servers::{ForkServer, ForkServers};
use super::platform::ProcessTree;
use super::supervisor::SharedPolicy;
use crate::meter::{Meter, TICK};
use crate::output::{KEPT_BYTES, Output};
use crate::{Activity, Effects, Job, Outcome, ProcessEnd, ResourceUse};

/// For this long after a job's start, the runner does not wake up for the job's output. Most jobs end within this time,
/// and each wake-up would slow them down.
const UNREAD_TIME: Duration = Duration::from_millis(2);

/// What a supervisor keeps from one job to the next, to start and watch processes.
pub struct Runner {
    /// A socket that becomes readable whenever a child of the supervisor ends.
    child_signals: UnixStream,
    processes: ProcessTree,
    fork_servers: ForkServers,
    usual_stack: Rlimit,
}

/// A job's first process.
struct FirstProcess {
    pid: Pid,
    /// The fork server that started the process. Without one, the process is the supervisor's own child.
    fork_server: Option<ForkServer>,
    stdout: Capture,
    stderr: Capture,
}

/// What the system reports about a process that has ended.
#[derive(Default)]
pub struct Exit {
    pub status: ExitStatus,
    pub usage: ResourceUse,
    /// Whether the process is known to have left no other process behind. Only a fork server can tell.
    pub left_no_process: bool,
}

/// What woke the runner up.
struct Wakening {
    /// The command has closed its channel, so it no longer wants the job.
    is_abandoned: bool,
    /// The job's first process may have ended.
    may_have_ended: bool,
}

impl Runner {
    pub fn new() -> io::Result<Self> {
        let (child_signals, notifier) = UnixStream::pair()?;
        child_signals.set_nonblocking(true)?;
        signal_hook::low_level::pipe::register(signal_hook::consts::SIGCHLD, notifier)?;
        process::setrlimit(process::Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
        let usual_stack = process::getrlimit(process::Resource::Stack);
        let processes = ProcessTree::adopt_orphans()?;
        Ok(Self { child_signals, processes, fork_servers: ForkServers::default(), usual_stack })
    }

    /// Runs a job. The job is stopped early if `channel` closes, or if the policy finds that the job must run alone.
    pub fn run(
        &mut self,
        job: &Job,
        temporary: Option<&Path>,
        channel: &UnixStream,
        policy: &SharedPolicy,
    ) -> io::Result<Outcome> {
        let started = Instant::now();
        let mut meter = Meter::new(job, temporary, started);
        let mut first = self.start(job, temporary, policy)?;
        let mut reported_activity = Activity::Awake;
        let (end, exit) = loop {
            let wakening = self.sleep(&first, channel, started);
            if let Some(exit) = first.try_wait(&wakening) {
                break (natural_end(exit.status), exit);
            }
            let has_printed_stop_text = first.read_output(job.stop_at.as_deref());
            let stop = if wakening.is_abandoned || has_printed_stop_text || policy.lock().job.needs_turn {
                Some(ProcessEnd::Stopped)
            } else {
                self.check_limits(&first, &mut meter, policy)
            };
            if discriminant(&meter.activity) != discriminant(&reported_activity) {
                reported_activity = meter.activity;
                // If the command has gone, the next sleep finds that out.
                let _ = send(channel, &Ok::<_, String>(Report::Changed(reported_activity)));
            }
            if let Some(end) = stop {
                break (end, first.kill());
            }
        };
        let wall = started.elapsed();
        let FirstProcess { pid, fork_server, mut stdout, mut stderr } = first;
        // The filter drops a server that may have orphans. That kills the server, and its orphans become the
        // supervisor's.
        match fork_server.filter(|_| exit.left_no_process) {
            Some(server) => self.fork_servers.put_back(server),
            None => self.kill_the_rest(pid),
        }
        while stdout.read() + stderr.read() > 0 {}
        let usage = ResourceUse {
            wall,
            cpu: exit.usage.cpu.max(meter.peak.cpu),
            kernel_cpu: exit.usage.kernel_cpu,
            memory_bytes: exit.usage.memory_bytes.max(meter.peak.memory_bytes),
            written_bytes: meter.peak.written_bytes,
            stood_still: meter.peak.stood_still,
        };
        let (stdout, stderr) = (stdout.output.into_text(), stderr.output.into_text());
        Ok(Outcome { end, stdout, stderr, usage, effects: Effects::default() })
    }

    fn start(&mut self, job: &Job, temporary: Option<&Path>, policy: &SharedPolicy) -> io::Result<FirstProcess> {
        let stack = self.stack_limit(job.stack_factor);
        let (pid, fork_server, pipes) = match self.fork_servers.fork(&job.invocation, stack, temporary, policy) {
            Some((server, pid)) => {
                let pipes = [server.pipes[0].try_clone()?, server.pipes[1].try_clone()?];
                (pid, Some(server), pipes.map(|pipe| Some(pipe.into())))
            }
            None => {
                // The child inherits the supervisor's own limit.
                let _ = process::setrlimit(process::Resource::Stack, stack);
                let child = job.invocation.command(temporary).process_group(0).spawn()?;
                (Pid::from_child(&child), None, [child.stdout.map(OwnedFd::from), child.stderr.map(OwnedFd::from)])
            }
        };
        let [stdout, stderr] = pipes.map(|pipe| Capture::new(pipe, Output::for_job(job)));
        Ok(FirstProcess { pid, fork_server, stdout, stderr })
    }

    /// The usual limit on the stack, multiplied by `factor` as far as the system allows.
    fn stack_limit(&self, factor: u64) -> Rlimit {
        // In both fields, `None` stands for no limit.
        let Rlimit { current, maximum } = self.usual_stack;
        let current = current.map(|bytes| bytes.saturating_mul(factor.max(1)).min(maximum.unwrap_or(u64::MAX)));
        Rlimit { current, maximum }
    }

    /// Sleeps until a process ends, the job prints something, the channel closes, or the next measurement is due.
    fn sleep(&self, first: &FirstProcess, channel: &UnixStream, started: Instant) -> Wakening {
        let endings = first.fork_server.as_ref().map_or(&self.child_signals, |server| &server.socket);
        let mut watched = vec![PollFd::new(channel, PollFlags::IN), PollFd::new(endings, PollFlags::IN)];
        let unread_time_left = UNREAD_TIME.checked_sub(started.elapsed());
        if unread_time_left.is_none() {
            let pipes = [&first.stdout.pipe, &first.stderr.pipe].into_iter().flatten();
            watched.extend(pipes.map(|pipe| PollFd::from_borrowed_fd(pipe.as_fd(), PollFlags::IN)));
        }
        let _ = poll(&mut watched, Timespec::try_from(unread_time_left.unwrap_or(TICK)).ok().as_ref());
        let is_ready = |index: usize| !watched[index].revents().is_empty();
        let wakening = Wakening { is_abandoned: is_ready(0), may_have_ended: is_ready(1) };
        if wakening.may_have_ended && first.fork_server.is_none() {
            // Emptying the socket lets the next `poll` sleep again.
            let _ = (&self.child_signals).read(&mut [0; 256]);
        }
        wakening
    }

    /// Measures the job, if a measurement is due. Returns how the job must end if it has passed a limit.
    fn check_limits(&mut self, first: &FirstProcess, meter: &mut Meter, policy: &SharedPolicy) -> Option<ProcessEnd> {
        if !meter.is_due() {
            return None;
        }
        let mut fork_servers = self.fork_servers.ids();
        if let Some(server) = &first.fork_server {
            fork_servers.push(server.id());
        }
        let mut sample = self.processes.sample(first.pid, &fork_servers);
        sample.stands_still &= !policy.lock().may_be_woken_from_outside();
        meter.check(&sample).map(ProcessEnd::Exceeded)
    }

    /// Kills and reaps every process that a job has left behind.
    ///
    /// On Linux, orphans become the supervisor's children, even those that have left the job's process group. So once
    /// the supervisor has no child but its idle fork servers, nothing of the job is left.
    fn kill_the_rest(&mut self, group: Pid) {
        let _ = process::kill_process_group(group, Signal::KILL);
        let fork_servers = self.fork_servers.ids();
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some(_)) | Err(Errno::INTR) => {}
                // Some child is still running.
                Ok(None) => {
                    let killed_any = self.processes.kill_all_but(&fork_servers);
                    if !killed_any && !fork_servers.is_empty() {
                        return;
                    }
                    std::thread::sleep(Duration::from_micros(500));
                }
                Err(_) => return,
            }
        }
    }
}

impl FirstProcess {
    /// Reaps the process if it has ended.
    fn try_wait(&mut self, wakening: &Wakening) -> Option<Exit> {
        match &mut self.fork_server {
            Some(server) if wakening.may_have_ended => Some(server.wait()),
            Some(_) => None,
            None => reap(self.pid, libc::WNOHANG),
        }
    }

    /// Kills the process, and reaps it.
    fn kill(&mut self) -> Exit {
        let _ = process::kill_process(self.pid, Signal::KILL);
        match &mut self.fork_server {
            Some(server) => server.wait(),
            None => reap(self.pid, 0).unwrap_or_default(),
        }
    }

    /// Reads the output that is waiting. Returns whether `stop_at` has now appeared in standard output.
    fn read_output(&mut self, stop_at: Option<&str>) -> bool {
        self.stderr.read();
        let new_bytes = self.stdout.read();
        stop_at.is_some_and(|text| self.stdout.output.has_just_shown(text, new_bytes))
    }
}

fn natural_end(status: ExitStatus) -> ProcessEnd {
    match status.code() {
        Some(code) => ProcessEnd::Exited(code),
        None => ProcessEnd::Signalled(status.signal().unwrap_or_default()),
    }
}

/// One of a job's two output streams.
struct Capture {
    /// `None` once the stream has ended.
    pipe: Option<File>,
    output: Output,
}

impl Capture {
    fn new(pipe: Option<OwnedFd>, output: Output) -> Self {
        let nonblocking = pipe.filter(|pipe| ioctl_fionbio(pipe, true).is_ok());
        Self { pipe: nonblocking.map(File::from), output }
    }

    /// Reads the bytes that are waiting, without blocking. Returns their number.
    fn read(&mut self) -> usize {
        let Some(pipe) = &mut self.pipe else { return 0 };
        let bytes = self.output.buffer();
        let before = bytes.len();
        // An empty pipe that is still open gives an error, so a short read without an error is the end of the stream.
        if pipe.take(KEPT_BYTES as u64).read_to_end(bytes).is_ok_and(|length| length < KEPT_BYTES) {
            self.pipe = None;
        }
        bytes.len() - before
    }
}

/// Waits for a child, as `wait4` does with these flags.
fn reap(pid: Pid, flags: i32) -> Option<Exit> {
    let mut status = 0;
    // SAFETY: `rusage` consists of plain numbers, and `wait4` writes only to the two places that it is given.
    let (reaped, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(pid.as_raw_nonzero().get(), &mut status, flags, &mut usage), usage)
    };
    if reaped <= 0 {
        return None;
    }
    let duration =
        |time: libc::timeval| Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64);
    let bytes_per_unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    let usage = ResourceUse {
        cpu: duration(usage.ru_utime) + duration(usage.ru_stime),
        kernel_cpu: duration(usage.ru_stime),
        memory_bytes: usage.ru_maxrss as u64 * bytes_per_unit,
        ..ResourceUse::default()
    };
    Some(Exit { status: ExitStatus::from_raw(status), usage, left_no_process: false })
}

/// Makes every process that the supervisor starts inherit `file` at the descriptor `number`.
pub fn pass_to_children(file: &File, number: i32) -> io::Result<()> {
    // SAFETY: nothing else in the supervisor owns so high a descriptor, and the copy is never closed.
    if unsafe { libc::dup2(file.as_raw_fd(), number) } < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
