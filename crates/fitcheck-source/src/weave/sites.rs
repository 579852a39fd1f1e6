//! Numbers the sites and the regions. This is the only module that knows their layout.
//!
//! The first sites are *entries*, one for each body of the outline. Then comes the site for the use of shared state. The
//! rest belong to blocks, and to mutants, which have two each.
//!
//! A thing keeps the number that it had in the last run, and a new thing takes the lowest free number. So an edit leaves
//! the woven text of other functions as it was, and the compiler need not compile them again. The numbers come from the
//! catalog and not from the plan, so the same holds for a repair.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::mutate::{BlockIndex, Catalog, MutantIndex, RegionIndex, ScopeIndex};
use crate::outline::BodyIndex;
use crate::sources::Sources;

/// A place in the woven program that calls the probe when it is armed.
///
/// The probe then records that the site was reached. At a switch, it also chooses the mutant to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Default, Serialize, Deserialize)]
pub struct Site(pub usize);

/// The choice that runs a copy without any edit. See [`super::Trigger::control`].
pub const CONTROL_CHOICE: u32 = u32::MAX;
/// Beyond the entries that it needs, a first run leaves room for half as many again, and for this many more.
const SPARE_ENTRIES: usize = 16;

/// The numbers that a run has given out, by keys that a later run can compute too.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Numbers {
    entries: HashMap<Digest, usize>,
    /// The other sites are counted from here, so they all change if the entries outgrow this.
    entry_room: usize,
    others: HashMap<Digest, usize>,
    regions: HashMap<Digest, usize>,
}

/// The numbers for one catalog.
#[derive(Default)]
pub struct Sites {
    numbers: Numbers,
    /// The number of each body.
    entries: Vec<usize>,
    /// The body of each number.
    bodies: HashMap<usize, BodyIndex>,
    /// The two numbers of each mutant, and then the number of each block.
    others: Vec<usize>,
    mutant_count: usize,
    regions: Vec<usize>,
}

impl Sites {
    pub fn new(sources: &Sources, catalog: &Catalog, earlier: &Numbers) -> Self {
        let in_scope = |scope: ScopeIndex| Digest::of((&sources[catalog[scope].file].path, &catalog[scope].name));
        let bodies = catalog.outline.bodies.iter().map(|body| Digest::of((&sources[body.file].path, body.key)));
        let mutants = catalog.mutants.iter().flat_map(|mutant| [Digest::of(&mutant.id); 2]);
        let blocks = catalog.blocks.iter().map(|block| in_scope(block.scope));

        let mut numbers = earlier.clone();
        let entries = renumber(&mut numbers.entries, bodies);
        let others = renumber(&mut numbers.others, mutants.chain(blocks));
        let regions = renumber(&mut numbers.regions, catalog.regions.iter().map(|region| in_scope(region.scope)));
        if entries.iter().any(|&entry| entry >= numbers.entry_room) {
            numbers.entry_room = entries.len() * 3 / 2 + SPARE_ENTRIES;
        }
        let bodies = entries.iter().enumerate().map(|(body, &entry)| (entry, BodyIndex(body))).collect();
        Self { numbers, entries, bodies, others, mutant_count: catalog.mutants.len(), regions }
    }

    pub fn numbers(&self) -> &Numbers {
        &self.numbers
    }

    /// The site at the start of a body.
    pub fn entry(&self, body: BodyIndex) -> Site {
        Site(self.entries[body.0])
    }

    /// The body that starts at a site, if that site is an entry.
    pub fn body_at(&self, Site(site): Site) -> Option<BodyIndex> {
        self.bodies.get(&site).copied()
    }

    /// All entries are below this number, and all other sites are not.
    pub fn entry_room(&self) -> usize {
        self.numbers.entry_room
    }

    /// The site that all code reaches which uses shared state.
    pub fn state(&self) -> Site {
        Site(self.entry_room())
    }

    /// The site of the switch whose first mutant is `first`.
    pub fn switch(&self, first: MutantIndex) -> Site {
        self.other(2 * first.0)
    }

    /// The site at which a mutant's values are watched, or at which a copy of a whole function records reaching the edit.
    pub fn second(&self, mutant: MutantIndex) -> Site {
        self.other(2 * mutant.0 + 1)
    }

    /// The site at the start of a block.
    pub fn block(&self, block: BlockIndex) -> Site {
        self.other(2 * self.mutant_count + block.0)
    }

    fn other(&self, position: usize) -> Site {
        Site(self.state().0 + 1 + self.others[position])
    }

    pub fn count(&self) -> usize {
        self.state().0 + 1 + self.others.iter().max().map_or(0, |last| last + 1)
    }

    /// The number with which a switch chooses this mutant. It is never 0, which chooses the original.
    pub fn choice(&self, mutant: MutantIndex) -> u32 {
        self.others[2 * mutant.0] as u32 + 1
    }

    /// The number in a region's marker.
    pub fn region(&self, region: RegionIndex) -> usize {
        self.regions[region.0]
    }
}

/// Gives a number to each of the `keys`, and returns the numbers in the same order. Equal keys are told apart by their order.
/// Afterwards, `numbers` holds these keys and no others.
fn renumber(numbers: &mut HashMap<Digest, usize>, keys: impl Iterator<Item = Digest>) -> Vec<usize> {
    let mut repeats: HashMap<Digest, u64> = HashMap::new();
    let distinct =
        |key: Digest| Digest(key.0.wrapping_add(*repeats.entry(key).and_modify(|count| *count += 1).or_default()));
    let keys: Vec<Digest> = keys.map(distinct).collect();
    let taken: HashSet<usize> = keys.iter().filter_map(|key| numbers.get(key).copied()).collect();
    let mut free = (0..).filter(|number| !taken.contains(number));
    let given: Vec<usize> = keys.iter().filter_map(|key| numbers.get(key).copied().or_else(|| free.next())).collect();
    *numbers = keys.into_iter().zip(given.iter().copied()).collect();
    given
}
