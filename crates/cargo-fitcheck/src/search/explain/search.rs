//! The purpose of the search for witnesses: terms on which a mutant and the original differ.
//!
//! The search takes the mutants that have no draft in turn, and makes a term that is meant to reach each. The term runs
//! on the original first. It then runs only under the mutants that it has reached.

use std::collections::HashMap;
use std::time::Instant;

use fitcheck_judge::NoWitnessCause;
use fitcheck_sandbox::NoAnswer;
use fitcheck_source::api::Access;
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::weave::Trigger;

use super::hints::SearchHints;
use super::witness::{Comparison, Draft};
use super::{Budget, Explanation, unspecified};
use crate::measure::harness::Arming;
use crate::search::calling::{
    Answer, Behaviour, CallInput, CallTable, CallableIndex, Caller, Corpus, Explorer, InputRun, Literals,
    MutantsBySite, NextInput, Novelty, Observation, Purpose, ResultClass, Subject, Term, TermGenerator,
    is_visible_from,
};
use crate::text::count;

/// Private functions are called only after this share of the time.
const PUBLIC_SHARE: f64 = 0.65;
/// The search has stalled after this many calls without progress, plus the second number for each mutant without a
/// draft.
const STALLED_CALLS: u64 = 3000;
const STALLED_CALLS_PER_MUTANT: u64 = 600;
/// A mutant is run on every term that reaches it until it has been run this often.
const EAGER_TRIES: u64 = 40;
/// After that, a term that does nothing new runs under only this many of the mutants that it reaches.
const MUTANTS_PER_ORDINARY_TERM: usize = 3;
/// A difference counts only if the original gives its answer this many more times.
const CHECKS_FOR_CHANCE: usize = 3;
/// A draft is tried for each of this many differences of one mutant.
const EAGER_DRAFTS: u64 = 4;
/// After a draft that compares `Debug` text, this many more terms get the chance to give one that does not.
const TRIES_FOR_BETTER_DRAFT: u64 = 400;
const LARGEST_TERM: usize = 1500;
/// An operation is given up once its unanswered calls have been charged this much. The charges do not depend on the clock.
const MOST_WASTE: u32 = 100;
/// The charge for a call that was too slow, or tried to use the system. Any other unanswered call is charged 1.
const WASTE_OF_COSTLY_CALL: u32 = 10;

const NEEDS_SYSTEM: (NoWitnessCause, &str) =
    (NoWitnessCause::NeedsSystem, "it waits, or uses files, sockets or programs, which made-up calls may not");
const UNSTEADY: (NoWitnessCause, &str) = (
    NoWitnessCause::Unassertable,
    "it uses a static, the environment, the clock or a private value, which a test should not rely on",
);
const NOT_ASSERTABLE: &str = "it differs, but not in a way that a test can assert";

/// A mutant that needs a witness, and what the search has learned about it.
pub struct WitnessTarget<'a> {
    pub mutant: MutantIndex,
    draft: Option<Draft>,
    /// A draft that compares `Debug` text, with the number of tries at which the search settles for it.
    fallback: Option<(Draft, u64)>,
    trigger: Trigger,
    hints: &'a SearchHints,
    /// The literals on the mutant's own line.
    line_literals: &'a Literals,
    /// The number of terms that have run under the mutant.
    tries: u64,
    /// The reason why some term that reached the mutant could not become a test.
    hindrance: Option<(NoWitnessCause, &'static str)>,
    /// Time has ended a search that was still making progress, while this target was open.
    was_cut_short: bool,
    /// The number of terms on which the mutant and the original have differed.
    differences: u64,
    /// The mutant has seemed to hang on a term, but was only slow.
    is_slow: bool,
}

impl<'a> WitnessTarget<'a> {
    pub fn new(mutant: MutantIndex, trigger: Trigger, hints: &'a SearchHints, line_literals: &'a Literals) -> Self {
        Self {
            mutant,
            draft: None,
            fallback: None,
            trigger,
            hints,
            line_literals,
            tries: 0,
            hindrance: None,
            was_cut_short: false,
            differences: 0,
            is_slow: false,
        }
    }

    pub fn take_draft(&mut self) -> Option<Draft> {
        self.draft.take().or(self.fallback.take().map(|(draft, _)| draft))
    }

    /// The explanation for a mutant that has no draft.
    pub fn why_no_witness(&self) -> Explanation {
        use NoWitnessCause::{NoDifference, OutOfTime, Unassertable, Uncallable, Unreached};
        if self.differences > 0 {
            return Explanation::Unexplained(Unassertable, NOT_ASSERTABLE.to_owned(), 0);
        }
        let inputs = count(self.tries as usize, "input");
        let (cause, reason) = match (self.tries, self.hindrance, &self.hints.obstacle) {
            (0, Some((cause, words)), _) => (cause, words.to_owned()),
            (0, None, Some(obstacle)) if self.hints.roots.is_empty() || !self.was_cut_short => {
                (Uncallable, format!("no made-up input reaches it, and its function cannot be called: {obstacle}"))
            }
            (0, None, _) if self.hints.roots.is_empty() => {
                (Uncallable, "no function that can be called leads to it".to_owned())
            }
            (0, None, _) if self.was_cut_short => (OutOfTime, "time ran out before any input reached it".to_owned()),
            (0, None, _) => (Unreached, "no made-up input on which the original returns reaches it".to_owned()),
            _ if self.was_cut_short => (OutOfTime, format!("no difference in {inputs}, when time ran out")),
            _ => (NoDifference, format!("no difference in {inputs}")),
        };
        Explanation::Unexplained(cause, reason, self.tries)
    }

    /// The sites that show that a term came near: the mutant's own site, and then the entry of its function.
    fn nearby_sites(&self) -> impl Iterator<Item = usize> + use<> {
        [Some(self.trigger.reach), self.hints.entry_site].into_iter().flatten().map(|site| site.0)
    }
}

/// The run of a shrunk term can find a witness, and so start another such run. Each takes room on the stack.
const MOST_NESTED_RUNS: usize = 16;

/// The operations that terms may call. A witness that uses only the public API is better, so that phase comes first.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    PublicOnly,
    PrivateToo,
}

struct WitnessPurpose<'a, 't> {
    subject: &'a Subject<'a>,
    targets: &'t mut [WitnessTarget<'a>],
    targets_by_site: MutantsBySite,
    phase: Phase,
    /// The end of the current phase.
    deadline: Instant,
    stops_when_stalled: bool,
    /// The targets whose turn is still to come in this round, the last first.
    waiting: Vec<usize>,
    /// The target that the current term was made for.
    focus: usize,
    /// How many runs of shrunk terms are in progress, one inside another.
    nested_runs: usize,
    /// For each operation, what its unanswered calls have been charged.
    waste: HashMap<CallableIndex, u32>,
}

/// Gives a draft to as many of the targets as the budget allows.
pub fn find_drafts<'a>(
    subject: &'a Subject<'a>,
    generator: TermGenerator<'a>,
    caller: &mut Caller,
    targets: &mut [WitnessTarget<'a>],
    budget: Budget,
) {
    let started = Instant::now();
    let mut corpus = Corpus::new(0);
    for site in targets.iter().flat_map(WitnessTarget::nearby_sites) {
        corpus.watch(site);
    }
    let mut explorer = Explorer::new(generator, caller, &mut corpus);
    let mut purpose = WitnessPurpose {
        subject,
        targets_by_site: MutantsBySite::new(targets.iter().map(|target| target.trigger)),
        targets,
        phase: Phase::PublicOnly,
        deadline: started + budget.time.mul_f64(PUBLIC_SHARE),
        stops_when_stalled: !budget.is_chosen,
        waiting: Vec::new(),
        focus: 0,
        nested_runs: 0,
        waste: HashMap::new(),
    };
    explorer.explore(&mut purpose);

    purpose.phase = Phase::PrivateToo;
    purpose.deadline = started + budget.time;
    purpose.waiting.clear();
    explorer.explore(&mut purpose);

    let open = purpose.open_targets(explorer.generator.table).len();
    if open > 0 {
        let cause =
            if Instant::now() < purpose.deadline { "it had stopped making progress" } else { "its time ran out" };
        let (time, open) = (started.elapsed(), count(open, "mutant"));
        log::debug!("A search for witnesses ended after {time:.1?} with {open} still open, because {cause}.");
    }
}

fn has_stalled(attempts_since_progress: u64, open_targets: usize) -> bool {
    attempts_since_progress > STALLED_CALLS + STALLED_CALLS_PER_MUTANT * open_targets as u64
}

impl<'a> Purpose<'a> for WitnessPurpose<'a, '_> {
    type Input = Term;

    fn next_input(&mut self, explorer: &mut Explorer<'a, '_, Term>) -> NextInput<Term> {
        if Instant::now() >= self.deadline {
            let open = self.open_targets(explorer.generator.table);
            let was_making_progress = !has_stalled(explorer.attempts_since_progress, open.len());
            open.into_iter().for_each(|target| self.targets[target].was_cut_short |= was_making_progress);
            return NextInput::Stop;
        }
        if self.waiting.is_empty() {
            self.waiting = self.open_targets(explorer.generator.table);
            self.waiting.reverse();
            // With a time of the user's, the search goes on in its last phase, so that more time only adds witnesses.
            let may_stop = self.stops_when_stalled || self.phase == Phase::PublicOnly;
            if may_stop && has_stalled(explorer.attempts_since_progress, self.waiting.len()) {
                return NextInput::Stop;
            }
        }
        let Some(focus) = self.waiting.pop() else { return NextInput::Stop };
        self.focus = focus;
        if self.targets[focus].draft.is_some() {
            return NextInput::Skip;
        }
        self.term_for_focus(explorer).filter(|term| self.is_affordable(term)).into()
    }

    fn observe(&mut self, explorer: &mut Explorer<'a, '_, Term>, run: &InputRun<Term>) -> Option<Observation> {
        let (root, _) = run.input.call()?;
        let answer = &run.call.answer;
        let is_forbidden = *answer == Answer::Silent(NoAnswer::Forbidden);
        if let Answer::Silent(no_answer) = answer {
            let is_costly = is_forbidden || *no_answer == NoAnswer::TooSlow;
            self.charge(explorer.generator.table, root, if is_costly { WASTE_OF_COSTLY_CALL } else { 1 });
        }
        if is_forbidden || *answer == Answer::Private || run.call.is_unsteady {
            self.note_hindrance(run, if is_forbidden { NEEDS_SYSTEM } else { UNSTEADY });
            return None;
        }
        if !self.subject.may_assert(answer) {
            return None;
        }
        let result = match answer {
            Answer::Returned(text) if text.starts_with("Err") || text == "None" => ResultClass::ErrOrNone,
            Answer::Returned(_) => ResultClass::Value,
            _ => ResultClass::Panic,
        };
        let behaviour = Behaviour { callable: root, result, steps_magnitude: (run.call.steps + 1).ilog2() };
        Some(Observation { is_refused: false, behaviour: Some(behaviour) })
    }

    fn follow_up(&mut self, explorer: &mut Explorer<'a, '_, Term>, run: &InputRun<Term>, novelty: Novelty) {
        if novelty.is_new() {
            explorer.generator.remember_arguments(&run.input);
        }
        let table = explorer.generator.table;
        if matches!(&run.call.answer, Answer::Returned(text) if unspecified::is_unspecified_number(table, &run.input, text))
        {
            return;
        }
        let mut reached: Vec<usize> = self.targets_by_site.reached_by(&run.call).collect();
        reached.retain(|&index| self.targets[index].draft.is_none());
        reached.sort_by_key(|&index| (index != self.focus, self.targets[index].tries));
        for (rank, index) in reached.into_iter().enumerate() {
            // One term may reach thousands of mutants.
            if Instant::now() >= self.deadline {
                break;
            }
            let target = &self.targets[index];
            let is_due = novelty.is_new() || rank < MUTANTS_PER_ORDINARY_TERM || target.tries < EAGER_TRIES;
            // The witness will stand in the mutant's module, so it can use only what is visible there.
            let is_writable =
                || table.operations(&run.input).all(|operation| is_visible_from(operation, &target.hints.module));
            if is_due && target.draft.is_none() && is_writable() {
                self.try_on_mutant(explorer, run, index);
            }
        }
    }
}

impl<'a> WitnessPurpose<'a, '_> {
    /// The targets that have no draft, and that some operation of this phase may lead to.
    fn open_targets(&self, table: &CallTable) -> Vec<usize> {
        let is_allowed =
            |&root: &CallableIndex| self.phase == Phase::PrivateToo || table[root].operation.access == Access::Public;
        let is_open = |target: &WitnessTarget| target.draft.is_none() && target.hints.roots.iter().any(is_allowed);
        (0..self.targets.len()).filter(|&index| is_open(&self.targets[index])).collect()
    }

    /// A variation of a known term that came near the target, or else a new call of an operation that may lead there.
    fn term_for_focus(&self, explorer: &mut Explorer<'a, '_, Term>) -> Option<Term> {
        let target = &self.targets[self.focus];
        let Explorer { generator, corpus, .. } = explorer;
        generator.nearby_literals = if generator.chance(50) { target.line_literals } else { &target.hints.literals };
        generator.calling_module = (self.phase == Phase::PrivateToo).then_some(&target.hints.module);

        let mut nearest_first = target.nearby_sites().map(|site| corpus.inputs_reaching(site)).chain([corpus.inputs()]);
        let percent_varied = if self.phase == Phase::PublicOnly { 80 } else { 60 };
        if let Some(known) = nearest_first.find(|known| !known.is_empty() && generator.chance(85))
            && generator.chance(percent_varied)
        {
            let term = generator.rng.choice(known)?;
            return Some(generator.vary_call(term));
        }
        let roots: Vec<CallableIndex> =
            target.hints.roots.iter().copied().filter(|&root| generator.may_call(&generator.table[root])).collect();
        // Drawing twice favours the first roots, which are the nearest.
        let last = generator.rng.usize(..roots.len().max(1));
        let root = *roots.get(generator.rng.usize(..=last))?;
        generator.observed_call(root)
    }

    /// Whether the term is small enough, and calls no operation that has been given up.
    fn is_affordable(&self, term: &Term) -> bool {
        let is_given_up = |(callable, _)| self.waste.get(&callable).is_some_and(|&waste| waste >= MOST_WASTE);
        term.size() <= LARGEST_TERM && !term.nodes().into_iter().filter_map(Term::call).any(is_given_up)
    }

    fn charge(&mut self, table: &CallTable, callable: CallableIndex, charge: u32) {
        let waste = self.waste.entry(callable).or_default();
        if *waste < MOST_WASTE && *waste + charge >= MOST_WASTE {
            log::debug!(
                "The search for witnesses stops calling `{}`, because too many calls of it crashed, were too slow, or \
                 tried to use files, sockets or programs.",
                table[callable].operation.name
            );
        }
        *waste += charge;
    }

    /// Records the hindrance for each target that the run reached, and for the focus if the run entered its function.
    fn note_hindrance(&mut self, run: &InputRun<Term>, hindrance: (NoWitnessCause, &'static str)) {
        for index in self.targets_by_site.reached_by(&run.call) {
            self.targets[index].hindrance = Some(hindrance);
        }
        let focus = &mut self.targets[self.focus];
        if focus.hints.entry_site.is_some_and(|site| run.call.sites.contains(&site.0)) {
            focus.hindrance = Some(hindrance);
        }
    }

    /// Runs the term under the target's mutant, and writes a draft if that makes a difference.
    fn try_on_mutant(&mut self, explorer: &mut Explorer<'a, '_, Term>, run: &InputRun<Term>, index: usize) {
        let target = &mut self.targets[index];
        target.tries += 1;
        explorer.attempts_since_progress += 1;
        let table = explorer.generator.table;
        if let Some(&(_, last_try)) = target.fallback.as_ref() {
            if target.tries > last_try {
                target.draft = target.take_draft();
            }
            // Only a value that `==` can compare would give a better test.
            if target.draft.is_some() || !table.facts_of(&run.input).is_some_and(|facts| facts.has_eq) {
                return;
            }
        }
        let mut comparison = Comparison {
            subject: self.subject,
            table,
            caller: explorer.caller,
            trigger: target.trigger,
            known_texts: &explorer.generator.literals.texts,
        };
        let Some(answer) = comparison.differing_answer(&run.request, &run.call.answer, run.call.steps) else { return };
        if answer == Answer::Endless
            && (target.is_slow || !comparison.caller.confirms_hang(&run.request, target.trigger))
        {
            target.is_slow = true;
            return;
        }
        // The term may show something random, such as a hash, so that it differs under any mutant.
        if (0..CHECKS_FOR_CHANCE).any(|_| comparison.caller.ask(&run.request, Arming::Off) != run.call.answer) {
            return;
        }
        target.differences += 1;
        // A draft takes many calls. A mutant that has failed to get one will likely fail again, so it is tried ever more rarely.
        if target.differences > EAGER_DRAFTS && !target.differences.is_power_of_two() {
            return;
        }
        let Some((draft, shrunk)) = comparison.draft(&run.input, target.mutant, target.hints) else { return };
        if draft.compares_debug_text {
            target.fallback.get_or_insert((draft, target.tries + TRIES_FOR_BETTER_DRAFT));
        } else {
            target.draft = Some(draft);
        }
        explorer.attempts_since_progress = 0;
        // The shrunk term often exposes neighbouring mutants too, which saves most of their shrinking. It must count as
        // new, so that it runs under all the mutants that it reaches.
        if let Some((root, _)) = shrunk.call() {
            explorer.corpus.forget_behaviours_of(root);
        }
        self.focus = index;
        if self.nested_runs < MOST_NESTED_RUNS {
            self.nested_runs += 1;
            explorer.run(self, shrunk);
            self.nested_runs -= 1;
        }
    }
}
