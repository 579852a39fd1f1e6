//! The two seccomp filters of a supervisor. One is for a supervisor that watches, and one for a supervisor that does
//! not.

#![allow(unsafe_code, reason = "seccomp returns a raw descriptor")]

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use fitcheck_runtime::shared_memory::UNWATCHED_OPEN_BYTES;

use super::bpf::{Action, Filter, Rule, Test};
use super::syscalls::{CallKind, PathArgument, SocketCall, WATCHED, WRITE_FLAGS};
use super::watch::Watch;
use crate::Watching;

/// Starts to watch this thread and all that it starts. Returns `None` if the kernel does not allow that.
pub fn watch(watching: Watching) -> Option<Watch> {
    listen_to(&allow_all_but(|kind| rule_for_watching(kind, watching)))
}

/// As [`watch`], but only the calls that can read a file or ask about one are paused.
pub fn watch_reads() -> Option<Watch> {
    let is_read = |kind| matches!(kind, CallKind::Open { .. } | CallKind::OpenHow | CallKind::Look { .. });
    listen_to(&allow_all_but(|kind| rule_for_watching(kind, Watching::Everything).filter(|_| is_read(kind))))
}

fn listen_to(filter: &Filter) -> Option<Watch> {
    let with_listener = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // With this flag, no signal interrupts a call once the supervisor has begun to rule on it. It needs Linux 5.19.
    let uninterrupted = libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    let fd = filter.install(with_listener | uninterrupted).or_else(|_| filter.install(with_listener)).ok()?;
    // SAFETY: with these flags, the kernel returns a new descriptor.
    let listener = unsafe { OwnedFd::from_raw_fd(fd) };
    Some(Watch { listener, job_thread: rustix::thread::gettid().as_raw_nonzero().get() })
}

/// Says when a call of this kind is paused. `None` means never.
fn rule_for_watching(kind: CallKind, watching: Watching) -> Option<Rule> {
    let pause_if = |argument, test| Rule::If { argument, test, then: Action::Pause, otherwise: Action::Allow };
    let pause_unless = |argument, test| Rule::If { argument, test, then: Action::Allow, otherwise: Action::Pause };
    let rule = match (kind, watching) {
        // Argument 5 is the length of the address. A call without an address uses a socket that is connected already.
        (CallKind::Socket(SocketCall::SendTo), _) => pause_unless(5, Test::IsOneOf(vec![0])),
        // The probe makes this call, for a path in the job's private folder. Argument 3 is the size of a struct.
        (CallKind::OpenHow, _) => pause_unless(3, Test::IsOneOf(vec![UNWATCHED_OPEN_BYTES as u32])),
        // With this flag, the call asks about a file that is open already.
        (CallKind::Look { flags: Some(flags), .. }, Watching::Everything) => {
            pause_unless(flags, Test::HasAnyBitOf(libc::AT_EMPTY_PATH as u32))
        }
        (_, Watching::Everything) => Rule::Always(Action::Pause),
        (CallKind::Open { flags, .. }, _) => pause_if(flags, Test::HasAnyBitOf(WRITE_FLAGS as u32)),
        (CallKind::Start | CallKind::Look { .. } | CallKind::Mount | CallKind::Signal, _) => return None,
        _ => Rule::Always(Action::Pause),
    };
    Some(rule)
}

/// Makes changes of modes, owners and times fail, for this thread and all that it starts. Landlock does not restrict
/// these changes.
///
/// A change to a file that is already open is ignored instead, since each `fs::copy` makes such a change.
pub fn refuse_changes_of_metadata() -> io::Result<()> {
    let filter = allow_all_but(|kind| match kind {
        CallKind::Change(PathArgument { path: None, .. }) => Some(Rule::Always(Action::Ignore)),
        CallKind::Change(_) | CallKind::ChangeByFlags { .. } | CallKind::ChangeLink(_) => {
            Some(Rule::Always(Action::Fail(libc::EPERM)))
        }
        _ => None,
    });
    filter.install(0)?;
    Ok(())
}

/// A filter that allows every call, except for the calls in [`WATCHED`] for which `rule_for` gives a rule.
fn allow_all_but(rule_for: impl Fn(CallKind) -> Option<Rule>) -> Filter {
    let rules = WATCHED.iter().filter_map(|&(number, _, kind)| Some((number, rule_for(kind)?))).collect();
    Filter { rules, default: Action::Allow }
}
