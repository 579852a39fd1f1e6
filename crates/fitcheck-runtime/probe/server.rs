//! Stops a test program before `main`, and forks it for each run. That takes half as long as to start it.

use core::ffi::{CStr, c_char, c_int, c_long, c_void};
use core::ptr::null_mut;

use super::system::{close, exit, open};

include!("forks.rs");

unsafe extern "C" {
    fn fork() -> c_int;
    fn dup(fd: c_int) -> c_int;
    fn dup2(old: c_int, new: c_int) -> c_int;
    fn read(fd: c_int, buffer: *mut c_void, length: usize) -> isize;
    fn write(fd: c_int, buffer: *const c_void, length: usize) -> isize;
    fn wait4(id: c_int, status: *mut c_int, flags: c_int, usage: *mut [c_long; 18]) -> c_int;
    fn setpgid(id: c_int, group: c_int) -> c_int;
    fn chdir(path: *const c_char) -> c_int;
    fn putenv(setting: *mut c_char) -> c_int;
    fn prctl(option: c_int, ...) -> c_int;
}

const O_RDONLY: c_int = 0;
const WNOHANG: c_int = 1;
const PR_SET_CHILD_SUBREAPER: c_int = 36;

/// The arguments and the variables of a forked process point into it.
static mut REQUEST: [u8; LONGEST_REQUEST] = [0; LONGEST_REQUEST];

/// Returns at once unless this program was started as a server, and otherwise in each forked process.
///
/// # Safety
///
/// These must be the program's own arguments, and it must have one thread.
pub unsafe fn serve(count: c_int, arguments: *mut *mut c_char) {
    // The tool looks for the argument's text in the program, so that must not be optimised away.
    // SAFETY: the supervisor sends no longer a request than there is room for, nor more arguments than it gave.
    unsafe {
        if count < 2 || CStr::from_ptr(*arguments.add(1)) != core::hint::black_box(SERVER_ARGUMENT) {
            return;
        }
        let (channel, nothing) = (dup(0), open(c"/dev/null".as_ptr(), O_RDONLY));
        dup2(nothing, 0);
        close(nothing);
        prctl(PR_SET_CHILD_SUBREAPER, 1usize);
        send(channel, &0u8);
        loop {
            let mut head = [0u32; 2];
            receive(channel, head.as_mut_ptr().cast(), size_of_val(&head));
            let [length, wanted] = head.map(|it| it as usize);
            receive(channel, (&raw mut REQUEST).cast(), length);
            match fork() {
                0 => {
                    close(channel);
                    return take_on(length, wanted, arguments.add(1));
                }
                ..0 => exit(1),
                id => {
                    send(channel, &id);
                    send(channel, &wait(id));
                }
            }
        }
    }
}

/// Makes this process what starting the program with the request would have given.
unsafe fn take_on(length: usize, wanted: usize, arguments: *mut *mut c_char) {
    // SAFETY: as in `serve`. `std` takes a null pointer as the end of the arguments.
    unsafe {
        let request = core::slice::from_raw_parts_mut((&raw mut REQUEST).cast::<u8>(), length);
        let mut words = request.split_inclusive_mut(|&byte| byte == 0).map(|word| word.as_mut_ptr().cast::<c_char>());
        setpgid(0, 0);
        if words.next().is_none_or(|folder| chdir(folder) != 0) {
            exit(127);
        }
        for (at, word) in words.by_ref().take(wanted).chain([null_mut()]).enumerate() {
            *arguments.add(at) = word;
        }
        words.for_each(|setting| _ = putenv(setting));
    }
}

fn wait(id: c_int) -> Ended {
    let (mut status, mut usage) = (0, [0; 18]);
    // SAFETY: `usage` is as large as `struct rusage`. No signal has a handler, so none interrupts the wait.
    let has_orphans = unsafe {
        wait4(id, &mut status, 0, &mut usage);
        wait4(-1, null_mut(), WNOHANG, null_mut()) >= 0
    };
    let [user_seconds, user_micros, system_seconds, system_micros, peak, ..] = usage.map(i64::from);
    [status.into(), (user_seconds + system_seconds) * 1_000_000 + user_micros + system_micros, peak, has_orphans.into()]
}

/// Ends the server once the supervisor has gone.
unsafe fn receive(channel: c_int, buffer: *mut u8, length: usize) {
    let mut done = 0;
    while done < length {
        // SAFETY: the caller has room for `length` bytes.
        match unsafe { read(channel, buffer.add(done).cast(), length - done) } {
            ..=0 => exit(0),
            more => done += more as usize,
        }
    }
}

fn send<T>(channel: c_int, value: &T) {
    // SAFETY: it reads only the value, which is plain numbers.
    unsafe { write(channel, (&raw const *value).cast(), size_of::<T>()) };
}
