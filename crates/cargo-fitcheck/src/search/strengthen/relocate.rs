//! Proposes to move witnesses into a file in `tests/`, if that is where the package keeps its tests.

use std::collections::{BTreeMap, HashMap};

use fitcheck_judge::{Home, HomeModule, Placement};
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::sources::{FileId, TargetKind};
use fitcheck_source::syntax::Code;

use super::Strengthener;
use super::verify::Proposal;
use crate::build::ProgramKind;
use crate::search::explain::{Explanation, Explanations, Witness};

impl Strengthener<'_> {
    /// The proposals by their program. They are for the witnesses that would otherwise need a new module of tests.
    pub(super) fn relocations(&self, explanations: &Explanations) -> BTreeMap<usize, Vec<Proposal>> {
        let mut by_test: BTreeMap<(FileId, &str), (&Witness, Vec<MutantIndex>)> = BTreeMap::new();
        for (&mutant, explanation) in explanations {
            if let Explanation::Witness(witness) = explanation
                && matches!(witness.placement, Placement::Home(Home { module: HomeModule::New { .. }, .. }))
                && let Some(test) = &witness.outside_test
            {
                by_test.entry((self.catalog[mutant].file, test)).or_insert((witness, Vec::new())).1.push(mutant);
            }
        }
        let mut programs = HashMap::new();
        let mut proposals: BTreeMap<usize, Vec<Proposal>> = BTreeMap::new();
        for ((tested, test), (witness, mutants)) in by_test {
            let Some((program, file)) = *programs.entry(tested).or_insert_with(|| self.program_for(tested)) else {
                continue;
            };
            let Some((home, _)) = self.sources[tested].home else { continue };
            let test = with_short_names(test, &self.sources.crates[home].name, &self.sources[file].code);
            let home = Home { file: self.sources[file].path.to_string(), module: HomeModule::File, test };
            proposals.entry(program).or_default().push(Proposal::moved(self.sources, file, witness, &mutants, home));
        }
        proposals
    }

    /// The program in `tests/` that has the most tests of a file, with its first file. `None` if most of the package's tests
    /// are unit tests.
    fn program_for(&self, tested: FileId) -> Option<(usize, FileId)> {
        let package = &self.sources.crates[self.sources[tested].home.as_ref()?.0].package;
        let outline = &self.catalog.outline;
        // For each program: its tests that enter the file, and all its tests.
        let mut counts: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
        for test in &self.suite.tests {
            let program = &self.suite.programs[test.program];
            if program.package == *package && program.kind == ProgramKind::Libtest {
                let mut entered = test.trace.probe.entries.iter().filter_map(|&site| self.plan.sites.body_at(site));
                let count = counts.entry(test.program).or_default();
                *count = (count.0 + usize::from(entered.any(|body| outline[body].file == tested)), count.1 + 1);
            }
        }
        let is_integration = |(program, _): &(usize, (usize, usize))| {
            let root = &self.suite.programs[*program].file;
            self.sources.targets.iter().any(|target| target.root == *root && target.kind == TargetKind::Tests)
        };
        let (integration, unit): (Vec<_>, Vec<_>) = counts.into_iter().partition(is_integration);
        let total = |programs: &[(usize, (usize, usize))]| programs.iter().map(|(_, (_, all))| all).sum::<usize>();
        let &(program, _) = integration.iter().filter(|_| total(&integration) > total(&unit)).max_by_key(|it| it.1)?;
        let file = self.sources.find(&self.suite.programs[program].file)?;
        Some((program, file)).filter(|_| !self.sources[file].is_private)
    }
}

/// The test, with `name::Item` shortened to `Item` for each item that the file imports from the crate of this name.
fn with_short_names(test: &str, crate_name: &str, file: &Code) -> String {
    let mut test = test.to_owned();
    let top_level =
        std::iter::successors(Some(0), |&at| Some(file.skip(at))).take_while(|&at| at < file.tokens().len());
    for at in top_level.filter(|&at| file.word(at) == "use" && file.word(at + 1) == crate_name) {
        let end = file.statement_end(at);
        // Only `use name::Item;` and `use name::{A, B};` are understood.
        let names = (at + 4..end).filter(|&at| matches!(file.word(at + 1), "," | "}" | ";"));
        for item in names
            .filter(|&name| name == at + 4 || matches!(file.word_before(name, 1), "{" | ","))
            .map(|at| file.word(at))
        {
            for after in ["::", "(", " {", ">"] {
                test = test.replace(&format!("{crate_name}::{item}{after}"), &format!("{item}{after}"));
            }
        }
    }
    test
}

#[test]
fn only_imported_names_are_shortened() {
    let file = Code::new("use it::{A, b}; use it::c::D; use other::E;".to_owned()).unwrap();
    let test = "it::A::new(); it::b(); it::c::D::new(); it::E::new(); it::AB::new()";
    assert_eq!(with_short_names(test, "it", &file), "A::new(); b(); it::c::D::new(); it::E::new(); it::AB::new()");
}
