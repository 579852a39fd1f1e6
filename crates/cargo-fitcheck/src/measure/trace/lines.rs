//! Line coverage, from the blocks that the traced tests reached.

use std::collections::BTreeMap;

use fitcheck_source::mutate::{BlockIndex, Catalog};
use fitcheck_source::sources::{FileId, Sources};
use fitcheck_source::syntax::{Kind, Lines};
use fitcheck_source::weave::Sites;
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::Suite;

/// The lines of a file that hold code. Lines are numbered from 1, and each list is in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LineCoverage {
    pub run: Vec<usize>,
    pub missed: Vec<usize>,
}

impl Suite {
    /// A line has run if any token on it has. `is_probed` says which blocks were compiled with a probe.
    pub fn line_coverage(
        &self,
        sources: &Sources,
        catalog: &Catalog,
        sites: &Sites,
        is_probed: impl Fn(BlockIndex) -> bool,
    ) -> BTreeMap<FileId, LineCoverage> {
        let mut reached = FixedBitSet::new();
        for test in &self.tests {
            reached.union_with(&test.trace.reached);
        }
        for by_step in self.build_steps.iter().flatten().flat_map(|step| &step.reached) {
            reached.union_with(by_step);
        }
        lines_in(&reached, sources, catalog, sites, is_probed)
    }
}

/// The lines that have run, and those that have not, if these sites were reached.
pub fn lines_in(
    reached: &FixedBitSet,
    sources: &Sources,
    catalog: &Catalog,
    sites: &Sites,
    is_probed: impl Fn(BlockIndex) -> bool,
) -> BTreeMap<FileId, LineCoverage> {
    // For each token, whether it has run. That is unknown for a token outside all probed blocks.
    let mut tokens: BTreeMap<FileId, Vec<Option<bool>>> = BTreeMap::new();
    for (index, block) in catalog.each_block() {
        let file = catalog[block.scope].file;
        let code = &sources[file].code;
        let has_run = is_probed(index).then(|| reached.contains(sites.block(index).0));
        tokens.entry(file).or_insert_with(|| vec![None; code.tokens().len()])[code.indexes(block.span)].fill(has_run);
    }
    let of_file = |(file, tokens): (FileId, Vec<Option<bool>>)| {
        let code = &sources[file].code;
        let numbers = Lines::new(code.text());
        let mut lines = BTreeMap::new();
        for (token, has_run) in code.tokens().iter().zip(tokens) {
            if let Some(has_run) = has_run
                && token.kind != Kind::DocComment
            {
                *lines.entry(numbers.line(token.span.start)).or_insert(false) |= has_run;
            }
        }
        let (run, missed) = lines.keys().partition(|line| lines[line]);
        (file, LineCoverage { run, missed })
    };
    tokens.into_iter().map(of_file).collect()
}
