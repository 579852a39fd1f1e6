//! The seccomp filters of a supervisor: one that pauses calls for a ruling, and one for when nobody rules.

#![allow(unsafe_code, reason = "seccomp's filters have no safe wrapper")]

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, c_ulong, sock_filter};

use super::caller::WRITE_FLAGS;
use super::syscalls::{ARCHITECTURE, Call, PathAt, Socket, WATCHED};
use super::watch::Watch;
use crate::Watching;

/// Starts to watch this thread and all that it starts. `None` if the kernel will not let us.
pub fn watch(watching: Watching) -> Option<Watch> {
    let (allow, pause) = (end(libc::SECCOMP_RET_ALLOW), end(libc::SECCOMP_RET_USER_NOTIF));
    // The low half of an argument, which comes first on the architectures that we know.
    let argument = |index: usize| load(std::mem::offset_of!(libc::seccomp_data, args) + 8 * index);
    let action = |call| match (call, watching) {
        // Without an address, the socket is connected already. The sixth argument is the address's length.
        (Call::Socket(Socket::SendTo), _) => vec![argument(5), jump(BPF_JMP | BPF_JEQ, 0, 1, 0), pause, allow],
        // With this flag, the call asks about a file that is open already.
        (Call::Look(_, Some(flags)), Watching::Everything) => {
            vec![argument(flags), jump(BPF_JMP | BPF_JSET, libc::AT_EMPTY_PATH as u32, 1, 0), pause, allow]
        }
        (_, Watching::Everything) => vec![pause],
        (Call::Open(_, flags), _) => {
            vec![argument(flags), jump(BPF_JMP | BPF_JSET, WRITE_FLAGS as u32, 0, 1), pause, allow]
        }
        (Call::Start | Call::Look(..) | Call::Mount | Call::Signal, _) => Vec::new(),
        _ => vec![pause],
    };
    // With the second flag, which needs Linux 5.19, no signal interrupts a call that we have begun to rule on.
    let listener = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    let fd =
        install(action, listener | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(action, listener));
    // SAFETY: with these flags, the kernel returns a new descriptor.
    let listener = unsafe { OwnedFd::from_raw_fd(fd.ok()?) };
    Some(Watch { listener, starter: rustix::thread::gettid().as_raw_nonzero().get() })
}

/// Landlock does not restrict changes of modes, owners and times. For this thread and all that it starts, they fail.
/// Those of an open file are only ignored, since each `fs::copy` makes one.
pub fn refuse_changes_of_metadata() -> io::Result<()> {
    let action = |call| match call {
        Call::Change(PathAt { path: None, .. }) => vec![end(libc::SECCOMP_RET_ERRNO)],
        Call::Change(_) | Call::ChangeByFlags(..) | Call::ChangeLink(_) => {
            vec![end(libc::SECCOMP_RET_ERRNO | libc::EPERM as u32)]
        }
        _ => Vec::new(),
    };
    install(action, 0).map(drop)
}

/// `action` gives the instructions for each watched call. Where it gives none, the call is allowed.
fn install(action: impl Fn(Call) -> Vec<sock_filter>, flags: c_ulong) -> io::Result<i32> {
    let mut filter = vec![
        load(std::mem::offset_of!(libc::seccomp_data, arch)),
        jump(BPF_JMP | BPF_JEQ, ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?, 1, 0),
        end(libc::SECCOMP_RET_ALLOW),
        load(std::mem::offset_of!(libc::seccomp_data, nr)),
    ];
    for &(number, _, call) in WATCHED {
        let instructions = action(call);
        filter.push(jump(BPF_JMP | BPF_JEQ, number as u32, 0, instructions.len() as u8));
        filter.extend(instructions);
    }
    filter.push(end(libc::SECCOMP_RET_ALLOW));
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    rustix::thread::set_no_new_privs(true)?;
    let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the kernel copies the program, which outlives the call.
    let result = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result as i32) }
}

fn jump(code: u32, k: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { code: (code | BPF_K) as u16, jt: if_true, jf: if_false, k }
}

fn load(offset: usize) -> sock_filter {
    jump(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0)
}

fn end(action: u32) -> sock_filter {
    jump(BPF_RET, action, 0, 0)
}
