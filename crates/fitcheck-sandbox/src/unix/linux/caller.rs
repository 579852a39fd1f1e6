//! Reads the arguments of a paused system call, and says what it attempts.

#![allow(unsafe_code, reason = "access to another process's memory has no safe wrapper")]

use std::cell::Cell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::family::is_descendant;
use super::syscalls::{Call, PathAt, at, plain};
use crate::system::policy::Attempt;

pub const WRITE_FLAGS: u64 = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u64;
/// As in the kernel.
const MAX_LINKS: usize = 40;
/// Most paths are shorter, and to read less is quicker.
const SHORT_PATH_BYTES: usize = 256;

pub struct Caller {
    pub thread: i32,
    pub args: [u64; 6],
    /// The system has not let us read its memory.
    is_unreadable: Cell<bool>,
}

impl Caller {
    pub fn new(thread: i32, args: [u64; 6]) -> Self {
        Self { thread, args, is_unreadable: Cell::new(false) }
    }

    pub fn attempts(&self, call: Call) -> Vec<Attempt> {
        let attempts = self.read_attempts(call).unwrap_or_default();
        let is_harmless = match call {
            Call::Open(_, flags) => self.args[flags] & WRITE_FLAGS == 0,
            other => matches!(other, Call::Look(..) | Call::Start),
        };
        match (self.is_unreadable.get(), is_harmless) {
            (false, _) => attempts,
            (true, true) => Vec::new(),
            (true, false) => vec![Attempt::Unreadable],
        }
    }

    /// `None` for a call that concerns no file or address, or that the kernel will refuse by itself.
    fn read_attempts(&self, call: Call) -> Option<Vec<Attempt>> {
        let write = |path: PathBuf| Attempt::Write { exists: path.symlink_metadata().is_ok(), path };
        let attempt = match call {
            Call::Open(path, flags) if self.args[flags] & WRITE_FLAGS == 0 => return Some(reads(self.path(path)?)),
            Call::Open(path, flags) => write(self.opened_for_writing(path, self.args[flags])?),
            Call::OpenHow => match u64::from_ne_bytes(self.memory(self.args[2], 8).try_into().ok()?) {
                flags if flags & WRITE_FLAGS == 0 => return Some(reads(self.path(at(0))?)),
                flags => write(self.opened_for_writing(at(0), flags)?),
            },
            Call::Look(path, _) => match self.path(path)? {
                path if path.is_dir() => Attempt::FindFolder(path),
                path => return Some(reads(path)),
            },
            Call::Change(path) => write(real(&self.path(path)?, true)?),
            Call::ChangeByFlags(path, flags) => {
                let follows = self.args[flags] as i32 & libc::AT_SYMLINK_NOFOLLOW == 0;
                write(real(&self.path(path)?, follows)?)
            }
            Call::ChangeLink(path) => write(real(&self.path(path)?, false)?),
            Call::Create(path) => {
                write(real(&self.path(path)?, false).filter(|path| path.symlink_metadata().is_err())?)
            }
            Call::Rename(from, to) => {
                let [from, to] = [Some(from), to].map(|path| real(&self.path(path?)?, false));
                let moved = from.clone().zip(to.clone()).map(|(from, to)| Attempt::Moved { from, to });
                return Some([from, to].into_iter().flatten().map(write).chain(moved).collect());
            }
            Call::Start => {
                let program = self.path(plain(0))?;
                let barred = would_gain_privileges(&program).then_some(Attempt::Barred);
                let start = Attempt::Start(program, self.first_argument().unwrap_or_default());
                return Some([start].into_iter().chain(barred).collect());
            }
            Call::Mount => Attempt::Barred,
            Call::Signal => {
                let receiver = self.args[0] as i32;
                let is_stranger = Path::new(&format!("/proc/{receiver}")).exists() && !is_descendant(receiver);
                is_stranger.then_some(Attempt::Barred)?
            }
            Call::Unwatchable => Attempt::Unwatchable,
            Call::Socket(call) => return Some(self.socket_attempts(call)),
            Call::Entropy => return None,
        };
        Some(vec![attempt])
    }

    fn opened_for_writing(&self, path: PathAt, flags: u64) -> Option<PathBuf> {
        // A file without a name harms nobody, and goes by itself.
        let has_name = flags as i32 & libc::O_TMPFILE != libc::O_TMPFILE;
        real(&self.path(path)?, true).filter(|_| has_name)
    }

    fn path(&self, argument: PathAt) -> Option<PathBuf> {
        let read = |length| argument.path.map(|index| self.memory(self.args[index], length)).unwrap_or_default();
        let mut bytes = read(SHORT_PATH_BYTES);
        if !bytes.contains(&0) {
            bytes = read(libc::PATH_MAX as usize);
        }
        self.resolve(argument.folder.map_or(libc::AT_FDCWD, |index| self.args[index] as i32), until_zero(&bytes))
    }

    pub fn resolve(&self, folder: i32, path: &Path) -> Option<PathBuf> {
        let process = PathBuf::from(format!("/proc/{}", self.thread));
        // These would mean our own descriptors here.
        let own = [
            ("/proc/self", ""),
            ("/proc/thread-self", ""),
            ("/dev/fd", "fd"),
            ("/dev/stdin", "fd/0"),
            ("/dev/stdout", "fd/1"),
            ("/dev/stderr", "fd/2"),
        ];
        if let Some(theirs) =
            own.iter().find_map(|(ours, theirs)| Some(process.join(theirs).join(path.strip_prefix(ours).ok()?)))
        {
            return Some(theirs.components().collect());
        }
        let base = match folder {
            _ if path.is_absolute() => return Some(path.to_owned()),
            libc::AT_FDCWD => process.join("cwd"),
            fd => process.join(format!("fd/{fd}")),
        };
        Some(
            base.read_link()
                .ok()
                .filter(|base| base.is_absolute() && !has_no_name(base))?
                .join(path)
                .components()
                .collect(),
        )
    }

    /// Of a program that is being started.
    fn first_argument(&self) -> Option<String> {
        let address = u64::from_ne_bytes(self.memory(self.args[1] + 8, 8).try_into().ok()?);
        Some(until_zero(&self.memory(address, 32)).display().to_string())
    }

    /// Up to `length` bytes.
    pub fn memory(&self, address: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0u8; length];
        let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: length };
        // SAFETY: the kernel writes at most `length` bytes to our buffer, and checks the other address itself.
        let read = unsafe { libc::process_vm_readv(self.thread, &ours, 1, &theirs, 1, 0) };
        if read < 0 && io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT) {
            self.is_unreadable.set(true);
        }
        bytes.truncate(read.max(0) as usize);
        bytes
    }

    /// Returns how many of the bytes were written.
    pub fn write_memory(&self, address: u64, bytes: &[u8]) -> Option<usize> {
        let ours = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: bytes.len() };
        // SAFETY: the kernel only reads our buffer, and checks the other address itself.
        usize::try_from(unsafe { libc::process_vm_writev(self.thread, &ours, 1, &theirs, 1, 0) }).ok()
    }
}

/// The path as it was named, since a link on the way may be turned elsewhere later. A source file is also named by its
/// real path, by which mutants know it. To resolve every library that a program loads would be slow.
fn reads(path: PathBuf) -> Vec<Attempt> {
    let is_plain = path.extension() != Some("rs".as_ref()) && !path.components().any(|part| part.as_os_str() == "..");
    let resolved = if is_plain { None } else { real(&path, true) };
    resolved.into_iter().chain([path]).map(Attempt::Read).collect()
}

pub fn until_zero(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).as_ref()
}

/// As `sudo` would. A confined process gains none.
fn would_gain_privileges(program: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    program.metadata().is_ok_and(|it| it.mode() & libc::S_ISUID != 0 && it.uid() != user)
}

/// What `/proc` gives as the path of a memfd, or of an open file that has been removed.
fn has_no_name(path: &Path) -> bool {
    path.as_os_str().as_bytes().ends_with(b" (deleted)") && path.symlink_metadata().is_err()
}

/// The path with links resolved, though its last name need not exist. `None` also for what ends with the
/// job: a file without a name, or the entries of the job's own processes in `/proc`.
pub fn real(path: &Path, follow_last: bool) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        path = match path.file_name() {
            Some(name) => path.parent()?.canonicalize().ok()?.join(name),
            None => path.canonicalize().ok()?,
        };
        match fs::read_link(&path) {
            Ok(target) if follow_last && path.starts_with("/proc") && has_no_name(&target) => return None,
            Ok(target) if follow_last => path.set_file_name(target),
            _ => break,
        }
    }
    let process = path.strip_prefix("/proc").ok().and_then(|rest| rest.iter().next()?.to_str()?.parse().ok());
    (!process.is_some_and(is_descendant)).then_some(path)
}
