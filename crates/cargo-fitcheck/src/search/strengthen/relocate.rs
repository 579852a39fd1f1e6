//! Proposes to move witnesses into a file in `tests/`, if that is where the package keeps its tests.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fitcheck_judge::{Home, HomeModule, Placement};
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::sources::{FileId, TargetKind};
use fitcheck_source::syntax::Code;
use regex::{Captures, Regex};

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

/// The test, with short names for the types of the crate of this name, and for the functions that the file imports from
/// it. The test itself imports the types that the file does not.
fn with_short_names(test: &str, crate_name: &str, file: &Code) -> String {
    let imports: Vec<usize> =
        file.outermost(file.whole()).filter(|&at| file.word(at) == "use" && file.word(at + 1) == crate_name).collect();
    let is_imported = |name: &str, is_in_root: bool| {
        let mentions =
            |&at: &usize| (at..file.statement_end(at)).any(|at| file.word(at) == name && file.word(at + 1) != "as");
        imports.iter().any(mentions) || is_in_root && imports.iter().any(|&at| file.word(at + 4) == "*")
    };
    let path = Regex::new(&format!(r"(use )?\b{crate_name}((?:::[a-z_0-9]+)*)::([A-Z]\w*|\w+\()"))
        .expect("a crate's name is a word");
    let mut missing = BTreeSet::new();
    let short = path.replace_all(test, |found: &Captures| {
        let (modules, last) = (&found[2], &found[3]);
        let is_imported = is_imported(last.trim_end_matches('('), modules.is_empty());
        if found.get(1).is_some() || !is_imported && last.ends_with('(') {
            return found[0].to_owned();
        }
        missing.extend((!is_imported).then(|| format!("    use {crate_name}{modules}::{last};\n")));
        last.to_owned()
    });
    short.replacen("() {\n", &format!("() {{\n{}", String::from_iter(missing)), 1)
}

#[test]
fn types_get_short_names_and_are_imported_unless_the_file_does_that() {
    let file = Code::new("use it::{A, b}; use other::E;".to_owned()).unwrap();
    let test = "fn t() {\n    it::A::new(); it::b(); it::c(); it::d::E::F(it::d::E::G)";
    let expected = "fn t() {\n    use it::d::E;\n    A::new(); b(); it::c(); E::F(E::G)";
    assert_eq!(with_short_names(test, "it", &file), expected);
}
