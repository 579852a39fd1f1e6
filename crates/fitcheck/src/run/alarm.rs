//! Tells which case was running when the process aborts, or when a case goes on too long.
//!
//! Copying each case's choices for that would slow every run, so they are only pointed to.

#![allow(unsafe_code, reason = "a signal handler and a watchdog read the choices of a case that has not returned")]

use std::cell::Cell;
use std::io::Write;
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use super::token;

const IDLE: u64 = 0;
/// Another thread is reading the choices, so the case must not end yet.
const BEING_READ: u64 = u64::MAX;

/// The text of the messages, around the choices.
#[cfg_attr(not(unix), allow(dead_code, reason = "only Unix tells of an abort"))]
pub struct Lines {
    pub on_abort: String,
    pub on_other_abort: String,
    pub on_delay: String,
    pub after: String,
}

pub struct Alarm {
    lines: Lines,
    /// The number of the case that is being tested, or one of the two constants.
    state: AtomicU64,
    cases: AtomicU64,
    choices: AtomicPtr<i128>,
    length: AtomicUsize,
    is_over: AtomicBool,
}

thread_local!(static ARMED: Cell<*const Alarm> = const { Cell::new(ptr::null()) });

/// The armed alarms, for an abort on a thread that has none. Any beyond these go without.
static LISTED: [AtomicPtr<Alarm>; 256] = [const { AtomicPtr::new(null_mut()) }; 256];

/// Disarms the thread and ends the watchdog, however the run ends.
struct Disarm<'a> {
    alarm: &'a Alarm,
    outer: *const Alarm,
    slot: Option<&'static AtomicPtr<Alarm>>,
    watchdog: Option<thread::Thread>,
}

impl Drop for Disarm<'_> {
    fn drop(&mut self) {
        ARMED.set(self.outer);
        // A handler that has taken the alarm is still reading it, and then ends the process.
        let listed = ptr::from_ref(self.alarm).cast_mut();
        while self.slot.is_some_and(|slot| slot.compare_exchange(listed, null_mut(), AcqRel, Relaxed).is_err()) {
            thread::yield_now();
        }
        self.alarm.is_over.store(true, Release);
        self.watchdog.iter().for_each(thread::Thread::unpark);
    }
}

/// Ends a case, however it ends.
struct Testing<'a>(&'a Alarm, u64);

impl Drop for Testing<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        while self.0.state.compare_exchange(self.1, IDLE, AcqRel, Relaxed).is_err() {
            thread::yield_now();
        }
    }
}

impl Alarm {
    pub fn armed<T>(lines: Lines, patience: Duration, run: impl FnOnce(&Self) -> T) -> T {
        #[cfg(unix)]
        abort::install_handler();
        let (state, cases, choices, length, is_over) = Default::default();
        let alarm = Self { lines, state, cases, choices, length, is_over };
        thread::scope(|scope| {
            let watchdog = thread::Builder::new().spawn_scoped(scope, || alarm.watch(patience)).ok();
            let listed = ptr::from_ref(&alarm).cast_mut();
            let _disarm = Disarm {
                alarm: &alarm,
                outer: ARMED.replace(&alarm),
                slot: LISTED.iter().find(|slot| slot.compare_exchange(null_mut(), listed, AcqRel, Relaxed).is_ok()),
                watchdog: watchdog.map(|it| it.thread().clone()),
            };
            run(&alarm)
        })
    }

    #[inline(always)]
    pub fn during<T>(&self, choices: &[i128], test: impl FnOnce() -> T) -> T {
        let case = self.cases.load(Relaxed) + 1;
        self.cases.store(case, Relaxed);
        self.choices.store(choices.as_ptr().cast_mut(), Relaxed);
        self.length.store(choices.len(), Relaxed);
        self.state.store(case, Release);
        let _testing = Testing(self, case);
        test()
    }

    /// # Safety
    ///
    /// A call of [`Self::during`] must be under way, and must not end while the result is used.
    unsafe fn choices(&self) -> &[i128] {
        // SAFETY: that call borrows the slice which these two came from.
        unsafe { std::slice::from_raw_parts(self.choices.load(Relaxed), self.length.load(Relaxed)) }
    }

    fn watch(&self, patience: Duration) {
        let (mut watched, mut since, mut reported) = (IDLE, Instant::now(), IDLE);
        while !self.is_over.load(Acquire) {
            thread::park_timeout(patience / 8);
            let case = self.state.load(Acquire);
            if case != watched {
                (watched, since) = (case, Instant::now());
            } else if case != IDLE
                && case != reported
                && since.elapsed() >= patience
                && self.state.compare_exchange(case, BEING_READ, AcqRel, Relaxed).is_ok()
            {
                // SAFETY: the case cannot end until its number is back in `state`.
                let choices = token::encode(unsafe { self.choices() });
                self.state.store(case, Release);
                reported = case;
                let _ = std::io::stderr()
                    .write_all([&*self.lines.on_delay, &choices, &self.lines.after].concat().as_bytes());
            }
        }
    }
}

/// Rust ends a stack overflow with an abort too.
#[cfg(unix)]
mod abort {
    use std::ffi::c_int;
    use std::sync::Once;

    use super::{ARMED, AcqRel, Acquire, Alarm, BEING_READ, IDLE, LISTED, Relaxed, null_mut, token};

    // These have the same values on every Unix.
    const SIGABRT: c_int = 6;
    const DEFAULT_ACTION: usize = 0;

    unsafe extern "C" {
        fn signal(number: c_int, action: usize) -> usize;
        fn raise(number: c_int) -> c_int;
        fn write(fd: c_int, bytes: *const u8, length: usize) -> isize;
    }

    pub fn install_handler() {
        static INSTALLED: Once = Once::new();
        // SAFETY: the handler has the right type. One that was there before is put back.
        INSTALLED.call_once(|| unsafe {
            let earlier = signal(SIGABRT, on_abort as extern "C" fn(c_int) as usize);
            if earlier != DEFAULT_ACTION {
                signal(SIGABRT, earlier);
            }
        });
    }

    /// It may not allocate or lock, and has very little stack.
    extern "C" fn on_abort(_: c_int) {
        // SAFETY: `ARMED` is null or points to an alarm further up this thread's stack. If that is not
        // idle, this thread is inside `during`, and will never leave it.
        unsafe {
            if let Some(alarm) = ARMED.get().as_ref().filter(|alarm| alarm.state.load(Acquire) != IDLE) {
                print_case(&alarm.lines.on_abort, alarm.choices(), alarm);
            } else {
                print_other_threads();
            }
            signal(SIGABRT, DEFAULT_ACTION);
            raise(SIGABRT);
        }
    }

    /// Nothing tells which case started this thread, so each that is under way is named.
    fn print_other_threads() {
        for slot in &LISTED {
            // SAFETY: an alarm is not dropped until it has taken itself out of its slot, which it now cannot.
            let Some(alarm) = (unsafe { slot.swap(null_mut(), AcqRel).as_ref() }) else { continue };
            let hold = |case| (case != IDLE && case != BEING_READ).then_some(BEING_READ);
            if alarm.state.fetch_update(AcqRel, Relaxed, hold).is_ok() {
                // SAFETY: the case cannot end until its number is back in `state`, which it never is.
                print_case(&alarm.lines.on_other_abort, unsafe { alarm.choices() }, alarm);
            }
        }
    }

    fn print_case(start: &str, choices: &[i128], alarm: &Alarm) {
        print(start.as_bytes());
        print(if choices.is_empty() { token::EMPTY.as_bytes() } else { b"" });
        for (index, &choice) in choices.iter().enumerate() {
            print(if index > 0 { b"." } else { b"" });
            print_number(choice);
        }
        print(alarm.lines.after.as_bytes());
    }

    fn print_number(number: i128) {
        let (mut digits, mut start, mut rest) = ([b'-'; 41], 41, number.unsigned_abs());
        while start == digits.len() || rest > 0 {
            start -= 1;
            (digits[start], rest) = (b'0' + (rest % 10) as u8, rest / 10);
        }
        print(&digits[start - usize::from(number < 0)..]);
    }

    fn print(bytes: &[u8]) {
        // SAFETY: it reads no more than the slice.
        unsafe { write(2, bytes.as_ptr(), bytes.len()) };
    }
}
