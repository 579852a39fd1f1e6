//! Has the kernel pause each use of a file or a socket until the policy has ruled on it.
//!
//! A hostile program could change a path after we have read it. Mutants are careless, not hostile,
//! and the kernel's own walls still stand behind this.

#![allow(unsafe_code, reason = "seccomp's notifications have no safe wrapper")]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use super::caller::Caller;
use super::entropy;
use super::syscalls::{Call, WATCHED};
use crate::system::policy::Ruling;
use crate::system::supervisor::SharedPolicy;

/// With this flag, which needs Linux 6.6, the caller and we take turns on one core. That is several times as quick.
const SYNC_WAKE_UP: libc::c_ulong = 1;

pub struct Watch {
    pub(super) listener: OwnedFd,
    /// The supervisor's thread that starts the jobs and cleans up after them. Its own calls are not ruled on.
    pub(super) starter: i32,
}

enum Reply {
    Proceed,
    Fail(i32),
    Return(usize),
}

/// Rules on attempts for as long as the process lives.
pub fn answer(watch: &Watch, policy: &SharedPolicy) {
    let listener = watch.listener.as_raw_fd();
    // SAFETY: the request takes a plain number.
    unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
    loop {
        // SAFETY: the kernel wants the struct zeroed, and fills no more than it.
        let (received, request) = unsafe {
            let mut request: libc::seccomp_notif = std::mem::zeroed();
            (libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request), request)
        };
        // The caller was killed while it waited, or we got a signal.
        if received < 0 {
            continue;
        }
        let caller = Caller::new(request.pid as i32, request.data.args);
        let reply = match WATCHED.iter().find(|&&(number, ..)| number == libc::c_long::from(request.data.nr)) {
            Some(&(_, name, call)) if caller.thread != watch.starter => rule(&caller, name, call, policy),
            _ => Reply::Proceed,
        };
        // Before Linux 5.5 a call cannot be told to proceed. It must not be left waiting.
        if send(listener, request.id, reply).is_err_and(|error| error.raw_os_error() == Some(libc::EINVAL)) {
            let _ = send(listener, request.id, Reply::Fail(libc::ENOSYS));
        }
    }
}

fn rule(caller: &Caller, name: &str, call: Call, policy: &SharedPolicy) -> Reply {
    if let Call::Entropy = call {
        return entropy::draw(caller, &mut policy.lock().job).map_or(Reply::Proceed, Reply::Return);
    }
    for attempt in caller.attempts(call) {
        match policy.lock().rule(name, attempt) {
            Ruling::Allow => {}
            Ruling::RefuseContact => return Reply::Fail(libc::ECONNREFUSED),
            Ruling::Refuse | Ruling::NeedsTurn => return Reply::Fail(libc::EACCES),
        }
    }
    Reply::Proceed
}

fn send(listener: i32, id: u64, reply: Reply) -> io::Result<()> {
    let (val, error, flags) = match reply {
        Reply::Proceed => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
        Reply::Fail(error) => (0, -error, 0),
        Reply::Return(value) => (value as i64, 0, 0),
    };
    let response = libc::seccomp_notif_resp { id, val, error, flags };
    // SAFETY: the kernel only reads the struct.
    let result = unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
