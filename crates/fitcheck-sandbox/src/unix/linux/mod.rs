//! The sandbox on Linux.
//!
//! Three mechanisms work together. Landlock and namespaces enforce coarse rules in the kernel ([`restrictions`]).
//! Seccomp pauses a job's system calls, so that the supervisor can record them and enforce finer rules
//! ([`watch`](mod@watch)). `/proc` shows what a job's processes use ([`process_tree`]).

mod blocked;
mod bpf;
mod call_filter;
mod entropy;
mod filters;
mod namespaces;
mod observe;
mod paused_call;
mod process_tree;
mod restrictions;
mod sockets;
mod syscalls;
mod watch;

pub use call_filter::{can_confine_calls, cap_memory, filter_for_calls};
pub use filters::watch;
pub use observe::run_and_record_reads;
pub use process_tree::ProcessTree;
pub use restrictions::Restrictions;
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
pub use watch::{Watch, rule_on_calls};

/// Sets the stack limit of a fork server. The next process that the server forks inherits the limit.
pub fn limit_stack(process: Pid, limit: Rlimit) {
    let _ = prlimit(Some(process), Resource::Stack, limit);
}

/// Keeps this thread, and all that it starts, on one core. `index` picks among the cores that the thread may use now,
/// and wraps around.
pub fn stay_on_core(index: usize) {
    let Ok(allowed) = sched_getaffinity(None) else { return };
    let cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    if let Some(core) = cores.cycle().nth(index) {
        let mut only = CpuSet::new();
        only.set(core);
        let _ = sched_setaffinity(None, &only);
    }
}
