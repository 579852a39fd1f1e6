//! The system calls that we watch, and what their arguments mean.

use libc::c_long;

/// A path argument.
#[derive(Clone, Copy)]
pub struct PathAt {
    /// The argument that holds the descriptor which the path is relative to.
    pub folder: Option<usize>,
    /// Without one, the descriptor itself is meant.
    pub path: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Call {
    /// With the argument that holds the flags.
    Open(PathAt, usize),
    /// The flags are in a struct.
    OpenHow,
    /// Changes a file, through any symbolic link.
    Change(PathAt),
    /// Changes a file, or a symbolic link itself if the argument of this number says so.
    ChangeByFlags(PathAt, usize),
    /// Changes a file, or a symbolic link itself.
    ChangeLink(PathAt),
    /// Makes a name, and fails if it exists.
    Create(PathAt),
    /// Removes or replaces names.
    Rename(PathAt, Option<PathAt>),
    /// Asks about a file without opening it. With the argument that holds the flags, if one does.
    Look(PathAt, Option<usize>),
    Start,
    Socket(Socket),
    /// Asks for random bytes.
    Entropy,
    Unwatchable,
    /// Landlock denies it to a confined process.
    Mount,
    /// Landlock denies it if the receiver is outside the sandbox.
    Signal,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Socket {
    Bind,
    Listen,
    Connect,
    SendTo,
    SendMessage,
    SendMessages,
}

pub const fn plain(path: usize) -> PathAt {
    PathAt { folder: None, path: Some(path) }
}

pub const fn at(folder: usize) -> PathAt {
    PathAt { folder: Some(folder), path: Some(folder + 1) }
}

const DESCRIPTOR: PathAt = PathAt { folder: Some(0), path: None };
// These are the same on every architecture, but are missing from `libc` on some.
const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;
const SYS_FILE_SETATTR: c_long = 469;

/// The kernel's name for the architecture whose call numbers these are.
pub const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(target_arch = "aarch64") {
    Some(0xC000_00B7)
} else {
    None
};

pub const WATCHED: &[(c_long, &str, Call)] = &[
    (libc::SYS_openat, "openat", Call::Open(at(0), 2)),
    (libc::SYS_openat2, "openat2", Call::OpenHow),
    (libc::SYS_truncate, "truncate", Call::Change(plain(0))),
    (libc::SYS_fchmod, "fchmod", Call::Change(DESCRIPTOR)),
    (libc::SYS_fchmodat, "fchmodat", Call::Change(at(0))),
    (SYS_FCHMODAT2, "fchmodat2", Call::ChangeByFlags(at(0), 3)),
    (libc::SYS_fchown, "fchown", Call::Change(DESCRIPTOR)),
    (libc::SYS_fchownat, "fchownat", Call::ChangeByFlags(at(0), 4)),
    (libc::SYS_utimensat, "utimensat", Call::ChangeByFlags(at(0), 3)),
    (libc::SYS_setxattr, "setxattr", Call::Change(plain(0))),
    (libc::SYS_fsetxattr, "fsetxattr", Call::Change(DESCRIPTOR)),
    (libc::SYS_removexattr, "removexattr", Call::Change(plain(0))),
    (libc::SYS_fremovexattr, "fremovexattr", Call::Change(DESCRIPTOR)),
    (libc::SYS_lsetxattr, "lsetxattr", Call::ChangeLink(plain(0))),
    (libc::SYS_lremovexattr, "lremovexattr", Call::ChangeLink(plain(0))),
    (libc::SYS_mkdirat, "mkdirat", Call::Create(at(0))),
    (libc::SYS_mknodat, "mknodat", Call::Create(at(0))),
    (libc::SYS_symlinkat, "symlinkat", Call::Create(at(1))),
    // A second name for a file is a way to write to it.
    (libc::SYS_linkat, "linkat", Call::Rename(at(0), Some(at(2)))),
    (libc::SYS_unlinkat, "unlinkat", Call::Rename(at(0), None)),
    (libc::SYS_renameat2, "renameat2", Call::Rename(at(0), Some(at(2)))),
    (SYS_SETXATTRAT, "setxattrat", Call::ChangeByFlags(at(0), 2)),
    (SYS_REMOVEXATTRAT, "removexattrat", Call::ChangeByFlags(at(0), 2)),
    (SYS_FILE_SETATTR, "file_setattr", Call::ChangeByFlags(at(0), 4)),
    (libc::SYS_bind, "bind", Call::Socket(Socket::Bind)),
    (libc::SYS_listen, "listen", Call::Socket(Socket::Listen)),
    (libc::SYS_connect, "connect", Call::Socket(Socket::Connect)),
    (libc::SYS_sendto, "sendto", Call::Socket(Socket::SendTo)),
    (libc::SYS_sendmsg, "sendmsg", Call::Socket(Socket::SendMessage)),
    (libc::SYS_sendmmsg, "sendmmsg", Call::Socket(Socket::SendMessages)),
    (libc::SYS_getrandom, "getrandom", Call::Entropy),
    (libc::SYS_execve, "execve", Call::Start),
    (libc::SYS_statx, "statx", Call::Look(at(0), Some(2))),
    (libc::SYS_faccessat, "faccessat", Call::Look(at(0), None)),
    (libc::SYS_faccessat2, "faccessat2", Call::Look(at(0), Some(3))),
    (libc::SYS_readlinkat, "readlinkat", Call::Look(at(0), None)),
    (libc::SYS_chdir, "chdir", Call::Look(plain(0), None)),
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    (libc::SYS_newfstatat, "newfstatat", Call::Look(at(0), Some(3))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_stat, "stat", Call::Look(plain(0), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lstat, "lstat", Call::Look(plain(0), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_access, "access", Call::Look(plain(0), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_readlink, "readlink", Call::Look(plain(0), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_futimesat, "futimesat", Call::Change(at(0))),
    (libc::SYS_io_uring_setup, "io_uring_setup", Call::Unwatchable),
    (libc::SYS_mount, "mount", Call::Mount),
    (libc::SYS_umount2, "umount2", Call::Mount),
    (libc::SYS_pivot_root, "pivot_root", Call::Mount),
    (libc::SYS_kill, "kill", Call::Signal),
    #[cfg(target_arch = "aarch64")]
    (38, "renameat", Call::Rename(at(0), Some(at(2)))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_renameat, "renameat", Call::Rename(at(0), Some(at(2)))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, "open", Call::Open(plain(0), 1)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, "creat", Call::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, "chmod", Call::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, "chown", Call::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, "lchown", Call::ChangeLink(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utime, "utime", Call::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utimes, "utimes", Call::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, "mkdir", Call::Create(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, "mknod", Call::Create(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, "symlink", Call::Create(plain(1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, "link", Call::Rename(plain(0), Some(plain(1)))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, "unlink", Call::Rename(plain(0), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rmdir, "rmdir", Call::Rename(plain(0), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, "rename", Call::Rename(plain(0), Some(plain(1)))),
];
