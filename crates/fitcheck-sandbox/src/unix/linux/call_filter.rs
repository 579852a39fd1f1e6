//! The confinement of a [`CallProcess`](crate::CallProcess): it may compute, and nothing more.

use std::process::Child;

use libc::c_long;
use rustix::process::{Pid, Resource, Rlimit, prlimit};

use super::bpf::{Action, Filter, Rule, Test};
use super::syscalls::ARCHITECTURE;

/// The system calls that are allowed with any arguments. They are for memory, threads, clocks and randomness.
const HARMLESS: &[c_long] = &[
    #[cfg(target_pointer_width = "64")]
    libc::SYS_mmap,
    libc::SYS_munmap,
    libc::SYS_mremap,
    libc::SYS_mprotect,
    libc::SYS_madvise,
    libc::SYS_brk,
    libc::SYS_futex,
    libc::SYS_exit,
    libc::SYS_exit_group,
    libc::SYS_close,
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_sigaltstack,
    libc::SYS_restart_syscall,
    libc::SYS_getrandom,
    libc::SYS_clock_gettime,
    libc::SYS_gettimeofday,
    libc::SYS_clock_nanosleep,
    libc::SYS_nanosleep,
    libc::SYS_sched_yield,
    libc::SYS_sched_getaffinity,
    libc::SYS_set_robust_list,
    libc::SYS_rseq,
    libc::SYS_gettid,
    libc::SYS_getpid,
    libc::SYS_membarrier,
    libc::SYS_getcpu,
    libc::SYS_clock_getres,
];

/// Whether the kernel can enforce the filter of a call process.
pub fn can_confine_calls() -> bool {
    let actions = std::fs::read_to_string("/proc/sys/kernel/seccomp/actions_avail");
    ARCHITECTURE.is_some() && actions.is_ok_and(|actions| actions.contains("kill_process"))
}

/// The seccomp filter for the call process with this id. `channel` is the descriptor of its socket to the command.
///
/// A forbidden system call kills the process. If the call only failed, the tested function would go on. Its result
/// would then show what the function does in this sandbox, and not what it does in a test.
pub fn filter_for_calls(process: u32, channel: i32) -> Vec<u8> {
    let allow_if_first_argument =
        |test| Rule::If { argument: 0, test, then: Action::Allow, otherwise: Action::KillProcess };
    let only_own_descriptors = allow_if_first_argument(Test::IsOneOf(vec![0, 1, 2, channel as u32]));
    let mut rules = vec![
        (libc::SYS_read, only_own_descriptors.clone()),
        (libc::SYS_write, only_own_descriptors.clone()),
        (libc::SYS_writev, only_own_descriptors),
        // The process may start threads, but no other process.
        (libc::SYS_clone, allow_if_first_argument(Test::HasAnyBitOf(libc::CLONE_THREAD as u32))),
        // A filter cannot read the flags of `clone3`. When that call is missing, the C library uses `clone`.
        (libc::SYS_clone3, Rule::Always(Action::Fail(libc::ENOSYS))),
        // Code that asks whether it prints to a terminal is told that it does not.
        (libc::SYS_ioctl, Rule::Always(Action::Fail(libc::ENOTTY))),
        // A thread may set its name.
        (libc::SYS_prctl, allow_if_first_argument(Test::IsOneOf(vec![libc::PR_SET_NAME as u32]))),
        // The process may signal itself, as `abort` does.
        (libc::SYS_tgkill, allow_if_first_argument(Test::IsOneOf(vec![process]))),
    ];
    rules.extend(HARMLESS.iter().map(|&number| (number, Rule::Always(Action::Allow))));
    Filter { rules, default: Action::KillProcess }.to_bytes()
}

/// Limits the memory of a call process, and keeps the process from dumping core.
pub fn cap_memory(process: &Child, bytes: u64) -> std::io::Result<()> {
    for (resource, most) in [(Resource::Data, bytes), (Resource::Core, 0)] {
        prlimit(Some(Pid::from_child(process)), resource, Rlimit { current: Some(most), maximum: Some(most) })?;
    }
    Ok(())
}
