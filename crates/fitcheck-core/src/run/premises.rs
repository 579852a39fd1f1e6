//! Warns about a check that no case of a run reached, and that therefore passed without testing anything.
//!
//! A *premise* is the condition under which a check applies, such as "the decoder accepted the input". Unlike a
//! label, a premise prints nothing once it has held, and does not allocate for each case.

use std::cell::RefCell;
use std::panic::Location;

pub struct Premise {
    /// The place and name that identify the premise. A premise from a child process has none, and is identified by
    /// its warning.
    key: Option<(&'static Location<'static>, String)>,
    pub warning: String,
    pub has_held: bool,
}

thread_local!(static PREMISES: RefCell<Vec<Premise>> = const { RefCell::new(Vec::new()) });

/// Notes whether a premise holds in the current case. If it holds in no case, the passing run prints the warning.
pub fn premise(place: &'static Location<'static>, name: &str, holds: bool, warning: impl FnOnce() -> String) {
    let is_same = |known: &Premise| known.key.as_ref().is_some_and(|key| key.0 == place && key.1 == name);
    update(is_same, holds, || Premise { key: Some((place, name.to_owned())), warning: warning(), has_held: holds });
}

/// Notes a premise that a child process reported.
pub fn merge(warning: &str, has_held: bool) {
    update(|known| known.warning == warning, has_held, || Premise { key: None, warning: warning.to_owned(), has_held });
}

fn update(is_same: impl Fn(&Premise) -> bool, holds: bool, new: impl FnOnce() -> Premise) {
    PREMISES.with_borrow_mut(|all| match all.iter_mut().find(|known| is_same(known)) {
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
    take().into_iter().filter(|premise| !premise.has_held).map(|premise| premise.warning).collect()
}
