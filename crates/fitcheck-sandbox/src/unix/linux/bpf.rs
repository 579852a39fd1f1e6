//! Assembles seccomp filters from rules.
//!
//! A seccomp filter is a small program in classic BPF, which the kernel runs before each system call. The program loads
//! words that describe the call into its one register, compares them, and returns an [`Action`]. It can only jump
//! forwards. See seccomp(2).

#![allow(unsafe_code, reason = "seccomp's filters have no safe wrapper")]

use std::io;
use std::mem::offset_of;

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, c_ulong, seccomp_data, sock_filter,
};

use super::syscalls::ARCHITECTURE;

/// What the kernel does with a system call.
#[derive(Clone, Copy)]
pub enum Action {
    Allow,
    /// The call waits until the supervisor has ruled on it.
    Pause,
    /// The call is not made, and fails with this error number.
    Fail(i32),
    /// The call is not made, but seems to succeed.
    Ignore,
    KillProcess,
}

/// How to choose the action for one system call.
#[derive(Clone)]
pub enum Rule {
    Always(Action),
    /// `argument` counts from 0. Only the low 32 bits of that argument are tested.
    If {
        argument: usize,
        test: Test,
        then: Action,
        otherwise: Action,
    },
}

#[derive(Clone)]
pub enum Test {
    IsOneOf(Vec<u32>),
    HasAnyBitOf(u32),
}

pub struct Filter {
    /// Each rule follows the number of its system call.
    pub rules: Vec<(c_long, Rule)>,
    /// The action for a call that has no rule. It also applies to every call by the conventions of another
    /// architecture, such as 32-bit x86, where the numbers mean other calls.
    pub default: Action,
}

impl Filter {
    /// Puts this thread, and every thread and process that it starts, under the filter. Returns what `seccomp` returns.
    pub fn install(&self, flags: c_ulong) -> io::Result<i32> {
        if ARCHITECTURE.is_none() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let mut instructions = self.assemble();
        let program = libc::sock_fprog { len: instructions.len() as u16, filter: instructions.as_mut_ptr() };
        // The kernel demands this of an ordinary user.
        rustix::thread::set_no_new_privs(true)?;
        // Without this flag, a filter may turn on a defence against speculative execution, which slows the tests.
        let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: the kernel copies the program, which outlives the call.
        let result = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result as i32) }
    }

    /// The program as it lies in memory, for another process to install.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for sock_filter { code, jt, jf, k } in self.assemble() {
            bytes.extend(code.to_ne_bytes());
            bytes.extend([jt, jf]);
            bytes.extend(k.to_ne_bytes());
        }
        bytes
    }

    fn assemble(&self) -> Vec<sock_filter> {
        let mut program = vec![
            load(offset_of!(seccomp_data, arch)),
            skip_if(Comparison::Equals(ARCHITECTURE.unwrap_or_default()), 1),
            finish(self.default),
            load(offset_of!(seccomp_data, nr)),
        ];
        for (number, rule) in &self.rules {
            // Each path through a rule finishes the program. So a later rule still finds the call's number in the
            // register.
            let body = rule.assemble();
            program.push(skip_unless(Comparison::Equals(*number as u32), body.len()));
            program.extend(body);
        }
        program.push(finish(self.default));
        program
    }
}

impl Rule {
    fn assemble(&self) -> Vec<sock_filter> {
        match self {
            Self::Always(action) => vec![finish(*action)],
            Self::If { argument, test, then, otherwise } => {
                let comparisons = match test {
                    Test::IsOneOf(values) => values.iter().copied().map(Comparison::Equals).collect(),
                    Test::HasAnyBitOf(bits) => vec![Comparison::HasAnyBitOf(*bits)],
                };
                // Each argument has 8 bytes. Its low half comes first on the supported architectures.
                let mut body = vec![load(offset_of!(seccomp_data, args) + 8 * argument)];
                for comparison in comparisons {
                    body.extend([skip_unless(comparison, 1), finish(*then)]);
                }
                body.push(finish(*otherwise));
                body
            }
        }
    }
}

/// A comparison of the register with a constant.
enum Comparison {
    Equals(u32),
    HasAnyBitOf(u32),
}

/// The instruction that loads 32 bits into the register, from this offset in the call's `seccomp_data`.
fn load(offset: usize) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset as u32 }
}

/// The instruction that skips the next `count` instructions if the comparison is true.
fn skip_if(comparison: Comparison, count: usize) -> sock_filter {
    jump(comparison, count, 0)
}

/// The instruction that skips the next `count` instructions if the comparison is false.
fn skip_unless(comparison: Comparison, count: usize) -> sock_filter {
    jump(comparison, 0, count)
}

fn jump(comparison: Comparison, skipped_if_true: usize, skipped_if_false: usize) -> sock_filter {
    let (operation, constant) = match comparison {
        Comparison::Equals(value) => (BPF_JEQ, value),
        Comparison::HasAnyBitOf(bits) => (BPF_JSET, bits),
    };
    let distance = |count: usize| u8::try_from(count).expect("a rule has only a few instructions");
    let code = (BPF_JMP | operation | BPF_K) as u16;
    sock_filter { code, jt: distance(skipped_if_true), jf: distance(skipped_if_false), k: constant }
}

/// The instruction that ends the program with an action.
fn finish(action: Action) -> sock_filter {
    let result = match action {
        Action::Allow => libc::SECCOMP_RET_ALLOW,
        Action::Pause => libc::SECCOMP_RET_USER_NOTIF,
        Action::Fail(error) => libc::SECCOMP_RET_ERRNO | error as u32,
        // The error number 0 makes the call return 0.
        Action::Ignore => libc::SECCOMP_RET_ERRNO,
        Action::KillProcess => libc::SECCOMP_RET_KILL_PROCESS,
    };
    sock_filter { code: (BPF_RET | BPF_K) as u16, jt: 0, jf: 0, k: result }
}

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests {
    use super::*;

    /// Makes a call that takes no pointers, and returns its result or its error number.
    fn call(number: c_long, first: c_long, second: c_long) -> Result<c_long, i32> {
        // SAFETY: the calls in this test only read process ids.
        let result = unsafe { libc::syscall(number, first, second) };
        if result < 0 { Err(io::Error::last_os_error().raw_os_error().unwrap()) } else { Ok(result) }
    }

    #[test]
    fn the_kernel_takes_each_action_that_the_rules_choose() {
        let fail_if = |argument, test| Rule::If { argument, test, then: Action::Fail(7), otherwise: Action::Fail(8) };
        let rules = vec![
            (libc::SYS_getpgid, fail_if(0, Test::IsOneOf(vec![3, 5]))),
            (libc::SYS_getsid, fail_if(1, Test::HasAnyBitOf(0b110))),
            (libc::SYS_gettid, Rule::Always(Action::Ignore)),
        ];
        // A filter cannot be removed, so it gets a thread of its own.
        let thread = std::thread::spawn(|| {
            Filter { rules, default: Action::Allow }.install(0).unwrap();
            assert_eq!([3, 4, 5].map(|first| call(libc::SYS_getpgid, first, 3)), [Err(7), Err(8), Err(7)]);
            assert_eq!([1, 2, 5].map(|second| call(libc::SYS_getsid, 2, second)), [Err(8), Err(7), Err(7)]);
            assert_eq!(call(libc::SYS_gettid, 0, 0), Ok(0));
            assert_eq!(call(libc::SYS_getpid, 0, 0), Ok(std::process::id().into()));
        });
        thread.join().unwrap();
    }
}
