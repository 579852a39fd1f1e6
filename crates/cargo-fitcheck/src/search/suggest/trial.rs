//! Tries one law: on the real code, and on the mutants that its cases reach.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use fitcheck_sandbox::NoAnswer;
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::weave::Trigger;

use super::domain::{Domain, Width};
use super::functions::Argument;
use super::law::{Law, Rank};
use crate::measure::harness::Arming;
use crate::search::calling::{Answer, Caller, Generator, Head, Literals, Subject, Term, shrink};

/// A mutant that another law kills meets only so many cases of this one.
const TRIES_IF_KILLED: u32 = 6;
/// A case that reaches nothing new meets so many mutants, those with the fewest tries.
const MUTANTS_PER_CASE: usize = 4;
/// Once a law is well tried, time is better spent on its mutants.
const MUTANTS_PER_LATE_CASE: usize = 24;
pub const SURVEY_CASES: usize = 6000;
const LARGEST_CASE: usize = 400;
/// In so many further cases, a near miss fails at most so often.
const RARE: (usize, usize) = (200, 6);
/// A guess that fails more often was simply wrong.
const RARE_FOR_A_GUESS: (usize, usize) = (5000, 0);

pub struct Target {
    pub mutant: MutantIndex,
    pub trigger: Trigger,
    pub is_killed: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Holds,
    False,
    /// It needs files, sockets or programs.
    Forbidden,
    Slow,
}

/// An input on which a law fails that was likely meant to hold.
pub struct Miss {
    pub case: Term,
    pub answer: Answer,
}

pub struct Trial<'a> {
    pub id: usize,
    pub law: &'a Law,
    pub width: Width,
    pub standing: Standing,
    pub miss: Option<Miss>,
    /// It once broke on a case on which it then held.
    has_wavered: bool,
    /// At this width.
    pub cases: usize,
    /// Of the cases that came straight from its generators: how many, and how many met its premises.
    sampled: (usize, usize),
    /// By the target, with a case that shows it.
    pub kills: BTreeMap<usize, Term>,
    pub tries: HashMap<usize, u32>,
    /// Each reached something new.
    corpus: Vec<Term>,
    seen: HashSet<usize>,
    /// Those of its own functions.
    literals: Literals,
}

impl<'a> Trial<'a> {
    pub fn new(id: usize, law: &'a Law, literals: Literals) -> Self {
        let (miss, cases, sampled, kills, tries, corpus, seen) = Default::default();
        Self {
            id,
            law,
            width: Width::Full,
            standing: Standing::Holds,
            has_wavered: false,
            miss,
            cases,
            sampled,
            kills,
            tries,
            corpus,
            seen,
            literals,
        }
    }

    /// Starts again on the modest width. If it was there already, it gets this standing.
    pub fn narrow(&mut self, otherwise: Standing) {
        self.standing = if self.width == Width::Modest { otherwise } else { self.standing };
        (self.width, self.cases, self.sampled) = (Width::Modest, 0, (0, 0));
    }

    pub fn is_vacuous(&self) -> bool {
        self.sampled.1 == 0 || self.sampled.1 < self.sampled.0 / 20
    }

    pub fn holds(&self) -> bool {
        self.standing == Standing::Holds && !self.is_vacuous()
    }
}

pub struct Bench<'a> {
    pub subject: &'a Subject<'a>,
    pub domain: &'a Domain<'a>,
    pub literals: &'a Literals,
    pub targets: &'a [Target],
    /// The targets that each site may set off.
    pub by_site: &'a HashMap<usize, Vec<usize>>,
    pub caller: Caller,
    /// It has a real test's limits.
    pub checker: Caller,
}

impl AsMut<Caller> for Bench<'_> {
    fn as_mut(&mut self) -> &mut Caller {
        &mut self.caller
    }
}

/// Whether a test would fail. An argument that cannot be made fails an example's `unwrap`.
pub fn fails(answer: &Answer) -> bool {
    !matches!(answer, Answer::Returned(_) | Answer::Private | Answer::Silent(NoAnswer::Forbidden | NoAnswer::TooSlow))
}

/// Each argument is the first of its type again.
fn with_twins(trial: &Trial, parts: Vec<Term>) -> Term {
    let arguments = &trial.law.arguments;
    let first = |argument: &Argument| {
        arguments.iter().position(|other| other.value == argument.value).map(|at| parts[at].clone())
    };
    Term::law(trial.id, arguments.iter().filter_map(first).collect())
}

/// Leaves so few different numbers that they often meet.
fn fold(term: &mut Term) {
    if let Head::Integer(number) = &mut term.head {
        *number = number.rem_euclid(3);
    }
    term.parts.iter_mut().for_each(fold);
}

impl Bench<'_> {
    /// Runs up to `count` more cases while `may_go_on`, and tries them on the mutants if it `hunts`.
    pub fn extend(&mut self, trial: &mut Trial, count: usize, hunts: bool, may_go_on: impl Fn() -> bool) {
        let nearby = std::mem::take(&mut trial.literals);
        let mut generator = Generator::new(
            self.domain.menu,
            self.literals,
            (trial.id << 32 | trial.cases << 1) as u64 + trial.width as u64,
        );
        generator.nearby = &nearby;
        if hunts && trial.tries.is_empty() {
            trial
                .corpus
                .clone()
                .into_iter()
                .for_each(|case| self.try_case(trial, case, false, Some(true), &mut generator));
        }
        for _ in (0..count).take_while(|_| may_go_on()) {
            if trial.standing != Standing::Holds {
                break;
            }
            trial.cases += 1;
            let is_sampled = trial.cases <= 30 || generator.chance(45);
            if let Some(case) =
                if is_sampled { self.sample(trial, &mut generator) } else { self.varied(trial, &mut generator) }
            {
                self.try_case(trial, case, is_sampled, hunts.then_some(false), &mut generator);
            }
        }
        drop(generator);
        trial.literals = nearby;
    }

    /// Tries the values with which another law kills a target.
    pub fn borrow(&mut self, trial: &mut Trial, target: usize, lender: &Law, case: &Term) {
        for shift in 0..case.parts.len() {
            let fitting = |(at, argument): (usize, &Argument)| {
                let same = lender.arguments.iter().zip(&case.parts).filter(|(other, _)| other.value == argument.value);
                same.cycle().nth(at + shift).map(|(_, part)| part.clone())
            };
            let Some(parts) = trial.law.arguments.iter().enumerate().map(fitting).collect() else { return };
            let case = Term::law(trial.id, parts);
            if !trial.kills.contains_key(&target) && !self.killed_by(&case, &[target].into()).is_empty() {
                trial.kills.insert(target, case);
            }
        }
    }

    fn sample(&mut self, trial: &Trial, generator: &mut Generator) -> Option<Term> {
        let arguments = &trial.law.arguments;
        let mut parts = self.domain.sample(arguments, trial.width, generator.rng.u64(..))?;
        for at in 0..parts.len() {
            let again = (0..30)
                .filter_map(|_| self.domain.sample(&arguments[at..=at], trial.width, generator.rng.u64(..))?.pop());
            let is_accepted =
                |term: &Term| term.call().is_none() || self.caller.ask(&term.request(), Arming::Off) != Answer::Unfit;
            parts[at] = [parts[at].clone()].into_iter().chain(again).find(is_accepted)?;
        }
        Some(if generator.chance(20) { with_twins(trial, parts) } else { Term::law(trial.id, parts) })
    }

    /// A case that has led somewhere, or a new one whose parts are much alike, with a few changes.
    fn varied(&mut self, trial: &Trial, generator: &mut Generator) -> Option<Term> {
        let mut case = match generator.rng.u8(..10) {
            0 | 1 => with_twins(trial, self.sample(trial, generator)?.parts),
            2 => {
                let mut case = self.sample(trial, generator)?;
                fold(&mut case);
                case
            }
            _ => generator.rng.choice(&trial.corpus)?.clone(),
        };
        (0..generator.rng.usize(1..4)).for_each(|_| generator.vary_within(&mut case, 1));
        Some(case).filter(|case| case.size() <= LARGEST_CASE)
    }

    /// `hunt` says whether the case must meet every mutant that it reaches, if any.
    fn try_case(
        &mut self,
        trial: &mut Trial,
        case: Term,
        is_sampled: bool,
        hunt: Option<bool>,
        generator: &mut Generator,
    ) {
        let request = case.request();
        let answer = self.caller.ask(&request, Arming::Trace);
        match &answer {
            Answer::Returned(met) if is_sampled => {
                trial.sampled = (trial.sampled.0 + 1, trial.sampled.1 + usize::from(met == "true"))
            }
            Answer::Returned(_) => {}
            Answer::Silent(NoAnswer::Forbidden) | Answer::Private => return trial.standing = Standing::Forbidden,
            Answer::Endless | Answer::Silent(NoAnswer::TooSlow | NoAnswer::Ended) if !is_sampled => return,
            Answer::Unfit => return,
            _ => return self.note_failure(trial, case, &answer, generator),
        }
        let (sites, steps) = (self.caller.reached(), self.caller.steps());
        let is_new = sites.iter().filter(|&&site| trial.seen.insert(site)).count() > 0;
        if let Some(is_thorough) = hunt {
            let mut reached: Vec<usize> =
                sites.iter().filter_map(|site| self.by_site.get(site)).flatten().copied().collect();
            let tries = |target: &usize| trial.tries.get(target).copied().unwrap_or_default();
            reached.retain(|it| {
                !trial.kills.contains_key(it)
                    && (tries(it) < TRIES_IF_KILLED || !self.targets[*it].is_killed.load(Relaxed))
            });
            reached.sort_by_key(tries);
            let most = if trial.cases > SURVEY_CASES { MUTANTS_PER_LATE_CASE } else { MUTANTS_PER_CASE };
            for target in reached.into_iter().take(if is_new || is_thorough { usize::MAX } else { most }) {
                *trial.tries.entry(target).or_default() += 1;
                if fails(&self.caller.ask_mutant(&request, self.targets[target].trigger, steps)) {
                    trial.kills.insert(target, case.clone());
                    self.targets[target].is_killed.store(true, Relaxed);
                }
            }
        }
        if is_new || trial.corpus.len() < 8 {
            trial.corpus.push(case);
        }
    }

    fn note_failure(&mut self, trial: &mut Trial, case: Term, first: &Answer, generator: &mut Generator) {
        let is_within = |case: &Term, width| case.parts.iter().all(|part| self.domain.contains(part, width));
        if !is_within(&case, trial.width) {
            return;
        }
        // A mutant may have left the process in a bad state.
        if !trial.tries.is_empty() {
            self.caller.forget();
        }
        let answer = self.caller.ask(&case.request(), Arming::Off);
        if matches!(answer, Answer::Returned(_)) {
            // Otherwise it rests on chance, and would make a flaky test.
            if matches!(first, Answer::Panicked { .. })
                && (trial.tries.is_empty() || std::mem::replace(&mut trial.has_wavered, true))
            {
                trial.standing = Standing::False;
            }
            return;
        }
        if trial.miss.is_none() && self.is_near_miss(trial, &case, &answer, generator) {
            let is_same = |other: &Answer| match (other, &answer) {
                (Answer::Panicked { file, line, .. }, Answer::Panicked { file: first_file, line: first_line, .. }) => {
                    (file, line) == (first_file, first_line)
                }
                _ => *other == answer,
            };
            let holds = |it: &Term| {
                it.head == case.head
                    && is_within(it, trial.width)
                    && is_same(&self.caller.ask(&it.request(), Arming::Off))
            };
            let case = shrink(self.domain.menu, case.clone(), 400, holds);
            trial.miss = Some(Miss { answer: self.caller.ask(&case.request(), Arming::Off), case });
        }
        let smallest = trial.miss.iter().map(|miss| &miss.case);
        // Much is true of ASCII alone, but what is true of small numbers alone is mostly so by chance.
        let has_odd_text = case.nodes().iter().any(|node| {
            matches!(&node.head, Head::Text(text) if !text.is_ascii())
                || matches!(node.head, Head::Char(_) | Head::Float(_))
        });
        let is_chance =
            trial.law.rank > Rank::Defining && self.subject.is_guest(&answer) && !has_odd_text && trial.miss.is_none();
        let is_false = is_chance || smallest.chain([&case]).any(|it| is_within(it, Width::Modest));
        trial.narrow(Standing::False);
        trial.standing = if is_false { Standing::False } else { trial.standing };
    }

    fn is_near_miss(&mut self, trial: &Trial, case: &Term, answer: &Answer, generator: &mut Generator) -> bool {
        let is_broken = self.subject.is_guest(answer);
        let has_nan = case.nodes().iter().any(|node| matches!(node.head, Head::Float(number) if !number.is_finite()));
        let (cases, most) = match trial.law.rank {
            Rank::NeverPanics => return matches!(answer, Answer::Panicked { .. } | Answer::Silent(NoAnswer::Fault)),

            _ if !is_broken || has_nan => return false,
            Rank::Named => (RARE.0, RARE.0),
            Rank::Guess => RARE_FOR_A_GUESS,
            _ => RARE,
        };
        let (mut failures, mut passes) = (0, 0);
        for _ in 0..cases {
            match self.sample(trial, generator).map(|case| self.caller.ask(&case.request(), Arming::Off)) {
                Some(Answer::Returned(met)) => passes += usize::from(met == "true"),
                Some(answer) if self.subject.is_guest(&answer) => failures += 1,
                _ => {}
            }
            if failures > most {
                return false;
            }
        }
        passes > cases / 10 && failures * cases <= most * (passes + failures)
    }
}
