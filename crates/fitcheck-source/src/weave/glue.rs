//! The pieces of Rust text with which woven code calls the probe. The probe itself is in `fitcheck-runtime`.

use super::Site;
use crate::mutate::{Scope, Step};
use crate::sources::Root;

/// The name under which woven code knows the probe.
pub const PROBE_CRATE: &str = "__fitcheck";
/// The start of a marker's name. The rest is the number of its region. A marker reads the environment variable of that
/// name at compile time, so the name shows up in rustc's dependency file if the region is compiled.
pub const MARKER_PREFIX: &str = "FITCHECK_REGION_";

/// How many different numbers the steps of one kind can have.
const STEP_NUMBERS: usize = 1 << 12;

/// The path by which woven code names the probe.
///
/// The path starts at `crate`, because a leading `::` fails on edition 2015, and a bare name fails without the prelude.
#[derive(Clone, Copy)]
pub struct Probe(&'static str);

impl Probe {
    pub const OUTSIDE_MACROS: Self = Self("crate::__fitcheck");

    pub const INSIDE_MACROS: Self = Self("$crate::__fitcheck");

    pub fn seen_from(scope: &Scope) -> Self {
        if scope.in_macro_rules { Self::INSIDE_MACROS } else { Self::OUTSIDE_MACROS }
    }

    /// An expression that gives the choice of mutant at `site`, or 0 for the original.
    pub fn choice(self, Site(site): Site) -> String {
        format!("(if unsafe{{{0}::ARMED[{site}]}}{{{0}::visit({site})}}else{{0}})", self.0)
    }

    /// A statement that only records that `site` was reached.
    pub fn mark(self, Site(site): Site) -> String {
        format!("if unsafe{{{0}::ARMED[{site}]}}{{{0}::visit({site});}}", self.0)
    }

    /// The braces and the one arm of a `match` on a value. The arm shows the value to the probe, and then returns it.
    pub fn watch(self, Site(site): Site) -> String {
        format!("{{__value=>{{if unsafe{{{0}::ARMED[{site}]}}{{{0}::watch({site},&__value)}}__value}}}}", self.0)
    }

    /// A statement that counts one step, by which a hang is noticed. `number` need only differ from the numbers of most
    /// other steps.
    pub fn step(self, step: Step, number: usize) -> String {
        format!("{}::step({});", self.0, number % STEP_NUMBERS * Step::KINDS + step as usize)
    }

    /// A statement that does nothing at run time, but tells whether a region was compiled. See [`MARKER_PREFIX`].
    pub fn marker(self, region: usize) -> String {
        format!("let _={}::compiled!(\"{MARKER_PREFIX}{region}\");", self.0)
    }

    /// An item that makes the `calls` before `main`, if the command asks for that through the shared memory. Each call
    /// stands for a constant. `is_always_evaluated` says whether rustc would evaluate the constants even if unused.
    pub fn evaluation(self, is_always_evaluated: bool, calls: &[String]) -> String {
        format!("{}::evaluate!{{{is_always_evaluated},{}}}", self.0, calls.join(","))
    }

    /// The end of a function's body, which calls the closure `compute` once and gives that value from then on. With
    /// `is_place`, the result is a reference to an array of that one value.
    pub fn kept_value(self, compute: &str, is_place: bool) -> String {
        let method = if is_place { "place" } else { "copy" };
        format!("static __SLOT:{0}::Slot={0}::Slot::new();unsafe{{__SLOT.{method}({compute})}}", self.0)
    }

    /// The start of a call that borrows its argument for ever.
    pub fn start_of_keep(self) -> String {
        format!("{}::keep(", self.0)
    }

    /// An expression that turns a reference to a value into a reference to an array of that one value.
    pub fn place(self, reference: &str) -> String {
        format!("{}::place({reference})", self.0)
    }
}

/// The declaration of the probe, which is appended to a crate's root file.
///
/// It is public so that exported macros can use it from other crates. A proc-macro crate may export only its macros.
pub fn extern_crate(root: Root) -> String {
    format!("\n#[doc(hidden)] {}extern crate {PROBE_CRATE};\n", if root.proc_macro { "" } else { "pub " })
}
