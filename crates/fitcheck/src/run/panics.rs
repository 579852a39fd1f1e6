//! Catches a property's panics without printing them. Other threads' panics print as before.

use std::any::Any;
use std::cell::Cell;
use std::panic;
use std::sync::Once;

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
    static NEXT_NAME: Cell<Option<String>> = const { Cell::new(None) };
    static LAST_NAME: Cell<Option<String>> = const { Cell::new(None) };
    static LAST_PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Sets whether this thread's panics are printed, until it is dropped.
pub struct Quiet {
    was_quiet: bool,
}

impl Quiet {
    pub fn set(is_quiet: bool) -> Self {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                // A thread that is ending has lost its locals.
                let _ = LAST_PLACE.try_with(|place| place.set(info.location().map(ToString::to_string)));
                let _ = NEXT_NAME.try_with(|next| LAST_NAME.try_with(|last| last.set(next.take())));
                if !IS_QUIET.get() {
                    earlier(info);
                }
            }));
        });
        Self { was_quiet: IS_QUIET.replace(is_quiet) }
    }
}

impl Drop for Quiet {
    fn drop(&mut self) {
        // No case caught this one, so it must not go unseen.
        if IS_QUIET.replace(self.was_quiet)
            && std::thread::panicking()
            && let Some(place) = take_place()
        {
            eprintln!("fitcheck: a panic at {place} ended the run");
        }
    }
}

/// Where this thread last panicked.
pub fn take_place() -> Option<String> {
    LAST_PLACE.take()
}

pub fn name_next(name: String) {
    NEXT_NAME.set(Some(name));
}

/// The name that this thread's last panic was given.
pub fn take_name() -> Option<String> {
    LAST_NAME.take()
}

pub fn message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<&str>().copied().or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("(a value that is not text)").to_owned()
}
