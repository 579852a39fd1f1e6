//! Receives the system calls that the kernel has paused, and answers each with the policy's ruling. See
//! seccomp_unotify(2).
//!
//! A hostile program could change a path after the supervisor has read it. But mutants are careless, not hostile. And
//! the kernel's own [restrictions](super::restrictions) still apply to a call that the policy allows.

#![allow(unsafe_code, reason = "seccomp's notifications have no safe wrapper")]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use super::entropy;
use super::paused_call::PausedCall;
use super::syscalls::{CallKind, WATCHED};
use crate::system::policy::Ruling;
use crate::system::supervisor::SharedPolicy;

/// The flag that makes the paused thread and the supervisor take turns on one core, which is several times as quick.
/// It needs Linux 6.6.
const SYNC_WAKE_UP: libc::c_ulong = 1;

/// The connection to a seccomp filter that pauses calls.
pub struct Watch {
    /// The descriptor on which the paused calls arrive.
    pub(super) listener: OwnedFd,
    /// The supervisor's thread that starts the jobs and cleans up after them. Its own calls always proceed.
    pub(super) job_thread: i32,
}

/// What becomes of a paused call.
pub(super) enum Reply {
    /// The kernel makes the call.
    Proceed,
    /// The call fails with this error number.
    Fail(i32),
    /// The supervisor has done the call's work, and the call returns this value.
    Return(usize),
}

/// Rules on paused calls for as long as this process lives.
pub fn rule_on_calls(watch: &Watch, policy: &SharedPolicy) {
    answer_calls(
        watch,
        |call, name, kind| {
            if call.thread == watch.job_thread { Reply::Proceed } else { rule(call, name, kind, policy) }
        },
    );
}

/// Gives each paused call the reply that `answer` chooses, for as long as this process lives.
pub(super) fn answer_calls(watch: &Watch, answer: impl Fn(&PausedCall, &str, CallKind) -> Reply) {
    let listener = watch.listener.as_raw_fd();
    // SAFETY: the request takes a plain number.
    unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
    loop {
        // SAFETY: the kernel wants the struct zeroed, and writes nothing beyond the struct.
        let (received, request) = unsafe {
            let mut request: libc::seccomp_notif = std::mem::zeroed();
            (libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request), request)
        };
        // The paused thread was killed while it waited, or a signal interrupted the supervisor.
        if received < 0 {
            continue;
        }
        let call = PausedCall::new(request.pid as i32, request.data.args);
        let reply = match WATCHED.iter().find(|&&(number, ..)| number == libc::c_long::from(request.data.nr)) {
            Some(&(_, name, kind)) => answer(&call, name, kind),
            None => Reply::Proceed,
        };
        // Before Linux 5.5, a call cannot be told to proceed. The call then fails, so that it is not left waiting.
        if send(listener, request.id, reply).is_err_and(|error| error.raw_os_error() == Some(libc::EINVAL)) {
            let _ = send(listener, request.id, Reply::Fail(libc::ENOSYS));
        }
    }
}

fn rule(call: &PausedCall, name: &str, kind: CallKind, policy: &SharedPolicy) -> Reply {
    if let CallKind::Entropy = kind {
        return entropy::draw(call, &mut policy.lock().job).map_or(Reply::Proceed, Reply::Return);
    }
    for attempt in call.attempts(kind) {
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
