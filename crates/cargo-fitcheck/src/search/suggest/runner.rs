//! Tests one law: on the original code, and on the mutants that its cases reach.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use fitcheck_sandbox::NoAnswer;
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::weave::Trigger;

use super::functions::Argument;
use super::law::Law;
use super::trial::{LawStatus, LawTrial};
use super::{recipe, refute};
use crate::measure::harness::Arming;
use crate::search::calling::{
    Answer, CallInput, CallLimits, CallProgram, CallTable, Caller, Corpus, Explorer, Head, InputRun, LawCase, Literals,
    MutantsBySite, NextInput, Novelty, Observation, Purpose, Subject, Term, TermGenerator,
};

/// A mutant that another law already kills is run on only this many cases of this law.
const TRIES_IF_KILLED: u32 = 6;
/// A case that reaches nothing new runs under only this many mutants: those that have had the fewest tries.
const MUTANTS_PER_CASE: usize = 4;
/// After this many cases a law is well tested, and the time is better spent on more mutants for each case.
pub const WELL_TESTED_CASES: usize = 6000;
const MUTANTS_PER_LATE_CASE: usize = 24;
/// The first cases of a law all come straight from its recipes, so that there is something to vary.
const FIRST_GENERATED_CASES: usize = 30;
/// An argument is drawn again up to this many times if its constructor returns `None` or `Err`.
const REDRAWS: usize = 30;
const LARGEST_CASE: usize = 400;

pub type LawExplorer<'a, 'run> = Explorer<'a, 'run, LawCase>;

/// An undetected mutant that the laws may kill. Elsewhere, a *target* is a position in [`LawContext::targets`].
pub struct LawTarget {
    pub mutant: MutantIndex,
    pub trigger: Trigger,
    /// Whether some law that holds kills the mutant. All threads share this, to spend less time on such mutants.
    pub is_killed: AtomicBool,
}

/// What all the runners share.
pub struct LawContext<'a> {
    pub subject: &'a Subject<'a>,
    pub table: &'a CallTable<'a>,
    pub targets: Vec<LawTarget>,
    literals: &'a Literals,
    targets_by_site: MutantsBySite,
}

impl<'a> LawContext<'a> {
    pub fn new(subject: &'a Subject, table: &'a CallTable, literals: &'a Literals, program: &CallProgram) -> Self {
        let target = |(&mutant, &trigger)| LawTarget { mutant, trigger, is_killed: AtomicBool::new(false) };
        let mut targets: Vec<LawTarget> = program.woven.triggers.iter().map(target).collect();
        targets.sort_by_key(|target| target.mutant);
        let targets_by_site = MutantsBySite::new(targets.iter().map(|target| target.trigger));
        Self { subject, table, targets, literals, targets_by_site }
    }
}

/// Whether a law's cases also run under the mutants that they reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Testing {
    OriginalOnly,
    MutantsToo,
}

/// One thread's processes for testing laws.
pub struct LawRunner<'a> {
    pub context: &'a LawContext<'a>,
    pub caller: Caller,
    /// A caller with limits as wide as a real test's, to confirm the examples.
    pub checker: Caller,
}

/// Whether a property would fail with this answer. A missing part counts, because an example unwraps that part.
pub fn fails(answer: &Answer) -> bool {
    !matches!(answer, Answer::Returned(_) | Answer::Private | Answer::Silent(NoAnswer::Forbidden | NoAnswer::TooSlow))
}

/// Whether a law passed, and did not return early. The call program reports that as `true`.
pub fn meets_premises(answer: &Answer) -> bool {
    matches!(answer, Answer::Returned(text) if text == "true")
}

impl<'a> LawRunner<'a> {
    pub fn start_many(context: &'a LawContext<'a>, program: &CallProgram, count: usize) -> Result<Vec<Self>> {
        let callers = Caller::start_many(context.subject, program, CallLimits::SEARCH, count)?;
        let checkers = Caller::start_many(context.subject, program, CallLimits::CHECK, count)?;
        Ok(callers.into_iter().zip(checkers).map(|(caller, checker)| Self { context, caller, checker }).collect())
    }

    /// Runs up to `count` more cases of the law. It stops early if the law fails, or once `has_time` returns false.
    pub fn run_cases(&mut self, trial: &mut LawTrial, count: usize, testing: Testing, has_time: &dyn Fn() -> bool) {
        let compiled = trial.compiled;
        // Each batch has a seed of its own, whichever thread runs it.
        let seed = (compiled.id.0 as u64) << 32 | ((trial.cases + trial.hunted_cases) as u64) << 1 | trial.range as u64;
        let mut generator = TermGenerator::new(self.context.table, self.context.literals, seed);
        generator.nearby_literals = &compiled.literals;
        // The explorer borrows the corpus while the purpose borrows the rest of the trial.
        let mut corpus = std::mem::replace(&mut trial.corpus, Corpus::new(0));
        let mut explorer = Explorer::new(generator, &mut self.caller, &mut corpus);
        let mut purpose = LawPurpose {
            context: self.context,
            trial,
            testing,
            cases_left: count,
            has_time,
            origin: CaseOrigin::Corpus,
        };
        if testing == Testing::MutantsToo && purpose.trial.tries.is_empty() {
            for case in explorer.corpus.inputs().to_vec() {
                explorer.run(&mut purpose, LawCase::clone(&case));
            }
        }
        explorer.explore(&mut purpose);
        trial.corpus = corpus;
    }

    /// Tries to kill a target with the values that another law, the `lender`, kills it with.
    pub fn try_borrowed_case(&mut self, trial: &mut LawTrial, target: usize, lender: &Law, lent: &LawCase) {
        // Each argument takes a lent value of its type. Each rotation starts with another of those values.
        for rotation in 0..lent.arguments.len() {
            if trial.kills.contains_key(&target) {
                return;
            }
            let lent_value = |(position, argument): (usize, &Argument)| {
                let of_same_type =
                    lender.arguments.iter().zip(&lent.arguments).filter(|(other, _)| other.ty == argument.ty);
                of_same_type.cycle().nth(position + rotation).map(|(_, value)| value.clone())
            };
            let Some(arguments) = trial.law.arguments.iter().enumerate().map(lent_value).collect() else { return };
            let case = trial.compiled.case(arguments);
            if !self.killed_by(&case, &[target].into()).is_empty() {
                trial.kills.insert(target, case);
            }
        }
    }

    /// The `targets` under which the law fails on this case. The set is empty unless the law passes on the original.
    pub fn killed_by(&mut self, case: &LawCase, targets: &BTreeSet<usize>) -> BTreeSet<usize> {
        let request = case.request();
        let original = self.caller.trace(&request);
        if !matches!(original.answer, Answer::Returned(_)) {
            return BTreeSet::new();
        }
        let is_killed = |target: &usize| {
            let trigger = self.context.targets[*target].trigger;
            original.reaches(trigger) && fails(&self.caller.ask_mutant(&request, trigger, original.steps))
        };
        targets.iter().copied().filter(is_killed).collect()
    }
}

/// Where the current case came from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CaseOrigin {
    /// The law's recipes gave the case, so the printed property could get it too.
    Generated,
    Varied,
    /// The case was kept before any mutant was tried, and now runs under all the mutants that it reaches.
    Corpus,
}

/// The purpose of testing a law: a case that refutes the law, and cases that kill mutants.
struct LawPurpose<'g, 'law> {
    context: &'g LawContext<'g>,
    trial: &'g mut LawTrial<'law>,
    testing: Testing,
    cases_left: usize,
    has_time: &'g dyn Fn() -> bool,
    origin: CaseOrigin,
}

impl<'a> Purpose<'a> for LawPurpose<'_, '_> {
    type Input = LawCase;

    fn next_input(&mut self, explorer: &mut LawExplorer<'a, '_>) -> NextInput<LawCase> {
        if self.cases_left == 0 || self.trial.status != LawStatus::Holds || !(self.has_time)() {
            return NextInput::Stop;
        }
        self.cases_left -= 1;
        self.trial.cases += 1;
        if self.trial.cases <= FIRST_GENERATED_CASES || explorer.generator.chance(45) {
            self.origin = CaseOrigin::Generated;
            generated_case(self.trial, explorer).into()
        } else {
            self.origin = CaseOrigin::Varied;
            varied_case(self.trial, explorer).into()
        }
    }

    fn observe(&mut self, explorer: &mut LawExplorer<'a, '_>, run: &InputRun<LawCase>) -> Option<Observation> {
        let is_generated = self.origin == CaseOrigin::Generated;
        match &run.call.answer {
            answer @ Answer::Returned(_) => {
                if is_generated {
                    self.trial.generated_cases += 1;
                    self.trial.cases_meeting_premises += usize::from(meets_premises(answer));
                }
                return Some(Observation::default());
            }
            Answer::Silent(NoAnswer::Forbidden) | Answer::Private => self.trial.status = LawStatus::Forbidden,
            // A varied case may be far larger than any that the generators give, so its slowness proves nothing.
            Answer::Endless | Answer::Silent(NoAnswer::TooSlow | NoAnswer::Ended) if !is_generated => {}
            // A constructor refused its arguments, so the law did not run.
            Answer::MissingPart => {}
            failure => refute::handle_failure(self.context, self.trial, explorer, &run.input, failure),
        }
        None
    }

    fn follow_up(&mut self, explorer: &mut LawExplorer<'a, '_>, run: &InputRun<LawCase>, novelty: Novelty) {
        if self.testing == Testing::OriginalOnly {
            return;
        }
        let targets = &self.context.targets;
        let trial = &mut *self.trial;
        let is_worth_trying = |target: &usize| {
            !trial.kills.contains_key(target)
                && (trial.tries_of(*target) < TRIES_IF_KILLED || !targets[*target].is_killed.load(Relaxed))
        };
        let mut reached: Vec<usize> =
            self.context.targets_by_site.reached_by(&run.call).filter(is_worth_trying).collect();
        reached.sort_by_key(|&target| trial.tries_of(target));
        if !novelty.is_new() && self.origin != CaseOrigin::Corpus {
            reached.truncate(if trial.cases > WELL_TESTED_CASES { MUTANTS_PER_LATE_CASE } else { MUTANTS_PER_CASE });
        }
        for target in reached {
            *trial.tries.entry(target).or_default() += 1;
            if fails(&explorer.caller.ask_mutant(&run.request, targets[target].trigger, run.call.steps)) {
                trial.kills.insert(target, LawCase::clone(&run.input));
                targets[target].is_killed.store(true, Relaxed);
            }
        }
    }
}

/// A case from the law's recipes. `None` if the constructor for an argument keeps refusing its inputs.
pub fn generated_case(trial: &LawTrial, explorer: &mut LawExplorer) -> Option<LawCase> {
    let table = explorer.generator.table;
    let recipes = trial.recipes();
    let mut arguments = recipe::sample(table, recipes, explorer.generator.rng.u64(..));
    for (argument, recipe) in arguments.iter_mut().zip(recipes) {
        let mut redraws = 0;
        while argument.call().is_some() && explorer.caller.ask(&argument.request(), Arming::Off) == Answer::MissingPart
        {
            if redraws == REDRAWS {
                return None;
            }
            redraws += 1;
            *argument = recipe::sample(table, std::slice::from_ref(recipe), explorer.generator.rng.u64(..)).remove(0);
        }
    }
    let mut case = trial.compiled.case(arguments);
    if explorer.generator.chance(20) {
        make_arguments_equal(trial.law, &mut case);
    }
    Some(case)
}

/// A case with a few random changes. It starts from a case in the corpus, or from a new one with many equal values.
fn varied_case(trial: &LawTrial, explorer: &mut LawExplorer) -> Option<LawCase> {
    let start = match explorer.generator.rng.u8(..10) {
        0 | 1 => {
            let mut case = generated_case(trial, explorer)?;
            make_arguments_equal(trial.law, &mut case);
            case
        }
        2 => {
            let mut case = generated_case(trial, explorer)?;
            make_integers_collide(&mut case.arguments);
            case
        }
        _ => explorer.known_input()?,
    };
    Some(explorer.varied(start, 1..4)).filter(|case| case.size() <= LARGEST_CASE)
}

/// Gives each argument the value of the first argument that has the same type.
fn make_arguments_equal(law: &Law, case: &mut LawCase) {
    for (position, argument) in law.arguments.iter().enumerate() {
        if let Some(first) = law.arguments[..position].iter().position(|other| other.ty == argument.ty) {
            case.arguments[position] = case.arguments[first].clone();
        }
    }
}

/// Reduces every integer to 0, 1 or 2, so that many of them are equal.
fn make_integers_collide(terms: &mut [Term]) {
    for term in terms {
        if let Head::Integer(number) = &mut term.head {
            *number = number.rem_euclid(3);
        }
        make_integers_collide(&mut term.parts);
    }
}
