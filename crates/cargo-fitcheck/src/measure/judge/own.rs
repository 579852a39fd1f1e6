//! Judges a mutant by a build of its own. One that cannot be switched cannot be traced either, so it meets every test.

use std::time::Instant;

use anyhow::Result;
use fitcheck_sandbox::{Precedent, Rights};
use fitcheck_source::mutate::MutantIndex;

use super::limits::Stage;
use super::order::History;
use super::trial::Trial;
use super::{Judge, Judgement, Judgements, Verdict};
use crate::build::{Binaries, OwnBuilder, Program, ProgramKind, Rebuilt};
use crate::measure::harness::{Run, Selection, TestResult, Worker, listed_tests};
use crate::measure::trace::{Part, Test, TestIndex};
use crate::project::Replacements;

/// Why a mutant gets a build of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OwnBuildKind {
    Unswitchable,
    /// It runs in a proc macro or a build script, so its build is confined.
    RunsAtBuildTime,
    /// Its switched run left a doubt. Its build is not optimised beyond the user's profile.
    Doubted,
}

impl Judge<'_> {
    /// One at a time: cargo locks its build folder, and keeps the cores busy by itself. `open` gives a
    /// builder for one kind, or the reason why there can be none.
    pub fn own_builds<'b>(
        &self,
        workers: &mut [Worker],
        mutants: &[MutantIndex],
        open: impl Fn(OwnBuildKind) -> Result<Result<OwnBuilder<'b>, String>>,
    ) -> Result<Judgements> {
        let mut judgements = Judgements::new();
        for kind in [OwnBuildKind::Unswitchable, OwnBuildKind::Doubted, OwnBuildKind::RunsAtBuildTime] {
            let mut group: Vec<MutantIndex> = mutants.iter().copied().filter(|&it| self.kind_of(it) == kind).collect();
            if group.is_empty() {
                continue;
            }
            group.sort();
            judgements.extend(match open(kind)? {
                Ok(mut builder) => self.until_believed(workers, group, |workers, pending, may_stop| {
                    let judge = |&mutant: &MutantIndex| {
                        let judgement = self.with_own_build(&mut workers[0], &mut builder, mutant)?;
                        (self.observer)(mutant, &judgement, mutants.len());
                        Ok((mutant, judgement))
                    };
                    pending.iter().take_while(|_| !may_stop()).map(judge).collect()
                })?,
                Err(reason) => {
                    group.into_iter().map(|mutant| (mutant, Verdict::Skipped(reason.clone()).into())).collect()
                }
            });
        }
        Ok(judgements)
    }

    fn kind_of(&self, mutant: MutantIndex) -> OwnBuildKind {
        if self.doubts.lock().for_plain_edit.contains_key(&mutant) {
            OwnBuildKind::Doubted
        } else if self.sources[self.catalog[mutant].file].runs_at_build_time {
            OwnBuildKind::RunsAtBuildTime
        } else {
            OwnBuildKind::Unswitchable
        }
    }

    /// The tests that a mutant with its own build must meet.
    fn tests_for(&self, mutant: MutantIndex) -> Vec<TestIndex> {
        let doubted = self.doubts.lock().for_plain_edit.get(&mutant).cloned();
        doubted.unwrap_or_else(|| self.suite.each_test().map(|(index, _)| index).collect())
    }

    fn with_own_build(&self, worker: &mut Worker, builder: &mut OwnBuilder, mutant: MutantIndex) -> Result<Judgement> {
        let started = Instant::now();
        let file = &self.sources[self.catalog[mutant].file];
        let text = self.catalog[mutant].mutated_file(file.code.text());
        let edit: Replacements = [(file.path.as_path(), text.as_str())].into();
        let in_tree = Some(&edit).filter(|_| !self.readers(mutant).is_empty());
        // The body of a `macro_rules!` is compiled only where it is used, so an error there may be the edit's own.
        let is_compiled_here = !self.catalog[self.catalog[mutant].scope].in_macro_rules;
        let home = file.home.as_ref().map(|(home, _)| &self.sources.crates[*home]);
        let judgement = match builder.build(&edit, home.filter(|home| is_compiled_here && !home.is_binary))? {
            Rebuilt::StopsUsers(message) => Verdict::StopsTestsBuilding(message).into(),
            Rebuilt::Invalid(message) => Verdict::Invalid(message).into(),
            Rebuilt::Programs(programs, binaries) => {
                let mut detections = self.meet_rebuilt(worker, mutant, &programs, &binaries, in_tree)?;
                if detections.is_empty() && file.runs_at_build_time && self.fails_a_new_test(worker, &programs)? {
                    detections.push(Verdict::Killed(None));
                }
                let is_doctest = |&test: &TestIndex| self.suite.programs[self.suite[test].program].is_doctest();
                let is_doubted = self.kind_of(mutant) == OwnBuildKind::Doubted;
                if self.wants_more(&detections) && (!is_doubted || self.tests_for(mutant).iter().any(is_doctest)) {
                    match builder.doctests()? {
                        Ok(doctests) => {
                            detections.extend(self.meet_rebuilt(worker, mutant, &doctests, &binaries, in_tree)?)
                        }
                        Err(broken) => {
                            let is_it = |test: &Test| test.part.name(&self.suite.programs[test.program]) == broken.name;
                            detections.push(Verdict::Killed(self.suite.tests.iter().position(is_it).map(TestIndex)));
                        }
                    }
                }
                Judgement::of(detections, Verdict::Survived)
            }
        };
        self.build.binaries.show()?;
        if file.runs_at_build_time {
            // The mutant may have written to the tree during its build.
            self.tree.create()?;
        }
        let is_doubted = self.kind_of(mutant) == OwnBuildKind::Doubted;
        let trigger = self.build.woven.triggers.get(&mutant).filter(|_| is_doubted);
        let reached_by = trigger.map(|&trigger| self.seen_to_reach(trigger)).unwrap_or_default();
        let is_uncovered = is_doubted && reached_by.is_empty() && judgement.verdict == Verdict::Survived;
        let verdict = if is_uncovered { Verdict::Uncovered } else { judgement.verdict };
        Ok(Judgement { verdict, reached_by, duration: started.elapsed(), own_build: true, ..judgement })
    }

    /// A mutated macro may generate tests that the trace has not seen.
    fn fails_a_new_test(&self, worker: &mut Worker, rebuilt: &[Program]) -> Result<bool> {
        let (_, limits) = self.allowance.for_tests(self.suite.tests.iter().map(|test| &test.trace), Stage::Final);
        let rights = Rights { precedent: Some(Precedent::default()), ..Rights::default() };
        let harness = worker.harness();
        let mut run = |program: &Program, selection: Selection| {
            worker.run(&Run { limits, rights: rights.clone(), ..Run::new(program, selection) })
        };
        for (index, traced) in self.suite.programs.iter().enumerate().filter(|(_, it)| it.kind == ProgramKind::Libtest)
        {
            let Some(rebuilt) = rebuilt.iter().find(|program| program.is_same(traced)) else { continue };
            let program = &Program::rebuilt(traced, rebuilt);
            let parts: Vec<&Part> =
                self.suite.tests.iter().filter(|it| it.program == index).map(|it| &it.part).collect();
            let is_new = |name: &String| {
                // Where the program ran whole, so did its new tests.
                parts.iter().all(|part| matches!(part, Part::Named(old) if old != name))
                    && !self.suite.left_out.contains(&Part::Named(name.clone()).test_name(program))
                    && harness.selects(program, name)
            };
            for name in listed_tests(&run(program, Selection::List)?.outcome.stdout).into_iter().filter(is_new) {
                if run(program, Selection::Named(&[&name]))?.ending != TestResult::Passed {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn meet_rebuilt(
        &self,
        worker: &mut Worker,
        mutant: MutantIndex,
        rebuilt: &[Program],
        binaries: &Binaries,
        edit: Option<&Replacements>,
    ) -> Result<Vec<Verdict>> {
        let mut programs = self.suite.programs.clone();
        let mut unmatched: Vec<&Program> = rebuilt.iter().collect();
        let (wanted, mut tests) = (self.tests_for(mutant), Vec::new());
        for (index, program) in programs.iter_mut().enumerate() {
            if let Some(at) = unmatched.iter().position(|other| other.is_same(program)) {
                *program = Program::rebuilt(program, unmatched.remove(at));
                tests.extend(wanted.iter().filter(|&&test| self.suite[test].program == index));
            }
        }
        let is_slower = self.was_traced_optimised && self.kind_of(mutant) == OwnBuildKind::Doubted;
        let trial = Trial {
            mutant: Some(mutant),
            programs: &programs,
            own_binaries: Some(binaries),
            allowance: if is_slower { self.allowance.unoptimised() } else { self.allowance },
            edit,
            ..Trial::unmutated(self)
        };
        Ok(trial.meet_all(worker, tests, &History::default(), None)?.detections)
    }
}
