//! Tells whether a job is blocked for good: all of its threads wait, and nothing is left that could wake one.
//!
//! Each check here lists what is known to be harmless. Anything else may wake the job, which then runs on to its limit.

#![allow(unsafe_code, reason = "socket queries that no safe wrapper offers")]

use std::collections::HashSet;
use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use libc::c_long;
use rustix::net::AddressFamily;
use rustix::net::sockopt::{Timeout, socket_domain, socket_timeout};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::process_tree::numbered_entries;

/// The state of a TCP socket that is still trying to connect.
const SYN_SENT: u8 = 2;
/// The devices from which no data ever arrives later.
const QUIET_DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/urandom", "/dev/random"];

/// A moment at which every thread of a job was in a wait that has no time limit.
///
/// Threads are looked at one after another, so one moment proves nothing. But if two moments are equal, no thread has run
/// between them.
#[derive(PartialEq, Eq)]
pub struct Standstill {
    /// Each thread's id, with the kernel's counts of how often it has stopped running.
    threads: Vec<(i32, String)>,
}

impl Standstill {
    /// Returns `None` if any thread of these processes is running, or may be woken by time or by another process.
    pub(super) fn of(mut processes: Vec<i32>) -> Option<Self> {
        processes.sort_unstable();
        let mut threads = Vec::new();
        for &process in &processes {
            for thread in numbered_entries(&format!("/proc/{process}/task")) {
                let task = format!("/proc/{process}/task/{thread}");
                let status = String::from_utf8_lossy(&fs::read(format!("{task}/status")).ok()?).into_owned();
                let has_ended = status.contains("\nState:\tZ");
                if !has_ended && !waits_without_limit(&fs::read_to_string(format!("{task}/syscall")).ok()?) {
                    return None;
                }
                threads.push((thread, status.lines().filter(|line| line.contains("ctxt_switches")).collect()));
            }
        }
        let inherited = open_files("self").map(|(_, target)| target).collect();
        let is_quiet =
            |&process: &i32| open_files(&process.to_string()).all(|file| is_quiet(process, file, &inherited));
        (!threads.is_empty() && processes.iter().all(is_quiet)).then_some(Self { threads })
    }
}

/// `line` is the text of `/proc/PID/task/TID/syscall`: the number of a system call, and then its arguments in hex.
fn waits_without_limit(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let Some(number) = words.next().and_then(|word| word.parse::<c_long>().ok()) else { return false };
    let args: Vec<u64> = words.filter_map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()).collect();
    let is_null = |index: usize| args.get(index) == Some(&0);
    let is_negative = |index: usize| args.get(index).is_some_and(|&milliseconds| (milliseconds as i32) < 0);
    match number {
        libc::SYS_futex | libc::SYS_epoll_pwait2 => is_null(3),
        libc::SYS_epoll_pwait => is_negative(3),
        libc::SYS_ppoll => is_null(2),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait => is_negative(3),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll => is_negative(2),
        // A socket may have a time limit of its own. That is checked with the process's descriptors.
        libc::SYS_read | libc::SYS_readv | libc::SYS_recvfrom | libc::SYS_recvmsg => true,
        libc::SYS_accept | libc::SYS_accept4 | libc::SYS_wait4 | libc::SYS_waitid => true,
        _ => false,
    }
}

/// A process's descriptors, each with what `/proc` shows for it, such as a path or `pipe:[123]`.
fn open_files(process: &str) -> impl Iterator<Item = (i32, PathBuf)> + use<> {
    let folder = format!("/proc/{process}/fd");
    numbered_entries(&folder)
        .filter_map(move |number| Some((number, fs::read_link(format!("{folder}/{number}")).ok()?)))
}

/// Whether only the job's own threads can make this descriptor readable. `inherited` are the supervisor's open files,
/// whose other ends may be anywhere.
fn is_quiet(process: i32, (number, target): (i32, PathBuf), inherited: &HashSet<PathBuf>) -> bool {
    let link = format!("/proc/{process}/fd/{number}");
    let name = target.to_string_lossy();
    match name.split_once(':').filter(|_| !target.is_absolute()) {
        Some(("pipe", _)) => {
            // The mode of the link shows how the descriptor was opened.
            let is_write_only = fs::symlink_metadata(&link).is_ok_and(|link| link.mode() & 0o400 == 0);
            is_write_only || !inherited.contains(&target)
        }
        Some(("socket", _)) => !inherited.contains(&target) && duplicate(process, number).is_some_and(is_quiet_socket),
        Some(("anon_inode", "[eventpoll]" | "[eventfd]")) => true,
        Some(("anon_inode", "[timerfd]")) => {
            fs::read_to_string(format!("/proc/{process}/fdinfo/{number}")).is_ok_and(|info| is_stopped_timer(&info))
        }
        Some(_) => false,
        None => {
            let is_device_or_fifo = |kind: fs::FileType| kind.is_char_device() || kind.is_fifo();
            QUIET_DEVICES.iter().any(|device| target == Path::new(device))
                || fs::metadata(&link).is_ok_and(|file| !is_device_or_fifo(file.file_type()))
        }
    }
}

fn is_stopped_timer(fdinfo: &str) -> bool {
    fdinfo.contains("it_value: (0, 0)") && fdinfo.contains("it_interval: (0, 0)")
}

/// A descriptor of our own for another process's open file. This needs Linux 5.6.
fn duplicate(process: i32, number: i32) -> Option<OwnedFd> {
    let process = pidfd_open(Pid::from_raw(process)?, PidfdFlags::empty()).ok()?;
    pidfd_getfd(process, number, PidfdGetfdFlags::empty()).ok()
}

/// Whether a socket has no time limit for receiving, and the kernel has nothing left to send or to try again for it.
fn is_quiet_socket(socket: OwnedFd) -> bool {
    if socket_timeout(&socket, Timeout::Recv) != Ok(None) {
        return false;
    }
    match socket_domain(&socket) {
        Ok(AddressFamily::UNIX) => true,
        Ok(AddressFamily::INET | AddressFamily::INET6) => {
            let mut unsent_bytes: libc::c_int = 0;
            let mut state = 0u8;
            let mut length: libc::socklen_t = 1;
            // SAFETY: each call writes only to the variables that it is given. `tcp_info` starts with the state. A call
            // that does not apply, as for a listener or for UDP, leaves its variable at 0.
            unsafe {
                libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &mut unsent_bytes);
                libc::getsockopt(
                    socket.as_raw_fd(),
                    libc::IPPROTO_TCP,
                    libc::TCP_INFO,
                    (&raw mut state).cast(),
                    &mut length,
                );
            }
            unsent_bytes == 0 && state != SYN_SENT
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_wait_without_a_time_limit_counts() {
        let waits = |number: c_long, args: &str| waits_without_limit(&format!("{number} {args} 0x7ffc 0x7f12\n"));
        assert!(waits(libc::SYS_futex, "0x55 0x89 0x0 0x0 0x0 0xffffffff"));
        assert!(!waits(libc::SYS_futex, "0x55 0x89 0x0 0x7ffc10 0x0 0xffffffff"));
        assert!(waits(libc::SYS_epoll_pwait, "0x3 0x55 0x400 0xffffffff 0x0 0x8"));
        assert!(!waits(libc::SYS_epoll_pwait, "0x3 0x55 0x400 0x3e8 0x0 0x8"));
        assert!(!waits(libc::SYS_clock_nanosleep, "0x0 0x0 0x0 0x0 0x0 0x0"));
        assert!(!waits_without_limit("running\n") && !waits_without_limit("-1 0x7ffc 0x7f12\n"));
    }
}
