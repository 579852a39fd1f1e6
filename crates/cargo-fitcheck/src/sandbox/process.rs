//! Starts a process, holds it to its limits, and leaves nothing of it running.

#![allow(unsafe_code, reason = "system calls that no safe wrapper offers")]

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio};
use rustix::process::{self, Pid, Rlimit, Signal, WaitOptions};

use super::platform::Family;
use super::{Effects, End, Job, Outcome, Resource, Usage};

/// How often a job is measured. Most end before the first time.
const TICK: Duration = Duration::from_millis(25);
const KEPT_OUTPUT_BYTES: usize = 64 << 10;
const MAX_PROCESSES: usize = 1024;
/// The last resort, for a job that neither computes nor sleeps: this many times its other limits.
const CLOCK_FACTOR: u32 = 20;

/// One look at a job's processes.
#[derive(Default)]
pub struct Sample {
    pub processes: usize,
    pub cpu: Duration,
    pub memory_bytes: u64,
    pub written_bytes: u64,
    pub asleep: bool,
}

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
        let mut command = Command::new(&job.invocation.program);
        command.args(&job.invocation.args).current_dir(&job.invocation.dir).envs(&job.invocation.env);
        job.invocation.unset.iter().for_each(|name| _ = command.env_remove(name));
        command.envs(temporary.map(|folder| ("TMPDIR", folder)));
        let started = Instant::now();
        let mut meter = Meter::new(job, temporary, started);
        let mut child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn()?;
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
            if abandoned || cancelled() || job.stop_at.as_ref().is_some_and(|text| stdout.holds(text, seen)) {
                stop = Some(End::Stopped);
            } else if meter.last.elapsed() >= TICK {
                stop = meter.check(&self.family.sample()).map(End::Exceeded);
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
            stdout: stdout.into_text(),
            stderr: stderr.into_text(),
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

/// Compares a job's samples with its limits.
struct Meter<'a> {
    job: &'a Job,
    /// The folders that it could fill, each with the free space that it had at the start.
    disks: Vec<(&'a Path, u64)>,
    last: Instant,
    idle: Duration,
    peak: Usage,
}

impl<'a> Meter<'a> {
    fn new(job: &'a Job, temporary: Option<&'a Path>, started: Instant) -> Self {
        let disks = temporary
            .into_iter()
            .flat_map(|temporary| [temporary, &job.invocation.dir])
            .filter_map(|folder| Some((folder, free_blocks(folder)?)))
            .collect();
        Self { job, disks, last: started, idle: Duration::ZERO, peak: Usage::default() }
    }

    fn check(&mut self, sample: &Sample) -> Option<Resource> {
        // A longer gap means that we did not run either: the machine slept, or is overloaded.
        let passed = std::mem::replace(&mut self.last, Instant::now()).elapsed().min(2 * TICK);
        self.idle += if sample.asleep { passed } else { Duration::ZERO };
        self.peak = Usage {
            wall: self.peak.wall + passed,
            cpu: self.peak.cpu.max(sample.cpu),
            memory_bytes: self.peak.memory_bytes.max(sample.memory_bytes),
            written_bytes: self.peak.written_bytes.max(sample.written_bytes),
        };
        let limits = self.job.limits;
        let half_of_a_disk_is_gone =
            self.disks.iter().any(|&(folder, first)| free_blocks(folder).is_some_and(|now| now < first / 2));
        let clock_limit = limits.cpu.saturating_add(limits.idle).saturating_mul(CLOCK_FACTOR);
        let excesses = [
            (sample.memory_bytes > limits.memory_bytes, Resource::Memory),
            (sample.written_bytes > limits.written_bytes || half_of_a_disk_is_gone, Resource::Disk),
            (sample.processes > MAX_PROCESSES, Resource::Processes),
            (sample.cpu > limits.cpu, Resource::Cpu),
            (self.idle > limits.idle || self.peak.wall > clock_limit, Resource::Clock),
        ];
        excesses.into_iter().find_map(|(exceeded, resource)| exceeded.then_some(resource))
    }
}

fn free_blocks(folder: &Path) -> Option<u64> {
    Some(rustix::fs::statvfs(folder).ok()?.f_bavail)
}

struct Capture {
    pipe: Option<File>,
    bytes: Vec<u8>,
    whole: bool,
}

impl Capture {
    fn new(pipe: Option<OwnedFd>, whole: bool) -> Self {
        Self { pipe: pipe.filter(|pipe| ioctl_fionbio(pipe, true).is_ok()).map(File::from), bytes: Vec::new(), whole }
    }

    /// Takes what is waiting, and returns its length.
    fn read(&mut self) -> usize {
        let Some(pipe) = &mut self.pipe else { return 0 };
        if !self.whole && self.bytes.len() > 2 * KEPT_OUTPUT_BYTES {
            self.bytes.drain(..self.bytes.len() - KEPT_OUTPUT_BYTES);
        }
        let before = self.bytes.len();
        let room = KEPT_OUTPUT_BYTES;
        if pipe.take(room as u64).read_to_end(&mut self.bytes).is_ok_and(|length| length < room) {
            self.pipe = None;
        }
        self.bytes.len() - before
    }

    /// Whether `text` ends within the `new` latest bytes.
    fn holds(&self, text: &str, new: usize) -> bool {
        let recent = &self.bytes[self.bytes.len().saturating_sub(new + text.len())..];
        recent.windows(text.len()).any(|window| window == text.as_bytes())
    }

    fn into_text(self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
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
