//! Prints which case was running when the process aborts, or when a case takes too long.
//!
//! Copying each case's choices for that purpose would slow every run. So the alarm holds only a pointer to them,
//! which a signal handler and a watchdog thread read.

#![allow(unsafe_code, reason = "a signal handler and a watchdog read the choices of a case that has not returned")]

use std::cell::Cell;
use std::io::Write;
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use super::driven::Recorder;
use super::token;

/// The alarm's state between cases.
const IDLE: u64 = 0;
/// The alarm's state while another thread reads the case's choices. The case must not end until that is done.
const BEING_READ: u64 = u64::MAX;

/// The text that an alarm prints before and after a case's choices.
#[cfg_attr(not(unix), allow(dead_code, reason = "only Unix tells of an abort"))]
pub struct AlarmMessages {
    /// The text before the choices, if the case's own thread aborted.
    pub on_abort: String,
    /// The text before the choices, if another thread aborted.
    pub on_other_abort: String,
    /// The whole text, if the thread aborted between two runs of the property, as when a generator overflows the stack.
    pub on_idle_abort: String,
    /// The text before the choices, if the case is slow.
    pub on_delay: String,
    /// Whether a slow case ends the process.
    pub ends_delay: bool,
    pub after: String,
}

pub struct Alarm {
    messages: AlarmMessages,
    recorder: Option<Recorder>,
    /// The number of the case that is being tested, or [`IDLE`], or [`BEING_READ`].
    state: AtomicU64,
    /// How many cases have started.
    cases: AtomicU64,
    choices: AtomicPtr<i128>,
    length: AtomicUsize,
    is_over: AtomicBool,
}

thread_local!(static ARMED: Cell<*const Alarm> = const { Cell::new(ptr::null()) });

/// Every armed alarm, for an abort on a thread that has no alarm of its own. An alarm that finds no free slot is
/// not reported in that event.
static LISTED: [AtomicPtr<Alarm>; 256] = [const { AtomicPtr::new(null_mut()) }; 256];

/// A guard that disarms the thread and stops the watchdog, however the run ends.
struct Disarm<'a> {
    alarm: &'a Alarm,
    /// The thread's previous alarm, if this run is nested in another.
    outer: *const Alarm,
    slot: Option<&'static AtomicPtr<Alarm>>,
    watchdog: Option<thread::Thread>,
}

impl Drop for Disarm<'_> {
    fn drop(&mut self) {
        ARMED.set(self.outer);
        // If the slot is empty, the abort handler has taken the alarm and is reading it. The handler then ends the
        // process, so this loop waits for that.
        let listed = ptr::from_ref(self.alarm).cast_mut();
        while self.slot.is_some_and(|slot| slot.compare_exchange(listed, null_mut(), AcqRel, Relaxed).is_err()) {
            thread::yield_now();
        }
        self.alarm.is_over.store(true, Release);
        if let Some(watchdog) = &self.watchdog {
            watchdog.unpark();
        }
    }
}

/// A guard that marks the alarm as idle, however the case ends.
struct Testing<'a> {
    alarm: &'a Alarm,
    case: u64,
}

impl Drop for Testing<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        while self.alarm.state.compare_exchange(self.case, IDLE, AcqRel, Relaxed).is_err() {
            thread::yield_now();
        }
    }
}

impl Alarm {
    /// Calls `run` with an alarm that is armed on this thread. A case is reported as slow once it has run for
    /// `patience`.
    pub fn armed<T>(
        messages: AlarmMessages,
        recorder: Option<Recorder>,
        patience: Duration,
        run: impl FnOnce(&Self) -> T,
    ) -> T {
        #[cfg(unix)]
        abort::install_handler();
        let alarm = Self {
            messages,
            recorder,
            state: AtomicU64::new(IDLE),
            cases: AtomicU64::new(0),
            choices: AtomicPtr::new(null_mut()),
            length: AtomicUsize::new(0),
            is_over: AtomicBool::new(false),
        };
        thread::scope(|scope| {
            let watchdog = thread::Builder::new().spawn_scoped(scope, || alarm.watch(patience)).ok();
            let listed = ptr::from_ref(&alarm).cast_mut();
            let _disarm = Disarm {
                alarm: &alarm,
                outer: ARMED.replace(&alarm),
                slot: LISTED.iter().find(|slot| slot.compare_exchange(null_mut(), listed, AcqRel, Relaxed).is_ok()),
                watchdog: watchdog.map(|handle| handle.thread().clone()),
            };
            run(&alarm)
        })
    }

    /// Runs `test` as the case that has these choices.
    #[inline(always)]
    pub fn during<T>(&self, choices: &[i128], test: impl FnOnce() -> T) -> T {
        if let Some(recorder) = &self.recorder {
            recorder.record(choices);
        }
        let case = self.cases.load(Relaxed) + 1;
        self.cases.store(case, Relaxed);
        self.choices.store(choices.as_ptr().cast_mut(), Relaxed);
        self.length.store(choices.len(), Relaxed);
        self.state.store(case, Release);
        let _testing = Testing { alarm: self, case };
        test()
    }

    /// # Safety
    ///
    /// A call of [`Self::during`] must be under way, and must not end while the result is used.
    unsafe fn choices(&self) -> &[i128] {
        // SAFETY: the call of `during` borrows the slice from which the pointer and the length came.
        unsafe { std::slice::from_raw_parts(self.choices.load(Relaxed), self.length.load(Relaxed)) }
    }

    /// The watchdog's loop. It reports a case, once, when that case has been running for `patience`.
    fn watch(&self, patience: Duration) {
        let mut watched = IDLE;
        let mut since = Instant::now();
        let mut reported = IDLE;
        while !self.is_over.load(Acquire) {
            thread::park_timeout(patience / 8);
            let case = self.state.load(Acquire);
            if case != watched {
                watched = case;
                since = Instant::now();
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
                    .write_all([&*self.messages.on_delay, &choices, &self.messages.after].concat().as_bytes());
                if self.messages.ends_delay {
                    std::process::exit(1);
                }
            }
        }
    }
}

/// The handler for `SIGABRT`. It also covers stack overflows, which Rust ends with an abort.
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
        // SAFETY: the handler has the right type. If another handler was installed before, that one is put back.
        INSTALLED.call_once(|| unsafe {
            let earlier = signal(SIGABRT, on_abort as extern "C" fn(c_int) as usize);
            if earlier != DEFAULT_ACTION {
                signal(SIGABRT, earlier);
            }
        });
    }

    /// The signal handler. It must not allocate or take a lock, and it has very little stack.
    extern "C" fn on_abort(_: c_int) {
        // SAFETY: `ARMED` is null or points to an alarm further up this thread's stack. If that alarm is not idle,
        // this thread is inside `during`, and will never leave it.
        unsafe {
            match ARMED.get().as_ref() {
                Some(alarm) if alarm.state.load(Acquire) == IDLE => print(alarm.messages.on_idle_abort.as_bytes()),
                Some(alarm) => print_case(&alarm.messages.on_abort, alarm.choices(), alarm),
                None => print_other_threads(),
            }
            signal(SIGABRT, DEFAULT_ACTION);
            raise(SIGABRT);
        }
    }

    /// Prints every case that is running. Any of them may have started the thread that aborted.
    fn print_other_threads() {
        for slot in &LISTED {
            // SAFETY: an alarm is not dropped until it has removed itself from its slot. After this swap it never
            // can.
            let Some(alarm) = (unsafe { slot.swap(null_mut(), AcqRel).as_ref() }) else { continue };
            let hold = |case| (case != IDLE && case != BEING_READ).then_some(BEING_READ);
            if alarm.state.fetch_update(AcqRel, Relaxed, hold).is_ok() {
                // SAFETY: the case cannot end until its number is back in `state`, and nothing puts it back.
                print_case(&alarm.messages.on_other_abort, unsafe { alarm.choices() }, alarm);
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
        print(alarm.messages.after.as_bytes());
    }

    fn print_number(number: i128) {
        // The buffer is filled from its end. The byte before the first digit stays a minus sign.
        let mut digits = [b'-'; 41];
        let mut start = digits.len();
        let mut rest = number.unsigned_abs();
        while start == digits.len() || rest > 0 {
            start -= 1;
            digits[start] = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
        print(&digits[start - usize::from(number < 0)..]);
    }

    fn print(bytes: &[u8]) {
        // SAFETY: `write` reads only the bytes of the slice.
        unsafe { write(2, bytes.as_ptr(), bytes.len()) };
    }
}
