//! Linux: Landlock is the wall, seccomp shows us what a job attempts, and `/proc` what it uses.

mod caller;
mod calls;
mod entropy;
mod family;
mod filters;
mod namespaces;
mod sockets;
mod syscalls;
mod walls;
mod watch;

pub use calls::{can_confine_calls, cap_memory, filter_for_calls};
pub use family::Family;
pub use filters::watch;
use rustix::process::{Pid, Resource, Rlimit, prlimit};
pub use walls::Walls;
pub use watch::{Watch, answer};

/// For a fork server, whose next process inherits it.
pub fn limit_stack(process: Pid, limit: Rlimit) {
    let _ = prlimit(Some(process), Resource::Stack, limit);
}

/// For this thread and what it starts. The index counts the cores that it may use.
pub fn stay_on_core(index: usize) {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
    let Ok(allowed) = sched_getaffinity(None) else { return };
    let mut only = CpuSet::new();
    (0..CpuSet::MAX_CPU)
        .filter(|&core| allowed.is_set(core))
        .cycle()
        .nth(index)
        .into_iter()
        .for_each(|core| only.set(core));
    let _ = sched_setaffinity(None, &only);
}
