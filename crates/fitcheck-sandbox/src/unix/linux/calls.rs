//! The seccomp filter for calls with made-up arguments: they may compute, and nothing more.

use std::process::Child;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_long};
use rustix::process::{Pid, Resource, Rlimit, prlimit};

use super::syscalls::ARCHITECTURE;

/// Memory, threads, clocks and randomness.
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

pub fn can_confine_calls() -> bool {
    let actions = std::fs::read_to_string("/proc/sys/kernel/seccomp/actions_avail");
    ARCHITECTURE.is_some() && actions.is_ok_and(|actions| actions.contains("kill_process"))
}

/// Any other system call ends the process. An error in its place would let a function go on, and its
/// result would then say what it does in here, not what it does in a test.
pub fn filter_for_calls(process: u32, channel: i32) -> Vec<u8> {
    type Instruction = (u32, u8, u8, u32);
    let load = |offset: usize| (BPF_LD | BPF_W | BPF_ABS, 0, 0, offset as u32);
    let end = |action: u32| (BPF_RET, 0, 0, action);
    let (allow, kill) = (end(libc::SECCOMP_RET_ALLOW), end(libc::SECCOMP_RET_KILL_PROCESS));
    let refuse = |error: i32| vec![end(libc::SECCOMP_RET_ERRNO | error as u32)];
    let if_first_argument = |test: u32, values: &[u32]| -> Vec<Instruction> {
        let checks = values.iter().flat_map(|&value| [(BPF_JMP | test, 0, 1, value), allow]);
        [load(std::mem::offset_of!(libc::seccomp_data, args))].into_iter().chain(checks).chain([kill]).collect()
    };
    let own_descriptors = if_first_argument(BPF_JEQ, &[0, 1, 2, channel as u32]);
    let special = [
        (libc::SYS_read, own_descriptors.clone()),
        (libc::SYS_write, own_descriptors.clone()),
        (libc::SYS_writev, own_descriptors),
        (libc::SYS_clone, if_first_argument(BPF_JSET, &[libc::CLONE_THREAD as u32])),
        // Its flags are out of a filter's sight. The C library then falls back on `clone`.
        (libc::SYS_clone3, refuse(libc::ENOSYS)),
        (libc::SYS_ioctl, refuse(libc::ENOTTY)),
        (libc::SYS_prctl, if_first_argument(BPF_JEQ, &[libc::PR_SET_NAME as u32])),
        // For `abort`.
        (libc::SYS_tgkill, if_first_argument(BPF_JEQ, &[process])),
    ];
    let mut program = vec![
        load(std::mem::offset_of!(libc::seccomp_data, arch)),
        (BPF_JMP | BPF_JEQ, 1, 0, ARCHITECTURE.unwrap_or_default()),
        kill,
        load(std::mem::offset_of!(libc::seccomp_data, nr)),
    ];
    for (number, action) in special.into_iter().chain(HARMLESS.iter().map(|&number| (number, vec![allow]))) {
        program.push((BPF_JMP | BPF_JEQ, 0, action.len() as u8, number as u32));
        program.extend(action);
    }
    program.push(kill);
    let bytes = |(code, yes, no, value): Instruction| {
        [&(code as u16).to_ne_bytes()[..], &[yes, no], &value.to_ne_bytes()].concat()
    };
    program.into_iter().flat_map(bytes).collect()
}

pub fn cap_memory(process: &Child, bytes: u64) -> std::io::Result<()> {
    for (resource, most) in [(Resource::Data, bytes), (Resource::Core, 0)] {
        prlimit(Some(Pid::from_child(process)), resource, Rlimit { current: Some(most), maximum: Some(most) })?;
    }
    Ok(())
}
