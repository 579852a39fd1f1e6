//! The library's laws, and the properties that `cargo fitcheck suggest` is trying with them.
//!
//! The four modules below are the library's own files, which the library lists in `LAW_FILES`. So a law that holds here
//! is the very law that gets printed. The command writes those files next to this file. In fitcheck's workspace, they
//! are read from the library's folder. They may import only `std`, each other, and what the module `shims` provides.

#[cfg_attr(feature = "in-workspace", path = "../../fitcheck-core/src/laws/algebra.rs")]
#[cfg_attr(not(feature = "in-workspace"), path = "algebra.rs")]
mod algebra;
#[cfg_attr(feature = "in-workspace", path = "../../fitcheck-core/src/alike.rs")]
#[cfg_attr(not(feature = "in-workspace"), path = "alike.rs")]
mod alike;
#[cfg_attr(feature = "in-workspace", path = "../../fitcheck-core/src/laws/contracts.rs")]
#[cfg_attr(not(feature = "in-workspace"), path = "contracts.rs")]
mod contracts;
#[cfg_attr(feature = "in-workspace", path = "../../fitcheck-core/src/laws/sides.rs")]
#[cfg_attr(not(feature = "in-workspace"), path = "sides.rs")]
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

/// A function that decodes a property's arguments and runs the property. It gives `None` if an argument cannot be made.
type Law = fn(&mut Input) -> Option<()>;

static LAWS: Mutex<BTreeMap<usize, Law>> = Mutex::new(BTreeMap::new());
/// Whether the latest property ran to its last line.
static HAS_ENDED: AtomicBool = AtomicBool::new(false);
/// Whether a premise was false in the latest property.
static IS_UNMET: AtomicBool = AtomicBool::new(false);

pub fn register(id: usize, law: Law) {
    LAWS.lock().unwrap().insert(id, law);
}

/// Records that a property has not returned early. Each property calls this last.
pub fn end() {
    HAS_ENDED.store(true, Relaxed);
}

/// Runs a property, and returns whether its premises were met. A property that fails panics.
pub(crate) fn check(id: usize, input: &mut Input) -> Option<bool> {
    let law = *LAWS.lock().unwrap().get(&id)?;
    HAS_ENDED.store(false, Relaxed);
    IS_UNMET.store(false, Relaxed);
    law(input)?;
    Some(HAS_ENDED.load(Relaxed) && !IS_UNMET.load(Relaxed))
}

/// Stand-ins for what the laws import from the rest of the library: `crate::fail` and `crate::run::premise`.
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
