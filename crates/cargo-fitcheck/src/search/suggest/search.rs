//! Shares the time among the laws: a little for each, then more for those that hold, and the rest for the chosen.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::choose::choose;
use super::domain::Width;
use super::file::CASES;
use super::law::Rank;
use super::trial::{Bench, SURVEY_CASES, Standing, Trial};
use crate::pool::each_on_a_thread;
use crate::search::calling::Caller;

const SCREENING_CASES: usize = 120;
/// A law that takes longer over those would hold up the search, and later each run of the tests.
const SCREENING_TIME: Duration = Duration::from_millis(600);
const ROUND_CASES: usize = 250;
/// A chosen law gets so many even when the time is up, and the second number if there is time.
const LEAST_CASES: usize = 24 * CASES;
const ENOUGH_CASES: usize = 80 * CASES;
const FEW_KILLS: usize = 4;
/// The share of the time that passes before any law is chosen.
const SURVEY_SHARE: f64 = 0.45;

/// Each item is worked on by whichever bench is free.
pub fn share<T: Send, W: Send + AsMut<Caller>>(
    workers: &mut [W],
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(&mut W, T) + Sync,
) {
    let queue = Mutex::new(items);
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    each_on_a_thread(workers.iter_mut().enumerate(), |(core, worker)| {
        worker.as_mut().share_core(core);
        std::iter::from_fn(next).for_each(|item| work(worker, item));
    });
}

/// The places of the laws that hold, and that follow from no other.
pub fn useful(trials: &[Trial]) -> BTreeSet<usize> {
    let holding: HashSet<_> = trials.iter().filter(|it| it.holds()).map(|it| (&it.law.name, it.width)).collect();
    let follows =
        |trial: &Trial, name| [trial.width, Width::Full].iter().any(|&width| holding.contains(&(name, width)));
    (0..trials.len())
        .filter(|&at| trials[at].holds() && !trials[at].law.implied_by.iter().any(|name| follows(&trials[at], name)))
        .collect()
}

/// Gives the places of the chosen laws, each with the targets that it newly kills.
pub fn run(benches: &mut [Bench], trials: &mut [Trial], time: Duration) -> Vec<(usize, BTreeSet<usize>)> {
    let started = Instant::now();
    let is_before = |share: f64| started.elapsed() < time.mul_f64(share);
    share(benches, trials.iter_mut(), |bench, trial| {
        // One that narrows to the modest width starts again.
        while trial.standing == Standing::Holds && trial.cases < SCREENING_CASES {
            let (begun, width) = (Instant::now(), trial.width);
            bench.extend(trial, SCREENING_CASES, false, || begun.elapsed() < SCREENING_TIME);
            if trial.standing == Standing::Holds && trial.width == width && trial.cases < SCREENING_CASES {
                trial.narrow(Standing::Slow);
            }
        }
    });
    // However late it is, each law meets the mutants on the cases that it has.
    round(benches, trials, &useful(trials), 0, true, || true);
    // Guesses are many, so they wait for the others.
    for guess_quota in [2 * ROUND_CASES, SURVEY_CASES] {
        let is_open =
            |trial: &Trial| trial.cases < if trial.law.rank == Rank::Guess { guess_quota } else { SURVEY_CASES };
        while is_before(SURVEY_SHARE)
            && let open = useful(trials).into_iter().filter(|&at| is_open(&trials[at])).collect::<BTreeSet<_>>()
            && !open.is_empty()
        {
            round(benches, trials, &open, ROUND_CASES, true, || is_before(SURVEY_SHARE));
        }
    }
    loop {
        let (chosen, has_time) = (chosen(trials, useful(trials)), is_before(1.0));
        let goal = if has_time { ENOUGH_CASES } else { LEAST_CASES };
        let open: BTreeSet<usize> = chosen.iter().map(|(at, _)| *at).filter(|&at| trials[at].cases < goal).collect();
        if open.is_empty() {
            return fewer(benches, trials, chosen);
        }
        round(benches, trials, &open, 2 * ROUND_CASES, has_time, || !has_time || is_before(1.0));
    }
}

fn round(
    benches: &mut [Bench],
    trials: &mut [Trial],
    open: &BTreeSet<usize>,
    cases: usize,
    hunts: bool,
    may_go_on: impl Fn() -> bool + Sync,
) {
    // A law that has failed since takes its kills with it.
    let killed: HashSet<&usize> = useful(trials).into_iter().flat_map(|at| trials[at].kills.keys()).collect();
    benches[0]
        .targets
        .iter()
        .enumerate()
        .for_each(|(at, target)| target.is_killed.store(killed.contains(&at), Relaxed));
    let open = trials.iter_mut().enumerate().filter(|(at, _)| open.contains(at));
    share(benches, open, |bench, (_, trial)| bench.extend(trial, cases, hunts, &may_go_on));
}

/// A law is often chosen for one lucky input, on which another would do as well.
fn fewer(
    benches: &mut [Bench],
    trials: &mut [Trial],
    first: Vec<(usize, BTreeSet<usize>)>,
) -> Vec<(usize, BTreeSet<usize>)> {
    let lucky = first.iter().filter(|(_, new)| new.len() <= FEW_KILLS);
    let cases: Vec<_> = lucky
        .flat_map(|(at, new)| new.iter().map(|&it| (it, trials[*at].law, trials[*at].kills[&it].clone())))
        .collect();
    let places: BTreeSet<usize> = first.iter().map(|(at, _)| *at).collect();
    share(benches, trials.iter_mut().enumerate().filter(|(at, _)| places.contains(at)), |bench, (_, trial)| {
        cases.iter().for_each(|(target, law, case)| bench.borrow(trial, *target, law, case));
    });
    chosen(trials, places)
}

fn chosen(trials: &[Trial], among: BTreeSet<usize>) -> Vec<(usize, BTreeSet<usize>)> {
    let useful: Vec<usize> = among.into_iter().collect();
    let laws: Vec<_> =
        useful.iter().map(|&at| (trials[at].law.rank, trials[at].kills.keys().copied().collect())).collect();
    let mut chosen: Vec<_> = choose(&laws).into_iter().map(|(at, new)| (useful[at], new)).collect();
    let is_partner =
        |at: usize| chosen.iter().any(|(other, _)| trials[*other].law.partner.as_ref() == Some(&trials[at].law.name));
    let partners: Vec<usize> =
        useful.into_iter().filter(|&at| is_partner(at) && chosen.iter().all(|(other, _)| *other != at)).collect();
    chosen.extend(partners.into_iter().map(|at| (at, BTreeSet::new())));
    chosen
}
