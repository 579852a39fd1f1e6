//! Starts a process, holds it to its limits, and leaves nothing of it running.

#![allow(unsafe_code, reason = "system calls that no safe wrapper offers")]

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio};
use rustix::process::{self, Pid, Rlimit, Signal, WaitOptions};

use super::platform::Family;
use crate::sandbox::meter::{Meter, TICK};
use crate::sandbox::output::{KEPT_BYTES, Output};
use crate::sandbox::{Effects, End, Job, Outcome, Usage};

pub struct Runner {
    /// Readable whenever a child has ended.
    child_signals: UnixStream,
    family: Family,
}

impl Runner {
    pub fn new() -> io::Result<Self> {
        let (child_signals, notifier) = UnixStream::pair()?;
        child_signals.set_nonblocking(true)?;
        signal_hook::low_level::pipe::register(signal_hook::consts::SIGCHLD, notifier)?;
        process::setrlimit(process::Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
        Ok(Self { child_signals, family: Family::adopt()? })
    }

    /// The job is abandoned when `channel` closes, or when `cancelled` says so.
    pub fn run(
        &mut self,
        job: &Job,
        temporary: Option<&Path>,
        channel: &UnixStream,
        cancelled: impl Fn() -> bool,
    ) -> io::Result<Outcome> {
        let started = Instant::now();
        let mut meter = Meter::new(job, temporary, started);
        let mut child = job.invocation.command(temporary).process_group(0).spawn()?;
        let pid = Pid::from_child(&child);
        let mut stdout = Capture::new(child.stdout.take().map(OwnedFd::from), job.whole_output);
        let mut stderr = Capture::new(child.stderr.take().map(OwnedFd::from), job.whole_output);

        let mut stop = None;
        let (status, usage) = loop {
            let pipes = [&stdout, &stderr].into_iter().filter_map(|capture| capture.pipe.as_ref().map(AsFd::as_fd));
            let watched = [channel.as_fd(), self.child_signals.as_fd()].into_iter().chain(pipes);
            let mut ready: Vec<PollFd> = watched.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
            let _ = poll(&mut ready, Timespec::try_from(TICK).ok().as_ref());
            let [abandoned, signalled] = [0, 1].map(|index| !ready[index].revents().is_empty());
            if signalled {
                let _ = (&self.child_signals).read(&mut [0; 256]);
            }
            if let Some(ended) = reap(pid, libc::WNOHANG) {
                break ended;
            }
            stderr.read();
            let seen = stdout.read();
            if abandoned || cancelled() || job.stop_at.as_ref().is_some_and(|text| stdout.output.holds(text, seen)) {
                stop = Some(End::Stopped);
            } else if meter.is_due() {
                stop = meter.check(&self.family.sample(pid)).map(End::Exceeded);
            }
            if stop.is_some() {
                let _ = process::kill_process(pid, Signal::KILL);
                break reap(pid, 0).unwrap_or_default();
            }
        };
        let wall = started.elapsed();
        self.kill_the_rest(pid);
        while stdout.read() + stderr.read() > 0 {}
        let natural = status.code().map_or(End::Signalled(status.signal().unwrap_or_default()), End::Exited);
        let memory_bytes = usage.memory_bytes.max(meter.peak.memory_bytes);
        Ok(Outcome {
            end: stop.unwrap_or(natural),
            stdout: stdout.output.into_text(),
            stderr: stderr.output.into_text(),
            usage: Usage { wall, cpu: usage.cpu.max(meter.peak.cpu), memory_bytes, ..meter.peak },
            effects: Effects::default(),
        })
    }

    /// Orphans become our children, also those that left the process group. No children, no orphans.
    fn kill_the_rest(&mut self, group: Pid) {
        let _ = process::kill_process_group(group, Signal::KILL);
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => {
                    self.family.kill();
                    std::thread::sleep(Duration::from_micros(500));
                }
                Err(_) => return,
            }
        }
    }
}

pub fn free_space(folder: &Path) -> Option<u64> {
    Some(rustix::fs::statvfs(folder).ok()?.f_bavail)
}

struct Capture {
    pipe: Option<File>,
    output: Output,
}

impl Capture {
    fn new(pipe: Option<OwnedFd>, is_whole: bool) -> Self {
        Self {
            pipe: pipe.filter(|pipe| ioctl_fionbio(pipe, true).is_ok()).map(File::from),
            output: Output::new(is_whole),
        }
    }

    /// Takes what is waiting, and returns its length.
    fn read(&mut self) -> usize {
        let Some(pipe) = &mut self.pipe else { return 0 };
        let bytes = self.output.room();
        let before = bytes.len();
        if pipe.take(KEPT_BYTES as u64).read_to_end(bytes).is_ok_and(|length| length < KEPT_BYTES) {
            self.pipe = None;
        }
        bytes.len() - before
    }
}

fn reap(pid: Pid, flags: i32) -> Option<(ExitStatus, Usage)> {
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and `wait4` writes only to the two places that it is given.
    let (reaped, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(pid.as_raw_nonzero().get(), &mut status, flags, &mut usage), usage)
    };
    let time =
        |time: libc::timeval| Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64);
    let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    let usage = Usage {
        cpu: time(usage.ru_utime) + time(usage.ru_stime),
        memory_bytes: usage.ru_maxrss as u64 * unit,
        ..Usage::default()
    };
    (reaped > 0).then_some((ExitStatus::from_raw(status), usage))
}

/// Makes every process that we start find `file` at descriptor `number`.
pub fn bequeath(file: &File, number: i32) -> io::Result<()> {
    // SAFETY: nothing else in the warden owns so high a descriptor, and the copy is never closed.
    if unsafe { libc::dup2(file.as_raw_fd(), number) } < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub fn physical_memory() -> u64 {
    // SAFETY: takes no pointers.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    u64::try_from(pages).map_or(u64::MAX, |pages| pages * rustix::param::page_size() as u64)
}
