//! The Rust text that calls the probe.

use super::Site;
use crate::mutate::{MutantIndex, RegionIndex, Scope};

pub const PROBE_CRATE: &str = "__fitcheck";
/// With a region's index after it, the name that shows up in rustc's dependency file.
pub const MARKER_PREFIX: &str = "FITCHECK_REGION_";

/// The path to the probe. A leading `::` fails on edition 2015, and a bare name without the prelude.
#[derive(Clone, Copy)]
pub struct Probe(&'static str);

impl Probe {
    pub const OUTSIDE_MACROS: Self = Self("crate::__fitcheck");

    pub fn seen_from(scope: &Scope) -> Self {
        if scope.in_macro_rules { Self("$crate::__fitcheck") } else { Self::OUTSIDE_MACROS }
    }

    /// An expression: the choice of mutant at `site`, or 0.
    pub fn choice(self, Site(site): Site) -> String {
        format!("(if unsafe{{{0}::ARMED[{site}]}}{{{0}::visit({site})}}else{{0}})", self.0)
    }

    pub fn step(self) -> String {
        format!("{}::step();", self.0)
    }

    pub fn marker(self, RegionIndex(region): RegionIndex) -> String {
        format!("let _={}::compiled!(\"{MARKER_PREFIX}{region}\");", self.0)
    }

    /// Turns a reference into one to an array of one.
    pub fn place(self, reference: &str) -> String {
        format!("{}::place({reference})", self.0)
    }
}

/// Never 0, which stands for the original.
pub fn choice_of(mutant: MutantIndex) -> u32 {
    mutant.0 as u32 + 1
}

/// Appended to a crate's root. It is public for the sake of exported macros.
pub fn extern_crate(may_export: bool) -> String {
    format!("\n#[doc(hidden)] {}extern crate {PROBE_CRATE};\n", if may_export { "pub " } else { "" })
}
