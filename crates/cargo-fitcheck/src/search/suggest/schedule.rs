//! Shares the time among the laws: a little for each, then a hunt for bugs, more for the laws that hold, and the rest for
//! the chosen laws.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::Result;
use fitcheck_sandbox::cancel::is_cancelled;

use super::choose::{Candidate, ChosenLaw, choose};
use super::file::CASES_IN_FILE;
use super::law::Rank;
use super::recipe::InputRange;
use super::runner::{LawRunner, Testing, WELL_TESTED_CASES};
use super::trial::{LawStatus, LawTrial};
use crate::pool::in_parallel;
use crate::text::count;

/// Every law gets this many cases first, on the original code alone.
const SCREENING_CASES: usize = 120;
/// A law that needs longer for those cases is dropped. It would hold up the search, and later each run of the tests.
const SCREENING_TIME: Duration = Duration::from_millis(600);
const ROUND_CASES: usize = 250;
/// A chosen law gets this many cases even if the time is up.
const LEAST_CASES: usize = 24 * CASES_IN_FILE;
/// A chosen law gets this many cases if there is time.
const ENOUGH_CASES: usize = 80 * CASES_IN_FILE;
/// A chosen law that adds at most this many kills may have been chosen only for a lucky case.
const FEW_KILLS: usize = 4;
/// The share of the time after which the hunt for bugs ends, and the most cases that a law gets in it.
const HUNT_SHARE: f64 = 0.25;
const HUNTED_CASES: usize = 40_000;
/// The share of the time after which the laws that hold have been compared, and some are chosen.
const SURVEY_SHARE: f64 = 0.6;
/// A law that says little is filler unless it adds this many kills.
const KILLS_OF_A_WEAK_LAW: usize = 2;

/// The positions of the laws that hold, and that are not implied by another law that holds.
pub fn useful(trials: &[LawTrial]) -> BTreeSet<usize> {
    let holding: HashSet<(&String, InputRange)> =
        trials.iter().filter(|trial| trial.holds()).map(|trial| (&trial.law.name, trial.range)).collect();
    // The stronger law must hold on a range that is at least as wide.
    let is_implied = |trial: &LawTrial| {
        let holds = |name| holding.contains(&(name, trial.range)) || holding.contains(&(name, InputRange::Full));
        trial.law.implied_by.iter().any(holds)
    };
    (0..trials.len()).filter(|&position| trials[position].holds() && !is_implied(&trials[position])).collect()
}

/// Tests the laws for about `time`, and chooses among them.
pub fn run(runners: &mut [LawRunner], trials: &mut [LawTrial], time: Duration) -> Result<Vec<ChosenLaw>> {
    let started = Instant::now();
    let mut schedule = Schedule { runners, trials };
    schedule.screen()?;
    schedule.hunt(started + time.mul_f64(HUNT_SHARE))?;
    schedule.survey(started + time.mul_f64(SURVEY_SHARE))?;
    let chosen = schedule.confirm(started + time)?;
    schedule.choose_fewer(&chosen)
}

struct Schedule<'s, 'runner, 'law> {
    runners: &'s mut [LawRunner<'runner>],
    trials: &'s mut [LawTrial<'law>],
}

impl Schedule<'_, '_, '_> {
    /// Does `work` for the law at each of the positions, on whichever runner is free.
    fn for_each_law(
        &mut self,
        positions: &BTreeSet<usize>,
        work: impl Fn(&mut LawRunner, &mut LawTrial) + Sync,
    ) -> Result<()> {
        let selected = self.trials.iter_mut().enumerate().filter(|(position, _)| positions.contains(position));
        in_parallel(self.runners, selected, |runner, (_, trial)| {
            runner.caller.share_core();
            work(runner, trial);
            Ok(())
        })?;
        Ok(())
    }

    /// Gives each law a few cases, which weeds out most of the false laws and the slow ones.
    fn screen(&mut self) -> Result<()> {
        self.for_each_law(&(0..self.trials.len()).collect(), |runner, trial| {
            let needs_cases = |trial: &LawTrial| trial.status == LawStatus::Holds && trial.cases < SCREENING_CASES;
            // A law that narrows to the plain range starts again.
            while needs_cases(trial) && !is_cancelled() {
                let deadline = Instant::now() + SCREENING_TIME;
                let range = trial.range;
                runner.run_cases(trial, SCREENING_CASES, Testing::OriginalOnly, &|| Instant::now() < deadline);
                if needs_cases(trial) && trial.range == range {
                    log::debug!(
                        "The law `{}` is too slow: it ran only {} cases in {SCREENING_TIME:?}.",
                        trial.law.name,
                        trial.cases
                    );
                    trial.narrow_or(LawStatus::Slow);
                }
            }
        })
    }

    /// Seeks inputs that break the promised laws, whether or not those laws could kill a mutant.
    fn hunt(&mut self, deadline: Instant) -> Result<()> {
        let has_time = || Instant::now() < deadline && !is_cancelled();
        loop {
            let is_open = |trial: &LawTrial| {
                trial.law.is_promised
                    && trial.status == LawStatus::Holds
                    && trial.counterexample.is_none()
                    && trial.hunted_cases < HUNTED_CASES
            };
            let open: BTreeSet<usize> =
                (0..self.trials.len()).filter(|&position| is_open(&self.trials[position])).collect();
            if open.is_empty() || !has_time() {
                return Ok(());
            }
            self.for_each_law(&open, |runner, trial| {
                // These cases meet no mutant, so they do not count as comparing the law with others.
                let (cases, range) = (trial.cases, trial.range);
                runner.run_cases(trial, 4 * ROUND_CASES, Testing::OriginalOnly, &has_time);
                trial.hunted_cases += 4 * ROUND_CASES;
                trial.cases = if trial.range == range { cases } else { trial.cases };
            })?;
        }
    }

    /// Runs the useful laws under the mutants, until each is well tested or the deadline has passed.
    fn survey(&mut self, deadline: Instant) -> Result<()> {
        // However late it is, the cases that each law has kept from the screening run under the mutants.
        self.round(&useful(self.trials), 0, Testing::MutantsToo, None)?;
        // Guesses are numerous, so they get only two rounds until the other laws are well tested.
        for cases_for_a_guess in [2 * ROUND_CASES, WELL_TESTED_CASES] {
            loop {
                let mut open = useful(self.trials);
                open.retain(|&position| {
                    let trial = &self.trials[position];
                    trial.cases < if trial.law.rank == Rank::Guess { cases_for_a_guess } else { WELL_TESTED_CASES }
                });
                if open.is_empty() || is_cancelled() {
                    break;
                }
                if Instant::now() >= deadline {
                    log::debug!(
                        "The time for comparing the laws ran out, with {} not yet well tested.",
                        count(open.len(), "law")
                    );
                    return Ok(());
                }
                self.round(&open, ROUND_CASES, Testing::MutantsToo, Some(deadline))?;
            }
        }
        Ok(())
    }

    /// Chooses laws and tests them further, until all the chosen laws have had enough cases.
    ///
    /// The choice is made again after each round, because a chosen law may fail, or may gain kills.
    fn confirm(&mut self, deadline: Instant) -> Result<Vec<ChosenLaw>> {
        loop {
            let chosen = choose_among(self.trials, useful(self.trials));
            let has_time = Instant::now() < deadline;
            let wanted_cases = if has_time { ENOUGH_CASES } else { LEAST_CASES };
            let positions = chosen.iter().map(|law| law.position);
            let open: BTreeSet<usize> =
                positions.filter(|&position| self.trials[position].cases < wanted_cases).collect();
            if open.is_empty() || is_cancelled() {
                if !has_time {
                    log::debug!(
                        "The time for testing the laws ran out, so a chosen law may have had only {LEAST_CASES} cases."
                    );
                }
                return Ok(chosen);
            }
            if has_time {
                self.round(&open, 2 * ROUND_CASES, Testing::MutantsToo, Some(deadline))?;
            } else {
                self.round(&open, 2 * ROUND_CASES, Testing::OriginalOnly, None)?;
            }
        }
    }

    /// Runs up to `cases` more cases of the law at each of the positions.
    fn round(
        &mut self,
        positions: &BTreeSet<usize>,
        cases: usize,
        testing: Testing,
        deadline: Option<Instant>,
    ) -> Result<()> {
        // The kills of a law that has failed since the last round no longer count.
        let killed: HashSet<&usize> =
            useful(self.trials).into_iter().flat_map(|position| self.trials[position].kills.keys()).collect();
        for (position, target) in self.runners[0].context.targets.iter().enumerate() {
            target.is_killed.store(killed.contains(&position), Relaxed);
        }
        let has_time = || deadline.is_none_or(|deadline| Instant::now() < deadline);
        self.for_each_law(positions, |runner, trial| runner.run_cases(trial, cases, testing, &has_time))
    }

    /// Lets the chosen laws try each other's lucky cases, and then chooses among them again.
    ///
    /// A law is often chosen for one input on which another chosen law would have killed the mutant too.
    fn choose_fewer(&mut self, chosen: &[ChosenLaw]) -> Result<Vec<ChosenLaw>> {
        let mut lucky_cases = Vec::new();
        for law in chosen.iter().filter(|law| law.new_kills.len() <= FEW_KILLS) {
            let trial = &self.trials[law.position];
            lucky_cases.extend(law.new_kills.iter().map(|&target| (target, trial.law, trial.kills[&target].clone())));
        }
        let positions: BTreeSet<usize> = chosen.iter().map(|law| law.position).collect();
        self.for_each_law(&positions, |runner, trial| {
            for (target, lender, case) in &lucky_cases {
                runner.try_borrowed_case(trial, *target, lender, case);
            }
        })?;
        Ok(choose_among(self.trials, positions))
    }
}

/// Chooses among the laws at these positions. The partner of a chosen law is added, even if it adds no kill.
fn choose_among(trials: &[LawTrial], positions: BTreeSet<usize>) -> Vec<ChosenLaw> {
    let candidate = |&position: &usize| {
        let trial = &trials[position];
        Candidate { position, rank: trial.law.rank, kills: trial.kills.keys().copied().collect() }
    };
    // A machine has no examples, so its kills cannot be promised.
    let properties = positions.iter().filter(|&&position| trials[position].law.machine.is_none());
    let mut chosen = choose(&properties.map(candidate).collect::<Vec<_>>());
    chosen.retain(|ChosenLaw { position, new_kills }| {
        let law = trials[*position].law;
        law.rank < Rank::Guess || law.is_promised || new_kills.len() >= KILLS_OF_A_WEAK_LAW
    });
    let partners: Vec<&String> = chosen.iter().filter_map(|law| trials[law.position].law.partner.as_ref()).collect();
    for position in positions {
        if partners.contains(&&trials[position].law.name) && chosen.iter().all(|law| law.position != position) {
            chosen.push(ChosenLaw { position, new_kills: BTreeSet::new() });
        }
    }
    chosen
}
