//! The library's laws, and the properties that are being tried with them.

#[path = "algebra.rs"]
mod algebra;
#[path = "alike.rs"]
mod alike;
#[path = "contracts.rs"]
mod contracts;
#[path = "sides.rs"]
mod sides;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::Input;
use alike::alike;
use sides::{holds, same};

pub use algebra::*;
pub use contracts::*;

/// `None` if an argument could not be made.
type Law = fn(&mut Input) -> Option<()>;

static LAWS: Mutex<BTreeMap<usize, Law>> = Mutex::new(BTreeMap::new());
static HAS_ENDED: AtomicBool = AtomicBool::new(false);
static IS_UNMET: AtomicBool = AtomicBool::new(false);

pub fn register(id: usize, law: Law) {
    LAWS.lock().unwrap().insert(id, law);
}

/// The last thing that a property calls, unless it returns early.
pub fn end() {
    HAS_ENDED.store(true, Relaxed);
}

/// Says whether the property's premises were met.
pub(crate) fn check(id: usize, input: &mut Input) -> Option<bool> {
    let law = *LAWS.lock().unwrap().get(&id)?;
    [&HAS_ENDED, &IS_UNMET].iter().for_each(|flag| flag.store(false, Relaxed));
    law(input).map(|()| HAS_ENDED.load(Relaxed) && !IS_UNMET.load(Relaxed))
}

/// What the laws need of the rest of the library.
pub(crate) mod shims {
    use super::*;

    #[track_caller]
    pub fn fail(name: String, details: String) -> ! {
        panic!("{name}\n{details}")
    }

    pub fn premise(_: &std::panic::Location, _: &str, holds: bool, _: impl FnOnce() -> String) {
        IS_UNMET.fetch_or(!holds, Relaxed);
    }
}
