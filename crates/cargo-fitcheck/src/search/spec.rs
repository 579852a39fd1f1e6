//! Judges the user's tests against wrong functions, each of which differs from the real one for a single input.
//!
//! A *survey* runs each test once, and shows which cases call which inputs. A wrong function then meets only those cases.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use fitcheck::__private::protocol::{Case, Request, Task};

use super::driving::DrivenTest;
use super::hooked::{self, Call, HookedBuild, Orders, Point};
use crate::measure::harness::Worker;
use crate::measure::trace::failure_output;
use crate::pool::in_parallel;

/// How many of its smallest cases each property runs in the survey.
const SURVEYED: u64 = 5000;
const SURVEY_TIME: Duration = Duration::from_secs(120);
/// How many of the calls that the most tests make are changed, and how many further calls of each test.
const SHARED_POINTS: usize = 48;
const OWN_POINTS: usize = 6;
/// Only this many of a property's first calls can be its own, unless it has run every case that it has.
const EARLY_CALLS: usize = 16;
/// The most changes for one input, and the most cases of each of two kinds that one property runs for it.
const MOST_CHANGES: usize = 24;
const MOST_CASES: usize = 300;
/// A test that takes this much longer with a wrong function than its whole survey did is taken to hang.
const GRACE: Duration = Duration::from_secs(2);

/// A test that calls some hooked function.
pub struct Surveyed<'a> {
    pub test: DrivenTest<'a>,
    pub cases: u64,
    /// The files that the test read.
    pub read: BTreeSet<PathBuf>,
    time: Duration,
    uses: HashMap<Point, Use>,
}

/// How one test uses one input.
struct Use {
    /// How many other inputs the test called before.
    order: usize,
    first: Call,
    cases: BTreeSet<Case>,
}

pub struct Verdict {
    pub point: Point,
    /// The index of the change. Similar changes to different calls mostly have the same.
    pub change: usize,
    /// See [`HookedBuild::difference`].
    pub difference: String,
    /// Positions among the surveyed tests.
    pub killers: Vec<usize>,
}

/// Runs each test on the real functions. Returns those that call any of them.
pub fn survey<'a>(workers: &mut [Worker], tests: Vec<DrivenTest<'a>>) -> Result<Vec<Surveyed<'a>>> {
    let request = Request { task: Task::Survey(SURVEYED), cases: Vec::new() };
    let all = in_parallel(workers, tests, |worker, test| {
        let (reply, calls) = hooked::run(worker, &test, &request, &Orders::default(), SURVEY_TIME)?;
        if !calls.is_empty() && !reply.has_passed() {
            let output = failure_output(&reply.output.outcome);
            bail!("the test {} fails on the real functions\n\n{output}\n{}", test.name, reply.refusals());
        }
        let mut uses: HashMap<Point, Use> = HashMap::new();
        for mut call in calls {
            let (order, case) = (uses.len(), call.case.take());
            let used = uses.entry(call.point.clone()).or_insert(Use { order, first: call, cases: BTreeSet::new() });
            used.cases.extend(case.filter(|_| used.cases.len() < MOST_CASES));
        }
        let cases = reply.answers.iter().map(|answer| answer.cases).sum();
        Ok(Surveyed {
            test,
            cases,
            time: reply.output.outcome.usage.wall,
            read: reply.output.outcome.effects.read,
            uses,
        })
    })?;
    Ok(all.into_iter().filter(|surveyed| !surveyed.uses.is_empty()).collect())
}

/// Returns every call of one function that some test has made. A call that several tests make comes once for each.
pub fn calls<'s>(surveyed: &'s [Surveyed], function: usize) -> impl Iterator<Item = &'s Call> {
    let all = surveyed.iter().flat_map(|test| test.uses.values()).map(|used| &used.first);
    all.filter(move |call| call.point.function == function)
}

/// Chooses the calls of one function to change: those that the most tests make, and those that set each test apart.
pub fn points<'s>(surveyed: &'s [Surveyed], function: usize) -> Vec<&'s Call> {
    let in_order = |test: &'s Surveyed| {
        let is_changeable = |used: &&Use| used.first.point.function == function && used.first.changes > 0;
        let mut uses: Vec<&Use> = test.uses.values().filter(is_changeable).collect();
        uses.sort_by_key(|used| used.order);
        uses.into_iter().map(|used| &used.first).collect::<Vec<_>>()
    };
    let by_test: Vec<Vec<&Call>> = surveyed.iter().map(in_order).collect();
    let mut callers: HashMap<&Point, Vec<usize>> = HashMap::new();
    for (test, calls) in by_test.iter().enumerate() {
        calls.iter().for_each(|call| callers.entry(&call.point).or_default().push(test));
    }

    // A property's smallest cases come first, and all properties share those.
    let mut shared: Vec<(usize, &Call)> = by_test.iter().flat_map(|calls| calls.iter().copied().enumerate()).collect();
    shared.sort_by_key(|&(order, call)| (Reverse(callers[&call.point].len()), order, &call.point));
    let mut seen = HashSet::new();
    let is_new = |call: &&'s Call| seen.insert(&call.point);
    let mut chosen: Vec<&Call> = shared.into_iter().map(|(_, call)| call).filter(is_new).take(SHARED_POINTS).collect();

    for (test, calls) in surveyed.iter().zip(&by_test) {
        // Another property may lack a later call only because its survey ended sooner, and must not be blamed for that.
        let own = calls.iter().copied().take(if test.cases < SURVEYED { usize::MAX } else { EARLY_CALLS });
        let own = in_turns(own, |call| &callers[&call.point], |call| callers[&call.point].len());
        chosen.extend(own.into_iter().take(OWN_POINTS).filter(|call| seen.insert(&call.point)));
    }
    chosen
}

/// Orders items so that their kinds take turns. Within one turn the items go by `rank`, and then keep their order.
pub fn in_turns<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    kind: impl Fn(&T) -> K,
    rank: impl Fn(&T) -> usize,
) -> Vec<T> {
    let mut counts: HashMap<K, usize> = HashMap::new();
    let with_turn = |item: T| {
        let count = counts.entry(kind(&item)).or_default();
        *count += 1;
        (*count, item)
    };
    let mut all: Vec<(usize, T)> = items.into_iter().map(with_turn).collect();
    all.sort_by_key(|(turn, item)| (*turn, rank(item)));
    all.into_iter().map(|(_, item)| item).collect()
}

/// Returns whether properties call the point's function, but only ordinary tests make this very call.
pub fn is_beyond_properties(surveyed: &[Surveyed], point: &Point) -> bool {
    let mut properties = surveyed.iter().filter(|test| test.cases > 0);
    properties.clone().any(|test| test.uses.keys().any(|used| used.function == point.function))
        && !properties.any(|test| test.uses.contains_key(point))
}

/// Returns the changes to try for a call. If there are many, they are spread over all its outputs.
pub fn changes(call: &Call) -> impl Iterator<Item = usize> + use<> {
    (0..call.changes).step_by(call.changes.div_ceil(MOST_CHANGES).max(1))
}

/// Returns the cases, and then copies of the shortest in which one choice is a number near those of the call.
///
/// A property such as "`x` is in the set only if it was added" needs a certain `x`, which its smallest cases may not have had.
fn with_neighbours(cases: &BTreeSet<Case>, call: &Call) -> Vec<Case> {
    let texts = call.outputs.iter().chain([&call.point.input]);
    let numbers = texts
        .flat_map(|text| text.split(|c: char| !c.is_ascii_digit() && c != '-'))
        .filter_map(|word| word.parse::<i128>().ok());
    let near: BTreeSet<i128> =
        numbers.flat_map(|number| [number.saturating_sub(1), number, number.saturating_add(1)]).collect();
    let mut shortest: Vec<&Case> = cases.iter().collect();
    shortest.sort_by_key(|(_, choices)| {
        (choices.len(), choices.iter().fold(0, |sum, choice| choice.unsigned_abs().saturating_add(sum)))
    });
    let near = &near;
    let neighbours = shortest.into_iter().flat_map(|(key, choices)| {
        let with =
            move |at: usize, number: i128| (key.clone(), [&choices[..at], &[number], &choices[at + 1..]].concat());
        (0..choices.len()).rev().flat_map(move |at| near.iter().map(move |&number| with(at, number)))
    });
    cases.iter().cloned().chain(neighbours.filter(|case| !cases.contains(case)).take(MOST_CASES)).collect()
}

/// Runs every test that makes the call, with one change. Returns `None` if the change makes no difference that shows.
pub fn judge(
    worker: &mut Worker,
    build: &HookedBuild,
    surveyed: &[Surveyed],
    real: &Call,
    change: usize,
) -> Result<Option<Verdict>> {
    let orders = Orders { change: Some((&real.point, change)), ..Orders::default() };
    let (mut difference, mut killers) = (None, Vec::new());
    for (position, Surveyed { test, time, uses, .. }) in surveyed.iter().enumerate() {
        let Some(used) = uses.get(&real.point) else { continue };
        let request = Request { task: Task::Replay, cases: with_neighbours(&used.cases, real) };
        let (reply, calls) = hooked::run(worker, test, &request, &orders, *time + GRACE)?;
        // A test that has not met the change cannot have killed it.
        let Some(after) = calls.iter().position(|call| call.changes > 0) else { continue };
        // The survey's text is not compared, because an address or a time in it would always differ.
        let before = &calls[after.saturating_sub(1)];
        difference = difference.or(build.difference(real.point.function, &calls[after].outputs, &before.outputs));
        if difference.is_none() {
            return Ok(None);
        }
        if !reply.has_passed() {
            killers.push(position);
        }
    }
    Ok(difference.map(|difference| Verdict { point: real.point.clone(), change, difference, killers }))
}
