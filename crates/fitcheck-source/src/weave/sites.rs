//! Numbers the sites. This is the only module that knows their layout.
//!
//! With `M` mutants in the catalog, the numbers are:
//!
//! | Numbers | Use |
//! |---|---|
//! | `0..M` | One for each mutant's switch. Mutants that share a switch use the first one's site |
//! | `M..2M` | A second site for each mutant, to watch its values or to record that it was reached |
//! | `2M` | The use of shared state |
//! | from `2M + 1` | One for each block |
//!
//! The numbers come from the catalog and not from the plan. So a repair in one file leaves the other files as they were.

use crate::mutate::{BlockIndex, Catalog, MutantIndex};

/// A place in the woven program that calls the probe when it is armed.
///
/// The probe then records that the site was reached. At a switch, it also chooses the mutant to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Default)]
pub struct Site(pub usize);

/// The choice that runs a copy without any edit. See [`super::Trigger::control`].
pub const CONTROL_CHOICE: u32 = u32::MAX;

/// The site of the switch whose first mutant is `first`.
pub fn switch_site(first: MutantIndex) -> Site {
    Site(first.0)
}

/// The site at which a mutant's values are watched, or at which a copy of a whole function records reaching the edit.
pub fn second_site(catalog: &Catalog, mutant: MutantIndex) -> Site {
    Site(catalog.mutants.len() + mutant.0)
}

/// The site that all code reaches which uses shared state.
pub fn state_site(catalog: &Catalog) -> Site {
    Site(2 * catalog.mutants.len())
}

/// The site at the start of a block.
pub fn block_site(catalog: &Catalog, block: BlockIndex) -> Site {
    Site(state_site(catalog).0 + 1 + block.0)
}

pub fn site_count(catalog: &Catalog) -> usize {
    block_site(catalog, BlockIndex(catalog.blocks.len())).0
}

/// The number with which a switch chooses this mutant. It is never 0, which chooses the original.
pub fn choice_of(mutant: MutantIndex) -> u32 {
    mutant.0 as u32 + 1
}
