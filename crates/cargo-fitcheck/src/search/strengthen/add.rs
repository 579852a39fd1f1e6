//! Looks for values that a test already has at hand, and that differ under a mutant.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::test_code::PointKind;

use super::copies::Copies;
use super::verify::Proposal;
use super::{Open, ProgramSearch};
use crate::measure::harness::{Arming, Worker};
use crate::pool::in_parallel;

/// The most copies that run under one mutant.
const MOST_COPIES: usize = 10;

/// An assertion for one view of one copy: the position of the copy, the number of the view, and the code.
type Addition = (usize, usize, String);

impl ProgramSearch<'_> {
    /// Proposes a few assertions that together kill all the mutants that any can kill. Those mutants are no longer `open`.
    pub(super) fn add_assertions(
        &self,
        copies: &Copies,
        workers: &mut [Worker],
        open: &mut Open,
    ) -> Result<Vec<Proposal>> {
        let found = in_parallel(workers, open.iter(), |worker, (&mutant, &trigger)| {
            let reaching =
                copies.all.iter().enumerate().filter(|(_, (_, seen))| seen.reached.contains(trigger.reach.0));
            for (position, (copy, original)) in reaching.take(MOST_COPIES).take_while(|_| !self.is_out_of_time()) {
                let mutated = copy.run(&copies.program, Arming::Mutant(trigger)).run(worker)?;
                let views = copy.views().filter(|(_, view)| copy.point(view).kind.leaves_room());
                // A run that stops early lacks all its later views, although no view of those is the cause.
                let differing = views.filter(|(number, _)| {
                    mutated.sights.contains_key(number) && original.differs_from(&mutated, *number)
                });
                let additions: Vec<(Addition, MutantIndex, String)> = differing
                    .filter_map(|(number, _)| {
                        let assertion = self.assertion(copy, number, &[], (original, Some(&mutated)))?;
                        let effect = assertion.effect(number, original, &mutated, self.strengthener.secrets);
                        Some(((position, number, assertion.code), mutant, effect))
                    })
                    .collect();
                if !additions.is_empty() {
                    return Ok(additions);
                }
            }
            Ok(Vec::new())
        })?;
        let mut kills: BTreeMap<Addition, Vec<(MutantIndex, String)>> = BTreeMap::new();
        for (addition, mutant, effect) in found.into_iter().flatten() {
            kills.entry(addition).or_default().push((mutant, effect));
        }

        let mut proposals = Vec::new();
        let mut replaced = BTreeSet::new();
        loop {
            let worth = |((_, _, code), mutants): &(&Addition, &Vec<(MutantIndex, String)>)| {
                (mutants.iter().filter(|(mutant, _)| open.contains_key(mutant)).count(), std::cmp::Reverse(code.len()))
            };
            let Some(best) = kills.iter().max_by_key(worth).filter(|best| worth(best).0 > 0) else { break };
            let addition = best.0.clone();
            let mutants = kills.remove(&addition).unwrap_or_default();
            let (position, number, code) = addition;
            let copy = &copies.all[position].0;
            let point = copy.point(copy.view(number));
            // Two edits cannot both replace one statement.
            if matches!(point.kind, PointKind::Variable(_)) || replaced.insert((position, point.statement)) {
                open.retain(|open, _| mutants.iter().all(|(mutant, _)| mutant != open));
                proposals.push(Proposal::added(
                    self.strengthener,
                    &copy.test,
                    copy.test.function.edit_at(point, &code),
                    &code,
                    mutants,
                ));
            }
        }
        Ok(proposals)
    }
}
