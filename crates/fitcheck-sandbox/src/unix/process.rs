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
use super::servers::{Server, Servers};
use super::supervisor::SharedPolicy;
use crate::meter::{Meter, TICK};
use crate::output::{KEPT_BYTES, Output};
use crate::{Effects, Job, Outcome, ProcessEnd, ResourceUse};

/// Most jobs end within this, and each write that woke us would slow them.
const UNREAD_TIME: Duration = Duration::from_millis(2);

pub struct Runner {
    /// Readable whenever a child has ended.
    child_signals: UnixStream,
    family: Family,
    servers: Servers,
    usual_stack: Rlimit,
}

/// A job's first process.
struct Started {
    pid: Pid,
    /// Its parent, if that is not this process.
    server: Option<Server>,
    stdout: Capture,
    stderr: Capture,
}

impl Started {
    /// The flag says that it is known to have left nothing behind.
    fn reap(&mut self, flags: i32) -> Option<(ExitStatus, ResourceUse, bool)> {
        match &mut self.server {
            Some(server) => Some(server.wait()),
            None => reap(self.pid, flags).map(|(status, usage)| (status, usage, false)),
        }
    }
}

impl Runner {
    pub fn new() -> io::Result<Self> {
        let (child_signals, notifier) = UnixStream::pair()?;
        child_signals.set_nonblocking(true)?;
        signal_hook::low_level::pipe::register(signal_hook::consts::SIGCHLD, notifier)?;
        process::setrlimit(process::Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
        let usual_stack = process::getrlimit(process::Resource::Stack);
        Ok(Self { child_signals, family: Family::adopt()?, servers: Servers::default(), usual_stack })
    }

    /// `None` stands for no limit.
    fn stack_bytes(&self, factor: u64) -> Option<u64> {
        let Rlimit { current, maximum } = self.usual_stack;
        current.map(|bytes| bytes.saturating_mul(factor.max(1)).min(maximum.unwrap_or(u64::MAX)))
    }

    /// The job is abandoned when `channel` closes, or when the policy says that it needs a turn.
    pub fn run(
        &mut self,
        job: &Job,
        temporary: Option<&Path>,
        channel: &UnixStream,
        policy: &SharedPolicy,
    ) -> io::Result<Outcome> {
        let since = Instant::now();
        let mut meter = Meter::new(job, temporary, since);
        let mut started = self.start(job, temporary, policy)?;
        let mut stop = None;
        let (status, usage, is_clean) = loop {
            let ending = started.server.as_ref().map_or(&self.child_signals, |server| &server.socket);
            let unread = UNREAD_TIME.checked_sub(since.elapsed());
            let pipes =
                [&started.stdout, &started.stderr].into_iter().filter_map(|it| it.pipe.as_ref().map(AsFd::as_fd));
            let watched = [channel.as_fd(), ending.as_fd()].into_iter().chain(pipes.filter(|_| unread.is_none()));
            let mut ready: Vec<PollFd> = watched.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
            let _ = poll(&mut ready, Timespec::try_from(unread.unwrap_or(TICK)).ok().as_ref());
            let [abandoned, has_news] = [0, 1].map(|index| !ready[index].revents().is_empty());
            if has_news && started.server.is_none() {
                let _ = (&self.child_signals).read(&mut [0; 256]);
            }
            if (has_news || started.server.is_none())
                && let Some(ended) = started.reap(libc::WNOHANG)
            {
                break ended;
            }
            started.stderr.read();
            let seen = started.stdout.read();
            let is_told = job.stop_at.as_ref().is_some_and(|text| started.stdout.output.holds(text, seen));
            if abandoned || is_told || policy.lock().job.needs_turn {
                stop = Some(ProcessEnd::Stopped);
            } else if meter.is_due() {
                let servers = [self.servers.ids(), started.server.iter().map(Server::id).collect()].concat();
                stop = meter.check(&self.family.sample(started.pid, &servers)).map(ProcessEnd::Exceeded);
            }
            if stop.is_some() {
                let _ = process::kill_process(started.pid, Signal::KILL);
                break started.reap(0).unwrap_or_default();
            }
        };
        let wall = since.elapsed();
        let Started { pid, server, mut stdout, mut stderr } = started;
        match server.filter(|_| is_clean) {
            Some(server) => self.servers.put_back(server),
            None => self.kill_the_rest(pid),
        }
        while stdout.read() + stderr.read() > 0 {}
        let natural =
            status.code().map_or(ProcessEnd::Signalled(status.signal().unwrap_or_default()), ProcessEnd::Exited);
        let memory_bytes = usage.memory_bytes.max(meter.peak.memory_bytes);
        Ok(Outcome {
            end: stop.unwrap_or(natural),
            stdout: stdout.output.into_text(),
            stderr: stderr.output.into_text(),
            usage: ResourceUse { wall, cpu: usage.cpu.max(meter.peak.cpu), memory_bytes, ..meter.peak },
            effects: Effects::default(),
        })
    }

    fn start(&mut self, job: &Job, temporary: Option<&Path>, policy: &SharedPolicy) -> io::Result<Started> {
        let stack = Rlimit { current: self.stack_bytes(job.stack_factor), ..self.usual_stack };
        let (pid, server, pipes) = match self.servers.fork(&job.invocation, stack, temporary, policy) {
            Some((server, pid)) => {
                let pipes = [server.pipes[0].try_clone()?, server.pipes[1].try_clone()?];
                (pid, Some(server), pipes.map(|pipe| Some(pipe.into())))
            }
            None => {
                // The child inherits the limit.
                let _ = process::setrlimit(process::Resource::Stack, stack);
                let child = job.invocation.command(temporary).process_group(0).spawn()?;
                (Pid::from_child(&child), None, [child.stdout.map(OwnedFd::from), child.stderr.map(OwnedFd::from)])
            }
        };
        let [stdout, stderr] = pipes.map(|pipe| Capture::new(pipe, job.whole_output));
        Ok(Started { pid, server, stdout, stderr })
    }

    /// Orphans become our children, also those that left the process group. No children, no orphans.
    fn kill_the_rest(&mut self, group: Pid) {
        let _ = process::kill_process_group(group, Signal::KILL);
        let servers = self.servers.ids();
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) if self.family.kill(&servers) || servers.is_empty() => {
                    std::thread::sleep(Duration::from_micros(500))
                }
                _ => return,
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

fn reap(pid: Pid, flags: i32) -> Option<(ExitStatus, ResourceUse)> {
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and `wait4` writes only to the two places that it is given.
    let (reaped, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(pid.as_raw_nonzero().get(), &mut status, flags, &mut usage), usage)
    };
    let time =
        |time: libc::timeval| Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64);
    let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    let usage = ResourceUse {
        cpu: time(usage.ru_utime) + time(usage.ru_stime),
        memory_bytes: usage.ru_maxrss as u64 * unit,
        ..ResourceUse::default()
    };
    (reaped > 0).then_some((ExitStatus::from_raw(status), usage))
}

/// Makes every process that we start find `file` at descriptor `number`.
pub fn bequeath(file: &File, number: i32) -> io::Result<()> {
    // SAFETY: nothing else in the supervisor owns so high a descriptor, and the copy is never closed.
    if unsafe { libc::dup2(file.as_raw_fd(), number) } < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// The machine's memory, or the limit of our container if that is lower.
pub fn usable_memory() -> u64 {
    // SAFETY: takes no pointers.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    let physical = u64::try_from(pages).map_or(u64::MAX, |pages| pages * rustix::param::page_size() as u64);
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    physical.min(memory_limit(&groups, Path::new("/sys/fs/cgroup")).unwrap_or(u64::MAX))
}

/// The lowest limit of our control groups, and of those above them. `groups` is as in cgroups(7).
fn memory_limit(groups: &str, mounts: &Path) -> Option<u64> {
    let mut files = Vec::new();
    for line in groups.lines() {
        let (top, name, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => (mounts.to_owned(), "memory.max", group),
            [_, "memory", group] => (mounts.join("memory"), "memory.limit_in_bytes", group),
            _ => continue,
        };
        files.extend(Path::new(group.trim_start_matches('/')).ancestors().map(|folder| top.join(folder).join(name)));
    }
    files.iter().filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_around_a_control_group_counts() {
        let mounts = tempfile::tempdir().unwrap();
        for (path, limit) in
            [("a/b/memory.max", "max\n"), ("a/memory.max", "500\n"), ("memory/memory.limit_in_bytes", "700\n")]
        {
            let path = mounts.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, limit)).unwrap();
        }
        let limits =
            ["0::/a/b\n", "5:cpu:/x\n4:memory:/docker/1f\n", "0::/\n"].map(|it| memory_limit(it, mounts.path()));
        assert_eq!(limits, [Some(500), Some(700), None]);
    }
}
