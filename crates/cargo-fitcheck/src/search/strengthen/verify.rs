//! Checks each proposal in the very form in which the user would get it.
//!
//! A proposal must compile with no complaint from the project's lints, pass with many seeds, and fail on its mutants.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use fitcheck_judge::{Home, Placement, TestEdit, TestIndex, TestResult};
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::sources::{FileId, Sources};
use fitcheck_source::syntax::{Span, Splice, free_name};
use fitcheck_source::test_code::{Label, Point, defines_function, labelled, with_function_renamed};
use fitcheck_source::weave::InjectedItem;

use super::Strengthener;
use super::anchor::anchored;
use super::choose::ChosenTest;
use super::compile::{MOST_ROUNDS, TestCompiler};
use super::properties::Property;
use super::runs::CopyRun;
use crate::build::Program;
use crate::measure::harness::{Arming, Worker};
use crate::measure::trace::Trace;
use crate::pool::in_parallel;
use crate::search::explain::{Explanation, Explanations, Witness, side_by_side};

/// A changed test runs with this many seeds. A test that is not quick runs with the second number.
const SEEDS: u64 = 12;
const SEEDS_OF_SLOW_TEST: u64 = 4;
const QUICK_TEST: Duration = Duration::from_millis(20);

pub struct Proposal {
    /// The name of the test function that the user would have.
    name: String,
    /// The mutants that the proposal seems to kill, each with a sentence on the difference.
    kills: Vec<(MutantIndex, String)>,
    file: FileId,
    /// The offset at which the test is compiled for its check.
    at: usize,
    /// The path of that place's module, as the test program prints it, with a `::` at its end.
    module: String,
    /// The test's source, with a label on the new code.
    source: String,
    change: Change,
}

enum Change {
    /// An edit in or after one of the user's tests. `code` is what the user is shown.
    Edit { test: TestIndex, edit: TestEdit, code: String, origin: Origin },
    /// Another place for a witness that is known already.
    Move(Home),
}

/// Where the code of an edit comes from.
enum Origin {
    /// The test has the asserted value at hand, has a similar assertion, or is a property that gets an example.
    Test,
    /// The code is a varied copy of the test.
    Copy,
    /// The code is the assertion of the made-up witness of this name.
    Witness(String),
}

impl Proposal {
    /// The assertion of a made-up witness, after one of a test's points.
    pub fn joined(of: &Strengthener, test: &ChosenTest, point: &Point, code: &str, witness: &Witness) -> Self {
        let kills = witness.kills.iter().map(|&mutant| (mutant, String::new())).collect();
        let mut proposal = Self::added(of, test, test.function.edit_after(point, code), code, kills);
        if let Change::Edit { origin, .. } = &mut proposal.change {
            *origin = Origin::Witness(witness.name.clone());
        }
        proposal
    }

    /// An edit that gives a test the assertion `code`.
    pub fn added(
        of: &Strengthener,
        test: &ChosenTest,
        edit: Splice,
        code: &str,
        kills: Vec<(MutantIndex, String)>,
    ) -> Self {
        let function = &test.function;
        let source =
            function.renamed(function.name(), &Splice::replace(edit.span, labelled(Label::NewCode(0), &edit.text)));
        let change = Change::Edit {
            test: test.index,
            edit: anchored(of.sources, test.body, edit),
            code: code.to_owned(),
            origin: Origin::Test,
        };
        Self::in_test(test, function.name().to_owned(), source, change, kills)
    }

    /// A copy of a test, to stand after that test.
    pub fn copied(
        of: &Strengthener,
        test: &ChosenTest,
        name: String,
        code: String,
        kills: Vec<(MutantIndex, String)>,
    ) -> Self {
        let edit = anchored(of.sources, test.body, test.function.edit_for_copy(&code));
        let source = labelled(Label::NewCode(0), &code);
        Self::in_test(test, name, source, Change::Edit { test: test.index, edit, code, origin: Origin::Copy }, kills)
    }

    /// An `#[example]` for a property.
    pub fn example(of: &Strengthener, property: &Property, code: String, kills: Vec<(MutantIndex, String)>) -> Self {
        let Property { index, test, body, function } = property;
        let edit = anchored(of.sources, body, function.edit_for(&code));
        Self {
            name: body.name.clone(),
            kills,
            file: body.file,
            at: body.span.end,
            module: test.name.strip_suffix(&body.name).unwrap_or_default().to_owned(),
            source: function.with(&labelled(Label::NewCode(0), &code)),
            change: Change::Edit { test: *index, edit, code, origin: Origin::Test },
        }
    }

    fn in_test(
        test: &ChosenTest,
        name: String,
        source: String,
        change: Change,
        kills: Vec<(MutantIndex, String)>,
    ) -> Self {
        let module = test.name.strip_suffix(test.function.name()).unwrap_or_default().to_owned();
        Self { name, kills, file: test.body.file, at: test.body.span.end, module, source, change }
    }

    /// A witness for the end of a test program's first file.
    pub fn moved(sources: &Sources, file: FileId, witness: &Witness, mutants: &[MutantIndex], home: Home) -> Self {
        Self {
            name: witness.name.clone(),
            kills: mutants.iter().map(|&mutant| (mutant, String::new())).collect(),
            file,
            at: sources[file].code.text().len(),
            module: String::new(),
            source: labelled(Label::NewCode(0), &home.test),
            change: Change::Move(home),
        }
    }

    pub fn mutants(&self) -> impl Iterator<Item = MutantIndex> {
        self.kills.iter().map(|&(mutant, _)| mutant)
    }

    /// Gives a copy a name that no function of its file and none of the `taken` names has.
    fn take_free_name(&mut self, sources: &Sources, taken: &mut BTreeSet<(FileId, String)>) {
        let Change::Edit { edit, code, origin: Origin::Copy, .. } = &mut self.change else { return };
        let text = sources[self.file].code.text();
        let is_free = |name: &String| !defines_function(text, name) && !taken.contains(&(self.file, name.clone()));
        let name = free_name(&self.name, "_", is_free);
        for text in [&mut self.source, code, &mut edit.replacement] {
            *text = with_function_renamed(text, &self.name, &name);
        }
        taken.insert((self.file, name.clone()));
        self.name = name;
    }

    /// Several proposals may change one test, so each is checked under a name of its own.
    fn checked_name(&self, number: usize) -> String {
        format!("{}_check{number}", self.name)
    }

    fn item(&self, number: usize) -> InjectedItem {
        let text =
            labelled(Label::Test(number), &with_function_renamed(&self.source, &self.name, &self.checked_name(number)));
        InjectedItem { file: self.file, span: Span::empty(self.at), text }
    }

    /// Makes the proposal the witness of those of its mutants that have no better one, or moves their witness.
    pub fn enter_into(self, explanations: &mut Explanations) {
        let kills: Vec<MutantIndex> = self.mutants().collect();
        for (mutant, effect) in self.kills {
            let Some(explanation) = explanations.get_mut(&mutant) else { continue };
            let made_up = match explanation {
                Explanation::Witness(witness) if witness.strengthened_test.is_none() => Some(witness),
                Explanation::Unexplained(..) => None,
                _ => continue,
            };
            let (test, edit, code, origin) = match &self.change {
                Change::Edit { test, edit, code, origin } => (*test, edit, code, origin),
                Change::Move(home) => {
                    made_up.into_iter().for_each(|witness| witness.placement = Placement::Home(home.clone()));
                    continue;
                }
            };
            let (effect, uses_private) = match (origin, made_up) {
                (Origin::Witness(name), Some(witness)) if witness.name == *name => {
                    (witness.effect.clone(), witness.uses_private)
                }
                (Origin::Witness(_), _) => continue,
                _ => (format!("in {}, {effect}", self.name), false),
            };
            *explanation = Explanation::Witness(Witness {
                name: self.name.clone(),
                test: code.clone(),
                placement: Placement::Edit(edit.clone()),
                outside_test: None,
                compares_debug_text: false,
                uses_private,
                sole_assertion: None,
                strengthened_test: Some(test),
                effect,
                kills: kills.clone(),
            });
        }
    }
}

impl Strengthener<'_> {
    /// The proposals that pass the checks, each with only the mutants that it was seen to kill.
    pub(super) fn verify(
        &self,
        compiler: &mut TestCompiler,
        workers: &mut [Worker],
        mut proposals: Vec<Proposal>,
    ) -> Result<Vec<Proposal>> {
        proposals.retain(|proposal| !self.secrets.are_in(&proposal.source));
        let mut taken = BTreeSet::new();
        proposals.iter_mut().for_each(|proposal| proposal.take_free_name(self.sources, &mut taken));
        let Some(program) = build(compiler, &mut proposals)? else { return Ok(Vec::new()) };

        let items = items_of(&proposals);
        let check_all = || {
            in_parallel(workers, proposals.iter_mut().enumerate(), |worker, (number, proposal)| {
                self.keep_kills(worker, &program, number, proposal)
            })
        };
        let (complaints, checks) = side_by_side(|| compiler.complaints(items), check_all);
        checks?;
        for fault in complaints?.into_iter().filter(|fault| fault.part.is_some()) {
            log::debug!("A witness in `{}` is dropped, because a lint objects to it", proposals[fault.test].name);
            proposals[fault.test].kills.clear();
        }
        proposals.retain(|proposal| !proposal.kills.is_empty());
        Ok(proposals)
    }

    fn keep_kills(&self, worker: &mut Worker, program: &Program, number: usize, proposal: &mut Proposal) -> Result<()> {
        let no_trace = Trace::default();
        let (trace, seeds) = match proposal.change {
            // A made-up witness has been repeated many times already.
            Change::Edit { test, origin: Origin::Witness(_), .. } => (&self.suite[test].trace, 1),
            Change::Move(_) => (&no_trace, 1),
            Change::Edit { test, .. } if self.suite[test].trace.usage.wall > QUICK_TEST => {
                (&self.suite[test].trace, SEEDS_OF_SLOW_TEST)
            }
            Change::Edit { test, .. } => (&self.suite[test].trace, SEEDS),
        };
        let name = proposal.module.clone() + &proposal.checked_name(number);
        let unmutated = CopyRun { program, name: &name, trace, arming: Arming::Off, seed: 0, literals: &[] };
        for seed in 0..seeds {
            if !(CopyRun { seed, ..unmutated }).run(worker)?.passed() {
                log::debug!("A witness in `{}` is dropped, because it does not pass reliably", proposal.name);
                proposal.kills.clear();
                break;
            }
        }
        let mut kills = Vec::new();
        for (mutant, effect) in std::mem::take(&mut proposal.kills) {
            let trigger = self.build.woven.triggers[&mutant];
            let mut under = |trigger| CopyRun { arming: Arming::Mutant(trigger), ..unmutated }.run(worker);
            // The test must fail because of the edit, and not because the mutated copy stands on other lines.
            let has_failed = under(trigger)?.result == TestResult::Failed;
            if has_failed && trigger.control().map(under).transpose()?.is_none_or(|seen| seen.passed()) {
                kills.push((mutant, effect));
            }
        }
        proposal.kills = kills;
        Ok(())
    }
}

fn items_of(proposals: &[Proposal]) -> Vec<InjectedItem> {
    proposals.iter().enumerate().map(|(number, proposal)| proposal.item(number)).collect()
}

/// Builds the proposals, and drops those that do not compile.
fn build(compiler: &mut TestCompiler, proposals: &mut Vec<Proposal>) -> Result<Option<Program>> {
    for _ in 0..MOST_ROUNDS {
        if proposals.is_empty() {
            break;
        }
        let faulty: BTreeSet<usize> = match compiler.compile(items_of(proposals))? {
            Ok(program) => return Ok(Some(program)),
            Err(faults) if faults.is_empty() => break,
            Err(faults) => faults.into_iter().map(|fault| fault.test).collect(),
        };
        for number in faulty.into_iter().rev() {
            let dropped = proposals.remove(number);
            log::debug!("A witness is dropped, because it does not compile:\n{}", dropped.source);
        }
    }
    Ok(None)
}
