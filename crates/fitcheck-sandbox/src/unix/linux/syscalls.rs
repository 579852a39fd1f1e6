//! The system calls that a supervisor watches, and what their arguments mean.
//!
//! An argument is named by its index, counted from 0.

use libc::c_long;

/// The flags of `open` with which the call may change the file.
pub const WRITE_FLAGS: u64 = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u64;

/// The arguments by which a call names a file.
#[derive(Clone, Copy)]
pub struct PathArgument {
    /// The index of the descriptor at which a relative path starts. `None` stands for the working folder.
    pub folder: Option<usize>,
    /// The index of the path. If there is no path, the call is about the descriptor's own file.
    pub path: Option<usize>,
}

/// What a system call does. A field named `flags` is the index of the argument that holds the call's flags.
#[derive(Clone, Copy)]
pub enum CallKind {
    Open {
        path: PathArgument,
        flags: usize,
    },
    /// `openat2`, whose flags are in a struct.
    OpenHow,
    /// The call changes a file. It follows a symbolic link.
    Change(PathArgument),
    /// The call changes a file. Its flags say whether it follows a symbolic link.
    ChangeByFlags {
        path: PathArgument,
        flags: usize,
    },
    /// The call changes a file. It does not follow a symbolic link, but changes the link itself.
    ChangeLink(PathArgument),
    /// The call creates a name, and fails if the name exists.
    Create(PathArgument),
    /// The call removes a name.
    Remove(PathArgument),
    /// The call gives a file a new name. A hard link counts too, since the new name is a way to write to the file.
    Rename {
        from: PathArgument,
        to: PathArgument,
    },
    /// The call asks about a file without opening it.
    Look {
        path: PathArgument,
        flags: Option<usize>,
    },
    /// The call starts a program.
    Start,
    Socket(SocketCall),
    /// The call asks for random bytes.
    Entropy,
    /// The call sets a timer that sends a signal.
    Timer,
    /// The call sets up io_uring, whose operations cannot be watched.
    Unwatchable,
    /// The call changes mounts. Landlock denies that to a confined process.
    Mount,
    /// The call sends a signal. Landlock denies that if the receiver is outside the sandbox.
    Signal,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SocketCall {
    Bind,
    Listen,
    Connect,
    SendTo,
    SendMessage,
    SendMessages,
}

/// A path at this index, as in `open`.
pub const fn plain(path: usize) -> PathArgument {
    PathArgument { folder: None, path: Some(path) }
}

/// A folder's descriptor at this index, followed by a path, as in `openat`.
pub const fn at(folder: usize) -> PathArgument {
    PathArgument { folder: Some(folder), path: Some(folder + 1) }
}

/// An open file in the first argument, as in `fchmod`.
const DESCRIPTOR: PathArgument = PathArgument { folder: Some(0), path: None };

// These numbers are the same on every architecture, but `libc` lacks them on some.
const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;
const SYS_FILE_SETATTR: c_long = 469;

/// The kernel's `AUDIT_ARCH_*` code for this architecture. Where it is `None`, no seccomp filter is used.
pub const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(target_arch = "aarch64") {
    Some(0xC000_00B7)
} else {
    None
};

/// Each watched system call: its number, its name and its kind.
pub const WATCHED: &[(c_long, &str, CallKind)] = &[
    (libc::SYS_openat, "openat", CallKind::Open { path: at(0), flags: 2 }),
    (libc::SYS_openat2, "openat2", CallKind::OpenHow),
    (libc::SYS_truncate, "truncate", CallKind::Change(plain(0))),
    (libc::SYS_fchmod, "fchmod", CallKind::Change(DESCRIPTOR)),
    (libc::SYS_fchmodat, "fchmodat", CallKind::Change(at(0))),
    (SYS_FCHMODAT2, "fchmodat2", CallKind::ChangeByFlags { path: at(0), flags: 3 }),
    (libc::SYS_fchown, "fchown", CallKind::Change(DESCRIPTOR)),
    (libc::SYS_fchownat, "fchownat", CallKind::ChangeByFlags { path: at(0), flags: 4 }),
    (libc::SYS_utimensat, "utimensat", CallKind::ChangeByFlags { path: at(0), flags: 3 }),
    (libc::SYS_setxattr, "setxattr", CallKind::Change(plain(0))),
    (libc::SYS_fsetxattr, "fsetxattr", CallKind::Change(DESCRIPTOR)),
    (libc::SYS_removexattr, "removexattr", CallKind::Change(plain(0))),
    (libc::SYS_fremovexattr, "fremovexattr", CallKind::Change(DESCRIPTOR)),
    (libc::SYS_lsetxattr, "lsetxattr", CallKind::ChangeLink(plain(0))),
    (libc::SYS_lremovexattr, "lremovexattr", CallKind::ChangeLink(plain(0))),
    (libc::SYS_mkdirat, "mkdirat", CallKind::Create(at(0))),
    (libc::SYS_mknodat, "mknodat", CallKind::Create(at(0))),
    (libc::SYS_symlinkat, "symlinkat", CallKind::Create(at(1))),
    (libc::SYS_linkat, "linkat", CallKind::Rename { from: at(0), to: at(2) }),
    (libc::SYS_unlinkat, "unlinkat", CallKind::Remove(at(0))),
    (libc::SYS_renameat2, "renameat2", CallKind::Rename { from: at(0), to: at(2) }),
    (SYS_SETXATTRAT, "setxattrat", CallKind::ChangeByFlags { path: at(0), flags: 2 }),
    (SYS_REMOVEXATTRAT, "removexattrat", CallKind::ChangeByFlags { path: at(0), flags: 2 }),
    (SYS_FILE_SETATTR, "file_setattr", CallKind::ChangeByFlags { path: at(0), flags: 4 }),
    (libc::SYS_bind, "bind", CallKind::Socket(SocketCall::Bind)),
    (libc::SYS_listen, "listen", CallKind::Socket(SocketCall::Listen)),
    (libc::SYS_connect, "connect", CallKind::Socket(SocketCall::Connect)),
    (libc::SYS_sendto, "sendto", CallKind::Socket(SocketCall::SendTo)),
    (libc::SYS_sendmsg, "sendmsg", CallKind::Socket(SocketCall::SendMessage)),
    (libc::SYS_sendmmsg, "sendmmsg", CallKind::Socket(SocketCall::SendMessages)),
    (libc::SYS_getrandom, "getrandom", CallKind::Entropy),
    (libc::SYS_setitimer, "setitimer", CallKind::Timer),
    (libc::SYS_timer_create, "timer_create", CallKind::Timer),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_alarm, "alarm", CallKind::Timer),
    (libc::SYS_execve, "execve", CallKind::Start),
    (libc::SYS_statx, "statx", CallKind::Look { path: at(0), flags: Some(2) }),
    (libc::SYS_faccessat, "faccessat", CallKind::Look { path: at(0), flags: None }),
    (libc::SYS_faccessat2, "faccessat2", CallKind::Look { path: at(0), flags: Some(3) }),
    (libc::SYS_readlinkat, "readlinkat", CallKind::Look { path: at(0), flags: None }),
    (libc::SYS_chdir, "chdir", CallKind::Look { path: plain(0), flags: None }),
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    (libc::SYS_newfstatat, "newfstatat", CallKind::Look { path: at(0), flags: Some(3) }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_stat, "stat", CallKind::Look { path: plain(0), flags: None }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lstat, "lstat", CallKind::Look { path: plain(0), flags: None }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_access, "access", CallKind::Look { path: plain(0), flags: None }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_readlink, "readlink", CallKind::Look { path: plain(0), flags: None }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_futimesat, "futimesat", CallKind::Change(at(0))),
    (libc::SYS_io_uring_setup, "io_uring_setup", CallKind::Unwatchable),
    (libc::SYS_mount, "mount", CallKind::Mount),
    (libc::SYS_umount2, "umount2", CallKind::Mount),
    (libc::SYS_pivot_root, "pivot_root", CallKind::Mount),
    (libc::SYS_kill, "kill", CallKind::Signal),
    #[cfg(target_arch = "aarch64")]
    (38, "renameat", CallKind::Rename { from: at(0), to: at(2) }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_renameat, "renameat", CallKind::Rename { from: at(0), to: at(2) }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, "open", CallKind::Open { path: plain(0), flags: 1 }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, "creat", CallKind::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, "chmod", CallKind::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, "chown", CallKind::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, "lchown", CallKind::ChangeLink(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utime, "utime", CallKind::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utimes, "utimes", CallKind::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, "mkdir", CallKind::Create(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, "mknod", CallKind::Create(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, "symlink", CallKind::Create(plain(1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, "link", CallKind::Rename { from: plain(0), to: plain(1) }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, "unlink", CallKind::Remove(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rmdir, "rmdir", CallKind::Remove(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, "rename", CallKind::Rename { from: plain(0), to: plain(1) }),
];
