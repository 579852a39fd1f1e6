//! The Rust text that calls the probe.

use super::Site;
use crate::mutate::{BlockIndex, Catalog, MutantIndex, RegionIndex, Scope, Step};

pub const PROBE_CRATE: &str = "__fitcheck";
/// With a region's index after it, the name that shows up in rustc's dependency file.
pub const MARKER_PREFIX: &str = "FITCHECK_REGION_";

const STEP_NUMBERS: usize = 1 << 12;
/// Chooses the copy that has no edit. See [`super::Trigger::control`].
pub const CONTROL_CHOICE: u32 = u32::MAX;

/// The path to the probe. A leading `::` fails on edition 2015, and a bare name without the prelude.
#[derive(Clone, Copy)]
pub struct Probe(&'static str);

impl Probe {
    pub const OUTSIDE_MACROS: Self = Self("crate::__fitcheck");

    pub const INSIDE_MACROS: Self = Self("$crate::__fitcheck");

    pub fn seen_from(scope: &Scope) -> Self {
        if scope.in_macro_rules { Self::INSIDE_MACROS } else { Self::OUTSIDE_MACROS }
    }

    /// An expression: the choice of mutant at `site`, or 0.
    pub fn choice(self, Site(site): Site) -> String {
        format!("(if unsafe{{{0}::ARMED[{site}]}}{{{0}::visit({site})}}else{{0}})", self.0)
    }

    /// A statement that only records reaching `site`.
    pub fn mark(self, Site(site): Site) -> String {
        format!("if unsafe{{{0}::ARMED[{site}]}}{{{0}::visit({site});}}", self.0)
    }

    /// Ends a `match` on a value, which it hands on after the probe has seen it.
    pub fn watch(self, Site(site): Site) -> String {
        format!("{{__value=>{{if unsafe{{{0}::ARMED[{site}]}}{{{0}::watch({site},&__value)}}__value}}}}", self.0)
    }

    /// `number` need only differ from those of most other steps.
    pub fn step(self, step: Step, number: usize) -> String {
        format!("{}::step({});", self.0, number % STEP_NUMBERS * Step::KINDS + step as usize)
    }

    pub fn marker(self, RegionIndex(region): RegionIndex) -> String {
        format!("let _={}::compiled!(\"{MARKER_PREFIX}{region}\");", self.0)
    }

    /// An item that calls the functions before `main`, if the board asks for that.
    pub fn evaluation(self, functions: &[String]) -> String {
        format!("{}::evaluate!{{{}}}", self.0, functions.join(" "))
    }

    /// Turns a reference into one to an array of one.
    pub fn place(self, reference: &str) -> String {
        format!("{}::place({reference})", self.0)
    }
}

// Sites are numbered by mutants, so that a change to one file's plan leaves other files as they were.
// Each mutant has its own number for a switch, and a second site. Then come the state's and the blocks'.

pub fn second_site(catalog: &Catalog, mutant: MutantIndex) -> Site {
    Site(catalog.mutants.len() + mutant.0)
}

pub fn state_site(catalog: &Catalog) -> Site {
    Site(2 * catalog.mutants.len())
}

pub fn block_site(catalog: &Catalog, block: BlockIndex) -> Site {
    Site(state_site(catalog).0 + 1 + block.0)
}

/// Never 0, which stands for the original.
pub fn choice_of(mutant: MutantIndex) -> u32 {
    mutant.0 as u32 + 1
}

/// Appended to a crate's root. It is public for the sake of exported macros.
pub fn extern_crate(may_export: bool) -> String {
    format!("\n#[doc(hidden)] {}extern crate {PROBE_CRATE};\n", if may_export { "pub " } else { "" })
}
