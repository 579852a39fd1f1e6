//! Laws of operations that change state. `observe` gives all that matters of the state.

use std::fmt::Debug;

use super::same;

/// Doing it a second time changes nothing.
#[track_caller]
pub fn idempotent_change<S, V: PartialEq + Debug>(mut state: S, change: impl Fn(&mut S), observe: impl Fn(&S) -> V) {
    change(&mut state);
    let once = observe(&state);
    change(&mut state);
    same("idempotent change", ("after once", &once), ("after twice", &observe(&state)));
}

/// `undo` takes back what `change` did.
#[track_caller]
pub fn undoes<S, V: PartialEq + Debug>(
    mut state: S,
    change: impl FnOnce(&mut S),
    undo: impl FnOnce(&mut S),
    observe: impl Fn(&S) -> V,
) {
    let before = observe(&state);
    change(&mut state);
    undo(&mut state);
    same("inverse change", ("before", &before), ("after undoing", &observe(&state)));
}
