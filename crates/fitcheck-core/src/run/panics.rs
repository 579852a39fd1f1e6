//! Keeps a property's panics from being printed, and records where they happened. Other threads' panics print as
//! usual.
//!
//! The panic that ends a case is *claimed* for the report. Any other panic was *swallowed*: something inside the
//! case, such as an executor, caught it. Swallowed panics are kept, and are printed later.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{self, PanicHookInfo};
use std::sync::Once;

use super::label;

const MOST_SWALLOWED: usize = 8;

#[derive(Default)]
pub struct Panic {
    pub place: Option<String>,
    /// The name that `fail` gave to the panic.
    pub name: Option<String>,
    /// The panic's message, if it was muted. It is `None` if the panic was printed.
    muted: Option<String>,
}

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
    /// The tokio task that runs the property itself, if there is one. A panic in any other task is in a spawned
    /// task.
    static OWN_TASK: Cell<Option<Task>> = const { Cell::new(None) };
    /// The name and place for the next panic. See [`name_next`].
    static NEXT: Cell<Option<Panic>> = const { Cell::new(None) };
    /// The latest panic, until it is claimed or another follows.
    static LAST: Cell<Option<Panic>> = const { Cell::new(None) };
    /// The first swallowed panic at each place.
    static SWALLOWED: RefCell<Vec<Panic>> = const { RefCell::new(Vec::new()) };
}

#[cfg(feature = "tokio")]
use tokio::task::{Id as Task, try_id as current_task};

#[cfg(not(feature = "tokio"))]
type Task = std::convert::Infallible;

#[cfg(not(feature = "tokio"))]
fn current_task() -> Option<Task> {
    None
}

/// A guard that sets whether this thread's panics are printed. It also sets aside the panics of any outer run,
/// until it is dropped.
pub struct PanicOutput {
    was_quiet: bool,
    task: Option<Task>,
    last: Option<Panic>,
    swallowed: Vec<Panic>,
}

impl PanicOutput {
    pub fn muted() -> Self {
        Self::start(true)
    }

    pub fn printed() -> Self {
        Self::start(false)
    }

    fn start(is_quiet: bool) -> Self {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                record(info);
                if !IS_QUIET.get() {
                    earlier(info);
                }
            }));
        });
        Self {
            was_quiet: IS_QUIET.replace(is_quiet),
            task: OWN_TASK.replace(current_task()),
            last: LAST.take(),
            swallowed: SWALLOWED.take(),
        }
    }
}

impl Drop for PanicOutput {
    fn drop(&mut self) {
        // A muted panic that no case caught is ending the run. Without this line, nothing would show it.
        let is_hidden = IS_QUIET.replace(self.was_quiet) && std::thread::panicking();
        if let Some(place) = claim().place.filter(|_| is_hidden) {
            eprintln!("fitcheck: a panic at {place} ended the run");
        }
        OWN_TASK.set(self.task);
        LAST.set(self.last.take());
        SWALLOWED.set(std::mem::take(&mut self.swallowed));
    }
}

/// Notes a panic. The panic hook calls this.
fn record(info: &PanicHookInfo) {
    // `try_with` is needed because a thread that is ending may have lost its thread-locals.
    let Panic { place, name, .. } = NEXT.try_with(Cell::take).ok().flatten().unwrap_or_default();
    let place = place.or_else(|| info.location().map(ToString::to_string));
    let muted = IS_QUIET.get().then(|| message(info.payload()));
    if muted.is_some() && current_task().is_some_and(|task| Some(task) != OWN_TASK.get()) {
        label(format_args!("a spawned task panicked at {}", place.as_deref().unwrap_or_default()));
    }
    let _ = LAST.try_with(|last| swallow(last.replace(Some(Panic { place, name, muted }))));
}

fn swallow(panic: Option<Panic>) {
    let Some(panic) = panic.filter(|panic| panic.muted.is_some()) else { return };
    let _ = SWALLOWED.try_with(|all| {
        let mut all = all.borrow_mut();
        if all.len() < MOST_SWALLOWED && all.iter().all(|other| other.place != panic.place) {
            all.push(panic);
        }
    });
}

/// Takes this thread's latest panic. The caller has caught that panic, and will report it.
pub fn claim() -> Panic {
    LAST.take().unwrap_or_default()
}

/// Takes the muted panics that nothing has claimed, as text to print.
pub fn take_swallowed() -> String {
    swallow(LAST.take());
    let describe = |Panic { place, muted, .. }| {
        format!("a panic was caught at {}:\n{}\n", place.unwrap_or_default(), muted.unwrap_or_default())
    };
    SWALLOWED.take().into_iter().map(describe).collect()
}

/// Runs `action` while another panic is unwinding. If `action` panics too, that second panic is swallowed, and the
/// first can still be claimed.
pub fn aside(action: impl FnOnce()) {
    let first = LAST.take();
    let _ = panic::catch_unwind(panic::AssertUnwindSafe(action));
    swallow(LAST.replace(first));
}

/// Gives this thread's next panic a name, and optionally a place to report instead of its own.
pub fn name_next(name: String, place: Option<String>) {
    NEXT.set(Some(Panic { place, name: Some(name), muted: None }));
}

pub fn message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<&str>().copied().or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("(a value that is not text)").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn catch_at(place: usize) {
        name_next(String::new(), Some(format!("place {place}")));
        assert!(panic::catch_unwind(|| panic!("oops")).is_err());
    }

    #[test]
    fn muted_panics_are_kept_once_for_each_of_the_first_places() {
        let _quiet = PanicOutput::muted();
        for place in [0, 0, 1, 0, 2] {
            catch_at(place);
        }
        let told =
            |places| (0..places).map(|at| format!("a panic was caught at place {at}:\noops\n")).collect::<String>();
        assert_eq!(take_swallowed(), told(3));
        for place in 0..20 {
            catch_at(place);
        }
        assert_eq!(take_swallowed(), told(8));
    }

    #[test]
    fn a_printed_panic_is_not_kept() {
        let _loud = PanicOutput::printed();
        catch_at(0);
        assert_eq!(take_swallowed(), "");
    }
}
