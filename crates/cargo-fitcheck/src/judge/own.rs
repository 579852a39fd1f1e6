//! Judges a mutant that needs a build of its own. It cannot be traced, so it meets every test.

use std::time::Instant;

use anyhow::Result;

use super::order::History;
use super::trial::Trial;
use super::{Judge, Judgement, Verdict};
use crate::build::{OwnBuilder, Program, Rebuilt};
use crate::harness::{Arming, Worker};
use crate::mutate::MutantIndex;
use crate::workspace::Replacements;

impl Judge<'_> {
    pub fn with_own_build(
        &self,
        worker: &mut Worker,
        builder: &mut OwnBuilder,
        mutant: MutantIndex,
    ) -> Result<Judgement> {
        let started = Instant::now();
        let file = &self.sources[self.catalog[mutant].file];
        let text = self.catalog[mutant].mutated_file(file.code.text());
        let edit: Replacements = [(file.path.as_path(), text.as_str())].into();
        let in_tree = Some(&edit).filter(|_| !self.readers(mutant).is_empty());
        let verdict = match builder.build(&edit)? {
            Rebuilt::Invalid(message) => Verdict::Invalid(message),
            Rebuilt::Programs(programs) => match self.meet_rebuilt(worker, &programs, in_tree)? {
                Some(verdict) => verdict,
                None => match builder.doctests()? {
                    Ok(doctests) => self.meet_rebuilt(worker, &doctests, in_tree)?.unwrap_or(Verdict::Survived),
                    Err(_) => Verdict::Killed(None),
                },
            },
        };
        let judgement = Judgement { duration: started.elapsed(), own_build: true, ..verdict.into() };
        (self.observer)(mutant, &judgement);
        Ok(judgement)
    }

    fn meet_rebuilt(
        &self,
        worker: &mut Worker,
        rebuilt: &[Program],
        edit: Option<&Replacements>,
    ) -> Result<Option<Verdict>> {
        let mut programs = self.suite.programs.clone();
        let mut unmatched: Vec<&Program> = rebuilt.iter().collect();
        let mut tests = Vec::new();
        for (index, program) in programs.iter_mut().enumerate() {
            if let Some(at) = unmatched.iter().position(|other| other.is_same(program)) {
                program.invocation = unmatched.remove(at).invocation.clone();
                tests.extend(self.suite.each_test().filter(|(_, test)| test.program == index).map(|(test, _)| test));
            }
        }
        let trial = Trial { judge: self, programs: &programs, arming: Arming::Off, edit };
        trial.meet(worker, History::default().queue(self.suite, tests))
    }
}
