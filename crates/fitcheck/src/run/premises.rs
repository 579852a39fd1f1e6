//! Notices a check that a whole run never reached, and so passed for nothing.
//!
//! Unlike a label, a premise is silent once it has held, and costs no allocation for each case.

use std::cell::RefCell;
use std::panic::Location;

pub struct Premise {
    /// A child process's has none.
    key: Option<(&'static Location<'static>, String)>,
    pub warning: String,
    pub has_held: bool,
}

thread_local!(static PREMISES: RefCell<Vec<Premise>> = const { RefCell::new(Vec::new()) });

/// A passing run prints the warning, unless some case holds the premise of this place and name.
pub fn premise(place: &'static Location<'static>, name: &str, holds: bool, warning: impl FnOnce() -> String) {
    let is_it = |it: &Premise| it.key.as_ref().is_some_and(|key| key.0 == place && key.1 == name);
    update(is_it, holds, || Premise { key: Some((place, name.to_owned())), warning: warning(), has_held: holds });
}

/// Adds what a child process saw.
pub fn merge(warning: &str, has_held: bool) {
    update(|it| it.warning == warning, has_held, || Premise { key: None, warning: warning.to_owned(), has_held });
}

fn update(is_it: impl Fn(&Premise) -> bool, holds: bool, new: impl FnOnce() -> Premise) {
    PREMISES.with_borrow_mut(|all| match all.iter_mut().find(|it| is_it(it)) {
        Some(known) => known.has_held |= holds,
        None => all.push(new()),
    });
}

pub fn take() -> Vec<Premise> {
    PREMISES.take()
}

pub fn put_back(premises: Vec<Premise>) {
    PREMISES.set(premises);
}

pub fn take_warnings() -> Vec<String> {
    take().into_iter().filter(|it| !it.has_held).map(|it| it.warning).collect()
}
