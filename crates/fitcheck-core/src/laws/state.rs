//! Laws of operations that change state. Each takes a function `observe`, which must return everything about the
//! state that matters.

use std::fmt::Debug;

use super::same;
use crate::run::Teardown;

/// Asserts that applying `change` a second time makes no further difference.
///
/// `observe` must return everything about the state that matters.
#[track_caller]
pub fn idempotent_change<S, V: PartialEq + Debug>(state: S, change: impl Fn(&mut S), observe: impl Fn(&S) -> V) {
    let mut state = Teardown::of(state);
    change(state.get());
    let once = observe(state.get());
    change(state.get());
    same("idempotent change", ("after once", &once), ("after twice", &observe(state.get())));
}

/// Asserts that `undo` restores the state that there was before `change`.
///
/// `observe` must return everything about the state that matters.
#[track_caller]
pub fn undoes<S, V: PartialEq + Debug>(
    state: S,
    change: impl FnOnce(&mut S),
    undo: impl FnOnce(&mut S),
    observe: impl Fn(&S) -> V,
) {
    let mut state = Teardown::of(state);
    let before = observe(state.get());
    change(state.get());
    undo(state.get());
    same("inverse change", ("before", &before), ("after undoing", &observe(state.get())));
}
